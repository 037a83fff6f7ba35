"""Each operation's worst frame of 8 MB or more, among random shapes, strides and types."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from rig import Case, Ceiling, View, in_bands, require, require_same
from rig.device import TYPES
from rig.inputs import Array
from rig.peers import load
from rig.regions import (
    EVERY_VALUE,
    HISTOGRAM,
    PROFILES,
    STATS,
    ReduceJob,
    Regions,
    result,
    totals_type,
    whole,
)
from rig.sweep import LARGEST, Shape, Sweep, Trial, against_square, worst_of

from cases.filter import GAUSSIAN, LAPLACIAN, MEDIAN, FilterJob, Setting
from cases.map import WholeRange, map_job
from cases.objects import THRESHOLD, ObjectsJob
from cases.temporal import OPERATIONS, TemporalJob
from cases.transpose import TransposeJob, turned

DETECTORS = ("uint8", "uint16", "int32", "float32")
DIRECTIONS = [(bool(bits & 4), bool(bits & 2), bool(bits & 1)) for bits in range(1, 8)]


def limits(dtype: str) -> tuple[float, float]:
    """Those of the noise."""
    return (-1000, 1000) if np.dtype(dtype).kind == "f" else whole_limits(dtype)


def whole_limits(dtype: str) -> tuple[int, int]:
    """Of an integer type."""
    return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)


def every_value(dtype: str) -> WholeRange:
    """The CmRange that leaves no finite value out."""
    if np.dtype(dtype).kind == "f":
        most = float(np.finfo(dtype).max)
        return WholeRange(*np.array([-most, most]).view("u8").tolist())
    return WholeRange(*(limit % 2**64 for limit in whole_limits(dtype)), True)


def over_bands(frame: Array, figure: Callable[[Array], Any]) -> list[Any]:
    """A figure of each band of rows."""
    return in_bands(frame.shape, lambda rows: figure(frame[rows]))


def reduced(sweep: Sweep, shape: Shape, metrics: int, **more: Any) -> list[ReduceJob]:
    """Jobs on the whole frame. The first has its results."""
    regions = Regions(sweep.bench, (shape.height, shape.width)).address
    views = sweep.sources.views(shape, sweep.turns(shape))
    jobs = [ReduceJob(view, regions, metrics, EVERY_VALUE, **more) for view in views]
    sweep.gpu.run(jobs[0])
    return jobs


def check_sums(job: ReduceJob, frame: Array) -> None:
    """The count, the extremes, the sum and any profiles."""
    exact = frame.dtype.kind != "f" and frame.itemsize < 8
    wide, slack = ("i8", 0) if exact else ("f8", 1e-9 * frame.size * limits(frame.dtype.name)[1])
    got = result(job.totals, 1, totals_type(frame.dtype))[0]
    wanted = frame.size, min(over_bands(frame, np.min)), max(over_bands(frame, np.max))
    found = got["count"], got["min"].astype(frame.dtype), got["max"].astype(frame.dtype)
    require(found == wanted, "a count or an extreme is wrong")
    rows = np.concatenate(over_bands(frame, lambda band: band.sum(1, wide)))
    total = got["sum"] if frame.dtype.kind == "f" else whole(got["exact_sum"])
    require(abs(total - rows.sum().item()) <= slack, "the sum is wrong")
    if job.metrics & PROFILES:
        columns = sum(over_bands(frame, lambda band: band.sum(0, wide)))
        for address, sums in ((job.row_sums, rows), (job.column_sums, np.asarray(columns))):
            error = np.abs(result(address, sums.size, wide) - sums).max()
            require(error <= slack / sums.size, "a profile is wrong")


def reduce(metrics: int, sweep: Sweep, shape: Shape) -> tuple[float, float]:
    """The profiles of a slender frame take longer to cross the link than the frame to be read."""
    jobs = reduced(sweep, shape, metrics)
    check_sums(jobs[0], sweep.sources.first(shape))
    down = 8 * (shape.width + shape.height) if metrics & PROFILES else 0
    link = down * sweep.gpu.ceiling_seconds(Ceiling.PINNED_UPLOAD, LARGEST) / LARGEST
    start = sweep.gpu.ceiling_seconds(Ceiling.CUB_SUM, 4096)  # before which no sum can leave
    return sweep.gpu.time(jobs), max(sweep.ceiling(Ceiling.CUB_SUM, shape.moved), start + link)


def histogram(sweep: Sweep, shape: Shape) -> float:
    """256 bins of whole width, over the range of the noise."""
    low, high = (-1024, 1023) if shape.dtype == "float32" else whole_limits(shape.dtype)
    jobs = reduced(sweep, shape, HISTOGRAM, bins=256, histogram_range=(low, high + 1))

    def count(band: Array) -> Array:
        bins = (band.ravel().astype("f8") - low) * (256 / (high + 1 - low))
        return np.bincount(bins.astype(np.intp), minlength=256)

    wanted = np.sum(over_bands(sweep.sources.first(shape), count), axis=0)
    require(np.array_equal(result(jobs[0].histograms, 256, "i8"), wanted), "a bin is wrong")
    return sweep.gpu.time(jobs)


def objects(sweep: Sweep, shape: Shape) -> float:
    """The summary, with one cell in 256 in the foreground."""
    low, high = limits(shape.dtype)
    level = math.ceil(high - (high - low) / 256)
    settings = (-math.inf, math.inf, THRESHOLD, level, 7, 6, 3, 1, 1, shape.width * shape.height)
    views = sweep.sources.views(shape, sweep.turns(shape))
    jobs = [ObjectsJob(view, View(), *settings, diagonal=True) for view in views]
    sweep.gpu.run(jobs[0])
    lit = over_bands(sweep.sources.first(shape), lambda band: np.count_nonzero(band >= level))
    require(jobs[0].foreground == sum(lit), "the foreground is wrong")
    return sweep.gpu.time(jobs)


def beside_copy(sweep: Sweep, jobs: list[Any], moved: int) -> tuple[float, float]:
    """The time of the jobs, and of a copy that reads and writes `moved` bytes in all."""
    return sweep.gpu.time(jobs), sweep.ceiling(Ceiling.DEVICE_COPY, moved / 2)


def ends(sweep: Sweep, shape: Shape, output: Shape) -> Iterator[tuple[View, View]]:
    """The source and the target of each job."""
    turns = sweep.turns(shape)
    return zip(sweep.sources.views(shape, turns), sweep.targets.views(output, turns), strict=True)


def transpose(sweep: Sweep, shape: Shape) -> tuple[float, float]:
    """Any of the seven turns and mirrors."""
    direction = DIRECTIONS[(shape.width + shape.height) % len(DIRECTIONS)]
    size = (shape.height, shape.width) if direction[0] else (shape.width, shape.height)
    output, turns = Shape.packed(*size, shape.dtype), sweep.turns(shape)
    planes = zip(
        sweep.sources.planes(shape, turns), sweep.targets.planes(output, turns), strict=True
    )
    jobs = [TransposeJob((source,), (target,), 1, *direction) for source, target in planes]
    sweep.gpu.run(jobs[0])
    expected = turned(sweep.sources.first(shape), direction)
    require_same(sweep.targets.first(output), lambda rows: expected[rows], f"turn {direction}")
    return beside_copy(sweep, jobs, shape.moved + output.moved)


def in_place(sweep: Sweep, shape: Shape) -> tuple[float, float]:
    """The same within the frame's own memory. The sweep's shapes for this are squares."""
    direction = DIRECTIONS[shape.width % len(DIRECTIONS)]
    frame = sweep.sources.first(shape)
    jobs = [
        TransposeJob((plane,), (plane,), 1, *direction)
        for plane in sweep.sources.planes(shape, sweep.turns(shape))
    ]
    sweep.gpu.run(jobs[0])
    expected = turned(frame, direction)
    require_same(sweep.sources.first(shape), lambda rows: expected[rows], f"turn {direction}")
    return beside_copy(sweep, jobs, 2 * shape.moved)


def scale(sweep: Sweep, shape: Shape) -> tuple[float, float]:
    """× 0.75, to the frame's own type or to float32."""
    to_float = (shape.cell == 8 and shape.dtype != "float64") or (shape.width + shape.height) % 2
    output = Shape.packed(shape.width, shape.height, "float32" if to_float else shape.dtype)
    jobs = [map_job(*views, has_scale=True, scale=0.75) for views in ends(sweep, shape, output)]
    sweep.gpu.run(jobs[0])
    frame = sweep.sources.first(shape)

    def expected(rows: slice) -> Array:
        values = frame[rows].astype("f8") * 0.75
        return np.asarray(values if "float" in output.dtype else np.rint(values), output.dtype)

    require_same(sweep.targets.first(output), expected, "the output")
    return beside_copy(sweep, jobs, shape.moved + output.moved)


def laplacian(sweep: Sweep, shape: Shape) -> tuple[float, float]:
    """The filter that does the least arithmetic."""
    output = Shape.packed(shape.width, shape.height, "float32")
    settings = (LAPLACIAN, 3, 0, View(), every_value(shape.dtype))
    jobs = [FilterJob(*views, *settings) for views in ends(sweep, shape, output)]
    sweep.gpu.run(jobs[0])
    edged, got = np.pad(sweep.sources.first(shape), 1, "edge"), sweep.targets.first(output)

    def is_right(rows: slice) -> bool:
        band = edged[rows.start : rows.stop + 2].astype("f4")
        around = band[:-2, 1:-1] + band[2:, 1:-1] + band[1:-1, :-2] + band[1:-1, 2:]
        return bool(np.abs(got[rows] - (around - 4 * band[1:-1, 1:-1])).max() < 0.01)

    require(all(in_bands(got.shape, is_right)), "the output differs from NumPy's")
    return beside_copy(sweep, jobs, shape.moved + output.moved)


def windowed(setting: Setting, sweep: Sweep, shape: Shape) -> float:
    """Checked against SciPy in the first corner and the last."""
    dtype = shape.dtype if setting.filter == MEDIAN else "float32"
    output = Shape.packed(shape.width, shape.height, dtype)
    settings = (setting.filter, setting.size, setting.sigma, View(), every_value(shape.dtype))
    jobs = [FilterJob(*views, *settings) for views in ends(sweep, shape, output)]
    sweep.gpu.run(jobs[0])
    frame, got = sweep.sources.first(shape), sweep.targets.first(output)
    for read, kept in ((np.s_[:200], np.s_[:190]), (np.s_[-200:], np.s_[-190:])):
        wanted = setting.by_ndimage(load("scipy.ndimage"), frame[read, read], "f8")[kept, kept]
        require(np.abs(got[kept, kept] - wanted).max() < 0.05, "the output differs from SciPy's")
    return sweep.gpu.time(jobs)


def running_max(sweep: Sweep, shape: Shape) -> tuple[float, float]:
    """With a result for each frame: it reads a frame and its state, and writes both."""
    output = Shape.packed(shape.width, shape.height, shape.dtype)
    (state,) = sweep.targets.views(Shape(1, 1, "uint8", 1, 6 * 4 * LARGEST), 1)
    fields = {"valid": every_value(shape.dtype), "kind": OPERATIONS.index("max")}
    jobs = [
        TemporalJob(*views, state=state.data, frames=time, **fields)
        for time, views in enumerate(ends(sweep, shape, output))
    ]
    for job in jobs:
        job.unchecked = 0 if "float" in shape.dtype else job.frames
    sweep.gpu.run(jobs[0])
    frame = sweep.sources.first(shape)
    require_same(sweep.targets.first(output), lambda rows: frame[rows], "the first maximum")
    return beside_copy(sweep, jobs[1:], shape.moved + 3 * output.moved)


def cases() -> Iterator[Case]:
    """Each with its ceiling, its types and its number of shapes."""
    square = "a square frame"
    sizes, cameras = ("uint8", "int16", "int32", "int64"), ("uint8", "uint16", "float32")
    median, gaussian = (
        against_square(functools.partial(windowed, setting))
        for setting in (Setting(MEDIAN), Setting(GAUSSIAN, sigma=1))
    )
    sweeps: list[tuple[str, Trial, str, Any, int]] = [
        ("reduce, stats", functools.partial(reduce, STATS), "CUB sum", TYPES, 66),
        ("reduce, profiles", functools.partial(reduce, STATS | PROFILES), "CUB sum", TYPES, 88),
        ("reduce, histogram", against_square(histogram), square, DETECTORS, 24),
        ("transpose", transpose, "device copy", sizes, 100),
        ("map", scale, "device copy", TYPES, 66),
        ("filter, Laplacian", laplacian, "device copy", cameras, 24),
        ("temporal, max", running_max, "device copy", DETECTORS, 24),
        ("objects", against_square(objects), square, DETECTORS, 24),
        ("filter, 3×3 median", median, square, cameras, 24),
        ("filter, Gaussian of σ = 1", gaussian, square, cameras, 24),
    ]
    for seed, (name, *arguments) in enumerate(sweeps):
        yield Case(name, worst_of, *arguments, seed)
    yield Case("transpose in place", worst_of, in_place, "device copy", sizes, 40, len(sweeps), 1)
