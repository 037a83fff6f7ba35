"""matrixfilesrc on .npy and headerless bytes, against NumPy."""

import numpy as np
import pytest

from support.expected import TYPES
from support.files import (
    assert_frames,
    npy_bytes,
    npy_header,
    piped,
    read,
    read_until_error,
    refusal,
    sample,
    saved,
)

STACK = sample((5, 7, 9))
RAW = "type=uint16 width=9 height=7"


def test_the_real_arrays(data):
    paths = sorted(data.glob("*.npy"))
    assert paths
    for path in paths:
        array = np.load(path)
        assert_frames(read(path), array.reshape((1,) * (3 - array.ndim) + array.shape))


@pytest.mark.parametrize("dtype", [*TYPES, "bool"])
def test_every_type_in_both_byte_orders_and_both_layouts(tmp_path, dtype):
    stack = STACK > 30000 if dtype == "bool" else sample((3, 37, 41), dtype)
    for byte_order in "<>":
        for order in "CF":
            stored = stack.astype(stack.dtype.newbyteorder(byte_order), order=order)
            assert_frames(read(saved(tmp_path, stored)), stack)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version(tmp_path, version):
    assert_frames(read(saved(tmp_path, npy_bytes(STACK, version))), STACK)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_any_axis_can_count_the_frames(tmp_path, axis, order):
    content, expected = npy_bytes(STACK.copy(order)), np.moveaxis(STACK, axis, 0)
    assert_frames(read(saved(tmp_path, content), f"frame-axis={axis}"), expected)
    assert_frames(read(piped(tmp_path, content), f"frame-axis={axis}"), expected)


@pytest.mark.parametrize("axis", [1, 2])
def test_interleaved_frames_of_a_file_larger_than_a_batch(tmp_path, axis):
    stack = sample((35, 500, 1000))
    path = saved(tmp_path, np.ascontiguousarray(np.moveaxis(stack, 0, axis)))
    assert_frames(read(path, f"frame-axis={axis}"), stack)


@pytest.mark.parametrize("threads", [0, 1, 3])
def test_large_frames_on_any_number_of_threads(tmp_path, threads):
    stack = sample((3, 1201, 1003))
    assert_frames(read(saved(tmp_path, stack), f"n-threads={threads}"), stack)


@pytest.mark.parametrize(
    ("shape", "frames"),
    [
        ((), (1, 1, 1)),
        ((6,), (1, 1, 6)),
        ((6, 1), (1, 6, 1)),
        ((1, 2, 5), (1, 2, 5)),
        ((2, 3, 1), (2, 3, 1)),
        ((4, 2, 5, 1), (4, 2, 5)),
        ((4, 1, 2, 5), (4, 2, 5)),
        ((0, 2, 3), (0, 2, 3)),
    ],
)
def test_shapes(tmp_path, shape, frames):
    array = sample(shape)
    for order in "CF":
        assert_frames(read(saved(tmp_path, array.copy(order))), array.reshape(frames))


def test_a_header_as_other_writers_spell_it(tmp_path):
    header = b'{"shape":(2L,3L),"fortran_order":False,"descr":"u1"}'
    content = b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + bytes(range(6))
    assert_frames(read(saved(tmp_path, content)), np.arange(6, dtype="u1").reshape(1, 2, 3))


def test_arrays_saved_one_after_another_may_change_size_and_type(tmp_path):
    parts = [STACK, sample((2, 3), "float32"), sample((2, 4, 5), "int8")]
    content, expected = b"".join(map(npy_bytes, parts)), [*parts[0], parts[1], *parts[2]]
    assert_frames(read(saved(tmp_path, content)), expected)
    assert_frames(read(piped(tmp_path, content, piece=7)), expected)
    assert_frames(read(saved(tmp_path, content), "first-frame=6"), expected[6:])


@pytest.mark.parametrize("write", [saved, piped])
@pytest.mark.parametrize("missing", [1, 126, 127])
def test_a_truncated_stack_gives_its_whole_frames_and_then_an_error(tmp_path, write, missing):
    frames, text = read_until_error(write(tmp_path, npy_bytes(STACK)[:-missing]))
    assert_frames(frames, STACK[: 3 if missing > 126 else 4])
    assert "truncated" in text


def test_a_truncated_fortran_stack_gives_the_frames_that_it_holds(tmp_path):
    frames, text = read_until_error(saved(tmp_path, npy_bytes(STACK.copy("F"))[:-4]))
    assert_frames(frames, STACK[:3])
    assert "truncated" in text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\0\1\2\3" * 9, "not recognised"),
        (npy_bytes(STACK)[:40], "truncated"),
        (b"\x93NUMPY\4\0" + bytes(99), "version 4"),
        (npy_bytes(STACK).replace(b"'shape'", b"'shope'"), "malformed"),
        (npy_header((-1, 2)), "malformed"),
        (npy_bytes(np.zeros(3, complex)), "'<c16'"),
        (npy_bytes(np.zeros(3, np.longdouble)), "'<f16'"),
        (npy_bytes(np.array(["text"])), "'<U4'"),
        (npy_bytes(np.array([{}])), "'|O'"),
        (npy_bytes(np.zeros(3, [("a", "u1")])), "dtype [('a'"),
        (npy_bytes(np.zeros((3, 0))), "0x3 is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(tmp_path, content, cause):
    assert cause in refusal(saved(tmp_path, content))


@pytest.mark.parametrize("write", [saved, piped])
def test_headerless_bytes(tmp_path, write):
    path = write(tmp_path, b"P5 x" * 2500 + STACK.astype(">u2").tobytes())
    assert_frames(read(path, f"{RAW} header-size=10000 big-endian=true first-frame=1"), STACK[1:])


@pytest.mark.parametrize("write", [saved, piped])
def test_headerless_bytes_that_end_in_mid_frame(tmp_path, write):
    frames, text = read_until_error(write(tmp_path, STACK.tobytes() + b"x"), RAW)
    assert_frames(frames, STACK)
    assert "truncated" in text


@pytest.mark.parametrize("write", [saved, piped])
def test_headerless_bytes_that_end_in_their_header(tmp_path, write):
    assert "header-size" in refusal(write(tmp_path, bytes(99)), f"{RAW} header-size=100")


def test_headerless_bytes_that_look_like_text_are_still_bytes(tmp_path):
    frames = read(saved(tmp_path, "1,2\n3,4\n"), "type=uint8 width=4 height=2")
    assert_frames(frames, np.frombuffer(b"1,2\n3,4\n", "u1").reshape(1, 2, 4))


def test_the_header_of_an_array_is_never_taken_for_cells(tmp_path):
    assert_frames(read(saved(tmp_path, STACK), RAW), STACK)


def test_options_that_do_not_fit_the_file(tmp_path):
    path = saved(tmp_path, STACK.tobytes())
    assert "type, width and height" in refusal(path, "width=9 height=7")
    assert "frame-axis" in refusal(path, f"{RAW} frame-axis=1")
    assert "first-frame 5" in refusal(path, f"{RAW} first-frame=5")
    assert "dataset" in refusal(saved(tmp_path, STACK), "dataset=a")
    assert "pipe" in refusal(piped(tmp_path, b"1,2,3\n4,5,6\n"))
