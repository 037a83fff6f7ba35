"""Filters on 4K uint16, beside CuPy and NPP on the GPU, and OpenCV on the CPU."""

import functools
from collections.abc import Callable, Iterator
from ctypes import c_double, c_int
from dataclasses import dataclass
from typing import Any

import numpy as np
from rig import (
    Bench,
    Case,
    Ceiling,
    Device,
    Figure,
    Job,
    Row,
    Skip,
    View,
    duration,
    noise,
    require,
    share,
    times,
    uniform,
    wall_seconds,
)
from rig.inputs import Array
from rig.npp import Filter, Npp
from rig.peers import optional
from rig.scenes import UHD

from cases.cpu import as_array, beside_peer
from cases.map import WholeRange

GAUSSIAN, BOX, MEDIAN, LAPLACIAN, SOBEL, KERNEL, BIN = range(7)
WEIGHTS = uniform((5, 5), "float64", 0, 1)
TURNS = 12  # of inputs and outputs, which together pass the caches
CHECKED_ROWS = 24  # at the top, and at the bottom


class FilterJob(Job):
    """CmFilterJob."""

    operation = "filter"
    _fields_ = (
        ("source", View),
        ("target", View),
        ("filter", c_int),
        ("size", c_int),
        ("sigma", c_double),
        ("kernel", View),
        ("valid", WholeRange),
        ("mask", View),
    )


@dataclass(frozen=True)
class Setting:
    """A filter, and how its peers compute it."""

    filter: int
    size: int = 3
    sigma: float = 0

    @property
    def dtype(self) -> str:
        """Of the results."""
        return {MEDIAN: "uint16", BIN: "uint32"}.get(self.filter, "float32")

    def by_ndimage(self, library: Any, frame: Any, dtype: str = "") -> Any:
        """With SciPy's or CuPy's."""
        if self.filter == BIN:
            return frame.reshape(-1, self.size, UHD[1] // self.size, self.size).sum((1, 3), "u4")
        if self.filter == SOBEL:
            return np.hypot(*(library.sobel(frame, axis, self.dtype) for axis in (0, 1)))
        name, *arguments = {
            GAUSSIAN: ("gaussian_filter", self.sigma),
            BOX: ("uniform_filter", self.size),
            MEDIAN: ("median_filter", self.size),
            LAPLACIAN: ("laplace",),
            KERNEL: ("correlate", WEIGHTS),
        }[self.filter]
        return getattr(library, name)(frame, *arguments, output=dtype or self.dtype)

    def by_npp(self, npp: Npp) -> tuple[Filter, str]:
        """The function, and the type that it reads."""
        if self.filter == GAUSSIAN:
            weights = np.exp(-0.5 * (np.arange(-8, 9) / self.sigma) ** 2)
            return npp.gaussian(weights / weights.sum()), "float32"
        if self.filter == LAPLACIAN:
            return npp.laplacian(), "float32"
        return npp.sobel() if self.filter == SOBEL else npp.median(self.size), "uint16"

    def by_opencv(self, cv2: Any, frame: Array, rooms: list[Array]) -> object:
        """Into the first of the rooms. Its bins are means."""
        out, window, edge = rooms[0], (self.size, self.size), {"borderType": cv2.BORDER_REFLECT}
        taps = cv2.getGaussianKernel(round(8 * self.sigma) + 1, self.sigma, cv2.CV_32F)
        ways: dict[int, Callable[[], object]] = {
            GAUSSIAN: lambda: cv2.sepFilter2D(frame, cv2.CV_32F, taps, taps, out, **edge),
            BOX: lambda: cv2.boxFilter(frame, cv2.CV_32F, window, out, **edge),
            MEDIAN: lambda: cv2.medianBlur(frame, self.size, out),
            LAPLACIAN: lambda: cv2.Laplacian(frame, cv2.CV_32F, out, **edge),
            SOBEL: lambda: cv2.magnitude(
                cv2.Sobel(frame, cv2.CV_32F, 1, 0, rooms[1], **edge),
                cv2.Sobel(frame, cv2.CV_32F, 0, 1, rooms[2], **edge),
                out,
            ),
            KERNEL: lambda: cv2.filter2D(frame, cv2.CV_32F, WEIGHTS, out, **edge),
            BIN: lambda: cv2.resize(frame, out.shape[::-1], out, interpolation=cv2.INTER_AREA),
        }
        return ways[self.filter]()


@functools.cache
def cells() -> Array:
    """The frame."""
    return noise(UHD, np.uint16)


def checked_jobs(device: Device, setting: Setting) -> list[FilterJob]:
    """Jobs that take turns, once the first has given SciPy's rows at the top and the bottom."""
    if not (ndimage := optional("scipy.ndimage")):
        raise Skip("SciPy is not installed")
    shrink = setting.size if setting.filter == BIN else 1
    targets = device.empty((UHD[0] // shrink, UHD[1] // shrink), setting.dtype, TURNS)
    kernel = device.upload(WEIGHTS, 1)[0].view if setting.filter == KERNEL else View()
    fields = (setting.filter, setting.size, setting.sigma, kernel, WholeRange(0, 65535, True))
    sources = device.upload(cells(), TURNS)
    jobs = [FilterJob(a.view, b.view, *fields) for a, b in zip(sources, targets, strict=True)]
    for target in targets[1:]:
        device.copy(target, targets[0])  # so that the CPU has their pages
    device.run(jobs[0])
    got, read = device.download(targets[0]), 48 + round(4 * setting.sigma)
    for part, kept in (
        (slice(read), slice(CHECKED_ROWS // shrink)),
        (slice(-read, None), slice(-CHECKED_ROWS // shrink, None)),
    ):
        wanted = setting.by_ndimage(ndimage, cells()[part])[kept]
        tolerance = 2e-6 if setting.dtype == "float32" else 0
        require(np.allclose(got[kept], wanted, tolerance, 0), "the output differs from SciPy's")
    return jobs


def peer_duration(cupy: Any, dtype: str, result: str, work: Filter) -> Figure:
    """Of `work(source, target)`, queued back to back on copies of the frame."""
    first = cupy.asarray(cells()).astype(dtype)
    pairs = [(first.copy(), cupy.empty(UHD, result)) for _ in range(TURNS)]

    def each(_: int) -> None:
        for pair in pairs * 2:
            work(*pair)
        cupy.cuda.Device().synchronize()

    return duration(wall_seconds(each, budget=0.01) / (2 * TURNS))


def beside_libraries(bench: Bench, setting: Setting, factor: float) -> Iterator[Row]:
    """Beside CuPy and NPP."""
    gpu = bench.gpu()
    ours = duration(gpu.time(checked_jobs(gpu, setting)))
    cupy, library = optional("cupy"), optional("cupyx.scipy.ndimage")
    if not cupy:
        yield Row(ours, "CuPy", None, times(factor))
        return
    bench.cleanup.callback(cupy.get_default_memory_pool().free_all_blocks)
    peer = peer_duration(cupy, "uint16", "uint8", lambda a, _: setting.by_ndimage(library, a))
    yield Row(ours, "CuPy", peer, times(factor))
    moved = cells().nbytes + cells().size * np.dtype(setting.dtype).itemsize
    yield Row(ours, "device copy", duration(gpu.ceiling_seconds(Ceiling.DEVICE_COPY, moved // 2)))
    try:
        work, dtype = setting.by_npp(Npp(cupy, UHD))
    except OSError:
        yield Row(ours, "NPP", None, times(1))
        return
    yield Row(ours, f"NPP from {dtype}", peer_duration(cupy, dtype, setting.dtype, work), times(1))


def beside_copy(bench: Bench, setting: Setting, target: float | None) -> Iterator[Row]:
    """Beside a copy that moves as many bytes."""
    gpu = bench.gpu()
    jobs = checked_jobs(gpu, setting)
    moved = cells().nbytes + jobs[0].target.stride * jobs[0].target.height
    copy = duration(gpu.ceiling_seconds(Ceiling.DEVICE_COPY, moved // 2))
    yield Row(duration(gpu.time(jobs)), "device copy", copy, share(target) if target else None)


def on_cpu(bench: Bench, setting: Setting) -> Iterator[Row]:
    """One thread."""
    cpu = bench.cpu(1)
    jobs = checked_jobs(cpu, setting)
    shape = jobs[0].target.height, jobs[0].target.width
    frames = [as_array(copy) for copy in cpu.upload(cells(), TURNS)]
    dtype = "uint16" if setting.filter == BIN else setting.dtype
    rooms = [as_array(room) for room in cpu.empty(shape, dtype, TURNS)]
    for room in rooms:
        room.fill(0)

    def opencv(cv2: Any, turn: int) -> None:
        setting.by_opencv(cv2, frames[turn % TURNS], (rooms * 2)[turn % TURNS :])

    ours, peer = beside_peer(cpu, jobs, "cv2", opencv)
    yield Row(ours, "OpenCV", peer, times(1))


SETTINGS = {
    "Gaussian, σ 2": Setting(GAUSSIAN, sigma=2),
    "3×3 median": Setting(MEDIAN),
    "Laplacian": Setting(LAPLACIAN),
    "Sobel": Setting(SOBEL),
    "5×5 median": Setting(MEDIAN, 5),
    "3×3 box": Setting(BOX),
    "5×5 kernel": Setting(KERNEL),
    "2×2 bins": Setting(BIN, 2),
    "4×4 bins": Setting(BIN, 4),
    "7×7 median": Setting(MEDIAN, 7),
    "Gaussian, σ 10": Setting(GAUSSIAN, sigma=10),
}


def cases() -> Iterator[Case]:
    """The GPU, then the CPU."""
    factors = {"Gaussian, σ 2": 12, "3×3 median": 10, "Laplacian": 10, "Sobel": 10}
    for name, setting in SETTINGS.items():
        if name in factors:
            yield Case(f"GPU, {name}, 4K uint16", beside_libraries, setting, factors[name])
        else:
            target = 0.9 if setting.filter == BIN else None
            yield Case(f"GPU, {name}, 4K uint16", beside_copy, setting, target)
    for name, setting in SETTINGS.items():
        if (
            setting.size < 7 and setting.sigma < 10
        ):  # OpenCV lacks the one, and is slow at the other
            yield Case(f"CPU, {name}, 4K uint16", on_cpu, setting)
