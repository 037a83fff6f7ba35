"""matrixview, judged by its pixels. With margins=false and grey, a pixel tells its cell's value."""

import numpy as np
import pytest

from support import SINK, Buffer, Pipeline, PipelineError, Roi, process, quote, run, video_caps
from support.expected import TYPES

BARE = "margins=false colormap=gray"
INVALID = (0xD9, 0x53, 0x4F)  # in the grey colour map
PLOT_INK = (0x00, 0x72, 0xB2)
EVERYTHING = "cudareduce metrics=stats+profiles+moments+histogram"
RAMP = np.arange(96).reshape(8, 12)


def pixels_of(frame):
    shape = (frame.caps["height"], frame.caps["width"], 4)
    return np.frombuffer(frame.data, np.uint8).reshape(shape)[..., 2::-1].astype(int)


def pictures(elements, items, size=None):
    caps = "video/x-raw,format=BGRx" + (",width={},height={}".format(*size) if size else "")
    return [pixels_of(frame) for frame in process(f"{elements} ! {caps}", items)]


def picture(elements, item, size=None):
    return pictures(elements, [item], size)[0]


def assert_grey(pixels, fractions):
    expected = 255 * np.clip(fractions, 0, 1)
    np.testing.assert_allclose(pixels, np.dstack([expected] * 3), atol=1.5)


def where(pixels, colour, tolerance=0):
    return np.abs(pixels - colour).max(axis=2) <= tolerance


def box_of(mask):
    rows, columns = np.nonzero(mask)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_spans_the_colours(dtype):
    low = 0 if dtype.startswith("u") else -40
    assert_grey(picture(f"matrixview {BARE}", (RAMP + low).astype(dtype)), RAMP / 95)


def test_a_small_spread_on_a_large_mean_is_seen():
    assert_grey(picture(f"matrixview {BARE}", 1e12 + RAMP / 8), RAMP / 95)


@pytest.mark.parametrize(
    ("settings", "fractions"),
    [
        ("min=20 max=70", (RAMP + 1 - 20) / 50),
        ("min=48", (RAMP + 1 - 48) / 48),
        ("max=48", RAMP / 47),
        ("min=500", 0 * RAMP),
        ("max=-500", 1 + 0 * RAMP),
        ("scale=sqrt", np.sqrt(RAMP / 95)),
        ("scale=log", np.log(RAMP + 1) / np.log(96)),
        ("saturate=10", (RAMP - 9) / 77),
    ],
)
def test_range_and_scale(settings, fractions):
    assert_grey(picture(f"matrixview {BARE} {settings}", RAMP + 1.0), fractions)


def test_a_log_scale_resolves_six_decades():
    values = np.logspace(0, 6, 200)[None]
    assert_grey(picture(f"matrixview {BARE} scale=log", values), np.log10(values) / 6)


def test_the_diverging_map_is_white_at_zero():
    blue, white, red = picture(
        "matrixview margins=false colormap=diverging", np.array([[-1, 0, 4]])
    )[0]
    assert blue[2] > blue[0] and white.min() > 240 and red[0] > red[2]


@pytest.mark.parametrize("name", ["viridis", "inferno"])
def test_colours_grow_lighter_with_the_value(name):
    [colours] = picture(f"matrixview margins=false colormap={name}", np.arange(32)[None])
    assert (np.diff(colours @ [0.299, 0.587, 0.114]) > 0).all()


def test_invalid_cells_are_marked_and_leave_the_range_alone():
    frame = np.array([[np.nan, np.inf, -np.inf, -2, 1000, 10, 15, 20]])
    pixels = picture(f"cudareduce valid-min=0 ! matrixview {BARE} valid-max=99", frame)
    assert where(pixels[:, :5], INVALID).all()
    assert_grey(pixels[:, 5:], [[0, 0.5, 1]])


def test_excluded_cells_are_marked(tmp_path):
    mask = np.random.default_rng(0).random((9, 21)) < 0.2
    np.save(tmp_path / "bad.npy", mask)
    elements = f"cudareduce exclude={quote(tmp_path / 'bad.npy')} ! matrixview {BARE}"
    assert (where(picture(elements, np.ones((9, 21))), INVALID) == mask).all()


@pytest.mark.parametrize(("shrink", "merge"), [("mean", np.nanmean), ("max", np.nanmax)])
def test_a_pixel_sums_up_the_valid_cells_it_covers(shrink, merge):
    frame = np.random.default_rng(1).random((30, 40))
    frame[::3, ::4] = np.nan
    pixels = picture(f"matrixview {BARE} min=0 max=1 shrink={shrink}", frame, (10, 10))
    assert_grey(pixels, merge(frame.reshape(10, 3, 10, 4), axis=(1, 3)))


@pytest.mark.parametrize("gap", [None, (0, 0), (14, 17), (26, 36)])
def test_uneven_blocks_are_averaged_before_and_after_an_invalid_cell(gap):
    frame = np.random.default_rng(2).random((27, 37))
    if gap:
        frame[gap] = np.nan
    rows, columns = ((np.arange(1, 10) * side + 5) // 10 for side in frame.shape)
    means = np.array(
        [
            [np.nanmean(block) for block in np.split(band, columns, axis=1)]
            for band in np.split(frame, rows)
        ]
    )
    pixels = picture(f"matrixview {BARE}", frame, (10, 10))
    assert_grey(pixels, (means - means.min()) / np.ptp(means))


def test_an_enlarged_cell_is_a_block():
    assert_grey(picture(f"matrixview {BARE}", RAMP, (36, 16)), np.kron(RAMP, np.ones((2, 3))) / 95)


def test_stride_crop_and_byte_order_are_followed():
    stored = np.full((10, 20), 60000, ">u2")
    stored[1:9, 2:14] = RAMP * 300
    item = Buffer(
        stored, video_caps("GRAY16_BE", 12, 8), strides=[40], size=(16, 10), crop=(2, 1, 12, 8)
    )
    assert_grey(picture(f"matrixview {BARE}", item), RAMP / 95)


def test_the_measured_component_is_drawn_unless_another_is_chosen():
    item = Buffer(np.dstack([RAMP, 95 - RAMP, 0 * RAMP]).astype(np.uint8), video_caps("RGB", 12, 8))
    assert_grey(picture(f"cudareduce component=1 ! matrixview {BARE}", item), 1 - RAMP / 95)
    assert_grey(picture(f"cudareduce component=1 ! matrixview {BARE} component=0", item), RAMP / 95)


def test_a_frame_that_was_turned_on_the_device_is_drawn(backend):
    elements = f"cudatranspose backend={backend} ! matrixview {BARE}"
    assert_grey(picture(elements, RAMP.astype(np.uint16)), RAMP.T / 95)


BLACK = f"matrixview {BARE} min=0 max=1"
DARK = np.zeros((200, 300), np.uint8)


def assert_outlined(pixels, x, y, width, height):
    lit = pixels.min(axis=2) > 100
    assert lit[y + height - 1 : y + height + 1, x : x + width].all()
    assert lit[y : y + height, x + width - 1 : x + width + 1].all()
    assert (
        not lit[y + height + 2 :].any()
        and not lit[y + 2 : y + height - 2, x + 2 : x + width - 2].any()
    )


def test_a_rectangle_is_outlined_and_named():
    first, second = (
        picture(f'cudareduce regions="{name},x=50,y=80,width=90,height=40" ! {BLACK}', DARK)
        for name in ("Fe-Kα", "other")
    )
    assert_outlined(first, 50, 80, 90, 40)
    _, top, _, bottom = box_of((first != second).any(axis=2))
    assert 55 < top < bottom < 80


def test_a_region_of_interest_meta_is_outlined():
    item = Buffer(DARK, video_caps("GRAY8", 300, 200), rois=[Roi("face", 1, 50, 80, 90, 40)])
    assert_outlined(picture(f"cudareduce roi-meta=true ! {BLACK}", item), 50, 80, 90, 40)


@pytest.mark.parametrize("form", ["mask", "file"])
def test_a_shape_is_outlined_along_its_cells(tmp_path, form):
    rows, columns = np.mgrid[:200, :300]
    radius = np.hypot(columns - 150, rows - 120)
    np.save(tmp_path / "mask", radius <= 30)
    np.savetxt(tmp_path / "file.npy", np.argwhere(radius <= 30)[:, ::-1], "%d")
    regions = quote(f"disc,{form}={tmp_path / form}.npy")
    lit = picture(f"cudareduce regions={regions} ! {BLACK}", DARK).min(axis=2) > 100
    lit[:88] = False
    assert lit.sum() > 2 * np.pi * 30 and np.abs(radius[lit] - 30).max() < 2


def test_outlines_follow_a_change_of_regions():
    elements = f'cudareduce name=r regions="a,x=9,y=150,width=90,height=40" ! {BLACK}'
    with Pipeline.around(f"{elements} ! video/x-raw,format=BGRx") as pipeline:
        pipeline.push(DARK)
        assert_outlined(pixels_of(pipeline.pull()), 9, 150, 90, 40)
        pipeline.set("r", regions="a,x=50,y=80,width=90,height=40")
        pipeline.push(DARK)
        assert_outlined(pixels_of(pipeline.pull()), 50, 80, 90, 40)


def test_regions_of_a_frame_of_another_size_are_not_drawn():
    elements = f'cudareduce regions="a,x=9,y=9,width=90,height=40" ! cudatranspose ! {BLACK}'
    assert not picture(elements, DARK).any()


def test_the_ellipse_lies_at_two_sigma():
    def axes(x, y):
        turn = np.exp(-1j * np.radians(30)) * ((x - 140) + 1j * (y - 100))
        return np.hypot(turn.real / 24, turn.imag / 10)

    rows, columns = np.mgrid[:200, :300]
    beam = np.exp(-(axes(columns, rows) ** 2) / 2)
    pixels = picture(f"cudareduce metrics=moments ! {BLACK}", beam)
    sigmas = axes(columns, rows)[pixels[..., 0] - pixels[..., 1] > 80]
    cross, ring = sigmas[sigmas < 1], sigmas[sigmas >= 1]
    assert cross.min() == 0 and len(ring) > 150 and np.abs(ring - 2).max() < 0.12


def image_box(pixels):
    """Of a picture whose frame is nearly all of viridis' first colour."""
    dark = where(pixels, (0x44, 0x01, 0x54))
    return box_of(dark & (dark.sum(axis=0) > 50) & (dark.sum(axis=1) > 50)[:, None])


def test_profiles_peak_beside_the_bright_cell():
    frame = np.zeros((48, 64))
    frame[10, 40] = 1
    pixels = picture("cudareduce metrics=profiles ! matrixview", frame)
    left, top, right, bottom = image_box(pixels)
    cell = (right - left) / 64
    assert cell == (bottom - top) / 48 == int(cell)
    ink = where(pixels, PLOT_INK, 70)
    below, beside = (
        np.argwhere(ink[bottom:, :right]),
        np.argwhere(ink[:bottom, right : right + 135]),
    )
    assert abs(below[below[:, 0].argmin(), 1] - (left + 40.5 * cell)) < 3
    assert abs(beside[beside[:, 1].argmax(), 0] - (top + 10.5 * cell)) < 3


def test_the_colour_bar_and_the_histogram_share_an_axis():
    frame = np.zeros((48, 64), np.uint8)
    frame[20, 10:30] = 150
    pixels = picture("cudareduce metrics=histogram ! matrixview min=0 max=200", frame)
    _, top, right, bottom = image_box(pixels)
    margin = pixels[top:bottom, right:]
    assert (
        where(margin[:1], (0xFD, 0xE7, 0x25)).sum() == where(margin[-1:], (0x44, 1, 0x54)).sum() > 9
    )
    heights = 1 - np.flatnonzero(where(margin, (0x8C, 0x96, 0xA0)).sum(axis=1) > 9) / (bottom - top)
    assert set(np.round(heights * 20) * 10) == {0, 150}


def chart_of(values, settings=""):
    frames = [np.full((48, 64), value, float) for value in values]
    pixels = pictures(f"cudareduce ! matrixview field=mean min=50 max=99 {settings}", frames)[-1]
    _, _, right, bottom = image_box(pixels)
    return where(pixels[bottom:, :right], PLOT_INK, 70)


def test_the_chart_follows_the_field_over_the_latest_frames():
    def heights(chart):
        return [np.flatnonzero(column).mean() for column in chart.T[chart.any(axis=0)][[2, -3]]]

    start, end = heights(chart_of([9, 5, 1, 2, 3]))
    assert end > start + 50
    start, end = heights(chart_of([9, 5, 1, 2, 3], "history=3"))
    assert end < start - 50


def test_an_absent_value_breaks_the_chart():
    inked = np.flatnonzero(chart_of([1, 2, np.nan, 1, 2, 3]).any(axis=0))
    assert (np.diff(inked) > 100).sum() == 1


def test_figures_and_title_are_written():
    low, high = (picture("cudareduce ! matrixview min=50 max=99", RAMP * 0 + v) for v in (1, 2))
    assert box_of((low != high).any(axis=2))[0] > image_box(low)[2] + 100
    titled = picture("cudareduce ! matrixview min=50 max=99 title=Probe", RAMP * 0 + 1)
    assert box_of((low != titled).any(axis=2))[3] < image_box(low)[1]


def test_the_size_suits_the_first_frame_and_then_stays():
    first, second = pictures("matrixview", [np.ones((40, 20)), np.ones((20, 40))])
    assert first.shape == second.shape and first.shape[0] > first.shape[1]
    assert first.shape[0] % 2 == first.shape[1] % 2 == 0
    [half] = process(f"matrixview ! video/x-raw,height={first.shape[0] // 2}", [np.ones((40, 20))])
    assert abs(half.caps["width"] - first.shape[1] / 2) <= 2


def test_a_side_is_at_most_16384():
    assert picture(f"matrixview {BARE}", np.ones((4, 32768), np.uint8)).shape[:2] == (2, 16384)


def test_a_picture_keeps_its_frames_time_and_records():
    [frame] = process("cudareduce ! matrixview", [Buffer(RAMP, pts=7, duration=3)])
    assert (frame.pts, frame.duration, frame.records[0]["max"]) == (7, 3, 95)


@pytest.mark.parametrize(
    "codec", ["pngenc ! pngdec", "jpegenc ! jpegdec", "vp8enc deadline=1 ! vp8dec"]
)
def test_encoders_link_without_a_converter(codec):
    source = "videotestsrc num-buffers=2 ! video/x-raw,format=GRAY8,width=64,height=48 ! matrixview"
    ending = f"video/x-raw,format=BGRx ! {SINK}"
    drawn, decoded = (
        pixels_of(run(f"{source} ! {way} {ending}").frames[-1])
        for way in ("", f"{codec} ! videoconvert !")
    )
    assert np.abs(drawn - decoded).mean() < (1e-9 if "png" in codec else 6)


AWKWARD = {
    "one cell": np.ones((1, 1)),
    "one row": np.arange(5000.0)[None],
    "one column": np.arange(5000.0)[:, None],
    "no valid cell": np.full((4, 4), np.nan),
    "zeros": np.zeros((4, 4), np.uint8),
    "the largest": np.array([[-1.7e308, 1.7e308, 1.7e308]]),
    "the smallest": np.array([[5e-324, 1e-323]]),
    "neighbouring doubles": np.array([[1.0, 1.0 + 2**-52]]),
    "64 bits": np.array([[2**64 - 1, 2**64 - 2]], np.uint64),
    "negative weights": np.array([[-5.0, 5.000001], [3, -3]]),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("scale", ["linear", "log"])
def test_any_frame_can_be_drawn(name, scale):
    measuring = "cudareduce backend=cpu metrics=stats+profiles+moments"
    elements = f"{measuring} ! matrixview field=max scale={scale}"
    pixels = pictures(elements, [AWKWARD[name]] * 2, (480, 360))[-1]
    assert 0.3 < where(pixels, (255, 255, 255)).mean() < 0.97


@pytest.mark.parametrize("size", [(1, 1), (2, 500), (500, 2), (33, 17)])
def test_any_size_can_be_drawn(size):
    elements = f'{EVERYTHING} regions="t,columns=3,rows=2" ! matrixview field=mean'
    assert picture(elements, RAMP, size).min() < 255


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ("cudareduce ! matrixview field=maen", '"maen"'),
        ("matrixview field=mean", '"mean"'),
        ("cudareduce metrics=profiles ! matrixview field=row_sums", "not one number"),
        ("cudareduce name=r ! matrixview element=nope", '"nope".*: r'),
        ("cudareduce ! matrixview region=nope", '"nope".* has frame'),
        ("cudareduce ! metricsgate field=max min=999 ! matrixview field=maen", '"maen"'),
        ("matrixview valid-min=3 valid-max=2", "lies above"),
        ("matrixview min=2 max=2", "must lie below"),
        ("matrixview component=1", "no component 1"),
    ],
)
def test_a_setting_that_cannot_be_drawn_is_an_error(elements, cause):
    with pytest.raises(PipelineError, match=cause):
        process(elements, [RAMP])


@pytest.mark.parametrize(
    "slip", [{"field": "maen"}, {"region": "nope"}, {"component": 2}, {"min": 500}]
)
def test_a_slip_while_playing_is_a_warning_and_the_picture_stays(slip):
    with Pipeline.around(f"cudareduce ! matrixview name=v {BARE} max=200") as pipeline:
        pipeline.push(RAMP)
        first = pipeline.pull()
        pipeline.set("v", **slip)
        pipeline.push(RAMP)
        pipeline.push(RAMP)
        assert [frame.data for frame in pipeline.finish()] == [first.data] * 2
        assert len(pipeline.messages_of("warning")) == 1


def test_a_short_buffer_is_an_error():
    with pytest.raises(PipelineError, match="too short"):
        process("matrixview", [Buffer(bytes(95), video_caps("GRAY8", 12, 8))])
