"""cudapairdist, against SciPy."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from support import SINK, Buffer, Pipeline, PipelineError, measure, process, quote, run, video_caps
from support.expected import TYPES, launch_text

FIELDS = ["pairs", "sum_sq_diff", "drmsd", "max_abs_diff", "max_i", "max_j"]
TRIANGLE = np.array([[0.0, 0, 0], [3, 0, 0], [0, 4, 0]])


@pytest.fixture
def element(backend):
    return lambda **properties: launch_text("cudapairdist", backend, name="e", **properties)


@pytest.fixture
def compare(element):
    """The one record of a frame that follows its reference."""

    def record_of(frame, reference, **properties):
        [record] = measure(element(**properties), [reference, frame])
        return record

    return record_of


def cloud(count, dimensions=3, dtype="float64", seed=0):
    return np.random.default_rng(seed).uniform(0, 100, (count, dimensions)).astype(dtype)


def distances(points, box=None):
    """Of the pairs i < j, in row order."""
    if box is None:
        return pdist(points.astype(float))
    i, j = np.triu_indices(len(points), 1)
    apart = points[i].astype(float) - points[j]
    return np.linalg.norm(apart - box * np.rint(apart / box), axis=1)


def assert_record(record, now, then, relative=1e-9, lower=-np.inf, upper=np.inf):
    used = np.isfinite(now) & (then > lower) & (then < upper)
    gaps = np.where(used, np.abs(np.where(used, now, 0) - then), -1)
    total = (gaps[used] ** 2).sum()
    count = round((1 + (1 + 8 * len(now)) ** 0.5) / 2)
    i, j = (int(each[gaps.argmax()]) for each in np.triu_indices(count, 1))
    assert list(record)[-6:] == FIELDS
    assert (record["pairs"], record["max_i"], record["max_j"]) == (used.sum(), i, j)
    found = [record["sum_sq_diff"], record["drmsd"], record["max_abs_diff"]]
    assert found == pytest.approx([total, np.sqrt(total / used.sum()), gaps.max()], relative, 0)


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16"])
def test_a_triangle_known_on_paper(element, dtype):
    frames = [TRIANGLE, 2 * TRIANGLE, TRIANGLE + 7, -TRIANGLE[:, ::-1]]
    doubled, moved, mirrored = measure(element(), [frame.astype(dtype) for frame in frames])
    assert [doubled[name] for name in FIELDS] == pytest.approx([3, 50, (50 / 3) ** 0.5, 5, 1, 2])
    assert [doubled.types[name] for name in FIELDS] == ["gint64", *["gdouble"] * 3, *["gint64"] * 2]
    for record in (moved, mirrored):
        assert [record[name] for name in FIELDS] == pytest.approx([3, 0, 0, 0, 0, 1], abs=1e-6)


@pytest.mark.parametrize(("dtype", "relative"), [("float64", 1e-9), ("float32", 1e-5)])
def test_the_models_of_a_protein(element, backend, data, dtype, relative):
    path = data / "1l2y.pdb"
    atoms = [line for line in path.read_text().splitlines() if line.startswith("ATOM")]
    models = np.array([[line[30:38], line[38:46], line[46:54]] for line in atoms], float)
    first, *others = models.reshape(38, 304, 3)
    source = f"matrixfilesrc location={quote(path)} ! cudamap backend={backend} type={dtype}"
    records = run(f"{source} ! {element()} ! {SINK}").records
    assert [record["frame"] for record in records] == list(range(1, 38))
    for record, model in zip(records, others):
        assert_record(record, pdist(model), pdist(first), relative)
    [same, *records] = run(f"{source} ! {element(reference=path)} ! {SINK}").records
    assert same["drmsd"] <= relative
    assert_record(records[-1], pdist(others[-1]), pdist(first), relative)


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type(compare, dtype):
    now, then = cloud(150, 3, dtype), cloud(150, 3, dtype, seed=1)
    relative = 1e-5 if dtype == "float32" else 1e-9
    assert_record(compare(now, then), distances(now), distances(then), relative)


@pytest.mark.parametrize(("dtype", "relative"), [("float64", 1e-9), ("float32", 1e-5)])
def test_sizes_and_dimensions(element, dtype, relative):
    shapes = [(2, 3), (33, 1), (127, 2), (513, 3), (1100, 2), (1537, 3), (130, 4), (40, 300)]
    frames = [cloud(*shape, dtype, seed) for shape in shapes for seed in (0, 1)]
    records = measure(element(compare="previous"), frames)
    for record, then, now in zip(records, frames[::2], frames[1::2], strict=True):
        assert_record(record, distances(now), distances(then), relative)


@pytest.mark.gpu
@pytest.mark.hardware
@pytest.mark.parametrize(("dtype", "relative"), [("float64", 1e-9), ("float32", 1e-5)])
def test_twenty_billion_pairs(dtype, relative):
    """Points on a thousand sites, so that each pair of sites counts a known number of times."""
    count, rng = 200_000, np.random.default_rng(5)
    then, now = cloud(1000, 3, dtype), cloud(1000, 3, dtype, seed=1)
    site = rng.integers(0, 998, count)
    site[-2:] = 998, 999
    now[-2:], then[-2:] = [[-50] * 3, [150] * 3], 50
    gaps, weight = np.abs(squareform(distances(now) - distances(then))), np.bincount(site)
    [record] = measure("cudapairdist backend=cuda", [then[site], now[site]])
    assert record["pairs"] == count * (count - 1) // 2
    assert record["sum_sq_diff"] == pytest.approx(weight @ gaps**2 @ weight / 2, relative)
    assert record["max_abs_diff"] == pytest.approx(gaps.max(), relative)
    assert (record["max_i"], record["max_j"]) == (count - 2, count - 1)


@pytest.mark.parametrize(
    ("dtype", "origin", "scale", "relative"),
    [
        ("float64", 1e12, 1, 1e-9),
        ("float32", 1e5, 1, 1e-5),
        ("float32", 0, 1e25, 1e-5),
        ("float32", 0, 1e-25, 1e-5),
    ],
)
def test_points_far_away_huge_or_tiny(compare, dtype, origin, scale, relative):
    now, then = ((cloud(200, seed=seed) * scale + origin).astype(dtype) for seed in (0, 1))
    assert_record(compare(now, then), distances(now), distances(then), relative)


def test_integers_that_a_double_cannot_hold(compare):
    now, then = cloud(50, 2, "int64"), cloud(50, 2, "int64", seed=1)
    assert_record(compare(now + 2**62, then - 2**62), distances(now), distances(then))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_points_that_are_not_finite_are_left_out(compare, dtype):
    now, then = cloud(700, 3, dtype), cloud(700, 3, dtype, seed=1)
    now[0, 1], now[650, 2], then[333, 0] = np.nan, np.inf, -np.inf
    record = compare(now, then)
    assert record["pairs"] == 697 * 696 // 2
    assert_record(record, distances(now), distances(then), 1e-5)


@pytest.mark.parametrize("frame", [np.ones((1, 3)), np.full((5, 3), np.nan, np.float32)])
def test_without_a_pair_there_is_no_mean(compare, frame):
    record = compare(frame, frame)
    assert {name: record[name] for name in FIELDS if name in record} == {
        "pairs": 0,
        "sum_sq_diff": 0,
    }


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("unit", [1, 0.1])
def test_cutoffs_are_strict_and_on_the_reference(compare, dtype, unit):
    then = (np.indices((9, 9, 3)).reshape(3, -1).T * unit).astype(dtype)
    now = cloud(len(then), 3, dtype)
    record = compare(now, then, lower_cutoff=unit, upper_cutoff=5 * unit)
    assert_record(record, distances(now), distances(then), lower=unit, upper=5 * unit)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_box_wraps_the_stream_but_never_a_file(element, compare, save, dtype):
    now, then, box = cloud(150, 3, dtype), cloud(150, 3, dtype, seed=1), np.array([7.5, 40, 300])
    edges = "<7.5,40,300.0>"
    assert_record(compare(now, then, box=edges), distances(now, box), distances(then, box))
    [record] = measure(element(box=edges, reference=save(then)), [now])
    assert_record(record, distances(now, box), distances(then))


@pytest.mark.parametrize("dtype", ["float32", "float64", "uint16"])
@pytest.mark.parametrize("count", [2, 3, 64, 1101])
def test_only_the_upper_triangle_of_a_distance_matrix_counts(element, compare, save, dtype, count):
    now, then = cloud(count, count, dtype), cloud(count, count, dtype, seed=1)
    upper = np.triu_indices(count, 1)
    pairs = now[upper].astype(float), then[upper].astype(float)
    assert_record(compare(now, then, input="distances"), *pairs)
    text = element(input="distances", reference=save(then.astype(float)), upper_cutoff=99)
    assert_record(measure(text, [now])[0], *pairs, upper=99)


def test_points_in_padded_video(compare):
    now, then = cloud(20, 3, "uint16"), cloud(20, 3, "uint16", seed=1)
    padded = (np.pad(each, ((0, 0), (0, 1)), constant_values=999) for each in (now, then))
    buffers = [Buffer(each.astype(">u2"), video_caps("GRAY16_BE", 3, 20)) for each in padded]
    assert_record(compare(*buffers), distances(now), distances(then))


@pytest.mark.parametrize("depth", [1, 4])
def test_the_previous_frame_as_the_reference(element, depth):
    clouds = [cloud(60, seed=seed) for seed in range(12)]
    frames = process(element(compare="previous", frames_in_flight=depth), clouds)
    assert [frame.data for frame in frames] == [each.tobytes() for each in clouds]
    assert frames[0].records == []
    assert frames[0].declarations[0]["fields"][-6:] == FIELDS
    for frame, now, then in zip(frames[1:], clouds[1:], clouds):
        assert_record(*frame.records, distances(now), distances(then))


def test_a_flush_and_changes_while_playing(element, save):
    def sums(*factors):
        for factor in factors:
            pipeline.push(TRIANGLE * factor)
        return [[record["sum_sq_diff"] for record in pipeline.pull().records] for _ in factors]

    with Pipeline.around(element()) as pipeline:
        assert sums(1, 2, 3) == [[], [50], [200]]
        pipeline.set("e", upper_cutoff=5)
        assert sums(2) == [[25]]
        pipeline.set("e", upper_cutoff=1e9, reference=save(5 * TRIANGLE))
        assert sums(4) == [[50]]
        pipeline.set("e", reference=None, compare="previous")
        assert sums(1, 3, 4) == [[], [200], [50]]
        pipeline.flush()
        assert sums(1, 1) == [[], [0]]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_the_same_bits_whatever_the_threads_and_the_depth(element, dtype):
    frames = [cloud(2000, 3, dtype)] + [cloud(2000, 3, dtype, seed=1)] * 3
    texts = [element(n_threads=n, frames_in_flight=n) for n in (1, 3)]
    assert len({record["sum_sq_diff"] for text in texts for record in measure(text, frames)}) == 1


def test_a_reference_of_another_shape(element, save):
    with pytest.raises(PipelineError, match=r"reference: .* it is 3x5, but the frame is 2x7"):
        measure(element(reference=save(cloud(5))), [cloud(7, 2)])


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"input": "distances"}, "square frame, but this one is 3x7"),
        ({"box": "<1.0,1.0>"}, "2 edges, but each point has 3"),
        ({"box": "<1.0,0.0,1.0>"}, "above 0, not 0"),
        ({"box": "<1.0,1.0,-2.0>"}, "above 0, not -2"),
        ({"box": "<" + ",".join(["1.0"] * 17) + ">"}, "17 edges; the limit is 16"),
        ({"box": "<1.0>", "input": "distances"}, "box applies to points"),
        ({"reference": "absent.xyz"}, "reference.*absent.xyz"),
    ],
)
def test_settings_that_cannot_be_met(element, properties, message):
    with pytest.raises(PipelineError, match=message):
        measure(element(**properties), [cloud(7)])
