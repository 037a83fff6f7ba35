"""A detector's stream over loopback, beside a receiver that does nothing with it."""

import functools
import json
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from rig import Bench, Case, Row, in_turns, rate, require, share
from rig.encoded import bslz4, photons

SENT_BYTES = 1.5e9


def text(*words: str) -> bytes:
    """Short strings in CBOR."""
    return b"".join(bytes([0x60 + len(word)]) + word.encode() for word in words)


def message(kind: str, n_more: int = 0) -> bytes:
    """A map of series 1, to be followed by so many more pairs."""
    return bytes([0xA2 + n_more]) + text("type", kind, "series_id") + b"\1"


def image(shape: tuple[int, ...], chunk: bytes) -> bytes:
    """Of uint16 in bitshuffle-LZ4. Its last eight bytes are its id."""
    matrix = b"\xd8\x28\x82\x82" + struct.pack(">BHBH", 0x19, shape[0], 0x19, shape[1])
    cells = b"\xd8\x45\xd9\xdc\xb4\x83" + text("bslz4") + struct.pack(">BBI", 2, 0x5A, len(chunk))
    data = text("data") + b"\xa1" + text("threshold_1") + matrix + cells + chunk
    return message("image", 2) + data + text("image_id") + b"\x1b" + bytes(8)


def over_loopback(bench: Bench, mean: float, on_gpu: bool) -> Iterator[Row]:
    """Frames of an Eiger 16M, from the socket to their statistics, or only to the source's pad."""
    if on_gpu:
        bench.gpu()
    frame, folder = photons(mean), bench.folder()
    chunk = bslz4(bench, frame)
    files = [folder / name for name in ("start", "image", "end")]
    contents = message("start"), image(frame.shape, chunk), message("end")
    for file, content in zip(files, contents, strict=True):
        file.write_bytes(content)

    def seconds(elements: str, total: int = -1) -> Any:
        run = json.loads(bench.program("loopback", elements, int(SENT_BYTES / len(chunk)), *files))
        require(run["sum"] == total, "the frames' sum differs from NumPy's")
        return run["seconds"]

    chain = ("cudareduce backend=cuda", frame.sum(dtype=np.int64)) if on_gpu else ("identity",)
    ours, bare = in_turns(functools.partial(seconds, *chain), lambda: seconds(""), rounds=3)
    size = frame.nbytes / 1e9
    yield Row(
        rate(size, ours, "GB/s"),
        "a bare ZeroMQ receiver",
        rate(size, bare, "GB/s"),
        share(0.85),
        f"ratio {frame.nbytes / len(chunk):.1f}, {1 / ours:,.0f} frames/s",
    )


def cases() -> Iterator[Case]:
    """The cases of this area."""
    yield Case("dectrissrc over loopback", over_loopback, 1.0, False)
    yield Case("dectrissrc over loopback, to stats on the GPU", over_loopback, 1.0, True)
