"""cudamap, against NumPy and Python's integers."""

import numpy as np
import pytest

from support import SINK, SOURCE, Buffer, Pipeline, PipelineError, Roi, process, run, video_caps
from support.expected import TYPES, launch_text
from support.layouts import (
    LAYOUTS,
    cases,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, on NaN and overflow

INTEGERS = [name for name in TYPES if "int" in name]
TENSOR = "other/tensors,format=static,num_tensors=1,framerate=30/1"


@pytest.fixture
def element(backend):
    return lambda **properties: launch_text("cudamap", backend, name="e", **properties)


@pytest.fixture
def mapped(element):
    return lambda frame, **properties: process(element(**properties), [frame])[0].array


def any_bits(dtype, count, seed=0):
    """One row: random bits, the type's extremes, and the small numbers around 0."""
    dtype = np.dtype(dtype)
    cells = np.frombuffer(np.random.default_rng(seed).bytes(count * dtype.itemsize), dtype)
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    special = [limits.min, limits.max]
    if dtype.kind == "f":
        special += [np.nan, np.inf, -np.inf, -0.0, 0.5, 1.5, 2.5, -0.5, limits.smallest_subnormal]
    small = np.arange(-130, 130).astype(dtype)
    return np.concatenate([np.array(special, dtype), small, cells])[None]


def converted(values, dtype):
    """From Python's numbers, which are exact."""
    dtype, numbers = np.dtype(dtype), np.asarray(values).ravel().tolist()
    if dtype.kind == "f":
        return np.asarray(values).astype(dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    whole = [0 if x != x else round(min(max(x, low), high)) for x in numbers]
    return np.array(whole, dtype).reshape(np.shape(values))


def assert_bits(found, expected, context=""):
    """Any NaN stands for any other; the sign of a zero counts."""
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), context
    bits = f"u{found.itemsize}"
    differs = (found.view(bits) != expected.view(bits)) & ~(np.isnan(found) & np.isnan(expected))
    assert not differs.any(), f"{context}: {found[differs][:3]} for {expected[differs][:3]}"


def step_through(pipeline, frame, **properties):
    pipeline.set("e", **properties)
    pipeline.push(frame)
    return pipeline.pull().array


@pytest.mark.parametrize(
    ("dtype", "value", "modulus", "expected"),
    [
        ("int32", -7, 5, 3),
        ("float32", -7, 5, 3),
        ("int32", 421123111, 2, 1),
        ("float64", 49, 49, 0),
        ("float32", 1e9, 7, 6),
        ("float64", -28026395140952080, 3, 2),
        ("int64", -1, 2**61 - 1, 2**61 - 2),
        ("uint64", 2**64 - 1, " 2305843009213693951.0 ", 7),
        ("int64", 2**53 + 1, "1e3", 993),
        ("uint8", 13, "010", 3),
        ("int8", -7, 0, -7),
    ],
)
def test_remainders_known_on_paper(mapped, dtype, value, modulus, expected):
    assert_bits(
        mapped(np.full((3, 5), value, dtype), modulus=modulus), np.full((3, 5), expected, dtype)
    )


def hard_dividends(modulus, rng):
    """Multiples of the modulus of every size with their neighbours, and any bits at all."""
    quotients = np.rint(rng.uniform(-1, 1, 1500) * 2.0 ** rng.integers(0, 60, 1500))
    multiples = np.concatenate([quotients, quotients + 0.5]) * modulus
    around = [multiples, np.nextafter(multiples, np.inf), np.nextafter(multiples, -np.inf)]
    return np.concatenate([*around, any_bits("float64", 1500, rng.integers(2**32))[0]])[None]


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
@pytest.mark.parametrize("seed", range(2))
def test_the_remainder_is_numpys_bit_for_bit(element, dtype, seed):
    rng = np.random.default_rng(seed)
    moduli = [1.0, 3.0, 49.0, 0.1, np.pi, 2.0**61, 1e300, 1.7e308, 5e-324, 3e-310, 2.0**-1022]
    moduli += [
        *rng.uniform(0, 1, 15) * 2.0 ** rng.integers(-70, 70, 15),
        *rng.integers(2, 2**40, 6),
    ]
    with Pipeline.around(element()) as pipeline:
        for modulus in map(float, moduli):
            frame = hard_dividends(modulus, rng).astype(dtype)
            found = step_through(pipeline, frame, modulus=repr(modulus), type=dtype)
            assert_bits(found, np.mod(frame.astype(float), modulus).astype(dtype), modulus)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_a_whole_modulus_is_exact(element, dtype):
    rng = np.random.default_rng(1)
    moduli = [1, 2, 3, 255, 256, 65521, 2**31, 2**32 - 1, 2**32, 2**61 - 1, 2**63, 2**64 - 1]
    moduli += [int(rng.integers(1, 2**bits)) for bits in range(3, 64, 6)]
    with Pipeline.around(element()) as pipeline:
        for modulus in moduli:
            near = [k * modulus + d for k in (-3, -1, 1, 2, 1000) for d in (-1, 0, 1)]
            frame = np.hstack([any_bits(dtype, 700), converted(np.array([near], object), dtype)])
            expected = converted(frame.astype(object) % modulus, dtype)
            found = step_through(pipeline, frame, modulus=modulus, type=dtype)
            assert_bits(found, expected, modulus)
            found = step_through(pipeline, frame, type="auto")
            assert found.tolist() == (frame.astype(object) % modulus).tolist(), modulus


@pytest.mark.parametrize("dtype", TYPES)
def test_every_conversion_rounds_to_even_and_saturates(element, dtype):
    frame = any_bits(dtype, 500)
    with Pipeline.around(element()) as pipeline:
        for other in TYPES:
            assert_bits(step_through(pipeline, frame, type=other), converted(frame, other), other)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("correction", ["float32", "float64", "int16"])
def test_all_steps_in_their_order(element, save, dtype, correction):
    rng = np.random.default_rng(3)
    frame = any_bits(dtype, 1200)[0, :1419].reshape(33, 43)
    darks, gain = (
        rng.uniform(1, 99, shape).astype(correction) for shape in ((3, 33, 43), (33, 43))
    )
    exact = (frame.astype(float) - darks.mean(axis=0, dtype=float)) * gain * 0.3 + 0.7
    steps = {
        "dark": save(darks, "dark.npy"),
        "gain": save(gain, "gain.npy"),
        "scale": 0.3,
        "offset": 0.7,
    }
    with Pipeline.around(element(**steps)) as pipeline:
        assert_bits(step_through(pipeline, frame, type="float64"), exact)
        found = step_through(pipeline, frame, modulus=700.25, min=10.5, max=600)
        assert_bits(found, np.clip(np.mod(exact, 700.25), 10.5, 600))
        assert_bits(step_through(pipeline, frame, type="uint8"), converted(found, "uint8"))


@pytest.mark.parametrize("dtype", TYPES)
def test_the_automatic_type(element, save, dtype):
    frame, wide = np.ones((1, 2), dtype), np.result_type(dtype, np.float32)
    ones = save(np.ones((1, 2)), "ones.npy")
    off = {"dark": None, "gain": None, "scale": 1, "offset": 0, "modulus": None}
    with Pipeline.around(element(min=-0.5, max=9.5)) as pipeline:
        for step, value in zip(off, (ones, ones, 2, 1, 2.5)):
            assert step_through(pipeline, frame, **{**off, step: value}).dtype == wide, step
        assert step_through(pipeline, frame, **{**off, "modulus": 7}).dtype == dtype


@pytest.mark.parametrize(
    ("dtype", "values", "steps", "result", "expected"),
    [
        ("int8", [-7, 5], {"modulus": 251}, "uint8", [244, 5]),
        ("int8", [-7, 5], {"modulus": 128}, "int8", [121, 5]),
        ("int8", [-7, 5], {"modulus": 251, "max": 127}, "int8", [127, 5]),
        ("int8", [-7, 5], {"modulus": 65537}, "uint32", [65530, 5]),
        ("uint8", [7, 255], {"modulus": 65537}, "uint8", [7, 255]),
        ("int64", [-1, 5], {"modulus": 2**64 - 1}, "uint64", [2**64 - 2, 5]),
        ("float16", [-1, 5], {"modulus": 100000}, "float32", [99999, 5]),
        ("float32", [-1, 5], {"modulus": 2**32}, "float64", [2**32 - 1, 5]),
        ("uint8", [0, 6], {"offset": -1, "modulus": 2**32}, "float64", [2**32 - 1, 5]),
        ("uint8", [1, 255], {"min": 300}, "uint16", [300, 300]),
        ("uint16", [1, 255], {"max": -5}, "int16", [-5, -5]),
        ("int32", [1, 255], {"min": 1e30}, "float64", [1e30, 1e30]),
        ("uint8", [1, 255], {"min": -300, "max": 300.5}, "uint8", [1, 255]),
        ("uint8", [1, 255], {"min": 2.5}, "float32", [2.5, 255]),
        ("uint8", [1, 255], {"min": 2.25, "max": 2.75}, "float32", [2.25, 2.75]),
        ("int32", [1 - 2**31, 9], {"max": 0.5}, "float64", [1 - 2**31, 0.5]),
        ("int64", [-9, 9], {"min": 0, "max": 0.5}, "float64", [0, 0.5]),
        ("float16", [1, 2], {"min": 1e5}, "float32", [1e5, 1e5]),
        ("float32", [1, 2], {"max": -1e40}, "float64", [-1e40, -1e40]),
        ("uint16", [1, 2], {"offset": 1e9}, "float64", [1e9 + 1, 1e9 + 2]),
        ("uint16", [1, 2], {"scale": 1e39}, "float64", [1e39, 2e39]),
        ("float32", [1, 2], {"scale": 1e-50}, "float64", [1e-50, 2e-50]),
    ],
)
def test_the_automatic_type_holds_the_results(mapped, dtype, values, steps, result, expected):
    assert_bits(mapped(np.array([values], dtype), **steps), np.array([expected], result))


def test_a_clamp_leaves_64_bit_integers_whole(mapped):
    frame = np.array([[-(2**63), -5, 2**53 + 1, 2**62 - 1, 2**62 + 1]], np.int64)
    expected = np.array([[-2, -2, 2**53 + 1, 2**62 - 1, 2**62]], np.int64)
    assert_bits(mapped(frame, min=-2.5, max=2.0**62), expected)


def test_every_cell_is_written_whatever_the_size(element):
    with Pipeline.around(element(modulus=7, type="int16")) as pipeline:
        for shape in [(1, 1), (1, 3), (5, 1), (7, 9), (1, 2049), (2047, 1), (611, 613)]:
            frame = np.arange(1, 1 + np.prod(shape), dtype=np.uint32).reshape(shape)
            assert_bits(step_through(pipeline, frame), (frame % 7).astype(np.int16), shape)


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_component_of_every_format(element, name):
    buffers = list(cases(name))
    with Pipeline.around(f"{element()} ! application/x-matrix") as pipeline:
        for index, part in enumerate(LAYOUTS[name].components):
            for case, (buffer, picture, x, y) in enumerate(buffers):
                found = step_through(pipeline, buffer, component=index)
                assert_bits(found, picture.component(part, x, y), f"{part} of case {case}")


@pytest.mark.parametrize("name", ["I420", "YUY2", "P010_10LE"])
def test_the_automatic_component_is_the_luma(element, name):
    buffer, picture, x, y = next(iter(cases(name)))
    [frame] = process(f"{element()} ! application/x-matrix", [buffer])
    assert_bits(frame.array, picture.component(LAYOUTS[name].components[0], x, y))


@pytest.mark.parametrize("before", ["identity", "videoconvert"])
def test_rgb_is_refused_until_a_component_is_named(element, before):
    green = Buffer(bytes([0, 200, 0] * 4), video_caps("RGB", 4, 1))
    with pytest.raises(PipelineError, match="set component to 0 for red, 1 for green"):
        process(f"{before} ! {element()}", [green])
    assert process(f"{before} ! {element(component=1)}", [green])[0].array.tolist() == [[200] * 4]


@pytest.mark.parametrize("after", ["identity", "video/x-raw", "cudareduce"])
def test_a_source_that_has_the_choice_sends_no_rgb(element, after):
    assert len(run(f"videotestsrc num-buffers=1 ! {element()} ! {after} ! {SINK}").frames) == 1


KINDS = [
    "application/x-matrix,type=uint16,width=7,height=3,framerate=30/1",
    video_caps("GRAY16_LE", 7, 3),
    video_caps("GRAY16_BE", 7, 3),
    f"{TENSOR},types=uint16,dimensions=(string)7:3",
    f"{TENSOR},types=uint16,dimensions=(string)1:7:3:1",
]


@pytest.mark.parametrize("source", KINDS)
@pytest.mark.parametrize("wanted", [*KINDS, None])
def test_it_bridges_every_two_kinds_and_else_keeps_its_inputs(element, source, wanted):
    values = np.arange(1000, 1021, dtype=np.uint16).reshape(3, 7)
    padded = np.pad(values, ((0, 0), (0, int("video" in source))))
    data = padded.astype(">u2" if "_BE" in source else "<u2")
    [frame] = process(f"{element(max=1015)} ! {wanted or 'identity'}", [data], source)
    for word in (wanted or source).replace("(string)", "").split(","):
        field, _, value = word.partition("=")
        assert str(frame.caps[field]) == value if value else frame.caps.name == field
    assert np.array_equal(frame.array.reshape(3, 7), values.clip(max=1015))


def test_a_type_asked_for_downstream_reaches_the_source(element):
    wanted = "application/x-matrix,type=uint16,width=30,height=20"
    [frame] = run(f"videotestsrc num-buffers=1 ! {element()} ! {wanted} ! {SINK}").frames
    assert (frame.array.dtype, frame.array.shape) == (np.uint16, (20, 30))


def test_a_corrected_mosaic_stays_a_mosaic(element):
    caps = "video/x-bayer,format=grbg,width=4,height=2,framerate=0/1"
    [frame] = process(element(offset=-1, type="uint8"), [bytes(range(8))], caps)
    assert (frame.caps["format"], frame.data) == ("grbg", bytes([0, *range(7)]))


def test_a_subsampled_component_has_its_own_aspect_and_regions(element):
    buffer = Buffer(bytes(64), video_caps("Y42B", 8, 4), rois=[Roi("spot", 1, 3, 1, 4, 2)])
    [frame] = process(element(component=1), [buffer])
    assert (frame.caps["format"], frame.caps["pixel-aspect-ratio"]) == ("GRAY8", "2/1")
    assert frame.rois == [Roi("spot", 1, 1, 1, 3, 2)]


@pytest.mark.parametrize(("dtype", "in_place"), [("uint8", True), ("uint16", False)])
def test_it_works_in_place_where_the_type_stays(element, dtype, in_place):
    source = f"videotestsrc num-buffers=3 pattern=gradient ! {video_caps('GRAY8', 16, 40)}"
    with Pipeline(f"{source} ! {element(modulus=5, type=dtype)} ! {SINK}", "ready") as pipeline:
        came, went = pipeline.watch_memory("e", "sink"), pipeline.watch_memory("e", "src")
        pipeline.set_state("playing")
        frames = pipeline.finish()
    assert (came == went) == in_place
    assert_bits(frames[2].array, (run(f"{source} ! {SINK}").frames[2].array % 5).astype(dtype))


def test_a_shared_frame_is_never_rewritten(element):
    frame = np.arange(12, dtype=np.int32).reshape(3, 4)
    other = SINK.replace("name=sink", "name=other async=false")
    text = f"{SOURCE} ! tee name=t t. ! {other} t. ! {element(modulus=5)} ! {SINK} async=false"
    with Pipeline(text) as pipeline:
        assert_bits(step_through(pipeline, frame), frame % 5)
        assert_bits(pipeline.pull("other").array, frame)


@pytest.mark.gpu
def test_correcting_and_then_measuring_is_one_upload(save):
    frame, dark = np.full((48, 64), 10, np.uint16), save(np.full((48, 64), 2.5), "dark.npy")
    chain = (
        launch_text("cudamap", "cuda", name="e", dark=dark) + " ! cudareduce backend=cuda name=r"
    )
    with Pipeline(f"{SOURCE} ! {chain} post-messages=true ! fakesink") as pipeline:
        for _ in range(5):
            pipeline.push(frame)
        pipeline.finish()
        stats = [pipeline.get(name, "stats") for name in "er"]
        assert [message.structure["mean"] for message in pipeline.messages_of("element")] == [
            7.5
        ] * 5
    assert [(each["uploads"], each["downloads"]) for each in stats] == [(5, 0), (0, 0)]


def test_a_file_is_read_again_when_it_is_set_and_after_a_stop(element, save):
    frame = np.full((2, 2), 10, np.float32)
    with Pipeline.around(element(dark=save(frame / 10, "dark.npy"))) as pipeline:
        assert_bits(step_through(pipeline, frame), frame - 1)
        assert_bits(step_through(pipeline, frame, dark=save(frame / 5, "dark.npy")), frame - 2)
        save(frame / 2, "dark.npy")
        assert_bits(step_through(pipeline, frame, min=0), frame - 2)
        pipeline.set_state("null")
        pipeline.set_state("playing")
        assert_bits(step_through(pipeline, frame), frame - 5)
        assert_bits(step_through(pipeline, frame, dark=""), frame)


@pytest.mark.parametrize(
    "modulus", ["-5", "inf", "nan", "1e999", "1e-999", "seven", "5 6", "2,5", "0x10"]
)
def test_a_modulus_that_is_no_positive_number(mapped, modulus):
    with pytest.raises(PipelineError, match=f'modulus must be .* above 0, not "{modulus}"'):
        mapped(np.ones((1, 1)), modulus=modulus)


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"modulus": 2**64}, "modulus of uint8 cells must be below 2\\^64"),
        ({"min": 3, "max": 2}, r"min \(3\) is above max \(2\)"),
        ({"component": 1}, "no component 1"),
        ({"dark": "absent.npy"}, "dark frame.*absent.npy"),
        ({"gain": "absent.npy"}, "gain frame.*absent.npy"),
    ],
)
def test_settings_that_cannot_be_met(mapped, properties, message):
    with pytest.raises(PipelineError, match=message):
        mapped(np.ones((2, 3), np.uint8), **properties)


@pytest.mark.parametrize(
    "slip", [{"modulus": "seven"}, {"min": 9}, {"valid_min": 9}, {"exclude": "absent.npy"}]
)
def test_a_slip_while_playing_changes_nothing(element, slip):
    frame = np.array([[1, 4, 7, 9]], np.float32)
    expected = np.array([[1, 3, 2, np.nan]], np.float32)
    with Pipeline.around(element(modulus=5, max=3, valid_max=8)) as pipeline:
        assert_bits(step_through(pipeline, frame), expected)
        assert_bits(step_through(pipeline, frame, **slip), expected)
        assert len(pipeline.messages_of("warning")) == 1


@pytest.mark.parametrize("role", ["dark", "gain"])
def test_a_correction_frame_of_another_size(mapped, save, role):
    with pytest.raises(PipelineError, match=f"{role} frame.*2x3.*3x2"):
        mapped(np.ones((2, 3)), **{role: save(np.ones((3, 2)))})


def test_a_stack_is_no_gain_frame(mapped, save):
    with pytest.raises(PipelineError, match=r"gain frame.*stack\.npy"):
        mapped(np.ones((2, 3)), gain=save(np.ones((4, 2, 3)), "stack.npy"))
