"""The CPU back end on one thread beside its peers, and on all threads beside the memory."""

import ctypes
import itertools
import json
import os
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_size_t, c_void_p
from typing import Any

import numpy as np
from rig import (
    Bench,
    Buffer,
    Case,
    Device,
    Figure,
    Job,
    Row,
    at_least,
    bandwidth,
    duration,
    in_turns,
    noise,
    rate,
    require,
    require_same,
    share,
    times,
    uniform,
    wall_seconds,
)
from rig.inputs import Array
from rig.peers import optional
from rig.regions import EVERY_VALUE, PROFILES, STATS, ReduceJob, Regions
from rig.scenes import UHD
from rig.table import Target

from cases.blockdist import LARGE, checked_pairs
from cases.map import REAL, map_job
from cases.pairdist import checked_jobs, point_sets
from cases.reduce import check_profiles, check_stats, checked_grid
from cases.transpose import transpose_job

ALL = 0  # threads
AT_THE_LIMIT = share(0.85)  # of what the memory gives as many threads
# Each format's planes: by how much they are smaller, their type, and their channels.
PLANES = {
    "GRAY8": [(1, "u1", ())],
    "GRAY16_LE": [(1, "u2", ())],
    "I420": [(1, "u1", ()), (2, "u1", ()), (2, "u1", ())],
    "RGBA": [(1, "u1", (4,))],
}


def beside_peer(
    cpu: Device, jobs: Sequence[Job], module: str, work: Callable[[Any, int], object]
) -> tuple[Figure, Figure | None]:
    """The time of the jobs, and of `work(module, turn)` on one thread where that is installed."""
    if not (library := optional(module)):
        return duration(cpu.time(jobs)), None
    if module == "cv2":
        library.setNumThreads(1)
    turns = itertools.count()
    ours, theirs = in_turns(
        lambda: cpu.time(jobs),
        lambda: wall_seconds(lambda _: work(library, next(turns)), least=1),
        rounds=3,
    )
    return duration(ours), duration(theirs)


def as_array(buffer: Buffer) -> Array:
    """The very memory of a CPU buffer, so that a peer has the same pages."""
    memory = (ctypes.c_char * buffer.size).from_address(buffer.address)
    return np.frombuffer(memory, buffer.dtype).reshape(buffer.shape)


def memory_seconds(
    bench: Bench, threads: int, sources: Sequence[Buffer], targets: Sequence[Buffer] = ()
) -> float:
    """A plain vector read of one of the sources, or its memcpy to a target."""
    library = bench.library
    library.bench_workers_new.restype = c_void_p
    workers = c_void_p(library.bench_workers_new(threads))

    def work(turn: int) -> None:
        source = sources[turn % len(sources)]
        target = c_void_p(targets[turn % len(targets)].address if targets else None)
        library.bench_host_pass(workers, target, c_void_p(source.address), c_size_t(source.size))

    seconds = wall_seconds(work)
    library.bench_workers_free(workers)
    return seconds


def touched(cpu: Device, shape: tuple[int, ...], dtype: Any, count: int) -> list[Buffer]:
    """Outputs whose pages are there already."""
    buffers = cpu.empty(shape, dtype, count)
    for buffer in buffers:
        as_array(buffer).fill(1)
    return buffers


def element(bench: Bench, description: str, video_format: str) -> dict[str, Any]:
    """What the program `element` says."""
    caps = f"video/x-raw,format={video_format},width={UHD[1]},height={UHD[0]},framerate=30/1"
    return dict(json.loads(bench.program("element", description, caps, 0.1)))


def beside_videoflip(bench: Bench, video_format: str) -> Iterator[Row]:
    """Whole elements, whose outputs must be equal."""
    ours = element(bench, "cudatranspose backend=cpu n-threads=1 frames-in-flight=1", video_format)
    stock = element(bench, "videoflip video-direction=ul-lr", video_format)
    require(ours["md5"] == stock["md5"], "the output differs from videoflip's")
    yield Row(duration(ours["ns"] / 1e9), "videoflip", duration(stock["ns"] / 1e9), times(4))


def beside_videoanalyse(bench: Bench) -> Iterator[Row]:
    """Whole elements. The stock one gives only a mean and a variance."""
    ours = element(bench, "cudareduce backend=cpu n-threads=1 frames-in-flight=1", "I420")
    stock = element(bench, "videoanalyse message=false", "I420")
    require(ours["right_sum"], "the sum is wrong")
    yield Row(duration(ours["ns"] / 1e9), "videoanalyse", duration(stock["ns"] / 1e9), times(6))


def transpose(bench: Bench, video_format: str) -> Iterator[Row]:
    """Plane by plane."""
    cpu, planes = bench.cpu(1), PLANES[video_format]
    frames = [noise((UHD[0] // by, UHD[1] // by, *cell), kind) for by, kind, cell in planes]
    turns = cpu.past_cache // 2 // sum(frame.nbytes for frame in frames) + 1
    sources = [cpu.upload(frame, turns) for frame in frames]
    targets = [touched(cpu, frame.swapaxes(0, 1).shape, frame.dtype, turns) for frame in frames]
    jobs = [transpose_job(sources[0][turn], targets[0][turn]) for turn in range(turns)]
    for turn, job in enumerate(jobs):
        job.n_planes = len(planes)
        for i in range(len(planes)):
            job.source[i], job.target[i] = sources[i][turn].plane, targets[i][turn].plane
    cpu.run(jobs[0])
    for frame, target in zip(frames, targets, strict=True):
        require_same(as_array(target[0]), frame.swapaxes(0, 1).__getitem__, "the output")

    def opencv(cv2: Any, turn: int) -> None:
        for source, target in zip(sources, targets, strict=True):
            cv2.transpose(as_array(source[turn % turns]), as_array(target[turn % turns]))

    ours, peer = beside_peer(cpu, jobs, "cv2", opencv)
    yield Row(ours, "cv::transpose", peer, times(1.5))
    if len(planes) == 1:
        yield on_all_threads(bench, jobs, sources[0], targets[0])


def on_all_threads(
    bench: Bench, jobs: Sequence[Job], sources: Sequence[Buffer], targets: Sequence[Buffer] = ()
) -> Row:
    """The same jobs beside a read or a copy on as many threads."""
    moved, cpu = sources[0].size * (2 if targets else 1), bench.cpu(ALL)
    both = in_turns(lambda: cpu.time(jobs), lambda: memory_seconds(bench, ALL, sources, targets))
    ours, ceiling = (bandwidth(moved, seconds) for seconds in both)
    return Row(ours, "memcpy" if targets else "vector read", ceiling, AT_THE_LIMIT, "all threads")


def profiles(bench: Bench, dtype: str) -> Iterator[Row]:
    """Stats and both profiles."""
    cpu, frame, regions = bench.cpu(1), noise(UHD, dtype), Regions(bench, UHD)
    copies = cpu.upload(frame)
    jobs = [ReduceJob(c.view, regions.address, STATS | PROFILES, EVERY_VALUE) for c in copies]
    cpu.run(jobs[0])
    check_stats(jobs[0], [frame.ravel()])
    check_profiles(jobs[0], frame)

    def opencv(cv2: Any, turn: int) -> None:
        cells = as_array(copies[turn % len(copies)])
        for axis in (0, 1):
            cv2.reduce(
                cells, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S if dtype == "uint8" else cv2.CV_64F
            )
        cv2.minMaxLoc(cells)
        cv2.meanStdDev(cells)

    seconds, read = in_turns(lambda: cpu.time(jobs), lambda: memory_seconds(bench, 1, copies))
    size = frame.nbytes
    yield Row(bandwidth(size, seconds), "vector read", bandwidth(size, read), share(0.5))
    ours, peer = beside_peer(cpu, jobs, "cv2", opencv)
    yield Row(ours, "OpenCV's four calls", peer, times(3))
    yield on_all_threads(bench, jobs, copies)


def on_sixteen(factor: float) -> Target | None:
    """A target for all threads, where there are as many as it is meant for."""
    return times(factor) if len(os.sched_getaffinity(0)) >= 16 else None


def beside_one_thread(bench: Bench, jobs: Sequence[Job], factor: float) -> Row:
    """How well the work is shared."""
    every, one = bench.cpu(ALL), bench.cpu(1)
    shared, alone = in_turns(lambda: every.time(jobs), lambda: one.time(jobs))
    return Row(duration(shared), "one thread", duration(alone), on_sixteen(factor), "all threads")


def blockdist(
    bench: Bench, dtype: str, factors: tuple[float, float], scaling: float
) -> Iterator[Row]:
    """All three distances, beside SciPy's one, on one thread and on all.

    Threads pass each value to another through memory, so sixteen are held to half of what they
    could do alone. Counting is held to a little less, since each thread also hands in a table with
    as many counters as it had values.
    """
    cpu, frame = bench.cpu(1), noise((1024, 2048), dtype)
    jobs = checked_pairs(bench, cpu, frame, LARGE)
    a, b = frame[:, :1024].ravel(), frame[:, 1024:].ravel()
    ours, scipy = beside_peer(
        cpu, jobs, "scipy.stats", lambda stats, _: stats.wasserstein_distance(a, b)
    )
    yield Row(ours, "wasserstein_distance", scipy, times(factors[0]))
    shared = beside_one_thread(bench, jobs, scaling)
    yield shared
    yield Row(shared.measured, "wasserstein_distance", scipy, on_sixteen(factors[1]), "all threads")


def drmsd(bench: Bench) -> Iterator[Row]:
    """SciPy also finds the distances of both sets."""
    cpu, (now, then, expected) = bench.cpu(1), point_sets(10_000, "float32")
    jobs = checked_jobs(cpu, now, then, expected)

    def scipy(distance: Any, _: int) -> object:
        difference = distance.pdist(now)
        difference -= distance.pdist(then)
        return np.einsum("i,i", difference, difference)

    ours, peer = beside_peer(cpu, jobs, "scipy.spatial.distance", scipy)
    yield Row(ours, "two pdist", peer, times(15))
    yield beside_one_thread(bench, jobs, 10)


def modulo(bench: Bench) -> Iterator[Row]:
    """Into another buffer."""
    cpu, frame, modulus = bench.cpu(1), uniform(UHD, "float64", -1e15, 1e15), 1_000_003
    sources = cpu.upload(frame, cpu.past_cache // 2 // frame.nbytes + 1)
    targets = touched(cpu, UHD, frame.dtype, len(sources))
    steps = {"modulus_kind": REAL, "modulus": modulus}
    jobs = [map_job(a.view, b.view, **steps) for a, b in zip(sources, targets, strict=True)]
    cpu.run(jobs[0])
    require_same(as_array(targets[0]), lambda rows: np.mod(frame[rows], modulus), "the output")
    ours, copy = in_turns(
        lambda: cpu.time(jobs), lambda: memory_seconds(bench, 1, sources, targets)
    )
    moved = 2 * frame.nbytes
    yield Row(bandwidth(moved, ours), "memcpy", bandwidth(moved, copy), share(0.7))
    yield on_all_threads(bench, jobs, sources, targets)


def many_regions(bench: Bench) -> Iterator[Row]:
    """What a region costs beyond its cells. The table's filling needs room under 3×."""
    cpu, frame = bench.cpu(1), noise((2048, 2048), "uint16")
    many, few = (checked_grid(bench, cpu, frame, count, STATS) for count in (100, 10))
    ours, usual = map(duration, in_turns(lambda: cpu.time(many), lambda: cpu.time(few)))
    yield Row(ours, "100 regions", usual, Target("times", 1 / 2.5, "≤ 2.5× its time"))


def stream_seconds(bench: Bench, elements: str, video_format: str, size: tuple[int, int]) -> float:
    """For one frame from the proposed pool, each checked by the program `stream`."""
    caps = f"video/x-raw,format={video_format},width={size[0]},height={size[1]},framerate=0/1"
    said = json.loads(bench.program("stream", elements, caps, "pool", "records", 0.2))
    return float(said["ns"] / said["timed"] / 1e9)


def small_frames(bench: Bench) -> Iterator[Row]:
    """Where the cost of a frame is that of its record."""
    seconds = stream_seconds(bench, "cudareduce backend=cpu frames-in-flight=1", "GRAY8", (64, 64))
    yield Row(rate(1, seconds), target=at_least(rate(100_000, 1)))


def cases() -> Iterator[Case]:
    """3840×2160 on one thread, unless the name says otherwise."""
    for video_format in PLANES:
        yield Case(f"CPU, cudatranspose, {video_format}", beside_videoflip, video_format)
        yield Case(f"CPU, transpose, {video_format}", transpose, video_format)
    yield Case("CPU, cudareduce, stats, I420", beside_videoanalyse)
    for dtype in ("uint8", "uint16", "float32"):
        yield Case(f"CPU, stats + profiles, {dtype}", profiles, dtype)
    yield Case("CPU, stats of 10,000 regions, 2048² uint16", many_regions)
    yield Case("CPU, block distance, 2 × 2²⁰ uint16", blockdist, "uint16", (100, 1500), 8)
    yield Case("CPU, block distance, 2 × 2²⁰ float32", blockdist, "float32", (10, 100), 8)
    yield Case("CPU, dRMSD, 10,000 float32 points in 3-D", drmsd)
    yield Case("CPU, modulo 1,000,003, float64", modulo)
    yield Case("CPU, cudareduce, 64×64 GRAY8", small_frames)
