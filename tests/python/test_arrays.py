"""Arrays of every kind go in, and what comes out is what NumPy computes."""

import weakref

import numpy as np
import pytest

import cudamatrix
from cudamatrix import Element

RANDOM = np.random.default_rng(5)
STACK = RANDOM.integers(0, 200, (5, 7, 9), np.uint16)
SUMS = STACK.sum((1, 2)).tolist()


def reduce(backend, **properties):
    return Element("cudareduce", backend=backend, **properties)


def unaligned(array):
    moved = np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), 1)
    moved[...] = array
    return moved


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


LAYOUTS = {
    "one frame": STACK[0],
    "one cell": STACK[0, :1, :1],
    "one column": STACK[:, :, 2:3],
    "cropped": STACK[:, 1:6, 2:8],
    "every other frame, backward": STACK[::-2],
    "every other column": STACK[:, :, ::2],
    "upside down": STACK[:, ::-1],
    "transposed": STACK.transpose(0, 2, 1),
    "frames between the rows": STACK.transpose(1, 0, 2),
    "Fortran": np.asfortranarray(STACK),
    "one frame repeated": np.broadcast_to(STACK[0], (3, 7, 9)),
    "one row repeated": np.broadcast_to(STACK[0, 0], (7, 9)),
    "byte-swapped": STACK.astype(">u2"),
    "unaligned": unaligned(STACK.astype(np.float64)),
    "read-only": read_only(STACK),
    "bool": STACK > 100,
    "four axes": STACK[:4].reshape(2, 2, 7, 9),
    "four axes, uneven": np.tile(STACK, (3, 1, 1, 1))[:, 1:4],
    "more than a block": RANDOM.integers(0, 9, (3, 700, 2, 5), np.int8),
    **{name: STACK.astype(name) for name in ("int16", "uint32", "uint64", "float16", "float32")},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_any_layout_is_measured_and_turned(name, backend):
    array = LAYOUTS[name]
    before, frames = array.copy(), array.reshape(-1, *array.shape[-2:])
    table = cudamatrix.measure(array, reduce(backend, metrics="stats+profiles"))
    assert table["frame"].tolist() == list(range(len(frames)))
    assert np.array_equal(table["row_sums"], frames.sum(2, np.float64))
    assert np.array_equal(table["col_sums"], frames.sum(1, np.float64))
    turned = cudamatrix.transform(array, f"cudatranspose in-place=false backend={backend}")
    assert np.array_equal(turned, array.T if array.ndim == 2 else frames.transpose(0, 2, 1))
    assert np.array_equal(array, before)


@pytest.mark.filterwarnings("ignore::cudamatrix.PipelineWarning")
def test_an_array_is_never_written(backend):
    square = STACK[0, :, :7].copy()
    turned = cudamatrix.transform(square, f"cudatranspose in-place=true backend={backend}")
    assert np.array_equal(square, STACK[0, :, :7])
    assert np.array_equal(turned, square.T)


@pytest.mark.parametrize("name", ["one frame", "cropped", "read-only", "bool", "four axes, uneven"])
def test_frames_are_read_where_they_lie(name):
    from cudamatrix._arrays import blocks_of

    array = LAYOUTS[name]
    assert next(iter(blocks_of(array, None))).data == array.ctypes.data


def test_frames_of_one_layout_are_told_apart():
    """What was found out about one is used for the next."""
    floats = STACK.astype(np.float64)
    frames = [floats[0], unaligned(floats[1]), floats[2], floats[3].astype(">f8"), floats[4]]
    assert cudamatrix.measure(frames * 2)["sum"].tolist() == SUMS * 2


def test_further_axes_are_columns():
    array = LAYOUTS["more than a block"]
    table = cudamatrix.measure(array)
    assert np.array_equal(array.sum((2, 3))[table["axis_0"], table["axis_1"]], table["sum"])
    assert table["axis_1"].tolist() == list(range(700)) * 3


@pytest.mark.parametrize("dtype", ["uint8", "int64", "uint64", "float32"])
def test_masked_cells_are_left_out_and_come_back(dtype, backend):
    masked = np.ma.masked_greater(STACK.astype(dtype), 150)[:, :, 1:]
    table = cudamatrix.measure(masked, reduce(backend))
    assert table["count"].tolist() == masked.count((1, 2)).tolist()
    assert table["sum"].tolist() == masked.sum((1, 2)).tolist()
    turned = np.ma.masked_invalid(cudamatrix.transform(masked, f"cudatranspose backend={backend}"))
    assert turned.tolist() == masked.transpose(0, 2, 1).tolist()


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32"])
def test_cells_that_an_element_finds_invalid_are_masked(dtype, backend):
    stack = STACK.astype(dtype)
    least = cudamatrix.transform(stack, f"cudamap valid-min=20 valid-max=150 backend={backend}")
    assert least.tolist() == np.ma.masked_outside(stack, 20, 150).tolist()


@pytest.mark.parametrize("colour", ["RGB", "BGR", "BGRA"])
def test_colours(colour, backend):
    pictures = RANDOM.integers(0, 256, (2, 5, 7, len(colour)), np.uint8)
    table = cudamatrix.measure(pictures, reduce(backend), colour=colour[:3])
    assert table["component"].tolist() == list("RGB") * 2
    sums = pictures.sum((1, 2))[:, [colour.index(each) for each in "RGB"]]
    assert table["sum"].tolist() == sums.ravel().tolist()
    turned = cudamatrix.transform(pictures[0], f"cudatranspose backend={backend}", colour=colour)
    assert np.array_equal(turned, pictures[0].transpose(1, 0, 2))


def test_what_may_be_in_colour_must_say():
    narrow = np.ones((2, 5, 3), np.uint8)
    with pytest.raises(cudamatrix.ColourError, match='colour="RGB"'):
        cudamatrix.measure(narrow)
    assert cudamatrix.measure(narrow, colour=False)["sum"].tolist() == [15, 15]
    assert cudamatrix.measure(narrow.astype(float))["sum"].tolist() == [15, 15]
    with pytest.raises(cudamatrix.ColourError, match=r"frames\[\.\.\., 1\]"):
        cudamatrix.measure(narrow.astype(np.uint16), colour="RGB")


@pytest.mark.parametrize(
    ("frames", "kind", "words"),
    [
        (np.ones((2, 2), complex), TypeError, "not complex128"),
        (np.array([["a"]]), TypeError, "not <U1"),
        (np.ones(3), ValueError, "two axes"),
        ([[1, 2], [3, 4]], ValueError, "nested lists"),
        (np.ones((2, 0, 3)), ValueError, "not 0 by 3"),
        (7, TypeError, "not int"),
        (["a.npy", "b.npy"], TypeError, "pattern"),
    ],
)
def test_what_is_no_frame_is_refused(frames, kind, words):
    with pytest.raises(kind, match=words):
        cudamatrix.measure(frames)


def test_no_frames_give_no_rows():
    for nothing in ([], iter([]), STACK[:0]):
        table = cudamatrix.measure(nothing)
        assert (len(table), len(table["mean"]), list(table.records())) == (0, 0, [])
    assert cudamatrix.transform(STACK[:0], "cudatranspose").shape == (0, 9, 7)
    assert len(cudamatrix.transform([], "cudatranspose")) == 0


def refilled():
    one = np.empty_like(STACK[0])
    for frame in STACK:
        one[...] = frame
        yield one
    one[...] = 0


def test_an_iterator_may_refill_one_array(backend):
    elements = f"queue ! cudareduce frames-in-flight=4 backend={backend}"
    assert cudamatrix.measure(refilled(), elements)["sum"].tolist() == SUMS
    held = f"{elements} ! metricsgate field=frame min=4 pre-frames=4"
    assert np.array_equal(cudamatrix.transform(refilled(), held), STACK)
    change = cudamatrix.transform(
        refilled(), f"cudatemporal operation=difference backend={backend}"
    )
    assert np.array_equal(change, np.diff(STACK.astype(int), axis=0))


def test_shapes_and_types_may_change(backend):
    frames = [STACK[0], STACK[1:3, :2], STACK[3] / 2, np.full((1, 1), 2**60 + 1)]
    table = cudamatrix.measure(frames, reduce(backend, metrics="stats+profiles"))
    assert table["frame"].tolist() == [0, 1, 2, 3, 4]
    tops = [STACK[0].max(), *STACK[1:3, :2].max((1, 2)), STACK[3].max() / 2, 2**60 + 1]
    assert table["max"].tolist() == tops
    assert [len(each) for each in table["row_sums"]] == [7, 2, 2, 7, 1]
    with pytest.raises(cudamatrix.Error, match=r"from uint16 \(7, 9\) to uint16 \(2, 9\)"):
        cudamatrix.transform(frames)


def test_an_iterators_exception_comes_through():
    def failing():
        yield STACK[0]
        raise KeyError("of the iterator")

    with pytest.raises(KeyError, match="of the iterator"):
        cudamatrix.measure(failing())


def test_arrays_are_let_go():
    seen = []

    def fresh():
        for frame in STACK:
            assert not any(each() is not None for each in seen[:-1])
            seen.append(weakref.ref(copy := frame.copy()))
            yield copy

    assert cudamatrix.measure(fresh())["sum"].tolist() == SUMS


def test_a_dataset_is_read_in_slices(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        table = cudamatrix.measure(file.create_dataset("a", data=LAYOUTS["more than a block"]))
        assert cudamatrix.measure(file.create_dataset("b", data=STACK[0]))["sum"] == SUMS[0]
    assert np.array_equal(table["sum"], LAYOUTS["more than a block"].sum((2, 3)).ravel())


def test_any_library_can_lend_by_dlpack():
    class Foreign:
        __dlpack__, __dlpack_device__ = STACK[:, ::2].__dlpack__, STACK.__dlpack_device__

    assert cudamatrix.measure(Foreign())["sum"].tolist() == STACK[:, ::2].sum((1, 2)).tolist()
