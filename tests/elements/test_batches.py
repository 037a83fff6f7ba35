"""Frames that share a launch give what they give alone. A buffer list is sure to be a batch."""

import json
import time

import numpy as np
import pytest

from support import Buffer, Pipeline, PipelineError, native, video_caps
from support.encoded import encoded
from support.native import call
from support.pipeline import SOURCE

COUNT = 70  # more than one batch
FRAMES = np.random.default_rng(21).integers(0, 4000, (COUNT, 12, 20), dtype=np.uint16)
SUMS = FRAMES.sum(axis=(1, 2)).tolist()


def push_list(pipeline, items):
    appsrc, frames = pipeline.element("source"), call("gst_buffer_list_new", "p:")
    for item in items:
        sample = (item if isinstance(item, Buffer) else Buffer(item)).to_sample()
        buffer = call("gst_mini_object_ref", "p:p", call("gst_sample_get_buffer", "p:p", sample))
        call("gst_app_src_set_caps", "v:pp", appsrc, call("gst_sample_get_caps", "p:p", sample))
        native.unref(sample)
        call("gst_buffer_list_insert", "v:pip", frames, -1, buffer)
    call("gst_app_src_push_buffer_list", "i:pp", appsrc, frames)


def through(elements, items):
    with Pipeline.around(elements) as pipeline:
        push_list(pipeline, items)
        return pipeline.finish()


def test_each_colour_of_each_frame(backend):
    pictures = np.random.default_rng(3).integers(0, 256, (COUNT, 10, 12, 3), dtype=np.uint8)
    items = [Buffer(picture, video_caps("RGB", 12, 10)) for picture in pictures]
    frames = through(f"cudareduce backend={backend}", items)
    sums = [[record["sum"] for record in frame.records] for frame in frames]
    assert sums == pictures.sum(axis=(1, 2)).tolist()


def test_state_is_written_in_order_and_gaps_keep_their_place(backend):
    summing = f"cudatemporal backend={backend} operation=sum type=float64 frames=3"
    frames = through(f"{summing} ! cudareduce backend={backend}", FRAMES)
    assert len(frames) == (COUNT + 2) // 3
    for first, frame in zip(range(0, COUNT, 3), frames, strict=True):
        np.testing.assert_array_equal(frame.array, FRAMES[first : first + 3].sum(axis=0))
        assert frame.records[0]["sum"] == sum(SUMS[first : first + 3])


def test_frames_that_need_a_second_run_among_others(backend):
    frames = FRAMES.astype(np.float64)
    frames[::5] += 1e12
    frames[::5, 0, 0] = -1e300
    found = through(f"cudareduce backend={backend}", frames)
    spread = [np.std(frame / 1e150) * 1e150 if frame.min() < 0 else frame.std() for frame in frames]
    assert [frame.records[0]["stddev"] for frame in found] == pytest.approx(spread, rel=1e-9)


def test_a_damaged_frame_fails_behind_those_before_it(backend):
    chunks = [encoded(frame) for frame in FRAMES[:20]]
    whole = bytes(chunks[13].data)
    chunks[13].data = whole[:16] + b"\xff" * (len(whole) - 16)
    with Pipeline.around(f"matrixdecode ! cudareduce backend={backend}") as pipeline:
        push_list(pipeline, chunks)
        with pytest.raises(PipelineError, match="Frame 13"):
            pipeline.finish()
    assert [record["sum"] for record in pipeline.records] == SUMS[:13]


@pytest.mark.parametrize("before", [0, 2])
def test_the_gate_passes_the_hits_of_a_list(backend, before):
    least = sorted(SUMS)[-12]
    gate = f"metricsgate field=sum min={least} pre-frames={before}"
    frames = through(f"cudareduce backend={backend} ! {gate}", FRAMES)
    wanted = [i for i in range(COUNT) if max(SUMS[i : i + before + 1]) >= least]
    assert [frame.records[0]["frame"] for frame in frames] == wanted


def test_the_header_comes_before_a_lists_rows():
    frames = through("cudareduce backend=cpu ! metricsenc format=csv fields=sum", FRAMES)
    assert b"".join(frame.data for frame in frames).decode().split() == ["sum", *map(str, SUMS)]


@pytest.mark.parametrize("sync", ["false", "true"])
def test_the_sink_writes_a_list_without_waiting_for_more(tmp_path, sync):
    path = tmp_path / "rows.jsonl"
    sink = f"metricssink location={path} sync={sync}"
    with Pipeline(f"{SOURCE} ! cudareduce backend=cpu ! {sink}") as pipeline:
        push_list(pipeline, FRAMES)
        deadline = time.monotonic() + pipeline.timeout
        while not path.exists() or path.read_text().count("\n") < COUNT:
            assert time.monotonic() < deadline
            pipeline.read_bus(1_000_000)
    assert [json.loads(line)["sum"] for line in path.read_text().splitlines()] == SUMS
