"""The sending end of DECTRIS' Stream2, on 127.0.0.1."""

import datetime
import struct

import numpy as np

from cudamatrix import Error

try:
    import lz4.block
    import zmq
    from cbor2 import CBORTag, dumps
except ImportError as missing:
    raise Error(f"{missing}; 'tools/setup detector' installs what is needed.") from None

CHANNEL = "threshold_1"
BLOCK_BYTES = 8192
TAG_MATRIX, TAG_COMPRESSED, TAG_OF_CELL_SIZE = 40, 56500, {1: 64, 2: 69, 4: 70}
TICKS_A_SECOND = 10**9


def _shuffled(blocks: np.ndarray) -> np.ndarray:
    """Each row of cells as its planes of bits, the lowest first."""
    masks = (blocks.dtype.type(1 << bit) for bit in range(8 * blocks.itemsize))
    return np.hstack([np.packbits(blocks & mask != 0, 1, "little") for mask in masks])


def bslz4(frame: np.ndarray) -> bytes:
    """A chunk of the bitshuffle filter: whole blocks, a shorter one, and up to 7 plain cells."""
    cells, block = frame.ravel(), BLOCK_BYTES // frame.itemsize
    whole, short, plain = np.split(cells, [len(cells) // block * block, len(cells) // 8 * 8])
    parts = [struct.pack(">QI", frame.nbytes, BLOCK_BYTES)]
    for planes in [*_shuffled(whole.reshape(-1, block)), *_shuffled(short[None])]:
        if len(planes):
            packed = lz4.block.compress(planes.tobytes(), store_size=False)
            parts += [struct.pack(">I", len(packed)), packed]
    return b"".join([*parts, plain.tobytes()])


class Sender:
    """A context manager. Each message waits for a client, and leaving waits for the last."""

    def __init__(self, port: int, rate: float) -> None:
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PUSH)
        self._socket.setsockopt(zmq.SNDHWM, 4)
        try:
            self._socket.bind(f"tcp://127.0.0.1:{port or '*'}")
        except zmq.ZMQError as error:
            raise Error(f"Cannot listen on port {port}: {error}") from None
        self.uri = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)
        self._ticks = round(TICKS_A_SECOND / rate)
        self._series: dict[str, object] = {}
        self._date = datetime.datetime.now(datetime.UTC)

    def __enter__(self) -> "Sender":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._context.destroy(linger=0 if failure else -1)

    def _send(self, kind: str, **fields: object) -> None:
        # A signal that another thread receives would not end a wait without a limit.
        while not self._socket.poll(100, zmq.POLLOUT):
            pass
        self._socket.send(dumps(dict(type=kind, **self._series, **fields)))

    def start(self, series: int, name: str, count: int, shape: tuple, dtype: np.dtype) -> None:
        self._series = {"series_id": series, "series_unique_id": name}
        self._send(
            "start",
            channels=[CHANNEL],
            number_of_images=count,
            image_size_x=shape[1],
            image_size_y=shape[0],
            image_dtype=dtype.name,
            frame_time=self._ticks / TICKS_A_SECOND,
            count_time=self._ticks / TICKS_A_SECOND,
            saturation_value=np.iinfo(dtype).max - 1,
        )
        self._date = datetime.datetime.now(datetime.UTC)

    def image(self, number: int, frame: np.ndarray) -> None:
        compressed = CBORTag(TAG_COMPRESSED, ["bslz4", frame.itemsize, bslz4(frame)])
        cells = CBORTag(TAG_OF_CELL_SIZE[frame.itemsize], compressed)
        self._send(
            "image",
            image_id=number,
            series_date=self._date,
            start_time=[number * self._ticks, TICKS_A_SECOND],
            stop_time=[(number + 1) * self._ticks, TICKS_A_SECOND],
            real_time=[self._ticks, TICKS_A_SECOND],
            data={CHANNEL: CBORTag(TAG_MATRIX, [frame.shape, cells])},
        )

    def end(self) -> None:
        self._send("end")
