"""matrixfilesink, read back by NumPy."""

import os
import resource
import subprocess
import time

import numpy as np
import pytest

from support import SOURCE, Buffer, Pipeline, PipelineError, quote, run, video_caps
from support.expected import TYPES
from support.files import assert_frames, launch_limited, read, sample, saved, source
from support.native import call

STACK = sample((4, 5, 7))


def write(path, items, options=""):
    with Pipeline(f"{SOURCE} ! matrixfilesink location={quote(path)} {options}") as pipeline:
        for item in items:
            pipeline.push(item)
        pipeline.finish()
    return np.load(path)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type(tmp_path, dtype):
    stack, path = sample((3, 5, 7), dtype), saved(tmp_path, bytes(9999), "an older, longer file")
    assert_frames(write(path, stack), stack)
    assert_frames(read(path), stack)
    assert path.stat().st_size == 128 + stack.nbytes


def test_padding_crop_and_byte_order_are_undone(tmp_path):
    stored = sample((400, 512))
    caps = video_caps("GRAY16_BE", 500, 399)
    frame = Buffer(
        stored.astype(">u2"), caps, strides=[1024], size=(510, 400), crop=(3, 1, 500, 399)
    )
    assert_frames(write(tmp_path / "a", [frame, frame]), [stored[1:, 3:503]] * 2)
    padded = Buffer(bytes([1, 2, 3, 255, 4, 5, 6, 255]), video_caps("GRAY8", 3, 2))
    assert write(tmp_path / "a", [padded]).tolist() == [[[1, 2, 3], [4, 5, 6]]]


def test_one_component_of_a_colour_frame(tmp_path):
    pixels = sample((5, 8, 3), "uint8")
    frame = Buffer(pixels, video_caps("BGR", 8, 5))
    assert_frames(write(tmp_path / "a", [frame]), [pixels[..., 2]])
    assert_frames(write(tmp_path / "a", [frame], "component=1"), [pixels[..., 1]])


def test_no_frame_gives_an_empty_stack_and_does_not_hang(tmp_path):
    path = tmp_path / "output"
    nothing = f"{source(saved(tmp_path, STACK))} ! identity drop-probability=1"
    run(f"{nothing} ! matrixfilesink location={path}")
    assert (np.load(path).shape, np.load(path).dtype) == ((0, 5, 7), np.uint16)
    assert read(path) == []
    assert len(write(path, [])) == 0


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
def test_a_frame_that_does_not_fit_is_an_error_and_the_others_are_kept(tmp_path, other, cause):
    with pytest.raises(PipelineError, match=cause):
        write(tmp_path / "a", [*STACK, other])
    assert_frames(np.load(tmp_path / "a"), STACK)


def test_places_that_cannot_be_written(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in [("absent/a.npy", "No such file"), ("pipe", "not a pipe")]:
        with pytest.raises(PipelineError, match=cause):
            write(tmp_path / name, STACK)
    with pytest.raises(PipelineError, match="location"):
        run(f"{SOURCE} ! matrixfilesink")


def test_after_a_kill_the_file_holds_every_frame_but_the_one_being_written(tmp_path):
    path = tmp_path / "output"
    frames = ["videotestsrc", "pattern=white", "!", video_caps("GRAY8", 64, 48)]
    command = ["gst-launch-1.0", "-q", *frames, "!", "matrixfilesink", f"location={path}"]
    with subprocess.Popen(command) as child:
        try:
            wait_until(lambda: path.exists() and path.stat().st_size > 300_000)
        finally:
            child.kill()
    stack = np.load(path)
    assert len(stack) >= (path.stat().st_size - 128) // (64 * 48) - 1
    assert stack.shape[1:] == (48, 64)
    assert stack.min() == stack.max() > 200


def test_on_a_full_disk_the_file_holds_every_whole_frame(tmp_path):
    stack, path = sample((30, 100, 100)), tmp_path / "output"
    words = ["matrixfilesrc", f"location={saved(tmp_path, stack)}", "!"]
    done = launch_limited(
        [*words, "matrixfilesink", f"location={path}"], resource.RLIMIT_FSIZE, 450_000
    )
    assert done.returncode == 1
    assert "22 frames are saved" in done.stderr
    assert_frames(np.load(path), stack[:22])


@pytest.mark.parametrize(
    "reading",
    [
        "matrixfilesrc location={}",
        "videotestsrc ! cudamap dark={}",
        "videotestsrc ! ( cudablockdist reference={} )",
        "videotestsrc ! cudareduce regions=a,mask={}",
    ],
)
def test_a_file_that_the_pipeline_reads_is_not_replaced(tmp_path, reading):
    path, link = saved(tmp_path, STACK), tmp_path / "link"
    link.symlink_to(path)
    with pytest.raises(PipelineError, match="reads that file"):
        run(f"{reading.format(path)} ! matrixfilesink location={link}")
    assert_frames(np.load(path), STACK)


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
