"""Transposes and mirrors of frames on the device."""

from collections.abc import Iterator
from ctypes import c_bool, c_int

import numpy as np
from rig import (
    Bench,
    Buffer,
    Case,
    Ceiling,
    Job,
    Plane,
    Row,
    bandwidth,
    noise,
    require_same,
    share,
    torch_seconds,
)
from rig.inputs import Array

# Whether the axes swap, and whether x and y are mirrored.
Direction = tuple[bool, bool, bool]
TRANSPOSE, CLOCKWISE, HALF_TURN = (True, False, False), (True, False, True), (False, True, True)


class TransposeJob(Job):
    """CmTransposeJob."""

    operation = "transpose"
    _fields_ = (
        ("source", Plane * 4),
        ("target", Plane * 4),
        ("n_planes", c_int),
        ("swap_axes", c_bool),
        ("mirror_x", c_bool),
        ("mirror_y", c_bool),
        ("splits_pairs", c_bool),
        ("luma_pair", c_int),
    )


def transpose_job(source: Buffer, target: Buffer, direction: Direction = TRANSPOSE) -> TransposeJob:
    """A job on one plane."""
    return TransposeJob((source.plane,), (target.plane,), 1, *direction)


def turned(frame: Array, direction: Direction) -> Array:
    """NumPy's answer."""
    swap_axes, mirror_x, mirror_y = direction
    mirrored = frame[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1]
    return mirrored.swapaxes(0, 1) if swap_axes else mirrored


def measure(
    bench: Bench,
    size: tuple[int, int],
    cell: int,
    target: float | None,
    direction: Direction = TRANSPOSE,
    in_place: bool = False,
) -> Iterator[Row]:
    """A frame of `size`, width first, beside a copy of as many bytes."""
    gpu, shape = bench.gpu(), size[::-1]
    frame = noise((*shape, 3), np.uint8) if cell == 3 else noise(shape, f"i{cell}")
    expected = turned(frame, direction)
    sources = gpu.upload(frame)
    targets = sources if in_place else gpu.empty(expected.shape, frame.dtype, len(sources))
    jobs = [transpose_job(a, b, direction) for a, b in zip(sources, targets, strict=True)]
    gpu.run(jobs[0])
    require_same(gpu.download(targets[0]), lambda rows: expected[rows], "the output")

    ours = bandwidth(2 * frame.nbytes, gpu.time(jobs))
    ceiling = gpu.ceiling(Ceiling.DEVICE_COPY, frame.nbytes)
    yield Row(ours, "device copy", ceiling, share(target) if target else None)
    if size == (8192, 8192) and direction == TRANSPOSE and not in_place and bench.torch():
        yield Row(ours, "PyTorch", bandwidth(2 * frame.nbytes, time_torch(bench, frame)))


def time_torch(bench: Bench, frame: Array) -> float:
    """PyTorch's transposing copy."""
    first = bench.torch().from_numpy(frame).cuda()
    sources, target = [first, first.clone(), first.clone()], first.clone()
    return torch_seconds(lambda turn: target.copy_(sources[turn % 3].t()))


def cases() -> Iterator[Case]:
    """Square, odd and skinny frames, then other directions."""
    square, odd = (8192, 8192), (8191, 8193)
    for cell in (1, 2, 4, 8):
        name = f"transpose 8192², {cell}-byte cells"
        yield Case(name, measure, square, cell, 0.96)
        yield Case(f"{name}, in place", measure, square, cell, 0.95, TRANSPOSE, True)
    for cell in (1, 2, 3, 4, 8):
        target = 0.8 if cell >= 4 else 0.7
        yield Case(f"transpose 8191×8193, {cell}-byte cells", measure, odd, cell, target)
    for size in ((3, 16_000_000), (16_000_000, 3)):
        yield Case(f"transpose {size[0]:,}×{size[1]:,}, 4-byte cells", measure, size, 4, 0.7)
    yield Case("quarter turn 8192², 2-byte cells", measure, square, 2, 0.96, CLOCKWISE)
    yield Case("half turn 8192², 2-byte cells", measure, square, 2, 0.96, HALF_TURN)
    for name, direction in (("quarter turn", CLOCKWISE), ("half turn", HALF_TURN)):
        yield Case(
            f"{name} 8191², 1-byte cells, in place", measure, (8191, 8191), 1, 0.7, direction, True
        )
