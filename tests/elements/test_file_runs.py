"""Folders and globs as one stream."""

import os
import random
import resource

import numpy as np
import pytest

from support import SINK, Pipeline, PipelineError, process, run
from support.files import (
    FRAMES,
    TIME,
    assert_frames,
    duration,
    launch_limited,
    npy_bytes,
    read,
    read_records,
    read_until_error,
    refusal,
    sample,
    saved,
    seek,
    source,
)

STACK = sample((12, 5, 7))


def numbered(folder, names):
    """A frame of STACK for each name, written in no order."""
    folder.mkdir(exist_ok=True)
    for index, name in random.Random(0).sample(list(enumerate(names)), len(names)):
        saved(folder, STACK[index], name)
    return folder


@pytest.fixture
def parts(tmp_path):
    """STACK in files of 3, 0, 1, 6 and 2 frames."""
    for number, part in enumerate(np.split(STACK, [3, 3, 4, 10]), 8):
        saved(tmp_path, part, f"part_{number}.npy")
    return tmp_path


@pytest.mark.parametrize(
    "names",
    [
        [f"img_{number}.npy" for number in range(1, 13)],
        ["a_8.npy", "a_09.npy", "a_010.npy", "a_11.npy", "b_1.npy"],
        ["t2_z9.npy", "t2_z10.npy", "t10_z1.npy", f"t{10**30}_z1.npy"],
    ],
)
@pytest.mark.parametrize("pattern", ["", "*.npy"])
def test_files_come_in_natural_order_and_records_name_them(tmp_path, names, pattern):
    path = numbered(tmp_path, names) / pattern
    assert_frames(read(path), STACK[: len(names)])
    records = [(record["frame"], record["file"]) for record in read_records(path)]
    assert records == [(index, str(tmp_path / name)) for index, name in enumerate(names)]


def test_what_lies_among_a_folders_frames_is_left_out(tmp_path):
    numbered(tmp_path, ["1.npy", "2.NPY"])
    for name in ("metadata.txt", "Thumbs.db", "._1.npy", "preview.jpg", "3.npy.part"):
        saved(tmp_path, "1 2 3", name)
    numbered(tmp_path / "old.npy", ["1.npy"])
    os.mkfifo(tmp_path / "pipe.npy")
    assert_frames(read(tmp_path), STACK[:2])
    saved(tmp_path, "P2 1 1 1 1", "dark.pgm")
    assert all(word in refusal(tmp_path) for word in (".npy", "PGM", "glob"))


def test_a_folder_of_headerless_files_and_one_of_tables(tmp_path):
    saved(tmp_path, "1 2 3", "notes.txt")
    assert_frames(read(tmp_path), [np.array([[1.0, 2, 3]])])
    for index in range(2):
        saved(tmp_path, STACK[index].tobytes(), f"{index}.bin")
    assert_frames(read(tmp_path, "type=uint16 width=7 height=5"), STACK[:2])


def test_a_glob_over_folders_and_in_a_folder_with_brackets(tmp_path):
    for index in range(3):
        (tmp_path / f"pos{9 + index}").mkdir()
        saved(tmp_path / f"pos{9 + index}", STACK[index], "a.npy")
    assert_frames(read(tmp_path / "pos*" / "a.npy"), STACK[:3])
    assert_frames(read(numbered(tmp_path / "run [1]", ["1.npy", "2.npy"]) / "?.npy"), STACK[:2])


@pytest.mark.parametrize("name", ["a[1].npy", "*.npy", "a1.npy::b", "what?"])
def test_a_file_of_exactly_that_name_is_that_file(tmp_path, name):
    numbered(tmp_path, [name, "a1.npy", "whats"])
    assert_frames(read(tmp_path / name), STACK[:1])


def test_a_name_that_is_not_utf8(tmp_path):
    saved(tmp_path, STACK[0], os.fsdecode(b"gr\xf6\xdfe.npy"))
    assert read_records(tmp_path)[0]["sum"] == STACK[0].sum()


def test_nothing_to_read(tmp_path):
    assert "none matches" in refusal(tmp_path / "*.tif")
    (tmp_path / "a.zarr").mkdir()
    assert "Zarr" in refusal(tmp_path / "a.zarr")


def test_first_frame_the_duration_and_seeks_span_the_files(parts):
    assert_frames(read(parts, "first-frame=3 num-buffers=8"), STACK[3:11])
    with pytest.raises(PipelineError, match="first-frame 12"):
        read(parts, "first-frame=12")
    with Pipeline(f"{source(parts, 'first-frame=1')} ! {SINK}") as pipeline:
        pipeline.finish()
        assert duration(pipeline, FRAMES) == 11
        for position in (9, 0, 2, 10, 3):
            assert pipeline.seek(position * 10**9 // 30)
            assert_frames([frame.array for frame in pipeline.finish()], STACK[1 + position :])


def test_backward_through_the_files(parts):
    with Pipeline(f"{source(parts)} ! {SINK}", "paused") as pipeline:
        pipeline.wait_state()
        assert seek(pipeline, -1, TIME, 0, -1)
        pipeline.set_state("playing")
        assert_frames([frame.array for frame in pipeline.finish()], STACK[::-1])


@pytest.mark.parametrize("damage", ["cut", "empty", "dangling"])
def test_a_bad_file_ends_the_run_and_is_named(parts, damage):
    path = parts / "part_10.npy"
    path.write_bytes(npy_bytes(STACK[3])[:-1] if damage == "cut" else b"")
    if damage == "dangling":
        path.unlink()
        path.symlink_to("gone.npy")
    frames, text = read_until_error(parts)
    assert_frames(frames, STACK[:3])
    assert "part_10.npy" in text


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_threads_change_nothing_in_a_run_of_mostly_single_frames(tmp_path, threads, seed):
    shapes = [(1, 5, 7)] * 12 + [(2, 5, 7), (0, 5, 7), (1, 6, 7)]
    stacks = [
        sample(shape, seed=i) for i, shape in enumerate(random.Random(seed).choices(shapes, k=60))
    ]
    for index, stack in enumerate(stacks):
        saved(tmp_path, stack, f"{index}.npy")
    expected = [(f"{index}.npy", frame) for index, stack in enumerate(stacks) for frame in stack]
    records = read_records(tmp_path, f"n-threads={threads} num-buffers=45")
    assert [(r["frame"], r["pts"], r["file"], r["sum"]) for r in records] == [
        (index, index * 10**9 // 30, str(tmp_path / name), frame.sum())
        for index, (name, frame) in enumerate(expected[:45])
    ]
    saved(tmp_path, npy_bytes(STACK[0])[:-1], "50.npy")
    frames, text = read_until_error(tmp_path, f"n-threads={threads}")
    assert_frames(frames, [frame for stack in stacks[:50] for frame in stack])
    assert "50.npy" in text


def test_a_seek_drops_the_files_that_were_read_ahead(tmp_path):
    numbered(tmp_path, [f"{index}.npy" for index in range(12)])
    with Pipeline(f"{source(tmp_path, 'n-threads=3')} ! {SINK} max-buffers=1") as pipeline:
        assert_frames([pipeline.pull().array for _ in range(3)], STACK[:3])
        assert pipeline.seek(10**9 // 30)
        assert_frames([frame.array for frame in pipeline.finish()], STACK[1:])


def test_more_files_than_may_be_open(tmp_path):
    for index in range(100):
        saved(tmp_path, np.full((1, 1), ord("0") + index % 10, "u1"), f"{index}.npy")
    done = launch_limited(f"{source(tmp_path)} ! fdsink", resource.RLIMIT_NOFILE, 32)
    assert done.stdout == "0123456789" * 10


def test_a_later_file_of_a_run_is_not_replaced_by_its_recording(parts):
    with pytest.raises(PipelineError):
        run(f"{source(parts)} ! matrixfilesink location={parts / 'part_12.npy'}")
    assert_frames(read(parts), STACK)


def test_a_folder_of_dark_frames(parts):
    [frame] = process(f"cudamap backend=cpu type=float64 dark={parts}", [STACK[0]])
    np.testing.assert_array_equal(frame.array, STACK[0] - STACK.mean(axis=0))
