"""Frames of more than 2³² cells on the GPU, where they are made from a few rows that repeat."""

import math

import numpy as np
import pytest
from cases.map import WHOLE, map_job
from cases.pairdist import PairdistJob
from cases.transpose import CLOCKWISE, HALF_TURN, TRANSPOSE, transpose_job
from rig import Bench, Buffer, Skip, noise
from rig.huge import PERIOD, SIDE, repeated

pytestmark = [pytest.mark.gpu, pytest.mark.hardware]


@pytest.fixture
def gpu(build):
    bench = Bench(build)
    with bench.cleanup:
        try:
            device = bench.gpu()
            device.empty((2 * SIDE, SIDE), np.uint8)
            device.release()
        except Skip as why:
            pytest.skip(str(why))
        yield device


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("direction", [TRANSPOSE, CLOCKWISE, HALF_TURN])
def test_turns(gpu, direction, in_place):
    rows, (swap_axes, mirror_x, mirror_y) = noise((PERIOD, SIDE), np.uint8), direction
    source = repeated(gpu, rows, SIDE)
    target = source if in_place else gpu.empty(source.shape, np.uint8)[0]
    gpu.run(transpose_job(source, target, direction))
    for y in (0, 33_000, 65_100, SIDE - 1):
        u, v = (y, np.arange(SIDE)) if swap_axes else (np.arange(SIDE), y)
        u, v = SIDE - 1 - u if mirror_x else u, SIDE - 1 - v if mirror_y else v
        assert np.array_equal(gpu.download(target.rows(y))[0], rows[v % PERIOD, u]), y


def test_a_skinny_transpose(gpu):
    rows, height = noise((PERIOD, 3), np.uint8), 1_450_000_001
    [target] = gpu.empty((3, height), np.uint8)
    gpu.run(transpose_job(repeated(gpu, rows, height), target))
    last_cells = Buffer(target.address + target.size - 5000, (5000,), target.dtype)
    assert np.array_equal(
        gpu.download(last_cells), rows[np.arange(height - 5000, height) % PERIOD, 2]
    )


def test_a_remainder(gpu):
    rows = noise((PERIOD, SIDE), np.uint8)
    frame = repeated(gpu, rows, SIDE)
    gpu.run(map_job(frame.view, frame.view, modulus_kind=WHOLE, whole_modulus=7))
    for y in (0, 65_100, SIDE - 1):
        assert np.array_equal(gpu.download(frame.rows(y))[0], rows[y % PERIOD] % 7), y


def test_distance_matrices(gpu):
    rows, i = noise((PERIOD, SIDE), np.uint8), SIDE - 3
    now, then = repeated(gpu, rows, SIDE), repeated(gpu, rows, SIDE)
    changed = rows[i % PERIOD].copy()
    changed[-1] ^= 8
    gpu.copy(now.rows(i), gpu.upload(changed, 1)[0])
    job = PairdistJob(now.view, then.view, True, -math.inf, math.inf)
    gpu.run(job)
    assert (job.pairs, job.sum_sq_diff) == (SIDE * (SIDE - 1) // 2, 64)
    assert (job.max_i, job.max_j) == (i, SIDE - 1)
