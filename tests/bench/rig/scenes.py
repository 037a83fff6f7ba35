"""Frames and label images that are harder, or more like users', than noise."""

import os
from pathlib import Path

import numpy as np

from rig.inputs import Array, noise
from rig.outcome import Skip

UHD = (2160, 3840)
CONTENTS = ("noise", "constant", "dark")


def scene(content: str, shape: tuple[int, int]) -> Array:
    """A uint16 frame of one of CONTENTS. The dark one is an X-ray detector's, tiled to size."""
    if content == "noise":
        return noise(shape, np.uint16)
    if content == "constant":
        return np.full(shape, 1000, np.uint16)
    default = Path(__file__).resolve().parents[4] / "shared" / "data"
    path = Path(os.environ.get("CUDAMATRIX_DATA", default)) / "pilatus_diamond.npy"
    if not path.exists():
        raise Skip(f"there is no {path.name} in $CUDAMATRIX_DATA")
    dark = np.load(path).clip(0, 65535).astype(np.uint16)
    repeats = [-(-size // own) for size, own in zip(shape, dark.shape, strict=True)]
    return np.ascontiguousarray(np.tile(dark, repeats)[: shape[0], : shape[1]])


def _waves(shape: tuple[int, int], depth: float) -> tuple[Array, Array]:
    """The coordinates y and x, each bent along the other."""
    y, x = (axis.astype(np.float32) for axis in np.ogrid[: shape[0], : shape[1]])
    return y + depth * np.sin(x / 23), x + depth * np.sin(y / 17)


def irregular_mask(shape: tuple[int, int]) -> Array:
    """Blobs all over the frame, with one cell in a hundred missing."""
    y, x = _waves(shape, 30)
    blobs = np.sin(x / 97) + np.sin(y / 61) > -0.7
    return (blobs & (noise(shape, np.uint8, seed=1) > 2)).astype(np.uint8)


def wavy_labels(shape: tuple[int, int], rows: int, columns: int) -> Array:
    """`rows` times `columns` labels with curved borders, which cover the frame."""
    y, x = _waves(shape, 15)
    row = (y * (rows / shape[0])).clip(0, rows - 1).astype(np.uint16)
    column = (x * (columns / shape[1])).clip(0, columns - 1).astype(np.uint16)
    labels: Array = row * np.uint16(columns) + column + np.uint16(1)
    return labels


def rings(shape: tuple[int, int], count: int) -> Array:
    """`count` labels by distance from the middle, as in a radial profile."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    radius = np.hypot(y - shape[0] // 2, x - shape[1] // 2)
    labels: Array = (radius * ((count - 1) / radius.max())).astype(np.uint16) + np.uint16(1)
    return labels
