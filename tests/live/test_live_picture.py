"""The levels of a picture, against plain loops."""

import math

import numpy as np
import pytest
from serving import LOOK, imported, noise

picture, request = imported("page.picture"), imported("page.request")


def drawn(cells, **members):
    view = picture.View.asked(request.Request(LOOK | members), *cells.shape[::-1])
    place, levels = picture.draw([cells], view)
    return place, np.frombuffer(levels, np.uint8).reshape(place["height"], place["width"])


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("size", [[50, 50], [9, 9], [1, 1]])
def test_a_pixel_shows_the_greatest_valid_value_of_its_cells(dtype, size):
    values = (noise(23, 41) % 250).astype(dtype)
    invalid = noise(41, 23).T % 3 == 0
    invalid[:12, :12] = True
    cells = np.ma.MaskedArray(values, invalid)
    if dtype[0] == "f":
        cells = np.where(invalid, np.resize([np.nan, np.inf, -np.inf], (23, 41)), values).astype(
            dtype
        )
    place, levels = drawn(cells, size=size, window=[7, 3, 40, 23], ends="fixed", low=0, high=254)
    x, y, step = place["x"], place["y"], place["step"]
    assert x <= 7 < x + step
    assert y <= 3 < y + step

    def level(top, left):
        block = np.s_[top : top + step, left : min(left + step, 40)]
        return max(values[block][~invalid[block]], default=255)

    assert levels.tolist() == [
        [level(j, i) for i in range(x, 40, step)] for j in range(y, 23, step)
    ]


@pytest.mark.parametrize(
    ("scale", "curve"),
    [
        ("linear", lambda v: (v - 10) / 9990),
        ("sqrt", lambda v: math.sqrt((v - 10) / 9990)),
        ("log", lambda v: math.log10(v / 10) / 3),
    ],
)
def test_scales(scale, curve):
    values = [10, 11, 100, 1000, 5555, 10000]
    place, levels = drawn(np.array([values], np.uint16), scale=scale)
    assert (place["low"], place["high"]) == (10, 10000)
    assert levels[0].tolist() == [round(254 * curve(value)) for value in values]


def test_percentiles_overlook_a_hot_cell():
    cells = noise(100, 100) % 50
    cells[3, 4] = 60000
    place, levels = drawn(cells, ends="percentiles")
    assert (place["low"], place["high"], levels[3, 4]) == (0, 49, 254)


@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize(
    ("values", "fixed", "expected"),
    [
        (np.array([7, 7]), None, [0, 0]),
        (np.array([np.nan, np.nan]), None, [255, 255]),
        (np.array([-1.7e308, 1.7e308]), None, [0, 254]),
        (np.array([-3.4e38, 3.4e38], "f4"), None, [0, 254]),
        (np.array([1e-45, 3e-45], "f4"), None, [0, 254]),
        (np.array([1e9, 1e9 + 1e-3]), None, [0, 254]),
        (np.array([1, 9], "u2"), (9, 1), [254, 0]),
        (np.array([1, 9], "u2"), (1e300, 1e301), [0, 0]),
    ],
)
def test_ranges_at_the_limits(values, fixed, expected, scale):
    ends = {"ends": "fixed", "low": fixed[0], "high": fixed[1]} if fixed else {}
    assert drawn(values[None], scale=scale, **ends)[1][0].tolist() == expected
