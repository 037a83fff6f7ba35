"""The recent figures of each region, for strip charts, in memory that does not grow.

A point has the least and the greatest value of 10 ** tier frames. Each tier keeps its last points
in a ring, in which point i lies at i % POINTS.
"""

import math
import time
from typing import Any

import numpy as np

import cudamatrix
from page.picture import COMPONENTS
from page.request import Request

POINTS, TIERS, MOST_CHARTS = 300, 5, 3
# The figures that the page shows, in its order, as far as the records have them.
FIELDS = (
    *("beam_x", "beam_y", "beam_diameter_x", "beam_diameter_y", "beam_major", "beam_minor"),
    *("beam_angle", "fwhm_x", "fwhm_y", "beam_background"),
    *("centroid_x", "centroid_y", "sigma_x", "sigma_y", "sigma_major", "sigma_minor", "angle"),
    *("sum", "mean", "stddev", "min", "max", "max_x", "max_y", "count", "count_above"),
)


def _starts(numbers: np.ndarray) -> np.ndarray:
    """Whether each begins a run of equal ones."""
    return np.concatenate([[True], numbers[1:] != numbers[:-1]])


class _Trace:
    """Of one region, and one colour."""

    def __init__(self) -> None:
        self._held = np.full((TIERS, POINTS), -1)  # which point each place has
        self._spans = np.empty((TIERS, POINTS, 2, len(FIELDS)))

    def add(self, counts: np.ndarray, values: np.ndarray) -> None:
        """`counts` says how many frames came before each row of `values`."""
        lows = highs = values
        for held, spans in zip(self._held, self._spans):
            starts = np.flatnonzero(_starts(counts))
            counts = counts[starts]
            lows, highs = np.fmin.reduceat(lows, starts), np.fmax.reduceat(highs, starts)
            new = np.stack([lows[-POINTS:], highs[-POINTS:]], axis=1)
            places = counts[-POINTS:] % POINTS
            if held[places[0]] == counts[-len(places)]:
                (low, high), (new_low, new_high) = spans[places[0]], new[0]
                new[0] = np.fmin(low, new_low), np.fmax(high, new_high)
            held[places], spans[places] = counts[-POINTS:], new
            counts = counts // 10

    def spans(self, tier: int, index: int, columns: list[int]) -> list[list[float]] | None:
        """For each column its low and high; one of them where they are equal; or none."""
        if self._held[tier, index % POINTS] != index:
            return None
        pairs = zip(*self._spans[tier, index % POINTS][:, columns].tolist())
        return [sorted({low, high}) if math.isfinite(low) else [] for low, high in pairs]


class Charts:
    def __init__(self) -> None:
        self._count = 0  # frames
        self._begun = time.time_ns()
        self._traces: dict[tuple[int, str], _Trace] = {}
        self._jumps = np.full(POINTS, -1)  # the first points after a file was wound
        # The number and the time of each point's last frame.
        self._frames = np.zeros((TIERS, POINTS), np.int64)
        self._times = np.zeros((TIERS, POINTS))

    def add(self, table: cudamatrix.Table, ids: dict[str, int], after_jump: bool) -> None:
        frames = np.asarray(table["frame"])
        starts = _starts(frames)
        counts = self._count + np.cumsum(starts) - 1
        values = np.full((len(table), len(FIELDS)), np.nan)
        for column, field in enumerate(FIELDS):
            if field in table:
                values[:, column] = np.ma.filled(table[field].astype(float), np.nan)
        components = table["component"] if "component" in table else np.full(len(table), None)
        rows: dict[tuple[int, str], list[int]] = {}
        for row, (name, component) in enumerate(zip(table["region"], components)):
            if name in ids:
                rows.setdefault(
                    (ids[name], component if component in COMPONENTS else ""), []
                ).append(row)
        self._traces = {key: each for key, each in self._traces.items() if key[0] in ids.values()}
        for key, chosen in rows.items():
            if key not in self._traces:
                self._traces[key] = _Trace()
            self._traces[key].add(counts[chosen], values[chosen])
        if after_jump and self._count:
            self._jumps[self._count % POINTS] = self._count
        for tier in range(TIERS):
            places = counts[starts] // 10**tier % POINTS
            self._frames[tier, places], self._times[tier, places] = frames[starts], time.time()
        self._count = int(counts[-1]) + 1

    def answer(self, request: Request) -> dict[str, Any]:
        """The points that a tab lacks. Those that it has are of the same `series`, or of no use."""
        tier = request.whole("tier", 0, TIERS - 1)
        columns = [FIELDS.index(each) for each in request.choices("fields", FIELDS, MOST_CHARTS)]
        series = f"{self._begun} {tier} {columns}"
        end = -(-self._count // 10**tier)
        goes_on = request.has("series") and request.text("series") == series
        first = max(end - POINTS, request.whole("since") if goes_on else 0)
        points = [self._point(tier, index, columns) for index in range(first, end)]
        return {"series": series, "points": points}

    def _point(self, tier: int, index: int, columns: list[int]) -> dict[str, Any]:
        return {
            "index": index,
            "frame": int(self._frames[tier, index % POINTS]),
            "time": round(1000 * self._times[tier, index % POINTS]),
            "after_jump": tier == 0 and int(self._jumps[index % POINTS]) == index,
            "traces": {
                f"{id}{component}": trace.spans(tier, index, columns)
                for (id, component), trace in self._traces.items()
            },
        }
