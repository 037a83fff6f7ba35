"""cudaobjects, against scipy.ndimage, scikit-image, ImageJ and DIALS."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.measure import label, regionprops

from support import (
    SINK,
    Buffer,
    Pipeline,
    PipelineError,
    Roi,
    measure,
    process,
    quote,
    run,
    video_caps,
)
from support.expected import TYPES, assert_records, launch_text
from support.invalid import MarkedBuffer, mask_fields
from support.objects import expected_records, spiral, strong_cells

SEEDED = settings(max_examples=25, derandomize=True, deadline=None, database=None)
SEEDS = st.integers(0, 2**32 - 1)
SPOTS = np.zeros((6, 8), np.uint8)
SPOTS[0, 0], SPOTS[2:4, 2:5], SPOTS[4, 5], SPOTS[1, 6] = 9, 7, 8, 5


def find(backend, frames, **properties):
    return measure(launch_text("cudaobjects", backend, **properties), frames)


def blobs(rng, most=70):
    """Smooth noise from 0 to 100."""
    field = ndimage.gaussian_filter(rng.random(rng.integers(1, most, 2)), rng.uniform(0.7, 3))
    return 100 * (field - field.min()) / (np.ptp(field) or 1)


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_with_every_filter(backend, dtype):
    @settings(SEEDED, max_examples=6)
    @given(SEEDS, st.sampled_from([4, 8]), st.booleans(), st.booleans())
    def check(seed, connectivity, dark, filtered):
        rng = np.random.default_rng(seed)
        frame = (blobs(rng, 50) - (0 if dtype[0] == "u" else 20)).astype(dtype)
        level = float(np.median(frame))
        rules = {"min_count": 2, "max_count": 200, "exclude_edges": True} if filtered else {}
        rules["connectivity"] = connectivity
        found = find(backend, [frame], threshold=level, polarity=["bright", "dark"][dark], **rules)
        wide = frame.astype(float)
        marks = wide <= level if dark else wide >= level
        assert_records(found, expected_records(frame, marks, level, **rules))

    check()


@pytest.mark.parametrize("side", [1, 2, 18, 33, 100])
@pytest.mark.parametrize("connectivity", [4, 8])
def test_slender_frames_whose_rows_straddle_tiles(backend, side, connectivity):
    noise = np.random.default_rng(side).integers(1, 101, (2000 // side + 101, side), np.uint8)
    for frame in (noise, noise.T.copy()):
        for level in (1, 45):
            found = find(backend, [frame], threshold=level, connectivity=connectivity)
            wanted = expected_records(frame, frame >= level, level, connectivity=connectivity)
            assert_records(found, wanted)


def test_order_and_shapes_are_scikit_image_s(backend):
    @SEEDED
    @given(SEEDS, st.sampled_from([4, 8]))
    def check(seed, connectivity):
        frame = blobs(np.random.default_rng(seed)).astype(np.uint8)
        found = find(backend, [frame], threshold=55, connectivity=connectivity, records="objects")
        theirs = regionprops(label(frame >= 55, connectivity=connectivity // 4), frame)
        assert [(r["object"], r["count"]) for r in found] == [(t.label, t.area) for t in theirs]
        for record, their in zip(found, theirs):
            names = ["center_y", "center_x", "centroid_y", "centroid_x", "major_axis", "minor_axis"]
            wanted = [*their.centroid, *their.centroid_weighted]
            wanted += [their.axis_major_length, their.axis_minor_length]
            assert [record[name] for name in names] == pytest.approx(wanted, abs=1e-6)
            if abs(their.inertia_tensor[0, 0] - their.inertia_tensor[1, 1]) > 1e-6:
                turn = np.radians(record["shape_angle"]) + their.orientation
                assert np.cos(turn) == pytest.approx(0, abs=1e-6)

    check()


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        ("u1", 2.5, 0),
        ("i1", 2, -100),
        ("u2", 600, 7),
        ("i2", 9, -500),
        ("u4", 3000, 5),
        ("i8", 40, -900),
        ("f4", 0.013, -1),
        ("f8", 1e9, 3),
    ],
)
def test_otsu_s_level_is_scikit_image_s(backend, dtype, scale, offset):
    rng = np.random.default_rng(1)
    frames = [(blobs(rng) * scale + offset).astype(dtype) for _ in range(5)]
    frames.append(np.full((3, 4), 5, dtype))
    for polarity in ("bright", "dark"):
        found = find(backend, frames, polarity=polarity, records="summary")
        for record, frame in zip(found, frames, strict=True):
            level = threshold_otsu(frame.astype("i8") if frame.dtype.kind != "f" else frame)
            marks = frame > level if polarity == "bright" else frame <= level
            assert record["threshold"] == pytest.approx(level, rel=1e-6 if dtype == "f4" else 1e-14)
            assert record["foreground"] == marks.sum()
            assert record["objects"] == label(marks).max()


def test_otsu_s_level_of_integers_that_span_too_many_bins(backend):
    frame = np.array([[0, 2**40, 2**63, 2**64 - 1]], np.uint64)
    summary, found = find(backend, [frame], metrics="stats")
    assert 2**40 <= summary["threshold"] < 2**40 + 2**42
    assert (found["x"], found["min"], found["max"]) == (2, 2**63, 2**64 - 1)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i4", "f4"])
def test_dispersion(backend, dtype):
    @settings(SEEDED, max_examples=6)
    @given(SEEDS, st.sampled_from([7, 7, 3, 11]), st.sampled_from([1, 2.5]))
    def check(seed, window, gain):
        rng = np.random.default_rng(seed)
        shape = rng.integers(1, (40, 300))
        peaks = ndimage.gaussian_filter(400.0 * (rng.random(shape) < 0.003), 0.8)
        frame = (rng.poisson(peaks + rng.uniform(0, 3)) * gain).clip(0, 255).astype(dtype)
        mask = rng.random(shape) < 0.1
        test = {"window": window, "gain": gain, "sigma_background": 5, "sigma_strong": 2}
        item = MarkedBuffer(frame, invalid=mask_fields(mask))
        found = find(backend, [item], method="dispersion", metrics="stats", **test)
        marks = strong_cells(frame, ~mask, **test)
        assert_records(found, expected_records(frame, marks, None, metrics="stats"))

    check()


def test_dispersion_takes_threshold_as_a_floor_and_an_overload_as_a_spot(backend):
    frame = np.ones((9, 30), np.uint32)
    frame[4, 4], frame[4, 14], frame[4, 24], frame[4, 25] = 50, 90, 90, 2**25
    summary, *spots = find(backend, [frame], method="dispersion", threshold=60)
    assert summary["threshold"] == 60
    assert [(spot["x"], spot["sum"]) for spot in spots] == [(14, 90), (24, 90 + 2**25)]


@pytest.mark.parametrize("polarity", ["bright", "dark"])
def test_invalid_cells_are_neither_foreground_nor_background(backend, save, polarity):
    rng = np.random.default_rng(2)
    frame = blobs(rng).astype(np.uint16) + 3
    mask, bad, gap, low = (rng.random(frame.shape) < 0.05 for _ in range(4))
    frame[gap], frame[low] = 65535, 0
    invalid = mask | bad | gap | low
    item = MarkedBuffer(frame, invalid={"valid-max": 65534.0} | mask_fields(mask))
    level = threshold_otsu(frame[~invalid])
    marks = (frame > level if polarity == "bright" else frame <= level) & ~invalid
    found = find(backend, [item], polarity=polarity, valid_min=1, exclude=save(bad))
    assert_records(found, expected_records(frame, marks, level))

    frames = [np.array([[5, np.nan, 5, np.inf, 5, -np.inf, 5]]), np.full((2, 2), np.nan)]
    found = find(backend, frames, polarity=polarity, threshold=5, records="summary")
    assert [record["objects"] for record in found] == [4, 0]
    assert_records(find(backend, frames[1:]), [{"objects": 0, "foreground": 0}])


@pytest.mark.parametrize(
    "values",
    [
        1e12 + np.random.default_rng(3).random((5, 7)),
        1e300 * np.random.default_rng(4).random((5, 7)),
        1e-310 * np.random.default_rng(5).random((5, 7)),
        2**64 - 1 - np.random.default_rng(6).integers(0, 9, (5, 7), np.uint64),
        np.random.default_rng(7).integers(2**31, 2**32, (5, 7), np.uint32),
        np.exp(-np.add.outer(np.arange(-9.3, 9) ** 2, np.arange(-9.1, 9) ** 2) / 0.3),
        np.eye(300) * 1.1 + np.eye(300, k=1) * 1e-7,
    ],
    ids=["offset", "huge", "tiny", "uint64", "uint32", "needle", "streak"],
)
def test_figures_keep_their_digits_far_from_the_origin(backend, values):
    frame = np.pad(values, ((40, 1), (3000, 1)))
    found = find(backend, [frame], threshold=5e-324, records="objects")
    assert_records(found, expected_records(frame, frame > 0, None)[1:])


@pytest.mark.parametrize("threads", [1, 5])
def test_any_content(backend, threads):
    shape = (700, 1500)
    board = np.add.outer(np.arange(shape[0]), np.arange(shape[1])) % 2 == 0
    frames = [np.zeros(shape, bool), np.ones(shape, bool), spiral(shape), board]
    for marks in frames:
        frame = marks * np.uint8(3)
        summary, *found = find(backend, [frame], threshold=1, n_threads=threads, metrics="stats")
        assert (summary["objects"], summary["foreground"]) == (marks.any(), marks.sum())
        assert [(each["count"], each["sum"]) for each in found] == [
            (marks.sum(), 3 * marks.sum())
        ] * marks.any().item()
    (summary,) = find(backend, [frame], connectivity=4, records="summary", n_threads=threads)
    assert summary["objects"] == board.sum()


def test_no_object_is_dropped_when_their_number_leaps(backend):
    board = (np.add.outer(np.arange(150), np.arange(200)) % 2).astype(np.uint8)
    element = launch_text("cudaobjects", backend, threshold=1, connectivity=4, metrics="0")
    frames = process(f"{element} records=objects", [board * 0, board, board * 0])
    assert [len(frame.records) for frame in frames] == [0, board.sum(), 0]
    places = [(record["y"], record["x"]) for record in frames[1].records]
    assert places == list(zip(*board.nonzero()))


def test_floats_give_the_same_bits_on_both_back_ends_and_any_threads(backend):
    frame = ndimage.gaussian_filter(np.random.default_rng(8).normal(size=(600, 500)), 6)
    assert find(backend, [frame], name="e", n_threads=7) == find(
        "cpu", [frame], name="e", n_threads=1
    )


def test_the_fields_follow_metrics_and_records_while_playing(backend):
    box = ["object", "x", "y", "width", "height", "count"]
    shape = ["center_x", "center_y", "major_axis", "minor_axis", "shape_angle"]
    with Pipeline.around(f"cudaobjects name=e backend={backend} threshold=7") as pipeline:

        def fields_after(**properties):
            pipeline.set("e", **properties)
            pipeline.push(SPOTS)
            frame = pipeline.pull()
            assert np.array_equal(frame.array, SPOTS)
            return frame.declarations[0]["fields"][4:], len(frame.records)

        assert fields_after(records="summary") == (["objects", "foreground", "threshold"], 1)
        assert fields_after(records="objects", metrics="shape") == (box + shape, 2)
        assert fields_after(connectivity=4, threshold=1) == (box + shape, 4)


def test_the_gate_tests_the_summary_or_any_object(backend):
    frames = [np.tile(np.array([[0, 9]], np.uint8), (2, count)) for count in (3, 25, 19, 20)]
    element = f"cudaobjects backend={backend} threshold=5"
    passed = process(f'{element} ! metricsgate condition="objects >= 20"', frames)
    assert [frame.records[0]["objects"] for frame in passed] == [25, 20]
    passed = process(f'{element} ! metricsgate condition="objects < 20"', frames)
    assert [frame.records[0]["objects"] for frame in passed] == [3, 19]
    passed = process(f'{element} ! metricsgate condition="not objects >= 20"', frames)
    assert [frame.records[0]["objects"] for frame in passed] == [3, 19]
    passed = process(f'{element} ! metricsgate condition="count == 2 and x > 40"', frames)
    assert [frame.records[0]["objects"] for frame in passed] == [25]


def test_boxes_as_regions_of_interest(backend):
    element = f"cudaobjects backend={backend} threshold=7 attach-roi=true records=summary"
    frames = process(f"{element} ! cudareduce backend={backend} roi-meta=true", [SPOTS, SPOTS * 0])
    assert [frame.rois for frame in frames] == [
        [Roi("object", 1, 0, 0, 1, 1), Roi("object", 2, 2, 2, 4, 3)],
        [],
    ]
    assert [record["sum"] for record in frames[0].records[-2:]] == [9, 50]


def test_each_colour_has_its_own_objects(backend):
    planes = [SPOTS, SPOTS * 0, SPOTS[::-1]]
    item = Buffer(np.dstack(planes), video_caps("RGB", 8, 6))
    (frame,) = process(f"cudaobjects backend={backend} threshold=7 attach-roi=true", [item])
    wanted = [record for plane in planes for record in expected_records(plane, plane >= 7, 7)]
    assert_records(frame.records, wanted)
    assert "".join(record["component"] for record in frame.records) == "RRRGBBB"
    assert [roi.id for roi in frame.rois] == [1, 2, 1, 2]

    chroma = np.zeros((2, 4), np.uint8)
    chroma[1, 1:3] = 200
    item = Buffer(bytes(32) + chroma.tobytes() + bytes(8), video_caps("I420", 8, 4))
    (frame,) = process(f"cudaobjects backend={backend} component=1 attach-roi=true", [item])
    assert frame.rois == [Roi("object", 1, 2, 2, 4, 2)]


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ("method=threshold", "needs the property threshold"),
        ("method=dispersion polarity=dark", "only bright spots"),
        ("window=8", r"window \(8\) must be odd"),
        ("gain=0", r"gain \(0\)"),
        ("connectivity=6", "4 or 8, not 6"),
        ("min-count=5 max-count=4", "is above max-count"),
        ("records=0", "chooses nothing"),
        ("valid-min=2 valid-max=1", "is above valid-max"),
        ("exclude=missing.npy", "missing.npy"),
    ],
)
def test_settings_that_make_no_sense_are_refused(properties, cause):
    with pytest.raises(PipelineError, match=cause):
        measure(f"cudaobjects backend=cpu {properties}", [SPOTS])


def records_of_file(path, backend, **properties):
    element = launch_text("cudaobjects", backend, **properties)
    return run(f"matrixfilesrc location={quote(path)} ! {element} ! {SINK}").records


def test_blobs_are_imagej_s_particles(backend, data):
    summary, *found = records_of_file(data / "blobs.tif", backend, threshold=126)
    assert (summary["objects"], summary["foreground"]) == (64, 22243)
    with (data / "blobs_particles.csv").open() as file:
        particles = list(csv.DictReader(file))
    same = {"count": "Area", "mean": "Mean", "x": "BX", "y": "BY", "width": "Width"}
    half_less = {"center_x": "X", "center_y": "Y", "centroid_x": "XM", "centroid_y": "YM"}
    for record, particle in zip(found, particles, strict=True):
        for name, theirs in (same | half_less).items():
            wanted = float(particle[theirs]) - 0.5 * (name in half_less)
            assert record[name] == pytest.approx(wanted, abs=1e-5)
    summary, *_ = records_of_file(data / "blobs.tif", backend, threshold=126, exclude_edges=True)
    assert (summary["objects"], summary["foreground"]) == (46, 17686)


def test_an_eiger_frame_has_dials_spots(backend, data):
    path, test = data / "eiger4m_bslz4.h5", {"method": "dispersion", "metrics": "stats"}
    summary, *spots = records_of_file(path, backend, connectivity=4, **test)
    assert (summary["objects"], summary["foreground"]) == (4506, 22052)
    assert sum(spot["sum"] for spot in spots) == 17241763
    (summary,) = records_of_file(path, backend, min_count=3, records="summary", **test)
    assert summary["objects"] == 3291
