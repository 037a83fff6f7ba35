"""cudablockdist against SciPy and a sum over all pairs."""

import math
from itertools import combinations

import numpy as np
import pytest

import cudamatrix
from support import Buffer, Pipeline, PipelineError, Roi, measure, process, video_caps
from support.expected import TYPES, Region, assert_records, distance, launch_text

FRAMES = list(np.random.default_rng(0).integers(0, 3000, (4, 18, 26), dtype=np.uint16))
WHOLE = Region.whole(FRAMES[0])
HALVES = Region.grid("h", FRAMES[0], 2, 1)


@pytest.fixture
def element(backend):
    return lambda **properties: launch_text("cudablockdist", backend, name="e", **properties)


def between(frame, regions, **validity):
    return [distance(frame, a, frame, b, **validity) for a, b in combinations(regions, 2)]


def since(frame, earlier, regions=(WHOLE,), **validity):
    return [distance(frame, region, earlier, region, **validity) for region in regions]


def test_distances_known_on_paper(element):
    frames = [np.array([[0, 2, 1, 5]], name) for name in TYPES]
    records = measure(element(regions="h,columns=2,rows=1"), frames)
    assert len(records) == len(TYPES)
    for record in records:
        assert record.name == "cudablockdist"
        assert (record["mean_abs_diff"], record["wasserstein"]) == (2.5, 2)
        assert record["energy_distance"] == pytest.approx(math.sqrt(2), rel=1e-15)


def test_a_region_differs_from_itself_only_over_all_pairs(element):
    [record] = measure(element(regions="a,cells=0:0 1:0; b,cells=1:0 0:0"), [np.array([[0, 2.0]])])
    assert [record[name] for name in list(record)[-3:]] == [1, 0, 0]


def test_blocks_of_ones_and_twos_as_rectangles_and_as_lists(element, tmp_path):
    frame = np.zeros((200, 200), np.int32)
    frame[3:90, 1:99], frame[100:165, 110:186] = 1, 2
    for value in (1, 2):
        np.savetxt(tmp_path / f"{value}.txt", np.argwhere(frame == value)[:, ::-1], "%d")
    for text in (
        "a,x=1,y=3,width=98,height=87; b,x=110,y=100,width=76,height=65",
        f"a,file={tmp_path / '1.txt'}; b,file={tmp_path / '2.txt'}",
    ):
        for record in measure(element(regions=text), [frame, frame.astype("u1"), frame / 1]):
            assert (record["count_a"], record["count_b"]) == (98 * 87, 76 * 65)
            assert record["mean_abs_diff"] == 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_few_scattered_cells_against_a_rectangle(element, order):
    regions = [Region.cells("z", [(1, 1), (1, 1), (25, 17)]), HALVES[0]][::order]
    texts = ["z,cells=1:1 25:17 1:1", f"{HALVES[0].name},x=0,y=0,width=13,height=18"][::order]
    records = measure(element(regions="; ".join(texts)), FRAMES)
    assert_records(records, [pair for frame in FRAMES for pair in between(frame, regions)])


def test_every_pair_in_the_order_given(element):
    regions = [Region.cells("z", [(1, 1), (1, 1), (25, 17)]), *Region.grid("t", FRAMES[0], 3, 2)]
    frames = [(FRAMES[0] % 120).astype(name) for name in TYPES]
    records = measure(element(regions="z,cells=1:1 25:17 1:1; t,columns=3,rows=2"), frames)
    assert_records(records, [record for frame in frames for record in between(frame, regions)])


def test_the_extremes_of_each_type(element):
    limits = [np.iinfo(name) for name in TYPES[:8]] + [np.finfo(name) for name in TYPES[8:10]]
    frames = [np.repeat(np.array([[i.min, i.max]], i.dtype), 70000, axis=1) for i in limits]
    records = measure(element(regions="h,columns=2,rows=1"), frames)
    spans = [float(each.max) - float(each.min) for each in limits]
    assert [record["mean_abs_diff"] for record in records] == pytest.approx(spans, rel=1e-15)


def test_neighbouring_integers_of_64_bits_stay_apart(element):
    frame = FRAMES[0].astype(np.uint64) + np.uint64(2**64 - 3000)
    assert_records(measure(element(regions="h,columns=2,rows=1"), [frame]), between(frame, HALVES))


def test_invalid_values_are_left_out(element, tmp_path):
    frame = FRAMES[0].astype(np.float32)
    frame[:6, :13], frame[9, 20], frame[10, 3] = np.nan, np.inf, -np.inf
    bad = FRAMES[1] < 400
    np.save(tmp_path / "bad.npy", bad)
    bounds = {"valid_min": 100, "valid_max": 2500}
    text = element(regions="t,columns=2,rows=3", exclude=tmp_path / "bad.npy", **bounds)
    records = measure(text, [frame])
    assert_records(records, between(frame, Region.grid("t", frame, 2, 3), exclude=bad, **bounds))
    assert (records[0]["count_a"], "wasserstein" in records[0]) == (0, False)


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("compare", ["previous", "first"])
def test_against_an_earlier_frame(element, compare, depth):
    text = element(compare=compare, regions="h,columns=2,rows=1", frames_in_flight=depth)
    frames = process(text, FRAMES * 2)
    assert frames[0].records == []
    assert "wasserstein" in frames[0].declarations[0]["fields"]
    for index in range(1, 8):
        earlier = FRAMES[(index - 1) % 4 if compare == "previous" else 0]
        assert_records(frames[index].records, since(FRAMES[index % 4], earlier, HALVES))


def test_the_earlier_frame_may_be_laid_out_otherwise(element):
    caps = video_caps("GRAY16_BE", 26, 18)
    items = [
        Buffer(np.pad(frame, ((0, 0), (0, pad))).astype(">u2"), caps, strides=[52 + 2 * pad])
        for frame, pad in zip(FRAMES, (0, 40, 3))
    ]
    wanted = since(FRAMES[1], FRAMES[0]) + since(FRAMES[2], FRAMES[1])
    assert_records(measure(element(), items), wanted)


@pytest.mark.parametrize("compare", ["previous", "first"])
def test_a_flush_a_new_size_and_a_restart_begin_afresh(element, compare):
    with Pipeline.around(element(compare=compare)) as pipeline:

        def two_frames(first, second):
            pipeline.push(first)
            pipeline.push(second)
            assert pipeline.pull().records == []
            assert_records(pipeline.pull().records, since(second, first, [Region.whole(first)]))

        two_frames(*FRAMES[:2])
        pipeline.flush()
        two_frames(*FRAMES[2:])
        if compare == "previous":
            two_frames(FRAMES[0].T, FRAMES[1].T)
            two_frames(FRAMES[0].T / 2, FRAMES[1].T / 2)
        pipeline.set_state("ready")
        pipeline.set_state("playing")
        two_frames(FRAMES[2].T / 2, FRAMES[3].T / 2)


@pytest.mark.parametrize("name", ["uint16", "int8", "float64"])
def test_against_a_stored_reference_of_any_type(element, tmp_path, name):
    stored = (FRAMES[3] / 30).astype(name)
    np.save(tmp_path / "stack.npy", np.stack([stored, stored * 0]))
    text = element(reference=tmp_path / "stack.npy", regions="h,columns=2,rows=1", valid_min=9)
    wanted = [each for frame in FRAMES for each in since(frame, stored, HALVES, valid_min=9)]
    assert_records(measure(text, FRAMES), wanted)


def test_properties_change_between_two_frames(element, tmp_path):
    np.save(tmp_path / "stored.npy", FRAMES[3])
    a, b, c, stored = FRAMES
    steps = [
        ({}, a, []),
        ({"valid_min": 500}, b, since(b, a, valid_min=500)),
        ({"valid_min": 0, "regions": "h,columns=2,rows=1"}, c, between(c, HALVES)),
        ({"compare": "previous"}, a, []),
        ({"regions": ""}, b, since(b, a)),
        ({"compare": "first"}, c, []),
        ({}, a, since(a, c)),
        ({"reference": tmp_path / "stored.npy"}, b, since(b, stored)),
        ({"reference": None}, c, []),
    ]
    with Pipeline.around(element()) as pipeline:
        for change, frame, wanted in steps:
            pipeline.set("e", **change)
            pipeline.push(frame)
            assert_records(pipeline.pull().records, wanted, change)


def test_regions_of_interest(element):
    face = Region.box("face_1", 2, 3, 9, 8)
    items = [FRAMES[0], Buffer(FRAMES[1], rois=[Roi("face", 1, 2, 3, 9, 8)]), FRAMES[2]]
    pair, last = between(FRAMES[1], [WHOLE, face]), since(FRAMES[2], FRAMES[1])
    for compare, wanted in (
        ("regions", pair),
        ("auto", pair + last),
        ("previous", since(FRAMES[1], FRAMES[0], [WHOLE, face]) + last),
    ):
        assert_records(measure(element(roi_meta=True, compare=compare), items), wanted)


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"compare": "regions"}, "needs two regions or more"),
        ({"regions": "a,cells=0:0,background=a"}, '"a": only cudareduce takes a background'),
        ({"regions": "a,x=60,y=0,width=5,height=1"}, '"a": .* leaves the 64x64 frame'),
        ({"regions": "t,columns=63,rows=23"}, "1449 regions make 1049076 pairs; the limit is"),
        ({"reference": "missing.npy"}, "The reference: .*missing.npy"),
    ],
)
def test_what_cannot_be_compared_is_named(element, properties, message):
    with pytest.raises(PipelineError, match=message):
        measure(element(**properties), [np.zeros((64, 64), np.uint8)])


def test_a_reference_of_another_size(element, tmp_path):
    np.save(tmp_path / "stored.npy", FRAMES[0].T)
    with pytest.raises(PipelineError, match=r"reference: .* it is 18x26, but the frame is 26x18"):
        measure(element(reference=tmp_path / "stored.npy"), FRAMES)


@pytest.mark.gpu
def test_unlucky_splitters_change_no_distance():
    """The sample sort draws anew for each frame, and overfills one bucket in about 100,000. These
    frames have over a million."""
    frame = np.random.default_rng(1).normal(size=(1024, 2048)).astype(np.float32)
    element = "cudablockdist backend=cuda regions=h,columns=2,rows=1"
    found = cudamatrix.measure(np.broadcast_to(frame, (2000, *frame.shape)), element)
    left, right = (np.sort(half, None).astype(float) for half in np.hsplit(frame, 2))
    assert found["wasserstein"].tolist() == [pytest.approx(np.abs(left - right).mean())] * 2000
