"""Makes of a frame's cells the levels that the page gives colours, one byte to a pixel."""

import dataclasses
import math
from typing import Any

import numpy as np

from page.bands import in_bands
from page.request import Request

TOP_LEVEL, INVALID_LEVEL = 254, 255
LONGEST_SIDE = 2560  # pixels
COMPONENTS = ("R", "G", "B")
PERCENTILES, PERCENTILE_SAMPLES = (0.1, 99.9), 100_000


@dataclasses.dataclass(frozen=True)
class View:
    """What a tab wants to see of a frame."""

    left: int
    top: int
    right: int
    bottom: int
    step: int  # cells to a pixel, across and down
    component: str | None
    scale: str
    ends: str
    fixed: tuple[float, float] | None

    @classmethod
    def asked(cls, request: Request, width: int, height: int) -> "View":
        left, top, right, bottom = (
            request.wholes("window", 4, 0) if request.has("window") else [0] * 4
        )
        if not (left < right <= width and top < bottom <= height):  # the frame may be a new size
            left, top, right, bottom = 0, 0, width, height
        across, down = (min(side, LONGEST_SIDE) for side in request.wholes("size", 2, 1))
        # Slightly too many pixels are better than half as many.
        step = max(1, math.ceil(max((right - left) / across, (bottom - top) / down) - 0.25))
        ends = request.choice("ends", ("extremes", "percentiles", "fixed"))
        return cls(
            left - left % step,
            top - top % step,
            right,
            bottom,
            step,
            request.choice("component", (None, *COMPONENTS)),
            request.choice("scale", ("linear", "sqrt", "log")),
            ends,
            (request.number("low"), request.number("high")) if ends == "fixed" else None,
        )


def _pooled(cells: np.ndarray, step: int, combine: np.ufunc) -> np.ndarray:
    """Combines blocks of `step` × `step` cells. Whole rows go first, since that is the fast way."""
    for _ in range(2 if step > 1 else 0):
        pooled = cells[::step].copy(order="K")
        for offset in range(1, min(step, len(cells))):
            rows = cells[offset::step]
            combine(pooled[: len(rows)], rows, out=pooled[: len(rows)])
        cells = pooled.T
    return cells


def _greatest(cells: np.ndarray, step: int) -> np.ndarray:
    """Each block's greatest valid value, so that no peak is lost, as a float; NaN without one."""
    values, invalid = np.ma.getdata(cells), np.ma.getmask(cells)
    floats = np.result_type(values.dtype, np.float32)
    if is_masked := invalid.any():
        # In place, which is several times faster: what lies under the mask means nothing.
        least = np.nan if values.dtype.kind == "f" else np.iinfo(values.dtype).min
        np.copyto(values, values.dtype.type(least), where=invalid)
    pixels = _pooled(values, step, np.fmax).astype(floats)
    if values.dtype.kind == "f" and np.isinf(pixels).any():
        return _greatest(np.where(np.isinf(values), np.nan, values), step)
    if is_masked:
        pixels[_pooled(invalid, step, np.logical_and)] = np.nan
    return pixels


def _range(pixels: np.ndarray, view: View) -> tuple[float, float]:
    if view.fixed:
        return view.fixed
    low, high = np.fmin.reduce(pixels, axis=None), np.fmax.reduce(pixels, axis=None)
    if view.ends == "percentiles":
        some = pixels.ravel()[:: (pixels.size // PERCENTILE_SAMPLES) | 1]
        if (some := some[~np.isnan(some)]).size:
            low, high = np.percentile(some, PERCENTILES, method="nearest")
    return (0.0, 1.0) if np.isnan(low) else (float(low), float(high))


def _levels(pixels: np.ndarray, low: float, high: float, scale: str, whole: bool) -> bytes:
    """The curves are matrixview's. Halves keep the differences of the largest floats finite."""
    half_span = high / 2 - low / 2 or 0.5
    suits_float32 = 1e-30 < abs(half_span) < 1e30 and abs(low) < 1e30
    with np.errstate(all="ignore"):
        place = pixels * 0.5 if suits_float32 else np.multiply(pixels, 0.5, dtype=float)
        place -= low / 2
        place /= half_span
        np.clip(place, 0, 1, out=place)
        if scale == "sqrt":
            np.sqrt(place, out=place)
        elif scale == "log":
            span = 2 * abs(half_span)
            stretch = max(1e-6, min(1e9, span / low if low > 0 else span if whole else 1e3))
            place = np.log1p(stretch * place) / math.log1p(stretch)
        place *= TOP_LEVEL
        place += 0.5
        return bytes(np.fmin(place, INVALID_LEVEL, out=place).astype(np.uint8))


def draw(planes: list[np.ndarray], view: View) -> tuple[dict[str, Any], bytes]:
    """Says where the picture lies on the frame and what its range is, and gives its levels."""
    window = np.s_[view.top : view.bottom, view.left : view.right]
    cells = [plane[window] for plane in planes]

    def pixels_of(rows: slice) -> np.ndarray:
        return np.stack([_greatest(plane[rows], view.step) for plane in cells])

    pixels = np.concatenate(in_bands(pixels_of, len(cells[0]), view.step), axis=1)
    low, high = _range(pixels, view)
    _, height, width = pixels.shape
    place = {"x": view.left, "y": view.top, "step": view.step, "width": width, "height": height}
    pixels, whole = pixels.ravel(), planes[0].dtype.kind != "f"
    levels = in_bands(lambda band: _levels(pixels[band], low, high, view.scale, whole), len(pixels))
    return {**place, "low": low, "high": high}, b"".join(levels)


def value_text(plane: np.ndarray, x: int, y: int) -> str:
    value = plane[y, x]
    return "invalid" if value is np.ma.masked or not np.isfinite(value) else str(value)
