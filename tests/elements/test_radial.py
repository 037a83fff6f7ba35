"""cudaradial about a centre, against NumPy."""

import numpy as np
import pytest

from support import Buffer, Pipeline, PipelineError, measure, process, video_caps
from support.invalid import MarkedBuffer, mask_fields

RNG = np.random.default_rng(0)
FRAME = RNG.integers(0, 100, (70, 131), dtype=np.uint16)
TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]
TYPES += ["float16", "float32", "float64"]


def radii(shape, x, y):
    rows, columns = np.indices(shape)
    return np.sqrt((columns - x) ** 2 + (rows - y) ** 2)


def assert_profile(record, frame, distances, bins, span=None, valid=True):
    valid = np.isfinite(frame) & valid
    span = span or (distances.min(), distances.max())
    counts, edges = np.histogram(distances[valid], bins, span)
    sums, _ = np.histogram(distances[valid], edges, weights=frame[valid].astype(float))
    assert record["counts"].dtype == np.int64
    np.testing.assert_array_equal(record["counts"], counts)
    np.testing.assert_allclose(record["position"], (edges[1:] + edges[:-1]) / 2, 1e-12)
    np.testing.assert_allclose(record["intensity"], sums / np.where(counts, counts, np.nan), 1e-9)


def test_by_default_every_cell_is_in_one_of_1000_bins_about_the_middle(backend):
    (record,) = measure(f"cudaradial backend={backend}", [FRAME])
    assert record["sector"] == 0
    assert record["counts"].sum() == FRAME.size
    assert_profile(record, FRAME, radii(FRAME.shape, 65, 34.5), 1000)


def test_every_type_and_size_in_one_stream(backend):
    frames = [FRAME[: 70 - 6 * i, 5 * i :].astype(kind) for i, kind in enumerate(TYPES)]
    records = measure(f"cudaradial backend={backend} center-x=-3.3 center-y=20.1 bins=40", frames)
    for record, frame in zip(records, frames, strict=True):
        assert_profile(record, frame, radii(frame.shape, -3.3, 20.1), 40)


def test_a_cell_on_an_edge_belongs_above_it_and_the_last_edge_is_inside(backend):
    element = f"cudaradial backend={backend} center-x=60 center-y=30 bins=20 min=5 max=25"
    assert_profile(measure(element, [FRAME])[0], FRAME, radii(FRAME.shape, 60, 30), 20, (5, 25))


def test_invalid_cells_change_from_frame_to_frame(backend, save):
    masks, bad = RNG.random((2, *FRAME.shape)) < 0.4, FRAME % 7 == 0
    items = [MarkedBuffer(FRAME, invalid=mask_fields(mask)) for mask in masks]
    items += [MarkedBuffer(FRAME, invalid={"valid-min": 30.0}), FRAME]
    items += [np.where(masks[0], np.nan, FRAME), np.where(masks[1], -np.inf, FRAME)]
    items += [np.full(FRAME.shape, np.nan)]
    invalid = [*masks, FRAME < 30, False, *masks, True]
    records = measure(
        f"cudaradial backend={backend} bins=50 valid-max=90 exclude={save(bad)}", items
    )
    for record, cells in zip(records, invalid, strict=True):
        valid = ~(cells | bad | (FRAME > 90))
        assert_profile(record, FRAME, radii(FRAME.shape, 65, 34.5), 50, valid=valid)


def test_sectors_go_from_x_toward_y(backend):
    element = f"cudaradial backend={backend} center-x=60 center-y=30 sectors=8 bins=6 min=0 max=30"
    rows, columns = np.indices(FRAME.shape)
    sectors = np.degrees(np.arctan2(rows - 30, columns - 60)) % 360 // 45
    records = measure(element, [FRAME])
    assert [record["sector"] for record in records] == list(range(8))
    for index, record in enumerate(records):
        assert_profile(record, FRAME, radii(FRAME.shape, 60, 30), 6, (0, 30), sectors == index)


@pytest.mark.parametrize("sectors", [1, 7])
def test_splitting_keeps_every_cell_and_its_value(backend, sectors):
    records = measure(
        f"cudaradial backend={backend} split=bbox bins=300 sectors={sectors}", [FRAME]
    )
    counts, intensity = (np.array([r[name] for r in records]) for name in ("counts", "intensity"))
    assert counts.sum() == FRAME.size
    assert np.nansum(counts * intensity) == pytest.approx(FRAME.sum(), 1e-12)


def test_each_colour_has_its_record(backend):
    picture = RNG.integers(0, 256, (20, 32, 3), dtype=np.uint8)
    item = Buffer(picture.tobytes(), video_caps("RGB", 32, 20))
    records = measure(f"cudaradial backend={backend} bins=9", [item])
    assert [record["component"] for record in records] == ["R", "G", "B"]
    for index, record in enumerate(records):
        assert_profile(record, picture[..., index], radii((20, 32), 15.5, 9.5), 9)


def test_frames_of_one_distance_and_ranges_beyond_the_frame(backend):
    (record,) = measure(f"cudaradial backend={backend} bins=2", [np.full((2, 2), 5, np.uint8)])
    assert (record["counts"].tolist(), record["intensity"][0]) == ([4, 0], 5)
    (record,) = measure(f"cudaradial backend={backend} bins=2 min=500 max=600 split=bbox", [FRAME])
    assert record["counts"].tolist() == [0, 0]
    assert np.isnan(record["intensity"]).all()


def test_the_centre_moves_while_playing(backend):
    with Pipeline.around(f"cudaradial name=e backend={backend} bins=30") as pipeline:
        for x in (10.25, 99.5, 10.25):
            pipeline.set("e", center_x=x)
            pipeline.push(FRAME)
            assert_profile(pipeline.pull().records[0], FRAME, radii(FRAME.shape, x, 34.5), 30)


def test_the_bits_are_the_same_on_every_run(backend):
    frame = np.where(RNG.random((400, 500)) < 0.01, np.nan, RNG.normal(size=(400, 500)))
    element = f"cudaradial backend={backend} split=bbox bins=90"
    runs = [measure(f"{element} n-threads={n}", [frame, frame]) for n in (1, 5)]
    assert len({record["intensity"].tobytes() for run in runs for record in run}) == 1


def test_the_gate_tests_a_range_of_positions():
    ring = np.where(abs(radii(FRAME.shape, 65, 34.5) - 20) < 2, 50, 0).astype(np.uint8)
    for low, passed in ((18, 1), (30, 0)):
        condition = f"intensity > 25 and position > {low} and position < {low + 4} and counts > 0"
        assert (
            len(process(f'cudaradial bins=70 ! metricsgate condition="{condition}"', [ring]))
            == passed
        )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("unit=q", "unit=q needs the detector's geometry"),
        ("polarization=0.9", "polarization needs poni"),
        ("min=9 max=3", r"no bins from min \(9\) to max \(3\)"),
        ("min=-1", "below 0"),
        ("min=500", "the frame covers 0.5 to 73.58"),
        ("bins=1000000 sectors=5", "the limit is 4194304"),
        ("bins=1000000 split=bbox", "split among about .* the limit is 32"),
        ("bins=1000000 min=30 max=30.001 split=bbox", "the limit is 32"),
        ("center-x=-1e300", "too far away"),
    ],
)
def test_settings_that_cannot_work_say_why(settings, cause):
    with pytest.raises(PipelineError, match=cause):
        process(f"cudaradial {settings}", [FRAME])
