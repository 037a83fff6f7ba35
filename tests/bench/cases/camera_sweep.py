"""The sweep of packed pixels, and of the operations that need a picture with two real sides."""

import ctypes
import math
from collections.abc import Iterator

import numpy as np
from rig import Case, require, require_close, require_same
from rig.regions import EVERY_VALUE, Regions
from rig.sweep import USUAL_ASPECT, Shape, Sweep, against_square, noise_of, worst_of

from cases.decode import DecodeJob
from cases.radial import BINS, RadialJob, uploaded_plan
from cases.shapes import BeamJob
from cases.sweep import beside_copy, ends, every_value

MONO12P = 3
PICTURES = ("uint16", "float32")


def unpack(sweep: Sweep, shape: Shape) -> tuple[float, float]:
    """The shape is the decoded frame's, and the packed rows have its padding."""
    row = math.ceil(1.5 * shape.width)
    packed = Shape(row, shape.height, "uint8", row + shape.stride - shape.width * shape.cell)
    output = Shape.packed(shape.width, shape.height, shape.dtype)
    coding = (MONO12P, shape.cell, shape.width, shape.height, packed.stride)
    jobs = [
        DecodeJob(*coding, packed.stride * shape.height, source=source.data, target=target.data)
        for source, target in ends(sweep, packed, output)
    ]
    sweep.gpu.run(jobs[0])
    octets, bits = sweep.sources.first(packed), 12 * np.arange(shape.width)

    def expected(rows: slice) -> np.ndarray:
        low, high = (octets[rows, bits // 8 + i].astype(np.uint16) for i in (0, 1))
        return np.asarray((low | high << 8) >> (bits % 8).astype(np.uint16) & 0xFFF)

    require_same(sweep.targets.first(output), expected, "the frame")
    return beside_copy(sweep, jobs, packed.moved + output.moved)


def radial(sweep: Sweep, shape: Shape) -> float:
    """The bins together must hold every cell once."""
    plan = uploaded_plan(sweep.bench, sweep.gpu, (shape.height, shape.width), split=False)
    valid = (ctypes.c_uint64 * 3).from_buffer_copy(every_value(shape.dtype))
    views = sweep.sources.views(shape, sweep.turns(shape))
    jobs = [RadialJob(view, valid, plan=plan) for view in views]
    sweep.gpu.run(jobs[0])
    signal, count, _ = np.ctypeslib.as_array(jobs[0].sums, (BINS, 3)).sum(0)
    frame = sweep.sources.first(shape)
    require(count == frame.size, "the bins' counts are wrong")
    require(abs(signal - frame.sum(dtype="f8")) < 1e-6 * frame.size, "the bins' sums are wrong")
    return sweep.gpu.time(jobs)


def beam(sweep: Sweep, shape: Shape) -> float:
    """A Gaussian on a noisy pedestal, with the frame's own proportions."""
    sides = np.array([shape.width, shape.height])
    x, y = (np.exp(-(((np.arange(n) + 0.5) / n - 0.5) ** 2) * 200).astype("f4") for n in sides)
    pedestal = (noise_of("uint8")[:1_000_003] // 16).astype(shape.dtype)
    rows = np.resize(pedestal, (shape.height, shape.stride // shape.cell))
    rows[:, : shape.width] += (np.outer(y, 50_000 * x) + 1000).astype(shape.dtype)
    shifted = np.concatenate([np.ones(shape.offset // shape.cell, shape.dtype), rows.ravel()])
    regions, found = Regions(sweep.bench, (shape.height, shape.width)).address, np.zeros(10)
    jobs = [
        BeamJob(shape.view(copy.address), regions, EVERY_VALUE, found.ctypes.data)
        for copy in sweep.gpu.upload(shifted)
    ]
    sweep.gpu.run(jobs[0])
    require_close(found[:4], [*(sides - 1) / 2, *sides / 5], "the beam", 0.02)
    return sweep.gpu.time(jobs)


def cases() -> Iterator[Case]:
    """As in the sweep of the other operations."""
    yield Case("decode, mono12p", worst_of, unpack, "device copy", ["uint16"], 16, 200)
    for seed, time in enumerate((radial, beam), 201):
        name = f"{time.__name__}, sides within 1:{USUAL_ASPECT}"
        trial = against_square(time)
        yield Case(name, worst_of, trial, "a square frame", PICTURES, 12, seed, USUAL_ASPECT)
