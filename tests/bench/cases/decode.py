"""Encoded frames: the decoders alone, and from pinned memory to a table of stats."""

import contextlib
import ctypes
import functools
import importlib
import os
import subprocess
from collections.abc import Callable, Iterator
from ctypes import c_int, c_int64, c_void_p
from pathlib import Path

import numpy as np
from rig import (
    Bench,
    Case,
    Ceiling,
    Device,
    Job,
    Row,
    Skip,
    at_least,
    bandwidth,
    in_turns,
    rate,
    require,
    times,
    wall_seconds,
)
from rig.encoded import EIGER_16M, bslz4, encoded_caps, photons, play_bytes
from rig.inputs import Array

MEANS = (0.1, 1, 10)
REDUCE = "cudareduce backend=cuda"
DATA = Path(os.environ.get("CUDAMATRIX_DATA", Path(__file__).resolve().parents[4] / "shared/data"))
COPIES = 6


class DecodeJob(Job):
    """CmDecodeJob."""

    operation = "decode"
    _fields_ = (
        *((name, c_int) for name in ("encoding", "cell_size")),
        *((name, c_int64) for name in ("width", "height", "stride")),
        *((name, c_int64) for name in ("size", "block_size", "n_blocks")),
        *((name, c_void_p) for name in ("source", "starts", "target", "planes", "damaged")),
    )


def ratio(frame: Array, chunk: bytes) -> str:
    """For a row's name."""
    return f"ratio {frame.nbytes / len(chunk):.1f}"


def checked_jobs(bench: Bench, device: Device, frame: Array, chunk: bytes) -> list[DecodeJob]:
    """Jobs that decode the chunk to the frame, each in memory of its own."""
    plan = DecodeJob(0, frame.itemsize, *frame.shape[::-1], size=len(chunk))
    starts = np.zeros(len(chunk) // 4, np.uint32)
    planned = bench.library.bench_plan_decode
    planned.restype = ctypes.c_bool
    require(planned(ctypes.byref(plan), chunk, starts.ctypes), "the chunk was refused")
    plan.starts = device.upload(starts[: plan.n_blocks + 1], 1)[0].address
    plan.damaged = device.empty((1,), np.uint32)[0].address
    sources = device.upload(np.frombuffer(chunk, np.uint8), COPIES)
    targets = device.empty(frame.shape, frame.dtype, COPIES)
    jobs = [DecodeJob.from_buffer_copy(plan) for _ in targets]
    for job, source, target in zip(jobs, sources, targets, strict=True):
        job.source, job.target = source.address, target.address
        device.run(job)
    require(np.array_equal(device.download(targets[0]), frame), "the frame differs")
    return jobs


def kernel(bench: Bench, make: Callable[[], Array], target: float | None) -> Iterator[Row]:
    """Counted in decoded bytes."""
    gpu, frame = bench.gpu(), make()
    chunk = bslz4(bench, frame)
    figure = bandwidth(frame.nbytes, gpu.time(checked_jobs(bench, gpu, frame, chunk)))
    yield Row(
        figure, target=target and at_least(rate(target, 1, "GB/s")), detail=ratio(frame, chunk)
    )


@functools.cache
def real_frame() -> Array:
    """An Eiger 4M's diffraction frame, four times over."""
    path = DATA / "eiger4m_bslz4.h5"
    if not path.exists():
        raise Skip(f"there is no {path}")
    reader = ["gst-launch-1.0", "-q", "matrixfilesrc", f"location={path}", "!", "fdsink"]
    cells = np.frombuffer(subprocess.run(reader, capture_output=True, check=True).stdout, np.uint32)
    require(cells[cells != 0xFFFFFFFF].sum(dtype=np.int64) == 168_427_642, "its sum is wrong")
    return np.tile(cells.reshape(2167, 2070), (2, 2))


def pinned(bench: Bench, make: Callable[[], Array], target: float | None) -> Iterator[Row]:
    """Beside the link's rate for plain frames."""
    gpu, frame = bench.gpu(), make()
    chunk = bslz4(bench, frame)
    played = play_bytes(bench, REDUCE, encoded_caps("bslz4", frame), [chunk])
    require(played.totals == [frame.sum(dtype=np.int64)], "the sum is wrong")
    require(played.bytes_up < 1.05 * len(chunk), "more than the chunk crossed the link")
    yield Row(
        bandwidth(frame.nbytes, played.seconds),
        "the link",
        gpu.ceiling(Ceiling.PINNED_UPLOAD, frame.nbytes),
        target and at_least(rate(target, 1, "GB/s")),
        ratio(frame, chunk),
    )


def packed(bench: Bench) -> Iterator[Row]:
    """Both from pinned memory."""
    bench.gpu()
    frame = photons(1000)
    even, odd = frame.ravel()[::2], frame.ravel()[1::2]
    bytes_12 = np.stack([even, even >> 8 | odd << 4, odd >> 4], axis=1).astype(np.uint8)
    caps = encoded_caps("mono12p", frame)
    plain_caps = caps.replace("-encoded,encoding=mono12p", ",framerate=0/1")
    ours = play_bytes(bench, REDUCE, caps, [bytes_12.tobytes()])
    plain = play_bytes(bench, REDUCE, plain_caps, [frame.tobytes()])
    require(ours.totals == plain.totals == [frame.sum(dtype=np.int64)], "a sum is wrong")
    yield Row(rate(1, ours.seconds), "16-bit", rate(1, plain.seconds), times(1.25))


def on_the_cpu(bench: Bench, make: Callable[[], Array]) -> Iterator[Row]:
    """The peer is the function that bitshuffle's HDF5 filter calls; it too gets memory that is
    already mapped."""
    frame = make()
    chunk, cpu = bslz4(bench, frame), bench.cpu(1)
    jobs = checked_jobs(bench, cpu, frame, chunk)
    ours, peer = [lambda: cpu.time(jobs)], bitshuffle_timer(frame, chunk, jobs)
    seconds = in_turns(*ours, *peer, rounds=3)
    figure, *theirs = (bandwidth(frame.nbytes, each) for each in seconds)
    detail = ratio(frame, chunk)
    yield Row(figure, "bitshuffle", next(iter(theirs), None), times(1.2), f"{detail}, one thread")
    yield Row(bandwidth(frame.nbytes, bench.cpu().time(jobs)), detail=f"{detail}, all threads")


def bitshuffle_timer(
    frame: Array, chunk: bytes, jobs: list[DecodeJob]
) -> list[Callable[[], float]]:
    """Times the library on the jobs' own memory; empty where it is not installed."""
    try:
        library = ctypes.CDLL(importlib.import_module("bitshuffle.ext").__file__)
    except ImportError:
        return []
    with contextlib.suppress(AttributeError):
        library.omp_set_num_threads(1)
    sizes = [ctypes.c_size_t(size) for size in (frame.size, frame.itemsize, 0)]

    def decode(turn: int) -> None:
        job = jobs[turn % len(jobs)]
        read = library.bshuf_decompress_lz4(c_void_p(job.source + 12), c_void_p(job.target), *sizes)
        require(read == len(chunk) - 12, "bitshuffle refuses the chunk")

    return [lambda: wall_seconds(decode)]


def cases() -> Iterator[Case]:
    """The cases of this area."""
    size, real = "{1}×{0}".format(*EIGER_16M), "a real frame, 4140×4334 uint32"
    for dtype, target in (("uint16", 500), ("uint32", 800)):
        for mean in MEANS:
            make = functools.partial(photons, mean, dtype)
            yield Case(f"bslz4 kernel, {size} {dtype}, mean {mean}", kernel, make, target)
    yield Case(f"bslz4 kernel, {real}", kernel, real_frame, 800)
    for mean in MEANS:
        name = f"bslz4 in pinned memory to stats, {size} uint16, mean {mean}"
        yield Case(name, pinned, functools.partial(photons, mean), 225 if mean == 1 else None)
    yield Case(f"bslz4 in pinned memory to stats, {real}", pinned, real_frame, None)
    yield Case(f"mono12p in pinned memory to stats, {size}", packed)
    yield Case(
        f"bslz4 on the CPU, {size} uint16, mean 1", on_the_cpu, functools.partial(photons, 1)
    )
    yield Case(f"bslz4 on the CPU, {real}", on_the_cpu, real_frame)
