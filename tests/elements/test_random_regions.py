"""cudareduce and cudablockdist on seeded random types, shapes, strides, regions and properties."""

import os
from itertools import combinations

import numpy as np
import pytest

from support import Buffer, matrix_caps, measure
from support.expected import ALL, TYPES, Region, assert_records, distance, launch_text, reduction

SEEDS = range(int(os.environ.get("CUDAMATRIX_SEEDS", "4")))


def draw_values(rng, name, shape):
    """Spread over the type, bunched on a high level, or few and often tied."""
    kind = rng.choice(["wide", "bunched", "tied"])
    if kind == "tied":
        values = rng.integers(0, 4, shape).astype(name)
    elif "int" in name:
        limits = np.iinfo(name)
        low = limits.min if kind == "wide" else limits.max - 50
        values = rng.integers(low, limits.max, shape, dtype=name, endpoint=True)
    elif kind == "wide":
        values = rng.normal(0, 1, shape) * 10 ** rng.uniform(-3, 3, shape)
    else:
        values = 1000 + rng.normal(0, 50_000 * np.finfo(name).eps ** 1.1, shape)
    values = values.astype(name)
    if "float" in name:
        holes = rng.random(shape) < rng.choice([0, 0.02, 0.6])
        values[holes] = rng.choice([np.nan, np.inf, -np.inf], holes.sum())
    return values


def draw_buffer(rng, frame):
    """The frame within a larger picture, at any stride and alignment."""
    (height, width), size = frame.shape, frame.itemsize
    left, top, right = (int(each) for each in rng.choice([0, 0, 1, 3, 17], 3))
    stored = np.pad(frame, ((top, 0), (left, right)), constant_values=99)
    return Buffer(
        stored,
        matrix_caps(frame.dtype, width, height),
        strides=[stored.shape[1] * size],
        size=(left + width, top + height),
        crop=(left, top, width, height),
        misalign=int(rng.choice([0, 0, 1, size])),
    )


def draw_region(rng, name, frame, folder):
    """The text of one item of `regions`, and the regions that it makes."""
    (height, width), path = frame.shape, folder / f"{name}.npy"
    form = rng.choice(["box", "cells", "mask", "labels", "grid"])
    if form == "box":
        x, y = rng.integers(width), rng.integers(height)
        w, h = rng.integers(width - x) + 1, rng.integers(height - y) + 1
        return f"x={x},y={y},width={w},height={h}", [Region.box(name, x, y, w, h)]
    if form == "cells":
        cells = rng.integers(0, (width, height), (rng.choice([1, 5, 300]), 2))
        return "cells=" + " ".join(f"{x}:{y}" for x, y in cells), [Region.cells(name, cells)]
    if form == "grid":
        columns, rows = min(width, rng.integers(1, 4)), min(height, rng.integers(1, 3))
        return f"columns={columns},rows={rows}", Region.grid(name, frame, columns, rows)
    image = rng.integers(1, 4, frame.shape) * (rng.random(frame.shape) < rng.choice([0.01, 0.9]))
    image[-1, -1] = 9
    np.save(path, image)
    made = [Region.mask(name, image)] if form == "mask" else Region.labels(name, image)
    return f"{form}={path}", made


class Scene:
    """Two frames, their regions, and which of their values are valid."""

    def __init__(self, name, seed, folder):
        self.rng = rng = np.random.default_rng([TYPES.index(name), seed])
        shape = [(1, 700), (700, 1), (40, 130), (5, 5)][seed % 4]
        shape = tuple(rng.integers(1, shape, endpoint=True))
        self.frames = [draw_values(rng, name, shape) for _ in range(2)]
        self.buffers = [draw_buffer(rng, frame) for frame in self.frames]
        drawn = {key: draw_region(rng, key, self.frames[0], folder) for key in "abc"}
        self.regions = [region for _, made in drawn.values() for region in made]
        self.validity = {}
        if rng.random() < 0.4:
            self.validity["valid_min"], self.validity["valid_max"] = sorted(self.some_values(2))
        text = ";".join(f"{key},{item}" for key, (item, _) in drawn.items())
        self.properties = {"regions": text, **self.validity}
        if rng.random() < 0.4:
            self.validity["exclude"] = rng.random(shape) < 0.2
            self.properties["exclude"] = folder / "bad.npy"
            np.save(folder / "bad.npy", self.validity["exclude"])

    def some_values(self, count):
        values = np.nan_to_num(np.array(self.frames, float), posinf=1, neginf=-1)
        return self.rng.choice(values.ravel(), count).tolist()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", TYPES)
def test_reduce(backend, name, seed, tmp_path):
    scene = Scene(name, seed, tmp_path)
    rng = scene.rng
    options = {
        "metrics": "+".join(rng.choice(ALL.split("+"), rng.integers(1, 7), replace=False)),
        "bins": int(rng.choice([1, 10, 256, 5000])),
        "percentiles": tuple(rng.uniform(0, 100, rng.integers(1, 6)).tolist()),
    }
    if rng.random() < 0.5:
        [options["threshold"]] = scene.some_values(1)
    if rng.random() < 0.5:
        options["histogram_min"], options["histogram_max"] = sorted(scene.some_values(2))
    element = launch_text("cudareduce", backend, **scene.properties, **options)
    wanted = [
        reduction(frame, region, **scene.validity, **options)
        for frame in scene.frames
        for region in scene.regions
    ]
    assert_records(measure(element, scene.buffers), wanted, options)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", TYPES)
def test_blockdist(backend, name, seed, tmp_path):
    scene = Scene(name, seed, tmp_path)
    compare = scene.rng.choice(["regions", "previous"])
    if compare == "regions":
        pairs = [(f, a, f, b) for f in scene.frames for a, b in combinations(scene.regions, 2)]
    else:
        pairs = [(scene.frames[1], each, scene.frames[0], each) for each in scene.regions]
    element = launch_text("cudablockdist", backend, compare=compare, **scene.properties)
    wanted = [distance(*pair, **scene.validity) for pair in pairs]
    assert_records(measure(element, scene.buffers), wanted)
