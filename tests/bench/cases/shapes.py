"""Weights, the beam's widths and a circle that moves."""

import ctypes
from collections.abc import Iterator
from ctypes import c_double, c_void_p

import numpy as np
from rig import (
    Bench,
    Case,
    Ceiling,
    Job,
    Row,
    View,
    at_most,
    bandwidth,
    duration,
    noise,
    rate,
    require,
    require_close,
    share,
)
from rig.regions import EVERY_VALUE, STATS, ReduceJob, Regions
from rig.scenes import UHD, scene

from cases.pipeline import REDUCE, stream

FULL_HD = "video/x-raw,format=GRAY16_LE,width=1920,height=1080,framerate=0/1"
_MEASURED = (("view", View), ("regions", c_void_p), ("valid", c_double * 2))


class WeightedSumsJob(Job):
    """CmWeightedSumsJob."""

    operation = "weighted_sums"
    _fields_ = (*_MEASURED, ("weights", View), ("sums", c_void_p))


class BeamJob(Job):
    """CmBeamJob."""

    operation = "beam"
    _fields_ = (*_MEASURED, ("beams", c_void_p))


def dense_weights(bench: Bench, count: int) -> Iterator[Row]:
    """The time is that of all that cudareduce queues: the sums, and each image's stats."""
    gpu, frame = bench.gpu(), scene("noise", UHD)
    image = noise((1, frame.size), np.float32)
    [stack] = gpu.empty((count, frame.size), np.float32)
    # Each image is the first, begun at another cell.
    [longer] = gpu.upload(np.hstack([image, image[:, :count]]).T, 1)
    for index in range(count):
        gpu.copy(stack.rows(index), longer.rows(index))
    regions = Regions(bench, UHD, [(0, 0, UHD[1], UHD[0])] * count).address
    views, sums = [copy.view for copy in gpu.upload(frame)], np.zeros(count)
    jobs = [WeightedSumsJob(v, regions, EVERY_VALUE, stack.view, sums.ctypes.data) for v in views]
    gpu.run(jobs[0])
    for index in (0, count - 1):
        products = np.roll(image, -index).ravel() * frame.ravel().astype(float)
        require(abs(sums[index] - products.sum()) < 1e-12 * abs(products).sum(), "a sum is wrong")
    stats = [ReduceJob(view, regions, STATS, EVERY_VALUE) for view in views]
    size = stack.size + frame.nbytes
    ours = bandwidth(size, gpu.time(jobs) + gpu.time(stats))
    yield Row(ours, "CUB sum", gpu.ceiling(Ceiling.CUB_SUM, size), share(0.85))


def beam(bench: Bench, sigma: float, on_gpu: bool) -> Iterator[Row]:
    """A slanted Gaussian on a noisy pedestal. The time ends with the figures on the host."""
    device = bench.gpu() if on_gpu else bench.cpu(1)
    y, x = (axis.astype(np.float32) for axis in np.ogrid[-1000:1048, -1100:948])
    along, across = (0.8 * x + 0.6 * y) / sigma, (0.8 * y - 0.6 * x) / (0.7 * sigma)
    light = 50_000 * np.exp(-np.minimum(along**2 + across**2, 80) / 2)
    frame = (1000 + light + noise(light.shape, np.uint8) // 16).astype(np.uint16)
    regions, found = Regions(bench, frame.shape).address, (c_double * 10)()
    jobs = [
        BeamJob(copy.view, regions, EVERY_VALUE, ctypes.addressof(found))
        for copy in device.upload(frame)
    ]
    device.run(jobs[0])
    wanted = [1100, 1000, 4 * sigma, 2.8 * sigma]
    require_close(np.array(found[:2] + found[4:6]), wanted, "the beam", 0.01)
    yield Row(duration(device.time_whole(jobs)), target=at_most(duration(1e-4)) if on_gpu else None)


def moving_circle(bench: Bench, source: str) -> Iterator[Row]:
    """The whole element, with `regions` set before every frame."""
    element = f"{REDUCE} regions=spot,cx=900,cy=500,radius=200"
    moving, at_rest = (
        rate(1, stream(bench, element, FULL_HD, source, sink).seconds) for sink in ("moved", "rows")
    )
    yield Row(moving, "at rest", at_rest, share(0.8))


def cases() -> Iterator[Case]:
    """uint16 frames."""
    yield Case("16 dense float32 weight images, 4K", dense_weights, 16)
    for sigma in (25, 150):
        yield Case(f"beam {4 * sigma} cells wide, 2048²", beam, sigma, True)
    yield Case("beam 600 cells wide, 2048², one CPU thread", beam, 150, False)
    yield Case("a circle moved on every frame, 1080p from the pinned pool", moving_circle, "pool")
