"""A detector on loopback. It speaks CBOR and ZeroMQ's ZMTP 3.0 itself, so that it needs no library
and can break their rules."""

import socket
import struct
from typing import NamedTuple

import numpy as np

from .pipeline import TIMEOUT

CELL_TAGS = {"uint8": 64, "uint16": 69, "uint32": 70, "float32": 85}


class Tag(NamedTuple):
    number: int
    content: object


class Raw(bytes):
    """CBOR that is already encoded."""


def head(major, number):
    if number < 24:
        return bytes([major << 5 | number])
    order = next(order for order in range(4) if number < 256**2**order)
    return bytes([major << 5 | 24 + order]) + number.to_bytes(2**order, "big")


def cbor(item):
    if isinstance(item, Raw):
        return item
    if isinstance(item, Tag):
        return head(6, item.number) + cbor(item.content)
    if isinstance(item, float):
        return struct.pack(">Bd", 0xFB, item)
    if isinstance(item, int):
        return head(0, item) if item >= 0 else head(1, -1 - item)
    if isinstance(item, bytes):
        return head(2, len(item)) + item
    if isinstance(item, str):
        return head(3, len(item.encode())) + item.encode()
    if isinstance(item, dict):
        return head(5, len(item)) + b"".join(cbor(k) + cbor(v) for k, v in item.items())
    return head(4, len(item)) + b"".join(map(cbor, item))


def _literals(data):
    """A block of LZ4 with no match, after its length."""
    more = len(data) - 15
    token = bytes([len(data) << 4] if more < 0 else [0xF0, *[255] * (more // 255), more % 255])
    return struct.pack(">I", len(token) + len(data)) + token + data


def chunk(frame, algorithm, block_cells=64):
    """The frame as HDF5's filter 32008 (bslz4) or 32004 (lz4) frames it."""
    cells, blocks = frame.ravel(), []
    blocked = len(cells) - len(cells) % 8 * (algorithm == "bslz4")
    for first in range(0, blocked, block_cells):
        block = cells[first : min(first + block_cells, blocked)]
        if algorithm == "bslz4":
            bits = np.unpackbits(block[:, None].view(np.uint8), 1, bitorder="little")
            block = np.packbits(bits.T, 1, "little")
        blocks.append(_literals(block.tobytes()))
    header = struct.pack(">QI", frame.nbytes, block_cells * frame.itemsize)
    return header + b"".join(blocks) + cells[blocked:].tobytes()


def matrix(frame, algorithm="bslz4", content=None):
    """`content` stands in for the frame's own bytes."""
    if content is None:
        content = chunk(frame, algorithm) if algorithm else frame.tobytes()
    if algorithm:
        content = Tag(56500, [algorithm, frame.itemsize * (algorithm == "bslz4"), content])
    return Tag(40, [frame.shape, Tag(CELL_TAGS[frame.dtype.name], content)])


def message(kind, series=7, **fields):
    return {"type": kind, "series_id": series, "series_unique_id": f"id{series}", **fields}


def start(count, **fields):
    return message("start", **{"channels": ["threshold_1"], "number_of_images": count, **fields})


def image(number, frame, **fields):
    data = {"threshold_1": matrix(frame) if isinstance(frame, np.ndarray) else frame}
    return Tag(55799, message("image", **{"image_id": number, "data": data, **fields}))


def end(**fields):
    return message("end", **fields)


class Detector:
    """A context manager. It waits for its client when it first has to send."""

    def __init__(self, socket_type=b"PUSH"):
        self._listener = socket.socket()
        self._listener.bind(("127.0.0.1", 0))
        self._listener.settimeout(TIMEOUT)
        self._socket_type, self._client = socket_type, None
        self.uri = f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()
        self._listener.close()

    def connection(self):
        if not self._client:
            self._listener.listen()
            self._client = self._listener.accept()[0]
            self._client.settimeout(TIMEOUT)
            self._client.sendall((b"\xff" + bytes(8) + b"\x7f\3\0NULL").ljust(64, b"\0"))
            with self._client.makefile("rb") as theirs:
                theirs.read(64)
                theirs.read(theirs.read(2)[1])
            name = self._socket_type
            ready = b"\5READY\x0bSocket-Type" + struct.pack(">I", len(name)) + name
            self._client.sendall(bytes([4, len(ready)]) + ready)
        return self._client

    def announce(self, size):
        """Begins a message of so many bytes."""
        self.connection().sendall(struct.pack(">BQ", 2, size))

    def send(self, *messages):
        """Each is bytes, or what cbor() takes."""
        for each in messages:
            data = each if isinstance(each, bytes) else cbor(each)
            self.announce(len(data))
            self._client.sendall(data)

    def hang_up(self):
        if self._client:
            self._client.close()
        self._client = None
