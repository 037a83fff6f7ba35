"""Reductions of more than 2³² cells on the GPU, where the frame is a few rows that repeat."""

from ctypes import c_double

import numpy as np
import pytest
from rig import Bench, Skip, regions, uniform
from rig.huge import PERIOD, SIDE, repeated
from rig.regions import BlockdistJob, ReduceJob, Regions, result, totals_type, whole

pytestmark = [pytest.mark.gpu, pytest.mark.hardware]

COMMON, PLANTED_ROW, MIN_X, MAX_X = 200, SIDE - 2, SIDE - 9, 70
WHOLE_FRAME, INSET = (0, 0, SIDE, SIDE), (3, 0, SIDE - 3, SIDE)


class Huge:
    """One value fills more than 2³² cells, and the extremes lie past as many."""

    def __init__(self, bench):
        self.bench, self.gpu = bench, bench.gpu()
        rows = np.full((PERIOD, SIDE), COMMON, np.uint8)
        rows[:, ::100] = uniform(rows[:, ::100].shape, np.uint8, 1, 255)
        planted = rows[PLANTED_ROW % PERIOD].copy()
        planted[[MIN_X, MAX_X]] = 0, 255
        self.frame = repeated(self.gpu, rows, SIDE)
        self.gpu.copy(self.frame.rows(PLANTED_ROW), self.gpu.upload(planted, 1)[0])
        self.rows, self.row_at = np.vstack([rows, planted]), np.arange(SIDE) % PERIOD
        self.row_at[PLANTED_ROW] = PERIOD

    def run(self, kind, boxes, **fields):
        address = Regions(self.bench, (SIDE, SIDE), boxes).address
        job = kind(self.frame.view, regions=address, valid=regions.EVERY_VALUE, **fields)
        self.gpu.run(job)
        return job

    def counts(self, box):
        x, y, width, height = box
        of_rows = np.array([np.bincount(row[x : x + width], minlength=256) for row in self.rows])
        return of_rows[self.row_at[y : y + height]].sum(0)


@pytest.fixture(scope="module")
def huge(build):
    bench = Bench(build)
    with bench.cleanup:
        try:
            made = Huge(bench)
        except Skip as why:
            pytest.skip(str(why))
        yield made


@pytest.mark.parametrize("box", [WHOLE_FRAME, INSET])
def test_stats_histogram_and_percentiles(huge, box):
    asked = (0, 0.25, 50, 99.9375, 100)
    job = huge.run(
        ReduceJob,
        [box],
        metrics=regions.STATS | regions.HISTOGRAM | regions.PERCENTILES,
        bins=256,
        histogram_range=(0, 255),
        percentiles=(c_double * len(asked))(*asked),
        n_percentiles=len(asked),
    )
    [totals], counts = result(job.totals, 1, totals_type(np.uint8)), huge.counts(box)
    assert counts[COMMON] > 2**32
    assert totals["count"] == counts.sum()
    assert whole(totals["exact_sum"]) == counts @ np.arange(256)
    assert whole(totals["exact_squares"]) == counts @ np.arange(256) ** 2
    assert totals["min_at"].tolist() == [MIN_X, PLANTED_ROW]
    assert totals["max_at"].tolist() == [MAX_X, PLANTED_ROW]
    assert np.array_equal(result(job.histograms, 256, "i8"), counts)
    ranks = [int((counts.sum() - 1) * (percentile / 100)) for percentile in asked]
    below = result(job.ranked, 2 * len(asked), "i8")[::2]
    assert np.array_equal(below, counts.cumsum().searchsorted(ranks, side="right"))


def test_profiles_and_moments(huge):
    job = huge.run(ReduceJob, [WHOLE_FRAME], metrics=regions.PROFILES | regions.MOMENTS)
    wide, index = huge.rows.astype(np.int64), np.arange(SIDE)
    rows, columns = wide.sum(1)[huge.row_at], np.bincount(huge.row_at) @ wide
    assert np.array_equal(result(job.row_sums, SIDE, "i8"), rows)
    assert np.array_equal(result(job.column_sums, SIDE, "i8"), columns)
    crossed, index = (wide @ index)[huge.row_at], index.astype(object)
    wanted = [rows.sum(), columns @ index, rows @ index, columns @ index**2, rows @ index**2]
    [totals] = result(job.totals, 1, totals_type(np.uint8))
    assert [whole(halves) for halves in totals["exact_moments"]] == [*wanted, crossed @ index]


def test_block_distance_of_regions_near_the_limit(huge):
    boxes = [(0, 0, SIDE, 65_000), (0, SIDE - 65_001, SIDE, 65_001)]
    job = huge.run(BlockdistJob, boxes)
    a, b = (huge.counts(box).astype(object) for box in boxes)
    assert result(job.pairs, 2, "i8").tolist() == [a.sum(), b.sum()]
    pairs, apart = a.sum() * b.sum(), abs(np.subtract.outer(np.arange(256), np.arange(256)))
    mean_abs_diff = result(job.pairs, 3, "f8")[2] / np.frexp(float(pairs))[0]
    assert mean_abs_diff == pytest.approx(a @ apart @ b / pairs, rel=1e-12)
