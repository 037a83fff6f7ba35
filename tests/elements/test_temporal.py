"""cudatemporal, against NumPy and Python's exact numbers."""

import statistics
from fractions import Fraction

import numpy as np
import pytest

from support import SINK, SOURCE, Buffer, Pipeline, PipelineError, Roi, process, run, video_caps
from support.expected import TYPES, launch_text
from support.invalid import MarkedBuffer, MarkWatch, mask_fields

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, on empty cells

REDUCTIONS = {
    "sum": lambda stack: np.where(np.isnan(stack).all(0), np.nan, np.nansum(stack, 0)),
    "mean": lambda stack: np.nanmean(stack, 0),
    "min": lambda stack: np.nanmin(stack, 0),
    "max": lambda stack: np.nanmax(stack, 0),
    "variance": lambda stack: np.nanvar(stack, 0),
    "stddev": lambda stack: np.nanstd(stack, 0),
}
TICK = 10_000_000


@pytest.fixture
def element(backend):
    return lambda **properties: launch_text("cudatemporal", backend, name="e", **properties)


@pytest.fixture
def combined(element):
    """The output's arrays, masked where they are invalid."""

    def combine(frames, /, **properties):
        with Pipeline.around(element(**properties)) as pipeline:
            marks = MarkWatch(pipeline)
            for frame in frames:
                pipeline.push(frame)
            arrays = [frame.array for frame in pipeline.finish()]
        return np.ma.stack(
            [np.ma.array(a, mask=m.cells(a)) for a, m in zip(arrays, marks, strict=True)]
        )

    return combine


def stack_of(dtype, count=7, shape=(5, 13)):
    low = 0 if np.dtype(dtype).kind == "u" else -100
    return np.random.default_rng(0).uniform(low, 100, (count, *shape)).astype(dtype)


def column(values, dtype):
    """A stream of frames of one cell."""
    return np.array(values, dtype).reshape(-1, 1, 1)


def windows(stack, frames):
    return [stack[max(end - frames, 0) : end] for end in range(1, len(stack) + 1)]


def assert_close(found, expected):
    tolerance = 1e-7 if found.dtype == np.float32 else 1e-13
    np.testing.assert_allclose(found.astype(float).filled(np.nan), expected, tolerance, 1e-12)


@pytest.mark.parametrize("dtype", TYPES)
def test_every_operation_of_every_type(combined, dtype):
    stack = stack_of(dtype)
    exact = stack.astype(float)
    real = "float32" if stack.itemsize <= 2 or dtype == "float32" else "float64"
    kept = {"min": dtype, "max": dtype, "sum": "int64" if "int" in dtype else real}
    expected = {name: [reduction(exact)] for name, reduction in REDUCTIONS.items()}
    expected["difference"] = np.diff(exact, axis=0)
    expected["background"], background = [], exact[0]
    for frame in exact[1:]:
        expected["background"].append(frame - background)
        background = background + 0.05 * (frame - background)
    for operation, frames in expected.items():
        found = combined(stack, operation=operation)
        assert found.dtype == kept.get(operation, real)
        assert_close(found, frames)


@pytest.mark.parametrize("operation", REDUCTIONS)
@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_groups_and_windows_leave_invalid_values_out(combined, operation, dtype):
    """The first frames have no invalid cell; then come masks and ranges, or NaN and infinities."""
    stack = stack_of(dtype, 23)
    masks = np.random.default_rng(1).random(stack.shape) < 0.5
    masks[:3] = masks[15:] = False
    frames = [
        MarkedBuffer(frame, invalid=mask_fields(mask) | {"valid-max": 90.0})
        if mask.any()
        else frame
        for frame, mask in zip(stack, masks, strict=True)
    ]
    masks[3:15] |= stack[3:15] > 90
    if dtype == "float32":
        frames = np.where(
            masks, np.resize(np.float32([np.nan, np.inf, -np.inf]), stack.shape), stack
        )
    exact, reduction = np.where(masks, np.nan, stack.astype(float)), REDUCTIONS[operation]
    assert_close(
        combined(frames, operation=operation, frames=4),
        [reduction(exact[first : first + 4]) for first in range(0, 23, 4)],
    )
    for length in (1, 4, 5, 0):
        assert_close(
            combined(frames, operation=operation, frames=length, sliding="true"),
            [reduction(window) for window in windows(exact, length or 23)],
        )


def test_comparisons_skip_invalid_values(combined):
    stream = column([99, 10, 99, 20, 23], "uint8")
    found = combined(stream, operation="difference", valid_max=50, type="int16")
    assert found.ravel().tolist() == [None, None, None, 3]
    found = combined(stream, operation="background", valid_max=50, alpha=0.5)
    assert found.ravel().tolist() == [None, None, 10, 8]


def test_the_sample_variance_needs_two_values(combined):
    found = combined(column([1, 3, 8], "uint8"), operation="variance", sliding="true", ddof=1)
    assert found.ravel().tolist() == [None, 2, 13]


@pytest.mark.parametrize(
    ("dtype", "level"),
    [
        ("uint16", 65500),
        ("float32", 16e6),
        ("uint32", 4e9),
        ("float64", 9e15),
        ("uint64", 2**64 - 99),
    ],
)
def test_the_variance_keeps_its_digits(combined, dtype, level):
    """Also after a leap, and after a value far from the rest has left the window."""
    values = [3, 1, 2] + [int(level) + n for n in (4, 0, 7, 7, 7, 7, 1, 9, 2)] + [0, 5, 5, 6, 4]
    stream = column(values, dtype)
    found = combined(stream, operation="variance", sliding="true", frames=4, type="float64")
    expected = [statistics.pvariance(map(Fraction, window)) for window in windows(values, 4)]
    np.testing.assert_allclose(found.ravel(), np.array(expected, float), 1e-15)
    whole = combined(stream[3:12], operation="variance", type="float64")
    assert whole.item() == pytest.approx(statistics.pvariance(values[3:12]), 1e-15)


def test_a_window_of_floats_does_not_drift(combined):
    """Every sum is that of its own frames, rounded once, whatever came before."""
    random = np.random.default_rng(2)
    stack = random.normal(size=(120, 1, 8)) * 10.0 ** random.integers(-150, 150, (120, 1, 8))
    stack[-9:] = 0
    found = combined(stack, operation="sum", sliding="true", frames=5)
    exact = np.vectorize(Fraction)(stack)
    assert found.tolist() == [window.sum(0).astype(float).tolist() for window in windows(exact, 5)]


def test_an_overflow_leaves_the_window(combined):
    stream = column([1e308, 1e308, 1, 2, 3], "float64")
    found = combined(stream, operation="sum", sliding="true", frames=2)
    assert found.ravel().tolist() == [1e308, None, 1e308, 3, 5]


def test_sums_of_integers_are_exact_or_invalid(combined):
    stream = column([2**63 - 2, 1, 1, -(2**63)], "int64")
    found = combined(stream, operation="sum", sliding="true")
    assert found.ravel().tolist() == [2**63 - 2, 2**63 - 1, None, 0]
    found = combined(column([200, 55, 1], "uint8"), operation="sum", sliding="true", type="uint8")
    assert found.ravel().tolist() == [200, 255, None]


@pytest.mark.parametrize("window", ["", "frames=36000"])
def test_a_sum_of_pixels_passes_32_bits(window):
    source = f"videotestsrc num-buffers=36100 pattern=white ! {video_caps('GRAY16_LE', 2, 1)}"
    summing = f"cudatemporal backend=cpu frames-in-flight=1 operation=sum sliding=true {window}"
    last = "cudatemporal backend=cpu frames-in-flight=1 operation=max"
    (white,) = run(f"{source.replace('36100', '1')} ! {SINK}").frames
    (found,) = run(f"{source} ! {summing} ! {last} ! {SINK}").frames
    assert found.array[0, 0] == int(white.array[0, 0]) * (36000 if window else 36100) > 2**31


def test_an_output_has_the_time_and_number_of_its_last_frame(element):
    frames = [
        Buffer(frame, pts=i * TICK, duration=TICK, rois=[Roi("box", i, 0, 0, 2, 2)])
        for i, frame in enumerate(stack_of("uint8"))
    ]
    found = process(
        f"cudareduce backend=cpu ! {element(frames=3)} ! cudareduce backend=cpu", frames
    )
    for frame, last in zip(found, [2, 5, 6], strict=True):
        assert (frame.pts, frame.duration, frame.rois[0].id) == (last * TICK, TICK, last)
        assert [record["frame"] for record in frame.records] == [last, last]


@pytest.mark.parametrize(
    ("properties", "downstream", "rate"),
    [
        ({}, "", "0/1"),
        ({"frames": 4}, "", "15/2"),
        ({"frames": 4}, ",framerate=25/1", "25/1"),
        ({"frames": 4, "sliding": "true"}, "", "30/1"),
        ({"operation": "difference"}, "", "30/1"),
    ],
)
def test_the_frame_rate(element, properties, downstream, rate):
    caps = f"application/x-matrix{downstream}"
    frames = run(f"videotestsrc num-buffers=4 ! {element(**properties)} ! {caps} ! {SINK}").frames
    assert f"framerate=(fraction){rate}" in frames[0].caps_text


def test_a_new_size_first_gives_what_was_gathered(element):
    small, large = stack_of("uint8", 3, (4, 4)), stack_of("uint8", 2, (4, 8))
    caps = video_caps("GRAY8", 8, 4)
    cropped = [Buffer(frame, caps, crop=(1, 1, 5, 2)) for frame in large]
    found = process(element(operation="sum"), [*small, *large, *cropped])
    expected = [small.sum(0), large.sum(0), large.sum(0)[1:3, 1:6]]
    assert [frame.array.tolist() for frame in found] == [sums.tolist() for sums in expected]


def test_a_flush_starts_afresh(element):
    one = np.ones((1, 1), np.uint8)
    with Pipeline.around(element(operation="sum", sliding="true", frames=3)) as pipeline:
        for _ in range(2):
            for _ in range(4):
                pipeline.push(one)
            assert [pipeline.pull().array.item() for _ in range(4)] == [1, 2, 3, 3]
            pipeline.flush()


def test_what_the_state_depends_on_waits_for_the_next_start(element):
    stream = column([4, 8, 20], "uint8")
    with Pipeline.around(element(sliding="true", frames=2)) as pipeline:
        pipeline.push(stream[0])
        assert pipeline.pull().array.item() == 4
        pipeline.set("e", operation="variance", frames=50, type="int16")
        for frame in stream[1:]:
            pipeline.push(frame)
        assert [(f.array.item(), f.array.dtype) for f in pipeline.finish()] == [
            (6, "i2"),
            (14, "i2"),
        ]


def test_one_component_of_colour(element):
    stack = stack_of("uint8", 3, (6, 8, 3))
    frames = [Buffer(frame, video_caps("RGB", 8, 6)) for frame in stack]
    (found,) = process(element(operation="max", component=1), frames)
    assert found.array.tolist() == stack[..., 1].max(0).tolist()


def test_a_window_that_cannot_fit_is_refused_with_its_size(element):
    with pytest.raises(PipelineError, match=r"window of 2000000000 frames needs 4456448\.\d+ GB"):
        process(element(sliding="true", frames=2 * 10**9), [np.zeros((1024, 1024), np.uint16)])


def test_a_comparison_refuses_frames(element):
    with pytest.raises(PipelineError, match=r"operation=difference .* frames=3"):
        process(element(operation="difference", frames=3), stack_of("uint8"))


@pytest.mark.parametrize("suffix", ["npy", "tif", "h5"])
@pytest.mark.parametrize(
    ("operation", "role"), [("mean", "dark"), ("min", "dark"), ("sum", "gain")]
)
def test_cudamap_takes_a_saved_result_with_its_invalid_cells(
    element, backend, tmp_path, suffix, operation, role
):
    stack, path = stack_of("uint16"), tmp_path / f"result.{suffix}"
    stack[:, 2, 3] = stack[1, 0, 0] = 1000
    first = element(operation=operation, valid_max=500)
    with Pipeline(f"{SOURCE} ! {first} ! matrixfilesink location={path}") as pipeline:
        for frame in stack:
            pipeline.push(frame)
        pipeline.finish()
    result = REDUCTIONS[operation](np.where(stack > 500, np.nan, stack))
    (found,) = process(launch_text("cudamap", backend, **{role: path}), stack[:1])
    expected = stack[0] - result if role == "dark" else stack[0] * result
    np.testing.assert_allclose(found.array, expected, 1e-6, 1e-5)
