"""Invalid cells stay invalid through cudatranspose and cudamap, and valid ones stay valid."""

import numpy as np
import pytest

from support import SINK, SOURCE, Pipeline, PipelineError, measure, video_caps
from support.expected import TYPES, launch_text
from support.invalid import MarkedBuffer, MarkWatch, mask_fields
from support.turns import TURNS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, on NaN


def through(elements, items):
    """The array that comes out for each item, its invalid cells, and its Marks."""
    with Pipeline.around(elements) as pipeline:
        watch = MarkWatch(pipeline)
        for item in items:
            pipeline.push(item)
        frames = pipeline.finish()
    return [(f.array, marks.cells(f.array), marks) for f, marks in zip(frames, watch, strict=True)]


def marked(values, mask=None, low=None, high=None, **layout):
    fields = {"valid-min": low, "valid-max": high, **({} if mask is None else mask_fields(mask))}
    return MarkedBuffer(
        values, invalid={k: v for k, v in fields.items() if v is not None}, **layout
    )


def scene(shape, dtype="uint8", seed=0):
    """Values from 0 to 99, and a mask of about a fifth of them."""
    rng = np.random.default_rng(seed)
    return rng.integers(0, 100, shape).astype(dtype), rng.random(shape) < 0.2


@pytest.mark.parametrize("in_place", ["false", "true"])
@pytest.mark.parametrize("direction", TURNS)
def test_they_turn_with_the_frame(backend, direction, in_place):
    scenes = [scene(shape) for shape in [(13, 13), (5, 19), (16, 8), (1, 9)]]
    element = launch_text("cudatranspose", backend, video_direction=direction, in_place=in_place)
    results = through(element, [marked(values, mask, 5, 90) for values, mask in scenes])
    for (values, mask), (array, invalid, _) in zip(scenes, results, strict=True):
        assert np.array_equal(array, TURNS[direction](values))
        assert np.array_equal(invalid, TURNS[direction](mask | (values < 5) | (values > 90)))


@pytest.mark.parametrize(
    ("element", "turn"),
    [("cudatranspose video-direction=90r", "90r"), ("cudamap", "identity")],
)
def test_they_are_cropped_with_it(backend, element, turn):
    values, mask = scene((9, 28))
    layout = {"caps": video_caps("GRAY8", 17, 5), "strides": [28], "size": (28, 9)}
    buffer = marked(values, mask, crop=(3, 2, 17, 5), **layout)
    [(array, invalid, _)] = through(f"{element} backend={backend}", [buffer])
    assert np.array_equal(array, TURNS[turn](values[2:7, 3:20]))
    assert np.array_equal(invalid, TURNS[turn](mask[2:7, 3:20]))


def test_a_chroma_sample_is_invalid_where_any_of_its_pixels_is(backend):
    _, mask = scene((6, 16))
    buffer = marked(bytes(6 * 16 * 3 // 2), mask, caps=video_caps("I420", 16, 6))
    [(_, invalid, _)] = through(f"cudamap backend={backend} component=1", [buffer])
    assert np.array_equal(invalid, mask.reshape(3, 2, 8, 2).any(axis=(1, 3)))


STEPS = [
    ({}, lambda v: v),
    ({"modulus": 7}, lambda v: v % 7),
    ({"min": 20, "max": 30}, lambda v: v.clip(20, 30)),
    ({"scale": -1, "offset": 100, "max": 50}, lambda v: (100 - v).clip(max=50)),
]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("steps", "formula"), STEPS)
def test_they_stay_through_every_step_and_type(backend, save, dtype, steps, formula):
    values, mask = scene((7, 21), dtype)
    _, excluded = scene((7, 21), seed=1)
    expected = mask | excluded | (values < 5) | (values > 90)
    settings = {"valid_max": 90, "exclude": save(excluded.astype(np.uint8)), **steps}
    with Pipeline.around(launch_text("cudamap", backend, name="e", **settings)) as pipeline:
        watch = MarkWatch(pipeline)
        for output in TYPES:
            pipeline.set("e", type=output)
            pipeline.push(marked(values, mask, 5, 95))
            array = pipeline.pull().array
            assert np.array_equal(watch[-1].cells(array), expected), output
            assert np.array_equal(array[~expected], formula(values.astype(int))[~expected]), output
            if "float" in output:
                assert np.array_equal(np.isnan(array), expected)
                assert not watch[-1].fields


@pytest.mark.parametrize("steps", ["type=uint8", "type=int64 min=0 max=255", "min=0 max=255"])
def test_what_is_no_number_does_not_become_one(backend, steps):
    values = np.array([[0, np.nan, 255, np.inf, 7, -np.inf]], np.float32)
    [(array, invalid, _)] = through(f"cudamap backend={backend} {steps}", [values])
    assert invalid.tolist() == [[False, True] * 3]
    assert array[~invalid].tolist() == [0, 255, 7]


@pytest.mark.parametrize("output", ["uint16", "float32"])
def test_a_cell_that_has_no_correction_is_invalid(backend, save, output):
    dark = save(np.array([[1, np.nan, 1, 1]]), "dark.npy")
    gain = save(np.array([[2, 2, np.nan, np.inf]]), "gain.npy")
    element = launch_text("cudamap", backend, dark=dark, gain=gain, max=100, type=output)
    [(array, invalid, _)] = through(element, [np.full((1, 4), 5, np.uint16)])
    assert (array[0, 0], invalid.tolist()) == (8, [[False, True, True, True]])


def test_each_frame_has_its_own(backend):
    values, _ = scene((70, 1001), "float32")
    masks = [scene(values.shape, seed=seed)[1] & bool(seed % 3) for seed in range(12)]
    frames = [np.where(mask, np.float32("nan"), values) for mask in masks]
    results = through(f"cudamap backend={backend} type=uint8", frames)
    for mask, (_, invalid, marks) in zip(masks, results, strict=True):
        assert np.array_equal(invalid, mask)
        assert bool(marks.fields) == mask.any()


@pytest.mark.parametrize("steps", ["", "valid-max=50 max=40"])
def test_frames_with_the_same_cells_share_one_mask(backend, steps):
    values, mask = scene((5, 19))
    elements = f"cudamap backend={backend} {steps} ! cudatranspose backend={backend}"
    results = through(elements, [marked(values, mask)] * 6)
    assert len({marks.mask_address for _, _, marks in results}) == 1
    assert results[0][2].mask_address


def test_values_that_stay_keep_their_range_and_need_no_mask(backend):
    values = np.array([[1, 65535]], np.uint16)
    [(array, _, marks)] = through(f"cudamap backend={backend} valid-max=65534", [values])
    assert (array.tolist(), marks.fields["valid-max"]) == ([[1, 65535]], 65534)
    assert marks.mask_address is None


def test_marking_a_shared_frame_leaves_the_other_branch_alone(backend):
    other = SINK.replace("name=sink", "name=other async=false")
    branch = f"cudamap backend={backend} valid-max=5 ! {SINK} async=false"
    with Pipeline(f"{SOURCE} ! tee name=t t. ! {branch} t. ! {other}") as pipeline:
        watches = [MarkWatch(pipeline, name) for name in ("sink", "other")]
        pipeline.push(np.ones((1, 2), np.uint8))
        pipeline.finish()
    assert [watch[0].fields.get("valid-max") for watch in watches] == [5, None]


@pytest.mark.parametrize("output", ["auto", "uint32"])
def test_a_gap_marker_does_not_become_data(backend, save, output):
    frame = np.array([[1, 4294967295], [3, 5]], np.uint32)
    settings = {"dark": save(np.ones((2, 2))), "valid_max": 4294967294, "type": output}
    chain = f"{launch_text('cudamap', backend, **settings)} ! cudareduce backend={backend}"
    [record] = measure(chain, [frame])
    assert (record["count"], record["sum"]) == (3, 6)


def test_the_mask_to_exclude_follows_its_property(backend, save):
    frame = np.ones((1, 3), np.float32)
    with Pipeline.around(f"cudamap name=e backend={backend}") as pipeline:
        for excluded in ([0, 1, 0], [1, 0, 0], None):
            pipeline.set("e", exclude=excluded and save(np.array([excluded], np.uint8)))
            pipeline.push(frame)
            assert np.isnan(pipeline.pull().array).tolist() == [excluded or [0, 0, 0]]


def test_settings_that_cannot_be_met(save):
    frame = np.ones((2, 3), np.uint8)
    with pytest.raises(PipelineError, match=r"valid-min \(3\) is above valid-max \(2\)"):
        through("cudamap valid-min=3 valid-max=2", [frame])
    with pytest.raises(PipelineError, match=r"mask to exclude.*2x3.*3x2"):
        through(launch_text("cudamap", "cpu", exclude=save(frame.T)), [frame])


@pytest.mark.parametrize(
    ("between", "message"),
    [
        ("videoflip video-direction=horiz", "may have moved its pixels"),
        ("videoscale ! video/x-raw,width=4,height=2", "changed its size from 8x4 to 4x2"),
        ("videoconvert ! video/x-raw,format=GRAY16_LE", "converted its values"),
        ("videoconvert ! video/x-raw,format=I420", "converted its values"),
    ],
)
def test_a_stock_element_that_outdates_them_is_an_error(between, message):
    values, mask = scene((4, 8))
    buffer = marked(values, mask, caps=video_caps("GRAY8", 8, 4))
    with pytest.raises(PipelineError, match=message):
        through(f"cudamap ! video/x-raw ! {between} ! cudamap", [buffer])


def test_they_are_followed_through_videocrop():
    values, mask = scene((4, 8))
    buffer = marked(values, mask, caps=video_caps("GRAY8", 8, 4))
    [(array, invalid, _)] = through("cudamap ! videocrop left=3 top=1 ! cudamap", [buffer])
    assert np.array_equal(array, values[1:, 3:])
    assert np.array_equal(invalid, mask[1:, 3:])


def test_a_range_outlasts_a_flip():
    values, _ = scene((4, 8))
    buffer = marked(values, high=50, caps=video_caps("GRAY8", 8, 4))
    [(_, invalid, _)] = through("cudamap ! videoflip video-direction=horiz ! cudamap", [buffer])
    assert np.array_equal(invalid, values[:, ::-1] > 50)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"valid-max": "many"}, "valid-max is not a number"),
        ({"valid-min": float("nan")}, "valid-min is not a number"),
        ({"mask": bytes(3), "width": 9, "height": 2}, "GstBuffer of 4 bytes for 9x2 cells"),
        ({"mask": bytes(4)}, "come with width and height"),
        ({"mask": "all", "width": 9, "height": 2}, "must be a GstBuffer"),
    ],
)
def test_a_malformed_meta(fields, message):
    with pytest.raises(PipelineError, match=message):
        through("cudamap", [MarkedBuffer(np.ones((2, 9), np.uint8), invalid=fields)])


def test_the_spare_bits_of_a_mask_mean_nothing(backend):
    fields = {"mask": bytes([0xFA, 0xF8]), "width": 3, "height": 2}
    buffer = MarkedBuffer(np.ones((2, 3), np.uint8), invalid=fields)
    [(_, invalid, _)] = through(f"cudamap backend={backend} type=float32", [buffer])
    assert invalid.tolist() == [[False, True, False], [False] * 3]
