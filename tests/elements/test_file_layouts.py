"""The stored layouts. Every release must open these files, so what is built here never changes."""

import resource
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile

from support import SINK, SOURCE, Buffer, Pipeline, run, run_program
from support.files import (
    assert_frames,
    launch_limited,
    npy_bytes,
    piped,
    read,
    refusal,
    sample,
    saved,
    source,
)
from support.invalid import MarkedBuffer, mask_fields
from support.recordings import (
    SUFFIXES,
    Invalid,
    all_valid,
    build,
    load,
    load_changes,
    load_invalid,
    load_stamps,
    record,
    wait_until,
)

SHAPE = (5, 11)
STACK = sample((40, *SHAPE), "int16")
STAMPS = [(3 + 7 * index, 1_000_000 * index * index + 5000) for index in range(len(STACK))]
MASKS = sample((len(STACK), *SHAPE), "uint8", seed=1) < 60
INVALIDS = [
    *[all_valid(SHAPE)] * 2,
    *[Invalid(-np.inf, np.inf, MASKS[0])] * 9,
    Invalid(-20000, 25000, MASKS[0]),
    *[all_valid(SHAPE)._replace(valid_max=100)] * 3,
    all_valid(SHAPE),
    *[Invalid(-30000, np.inf, mask) for mask in MASKS[16:]],
]
IMAGEJ = Path("/usr/share/java/ij.jar")
PRINT_PIXELS = """class Print { public static void main(String[] words) {
  var stack = ij.IJ.openImage(words[0]).getStack();
  for (int i = 1; i <= stack.size(); i++) System.out.println(stack.getProcessor(i).get(9, 3));
}}"""


def assert_measured(path, backend, stack=STACK, invalids=INVALIDS):
    records = run(f"{source(path)} ! cudareduce backend={backend} ! {SINK}").records
    valid = [frame[~invalid.of(frame)] for frame, invalid in zip(stack, invalids, strict=True)]
    assert [(r["count"], r["sum"]) for r in records] == [(v.size, v.sum()) for v in valid]


def assert_stamps(path, stamps):
    records = run(f"{source(path)} ! cudareduce ! {SINK}").records
    assert [(r["frame"], r["pts"]) for r in records] == stamps


def copy(original, path):
    run(f"{source(original)} ! matrixfilesink location={path}")
    return path


def test_recordings_of_the_first_release(tmp_path):
    def first_release(text, cells):
        return saved(tmp_path, b"\x93NUMPY\1\0v\0" + text.ljust(117) + b"\n" + cells)

    text = b"{'descr': '<i2', 'fortran_order': False, 'shape': (40, 5, 11), }"
    assert_frames(read(first_release(text, STACK.tobytes())), STACK)
    assert_frames(read(first_release(text, STACK.tobytes() + b"a frame torn by a kill")), STACK)
    assert read(first_release(text.replace(b"40", b"0"), b"")) == []
    assert (
        read(first_release(b"{'descr': '|u1', 'fortran_order': False, 'shape': (0, 0, 0), }", b""))
        == []
    )
    narrow = first_release(text.replace(b"40, 5, 11", b"2, 5, 3"), STACK.tobytes()[:60])
    assert_frames(read(narrow, "frame-axis=0"), STACK.ravel()[:30].reshape(2, 5, 3))


def test_a_stack_without_invalid_cells_is_what_numpy_would_save(tmp_path):
    record(tmp_path / "a.npy", STACK)
    assert (tmp_path / "a.npy").read_bytes() == npy_bytes(STACK)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_version_1_is_read(tmp_path, suffix, backend):
    path = build(tmp_path / f"a{suffix}", STACK, INVALIDS, STAMPS)
    assert_frames(read(path), STACK)
    assert_measured(path, backend)
    if suffix != ".npy":
        assert_stamps(path, STAMPS)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_later_version_is_refused(tmp_path, suffix):
    path = build(tmp_path / f"a{suffix}", STACK, INVALIDS, STAMPS, version=2)
    assert "layout" in refusal(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_invalid_cells_are_saved_beside_the_values(tmp_path, suffix, backend):
    path = copy(build(tmp_path / "a.npy", STACK, INVALIDS), tmp_path / f"b{suffix}")
    assert_frames(load(path), STACK)
    for frame, found, expected in zip(STACK, load_invalid(path), INVALIDS, strict=True):
        np.testing.assert_array_equal(found.of(frame), expected.of(frame))
    assert_measured(path, backend)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_invalid_cells_of_floats_are_saved_as_nan(tmp_path, suffix):
    frame = STACK[0].astype("f4")
    marked = MarkedBuffer(frame, invalid={"valid-max": 100.0, **mask_fields(MASKS[0])})
    expected = np.where(MASKS[0] | (frame > 100), np.nan, frame)
    assert_frames(record(tmp_path / f"a{suffix}", [marked]), [expected])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_mask_is_cropped_with_its_frame(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    record(path, [MarkedBuffer(STACK[0], crop=(2, 1, 9, 3), invalid=mask_fields(MASKS[0]))])
    np.testing.assert_array_equal(load_invalid(path)[0].mask, MASKS[0, 1:4, 2:])


def test_a_reader_of_npy_finds_the_invalid_cells_that_the_writer_has_moved(tmp_path):
    path = tmp_path / "a.npy"
    frames = [MarkedBuffer(f, invalid=mask_fields(m)) for f, m in zip(STACK, MASKS, strict=True)]
    with Pipeline(f"{SOURCE} ! matrixfilesink location={path}") as writer:
        for frame in frames[:20]:
            writer.push(frame)
        wait_until(lambda: path.exists() and len(load(path)) == 20)
        with Pipeline(f"{source(path)} ! cudareduce backend=cpu ! {SINK}", "paused") as reader:
            reader.wait_state()
            for frame in frames[20:]:
                writer.push(frame)
            writer.finish()
            reader.set_state("playing")
            reader.finish()
    assert [record["count"] for record in reader.records] == (~MASKS[:20]).sum((1, 2)).tolist()


@pytest.mark.parametrize("count", [1, 2, 40])
def test_a_mask_that_stays_is_stored_once(tmp_path, count):
    original = build(tmp_path / "a.npy", STACK[:count], [INVALIDS[2]] * count)
    assert copy(original, tmp_path / "b.npy").read_bytes() == original.read_bytes()
    assert len(load_changes(copy(original, tmp_path / "b.h5"))) == 1
    with tifffile.TiffFile(copy(original, tmp_path / "b.tif")) as file:
        assert len({page.tags[65123].valueoffset for page in file.pages}) == 1


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_invalid_cells_outlast_a_full_disk(tmp_path, suffix):
    stack, path = sample((30, 100, 100)), tmp_path / f"b{suffix}"
    invalids = [Invalid(9, 60000, frame % 5 == 0) for frame in stack]
    words = f"matrixfilesrc location={build(tmp_path / 'a.npy', stack, invalids)}"
    done = launch_limited(
        f"{words} ! matrixfilesink location={path}", resource.RLIMIT_FSIZE, 450_000
    )
    count = len(load(path))
    assert f"({count} frames are saved)" in done.stderr
    assert count > 10
    assert_measured(path, "cpu", stack[:count], invalids[:count])


def test_invalid_cells_in_npy_are_found_from_any_frame_and_in_joined_files(tmp_path):
    path = build(tmp_path / "a.npy", STACK, INVALIDS)
    for first in (1, 11, 39):
        text = f"{source(path, f'first-frame={first} num-buffers=1')} ! cudareduce ! {SINK}"
        assert run(text).records[0]["count"] == (~INVALIDS[first].of(STACK[first])).sum()
    joined = saved(tmp_path, path.read_bytes() * 2 + npy_bytes(STACK[0]))
    assert_measured(joined, "cpu", [*STACK, *STACK, STACK[0]], [*INVALIDS * 2, all_valid(SHAPE)])


def test_npy_is_refused_where_its_invalid_cells_would_be_lost(tmp_path):
    path = build(tmp_path / "a.npy", STACK, INVALIDS)
    content, end = path.read_bytes(), 128 + STACK.nbytes
    assert "pipe" in refusal(piped(tmp_path, content))
    assert "frame-axis" in refusal(path, "frame-axis=1")
    for damaged in (content[:-1], content[:end], content[:end] + b"\x7f" * 999):
        assert "invalid cells" in refusal(saved(tmp_path, damaged))


@pytest.mark.parametrize("suffix", [".h5", ".tif"])
def test_hits_keep_their_numbers_and_times(tmp_path, suffix):
    path, stack = tmp_path / f"hits{suffix}", np.zeros((9, 5, 7), "u1")
    stack[[2, 3, 7]] = 1
    hits = f"{source(saved(tmp_path, stack), 'framerate=10/1')} ! cudareduce"
    run(f"{hits} ! metricsgate field=max min=1 ! matrixfilesink location={path}")
    expected = [(number, number * 100_000_000) for number in (2, 3, 7)]
    assert load_stamps(path) == expected
    assert_stamps(path, expected)


@pytest.mark.parametrize("suffix", [".h5", ".tif"])
def test_frames_without_a_number_are_counted_and_those_without_a_time_have_none(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    record(path, [Buffer(STACK[0], pts=5), STACK[1], Buffer(STACK[2], offset=70, offset_end=71)])
    assert load_stamps(path) == [(0, 5), (1, None), (70, None)]


def test_hdf5_is_nexus(tmp_path):
    record(tmp_path / "a.h5", STACK)
    with h5py.File(tmp_path / "a.h5") as file:
        assert dict(file.attrs) == {
            "creator": "gst-cudamatrix",
            "cudamatrix_layout": 1,
            "default": "entry",
        }
        assert dict(file["entry"].attrs) == {"NX_class": "NXentry", "default": "data"}
        assert dict(file["entry/data"].attrs) == {"NX_class": "NXdata", "signal": "data"}
        assert list(file["entry"]) == ["data"]
        assert {name: (each.shape, each.dtype) for name, each in file["entry/data"].items()} == {
            "data": (STACK.shape, "<i2"),
            "frame": ((40,), "<i8"),
            "pts": ((40,), "<i8"),
        }
        assert file["entry/data/data"].chunks == (1, *SHAPE)


def test_libhdf5_can_add_to_a_recording(tmp_path):
    stack = sample((400, 2, 5))
    path = copy(saved(tmp_path, stack[:70]), tmp_path / "a.h5")
    with h5py.File(path, "r+") as file:
        file["entry/data/data"].resize(len(stack), 0)
        file["entry/data/data"][70:] = stack[70:]
        file["entry/data/data"].attrs["units"] = "counts"
        for index in range(12):
            file[f"entry/note_{index}"] = index
        del file["entry/data/pts"]
    assert_frames(load(path), stack)


def test_tifffile_sees_one_stack(tmp_path):
    path = copy(build(tmp_path / "a.npy", STACK, INVALIDS), tmp_path / "b.tif")
    assert_frames(tifffile.imread(path), STACK)


@pytest.mark.skipif(
    not (IMAGEJ.exists() and shutil.which("javac")), reason="there is no ImageJ or no JDK"
)
def test_imagej_sees_one_stack(tmp_path):
    stack = STACK.view("u2")
    path = copy(build(tmp_path / "a.npy", stack, INVALIDS), tmp_path / "b.tif")
    program = saved(tmp_path, PRINT_PIXELS, "Print.java")
    printed = run_program(["java", "-Djava.awt.headless=true", "-cp", IMAGEJ, program, path]).stdout
    assert printed.split() == [str(value) for value in stack[:, 3, 9]]
