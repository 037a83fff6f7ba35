"""Azimuthal integration of an Eiger's frames: 1,000 bins of 2θ, with the solid angle."""

import ctypes
import functools
import math
import time
from collections.abc import Iterator
from ctypes import POINTER, c_bool, c_double, c_int, c_int32, c_uint64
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
    View,
    at_least,
    at_most,
    duration,
    in_turns,
    rate,
    require,
    require_close,
    times,
    wall_seconds,
)
from rig.device import Status
from rig.encoded import EIGER_16M, photons, play
from rig.inputs import Array
from rig.peers import optional

EIGER_4M = (2167, 2070)
PIXEL, DISTANCE, BINS, GAP = 75e-6, 0.15, 1000, 2**32 - 1


class Poni(ctypes.Structure):
    """CmPoni."""

    _NUMBERS = "pixel1 pixel2 distance poni1 poni2 rot1 rot2 rot3 wavelength"
    _fields_ = (*((name, c_double) for name in _NUMBERS.split()), ("orientation", c_int))


class Bins(ctypes.Structure):
    """CmRadialBins."""

    _fields_ = (
        ("unit", c_int),
        ("min", c_double),
        ("max", c_double),
        ("bins", c_int32),
        ("sectors", c_int32),
        ("split", c_bool),
    )


class Plan(ctypes.Structure):
    """CmRadialPlan."""

    _fields_ = (("geometry", c_double * 14), ("bins", Bins), ("arrays", View * 5))


class RadialJob(Job):
    """CmRadialJob."""

    operation = "radial"
    _fields_ = (
        ("view", View),
        ("valid", c_uint64 * 3),
        ("mask", View),
        ("plan", Plan),
        ("sums", POINTER(c_double)),
    )


def beam_of(shape: tuple[int, int]) -> tuple[float, float]:
    """Poni1 and Poni2, near the middle."""
    return 0.513 * shape[0] * PIXEL, 0.487 * shape[1] * PIXEL


@functools.cache
def eiger_frame(seed: int = 0) -> Array:
    """Photons, with the detector's gaps and 500 bad pixels."""
    frame = photons(1.0, np.uint32, EIGER_4M, seed)
    frame[np.arange(EIGER_4M[0]) % 551 >= 514] = frame[:, 1030:1040] = GAP
    frame.flat[np.random.default_rng(1).integers(frame.size, size=500)] = GAP
    return frame


def make_plan(bench: Bench, shape: tuple[int, int], split: bool, threads: int = 0) -> Plan:
    """In host memory, until the case ends."""
    poni = Poni(PIXEL, PIXEL, DISTANCE, *beam_of(shape), orientation=3)
    bins, plan, status = Bins(1, -math.inf, math.inf, BINS, 1, split), Plan(), Status()
    given = map(ctypes.byref, (poni, bins, View(None, shape[1], shape[0])))
    make = bench.library.bench_radial_plan
    make.restype = c_bool
    require(make(*given, threads, ctypes.byref(plan), ctypes.byref(status)), status.text.decode())
    bench.cleanup.callback(bench.library.bench_radial_clear, ctypes.byref(plan))
    return plan


@functools.cache
def expected_profile(low: float, high: float, split: bool) -> Array:
    """The intensity of `eiger_frame`, by NumPy."""
    frame = eiger_frame()

    def radii(offset: float, extra: int) -> Array:
        y, x = (
            (np.arange(size + extra) + offset) * PIXEL - beam
            for size, beam in zip(EIGER_4M, beam_of(EIGER_4M), strict=True)
        )
        return np.asarray(np.sqrt(y[:, None] ** 2 + x**2) / DISTANCE)

    valid, per_radian = frame != GAP, math.degrees(BINS / (high - low))
    tangent = radii(0.5, 0)
    angle, values, solid = np.arctan(tangent), frame[valid], (1 + tangent[valid] ** 2) ** -1.5
    reach = np.zeros_like(angle)
    if split:
        corners = np.lib.stride_tricks.sliding_window_view(np.arctan(radii(0, 1)), EIGER_4M)
        reach = functools.reduce(np.maximum, (abs(c - angle) for pair in corners for c in pair))
    start, end = (
        np.maximum(angle + sign * reach, 0)[valid] * per_radian - low * BINS / (high - low)
        for sign in (-1, 1)
    )
    first, sums = start.astype(np.int64), np.zeros((2, BINS))
    for step in range(int((end - first).max()) + 1):
        bins, share = first + step, 1.0
        if split:
            share = (np.minimum(end, bins + 1) - np.maximum(start, bins)).clip(0) / (end - start)
        sums += [np.bincount(bins.clip(0, BINS - 1), share * of, BINS) for of in (values, solid)]
    return np.asarray(sums[0] / np.maximum(sums[1], 1e-300))


def uploaded_plan(bench: Bench, device: Device, shape: tuple[int, int], split: bool) -> Plan:
    """In the device's memory."""
    plan = Plan.from_buffer_copy(make_plan(bench, shape, split))
    for array in filter(lambda array: array.data, plan.arrays):
        content = ctypes.string_at(array.data, array.width * array.height)
        array.data = device.upload(np.frombuffer(content, np.uint8), 1)[0].address
    return plan


def checked_jobs(bench: Bench, device: Device, split: bool) -> list[RadialJob]:
    """Jobs that take turns, once the first has given NumPy's profile."""
    plan = uploaded_plan(bench, device, EIGER_4M, split)
    copies = device.upload(eiger_frame())
    jobs = [RadialJob(copy.view, (0, GAP - 1, 0), plan=plan) for copy in copies]
    device.run(jobs[0])
    signal, _, norm = np.ctypeslib.as_array(jobs[0].sums, (BINS, 3)).T
    expected = expected_profile(plan.bins.min, plan.bins.max, split)
    require_close(signal / np.maximum(norm, 1e-300), expected, "the profile", 1e-7)
    return jobs


def kernel(bench: Bench, split: bool, most: float) -> Iterator[Row]:
    """With the frame on the device."""
    gpu = bench.gpu()
    ours = duration(gpu.time(checked_jobs(bench, gpu, split)))
    floor = duration(gpu.ceiling_seconds(Ceiling.CUB_SUM, eiger_frame().nbytes))
    yield Row(ours, "CUB sum", floor, at_most(duration(most)))


def pipeline(bench: Bench) -> Iterator[Row]:
    """From chunks in pinned memory to profiles."""
    bench.gpu()
    poni, (poni1, poni2) = bench.folder() / "eiger.poni", beam_of(EIGER_4M)
    poni.write_text(
        f"PixelSize1: {PIXEL}\nPixelSize2: {PIXEL}\nDistance: {DISTANCE}\n"
        f"Poni1: {poni1}\nPoni2: {poni2}\nRot1: 0\nRot2: 0\nRot3: 0\n"
    )
    frames = [eiger_frame(seed) for seed in range(2)]
    for split in ("none", "bbox"):
        element = f"cudaradial backend=cuda poni={poni} split={split} valid-max={GAP - 1}"
        played = play(bench, element, frames, field="sector")
        require(played.passed == 1 and played.totals == [0, 0], "a frame has no profile")
        yield Row(rate(1, played.seconds), target=at_least(rate(8000, 1)), detail=f"split={split}")


def pyfai_integrator() -> Any:
    """On one thread; None where pyFAI is not installed."""
    if not (module := optional("pyFAI.azimuthalIntegrator")):
        return None
    ctypes.CDLL("libgomp.so.1").omp_set_num_threads(1)
    return module.AzimuthalIntegrator(DISTANCE, *beam_of(EIGER_4M), pixel1=PIXEL, pixel2=PIXEL)


def one_thread(bench: Bench, split: bool) -> Iterator[Row]:
    """Beside pyFAI's CSR engine alone, which is given float32 and the gaps as a fixed mask."""
    cpu, peer, frame = bench.cpu(1), pyfai_integrator(), eiger_frame()
    jobs = checked_jobs(bench, cpu, split)
    if peer is None:
        yield Row(duration(cpu.time(jobs)), "pyFAI's CSR", None, times(2))
        return
    peer.detector.shape = peer.detector.max_shape = EIGER_4M
    method = ("bbox" if split else "no", "csr", "cython")
    peer.integrate1d(frame, BINS, mask=frame == GAP, method=method, unit="2th_deg")
    (engine,) = (each.engine for each in peer.engines.values() if each.engine)
    values, solid = frame.astype(np.float32), peer.solidAngleArray(EIGER_4M).astype(np.float32)
    ours, theirs = in_turns(
        lambda: cpu.time(jobs),
        lambda: wall_seconds(lambda _: engine.integrate_ng(values, solidangle=solid)),
        rounds=3,
    )
    yield Row(duration(ours), "pyFAI's CSR", duration(theirs), times(2))


def bytes_each(size: float) -> Figure:
    """Memory for each cell."""
    return Figure(size, 1 / size, f"{size:.3g} bytes a cell")


def set_up(bench: Bench, split: bool) -> Iterator[Row]:
    """The plan for 18 million cells, on all threads."""
    start = time.perf_counter()
    plan = make_plan(bench, EIGER_16M, split)
    yield Row(duration(time.perf_counter() - start), target=at_most(duration(1)), detail="time")
    size = sum(array.width * array.height for array in plan.arrays) / math.prod(EIGER_16M)
    yield Row(bytes_each(size), target=at_most(bytes_each(16)), detail="memory")


def cases() -> Iterator[Case]:
    """The kernel, the pipeline, the CPU and the set-up."""
    splits = {"no split": False, "bbox": True}
    for (name, split), most in zip(splits.items(), (25e-6, 50e-6), strict=True):
        yield Case(f"radial kernel, 2070×2167 uint32, {name}", kernel, split, most)
    yield Case("radial pipeline, 2070×2167 uint32 as bitshuffle-LZ4", pipeline)
    for name, split in splits.items():
        yield Case(f"radial on one thread, 2070×2167 uint32, {name}", one_thread, split)
    for name, split in splits.items():
        yield Case(f"radial set-up, 4148×4362, {name}", set_up, split)
