"""Element-wise arithmetic on frames on the device."""

import math
from collections.abc import Callable, Iterator
from ctypes import Structure, c_bool, c_double, c_int, c_uint64, c_void_p
from typing import Any

import numpy as np
from rig import (
    Bench,
    Case,
    Ceiling,
    Job,
    Row,
    View,
    bandwidth,
    noise,
    require_same,
    share,
    torch_seconds,
    uniform,
)
from rig.inputs import Array

SHAPE = (8192, 8192)
REAL, WHOLE = 1, 2  # CmModulusKind


class WholeRange(Structure):
    """CmRange, of an unsigned type."""

    _fields_ = (("low", c_uint64), ("high", c_uint64), ("everything", c_bool))


class MapJob(Job):
    """CmMapJob."""

    operation = "map"
    _fields_ = (
        ("source", View),
        ("target", View),
        ("dark", View),
        ("gain", View),
        ("has_scale", c_bool),
        ("has_offset", c_bool),
        ("scale", c_double),
        ("offset", c_double),
        ("modulus_kind", c_int),
        ("modulus", c_double),
        ("whole_modulus", c_uint64),
        ("min", c_double),
        ("max", c_double),
        ("has_valid", c_bool),
        ("valid", WholeRange),
        ("mask", View),
        ("invalid", c_void_p),
    )


def map_job(source: View, target: View, **steps: Any) -> MapJob:
    """A job with only these steps on."""
    return MapJob(source, target, **{"min": -math.inf, "max": math.inf, **steps})


def comparable(cells: Array) -> Array:
    """With infinity for NaN, which equals nothing."""
    return np.nan_to_num(cells, nan=np.inf) if cells.dtype.kind == "f" else cells


def beside_copy(
    bench: Bench,
    frames: dict[str, Array],
    expected: Callable[[slice], Array],
    target: float | None,
    **steps: Any,
) -> Row:
    """A job on `frames`, named as its fields, beside a copy that moves as many bytes."""
    gpu, dtype = bench.gpu(), expected(slice(1)).dtype
    turns = 2 if frames["source"].itemsize > 2 else 4
    inputs = {name: gpu.upload(frame, turns) for name, frame in frames.items()}
    outputs = gpu.empty(SHAPE, dtype, turns)
    jobs = [
        map_job(target=output.view, **{name: inputs[name][i].view for name in inputs}, **steps)
        for i, output in enumerate(outputs)
    ]
    gpu.run(jobs[0])
    require_same(
        comparable(gpu.download(outputs[0])), lambda r: comparable(expected(r)), "the output"
    )
    moved = outputs[0].size + sum(frame.nbytes for frame in frames.values())
    ceiling = gpu.ceiling(Ceiling.DEVICE_COPY, moved // 2)
    return Row(
        bandwidth(moved, gpu.time(jobs)), "device copy", ceiling, share(target) if target else None
    )


def modulo(bench: Bench, dtype: str, modulus: int, target: float) -> Iterator[Row]:
    """The remainder, in the frame's own type."""
    bench.gpu()
    real = dtype == "float64"
    frame = uniform(SHAPE, dtype, -1e15, 1e15) if real else noise(SHAPE, dtype)
    row = beside_copy(
        bench,
        {"source": frame},
        lambda rows: np.mod(frame[rows], frame.dtype.type(modulus)),
        target,
        modulus_kind=REAL if real else WHOLE,
        modulus=modulus,
        whole_modulus=modulus,
    )
    yield row
    if real and (torch := bench.torch()):
        source = torch.from_numpy(frame).cuda()
        output = torch.empty_like(source)
        seconds = torch_seconds(lambda _: torch.remainder(source, modulus, out=output))
        yield Row(row.measured, "PyTorch", bandwidth(2 * frame.nbytes, seconds))


def correction(bench: Bench, dtype: str) -> Iterator[Row]:
    """A camera's correction, with dark and gain frames of `dtype`."""
    bench.gpu()
    frame = noise(SHAPE, np.uint16)
    dark, gain = uniform(SHAPE, dtype, 90, 110, seed=1), uniform(SHAPE, dtype, 0.9, 1.1, seed=2)

    def expected(rows: slice) -> Array:
        return np.asarray((frame[rows].astype(np.float64) - dark[rows]) * gain[rows], np.float32)

    yield beside_copy(bench, {"source": frame, "dark": dark, "gain": gain}, expected, 0.85)


def narrowing(bench: Bench) -> Iterator[Row]:
    """The most arithmetic for the fewest bytes that users often ask for."""
    bench.gpu()
    frame = noise(SHAPE, np.uint16)

    def expected(rows: slice) -> Array:
        return np.asarray(np.rint(frame[rows] * 0.005).clip(0, 255), np.uint8)

    yield beside_copy(bench, {"source": frame}, expected, 0.9, has_scale=True, scale=0.005)


def rounding(bench: Bench) -> Iterator[Row]:
    """Every cell is looked at for NaN, and none is."""
    bench.gpu()
    frame = uniform(SHAPE, "float32", 0, 65535)
    yield beside_copy(
        bench, {"source": frame}, lambda rows: np.rint(frame[rows]).astype("u2"), None
    )


def gaps(bench: Bench, dtype: str) -> Iterator[Row]:
    """A detector's frame, with a marker in the gaps between its modules."""
    bench.gpu()
    frame, marker = noise(SHAPE, np.uint32) % 1000, 2**32 - 1
    frame[np.arange(SHAPE[0]) % 550 >= 512] = frame[:, np.arange(SHAPE[1]) % 1040 >= 1028] = marker

    def expected(rows: slice) -> Array:
        invalid = np.nan if dtype == "float32" else 0
        return np.where(frame[rows] == marker, invalid, frame[rows]).astype(dtype)

    valid = WholeRange(0, marker - 1)
    yield beside_copy(bench, {"source": frame}, expected, None, has_valid=True, valid=valid)


def cases() -> Iterator[Case]:
    """Remainders, corrections, then invalid cells."""
    yield Case("modulo 1,000,003, 8192² float64", modulo, "float64", 1_000_003, 0.92)
    yield Case("modulo 1,000,003, 8192² uint32", modulo, "uint32", 1_000_003, 0.85)
    yield Case("modulo 2⁶¹ − 1, 8192² int64", modulo, "int64", 2**61 - 1, 0.85)
    for dtype in ("float32", "float64"):
        yield Case(f"8192² uint16 − dark, × gain ({dtype}), to float32", correction, dtype)
    yield Case("8192² uint16 × scale, to uint8", narrowing)
    yield Case("8192² float32, to uint16", rounding)
    for dtype in ("float32", "uint16"):
        yield Case(f"8192² uint32 with 8% of gaps, to {dtype}", gaps, dtype)
