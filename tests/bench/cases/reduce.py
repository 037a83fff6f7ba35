"""Totals, profiles, histograms and percentiles of frames on the device."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_double
from typing import Any

import numpy as np
from rig import (
    Bench,
    Case,
    Ceiling,
    Device,
    Figure,
    Row,
    at_most,
    bandwidth,
    duration,
    in_bands,
    noise,
    require,
    require_close,
    share,
    times,
    torch_duration,
)
from rig.inputs import Array
from rig.regions import (
    EVERY_VALUE,
    HISTOGRAM,
    MOMENTS,
    PERCENTILES,
    PROFILES,
    STATS,
    Box,
    ReduceJob,
    Regions,
    grid,
    result,
    totals_type,
    whole,
    widened,
)
from rig.scenes import CONTENTS, UHD, irregular_mask, rings, scene, wavy_labels
from rig.table import Target


def run(bench: Bench, frame: Array, regions: Regions, metrics: int, **more: Any) -> list[ReduceJob]:
    """A job for each copy of the frame. The first has its results."""
    gpu, fields = bench.gpu(), {"valid": EVERY_VALUE, **more}
    jobs = [ReduceJob(copy.view, regions.address, metrics, **fields) for copy in gpu.upload(frame)]
    gpu.run(jobs[0])
    return jobs


def check_stats(job: ReduceJob, samples: Sequence[Array]) -> None:
    """Each region's count, extremes, sum and spread."""
    totals = result(job.totals, len(samples), totals_type(samples[0].dtype))
    for got, values in zip(totals, samples, strict=True):
        check_totals(got, values)


def check_totals(got: Array, values: Array) -> None:
    """The same of one region."""
    wanted = (values.size, values.min(), values.max())
    require((got["count"], got["min"], got["max"]) == wanted, "a count or an extreme is wrong")
    total, squares = power_sums(values)
    if values.dtype.kind == "f":
        require_close(got["sum"], total, "a sum")
        require_close(got["squares"], squares - total**2 / values.size, "a spread")
    else:
        require(whole(got["exact_sum"]) == total, "a sum is wrong")
        require(whole(got["exact_squares"]) == squares, "a sum of squares is wrong")


def power_sums(values: Array) -> tuple[Any, Any]:
    """The sum of the values, and that of their squares."""

    def of_band(band: slice) -> Array:
        wide = values[band].astype(widened(values.dtype))
        return np.array([wide.sum(), np.square(wide).sum()])

    bands = in_bands(values.shape, of_band) if values.size > 1 << 20 else [of_band(slice(None))]
    total, squares = np.sum(bands, axis=0).tolist()
    return total, squares


def check_profiles(job: ReduceJob, frame: Array) -> None:
    """Row and column sums of the whole frame."""
    wide = widened(frame.dtype)
    for address, axis in ((job.row_sums, 1), (job.column_sums, 0)):
        wanted = frame.sum(axis, dtype=wide)
        slack = 1e-6 if frame.dtype.kind == "f" else 0
        got = result(address, wanted.size, wide)
        require(np.allclose(got, wanted, rtol=0, atol=slack), "a profile is wrong")


def time_whole_frame(bench: Bench, frame: Array, metrics: int = STATS | PROFILES) -> float:
    """Checks and times stats, with or without profiles."""
    jobs = run(bench, frame, Regions(bench, frame.shape), metrics)
    check_stats(jobs[0], [frame.ravel()])
    if metrics & PROFILES:
        check_profiles(jobs[0], frame)
    return bench.gpu().time(jobs)


def beside_cub(
    bench: Bench, size: tuple[int, int], dtype: str, metrics: int, target: float | None
) -> Iterator[Row]:
    """A frame of `size`, width first, beside CUB's sum of as many bytes."""
    frame = noise(size[::-1], dtype)
    ours = bandwidth(frame.nbytes, time_whole_frame(bench, frame, metrics))
    ceiling = bench.gpu().ceiling(Ceiling.CUB_SUM, frame.nbytes)
    yield Row(ours, "CUB sum", ceiling, share(target) if target else None)


def beside_torch(bench: Bench) -> Iterator[Row]:
    """PyTorch has few operations on uint16, so its user widens the frame first."""

    def peer(torch: Any, frame: Any) -> object:
        wide = frame.to(torch.int32)
        return wide.sum(0), wide.sum(1), wide.aminmax(), wide.float().square().sum()

    frame = scene("noise", UHD)
    ours = duration(time_whole_frame(bench, frame))
    yield Row(ours, "PyTorch", torch_duration(bench.torch(), frame, peer), times(12))


def beside_plain(bench: Bench, frame: Array, jobs: list[ReduceJob], most: float | None) -> Row:
    """Jobs that may take `most` times as long as stats and profiles of the whole frame."""
    ours, plain = duration(bench.gpu().time(jobs)), duration(time_whole_frame(bench, frame))
    target = Target("times", 1 / most, f"≤ {most:g}× its time") if most else None
    return Row(ours, "stats + profiles", plain, target)


def moments(bench: Bench) -> Iterator[Row]:
    """Everything that one pass gives, with a tenth of the cells invalid."""
    frame, (low, high) = scene("noise", UHD), (3000, 62000)
    jobs = run(bench, frame, Regions(bench, UHD), STATS | PROFILES | MOMENTS, valid=(low, high))
    valid = (frame >= low) & (frame <= high)
    weights = frame * valid
    check_stats(jobs[0], [frame[valid]])
    check_profiles(jobs[0], weights)
    y, x = (np.arange(size).astype(object) for size in UHD)
    rows, columns = (weights.sum(axis, dtype="i8").astype(object) for axis in (1, 0))
    crossed = (weights @ x.astype("i8")).astype(object) @ y
    wanted = [rows.sum(), columns @ x, rows @ y, columns @ x**2, rows @ y**2, crossed]
    got = result(jobs[0].totals, 1, totals_type(frame.dtype))[0]["exact_moments"]
    require([whole(halves) for halves in got] == wanted, "a moment is wrong")
    yield beside_plain(bench, frame, jobs, 1.5)


def scattered_boxes() -> list[Box]:
    """100 rectangles, from 32 to 511 cells a side, which may overlap."""
    generator = np.random.default_rng(0)
    sizes = generator.integers(32, 512, (100, 2))
    corners = generator.integers(0, np.array(UHD[::-1]) - sizes)
    return [(x, y, w, h) for x, y, w, h in np.hstack([corners, sizes]).tolist()]


def in_regions(
    bench: Bench, make: Callable[[], Sequence[Box] | Array], most: float | None
) -> Iterator[Row]:
    """Stats of rectangles or of a label image."""
    frame, regions = scene("noise", UHD), Regions(bench, UHD, make())
    jobs = run(bench, frame, regions, STATS)
    check_stats(jobs[0], regions.values(frame))
    yield beside_plain(bench, frame, jobs, most)


def thin_rings(bench: Bench) -> Iterator[Row]:
    """They cover the frame."""
    [row] = in_regions(bench, lambda: rings(UHD, 1000), None)
    yield dataclasses.replace(row, target=at_most(duration(40e-6)))


def checked_grid(
    bench: Bench, device: Device, frame: Array, count: int, metrics: int
) -> list[ReduceJob]:
    """Jobs on `count` by `count` tiles, once the first has given some 200 of them right."""
    boxes = grid(frame.shape, count)
    regions = Regions(bench, frame.shape, boxes).address
    jobs = [ReduceJob(copy.view, regions, metrics, EVERY_VALUE) for copy in device.upload(frame)]
    device.run(jobs[0])
    checked = slice(None, None, -(len(boxes) // 200 + 1))
    totals = result(jobs[0].totals, len(boxes), totals_type(frame.dtype))[checked]
    for got, (x, y, width, height) in zip(totals, boxes[checked], strict=True):
        tile = frame[y : y + height, x : x + width]
        check_totals(got, tile.ravel())
        down, across = np.unravel_index(tile.argmax(), tile.shape)
        require(got["max_at"].tolist() == [x + across, y + down], "a maximum's place is wrong")
        if metrics & MOMENTS:
            crossed = np.arange(y, y + height) @ tile @ np.arange(x, x + width)
            require(whole(got["exact_moments"][-1]) == crossed, "a moment is wrong")
    return jobs


def many_regions(bench: Bench, count: int, metrics: int, most: float) -> Iterator[Row]:
    """From the launch until the totals are in host memory, beside the frame's own upload."""
    gpu, frame = bench.gpu(), scene("noise", (2048, 2048))
    ours = duration(gpu.time_whole(checked_grid(bench, gpu, frame, count, metrics)))
    upload = duration(gpu.ceiling_seconds(Ceiling.PINNED_UPLOAD, frame.nbytes))
    yield Row(ours, "pinned upload", upload, at_most(duration(most)))


def time_histogram(bench: Bench, frame: Array, bounds: tuple[int, int]) -> Figure:
    """Checks and times 256 bins."""
    jobs = run(bench, frame, Regions(bench, UHD), HISTOGRAM, bins=256, histogram_range=bounds)
    wanted = sum(in_bands(UHD, lambda rows: np.histogram(frame[rows], 256, bounds)[0]))
    require(np.array_equal(result(jobs[0].histograms, 256, "i8"), wanted), "a bin is wrong")
    return duration(bench.gpu().time(jobs))


def histogram(bench: Bench, content: str) -> Iterator[Row]:
    """On any content, the peer has noise."""
    ours = time_histogram(bench, scene(content, UHD), (0, 65535))
    peer = torch_duration(
        bench.torch(), scene("noise", UHD), lambda _, frame: frame.float().histc(256, 0, 65535)
    )
    yield Row(ours, "torch.histc of a float copy", peer, times(5))


def float_histogram(bench: Bench) -> Iterator[Row]:
    """Of float32 cells."""
    frame = noise(UHD, np.float32)
    peer = torch_duration(bench.torch(), frame, lambda _, cells: cells.histc(256, -1024, 1024))
    yield Row(time_histogram(bench, frame, (-1024, 1024)), "torch.histc", peer)


def percentiles(bench: Bench, dtype: str, target: Target | None) -> Iterator[Row]:
    """Three of them, with the stats that they come with."""
    frame, asked = noise(UHD, dtype), (1, 50, 99)
    fields = {"percentiles": (c_double * 3)(*asked), "n_percentiles": 3}
    jobs = run(bench, frame, Regions(bench, UHD), PERCENTILES, **fields)
    ranks = [(frame.size - 1) * percentile // 100 + side for percentile in asked for side in (0, 1)]
    wanted = np.sort(frame.ravel(), kind="stable" if dtype == "uint16" else None)[ranks]
    require(np.array_equal(result(jobs[0].ranked, 6, widened(dtype)), wanted), "a rank is wrong")
    ours = duration(bench.gpu().time(jobs))
    sortable = frame.view(np.int16) if dtype == "uint16" else frame
    peer = torch_duration(bench.torch(), sortable, lambda _, cells: cells.flatten().sort())
    yield Row(ours, "torch.sort", peer, target)


def cases() -> Iterator[Case]:
    """Large and skinny frames, then 4K ones with regions and further metrics."""
    both, square = STATS | PROFILES, (8192, 8192)
    for dtype in ("uint8", "uint16", "float32"):
        yield Case(f"stats + profiles, 8192² {dtype}", beside_cub, square, dtype, both, 0.93)
    yield Case("stats + profiles, 8191×8193 uint16", beside_cub, (8191, 8193), "uint16", both, 0.85)
    for size in ((3, 16_000_000), (16_000_000, 3)):
        name = f"stats, {size[0]:,}×{size[1]:,} float32"
        yield Case(name, beside_cub, size, "float32", STATS, 0.6)
    yield Case("stats, 640×480 uint8", beside_cub, (640, 480), "uint8", STATS, None)
    yield Case("stats + profiles, 4K uint16", beside_torch)
    yield Case("stats + profiles + moments with a valid range, 4K uint16", moments)
    for name, make, most in (
        ("under an irregular mask", lambda: irregular_mask(UHD), 1.5),
        ("of a 16×16 grid", lambda: grid(UHD, 16), 3),
        ("of 100 scattered rectangles", scattered_boxes, 3),
        ("of 1,000 labels", lambda: wavy_labels(UHD, 25, 40), 3),
    ):
        yield Case(f"stats {name}, 4K uint16", in_regions, make, most)
    yield Case("stats of 1,000 thin rings, which are lists, 4K uint16", thin_rings)
    for count, metrics, most in (
        (32, STATS, 100e-6),
        (100, STATS, 150e-6),
        (100, STATS | MOMENTS, 200e-6),
        (317, STATS, 1e-3),
    ):
        name = f"stats{' + moments' * (metrics != STATS)} of {count**2:,} regions, to the host"
        yield Case(f"{name}, 2048² uint16", many_regions, count, metrics, most)
    for content in CONTENTS:
        yield Case(f"histogram, 4K uint16, {content}", histogram, content)
    yield Case("histogram, 4K float32", float_histogram)
    yield Case("three percentiles, 4K uint16", percentiles, "uint16", times(5))
    yield Case("three percentiles, 4K float32", percentiles, "float32", None)
