"""Regions, and the jobs that take them."""

import ctypes
import itertools
import math
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_double, c_int32, c_int64, c_uint, c_void_p
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rig.bench import Bench
from rig.device import Buffer, Job, Status, View
from rig.inputs import Array
from rig.outcome import WrongResult

Box = tuple[int, int, int, int]  # x, y, width, height
STATS, PROFILES, MEAN_PROFILES, MOMENTS, HISTOGRAM, PERCENTILES = (1 << bit for bit in range(6))
EVERY_VALUE = (-math.inf, math.inf)


class Regions:
    """A CmRegionSet of rectangles, or of a label image's regions, until the case ends."""

    def __init__(
        self, bench: Bench, shape: tuple[int, ...], of: Sequence[Box] | Array = ()
    ) -> None:
        height, width = shape
        self._labels = np.ascontiguousarray(of) if isinstance(of, np.ndarray) else None
        self._boxes = [] if isinstance(of, np.ndarray) else list(of) or [(0, 0, width, height)]
        view = None
        if self._labels is not None:
            view = ctypes.byref(Buffer(self._labels.ctypes.data, shape, self._labels.dtype).view)
        boxes = (c_int64 * (4 * len(self._boxes)))(*itertools.chain(*self._boxes))
        new, status = bench.library.bench_regions_new, Status()
        new.restype = c_void_p
        self.address: int = new(width, height, boxes, len(self._boxes), view, ctypes.byref(status))
        if not self.address:
            raise WrongResult(status.text.decode())
        bench.cleanup.callback(bench.library.bench_regions_free, c_void_p(self.address))

    def values(self, frame: Array) -> list[Array]:
        """Each region's cells of a frame, in row order."""
        if self._labels is None:
            return [frame[y : y + h, x : x + w].ravel() for x, y, w, h in self._boxes]
        order = np.argsort(self._labels.ravel(), kind="stable")
        ends = np.cumsum(np.bincount(self._labels.ravel()))
        return [part for part in np.split(frame.ravel()[order], ends)[1:] if part.size]


def grid(shape: tuple[int, ...], count: int) -> list[Box]:
    """`count` by `count` tiles."""
    ys, xs = (itertools.pairwise([i * size // count for i in range(count + 1)]) for size in shape)
    return [(x, y, right - x, bottom - y) for (y, bottom), (x, right) in itertools.product(ys, xs)]


class ReduceJob(Job):
    """CmReduceJob."""

    operation = "reduce"
    _fields_ = (
        ("view", View),
        ("regions", c_void_p),
        ("metrics", c_uint),
        ("valid", c_double * 2),
        ("has_threshold", c_bool),
        ("threshold", c_double),
        ("bins", c_int32),
        ("histogram_range", c_double * 2),
        ("percentiles", POINTER(c_double)),
        ("n_percentiles", c_int32),
        ("anchors", c_void_p),
        ("totals", c_void_p),
        ("row_sums", c_void_p),
        ("column_sums", c_void_p),
        ("row_counts", c_void_p),
        ("column_counts", c_void_p),
        ("histograms", c_void_p),
        ("ranked", c_void_p),
    )


class BlockdistJob(Job):
    """CmBlockdistJob."""

    operation = "blockdist"
    _fields_ = (
        ("view", View),
        ("earlier", View),
        ("regions", c_void_p),
        ("valid", c_double * 2),
        ("pairs", c_void_p),
    )


def result(address: int, count: int, dtype: DTypeLike) -> Array:
    """A copy of an array that a job points to."""
    return np.frombuffer(ctypes.string_at(address, count * np.dtype(dtype).itemsize), dtype)


def widened(dtype: DTypeLike) -> str:
    """The type of the member of a CmValue that holds a cell."""
    return "f8" if np.dtype(dtype).kind == "f" else "i8"


def totals_type(dtype: DTypeLike) -> np.dtype[Any]:
    """CmTotals. A 128-bit number is its low and its high half."""
    fields: list[Any] = [("count", "i8"), ("count_above", "i8")]
    fields += [("min", widened(dtype)), ("max", widened(dtype))]
    fields += [("min_at", "i4", 2), ("max_at", "i4", 2), ("exact_sum", "u8", 2), ("sum", "f8")]
    fields += [("pivot", widened(dtype)), ("mean", "f8"), ("squares", "f8")]
    fields += [("exact_squares", "u8", 2), ("exact_moments", "u8", (6, 2)), ("moments", "f8", 6)]
    return np.dtype(fields)


def whole(halves: Array) -> int:
    """A 128-bit number."""
    return int.from_bytes(halves.tobytes(), "little", signed=True)
