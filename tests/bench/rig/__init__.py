"""What the cases of the benchmark are written with."""

from rig.bench import Bench, Case
from rig.device import Buffer, Ceiling, Device, Job, Plane, View
from rig.inputs import in_bands, noise, require, require_close, require_same, uniform
from rig.outcome import Skip, WrongResult
from rig.peers import torch_duration, torch_seconds
from rig.table import Figure, Row, at_least, at_most, bandwidth, duration, rate, share, times
from rig.timing import in_turns, wall_seconds

__all__ = [
    "Bench",
    "Buffer",
    "Case",
    "Ceiling",
    "Device",
    "Figure",
    "Job",
    "Plane",
    "Row",
    "Skip",
    "View",
    "WrongResult",
    "at_least",
    "at_most",
    "bandwidth",
    "duration",
    "in_bands",
    "in_turns",
    "noise",
    "rate",
    "require",
    "require_close",
    "require_same",
    "share",
    "times",
    "torch_duration",
    "torch_seconds",
    "uniform",
    "wall_seconds",
]
