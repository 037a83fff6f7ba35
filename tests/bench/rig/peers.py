"""The libraries that figures stand beside, and PyTorch's timing."""

import functools
import importlib
import itertools
import statistics
from collections.abc import Callable
from typing import Any

from rig.device import MOST_COPIES, PAST_CACHE
from rig.inputs import Array
from rig.outcome import Skip
from rig.table import Figure, duration


def optional(module: str) -> Any:
    """A module, or None where it is not installed."""
    try:
        return importlib.import_module(module)
    except ImportError:
        return None


def load(module: str) -> Any:
    """A module that the case cannot do without."""
    if found := optional(module):
        return found
    raise Skip(f"{module} is not installed")


@functools.cache
def load_torch() -> Any:
    """The module, or None where it is missing or has no GPU."""
    torch = optional("torch")
    return torch if torch and torch.cuda.is_available() else None


def torch_seconds(work: Callable[[int], object]) -> float:
    """The median time of `work(turn)` between device events, queued as `Device.time` queues."""
    cuda = load_torch().cuda
    turns = itertools.count()

    def time_batch(passes: int) -> float:
        start, stop = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
        work(next(turns))
        start.record()
        for _ in range(passes):
            work(next(turns))
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop)) * 1e-3 / passes

    passes = int(min(max(3e-3 / time_batch(1), 1), 200))
    seconds = statistics.median(time_batch(passes) for _ in range(5))
    cuda.empty_cache()
    return seconds


def torch_duration(torch: Any, frame: Array, work: Callable[[Any, Any], object]) -> Figure | None:
    """The time of `work(torch, tensor)` on copies of a frame, in turn; None without torch."""
    if torch is None:
        return None
    first = torch.from_numpy(frame).cuda()
    copies = [first.clone() for _ in range(min(PAST_CACHE // frame.nbytes + 2, MOST_COPIES))]
    return duration(torch_seconds(lambda turn: work(torch, copies[turn % len(copies)])))
