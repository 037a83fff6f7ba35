"""Distances within point sets on the device."""

import math
from collections.abc import Callable, Iterator
from ctypes import c_bool, c_double, c_int64
from typing import Any

import numpy as np
from rig import (
    Bench,
    Case,
    Ceiling,
    Device,
    Job,
    Row,
    View,
    bandwidth,
    duration,
    in_bands,
    require,
    require_close,
    share,
    times,
    torch_seconds,
    uniform,
)
from rig.inputs import Array
from rig.table import Target

# Points are drawn from so many sites, which lets NumPy check any number of them at once.
SITES = 1000


class PairdistJob(Job):
    """CmPairdistJob, with its totals."""

    operation = "pairdist"
    _fields_ = (
        ("view", View),
        ("reference", View),
        ("distances", c_bool),
        ("lower_cutoff", c_double),
        ("upper_cutoff", c_double),
        ("periodic", c_bool),
        ("reference_periodic", c_bool),
        ("box", c_double * 16),
        ("pairs", c_int64),
        ("sum_sq_diff", c_double),
        ("max_abs_diff", c_double),
        ("max_i", c_int64),
        ("max_j", c_int64),
    )


def checked_jobs(
    device: Device, now: Array, then: Array, expected: tuple[int, float, float], **options: Any
) -> list[PairdistJob]:
    """Jobs that take turns, once the first has given the expected pairs, sum and maximum."""
    options = {"lower_cutoff": -math.inf, "upper_cutoff": math.inf, **options}
    copies = zip(device.upload(now), device.upload(then), strict=True)
    jobs = [PairdistJob(a.view, b.view, **options) for a, b in copies]
    device.run(jobs[0])
    relative = 1e-5 if now.dtype == np.float32 and not options.get("distances") else 1e-9
    require(jobs[0].pairs == expected[0], f"there are {expected[0]} pairs, not {jobs[0].pairs}")
    require_close((jobs[0].sum_sq_diff, jobs[0].max_abs_diff), expected[1:], "the totals", relative)
    return jobs


def point_sets(count: int, dtype: str) -> tuple[Array, Array, tuple[int, float, float]]:
    """A frame and its reference, with their pairs, sum and maximum."""
    then = uniform((SITES, 3), dtype, -50, 50)
    now = then + uniform((SITES, 3), dtype, -1, 1, seed=1)
    site = np.random.default_rng(2).permutation(count) % SITES

    def distances(sites: Array) -> Array:
        return np.asarray(np.linalg.norm(sites.astype(np.float64)[:, None] - sites, axis=2))

    difference, weight = distances(now) - distances(then), np.bincount(site, minlength=SITES)
    total = float(weight @ difference**2 @ weight / 2)
    largest = np.abs(difference[:count, :count]).max()
    return now[site], then[site], (count * (count - 1) // 2, total, largest)


def time_torch(torch: Any, now: Array, then: Array) -> float:
    """dRMSD from two calls of cdist."""
    a, b = torch.from_numpy(now).cuda(), torch.from_numpy(then).cuda()
    return torch_seconds(lambda _: ((torch.cdist(a, a) - torch.cdist(b, b)) ** 2).sum())


def points(bench: Bench, count: int, factor: float) -> Iterator[Row]:
    """dRMSD in 3-D."""
    gpu = bench.gpu()
    now, then, expected = point_sets(count, "float32")
    ours = duration(gpu.time(checked_jobs(gpu, now, then, expected)))
    peer = duration(time_torch(bench.torch(), now, then)) if bench.torch() else None
    yield Row(ours, "torch.cdist", peer, times(factor))


def double_points(bench: Bench, count: int) -> Iterator[Row]:
    """The same in float64."""
    gpu = bench.gpu()
    ours, single = (
        duration(gpu.time(checked_jobs(gpu, *point_sets(count, dtype))))
        for dtype in ("float64", "float32")
    )
    yield Row(ours, "float32", single, Target("times", 1 / 3.5, "≤ 3.5× its time"))


def matrices(bench: Bench, count: int) -> Iterator[Row]:
    """Two distance matrices, beside a sum of as many bytes as their upper triangles hold."""
    gpu, pairs = bench.gpu(), count * (count - 1) // 2
    now, then = (uniform((count, count), np.float32, 1, 100, seed) for seed in (0, 1))

    def of_bands(figure: Callable[[Array], float]) -> list[float]:
        return in_bands(
            now.shape,
            lambda rows: figure(np.triu(now[rows].astype(float) - then[rows], rows.start + 1)),
        )

    total = math.fsum(of_bands(lambda d: float((d**2).sum())))
    largest = max(of_bands(lambda d: abs(d).max()))
    jobs = checked_jobs(gpu, now, then, (pairs, total, largest), distances=True)
    ceiling = gpu.ceiling(Ceiling.CUB_SUM, 8 * pairs)
    yield Row(bandwidth(8 * pairs, gpu.time(jobs)), "CUB sum", ceiling, share(0.8))


def cases() -> Iterator[Case]:
    """Points, then matrices."""
    yield Case("dRMSD, 30,000 float32 points in 3-D", points, 30_000, 45)
    yield Case("dRMSD, 1,000 float32 points in 3-D", points, 1000, 15)
    yield Case("dRMSD, 30,000 float64 points in 3-D", double_points, 30_000)
    yield Case("dRMSD, two 8192² float32 distance matrices", matrices, 8192)
