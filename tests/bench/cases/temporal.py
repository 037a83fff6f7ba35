"""Frames combined over time, beside a copy and CuPy on the GPU, and OpenCV on the CPU."""

import functools
from collections.abc import Iterator
from ctypes import c_double, c_int, c_int64, c_void_p
from typing import Any

import numpy as np
from rig import (
    Bench,
    Buffer,
    Case,
    Ceiling,
    Device,
    Figure,
    Job,
    Row,
    View,
    bandwidth,
    duration,
    noise,
    require,
    share,
    times,
    wall_seconds,
)
from rig.inputs import Array
from rig.peers import optional
from rig.scenes import UHD
from rig.table import Target

from cases.cpu import as_array, beside_peer, touched
from cases.map import WholeRange
from cases.pipeline import LARGE, LARGE_BYTES
from cases.pipeline import stream as play

OPERATIONS = ("sum", "mean", "min", "max", "variance", "stddev", "difference", "background")
ALPHA = 0.05
KINDS = 3  # of frames, which follow one another
SAMPLE = np.s_[::97]  # the rows that are checked


class TemporalJob(Job):
    """CmTemporalJob."""

    operation = "temporal"
    _fields_ = (
        ("source", View),
        ("target", View),
        ("valid", WholeRange),
        ("mask", View),
        ("ddof", c_int),
        ("alpha", c_double),
        ("kind", c_int),
        ("window", c_int64),
        ("state", c_void_p),
        ("frames", c_int64),
        ("unchecked", c_int64),
        ("invalid", c_void_p),
    )


@functools.cache
def frames_of(dtype: str) -> list[Array]:
    """4K noise."""
    return [noise(UHD, dtype, seed) for seed in range(KINDS)]


def expected(operation: str, dtype: str, first: int, end: int) -> Array:
    """The sample of the result for these frames of the stream."""
    kinds = np.stack([frame[SAMPLE] for frame in frames_of(dtype)]).astype(np.float64)
    counts = np.bincount(np.arange(first, end) % KINDS, minlength=KINDS)
    mean = np.average(kinds, 0, counts)
    last, background = kinds[(end - 1) % KINDS], kinds[0]
    for time in range(1, end - 1 if operation == "background" else 0):
        background = background + ALPHA * (kinds[time % KINDS] - background)
    results = {
        "sum": np.tensordot(counts, kinds, 1),
        "mean": mean,
        "min": kinds.min(0),
        "max": kinds.max(0),
        "variance": np.average((kinds - mean) ** 2, 0, counts),
        "difference": last - kinds[(end - 2) % KINDS],
        "background": last - background,
    }
    return np.asarray(results[operation])


class Stream:
    """Copies of the frames in a back end's memory, and outputs, that together pass its cache."""

    def __init__(self, device: Device, dtype: str = "uint16") -> None:
        self.device, self.dtype = device, dtype
        # An even number of turns, as the GPU takes every other frame backwards.
        count = 2 * (device.past_cache // (2 * KINDS * frames_of(dtype)[0].nbytes) + 1)
        copies = [device.upload(frame, count) for frame in frames_of(dtype)]
        self.inputs = [frame for turn in zip(*copies, strict=True) for frame in turn]

    def job(self, operation: str, window: int, state: Buffer, time: int) -> TemporalJob:
        """One that only gathers."""
        real = np.dtype(self.dtype).kind == "f"
        limits = np.array([-3e38, 3e38], "f4").astype("f8").view("u8").tolist()
        return TemporalJob(
            self.inputs[time % len(self.inputs)].view,
            valid=WholeRange(*limits) if real else WholeRange(0, 65535, True),
            alpha=ALPHA,
            kind=OPERATIONS.index(operation),
            window=window,
            state=state.address,
            frames=time,
            unchecked=0 if real else time,
        )

    def checked_jobs(
        self, operation: str, outputs: list[Buffer], window: int = 0, gathers: bool = False
    ) -> list[TemporalJob]:
        """Fills a state and checks its result. The jobs are for the frames that follow."""
        size = self.inputs[0].dtype.itemsize
        (state,) = self.device.empty((*UHD, 64 + window * size + window // 8), np.uint8)
        end = window + 2 * KINDS
        for time in range(end):
            job = self.job(operation, window, state, time)
            job.target = outputs[0].view if time == end - 1 else View()
            self.device.run(job)
        wanted = expected(operation, self.dtype, end - window if window else 0, end)
        found = self.device.download(outputs[0])[SAMPLE]
        require(np.allclose(found, wanted, 1e-7, 1e-9), f"the {operation} differs from NumPy's")
        jobs = [self.job(operation, window, state, end + i) for i in range(len(self.inputs))]
        for turn, job in enumerate(jobs):
            job.target = View() if gathers else outputs[turn % len(outputs)].view
        return jobs


# The output's type, whether frames are only gathered, and the bytes that must move for each cell.
TRAFFIC = {
    "sum": ("int64", True, 2 + 4 + 4),
    "mean": ("float32", False, 2 + 4 + 4 + 4),
    "min": ("uint16", True, 2 + 2 + 2),
    "max": ("uint16", False, 2 + 2 + 2 + 2),
    "difference": ("float32", False, 2 + 2 + 2 + 4),
    "background": ("float32", False, 2 + 8 + 8 + 4),
}


def detail_of(operation: str) -> str:
    """Says whether the time includes a result."""
    return f"{operation}, " + ("gathering" if TRAFFIC[operation][1] else "a result for each frame")


def beside_copy(bench: Bench) -> Iterator[Row]:
    """Each operation that does little but move bytes."""
    gpu = bench.gpu()
    stream = Stream(gpu)
    for operation, (dtype, gathers, cell_bytes) in TRAFFIC.items():
        jobs = stream.checked_jobs(operation, gpu.empty(UHD, dtype, 6), gathers=gathers)
        moved = cell_bytes * UHD[0] * UHD[1]
        copy = gpu.ceiling(Ceiling.DEVICE_COPY, moved // 2)
        measured = bandwidth(moved, gpu.time(jobs))
        yield Row(measured, "device copy", copy, share(0.9), detail_of(operation))


def cupy_variance(gathers: bool) -> Figure | None:
    """Welford's update in float32, and perhaps its division into a result."""
    if not (cupy := optional("cupy")):
        return None
    frames = [cupy.asarray(frame) for frame in frames_of("uint16")]
    mean, squares, result = cupy.zeros((3, *UHD), np.float32)

    def work(turn: int) -> None:
        for count in range(1, 11):
            values = frames[count % KINDS].astype(np.float32)
            distances = values - mean
            mean[...] += distances / (10 * turn + count)
            squares[...] += distances * (values - mean)
            if not gathers:
                cupy.divide(squares, 10 * turn + count, out=result)
        cupy.cuda.Device().synchronize()

    seconds = wall_seconds(work, budget=0.03) / 10
    cupy.get_default_memory_pool().free_all_blocks()
    return duration(seconds)


def variance(bench: Bench) -> Iterator[Row]:
    """Exact sums, against the usual update."""
    gpu = bench.gpu()
    stream, outputs = Stream(gpu), gpu.empty(UHD, "float32", 6)
    for gathers, detail in ((True, "gathering"), (False, "a result for each frame")):
        jobs = stream.checked_jobs("variance", outputs, gathers=gathers)
        yield Row(duration(gpu.time(jobs)), "CuPy", cupy_variance(gathers), times(4), detail)


def sliding(bench: Bench, dtype: str, operation: str, result: str) -> Iterator[Row]:
    """A long window beside a short one."""
    gpu = bench.gpu()
    stream, outputs = Stream(gpu, dtype), gpu.empty(UHD, result, 6)
    short, long = (
        duration(gpu.time(stream.checked_jobs(operation, outputs, window))) for window in (10, 1000)
    )
    yield Row(long, "10 frames", short, Target("times", 1 / 1.2, "≤ 1.2× its time"))


def motion(bench: Bench) -> Iterator[Row]:
    """Three elements on one upload. Three cells of each frame change."""
    steps = ("cudatemporal operation=background", "cudafilter", "cudaobjects threshold=1")
    chain = " ! ".join(f"{step} backend=cuda" for step in steps)
    measured = bandwidth(LARGE_BYTES, play(bench, chain, LARGE, "pool", "rows").seconds)
    link = bench.gpu().ceiling(Ceiling.PINNED_UPLOAD, LARGE_BYTES)
    yield Row(measured, "pinned upload", link, share(0.95))


def on_cpu(bench: Bench) -> Iterator[Row]:
    """OpenCV's sums are float32, which is not exact. Its squares and background are float64."""
    cpu = bench.cpu(1)
    stream = Stream(cpu)
    frames = [as_array(frame) for frame in stream.inputs]
    outputs = {dtype: touched(cpu, UHD, dtype, 2) for dtype in ("float32", "uint16", "int64")}
    sums, squares, background = np.ones(UHD, "f4"), np.ones(UHD, "f8"), np.ones(UHD, "f8")
    extremes = frames[0].copy()

    def opencv(operation: str, cv2: Any, turn: int) -> None:
        frame, result = frames[turn % len(frames)], as_array(outputs["float32"][turn % 2])
        if operation in ("sum", "variance"):
            cv2.accumulate(frame, sums)
        if operation == "variance":
            cv2.accumulateSquare(frame, squares)
        elif operation == "min":
            cv2.min(frame, extremes, extremes)
        elif operation == "difference":
            cv2.subtract(frame, frames[(turn - 1) % len(frames)], result, dtype=cv2.CV_32F)
        elif operation == "background":
            cv2.subtract(frame, background, result, dtype=cv2.CV_32F)
            cv2.accumulateWeighted(frame, background, ALPHA)

    for operation in ("sum", "min", "variance", "difference", "background"):
        dtype, gathers, _ = TRAFFIC.get(operation, ("float32", True, 0))
        jobs = stream.checked_jobs(operation, outputs[dtype], gathers=gathers)
        ours, peer = beside_peer(cpu, jobs, "cv2", functools.partial(opencv, operation))
        yield Row(ours, "OpenCV", peer, times(1), operation)


def cases() -> Iterator[Case]:
    """The GPU, then the CPU."""
    yield Case("4K uint16", beside_copy)
    yield Case("running variance, 4K uint16", variance)
    for dtype, operation, result in (
        ("uint16", "sum", "int64"),
        ("uint16", "mean", "float32"),
        ("uint16", "max", "uint16"),
        ("float32", "mean", "float32"),
    ):
        name = f"sliding {operation} of 1,000 frames, 4K {dtype}"
        yield Case(name, sliding, dtype, operation, result)
    yield Case("background ! cudafilter ! cudaobjects, from the pinned pool", motion)
    yield Case("one thread of the CPU, 4K uint16", on_cpu)
