"""The generated scene: a camera that sees a drifting beam, a ring pattern and a blinking spot."""

from pathlib import Path

import numpy as np

FRAMES, HEIGHT, WIDTH = 90, 360, 480
REGIONS = (
    "beam,x=36,y=40,width=224,height=190; rings,x=290,y=160,width=160,height=160;"
    "spot,x=110,y=272,width=52,height=52"
)
DARK_LEVEL = 100


def gaussian(x: float, y: float, major: float, minor: float, angle: float) -> np.ndarray:
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    along = (columns - x) * np.cos(angle) + (rows - y) * np.sin(angle)
    across = (rows - y) * np.cos(angle) - (columns - x) * np.sin(angle)
    return np.asarray(np.exp(-((along / major) ** 2 + (across / minor) ** 2) / 2))


def write(path: Path) -> None:
    """Writes a uint16 stack with shot noise. A dead column and a few dead cells read 0."""
    random = np.random.default_rng(1)
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    rings = np.cos(np.hypot(columns - 370, rows - 240) / 6) ** 2 * gaussian(370, 240, 36, 36, 0)
    spot = gaussian(136, 298, 9, 9, 0)
    dead = random.random((HEIGHT, WIDTH)) < 1e-4
    dead[:120, 400:402] = True
    stack = np.lib.format.open_memmap(path, "w+", np.uint16, (FRAMES, HEIGHT, WIDTH))
    for index, frame in enumerate(stack):
        time = index / FRAMES
        beam = gaussian(130 + 22 * time, 140 - 8 * time, 38, 19, -0.2 - 0.35 * time)
        light = (
            (3300 + 900 * np.sin(14 * time)) * beam
            + (1400 + 1500 * time) * rings
            + (2600 if index % 30 >= 20 else 300) * spot
        )
        frame[:] = np.where(dead, 0, random.poisson(DARK_LEVEL + light))
    stack.flush()
