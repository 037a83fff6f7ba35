"""matrixfilesrc as an element: times, seeks, caps, pools and stopping."""

import ctypes as c
import os
import subprocess

import numpy as np
import pytest

from support import SINK, Pipeline, PipelineError, gst_launch, run
from support.files import (
    FRAMES,
    SECOND,
    TIME,
    assert_frames,
    duration,
    npy_bytes,
    read,
    refusal,
    sample,
    saved,
    seek,
    source,
)
from support.native import call

STACK = sample((10, 5, 7))


def xyz_text(stack):
    atoms = ("".join(f"C {x} {y} {z}\n" for x, y, z in frame) for frame in stack)
    return "".join(f"{stack.shape[1]}\n\n{lines}" for lines in atoms)


@pytest.fixture(params=["npy", "xyz"])
def recording(request, tmp_path):
    """A path and its frames, in a format that can jump and in one that must be read through."""
    if request.param == "npy":
        return saved(tmp_path, STACK), STACK
    stack = sample((10, 4, 3), "float64")
    return saved(tmp_path, xyz_text(stack)), stack


def test_frames_keep_their_numbers_and_times_begin_at_zero(recording):
    path, stack = recording
    frames = run(f"{source(path, 'first-frame=3 num-buffers=4 framerate=3/1')} ! {SINK}").frames
    assert_frames([frame.array for frame in frames], stack[3:7])
    assert [(f.offset, f.offset_end) for f in frames] == [(i, i + 1) for i in range(3, 7)]
    assert [f.pts for f in frames] == [i * SECOND // 3 for i in range(4)]
    assert [f.pts + f.duration for f in frames] == [i * SECOND // 3 for i in range(1, 5)]


def test_without_a_frame_rate_every_frame_still_comes(tmp_path):
    assert_frames(read(saved(tmp_path, STACK), "framerate=0/1"), STACK)


def test_the_duration_counts_from_the_first_frame(recording):
    with Pipeline(f"{source(recording[0], 'first-frame=4')} ! {SINK}", "paused") as pipeline:
        pipeline.wait_state()
        assert (duration(pipeline, FRAMES), duration(pipeline, TIME)) == (6, SECOND // 5)


def test_num_buffers_is_a_part_of_the_file_that_seeks_do_not_use_up(recording):
    with Pipeline(f"{source(recording[0], 'first-frame=2 num-buffers=4')} ! {SINK}") as pipeline:
        pipeline.finish()
        assert duration(pipeline, FRAMES) == 4
        for position in (1, 0, 3, 4):
            assert pipeline.seek(position * SECOND // 30)
            assert [frame.offset for frame in pipeline.finish()] == list(range(2 + position, 6))


def test_a_seek_to_the_time_of_a_frame_gives_that_frame(recording):
    path, stack = recording
    with Pipeline(f"{source(path, 'first-frame=1')} ! {SINK}") as pipeline:
        pipeline.finish()
        for position, late in [(7, 0), (1, 0), (2, SECOND // 31), (0, 0), (9, 0), (50, 0)]:
            assert pipeline.seek(position * SECOND // 30 + late)
            frames = pipeline.finish()
            assert_frames([frame.array for frame in frames], stack[position + 1 :])
            assert [frame.offset for frame in frames] == list(range(position + 1, 10))


@pytest.mark.parametrize(
    ("request_", "numbers"),
    [
        ((1, FRAMES, 2, 5), [2, 3, 4]),
        ((-1, FRAMES, 2, 5), [4, 3, 2]),
        ((-1, TIME, 0, -1), list(range(9, -1, -1))),
    ],
)
def test_a_range_forward_or_backward(recording, request_, numbers):
    path, stack = recording
    with Pipeline(f"{source(path)} ! {SINK}", "paused") as pipeline:
        pipeline.wait_state()
        assert seek(pipeline, *request_)
        pipeline.set_state("playing")
        frames = pipeline.finish()
    assert [frame.offset for frame in frames] == numbers
    assert_frames([frame.array for frame in frames], stack[numbers])


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize(
    "downstream", ["video/x-raw", "videoconvert", "videoflip", "other/tensors"]
)
def test_other_kinds_of_frame_where_downstream_asks(tmp_path, dtype, downstream):
    stack = sample((3, 5, 7), dtype)
    frames = run(f"{source(saved(tmp_path, stack))} ! {downstream} ! {SINK}").frames
    assert frames[0].caps.name == (downstream if "/" in downstream else "video/x-raw")
    assert_frames([frame.array for frame in frames], stack)


def test_sixteen_bits_reach_pngenc_whole(tmp_path):
    picture = tmp_path / "frame.png"
    run(f"{source(saved(tmp_path, STACK[0]))} ! pngenc ! filesink location={picture}")
    assert_frames(read(picture), STACK[:1])


def test_a_matrix_where_downstream_takes_either(tmp_path):
    either = 'capsfilter caps="video/x-raw;application/x-matrix"'
    frames = run(f"{source(saved(tmp_path, STACK))} ! {either} ! {SINK}").frames
    assert frames[0].caps.name == "application/x-matrix"


def test_floats_cannot_be_video(tmp_path):
    with pytest.raises(PipelineError, match=r"float32, 7x5.*cudamap type="):
        run(f"{source(saved(tmp_path, STACK.astype('f4')))} ! videoconvert ! {SINK}")


@pytest.mark.parametrize(
    ("downstream", "offered"),
    [
        ("videoflip video-direction=180 ! videoflip video-direction=180", "GstVideoBufferPool"),
        pytest.param("cudareduce backend=cuda", "GstCudaMatrixPool", marks=pytest.mark.gpu),
    ],
)
def test_it_reads_into_the_pool_that_it_is_offered(tmp_path, downstream, offered):
    get_pool = c.CDLL("libgstbase-1.0.so.0").gst_base_src_get_buffer_pool
    get_pool.restype = c.c_void_p
    with Pipeline(f"{source(saved(tmp_path, STACK))} ! {downstream} ! {SINK}") as pipeline:
        assert_frames([frame.array for frame in pipeline.finish()], STACK)
        pool = get_pool(c.c_void_p(pipeline.element("file")))
        name = call("g_type_name_from_instance", "s:p", pool)
        call("gst_object_unref", "v:p", pool)
    assert name == offered


def test_a_recording_seeks_by_its_own_times(tmp_path):
    pytest.importorskip("h5py")
    path = tmp_path / "hits.h5"
    ramp = saved(tmp_path, np.stack([np.full((5, 7), i % 3, "u2") for i in range(10)]))
    gate = "cudareduce backend=cpu ! metricsgate field=max min=2"
    run(f"{source(ramp, 'framerate=1/1')} ! {gate} ! matrixfilesink location={path}")
    with Pipeline(f"{source(path)} ! {SINK}") as pipeline:
        assert [(f.offset, f.pts) for f in pipeline.finish()] == [
            (i, i * SECOND) for i in (2, 5, 8)
        ]
        assert (duration(pipeline, FRAMES), duration(pipeline, TIME)) == (3, 8 * SECOND + 1)
    for request, numbers in [
        ((1, TIME, 3 * SECOND, -1), [5, 8]),
        ((1, FRAMES, 1, 2), [5]),
        ((-1, TIME, 0, -1), [8, 5, 2]),
    ]:
        with Pipeline(f"{source(path)} ! {SINK}", "paused") as pipeline:
            pipeline.wait_state()
            assert seek(pipeline, *request)
            pipeline.set_state("playing")
            assert [frame.offset for frame in pipeline.finish()] == numbers
    frames = run(f"{source(path, 'framerate=1/1')} ! {SINK}").frames
    assert [(f.offset, f.pts // SECOND) for f in frames] == [(2, 0), (5, 1), (8, 2)]


def test_a_missing_file_a_folder_and_no_location(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.npy")
    assert "holds no files" in refusal(tmp_path)
    with pytest.raises(PipelineError, match="location"):
        run(f"matrixfilesrc ! {SINK}")


def test_another_file_after_a_stop(tmp_path):
    other = sample((2, 3, 4), "float32")
    with Pipeline(f"{source(saved(tmp_path, STACK))} ! {SINK}") as pipeline:
        pipeline.finish()
        pipeline.set_state("ready")
        pipeline.set("file", location=str(saved(tmp_path, other, "other")))
        pipeline.set_state("playing")
        assert_frames([frame.array for frame in pipeline.finish()], other)


def test_frames_in_flight_arrive_before_the_error_stops_the_program(tmp_path):
    path, output = saved(tmp_path, npy_bytes(STACK)[:-1]), tmp_path / "output"
    slow = f"queue ! identity sleep-time=10000 ! filesink buffer-mode=unbuffered location={output}"
    done = gst_launch(f"{source(path)} ! {slow}", check=False)
    assert done.returncode != 0
    assert "truncated" in done.stderr
    assert output.read_bytes() == STACK[:9].tobytes()


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_the_standard_input(name):
    command = ["gst-launch-1.0", "-q", "matrixfilesrc", f"location={name}", "!", "fdsink"]
    done = subprocess.run(
        command, input=npy_bytes(STACK), capture_output=True, timeout=30, check=True
    )
    assert done.stdout == STACK.tobytes()


@pytest.mark.parametrize("n_frames", [None, 0, 1])
def test_a_silent_pipe_neither_holds_a_frame_back_nor_blocks_a_stop(tmp_path, n_frames):
    path = tmp_path / "pipe"
    os.mkfifo(path)
    with Pipeline(f"{source(path)} ! {SINK}") as pipeline:
        if n_frames is None:
            assert pipeline.try_pull(0.05) is None
            return
        with open(path, "wb", buffering=0) as pipe:
            pipe.write(npy_bytes(STACK)[: 128 + n_frames * STACK[0].nbytes])
            assert_frames([pipeline.pull().array for _ in range(n_frames)], STACK[:n_frames])
            assert duration(pipeline, TIME) is None
            assert pipeline.set_state("null")
            assert pipeline.messages_of("error") == []
