"""matrixview's round regions, polygons, objects, beams and radial profiles, by their pixels."""

import numpy as np
import pytest
from test_matrixview import (
    AWKWARD,
    BARE,
    BLACK,
    DARK,
    INVALID,
    PLOT_INK,
    box_of,
    image_box,
    picture,
    where,
)

ROWS, COLUMNS = np.indices(DARK.shape)
RADIUS = np.hypot(COLUMNS - 150.5, ROWS - 100)
MARK = (0xFF, 0x5C, 0x8A)


def outlines(region):
    """The lit pixels that are not of a name."""
    first, second = (
        picture(f'cudareduce regions="{name},{region}" ! {BLACK}', DARK).min(axis=2) > 100
        for name in ".'"
    )
    return first & second


def test_a_ring_is_two_circles():
    distances = RADIUS[outlines("cx=150.5,cy=100,inner=40,radius=90")]
    for radius in (40, 90):
        on_circle = distances[abs(distances - radius) < 1]
        assert len(on_circle) > 2 * np.pi * radius and abs(on_circle.mean() - radius) < 0.1
    assert (np.minimum(abs(distances - 40), abs(distances - 90)) < 1).all()


def test_a_sector_goes_from_x_toward_y_and_across_zero():
    lit = outlines("cx=150.5,cy=100,radius=80,from=330,to=90")
    np.testing.assert_allclose(box_of(lit), [150, 60, 232, 181], atol=1)
    assert lit[102:178, 150:152].any(axis=1).all()


def test_a_polygon_has_straight_sides_and_may_leave_the_frame():
    lit = outlines("polygon=-50:-50 250:250 -50:250")
    assert lit.diagonal().all() and abs(ROWS - COLUMNS)[lit].max() <= 1


@pytest.mark.parametrize("form", ["rings", "labels", "tiles"])
def test_many_regions_leave_the_frame_visible(save, form):
    labels = save(np.where(RADIUS < 100, RADIUS // 2, 0).astype(np.uint8))
    region = {
        "rings": "cx=150.5,cy=100,radius=100,rings=500",
        "labels": f"labels={labels}",
        "tiles": "columns=60,rows=40",
    }[form]
    dark, light = (
        picture(f'cudareduce regions="r,{region}" ! {BLACK}', DARK + value) for value in (0, 1)
    )
    assert dark.any() and (light - dark)[RADIUS < 100].mean() > 0.6 * 255


def test_thin_rings_are_drawn_in_bands():
    elements = f'cudareduce regions="r,cx=150.5,cy=100,radius=90,rings=90" ! {BLACK}'
    lit = np.flatnonzero(picture(elements, DARK)[100, 151:].min(axis=1) > 100)
    assert set(lit // 3) <= {12, 13, 25, 26, 29, 30} and 89 <= lit.max() <= 90


def test_objects_are_boxed_and_numbered():
    frame = DARK.copy()
    frame[50:120, 40:130] = frame[150, 200] = 1
    pixels = picture(f"cudaobjects threshold=1 ! {BLACK}", frame)
    marks = where(pixels, MARK)
    assert box_of(marks[:, :180]).tolist() == [39, 49, 131, 121]
    assert not marks[50:120, 40:130].any()
    assert box_of(marks[140:]).tolist() == [197, 7, 204, 14]
    number = box_of(pixels[50:120, 40:130].max(axis=2) < 200)
    np.testing.assert_allclose((number[:2] + number[2:]) / 2, [45, 35], atol=1)


def test_a_crowd_of_objects_is_marked_everywhere_and_leaves_the_frame_visible():
    frame = ((ROWS + COLUMNS) % 2).astype(np.uint8)
    pixels = picture(f"cudaobjects threshold=1 connectivity=4 ! {BLACK}", frame)
    assert (pixels[..., 0] > pixels[..., 1] + 20).all()
    assert pixels[frame == 1].min() > pixels[frame == 0].max() + 100


def test_a_beams_ellipse_lies_at_its_widths_whatever_the_background():
    turned = np.exp(-1j * np.radians(30)) * ((COLUMNS - 140) + 1j * (ROWS - 100))
    sigmas = np.hypot(turned.real / 14, turned.imag / 8)
    pixels = picture(f"cudareduce metrics=moments+beam ! {BLACK}", 0.2 + np.exp(-(sigmas**2) / 2))
    ring = sigmas[(pixels[..., 0] - pixels[..., 1] > 80) & (sigmas > 1.2)]
    assert len(ring) > 100 and abs(ring - 2).max() < 0.15


def test_the_radial_profile_peaks_at_the_rings_radius():
    frame = (abs(RADIUS - 30.5) < 0.5).astype(np.uint8)
    elements = "cudaradial center-x=150.5 center-y=100 min=0 max=100 bins=100 ! matrixview"
    pixels = picture(elements, frame)
    left, top, right, bottom = image_box(pixels)
    curve = np.argwhere(where(pixels[bottom:], PLOT_INK, 70))
    peak = curve[curve[:, 0].argmin(), 1]
    assert (peak - left) / np.ptp(curve[:, 1]) * 99 == pytest.approx(30.5, abs=0.5)
    cross, cell = box_of(where(pixels, MARK, 60)), (right - left) / 300
    np.testing.assert_allclose(
        (cross[:2] + cross[2:]) / 2, [left + 151 * cell, top + 100.5 * cell], atol=1
    )


def test_each_sector_has_a_trace():
    pixels = picture("cudaradial sectors=2 bins=20 ! matrixview", (ROWS < 30).astype(np.uint8))
    _, _, right, bottom = image_box(pixels)
    lower, upper = (
        np.flatnonzero(where(pixels[bottom:, :right], ink, 40).any(axis=1))
        for ink in (PLOT_INK, (0xD5, 0x5E, 0x00))
    )
    assert np.ptp(lower) < 3 and upper.min() < lower.min() - 100


def test_what_cudaradial_leaves_out_is_marked(save):
    frame, bad = np.arange(24).reshape(4, 6), np.eye(4, 6, dtype=bool)
    elements = f"cudaradial center-x=-9 valid-max=20 exclude={save(bad)} ! matrixview {BARE}"
    assert (where(picture(elements, frame), INVALID) == bad | (frame > 20)).all()


@pytest.mark.parametrize("name", AWKWARD)
def test_any_frames_profile_and_objects_can_be_drawn(name):
    elements = "cudaradial bins=3 sectors=7 ! cudaobjects threshold=0 ! matrixview scale=log"
    assert where(picture(elements, AWKWARD[name], (480, 360)), (255, 255, 255)).mean() > 0.3
