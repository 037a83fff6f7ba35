"""Timing on the host's clock."""

import statistics
import time
from collections.abc import Callable


def wall_seconds(work: Callable[[int], object], budget: float = 0.1, least: int = 3) -> float:
    """The median time of `work(turn)`, after one untimed call, over `budget` seconds."""
    work(0)
    samples: list[float] = []
    end = time.perf_counter() + budget
    while len(samples) < least or time.perf_counter() < end:
        start = time.perf_counter()
        work(len(samples) + 1)
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def in_turns(*measures: Callable[[], float], rounds: int = 5) -> list[float]:
    """The median of each, measured in turn, since the load on a shared machine changes."""
    samples = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]
