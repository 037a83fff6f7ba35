"""Seeded random shapes, strides and types, and the worst that an operation does on them."""

import dataclasses
import functools
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rig.bench import Bench
from rig.device import PAST_CACHE, TYPES, Buffer, Ceiling, Device, Plane, View
from rig.inputs import Array, noise
from rig.outcome import WrongResult
from rig.table import Row, duration, share

SMALLEST, LARGEST = 8_000_000, 64_000_000  # bytes of cells
SECTOR = 32  # the least that a GPU reads or writes of its memory
TARGET = 0.7
USUAL_ASPECT = 16  # of the longer side to the shorter
NOISE_BYTES = 32 << 20  # repeated to fill an arena


@dataclass(frozen=True)
class Shape:
    """How a frame lies in memory. `offset` is its first cell's distance from an aligned address."""

    width: int
    height: int
    dtype: str
    stride: int
    offset: int = 0

    @staticmethod
    def packed(width: int, height: int, dtype: str) -> "Shape":
        """With no padding."""
        return Shape(width, height, dtype, width * np.dtype(dtype).itemsize)

    @property
    def cell(self) -> int:
        """In bytes."""
        return int(np.dtype(self.dtype).itemsize)

    @property
    def moved(self) -> int:
        """The bytes of the cells, and of padding that shares a sector with them."""
        return self.height * min(self.stride, self.width * self.cell + SECTOR)

    @property
    def pitch(self) -> int:
        """From one such frame to the next."""
        return -(-(self.offset + self.height * self.stride) // 512) * 512

    def view(self, aligned: int) -> View:
        """Of the frame whose offset counts from this address."""
        kind = TYPES.index(self.dtype)
        return View(aligned + self.offset, self.width, self.height, self.stride, kind, self.cell)

    def __str__(self) -> str:
        padding = self.stride - self.width * self.cell
        text = f"{self.width:,}×{self.height:,} {self.dtype}"
        text += f", rows padded by {padding:,}" if padding else ""
        return text + (f", offset {self.offset}" if self.offset else "")


def random_shape(random: np.random.Generator, dtype: str, aspect: int | None) -> Shape:
    """Without a greatest `aspect`, one in three is anything down to one row or column."""
    cell = np.dtype(dtype).itemsize
    cells = math.exp(random.uniform(math.log(SMALLEST), math.log(LARGEST))) / cell
    slender = math.log(aspect or (cells if random.random() < 1 / 3 else USUAL_ASPECT))
    width = max(1, round(math.sqrt(cells * math.exp(random.uniform(-slender, slender)))))
    row, offset = width * cell, 0
    match random.integers(4):
        case 0:
            stride = row
        case 1:  # GStreamer's rows
            stride = -(-row // 4) * 4
        case 2:  # a decoder's
            stride = -(-row // 256) * 256 if row >= 2048 else row
        case _:  # a crop of a wider frame
            stride = row + cell * int(random.integers(width // 8 + 1))
            offset = cell * int(random.integers(64))
    return Shape(width, width if aspect == 1 else math.ceil(cells / width), dtype, stride, offset)


class Arena:
    """Device memory in which frames of any shape take turns, so that none is still cached."""

    def __init__(self, device: Device, size: int) -> None:
        self._device = device
        (self._memory,) = device.empty((size,), np.uint8)

    def fill(self, values: Array) -> None:
        """With these, over and over."""
        (tile,) = self._device.upload(values, 1)
        for start in range(0, self._memory.size, tile.size):
            self._device.copy(self._memory.rows(start, tile.size), tile)

    def views(self, shape: Shape, count: int) -> list[View]:
        """`count` frames, which repeat where the arena has room for fewer."""
        room, first = self._memory.size // shape.pitch, self._memory.address
        return [shape.view(first + turn % room * shape.pitch) for turn in range(count)]

    def planes(self, shape: Shape, count: int) -> list[Plane]:
        """The same as planes."""
        return [
            Plane(v.data, v.width, v.height, v.stride, v.step) for v in self.views(shape, count)
        ]

    def first(self, shape: Shape) -> Array:
        """What the first of them holds."""
        whole = self._device.download(Buffer(self._memory.address, (shape.pitch,), np.dtype("u1")))
        size, strides = (shape.height, shape.width), (shape.stride, shape.cell)
        return np.ndarray(size, shape.dtype, whole.data, shape.offset, strides)


class Sweep:
    """What an operation's trials work with: noise to read, and room to write."""

    def __init__(self, bench: Bench) -> None:
        self.bench, self.gpu = bench, bench.gpu()
        self.sources = Arena(self.gpu, 2 * PAST_CACHE)
        self.targets = Arena(self.gpu, 8 * PAST_CACHE)

    @staticmethod
    def turns(shape: Shape) -> int:
        """How many frames pass the cache."""
        return PAST_CACHE // shape.moved + 2

    def ceiling(self, ceiling: Ceiling, size: float) -> float:
        """Its seconds for `size` bytes, between those of the nearest powers of the root of two."""
        step = math.floor(2 * math.log2(size))
        sizes = [round(2 ** ((step + i) / 2) / 4096) * 4096 for i in (0, 1)]
        return float(np.interp(size, sizes, [self.gpu.ceiling_seconds(ceiling, s) for s in sizes]))


# Checks an operation on a frame of this shape; gives its seconds and those of its ceiling.
Trial = Callable[[Sweep, Shape], tuple[float, float]]


def against_square(time: Callable[[Sweep, Shape], float]) -> Trial:
    """For work that memory does not limit: the ceiling is its own on aligned, square frames."""

    @functools.cache
    def squares(sweep: Sweep, dtype: str) -> tuple[list[int], list[float]]:
        cells = [size / np.dtype(dtype).itemsize for size in (SMALLEST / 2, SMALLEST * 3, LARGEST)]
        sides = [math.ceil(math.sqrt(count) / 256) * 256 for count in cells]
        times = [time(sweep, Shape.packed(side, side, dtype)) for side in sides]
        return [side**2 for side in sides], times

    def trial(sweep: Sweep, shape: Shape) -> tuple[float, float]:
        ceiling = np.interp(shape.moved / shape.cell, *squares(sweep, shape.dtype))
        return time(sweep, shape), float(ceiling)

    return trial


@functools.cache
def noise_of(dtype: str) -> Array:
    """One sequence for each type."""
    return noise((NOISE_BYTES // np.dtype(dtype).itemsize,), dtype)


def worst_of(
    bench: Bench,
    trial: Trial,
    ceiling: str,
    types: Sequence[str],
    count: int,
    seed: int,
    aspect: int | None = None,
) -> Iterator[Row]:
    """The worst and the median of `count` shapes. CUDAMATRIX_SWEEP=N lists the N worst too."""
    sweep, random = Sweep(bench), np.random.default_rng(seed)
    rows = []
    for dtype, turns in zip(types, np.array_split(range(count), len(types)), strict=True):
        sweep.sources.fill(noise_of(dtype))
        for shape in [random_shape(random, dtype, aspect) for _ in turns]:
            try:
                ours, least = trial(sweep, shape)
            except WrongResult as error:
                raise WrongResult(f"{shape}: {error}") from error
            rows.append(Row(duration(ours), ceiling, duration(least), share(TARGET), str(shape)))
    rows.sort(key=lambda row: row.ratio or 0)
    for row in rows[: int(os.environ.get("CUDAMATRIX_SWEEP", "0"))]:
        print(f"{row.ratio:4.0%} {row.measured.text:>9}  {row.detail}", file=sys.stderr)
    yield dataclasses.replace(rows[0], detail=f"worst of {count}: {rows[0].detail}")
    yield dataclasses.replace(rows[count // 2], detail="median", target=None)
