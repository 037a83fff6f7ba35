"""cudareduce: its fields, on inputs that are known to trip tools of its kind."""

import math

import numpy as np
import pytest

from support import Buffer, Pipeline, PipelineError, measure, process, video_caps
from support.expected import ALL, TYPES, Region, assert_records, launch_text, reduction


@pytest.fixture
def reduce(backend):
    def run(*items, caps=None, **properties):
        return measure(launch_text("cudareduce", backend, **properties), items, caps)

    return run


@pytest.fixture
def check(reduce):
    """Compares whole frames' records with the reference, and returns them."""

    def run(*frames, **properties):
        records = reduce(*frames, **properties)
        assert_records(records, [reduction(frame, **properties) for frame in frames])
        return records

    return run


def pick(record, names):
    return [np.asarray(record[name]).tolist() for name in names.split()]


def beam(width, height, x, y, sigmas, degrees):
    ys, xs = np.mgrid[:height, :width]
    turned = (xs - x + 1j * (ys - y)) * np.exp(-1j * math.radians(degrees))
    return np.exp(-0.5 * ((turned.real / sigmas[0]) ** 2 + (turned.imag / sigmas[1]) ** 2))


def test_a_record_known_on_paper(reduce):
    item = Buffer(np.array([[1, 2, 3], [4, 5, 6]], np.uint8), pts=40)
    [record] = reduce(item, name="meter", metrics="stats+profiles")
    assert record.name == "cudareduce"
    assert list(record)[:8] == [
        "frame",
        "pts",
        "running_time",
        "element",
        "region",
        "count",
        "sum",
        "mean",
    ]
    assert pick(record, "frame pts running_time element region") == [0, 40, 40, "meter", "frame"]
    assert pick(record, "count sum mean row_sums col_sums") == [6, 21, 3.5, [6, 15], [5, 7, 9]]
    assert pick(record, "min min_x min_y max max_x max_y") == [1, 0, 0, 6, 2, 1]
    assert pick(record, "x y width height") == [0, 0, 3, 2]
    assert record["stddev"] == pytest.approx(math.sqrt(35 / 12), rel=1e-15)
    types = [record.types[name] for name in ("frame", "pts", "sum", "mean", "row_sums")]
    assert types == ["gint64", "guint64", "gint64", "gdouble", "GstSample"]


def test_an_instance_is_named_after_its_element():
    records = measure("cudareduce ! cudablockdist", [np.ones((1, 1))] * 2)
    names = [record["element"].rstrip("0123456789") for record in records]
    assert names == ["cudareduce", "cudareduce", "cudablockdist"]


def test_messages_and_the_meta_behind_a_converter_agree(backend):
    frame = np.random.default_rng(0).integers(0, 256, (6, 8), dtype=np.uint8)
    element = launch_text("cudareduce", backend, metrics=ALL, post_messages=True)
    with Pipeline.around(f"{element} ! videoconvert ! video/x-raw,format=RGB") as pipeline:
        pipeline.push(frame, video_caps("GRAY8", 8, 6))
        pipeline.finish()
    posted = [message.structure for message in pipeline.messages_of("element")]
    assert_records(posted + pipeline.records, [reduction(frame, metrics=ALL)] * 2)


def test_every_type_with_every_metric(check):
    values = np.random.default_rng(1).integers(1, 120, (13, 37))
    check(*(values.astype(name) for name in TYPES), metrics=ALL, threshold=30.5)


@pytest.mark.parametrize("metrics", ALL.split("+"))
def test_each_group_alone_gives_and_declares_only_its_fields(backend, metrics):
    values = np.random.default_rng(2).integers(1, 120, (9, 21))
    frames = [values.astype(name) for name in ("uint8", "int32", "float32")] + [values * 1e200]
    out = process(launch_text("cudareduce", backend, metrics=metrics), frames)
    for frame, result in zip(frames, out, strict=True):
        assert_records(result.records, [reduction(frame, metrics=metrics)])
        assert set(result.declarations[0]["fields"]) - set(result.records[0]) <= {
            "pts",
            "running_time",
        }
        assert result.data == frame.tobytes()


def test_a_saturated_frame_does_not_wrap(reduce):
    full = np.full((960, 1280), 65535, "<u2")
    records = reduce(Buffer(full, video_caps("GRAY16_LE", 1280, 960)), full.reshape(1, -1))
    assert [pick(record, "sum stddev") for record in records] == [[80529408000, 0]] * 2


def test_values_are_widened_before_they_are_added(check):
    frames = [np.full((1, 8), np.iinfo(name).max, name) for name in TYPES[:8]]
    frames += [np.full((8, 1), np.iinfo(name).min, name) for name in TYPES[1:8:2]]
    records = check(*frames, metrics="stats+profiles+moments")
    assert [record["sum"] for record in records[4:6]] == [34359738360, 17179869176]


def test_nan_and_infinities_are_left_out(check):
    rows = [[np.nan, 1, 2, 3], [1, 2, 3, np.nan], [np.inf, 1, -np.inf, 2, 3], [np.nan] * 4]
    for name in ("float16", "float32", "float64"):
        *some, none = check(*(np.array([row], name) for row in rows), metrics=ALL)
        assert [pick(record, "count sum min max") for record in some] == [[3, 6, 1, 3]] * 3
        assert none["count"] == 0
        assert not {"mean", "min", "min_x", "centroid_x", "percentiles"} & set(none)


def test_a_mean_that_dwarfs_the_spread(check):
    steps = np.tile([[0, 2], [2, 0]], (60, 70))
    records = check(
        np.array([[1e12 - 1, 1e12 + 1]]),
        (65534 + steps // 2).astype(np.uint16),
        (2**32 - 3 + steps).astype(np.uint32),
        np.uint64(2**64 - 3) + steps.astype(np.uint64),
        steps + np.int64(-(2**63)),
        (2**24 - 2 + steps).astype(np.float32),
    )
    assert [record["stddev"] for record in records] == pytest.approx([1, 0.5, 1, 1, 1, 1], 1e-12)


def test_one_outlier_in_the_first_cell(check):
    frame = np.random.default_rng(3).normal(1, 0.1, (100, 200))
    frame[0, 0] = 1e12
    check(frame, frame.astype(np.float32), metrics="stats+moments")


def test_doubles_at_both_ends_of_their_range(check):
    values = np.random.default_rng(4).uniform(1, 1.7, (5, 40))
    check(*(values * scale for scale in (1e-310, 1e-200, 1e-160, 1e160, 1e300)), metrics=ALL)
    huge, opposed = check(values * 1e308, np.array([[1e308, 1e308, -1e308, -1e308]]))
    assert "sum" not in huge
    assert opposed["stddev"] == pytest.approx(1e308)
    values[0, 0] = -1e300
    check(values * np.where(values > 0, 1e-200, 1), metrics="stats+moments", threshold=0)


def test_a_detectors_gap_value(check):
    frame = np.array([[1, 4294967295], [3, 5]], np.uint32)
    [record] = check(frame, metrics=ALL, valid_max=4294967294)
    assert pick(record, "count sum col_means") == [3, 9, [2, 5]]


@pytest.mark.parametrize(("low", "high"), [(2, 5), (1.5, 5.5), (3.2, 3.8), (-1e30, 0), (300, 1e30)])
def test_the_valid_range_holds_its_bounds(check, low, high):
    frames = [np.arange(8, dtype=name).reshape(2, 4) for name in TYPES]
    check(*frames, metrics=ALL, valid_min=low, valid_max=high)


def test_bounds_are_not_rounded_to_the_type(check):
    [record] = check(np.array([[0.1, 0.05]], np.float32), valid_max=0.1, threshold=0.05)
    assert pick(record, "count count_above") == [1, 1]


def test_the_first_extreme_in_row_order_wins(check):
    frame = np.full((70, 300), 5)
    frame[[3, 3, 60], [290, 299, 0]] = 9
    frame[[10, 11, 69], [200, 1, 299]] = 1
    for record in check(*(frame.astype(name) for name in TYPES)):
        assert pick(record, "max_x max_y min_x min_y") == [290, 3, 200, 10]


def test_a_dark_frame_keeps_nothing_of_the_one_before(check):
    frames = [np.full((4, 4), level, np.uint8) for level in (200, 200, 0, 0)]
    records = check(*frames, metrics="stats+moments")
    assert ["centroid_x" in record for record in records] == [True, True, False, False]


@pytest.mark.parametrize("degrees", [-60, 0, 30, 90])
def test_the_moments_of_a_beam(check, degrees):
    spot = beam(120, 110, 60, 55, (7, 3), degrees)
    for record in check(np.rint(spot * 6e4).astype(np.uint16), spot.round(12), metrics="moments"):
        found = pick(record, "centroid_x centroid_y sigma_major sigma_minor angle")
        assert found == pytest.approx([60, 55, 7, 3, degrees], abs=2e-3)


def test_a_narrow_spot_far_from_the_middle_keeps_its_digits(check):
    spot = beam(6000, 9, 5990.3, 4.2, (0.3, 0.2), 20)
    frames = [spot, spot.astype(np.float32), spot[:, ::-1], (spot * 2**62).astype(np.int64)]
    check(*frames, metrics="stats+moments")


def test_points_and_lines_have_no_width(check):
    point, line = np.zeros((50, 61)), np.diag(np.arange(1.0, 40) * 3)
    point[7, 3] = 77
    for name in ("uint8", "float32"):
        dot, diagonal, square = check(
            point.astype(name), line.astype(name), np.ones((9, 9), name), metrics="moments"
        )
        assert pick(dot, "centroid_x centroid_y sigma_major sigma_minor") == [3, 7, 0, 0]
        assert pick(diagonal, "sigma_minor angle") == [0, 45]
        assert "angle" not in dot
        assert "angle" not in square


def test_negative_weights_can_leave_a_width_undefined(check):
    for name in ("int16", "float64"):
        hollow, balanced = check(
            np.array([[-1, 4, -1]], name), np.array([[-1, 1]], name), metrics="moments"
        )
        assert hollow["centroid_x"] == 1
        assert "sigma_x" not in hollow
        assert "centroid_x" not in balanced


@pytest.mark.parametrize(
    "options",
    [
        {"bins": 1},
        {"bins": 7, "histogram_min": 10, "histogram_max": 80},
        {"bins": 300, "histogram_min": 0.1, "histogram_max": 30.1},
        {"bins": 10, "histogram_min": 20},
        {"bins": 10, "histogram_max": 20},
        {"bins": 3, "histogram_min": 20, "histogram_max": 20},
        {"bins": 65536},
    ],
)
def test_histograms(check, options):
    values = np.arange(1200).reshape(30, 40) / 10
    check(*(values.astype(name) for name in TYPES), metrics="histogram", **options)


def test_a_histogram_spans_the_depth_of_the_format(reduce):
    luma = np.array([0, 1023, 512, 3], "<u2") << 6
    caps = video_caps("P010_10LE", 2, 2)
    [record] = reduce(luma.tobytes() + bytes(4), caps=caps, metrics="histogram", bins=4)
    assert pick(record, "histogram histogram_min histogram_max") == [[2, 0, 1, 1], 0, 1023]


def test_percentiles(check, reduce):
    values = np.random.default_rng(5).normal(60, 15, (11, 23)).clip(0, 127)
    frames = [values.astype(name) for name in TYPES] + [values[:1, :1], values - 60]
    check(*frames, metrics="percentiles", percentiles=(100, 0, 50, 50, 33.3, 99.99))
    [record] = reduce(np.array([[-1e308, 1e308]]), metrics="percentiles", percentiles=(0, 75))
    assert record["percentiles"].tolist() == pytest.approx([-1e308, 5e307])


def test_properties_change_between_two_frames(backend):
    frame = np.random.default_rng(6).integers(0, 1000, (12, 18), dtype=np.uint16)
    changes = [
        {},
        {"metrics": ALL},
        {"threshold": 500},
        {"valid_min": 100, "valid_max": 900},
        {"bins": 9, "histogram_min": 200, "histogram_max": 700},
        {"percentiles": (25.0, 75.0)},
        {"metrics": "moments"},
    ]
    settings = {}
    with Pipeline.around(launch_text("cudareduce", backend, name="e")) as pipeline:
        for change in changes:
            pipeline.set("e", **change)
            settings |= change
            pipeline.push(frame)
            assert_records(pipeline.pull().records, [reduction(frame, **settings)], change)
        assert pipeline.get("e", "percentiles") == [25, 75]


def test_changes_in_full_flight_never_mix_in_one_record(backend):
    frame = np.arange(64 * 64, dtype=np.uint16).reshape(64, 64)
    layouts = {"a,x=1,y=2,width=3,height=4": [Region.box("a", 1, 2, 3, 4)]}
    layouts["t,columns=2,rows=2"] = Region.grid("t", frame, 2, 2)
    wanted = {len(r): [reduction(frame, e, metrics=ALL) for e in r] for r in layouts.values()}
    element = launch_text("cudareduce", backend, name="e", metrics=ALL, frames_in_flight=4)
    with Pipeline.around(element) as pipeline:
        for regions in [*layouts] * 20:
            pipeline.set("e", regions=regions)
            pipeline.push(frame)
            pipeline.push(frame)
            pipeline.pull()
        pipeline.finish()
    assert len(pipeline.frames) == 80
    for result in pipeline.frames:
        assert_records(result.records, wanted[len(result.declarations[0]["regions"])])


def test_bounds_may_cross_while_an_application_moves_them(backend):
    frame = np.arange(12, dtype=np.uint8).reshape(3, 4)
    element = launch_text("cudareduce", backend, name="e", metrics=ALL, valid_max=5)
    with Pipeline.around(element) as pipeline:
        for change in ({}, {"valid_min": 8}, {"valid_max": 10}, {"histogram_min": 300}):
            pipeline.set("e", **change)
            pipeline.push(frame)
            pipeline.pull()
        warnings = [message.text for message in pipeline.messages_of("warning")]
    found = [(record["count"], record["histogram"].sum()) for record in pipeline.records]
    assert found == [(6, 6), (0, 0), (3, 3), (3, 0)]
    assert "valid-min (8) lies above valid-max (5)" in warnings[0]


def test_the_same_bits_whatever_the_threads_and_the_depth(reduce):
    frame = np.random.default_rng(7).lognormal(0, 5, (700, 900))
    runs = [
        reduce(frame, frame, metrics=ALL, n_threads=threads, frames_in_flight=depth)
        for threads, depth in ((1, 1), (2, 2), (7, 5))
    ]
    bits = [[np.asarray(r[name]).tobytes() for name in list(r)[5:]] for run in runs for r in run]
    assert all(each == bits[0] for each in bits)


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"valid_min": 5, "valid_max": 4}, r"valid-min \(5\) lies above valid-max \(4\)"),
        ({"metrics": "histogram", "histogram_min": 300}, r"above histogram-max \(255\)"),
        ({"metrics": "percentiles", "percentiles": (50, 101)}, "101 is not from 0 to 100"),
        ({"metrics": "percentiles", "percentiles": ()}, "lists 0; it takes 1 to 1024"),
        ({"metrics": "percentiles", "percentiles": (1,) * 1025}, "lists 1025"),
        ({"metrics": "percentiles", "percentiles": ("median",)}, "nan is not from 0 to 100"),
        ({"metrics": "0"}, "chooses nothing"),
        ({"component": 1}, "no component 1"),
        (
            {"metrics": "histogram", "bins": 2**20, "regions": "t,columns=13,rows=5"},
            "histograms of 65 regions would hold 68157440 numbers; the limit is 67108864",
        ),
    ],
)
def test_senseless_properties_are_named(reduce, properties, message):
    with pytest.raises(PipelineError, match=message):
        reduce(np.zeros((16, 16), np.uint8), **properties)


def test_invalid_cells_stay_out_of_far_more_bins_than_cells(check):
    frame = np.random.default_rng(9).normal(size=(40, 50))
    frame[::7, ::3] = np.nan
    options = {"bins": 200_000, "histogram_min": -2, "histogram_max": 1, "valid_min": -1}
    check(frame, frame.astype(np.float32), metrics="histogram", **options)


def test_the_most_bins_and_percentiles(check):
    frame = np.random.default_rng(8).normal(size=(40, 50))
    most = {"bins": 2**20, "percentiles": tuple(np.linspace(0, 100, 1024).tolist())}
    check(frame, (frame * 999).astype(np.int16), metrics="histogram+percentiles", **most)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@pytest.mark.parametrize("upstream", ["", "cudatranspose video-direction=180 backend={} !"])
def test_a_thin_slanted_streak_keeps_the_digits_of_its_width(backend, dtype, upstream):
    frame, xs = np.zeros((700, 1400), dtype), np.arange(0, 1400, 2)
    frame[xs // 2, xs] = np.random.default_rng(5).uniform(1e6, 1e7, xs.size)
    frame[350, 703] = 9  # all that is off the line
    mask = Region.mask("frame", frame > 0)
    element = f"{upstream.format(backend)} cudareduce backend={backend} metrics=moments threshold=1"
    [record] = measure(element, [frame[::-1, ::-1] if upstream else frame])
    expected = reduction(frame, mask, metrics="moments")["sigma_minor"]
    assert 0 < expected.value < 1e-6 * record["sigma_major"]
    assert record["sigma_minor"] == pytest.approx(expected.value, rel=1e-9, abs=0)
