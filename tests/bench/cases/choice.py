"""The same work on frames in host memory, on the GPU and on the CPU, from small to large.

A ratio above 1 means that the GPU is the better choice.
"""

from collections.abc import Callable, Iterator, Sequence

from rig import Bench, Case, Ceiling, Device, Job, Row, duration, noise

from cases.blockdist import checked_pairs
from cases.cpu import ALL, stream_seconds
from cases.pairdist import checked_jobs, point_sets

CREWS = {1: "CPU, one thread", ALL: "CPU, all threads"}


def pipeline(bench: Bench, size: tuple[int, int]) -> Iterator[Row]:
    """The time for each frame of a stream."""
    bench.gpu()

    def seconds(properties: str) -> float:
        element = f"cudareduce metrics=stats+profiles {properties}"
        return stream_seconds(bench, element, "GRAY16_LE", size)

    on_gpu = duration(seconds("backend=cuda"))
    for threads, name in CREWS.items():
        on_cpu = seconds(f"backend=cpu n-threads={threads} frames-in-flight=1")
        yield Row(on_gpu, name, duration(on_cpu))


def kernels(bench: Bench, size: int, jobs_on: Callable[[Device], Sequence[Job]]) -> Iterator[Row]:
    """A pinned upload of `size` bytes plus a job from its launch to its results."""
    gpu = bench.gpu()
    on_gpu = gpu.ceiling_seconds(Ceiling.PINNED_UPLOAD, size) + gpu.time_whole(jobs_on(gpu))
    jobs = jobs_on(bench.cpu(1))
    for threads, name in CREWS.items():
        yield Row(duration(on_gpu), name, duration(bench.cpu(threads).time(jobs)))


def drmsd(bench: Bench, count: int) -> Iterator[Row]:
    """Points in 3-D."""
    now, then, expected = point_sets(count, "float32")
    return kernels(bench, now.nbytes, lambda device: checked_jobs(device, now, then, expected))


def blockdist(bench: Bench, side: int, dtype: str) -> Iterator[Row]:
    """Two squares side by side."""
    frame, boxes = noise((side, 2 * side), dtype), [(x, 0, side, side) for x in (0, side)]
    return kernels(bench, frame.nbytes, lambda device: checked_pairs(bench, device, frame, boxes))


def cases() -> Iterator[Case]:
    """A light operation, then heavy ones."""
    for size in ((256, 256), (640, 480), (1920, 1080), (3840, 2160)):
        yield Case(f"GPU or CPU, stats + profiles, {size[0]}×{size[1]} GRAY16", pipeline, size)
    for dtype in ("uint16", "float32"):
        for side in (32, 128, 1024):
            yield Case(f"GPU or CPU, block distance, 2 × {side}² {dtype}", blockdist, side, dtype)
    for count in (100, 300, 1000):
        yield Case(f"GPU or CPU, dRMSD, {count:,} float32 points", drmsd, count)
