"""Shares the work on a picture among a few threads. NumPy and zlib let them run side by side."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")
BANDS = 4

_threads = ThreadPoolExecutor(BANDS)


def in_bands(work: Callable[[slice], Result], length: int, unit: int = 1) -> list[Result]:
    """The results for each band of so many rows or bytes. Bands begin at multiples of `unit`."""
    size = unit * (length // (unit * BANDS) + 1)
    return list(_threads.map(work, (slice(at, at + size) for at in range(0, length, size))))
