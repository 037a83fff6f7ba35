"""Large inputs, and checks of large results, on all cores."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from rig.outcome import WrongResult

T = TypeVar("T")
Array = NDArray[Any]
BAND_CELLS = 1 << 19


def in_bands(shape: tuple[int, ...], work: Callable[[slice], T]) -> list[T]:
    """Calls `work(rows)` on threads, for bands of rows that cover an array of this shape."""
    rows = max(1, BAND_CELLS // math.prod(shape[1:]))
    with ThreadPoolExecutor(min(16, os.cpu_count() or 1)) as pool:
        return list(pool.map(work, (slice(y, y + rows) for y in range(0, shape[0], rows))))


def uniform(
    shape: tuple[int, ...], dtype: DTypeLike, low: float, high: float, seed: int = 0
) -> Array:
    """Seeded values from `low` up to, but without, `high`."""
    array = np.empty(shape, dtype)

    def fill(rows: slice) -> None:
        generator, band = np.random.default_rng([seed, rows.start]), array[rows]
        if array.dtype.kind == "f":
            band[:] = generator.uniform(low, high, band.shape)
        else:
            band[:] = generator.integers(int(low), int(high), band.shape, array.dtype)

    in_bands(shape, fill)
    return array


def noise(shape: tuple[int, ...], dtype: DTypeLike, seed: int = 0) -> Array:
    """Seeded values: all those of an integer type, or floats from -1000 to 1000."""
    if np.dtype(dtype).kind == "f":
        return uniform(shape, dtype, -1000, 1000, seed)
    limits = np.iinfo(np.dtype(dtype).name)
    return uniform(shape, dtype, limits.min, limits.max + 1, seed)


def require(holds: object, what: str) -> None:
    """Fails the case unless a claim holds."""
    if not holds:
        raise WrongResult(what)


def require_close(got: ArrayLike, expected: ArrayLike, what: str, relative: float = 1e-9) -> None:
    """Fails the case unless figures agree."""
    if not np.allclose(got, expected, rtol=relative, atol=0):
        raise WrongResult(f"{what} is {got!r}, not {expected!r}")


def require_same(got: Array, expected: Callable[[slice], Array], what: str) -> None:
    """Fails the case unless each band of rows equals `expected(rows)`."""
    same = in_bands(got.shape, lambda rows: np.array_equal(got[rows], expected(rows)))
    require(all(same), f"{what} differs from NumPy's")
