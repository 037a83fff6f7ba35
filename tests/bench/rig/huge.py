"""Frames of more than 2³² cells, made on a device from a few rows."""

import numpy as np

from rig.device import Buffer, Device
from rig.inputs import Array

SIDE, PERIOD = 66_001, 251


def repeated(gpu: Device, rows: Array, height: int) -> Buffer:
    """`PERIOD` rows of bytes, over and over."""
    [frame] = gpu.empty((height, rows.shape[1]), np.uint8)
    gpu.copy(frame.rows(0, PERIOD), gpu.upload(rows, 1)[0])
    filled = PERIOD
    while filled < height:
        gpu.copy(frame.rows(filled, min(filled, height - filled)), frame)
        filled *= 2
    return frame
