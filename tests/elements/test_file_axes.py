"""More than three axes, channels and colours, in arrays of any format."""

import numpy as np
import pytest

from support.files import (
    assert_frames,
    npy_bytes,
    piped,
    read,
    read_records,
    refusal,
    sample,
    saved,
)


@pytest.fixture(params=["C", "F", "pipe", "hdf5"])
def store(request, tmp_path_factory):
    """Saves an array in one of the ways that lay its cells out differently."""

    def write(array):
        folder = tmp_path_factory.mktemp("array")
        if request.param == "pipe":
            return piped(folder, npy_bytes(array))
        if request.param != "hdf5":
            return saved(folder, array.copy(request.param))
        with pytest.importorskip("h5py").File(folder / "input", "w") as file:
            file.create_dataset("a", data=array, chunks=True)
        return folder / "input"

    return write


@pytest.mark.parametrize("shape", [(2, 3, 5, 6), (3, 2, 4, 5, 6), (2, 1, 3, 5, 6)], ids=str)
def test_the_leading_axes_count_frames_in_c_order(store, shape):
    array = sample(shape)
    assert_frames(read(store(array), "first-frame=1"), array.reshape(-1, 5, 6)[1:])
    names = [f"axis_{axis}" for axis, size in enumerate(shape[:-2]) if size > 1]
    places = [tuple(record[name] for name in names) for record in read_records(store(array))]
    assert places == list(np.ndindex(*(size for size in shape[:-2] if size > 1)))


def test_three_axes_add_no_field(store):
    assert not {"axis_0", "file"} & set(read_records(store(sample((2, 5, 6))))[0])


def test_four_axes_in_fortran_order_and_larger_than_a_batch(tmp_path):
    array = sample((5, 7, 500, 1000))
    assert_frames(read(saved(tmp_path, array.copy("F"))), array.reshape(-1, 500, 1000))


@pytest.mark.parametrize("shape", [(5, 6, 3), (5, 6, 4), (2, 5, 6, 3), (1, 2, 2, 5, 6, 4)], ids=str)
@pytest.mark.parametrize("dtype", ["u1", ">u2"])
def test_a_last_axis_of_three_or_four_needs_a_word(store, shape, dtype):
    array = sample(shape, dtype)
    assert "2 (blue)" in refusal(store(array))
    assert_frames(read(store(array), "channel=2"), array[..., 2].reshape(-1, 5, 6))
    assert_frames(read(store(array), "frame-axis=0"), array.reshape(-1, *shape[-2:]))


def test_points_are_no_colours_unless_a_channel_is_picked(store):
    points = sample((5, 6, 3), "f4")
    assert_frames(read(store(points)), points)
    assert_frames(read(store(points), "channel=1"), [points[..., 1]])


def test_a_channel_that_is_not_there(store):
    assert "no channel 3, only 0, 1, 2" in refusal(store(sample((5, 6, 3))), "channel=3")
    stack = sample((2, 5, 6))
    assert "no channel 1" in refusal(store(stack), "channel=1")
    assert_frames(read(store(stack), "channel=0"), stack)


def test_frame_axis_is_for_three_axes(store):
    assert "this one has 4" in refusal(store(sample((2, 3, 5, 6))), "frame-axis=1")
