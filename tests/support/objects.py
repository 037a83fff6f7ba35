"""What cudaobjects must report, from scipy.ndimage and whole-number arithmetic."""

import numpy as np
from scipy import ndimage

from .expected import Near, Region, reduction


def _shape(region, frame_shape):
    ones = np.broadcast_to(np.uint8(1), frame_shape)
    even = reduction(ones, region, metrics="moments")
    fields = {"center_x": even["centroid_x"], "center_y": even["centroid_y"]}
    fields |= {f"{axis}_axis": Near(4 * even[f"sigma_{axis}"].value) for axis in ("major", "minor")}
    return fields | ({"shape_angle": even["angle"]} if "angle" in even else {})


def expected_records(
    frame,
    marks,
    level,
    *,
    metrics="stats+moments+shape",
    connectivity=8,
    min_count=1,
    max_count=np.inf,
    exclude_edges=False,
):
    """The summary and the objects of a frame whose foreground is `marks`."""
    labels, _ = ndimage.label(marks, ndimage.generate_binary_structure(2, connectivity // 4))
    on_edge = {*labels[0], *labels[-1], *labels[:, 0], *labels[:, -1]} if exclude_edges else ()
    objects = []
    for number, (ys, xs) in sorted(ndimage.value_indices(labels, ignore_value=0).items()):
        if number in on_edge or not min_count <= xs.size <= max_count:
            continue
        order = np.lexsort((xs, ys))
        region = Region("", ys[order], xs[order])
        measured = reduction(frame, region, metrics=metrics)
        del measured["region"]
        record = {"object": len(objects) + 1}
        record |= {name: measured[name] for name in ("x", "y", "width", "height")}
        record |= {"count": xs.size} | measured
        objects.append(record | (_shape(region, frame.shape) if "shape" in metrics else {}))
    summary = {"objects": len(objects), "foreground": sum(each["count"] for each in objects)}
    return [summary | ({} if level is None else {"threshold": float(level)}), *objects]


def strong_cells(frame, valid, window, gain, sigma_background, sigma_strong):
    """The dispersion test, for values below 2^24."""
    values = np.where(valid, frame, 0).astype(float)
    m, x, y = (
        ndimage.correlate(terms, np.ones((window, window)), mode="constant")
        for terms in (valid.astype(float), values, values**2)
    )
    with np.errstate(invalid="ignore"):
        varies = m * y - x * x > gain * x * (m - 1 + sigma_background * np.sqrt(2 * (m - 1)))
        stands_out = m * values - x > sigma_strong * np.sqrt(gain * x * m)
    return (m >= 2) & (values > 0) & varies & stands_out


def spiral(shape):
    """One line, a cell wide and a cell apart from its last turn."""
    ys, xs = (np.minimum(np.arange(size), np.arange(size)[::-1]) for size in shape)
    marks = np.minimum.outer(ys, xs) % 2 == 0
    turns = np.arange(0, min(shape) // 2 - 2, 2)
    marks[turns + 1, turns], marks[turns + 2, turns + 1] = False, True
    return marks
