"""matrixview on colour frames, invalid cells, and frames that changed after they were measured."""

import numpy as np
import pytest
from test_matrixview import (
    BARE,
    BLACK,
    INVALID,
    RAMP,
    assert_grey,
    box_of,
    picture,
    pictures,
    where,
)

from support import SINK, Buffer, quote, run, video_caps

INKS = {"R": (0xE0, 0x30, 0x1E), "G": (0x10, 0xA0, 0x40), "B": (0x20, 0x60, 0xF0)}
SQUARE = Buffer(np.zeros((200, 200), np.uint8), video_caps("GRAY8", 200, 200))
MEASURING = 'cudareduce regions="a,x=9,y=50,width=90,height=40"'


def rgb(*planes):
    height, width = planes[0].shape
    return Buffer(np.dstack(planes).astype(np.uint8), video_caps("RGB", width, height))


@pytest.mark.parametrize("measuring", ["", "cudareduce !"])
def test_rgb_is_drawn_as_the_mean_of_its_colours(measuring):
    planes = np.random.default_rng(0).integers(0, 256, (3, 8, 12))
    pixels = picture(f"{measuring} matrixview {BARE} min=0 max=255", rgb(*planes))
    assert_grey(pixels, planes.mean(axis=0) / 255)


def test_the_title_says_which_colour_is_drawn():
    red, green, mean = (
        picture(f"matrixview title=Probe component={index}", rgb(RAMP, RAMP, RAMP))
        for index in (0, 1, -1)
    )
    for other in (green, mean):
        assert box_of((red != other).any(axis=2))[3] < 60


def test_each_colour_has_its_profile_and_its_trace():
    def inks(metrics, settings):
        item = rgb(RAMP, 2 * RAMP, 0 * RAMP + 9)
        view = f"matrixview colormap=gray {settings}"
        pixels = pictures(f"cudareduce metrics={metrics} ! {view}", [item] * 2)[-1]
        return {name: where(pixels, ink, 60).sum() for name, ink in INKS.items()}

    profiles, charted, green = (
        inks("profiles", ""),
        inks("stats", "field=mean"),
        inks("profiles", "component=1"),
    )
    assert min(*profiles.values(), *charted.values()) > 100, (profiles, charted)
    assert green["R"] == green["B"] == 0 < green["G"]


def test_the_invalid_cells_of_the_frame_itself_are_marked(backend):
    turn = f"cudamap backend={backend} valid-max=80 ! cudatranspose backend={backend}"
    pixels = picture(f"{turn} ! matrixview {BARE}", RAMP.astype(np.uint16))
    assert (where(pixels, INVALID) == (RAMP.T > 80)).all()
    assert pixels[8, 6].min() > 253


@pytest.mark.parametrize(
    ("between", "drawn"),
    [
        ("cudatranspose", False),
        ("cudatranspose video-direction=horiz", False),
        ("videoflip video-direction=vert", False),
        ("cudatranspose video-direction=identity", True),
        ("cudamap scale=2", True),
        ("videoconvert ! video/x-raw,format=GRAY16_LE", True),
        ("metricsgate field=max ! queue", True),
    ],
)
def test_regions_are_drawn_only_where_the_pixels_have_stayed(between, drawn):
    assert picture(f"{MEASURING} ! {between} ! {BLACK}", SQUARE).any() == drawn


def test_what_is_measured_after_a_flip_is_drawn():
    after = f'cudareduce regions="b,x=120,y=120,width=50,height=50" ! {BLACK}'
    assert (
        picture(f"{MEASURING} ! cudatranspose ! {after}", SQUARE) == picture(after, SQUARE)
    ).all()


def test_a_valid_range_does_not_apply_to_values_computed_since():
    elements = f"cudareduce valid-max=95 ! cudamap scale=2 ! matrixview {BARE}"
    assert_grey(picture(elements, RAMP.astype(np.uint16)), RAMP / 95)


def test_the_title_names_the_file(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / f"{name}.npy", RAMP)
    first, second = (
        run(f"matrixfilesrc location={quote(tmp_path / name)} ! matrixview ! {SINK}").frames[0]
        for name in "ab"
    )
    assert first.data != second.data
