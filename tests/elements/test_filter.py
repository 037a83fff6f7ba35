"""cudafilter, against scipy.ndimage."""

import numpy as np
import pytest
from scipy import ndimage

from support import Buffer, Pipeline, PipelineError, Roi, measure, process, quote, video_caps
from support.expected import TYPES
from support.invalid import MarkedBuffer, MarkWatch, mask_fields

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, on NaN

SHAPES = [(1, 1), (1, 9), (7, 1), (2, 3), (37, 131)]
LINEAR = {
    "": lambda a: ndimage.gaussian_filter(a, 1),
    "sigma=0": lambda a: a,
    "sigma=2": lambda a: ndimage.gaussian_filter(a, 2),
    "sigma=3.9": lambda a: ndimage.gaussian_filter(a, 3.9),
    "sigma=20": lambda a: ndimage.gaussian_filter(a, 20),
    "filter=box": lambda a: ndimage.uniform_filter(a, 3),
    "filter=box size=4": lambda a: ndimage.uniform_filter(a, 4),
    "filter=box size=50": lambda a: ndimage.uniform_filter(a, 50),
    "filter=laplacian": ndimage.laplace,
    "filter=sobel": lambda a: np.hypot(ndimage.sobel(a, 0), ndimage.sobel(a, 1)),
}


def noise(shape, dtype, seed=0):
    """Over the whole range of an integer type."""
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return rng.normal(0, 1000, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def every_frame(shapes=SHAPES):
    """Each type at the last shape, and two types at the others."""
    frames = [noise(shapes[-1], dtype) for dtype in TYPES]
    return frames + [noise(shape, dtype) for shape in shapes[:-1] for dtype in ("u2", "f8")]


def filtered(backend, settings, items):
    """The array that comes out for each item, and its invalid cells."""
    with Pipeline.around(f"cudafilter backend={backend} {settings}") as pipeline:
        watch = MarkWatch(pipeline)
        for item in items:
            pipeline.push(item)
        frames = pipeline.finish()
    assert len(frames) == len(items)
    return [(f.array, marks.cells(f.array)) for f, marks in zip(frames, watch, strict=True)]


def assert_near(got, wanted, frame):
    narrow = frame.itemsize <= 2 or frame.dtype == np.float32
    assert got.dtype == (np.float32 if narrow else np.float64)
    size = np.abs(frame[np.isfinite(frame)].astype(float)).max()
    np.testing.assert_allclose(got, wanted, 0, (2e-6 if narrow else 1e-13) * size)


def mirrored(frame, height, width):
    """Each cell's window. SciPy's own mirror fails where that is many times the frame."""
    margins = [(side // 2, (side - 1) // 2) for side in (height, width)]
    padded = np.pad(frame, margins, "symmetric")
    return np.lib.stride_tricks.sliding_window_view(padded, (height, width))


@pytest.mark.parametrize("settings", LINEAR)
def test_linear_filters_equal_scipy(backend, settings):
    frames = every_frame()
    for frame, (got, _) in zip(frames, filtered(backend, settings, frames), strict=True):
        assert_near(got, LINEAR[settings](frame.astype(float)), frame)


def test_the_widest_gaussian(backend):
    frame = noise((3, 40), "u2")
    [(got, _)] = filtered(backend, "sigma=256", [frame])
    assert_near(got, ndimage.gaussian_filter(frame.astype(float), 256), frame)


@pytest.mark.parametrize("size", [3, 5, 7])
def test_the_median_is_exact_and_keeps_the_type(backend, size):
    frames = every_frame()
    results = filtered(backend, f"filter=median size={size}", frames)
    for frame, (got, _) in zip(frames, results, strict=True):
        # By ranks, since SciPy compares doubles.
        values, ranks = np.unique(frame, return_inverse=True)
        assert got.dtype == frame.dtype
        assert np.array_equal(got, values[ndimage.median_filter(ranks.reshape(frame.shape), size)])


@pytest.mark.parametrize("shape", [(1, 1), (3, 3), (2, 4), (1, 21), (9, 1), (16, 35)])
def test_a_kernel_is_correlated(backend, tmp_path, shape):
    kernel = noise(shape, "f8", 1)
    kernel /= np.abs(kernel).sum()
    np.save(tmp_path / "kernel.npy", kernel)
    frames = every_frame()
    results = filtered(backend, f"filter=kernel kernel={quote(tmp_path / 'kernel.npy')}", frames)
    for frame, (got, _) in zip(frames, results, strict=True):
        numbers = frame.astype(float)
        assert_near(got, np.einsum("yxvu,vu->yx", mirrored(numbers, *shape), kernel), frame)
        if frame.shape == SHAPES[-1]:
            assert_near(got, ndimage.correlate(numbers, kernel), frame)


def test_a_typed_kernel_chooses_the_filter(backend, tmp_path):
    (tmp_path / "shift.txt").write_text("0 0 0\n0 0 2\n0 0 0\n")
    frame = np.array([[1, 2, np.nan, 4]], "f4")
    [(got, _)] = filtered(backend, f"kernel={quote(tmp_path / 'shift.txt')}", [frame])
    np.testing.assert_array_equal(got, [[4, np.nan, 8, 8]])


def test_a_high_level_costs_the_derivatives_no_digits(backend):
    frame = (2**23 + noise((9, 9), "u1").astype(int)).astype("f4")
    [(got, _)] = filtered(backend, "filter=laplacian", [frame])
    assert np.array_equal(got, ndimage.laplace(frame.astype(float)))


def test_gradients_whose_squares_would_overflow_or_vanish(backend):
    scales = [("f4", 1e30), ("f4", 1e-30), ("f8", 1e300), ("f8", 1e-300)]
    frames = [(noise((5, 5), "f8") * scale).astype(dtype) for dtype, scale in scales]
    for frame, (got, _) in zip(frames, filtered(backend, "filter=sobel", frames), strict=True):
        assert_near(got, LINEAR["filter=sobel"](frame.astype(float)), frame)


def blocks(frame, size):
    height, width = (side // size for side in frame.shape)
    return frame[: height * size, : width * size].reshape(height, size, width, size)


@pytest.mark.parametrize("size", [1, 2, 3, 4, 16, 17])
def test_bins_are_exact_sums(backend, size):
    frames = every_frame([(size, size), (37, 131)])
    frames += [noise((41, 1120), dtype) for dtype in ("u1", "u2", "i2", "f4")]  # aligned rows
    results = filtered(backend, f"filter=bin size={size}", frames)
    for frame, (got, invalid) in zip(frames, results, strict=True):
        wanted = blocks(frame, size).astype(object).sum((1, 3))
        assert not invalid.any()
        if frame.dtype.kind == "f":
            assert_near(got, wanted.astype(float), frame * np.array(size, frame.dtype))
        elif frame.itemsize == 8:
            assert np.array_equal(got, wanted.astype(float))
        else:
            width = frame.itemsize * (4 if frame.itemsize == 1 and size > 16 else 2)
            assert got.dtype == f"{frame.dtype.kind}{width}"
            assert np.array_equal(got, wanted)


@pytest.mark.parametrize(("dtype", "size"), [("u1", 16), ("i1", 16), ("u2", 256), ("i2", 256)])
def test_the_fullest_bins_are_valid(backend, dtype, size):
    limits = np.iinfo(dtype)
    frame = np.tile(np.repeat([limits.min, limits.max, 1], size).astype(dtype), (size, 1))
    mask = frame == 1
    item = MarkedBuffer(frame, invalid=mask_fields(mask))
    [(got, invalid)] = filtered(backend, f"filter=bin size={size}", [item])
    assert got[0, :2].tolist() == [limits.min * size**2, limits.max * size**2]
    assert invalid.tolist() == [[False, False, True]]


def spoiled():
    """Buffers with each kind of invalid cell, and their values with NaN for those."""
    rng = np.random.default_rng(2)
    values, mask = rng.integers(0, 100, (21, 140)), rng.random((21, 140)) < 0.05
    mask[:9, :9] = mask[12:, 115:130] = True
    beyond = np.where(mask, 120, values)
    items = [
        MarkedBuffer(values.astype("u2"), invalid=mask_fields(mask)),
        MarkedBuffer(beyond.astype("i4"), invalid={"valid-max": 99.0}),
        MarkedBuffer(values.astype("i1"), invalid={"valid-min": 0.0, **mask_fields(mask)}),
        np.where(mask, rng.choice([np.nan, np.inf, -np.inf], mask.shape), values).astype("f4"),
    ]
    return items, np.where(mask, np.nan, values)


def assert_spoiled_gives(backend, settings, expected):
    items, values = spoiled()
    wanted = expected(values)
    for got, invalid in filtered(backend, settings, items):
        assert np.array_equal(invalid, np.isnan(wanted))
        rounded = wanted if got.dtype.kind == "f" else np.rint(wanted)
        np.testing.assert_allclose(got[~invalid], rounded[~invalid], 2e-6)


@pytest.mark.parametrize("settings", ["", "sigma=3.9", "filter=box size=4", "filter=box size=50"])
def test_smoothing_weighs_only_valid_cells(backend, settings):
    def expected(values):
        smooth, valid = LINEAR[settings], np.isfinite(values)
        return np.where(valid, smooth(np.nan_to_num(values)) / smooth(valid * 1.0), np.nan)

    assert_spoiled_gives(backend, settings, expected)


@pytest.mark.parametrize("size", [3, 5, 7])
def test_the_median_is_that_of_the_valid_cells(backend, size):
    def expected(values):
        return np.nanmedian(mirrored(values, size, size), (2, 3)) + 0 * values

    assert_spoiled_gives(backend, f"filter=median size={size}", expected)


@pytest.mark.parametrize("settings", ["filter=laplacian", "filter=sobel", "filter=bin size=3"])
def test_one_invalid_input_makes_the_output_invalid(backend, settings):
    expected = LINEAR.get(settings, lambda values: blocks(values, 3).sum((1, 3)))
    assert_spoiled_gives(backend, settings, expected)


@pytest.mark.parametrize("size", [3, 5, 7])
def test_repair_replaces_the_invalid_cells_that_have_a_valid_neighbour(backend, size):
    def expected(values):
        medians = ndimage.generic_filter(values, median, size, mode="constant", cval=np.nan)
        return np.where(np.isnan(values), medians, values)

    def median(window):
        return np.nanmedian(window) if np.isnan(window[len(window) // 2]) else 0

    assert_spoiled_gives(backend, f"filter=repair size={size}", expected)


def test_repair_takes_the_cells_that_its_properties_name(backend, tmp_path):
    np.save(tmp_path / "dead.npy", np.array([[0, 0, 0, 1, 0]], "u1"))
    frame = np.array([[10, 255, 20, 0, 40]], "u1")
    settings = f"filter=repair valid-max=254 exclude={quote(tmp_path / 'dead.npy')}"
    [(got, invalid)] = filtered(backend, settings, [frame])
    assert got.tolist() == [[10, 15, 20, 30, 40]]
    assert not invalid.any()
    assert np.array_equal(filtered(backend, "filter=repair", [frame])[0][0], frame)


def test_invalid_bins_are_not_measured(backend):
    frame = np.array([[1, 2, 3, 9], [1, 2, 3, 4]], "u2")
    elements = f"cudafilter backend={backend} filter=bin size=2 valid-max=8 ! cudareduce"
    [record] = measure(f"{elements} backend={backend}", [frame])
    assert (record["count"], record["sum"]) == (1, 6)


def test_a_component_is_binned_with_its_regions(backend):
    luma, u, v = noise((12, 16), "u1"), noise((6, 8), "u1", 1), noise((6, 8), "u1", 2)
    planes = luma.tobytes() + u.tobytes() + v.tobytes()
    item = Buffer(planes, video_caps("I420", 16, 12), rois=[Roi("spot", 1, 5, 4, 4, 4)])
    [frame] = process(f"cudafilter backend={backend} filter=bin size=2 component=2", [item])
    assert np.array_equal(frame.array, blocks(v, 2).sum((1, 3)))
    assert frame.rois == [Roi("spot", 1, 1, 1, 2, 1)]


def test_a_cropped_frame_is_mirrored_at_the_crop(backend):
    frame = noise((9, 28), "u2")
    layout = {"strides": [56], "size": (28, 9), "crop": (3, 2, 17, 5)}
    item = Buffer(frame.astype(">u2").tobytes(), video_caps("GRAY16_BE", 17, 5), **layout)
    [got] = process(f"cudafilter backend={backend} filter=median", [item])
    assert np.array_equal(got.array, ndimage.median_filter(frame[2:7, 3:20], 3))


def test_the_filter_changes_between_frames(backend):
    frame = noise((10, 12), "u1")
    with Pipeline.around(f"cudafilter name=e backend={backend} sigma=2") as pipeline:
        for settings, wanted in [
            ({}, LINEAR["sigma=2"](frame.astype(float))),
            ({"filter": "bin", "size": 2}, blocks(frame, 2).sum((1, 3))),
            ({"filter": "median", "size": 5}, ndimage.median_filter(frame, 5)),
        ]:
            pipeline.set("e", **settings)
            pipeline.push(frame)
            np.testing.assert_allclose(pipeline.pull().array, wanted, 2e-6)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("sigma=257", "sigma must be from 0 to 256, not 257"),
        ("sigma=-1", "sigma must be from 0 to 256, not -1"),
        ("filter=median size=4", "size of 3, 5 or 7, not 4"),
        ("filter=repair size=9", "size of 3, 5 or 7, not 9"),
        ("filter=box size=0", "size from 1 to 2049, not 0"),
        ("filter=box size=2050", "size from 1 to 2049, not 2050"),
        ("filter=bin size=257", "size from 1 to 256, not 257"),
        ("filter=bin size=5", "A frame of 6x4 .* holds no bin of 5x5"),
        ("filter=kernel", "needs a file in the property kernel"),
        ("size=5", "filter=gaussian takes no size"),
        ("filter=box sigma=2", "filter=box takes no sigma"),
        ("filter=sobel kernel={folder}/good.npy", "filter=sobel takes no kernel"),
        ("kernel={folder}/missing.npy", "The kernel: .*missing.npy"),
        ("kernel={folder}/large.npy", "it is 256x1, but may be at most 255x255"),
        ("kernel={folder}/nan.npy", "cell at x=1, y=0 is not a finite number"),
        ("kernel={folder}/stack.npy", "holds 2 frames"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(tmp_path, settings, cause):
    kernels = {"good": [[1]], "large": [[1] * 256], "nan": [[1, np.nan]], "stack": [[[1]], [[1]]]}
    for name, kernel in kernels.items():
        np.save(tmp_path / f"{name}.npy", np.array(kernel, float))
    with pytest.raises(PipelineError, match=cause):
        filtered("cpu", settings.format(folder=tmp_path), [noise((4, 6), "u1")])
