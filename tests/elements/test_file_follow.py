"""matrixfilesrc follow=true, on runs that are still being written."""

import os
import subprocess
import sys

import pytest

from support import SINK, SOURCE, Pipeline
from support.files import (
    TIME,
    assert_frames,
    duration,
    npy_bytes,
    npy_header,
    refusal,
    sample,
    saved,
    source,
)

STACK = sample((4, 5, 7))
A_WHILE = 0.35  # longer than a closed file takes to count as finished


def following(path, options=""):
    return Pipeline(f"{source(path, f'follow=true {options}')} ! {SINK}")


def pull(pipeline, count):
    return [pipeline.pull().array for _ in range(count)]


def test_a_npy_file_gives_each_frame_once_it_is_whole(tmp_path):
    with (tmp_path / "a.npy").open("wb", buffering=0) as file, following(file.name) as pipeline:
        assert pipeline.try_pull(0.05) is None
        file.write(npy_header(STACK.shape) + STACK[:2].tobytes()[:-1])
        assert_frames(pull(pipeline, 1), STACK[:1])
        assert pipeline.try_pull(0.1) is None
        file.write(STACK[1:].tobytes()[STACK[0].nbytes - 1 :])
        assert_frames(pull(pipeline, 3), STACK[1:])
        assert duration(pipeline, TIME) is None
        assert pipeline.set_state("null")
        assert pipeline.messages_of("error") == []


@pytest.mark.parametrize("name", ["a.npy", "a.h5"])
def test_a_recording_while_it_is_made(tmp_path, name):
    with Pipeline(f"{SOURCE} ! matrixfilesink location={tmp_path / name}") as recorder:
        with following(tmp_path / "a.*", "num-buffers=4") as pipeline:
            for frame in STACK:
                recorder.push(frame)
                assert_frames(pull(pipeline, 1), [frame])
            assert pipeline.finish() == []
        recorder.finish()


def test_new_files_in_a_folder_that_begins_empty(tmp_path):
    with following(tmp_path, "first-frame=1") as pipeline:
        assert pipeline.try_pull(0.05) is None
        saved(tmp_path, STACK[:2], "9.npy")
        assert_frames(pull(pipeline, 1), STACK[1:2])
        saved(tmp_path, STACK[2], "10.part").rename(tmp_path / "10.npy")
        assert_frames(pull(pipeline, 1), STACK[2:3])
        saved(tmp_path, STACK[3], "1.npy")  # late, and still not lost
        assert_frames(pull(pipeline, 1), STACK[3:])


def test_a_file_that_looks_whole_waits_for_its_writer_and_holds_back_the_next(tmp_path):
    with (tmp_path / "1.csv").open("w") as file, following(tmp_path) as pipeline:
        print("1,2\n3,4", file=file, flush=True)
        saved(tmp_path, "7,8\n", "2.csv")
        assert pipeline.try_pull(A_WHILE) is None
        print("5,6", file=file)
        file.close()
        tables = [frame.tolist() for frame in pull(pipeline, 2)]
    assert tables == [[[1, 2], [3, 4], [5, 6]], [[7, 8]]]


def test_a_picture_whose_writer_closes_it_half_way(tmp_path):
    pytest.importorskip("tifffile").imwrite(tmp_path / "whole", STACK[0])
    content = (tmp_path / "whole").read_bytes()
    path = saved(tmp_path, content[:-9], "1.tif")
    with following(tmp_path / "*.tif") as pipeline:
        assert pipeline.try_pull(A_WHILE) is None
        path.write_bytes(content)
        assert_frames(pull(pipeline, 1), STACK[:1])


def test_what_will_not_get_better_is_an_error(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.npy", "follow=true")
    assert "no channel 1" in refusal(saved(tmp_path, STACK, "2.npy"), "follow=true channel=1")
    os.utime(saved(tmp_path, npy_bytes(STACK[0])[:-1], "1.npy"), (0, 0))
    assert "truncated" in refusal(tmp_path, "follow=true")


SWMR_WRITER = """
import sys, h5py
with h5py.File(sys.argv[1], "w", libver=("v110", "v110")) as file:
    data = file.create_dataset("a", (0, 5, 7), "u2", maxshape=(None, 5, 7), chunks=(1, 5, 7))
    file.swmr_mode = True
    for line in sys.stdin:
        exec(line)
        data.flush()
        print(flush=True)
"""


def test_a_swmr_file_whose_dataset_grows_ahead_of_its_frames(tmp_path):
    pytest.importorskip("h5py")
    words = [sys.executable, "-c", SWMR_WRITER, tmp_path / "a.h5"]
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as writer:

        def tell(line):
            print(line, file=writer.stdin, flush=True)
            assert writer.stdout.readline() == "\n"

        tell("pass")
        with following(tmp_path / "a.h5") as pipeline:
            tell("data.resize(4, 0); data[0] = 1; data[3] = 4")
            assert pipeline.pull().array.min() == 1
            assert pipeline.try_pull(0.1) is None
            tell("data[1] = 2")
            assert pipeline.pull().array.min() == 2
            writer.stdin.close()  # frame 2 was dropped, and does not hold back frame 3
            assert [frame.max() for frame in pull(pipeline, 2)] == [0, 4]


def test_the_parts_of_a_master_as_they_arrive(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "master.h5", "w") as master:
        for number in (1, 2):
            master[f"entry/data/data_00000{number}"] = h5py.ExternalLink(f"{number}.h5", "data")
    with following(tmp_path / "master.h5") as pipeline:
        for number, part in enumerate((STACK[:2], STACK[2:]), 1):
            with h5py.File(tmp_path / f"{number}.h5", "w") as file:
                data = file.create_dataset("data", data=part * 0)
                file.flush()
                assert pipeline.try_pull(A_WHILE) is None
                data[:] = part
            assert_frames(pull(pipeline, 2), part)
