"""matrixfilesink in each format, read back by NumPy, h5py and tifffile."""

import resource
import subprocess

import h5py
import numpy as np
import pytest

from support import SOURCE, Buffer, Pipeline, PipelineError, gst_launch, quote, run, video_caps
from support.expected import TYPES
from support.files import assert_frames, launch_limited, read, sample, saved, source
from support.native import call
from support.recordings import SUFFIXES, load, load_stamps, record, wait_until

STACK = sample((4, 5, 7))
LONG = sample((4200, 2, 5), "uint8")  # three levels of HDF5's index


@pytest.fixture(params=SUFFIXES)
def path(request, tmp_path):
    return tmp_path / f"output{request.param}"


def counting(path):
    """A child that records what feed() sends: frames that are all their number and one."""
    frames = f"location=/dev/stdin type=uint32 width=16 height=8 ! matrixfilesink location={path}"
    words = ["gst-launch-1.0", "-q", "matrixfilesrc", *frames.split()]
    return subprocess.Popen(words, stdin=subprocess.PIPE, bufsize=0)


def feed(child, first, count):
    child.stdin.write(np.repeat(np.arange(first, first + count, dtype="u4") + 1, 128).tobytes())


def assert_counts(stack):
    assert (np.arange(len(stack)) + 1 == stack.reshape(len(stack), 128).T).all()


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type(path, dtype):
    stack = sample((3, 5, 7), dtype)
    path.write_bytes(bytes(99999))
    assert_frames(record(path, stack), stack)
    assert_frames(read(path), stack)
    assert path.stat().st_size < 99999


def test_many_frames(tmp_path, path):
    run(f"{source(saved(tmp_path, LONG))} ! matrixfilesink location={path}")
    np.testing.assert_array_equal(load(path), LONG)


@pytest.mark.parametrize("width", [1, 3, 4])
def test_narrow_frames_are_not_taken_for_a_colour_picture(path, width):
    stack = sample((2, 5, width), "uint8")
    assert_frames(record(path, stack), stack)
    assert_frames(read(path), stack)


def test_padding_crop_and_byte_order_are_undone(path):
    stored = sample((40, 52))
    caps = video_caps("GRAY16_BE", 50, 40)
    frame = Buffer(stored.astype(">u2"), caps, strides=[104], size=(50, 40), crop=(3, 1, 45, 39))
    assert_frames(record(path, [frame, frame]), [stored[1:, 3:48]] * 2)
    padded = Buffer(bytes([1, 2, 3, 255, 4, 5, 6, 255]), video_caps("GRAY8", 3, 2))
    assert record(path, [padded]).tolist() == [[[1, 2, 3], [4, 5, 6]]]


def test_colour(tmp_path):
    pixels, path = sample((5, 8, 3), "uint8"), tmp_path / "a.npy"
    frame = Buffer(pixels, video_caps("BGR", 8, 5))
    with pytest.raises(PipelineError, match="component"):
        record(path, [frame])
    assert not path.exists()
    assert_frames(record(path, [frame], "component=0"), [pixels[..., 2]])
    assert_frames(record(path, [frame], "component=1"), [pixels[..., 1]])
    planes = sample((3, 5, 8), "uint8")
    assert_frames(record(path, [Buffer(planes, video_caps("Y444", 8, 5))]), planes[:1])


def test_no_frame_gives_an_empty_recording_and_does_not_hang(tmp_path, path):
    record(path, STACK)
    assert len(record(path, [])) == 0
    record(path, STACK)
    nothing = f"{source(saved(tmp_path, STACK))} ! identity drop-probability=1"
    run(f"{nothing} ! matrixfilesink location={path}")
    assert len(load(path)) == 0
    assert path.suffix == ".tif" or (load(path).shape, load(path).dtype) == ((0, 5, 7), np.uint16)
    assert read(path) == []


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (STACK[0].T.copy(), "5x7 uint16 .* 7x5 uint16"),
        (STACK[0].astype("i2"), "7x5 int16 .* 7x5 uint16"),
        (
            Buffer(b"short", "application/x-matrix,type=uint16,width=7,height=5,framerate=30/1"),
            "70",
        ),
    ],
)
def test_a_frame_that_does_not_fit_is_an_error_and_the_others_are_kept(path, other, cause):
    with pytest.raises(PipelineError, match=cause):
        record(path, [*STACK, other])
    assert_frames(load(path), STACK)


@pytest.mark.parametrize(
    ("name", "magic"),
    [
        ("a", b"\x93NUM"),
        ("run.001", b"\x93NUM"),
        ("a.HDF5", b"\x89HDF"),
        ("a.nxs", b"\x89HDF"),
        ("a.Tiff", b"II*\0"),
    ],
)
def test_the_extension_chooses_the_format(tmp_path, name, magic):
    run(f"{source(saved(tmp_path, STACK))} ! matrixfilesink location={tmp_path / name}")
    assert (tmp_path / name).read_bytes()[:4] == magic


@pytest.mark.parametrize("name", ["a.png", "a.CSV", "a.nc", "a.jpg", "a.npy.gz", "a.raw"])
def test_a_name_of_another_format_is_refused(tmp_path, name):
    with pytest.raises(PipelineError, match=r"saved as \.npy"):
        record(tmp_path / name, STACK)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("compression", ["gzip", "bslz4"])
@pytest.mark.parametrize("shape", [(1, 5), (3, 7), (64, 128), (101, 103)])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "int64"])
def test_compression(tmp_path, compression, shape, dtype):
    path = tmp_path / "a.h5"
    stack = np.stack([sample(shape, dtype), (sample(shape, "uint8") % 3).astype(dtype)])
    sink = f"matrixfilesink location={path} compression={compression}"
    run(f"{source(saved(tmp_path, stack))} ! {sink}")
    assert_frames(read(path), stack)
    if compression == "bslz4" and not h5py.h5z.filter_avail(32008):
        pytest.skip("libhdf5 has no bitshuffle plugin")
    assert_frames(load(path), stack)
    with h5py.File(path) as file:
        _, chunk = file["entry/data/data"].id.read_direct_chunk((1, 0, 0))
    assert stack[1].size < 100 or len(chunk) < stack[1].nbytes / 2


def compressed(tmp_path, stack):
    path = tmp_path / "a.h5"
    run(f"{source(saved(tmp_path, stack))} ! matrixfilesink location={path} compression=bslz4")
    return path


def copy_without_plugins(path):
    """In a child, whose libhdf5 finds no filter but ours."""
    copy = f"matrixfilesrc location={path} ! matrixfilesink location={path.with_suffix('.npy')}"
    return gst_launch(copy, env={"HDF5_PLUGIN_PATH": str(path.parent / "none")}, check=False)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "int64"])
def test_bslz4_is_read_without_its_plugin(tmp_path, dtype):
    stack = sample((2, 101, 103), dtype)
    assert copy_without_plugins(compressed(tmp_path, stack)).stderr == ""
    assert_frames(np.load(tmp_path / "a.npy"), stack)


@pytest.mark.parametrize(
    ("start", "wrong"),
    [(0, b"\1"), (6, b"\x20\0"), (8, bytes(4)), (11, b"\1"), (12, b"\x7f"), (16, b"\0\xff\xff")],
    ids=["huge", "short", "no block", "odd block", "length", "lz4"],
)
def test_a_damaged_bslz4_chunk_is_an_error(tmp_path, start, wrong):
    path = compressed(tmp_path, sample((1, 101, 103)))
    with h5py.File(path) as file:
        chunk = file["entry/data/data"].id.get_chunk_info(0).byte_offset
    with path.open("r+b") as file:
        file.seek(chunk + start)
        file.write(wrong)
    done = copy_without_plugins(path)
    assert done.returncode > 0
    assert "Frame 0" in done.stderr


def test_compression_is_refused_where_it_would_be_ignored(tmp_path):
    for name in ("a.npy", "a.tif"):
        with pytest.raises(PipelineError, match="compression is for HDF5"):
            record(tmp_path / name, STACK, "compression=gzip")


def test_a_recording_can_be_read_after_each_frame(path):
    with Pipeline(f"{SOURCE} ! matrixfilesink location={path}") as pipeline:
        for count, frame in enumerate(STACK, 1):
            pipeline.push(frame)
            wait_until(lambda count=count: path.exists() and len(load(path)) == count)
            assert_frames(load(path), STACK[:count])
            assert_frames(read(path), STACK[:count])


def test_hdf5_that_was_opened_earlier_reads_the_frames_that_it_is_told_of(tmp_path):
    path = tmp_path / "a.h5"
    with Pipeline(f"{SOURCE} ! matrixfilesink location={path}") as pipeline:
        pipeline.push(STACK[0])
        wait_until(lambda: path.exists() and len(read(path)) == 1)
        with h5py.File(path) as file:
            for frame in STACK[1:]:
                pipeline.push(frame)
            wait_until(lambda: STACK[-1].tobytes() in path.read_bytes()[:200_000])
            frames = file["entry/data/data"][()]
    assert_frames(frames, STACK[: max(len(frames), 1)])


@pytest.mark.parametrize(("side", "count"), [(64, 3), (2000, 16), (6000, 4)])
def test_hdf5_never_declares_an_end_that_the_file_did_not_just_have(tmp_path, side, count):
    """libhdf5 takes the size and then reads the superblock, and a frame may come between."""
    path, sizes, ends = tmp_path / "a.h5", [], []

    def look():
        sizes.append(path.stat().st_size)
        ends.append(int(np.fromfile(path, "<i8", 1, offset=40)[0]))

    with Pipeline(f"{SOURCE} ! matrixfilesink name=out location={path}") as pipeline:
        pipeline.on_buffer("out", "sink", look)
        for _ in range(count):
            pipeline.push(np.zeros((side, side), np.uint8))
        pipeline.finish()
    assert len(ends) == count
    assert (np.array(ends[1:]) <= sizes[:-1]).all()


@pytest.mark.parametrize("burst", [60, 300])
def test_after_a_kill_the_file_is_whole(tmp_path, path, burst):
    with counting(path) as child:
        try:
            feed(child, 0, 10)
            wait_until(lambda: path.exists() and len(load(path)) == 10)
            feed(child, 10, burst)
        finally:
            child.kill()
    stack = load(path)
    assert len(stack) >= 10
    assert_counts(stack)
    assert_frames(read(path), stack)
    assert path.suffix == ".npy" or [n for n, _ in load_stamps(path)] == list(range(len(stack)))
    assert list(tmp_path.iterdir()) == [path]


def test_on_a_full_disk_the_file_holds_every_whole_frame(tmp_path, path):
    stack = sample((30, 100, 100))
    words = f"matrixfilesrc location={saved(tmp_path, stack)} ! matrixfilesink location={path}"
    done = launch_limited(words, resource.RLIMIT_FSIZE, 450_000)
    count = len(load(path))
    assert done.returncode == 1
    assert f"({count} frames are saved)" in done.stderr
    assert count == 22 or (path.suffix == ".h5" and count >= 18)
    assert_frames(load(path), stack[:count])


def test_after_ready_a_stream_adds_to_the_recording_or_goes_to_a_new_location(tmp_path, path):
    other = path.with_stem("other")
    recorder = f"{source(saved(tmp_path, STACK))} ! matrixfilesink name=recorder"
    with Pipeline(recorder, state="ready") as pipeline:
        for location in (path, None, other):
            if location:
                pipeline.set("recorder", location=str(location))
            pipeline.set_state("playing")
            pipeline.finish()
            pipeline.set_state("ready")
    assert_frames(load(path), [*STACK, *STACK])
    assert_frames(load(other), STACK)


def test_the_null_device_takes_every_format(tmp_path, path):
    path.symlink_to("/dev/null")
    gst_launch(f"matrixfilesrc location={saved(tmp_path, STACK)} ! matrixfilesink location={path}")
    assert path.is_char_device()


def test_a_pipeline_ends_though_its_paused_was_posted_last(tmp_path):
    """As happens by chance where decodebin completes PAUSED on its own thread."""
    path, (ready, paused) = tmp_path / "stack.npy", (2, 3)
    with Pipeline(f"{SOURCE} ! ( identity ) ! matrixfilesink location={quote(path)}") as pipeline:
        pipeline.wait_state()
        late = call("gst_message_new_state_changed", "p:piii", pipeline.pointer, ready, paused, 0)
        call("gst_element_post_message", "i:pp", pipeline.pointer, late)
        pipeline.push(STACK[0])
        pipeline.finish()
    assert_frames(np.load(path), STACK[:1])
