"""Photon-like frames, their bitshuffle-LZ4 chunks, and a player of chunks."""

import ctypes
import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from rig.bench import Bench
from rig.inputs import Array, require

EIGER_16M = (4362, 4148)
DRAWN_CELLS = 1_000_003  # far more than a block has, so repeating them changes no ratio


@functools.cache
def _counts(mean: float, seed: int) -> Array:
    return np.random.default_rng(seed).poisson(mean, DRAWN_CELLS)


def photons(
    mean: float, dtype: DTypeLike = np.uint16, shape: tuple[int, int] = EIGER_16M, seed: int = 0
) -> Array:
    """Poisson counts. As uint16, means of 0.1, 1 and 10 compress about 13, 6 and 3 times."""
    return np.resize(_counts(mean, seed).astype(dtype), shape)


def bslz4(bench: Bench, frame: Array) -> bytes:
    """The frame as a chunk of HDF5's filter 32008, with blocks of 8 KiB."""
    frame = np.ascontiguousarray(frame)
    chunk = np.empty(2 * frame.nbytes + 1024, np.uint8)
    encode, sizes = bench.library.bench_encode, (frame.nbytes, frame.itemsize)
    encode.restype = ctypes.c_size_t
    size = encode(frame.ctypes, *map(ctypes.c_size_t, sizes), chunk.ctypes)
    require(size, "the frame was not compressed")
    return chunk[:size].tobytes()


@dataclass(frozen=True)
class Played:
    """What a run of chunks gave. All but `totals` is for one frame."""

    seconds: float
    passed: float  # the share of the frames that came out
    totals: list[int]  # of the field, for each of the frames; -1 for one that never came out
    bytes_up: int
    bytes_down: int


def play_bytes(
    bench: Bench,
    elements: str,
    caps: str,
    frames: Sequence[bytes],
    field: str = "sum",
    source: str = "pinned",
    seconds: float = 0.4,
) -> Played:
    """Sends the frames in turn through the elements; native/chunks.c has the details."""
    folder = bench.folder()
    files = [folder / str(index) for index in range(len(frames))]
    for file, frame in zip(files, frames, strict=True):
        file.write_bytes(frame)
    printed = bench.program("chunks", elements, caps, source, field, seconds, *files)
    return Played(**json.loads(printed))


def encoded_caps(encoding: str, frame: Array) -> str:
    """For frames like this one."""
    height, width = frame.shape
    size = f"type={frame.dtype.name},width={width},height={height}"
    return f"application/x-matrix-encoded,encoding={encoding},{size}"


def play(bench: Bench, elements: str, frames: Sequence[Array], field: str = "sum") -> Played:
    """The frames as bitshuffle-LZ4 chunks in pinned memory, through elements that attach tables."""
    chunks = [bslz4(bench, frame) for frame in frames]
    return play_bytes(bench, elements, encoded_caps("bslz4", frames[0]), chunks, field)
