"""What cudareduce and cudablockdist must report, from whole-number arithmetic, NumPy and SciPy.

assert_records(records, [reduction(frame, Region.box("a", 0, 0, 4, 4), metrics=ALL)])
"""

import math
import sys
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy import stats

from .pipeline import quote

ALL = "stats+profiles+mean-profiles+moments+histogram+percentiles"
TYPES = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("u", "")]
TYPES += ["float16", "float32", "float64"]
LEADING = ("frame", "pts", "running_time", "element", "component")
PROMISE = 1e-9


class Region(NamedTuple):
    name: str
    ys: np.ndarray
    xs: np.ndarray

    @classmethod
    def box(cls, name, x, y, width, height):
        ys, xs = np.mgrid[y : y + height, x : x + width]
        return cls(name, ys.ravel(), xs.ravel())

    @classmethod
    def whole(cls, frame):
        return cls.box("frame", 0, 0, *frame.shape[::-1])

    @classmethod
    def mask(cls, name, mask):
        return cls(name, *np.nonzero(mask))

    @classmethod
    def cells(cls, name, cells):
        xs, ys = np.array(cells, np.int64).T
        order = np.lexsort((xs, ys))
        return cls(name, ys[order], xs[order])

    @classmethod
    def labels(cls, name, image):
        return [cls.mask(f"{name}_{int(v)}", image == v) for v in np.unique(image) if v]

    @classmethod
    def grid(cls, name, frame, columns, rows):
        xs = [i * frame.shape[1] // columns for i in range(columns + 1)]
        ys = [i * frame.shape[0] // rows for i in range(rows + 1)]
        return [
            cls.box(f"{name}_{r}_{c}", xs[c], ys[r], xs[c + 1] - xs[c], ys[r + 1] - ys[r])
            for r in range(rows)
            for c in range(columns)
        ]

    def valid(self, frame, valid_min=-math.inf, valid_max=math.inf, exclude=None):
        """The valid values, and their rows and columns."""
        values = frame[self.ys, self.xs]
        wide = values.astype(np.longdouble)
        keep = np.isfinite(wide) & (wide >= valid_min) & (wide <= valid_max)
        if exclude is not None:
            keep &= exclude[self.ys, self.xs] == 0
        return values[keep], self.ys[keep], self.xs[keep]


@dataclass
class Near:
    """A double, or an array of them, within the promise relative to itself or to `scale`."""

    value: object
    scale: object = 0.0

    def holds(self, found):
        if np.shape(found) != np.shape(self.value):
            return False
        slack = PROMISE * np.maximum(np.abs(self.value), self.scale) + 2 * math.ulp(0)
        both_missing = np.isnan(found) & np.isnan(self.value)
        return bool(np.all((np.abs(found - self.value) <= slack) | both_missing))


def _double(number):
    return float(number) if abs(number) <= sys.float_info.max else math.nan


def _decimal(fraction):
    return Decimal(fraction.numerator) / fraction.denominator


def _near(number, scale=0):
    return Near(_double(number), float(min(scale, sys.float_info.max)))


def _is_exact(values):
    return values.dtype.kind != "f" and values.itemsize <= 4


def _whole_numbers(values):
    """The values as integers that cannot overflow, and the unit that these count."""
    if values.dtype.kind != "f":
        return values.astype(np.int64 if values.itemsize <= 2 else object), Fraction(1)
    fractions, exponents = np.frexp(values.astype(np.float64))
    least = int(exponents.min(initial=0))
    digits = (fractions * 2.0**53).astype(np.int64).astype(object)
    return digits << (exponents - least).astype(object), Fraction(2) ** (least - 53)


def _mean_of(values):
    whole, unit = _whole_numbers(values)
    return int(whole.sum()) * unit / values.size, int(abs(whole).sum()) * unit / values.size


def _stats(values, ys, xs):
    count, exact = values.size, _is_exact(values)
    if not count:
        return {"count": 0, "sum": 0 if exact else Near(0.0)}
    whole, unit = _whole_numbers(values)
    mean, magnitude = _mean_of(values)
    scale = magnitude if values.dtype.kind == "f" else 0
    variance = int((whole * whole).sum()) * unit**2 / count - mean**2
    low, high = values.argmin(), values.argmax()
    number = float if values.dtype.kind == "f" else int
    return {
        "count": count,
        "sum": int(mean * count) if exact else _near(mean * count, scale * count),
        "mean": _near(mean, scale),
        "stddev": _near(_decimal(variance).sqrt()),
        "min": number(values[low]),
        "max": number(values[high]),
        "min_x": int(xs[low]),
        "min_y": int(ys[low]),
        "max_x": int(xs[high]),
        "max_y": int(ys[high]),
    }


def _net(values, background):
    if not background.size:
        return {}
    if not values.size:
        return {"net": Near(0.0)}
    (mean, magnitude), (level, other) = _mean_of(values), _mean_of(background)
    scale = magnitude + other if values.dtype.kind == "f" else 0
    return {"net": _near((mean - level) * values.size, scale * values.size)}


def _profile(values, places, length, mean):
    exact = _is_exact(values)
    wide = values.astype(np.int64 if exact else np.longdouble)
    sums, magnitudes = np.zeros((2, length), wide.dtype)
    np.add.at(sums, places, wide)
    if exact and not mean:
        return sums
    if not exact:
        np.add.at(magnitudes, places, abs(wide))
    counts = np.bincount(places, minlength=length) if mean else 1
    with np.errstate(invalid="ignore"):
        return Near((sums / counts).astype(float), np.nan_to_num(magnitudes / counts).astype(float))


def _moments(values, ys, xs):
    weights, _ = _whole_numbers(values)
    total = int(weights.sum())
    if total == 0:
        return {}

    def mean(terms):
        return Fraction(int((weights * terms.astype(weights.dtype)).sum()), total)

    x, y = mean(xs), mean(ys)
    xx, yy, xy = mean(xs * xs) - x * x, mean(ys * ys) - y * y, mean(xs * ys) - x * y
    middle, radius = _decimal((xx + yy) / 2), _decimal((xx - yy) ** 2 / 4 + xy * xy).sqrt()
    outer = middle + radius.copy_sign(middle)
    inner = _decimal(xx * yy - xy * xy) / outer if outer else outer
    fields = {"centroid_x": _near(x), "centroid_y": _near(y)}
    squares = {"sigma_x": _decimal(xx), "sigma_y": _decimal(yy)}
    fields |= {name: _near(square.sqrt()) for name, square in squares.items() if square >= 0}
    fields["cov_xy"] = _near(xy, 0 if _is_exact(values) else math.sqrt(abs(xx * yy)))
    squares = {"sigma_major": max(outer, inner), "sigma_minor": min(outer, inner)}
    fields |= {name: _near(square.sqrt()) for name, square in squares.items() if square >= 0}
    # Sums in double cannot tell a spot this round from a circle.
    if radius > (0 if _is_exact(values) else abs(middle) / 10**15):
        angle = math.degrees(math.atan2(2 * xy, xx - yy)) / 2
        fields["angle"] = Near(angle, 0 if _is_exact(values) else 90)
    return fields


def _histogram(values, bins, low, high):
    if values.dtype.kind != "f" and values.itemsize <= 2:
        own = np.iinfo(values.dtype).min, np.iinfo(values.dtype).max
    else:
        own = (values.min(), values.max()) if values.size else (0, 1)
    low, high = float(own[0] if low is None else low), float(own[1] if high is None else high)
    if low == high:
        low, high = low - 0.5, high + 0.5
    edges = np.linspace(low, high, bins + 1, dtype="f4" if values.dtype == "f4" else "f8")
    counts, _ = np.histogram(values.astype(edges.dtype), edges)
    return {"histogram": counts.astype(np.int64), "histogram_min": low, "histogram_max": high}


def _bounding_box(region):
    if not region.xs.size:
        return {"width": 0, "height": 0}
    x, y = int(region.xs.min()), int(region.ys.min())
    right, bottom = int(region.xs.max()), int(region.ys.max())
    return {"x": x, "y": y, "width": right - x + 1, "height": bottom - y + 1}


def reduction(
    frame,
    region=None,
    *,
    metrics="stats",
    threshold=None,
    background=None,
    bins=256,
    histogram_min=None,
    histogram_max=None,
    percentiles=(1, 50, 99),
    **validity,
):
    """The record of one region, without its leading fields."""
    region, metrics = region or Region.whole(frame), metrics.split("+")
    values, ys, xs = region.valid(frame, **validity)
    above = values.astype(np.longdouble) >= (-math.inf if threshold is None else threshold)
    box = _bounding_box(region)
    record = {"region": region.name}
    if "stats" in metrics:
        record |= _stats(values, ys, xs)
        record |= {} if threshold is None else {"count_above": int(above.sum())}
        record |= _net(values, background.valid(frame, **validity)[0]) if background else {}
    record |= box
    for group, kind in (("profiles", "sums"), ("mean-profiles", "means")):
        if group in metrics and box["width"]:
            record[f"row_{kind}"] = _profile(values, ys - box["y"], box["height"], kind == "means")
            record[f"col_{kind}"] = _profile(values, xs - box["x"], box["width"], kind == "means")
    if "moments" in metrics:
        record |= _moments(values[above], ys[above], xs[above])
    if "histogram" in metrics:
        record |= _histogram(values, bins, histogram_min, histogram_max)
    if "percentiles" in metrics and values.size:
        found = np.percentile(values.astype(float), percentiles)
        record["percentiles"] = Near(found, 1e-5 * abs(values.astype(float)).max())
    return record


def _mean_over_pairs(a, b):
    if a.size * b.size <= 10**7:
        return abs(a[:, None] - b).mean()
    # Too many pairs to list: each of a's values against the sums of b's below and above it.
    a, b = a.astype(np.longdouble), np.sort(b).astype(np.longdouble)
    below, sums = np.searchsorted(b, a), np.concatenate([[0], np.cumsum(b)])
    return float((a * (2 * below - b.size) + sums[-1] - 2 * sums[below]).mean() / b.size)


def distance(frame_a, region_a, frame_b, region_b, **validity):
    """The record of one comparison, without its leading fields."""
    a, b = region_a.valid(frame_a, **validity)[0], region_b.valid(frame_b, **validity)[0]
    record = {"region_a": region_a.name, "region_b": region_b.name}
    record |= {"count_a": a.size, "count_b": b.size}
    if not (a.size and b.size):
        return record
    # SciPy works in double, so large integers are first moved towards 0.
    origin = 0 if a.dtype.kind == "f" else np.longdouble(a[0])
    a, b = ((each.astype(np.longdouble) - origin).astype(float) for each in (a, b))
    return record | {
        "mean_abs_diff": Near(_mean_over_pairs(a, b)),
        "energy_distance": Near(stats.energy_distance(a, b)),
        "wasserstein": Near(stats.wasserstein_distance(a, b)),
    }


def _is_absent(value):
    return isinstance(value, Near) and np.ndim(value.value) == 0 and math.isnan(value.value)


def _matches(found, value):
    if isinstance(value, Near):
        return np.asarray(found).dtype == np.float64 and value.holds(found)
    return np.asarray(found).dtype == np.asarray(value).dtype and np.array_equal(found, value)


def assert_records(records, expected, context=""):
    """The same fields in the same order, of the same types, with the same values."""
    assert len(records) == len(expected), context
    for index, (record, wanted) in enumerate(zip(records, expected)):
        fields = [name for name, value in wanted.items() if not _is_absent(value)]
        names = [name for name in record if name not in LEADING]
        assert names == fields, f"record {index} has {names}, not {fields}. {context}"
        for name in fields:
            assert _matches(record[name], wanted[name]), (
                f"record {index}: {name} is {record[name]!r}, not {wanted[name]!r}. {context}"
            )


def launch_text(element, backend, **properties):
    """An element with its properties, for a launch string."""
    words = [element, f"backend={backend}"]
    for name, value in properties.items():
        text = f"<{','.join(map(str, value))}>" if isinstance(value, tuple) else value
        words.append(f"{name.replace('_', '-')}={quote(text)}")
    return " ".join(words)
