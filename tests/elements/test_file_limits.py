"""The limits that docs/files.md states, under a cap on memory; and memory over long files."""

import json
import os
import resource
import subprocess
import sys

import numpy as np
import pytest

from support import PipelineError, gst_launch, measure, process
from support.files import (
    assert_frames,
    launch_limited,
    npy_header,
    piped,
    read,
    sample,
    saved,
    source,
)

MIB = 1 << 20
CAP = 400 * MIB


def capped_refusal(path, *options):
    words = ["matrixfilesrc", f"location={path}", *options, "!", "fakesink"]
    done = launch_limited(words, resource.RLIMIT_DATA, CAP)
    assert done.returncode in (1, 255), done.stderr
    return done.stderr


def sparse(folder, shape, descr="<u2", name="input"):
    """An array of zeros that takes no room on the disk."""
    path = saved(folder, npy_header(shape, descr), name)
    os.truncate(path, path.stat().st_size + int(np.prod(shape)) * np.dtype(descr).itemsize)
    return path


@pytest.mark.parametrize("write", [saved, piped])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (npy_header((30000, 30000)), "truncated"),
        (npy_header((2**18, 2**17)), "truncated"),
        (npy_header((2**18, 2**17 + 1)), "limit of 64 GiB"),
        (npy_header((1, 2**31)), "limit of 2147483647 cells"),
        (npy_header((2**40, 2**40)), "limit of 2147483647 cells"),
        (npy_header((2**70, 5, 5)), "more bytes than any file"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff", "limit of 1 MiB"),
        (b"P5 40000 40000 65535\n", "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_header_that_lies_allocates_nothing(tmp_path, write, content, cause):
    assert cause in capped_refusal(write(tmp_path, content + bytes(1000)))


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_tiff_that_lies_allocates_nothing(tmp_path, compression):
    tifffile = pytest.importorskip("tifffile")
    tifffile.imwrite(tmp_path / "a.tif", sample((8, 8)), compression=compression)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages[0].tags[tag].overwrite(40000)
    assert "truncated" in capped_refusal(tmp_path / "a.tif")


@pytest.mark.parametrize(
    ("shape", "chunks", "cause"),
    [
        ((50000, 50000), None, "nothing was written"),
        ((50000, 50000), (100, 100), "next to nothing was written"),
        ((2**40, 5, 5), (1, 5, 5), "next to nothing was written"),
        ((2**40, 2**20, 2**10, 5, 5), (1, 1, 1, 5, 5), "more bytes than any file"),
        ((5000, 5000), (1, 1), "limit of 1048576 chunks"),
    ],
    ids=str,
)
@pytest.mark.parametrize("is_virtual", [False, True])
def test_an_hdf5_file_that_lies_allocates_nothing(tmp_path, shape, chunks, cause, is_virtual):
    h5py = pytest.importorskip("h5py")
    if is_virtual and len(shape) > 2:
        shape, chunks, cause = (2**31, 20000, 20000), (1, 5, 5), "next to nothing was written"
    with h5py.File(tmp_path / "a.h5", "w") as file:
        dataset = file.create_dataset("a", shape, "u2", chunks=chunks)
        if chunks and len(shape) < 4:
            dataset[(0,) * len(shape)] = 1
        if is_virtual:
            layout = h5py.VirtualLayout(shape, "u2")
            layout[:2000] = h5py.VirtualSource(dataset)[:2000]
            file.create_virtual_dataset("b", layout)
    assert cause in capped_refusal(tmp_path / "a.h5", f"dataset={'ab'[is_virtual]}")


def test_hdf5_groups_may_not_be_nested_deeper_than_stated(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as file:
        file.create_group("a/" * 2000)
    assert "limit of 64 levels" in capped_refusal(tmp_path / "a.h5")


@pytest.mark.parametrize("side", [20000, 50000])
def test_a_true_frame_that_memory_cannot_hold_is_an_error_and_no_abort(tmp_path, side):
    assert "no memory" in capped_refusal(sparse(tmp_path, (side, side)))


def test_a_frame_of_more_than_4_gib(tmp_path):
    if not os.environ.get("CUDAMATRIX_LONG_TESTS"):
        pytest.skip("takes 9 GiB of memory; set CUDAMATRIX_LONG_TESTS=1")
    path = sparse(tmp_path, (65537, 8192), "<u8")
    with path.open("r+b") as file:
        file.seek(-8, os.SEEK_END)
        file.write(b"\7")
    done = gst_launch(f"{source(path)} ! cudareduce backend=cpu ! metricsenc ! fdsink", timeout=120)
    record = json.loads(done.stdout)
    assert (record["count"], record["sum"]) == (65537 * 8192, 7)
    assert (record["max_x"], record["max_y"]) == (8191, 65536)


def test_interleaved_frames_from_a_pipe(tmp_path):
    path = piped(tmp_path, npy_header((1024, 1024, 17)))
    assert "up to 32 MiB" in capped_refusal(path, "frame-axis=2")


def test_a_table_may_have_as_many_columns_as_stated_and_no_more(tmp_path):
    assert_frames(read(saved(tmp_path, "7," * (MIB - 1) + "7")), [np.full((1, MIB), 7.0)])
    assert "line 1: it has more than the limit" in capped_refusal(saved(tmp_path, "7," * MIB + "7"))


def test_a_line_may_be_as_long_as_stated_and_no_longer(tmp_path):
    assert_frames(read(saved(tmp_path, "1\n#" + "x" * (32 * MIB - 1))), [np.ones((1, 1))])
    assert "line 2: it is longer" in capped_refusal(saved(tmp_path, "1\n#" + "x" * 32 * MIB))


def test_short_rows_under_a_wide_one_do_not_multiply(tmp_path):
    text = "1,,1" + ",1" * 50000 + "\n" + ",\n" * 50000
    assert "line 2: its empty rows" in capped_refusal(saved(tmp_path, text))


def test_a_list_may_not_have_more_coordinates_than_stated(tmp_path):
    path = saved(tmp_path, "0 0\n" * (2**24 + 1))
    frame = ["videotestsrc", "num-buffers=1", "!", "cudareduce", "backend=cpu", "n-threads=1"]
    done = launch_limited(
        [*frame, f"regions=a,file={path}", "!", "fakesink"], resource.RLIMIT_DATA, CAP
    )
    assert f"line {2**24 + 1}: the list is past the limit" in done.stderr


def peak_memory(path):
    """Of gst-launch-1.0 in bytes. A small Python starts it, as children inherit the peak."""
    code = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = ["gst-launch-1.0", "-q", "matrixfilesrc", f"location={path}", "!", "fakesink"]
    return 1024 * int(
        subprocess.check_output([sys.executable, "-S", "-c", code, *command], timeout=60)
    )


def write_long(folder, kind, count):
    path, frame = folder / "input", sample((256, 256))
    if kind == "npy":
        return sparse(folder, (count, 256, 256))
    if kind == "xyz":
        return saved(folder, ("1500\n\n" + "C 1.00000000 2.00000000 3.00000000\n" * 1500) * count)
    stack = np.broadcast_to(frame, (count, *frame.shape))
    if kind == "tiff":
        pytest.importorskip("tifffile").imwrite(path, stack)
    else:
        with pytest.importorskip("h5py").File(path, "w") as file:
            file.create_dataset("a", data=stack, chunks=(4, 64, 64))
    return path


@pytest.mark.parametrize("kind", ["npy", "tiff", "hdf5", "xyz"])
def test_a_file_ten_times_as_long_takes_no_more_memory(tmp_path, kind):
    short, long = (peak_memory(write_long(tmp_path, kind, count)) for count in (20, 200))
    assert long - short < 2 * MIB


def test_masks_and_corrections_come_from_the_same_readers(tmp_path):
    frame = np.array([[10, 20], [30, 40]], "u2")
    mask = saved(tmp_path, "P2 2 2 1 0 1 1 0", "mask")
    assert measure(f"cudareduce backend=cpu regions=a,mask={mask}", [frame])[0]["sum"] == 50
    darks = sample((7, 2, 2), "float32")
    gain = saved(tmp_path, "1;0,5\n2;3\n", "gain")
    [out] = process(
        f"cudamap backend=cpu type=float64 dark={saved(tmp_path, darks)} gain={gain}", [frame]
    )
    assert_frames([out.array], [(frame - darks.mean(axis=0, dtype=float)) * [[1, 0.5], [2, 3]]])
    with pytest.raises(PipelineError, match="7 frames"):
        process(f"cudamap backend=cpu gain={saved(tmp_path, darks)}", [frame])
