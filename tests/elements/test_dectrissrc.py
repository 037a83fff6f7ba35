"""dectrissrc behind a detector on loopback: its frames, and what it says of the stream."""

import contextlib
import hashlib
import json
import socket

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support import Pipeline, PipelineError
from support.native import call
from support.pipeline import SINK
from support.recordings import wait_until
from support.stream2 import Detector, Raw, Tag, cbor, chunk, end, head, image, matrix, start

DISCONT = 1 << 6


def counts(seed=0, dtype=np.uint16, shape=(13, 21)):
    return np.random.default_rng(seed).integers(0, 200, shape).astype(dtype)


FRAME = counts()


@contextlib.contextmanager
def listening(options="", elements="identity", **detector_options):
    with (
        Detector(**detector_options) as detector,
        Pipeline(f"dectrissrc name=src uri={detector.uri} {options} ! {elements} ! {SINK}") as run,
    ):
        yield detector, run


def receive(messages, options="", elements="identity"):
    with listening(options, elements) as (detector, run):
        detector.send(*messages)
        run.finish()
        run.stats = run.get("src", "stats")
    return run


def warnings_of(run):
    return [message.text for message in run.messages_of("warning")]


@pytest.mark.parametrize("algorithm", ["bslz4", "lz4", None])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32])
def test_frames_arrive_as_they_were_sent(dtype, algorithm, backend):
    frames = [counts(seed, dtype) for seed in range(3)]
    images = [image(index, matrix(frame, algorithm)) for index, frame in enumerate(frames)]
    run = receive([start(3), *images, end()], elements=f"cudareduce backend={backend}")
    assert_array_equal([frame.array for frame in run.frames], frames, strict=True)
    assert [(r["frame"], r["sum"]) for r in run.records] == list(enumerate(map(np.sum, frames)))
    assert not warnings_of(run)
    assert (run.stats["frames-out"], run.stats["missing"], run.stats["series"]) == (3, 0, 1)


def real_series(data):
    return [(data / f"stream2_{name}.cbor").read_bytes() for name in ("start", "image", "end")]


def test_the_real_frame_has_the_references_count_and_sum(data, backend):
    run = receive(real_series(data), elements=f"cudareduce backend={backend}")
    [record], [frame] = run.records, run.frames
    found = [record[name] for name in ("frame", "count", "sum", "max", "max_y", "max_x")]
    assert found == [0, 4362 * 4148 - 1_253_075, 13_712, 6504, 1020, 3189]
    assert hashlib.sha256(frame.data).hexdigest().startswith("cf12323dbcdb8897")
    [warning] = warnings_of(run)  # this start message was cut down
    assert "pixel_mask of series 15614 has no array" in warning


@pytest.mark.gpu
def test_a_frame_crosses_the_link_compressed(data):
    with listening(elements="cudareduce name=meter backend=cuda") as (detector, run):
        detector.send(*real_series(data))
        run.finish()
        assert 500_000 < run.get("meter", "stats")["bytes-up"] < 600_000


@pytest.mark.parametrize("algorithm", ["bslz4", None])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32])
def test_gaps_masked_and_saturated_pixels_are_left_out(dtype, algorithm, backend):
    frame, mask = counts(1, dtype), np.zeros(FRAME.shape, np.uint32)
    frame[4] = np.iinfo(dtype).max
    frame[0, :2] = 150, 151
    mask[:, 2], mask[7, 5], mask[8] = 1, 1 << 8, 1 << 31  # the last only describes its pixels
    masks = {"threshold_1": matrix(mask, algorithm)}
    first = [start(1, saturation_value=150, pixel_mask=masks), image(0, frame), end()]
    second = [start(1, series=8, saturation_value=2**40), image(0, frame, series=8), end(series=8)]
    run = receive(first + second, "series=2", f"cudatranspose backend={backend} ! cudareduce")
    valid = frame[(frame <= 150) & (mask & 0xFFFF == 0)], np.delete(frame, 4, 0)
    expected = [(7 + index, each.size, each.sum()) for index, each in enumerate(valid)]
    assert [(r["series"], r["count"], r["sum"]) for r in run.records] == expected


def test_a_channel_goes_by_the_starts_list_and_has_its_own_mask():
    names, marks = ["threshold_1", "threshold_2"], np.eye(*FRAME.shape, dtype=np.uint32)
    masks = {names[0]: matrix(1 - marks), names[1]: matrix(marks)}
    data = {names[1]: matrix(FRAME), names[0]: matrix(counts(1))}
    messages = [start(1, channels=names, pixel_mask=masks), image(0, None, data=data), end()]
    [record] = receive(messages, "channel=1", "cudareduce").records
    assert record["sum"] == FRAME[marks == 0].sum()
    with pytest.raises(PipelineError, match=r"no channel 2; it has 0 \(threshold_1\), 1 \(thr"):
        receive(messages[:1], "channel=2")


def test_frames_keep_the_detectors_times(tmp_path):
    date, clock = Tag(0, "2023-10-03T17:47:49.434+02:00"), 50_000_000
    times = [
        {"series_date": date, "start_time": [ticks, clock], "real_time": [1000, clock]}
        for ticks in (5, 200_005, 1_000_005)
    ]
    images = [image(index, FRAME, **each) for index, each in enumerate(times)]
    table = f"metricssink location={tmp_path}/t.jsonl wall-clock=true"
    run = receive(
        [start(3, frame_time=0.004), *images, end()],
        elements=f"cudareduce ! tee name=t ! {table} t.",
    )
    assert [frame.pts - run.frames[0].pts for frame in run.frames] == [0, 4_000_000, 20_000_000]
    assert {frame.duration for frame in run.frames} == {20_000}
    assert "framerate=(fraction)250/1" in run.frames[0].caps_text
    last = json.loads((tmp_path / "t.jsonl").read_text().splitlines()[-1])
    assert last["time"] == "2023-10-03T15:47:49.454000100Z"


def test_each_series_has_its_own_size_and_type():
    other = counts(2, np.uint32, (5, 4))
    second = [start(1, series=8), image(0, other, series=8), end(series=8)]
    run = receive([end(series=6), start(1), image(0, FRAME), end(), *second], "series=2")
    assert [frame.array.tolist() for frame in run.frames] == [FRAME.tolist(), other.tolist()]
    assert run.frames[1].pts >= run.frames[0].pts
    assert not warnings_of(run)


def test_video_is_offered_where_rows_need_no_padding():
    frame = counts(shape=(3, 4))
    [got] = receive([start(1), image(0, frame), end()], elements="video/x-raw").frames
    assert_array_equal(got.array, frame)
    with pytest.raises(PipelineError, match=r"does not take the detector's frames.*uint16, 21x13"):
        receive([start(1), image(0, FRAME)], elements="video/x-raw")


def test_missing_and_late_images_are_reported():
    ids = [1, 2, 5, 4, 6]
    run = receive([start(9), *(image(each, FRAME) for each in ids), end()])
    assert [frame.offset for frame in run.frames] == ids
    assert [bool(frame.flags & DISCONT) for frame in run.frames] == [1, 0, 1, 1, 0]
    assert warnings_of(run) == [
        "Image 0 of series 7 is missing",
        "Images 3 to 4 of series 7 are missing",
        "Image 4 of series 7 came out of order, after image 5",
        "Series 7 has ended with 5 of its 9 images",
    ]
    assert (run.stats["missing"], run.stats["out-of-order"]) == (5, 1)


def test_a_shared_stream_does_not_flood_the_bus():
    run = receive([start(200), *(image(each, FRAME) for each in range(0, 200, 2)), end()])
    assert len(warnings_of(run)) == 11 and "100 of its 200" in warnings_of(run)[-1]
    assert run.stats["missing"] == 100


def test_a_series_without_its_start_is_taken_with_a_warning():
    run = receive([{"type": "calibration"}, image(0, FRAME), end()])
    skipped, unknown = warnings_of(run)
    assert "are skipped" in skipped and "start of series 7 has not come" in unknown
    assert_array_equal(run.frames[0].array, FRAME)


def test_a_detector_that_restarts_is_reported_and_followed():
    with listening("series=2") as (detector, run):
        detector.send(start(3), image(0, FRAME))
        detector.announce(100)  # and dies within a message
        detector.hang_up()
        wait_until(lambda: warnings_of(run))
        detector.send(start(1), image(0, counts(1)), end())
        run.finish()
        stats = run.get("src", "stats")
    lost, broken = warnings_of(run)
    assert "was lost" in lost and "Series 7 broke off after 1 of 3 images" in broken
    assert_array_equal([frame.array for frame in run.frames], [FRAME, counts(1)])
    assert (stats["disconnections"], stats["missing"], stats["series"]) == (1, 2, 2)


def test_the_next_series_does_not_join_one_that_broke_off():
    run = receive([start(2, series=6), start(2), image(0, FRAME), image(1, FRAME, series=8)])
    assert len(run.frames) == 1
    assert ["broke off" in text for text in warnings_of(run)] == [True, True]


def test_the_next_series_is_left_to_the_next_client():
    with listening() as (detector, run):
        detector.send(start(1), image(0, FRAME), end())
        run.finish()
        assert detector.connection().recv(1) == b""


def test_silence_is_reported_and_the_series_goes_on():
    with listening("warn-after=0.05") as (detector, run):
        wait_until(lambda: warnings_of(run))
        detector.send(start(2), image(0, FRAME))
        wait_until(lambda: "not ended, and 1 of its images" in warnings_of(run)[-1])
        detector.send(image(1, FRAME), end())
        assert len(run.finish()) == 2
    assert "no detector answers there" in warnings_of(run)[0]


def test_a_timeout_is_an_error():
    with listening("timeout=0.05") as (_, run), pytest.raises(PipelineError, match=r"for 0\.05 s"):
        run.finish()


@pytest.mark.parametrize("sent", [0, 1, 2])
def test_it_stops_while_it_waits(sent):
    """By the end of the stream, as Ctrl+C asks for it, and then again by a change of state."""
    with listening() as (detector, run):
        detector.send(*[start(5), image(0, FRAME)][:sent])
        if sent == 2:
            run.pull()
            detector.announce(1000)
        run.send(call("gst_event_new_eos", "p:"), "src")
        run.finish()
        run.set_state("ready")
        run.set_state("playing")
        assert run.get("src", "stats")["frames-out"] == 0


def test_a_stalled_pipeline_holds_the_detector_up_and_loses_nothing():
    big = matrix(np.zeros((1024, 1024), np.uint8), None)
    with listening("backlog=2") as (detector, run):
        run.set_state("paused")
        detector.send(start(64))
        client = detector.connection()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 16)
        messages = [cbor(image(index, big)) for index in range(64)] + [cbor(end())]
        rest = memoryview(
            b"".join(b"\2" + len(each).to_bytes(8, "big") + each for each in messages)
        )
        client.settimeout(0.3)
        with pytest.raises(TimeoutError):
            while rest:
                rest = rest[client.send(rest) :]
        assert len(rest) > 20 << 20  # the kernel's buffers hold some too
        run.set_state("playing")
        client.settimeout(None)
        client.sendall(rest)
        assert [frame.offset for frame in run.finish()] == list(range(64))


def test_any_cbor_may_come_as_user_data():
    nested = Raw(b"\x81" * 120 + b"\xbf\x61a\x7f\x61b\xff\x20\x9f\xf5\xf6\xf9\x3c\0\xff\xff")
    fields = image(0, FRAME).content
    indefinite = b"\xbf" + cbor({"user_data": nested, **fields})[1:] + b"\xff"
    assert_array_equal(receive([start(1), indefinite, end()]).frames[0].array, FRAME)


def shaped(sizes, cells=None):
    return image(1, Tag(40, [sizes, cells or matrix(FRAME).content[1]]))


BAD_MESSAGES = {
    "empty": (b"", "cut short, or is not CBOR"),
    "cut": (cbor(image(1, FRAME))[:-1], "cut short, or is not CBOR"),
    "endless string": (head(2, 2**64 - 1), "cut short"),
    "endless map": (head(5, 2**63), "cut short"),
    "stray break": (b"\x81\xff", "not CBOR"),
    "trailing": (cbor(end()) + b"\0", "more bytes follow"),
    "deep": (b"\x81" * 10_000 + b"\0", "nested more than 128 deep"),
    "many": (head(4, 2**21) + bytes(2**21), "more than 1,048,576 items"),
    "legacy": (b'{"htype":"dheader-1.0","series":1}', "legacy stream.*format.*cbor"),
    "no type": ([1, 2], "not a map with a type"),
    "no id": ({"type": "image", "series_id": 7}, "has no image_id"),
    "negative id": (image(-1, FRAME), "image_id is not a whole number"),
    "no channel": (image(1, None, data={}), "image 1 lacks the channel threshold_1"),
    "three axes": (shaped([1, 13, 21]), "image 1 is not an array with a height"),
    "no rows": (shaped([0, 21]), "image 1 is not an array with a height"),
    "huge": (shaped([2**32, 2**32]), "larger than 1 GiB"),
    "other size": (shaped([13, 22]), "Image 1 of series 7 is damaged"),
    "short": (shaped([13, 21], Tag(69, bytes(5))), "has 5 bytes, where its shape needs 546"),
    "floats": (image(1, FRAME.astype(np.float32)), "not of little-endian uint8"),
    "zstd": (image(1, matrix(FRAME, "bszstd")), 'compressed with "bszstd"'),
    "shuffle": (shaped([13, 21], Tag(69, Tag(56500, ["bslz4", 4, b"x"]))), "own 2 bytes"),
    "cut chunk": (
        image(1, matrix(FRAME, content=chunk(FRAME, "bslz4")[:99])),
        "Image 1 .* damaged",
    ),
    "time": (image(1, FRAME, start_time=[1, 0]), "start_time is not a time"),
    "date": (image(1, FRAME, series_date="today"), "series_date is not a date"),
}


@pytest.mark.parametrize(("bad", "cause"), BAD_MESSAGES.values(), ids=BAD_MESSAGES)
def test_a_bad_message_is_an_error_after_the_frames_before_it(bad, cause):
    with listening(elements="cudareduce backend=cpu") as (detector, run):
        detector.send(start(2), image(0, FRAME), bad)
        with pytest.raises(PipelineError, match=cause):
            run.finish()
    assert [record["sum"] for record in run.records] == [FRAME.sum()]


def test_a_damaged_block_names_its_image(backend):
    damaged = bytearray(chunk(FRAME, "bslz4"))
    damaged[16] = 0x0F  # a match before the block's beginning
    messages = [start(1), image(0, matrix(FRAME, content=bytes(damaged))), end()]
    with pytest.raises(PipelineError, match="Image 0 of series 7 is damaged"):
        receive(messages, elements=f"cudareduce backend={backend}")


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (matrix(np.zeros((2, 3), np.uint32)), "is 21x13, but its pixel_mask is 3x2"),
        (matrix(FRAME, content=bytes(20)), "pixel_mask of series 7 is damaged"),
    ],
)
def test_a_bad_mask_is_an_error(mask, cause):
    with pytest.raises(PipelineError, match=cause):
        receive([start(1, pixel_mask={"threshold_1": mask}), image(0, FRAME)])


def test_a_message_past_the_limit_is_refused_before_it_has_come():
    with listening() as (detector, run):
        detector.send(start(2), image(0, FRAME))
        detector.announce(2**30 + 1)
        with pytest.raises(PipelineError, match="sent a message of more than 1 GiB"):
            run.finish()
    assert len(run.frames) == 1


def test_another_kind_of_socket_is_an_error():
    with listening(socket_type=b"PUB") as (detector, run):
        detector.connection()
        with pytest.raises(PipelineError, match="no PUSH socket"):
            run.finish()


@pytest.mark.parametrize(
    "uri",
    [None, "127.0.0.1", "tcp://127.0.0.1", "tcp://:1", "tcp://127.0.0.1:99999", "inproc://a:1"],
)
def test_the_address_must_be_given_whole(uri):
    with Pipeline(f"dectrissrc {f'uri={uri}' if uri else ''} ! fakesink") as run:
        [error] = run.messages_of("error")[:1]
    assert "tcp://HOST:" in error.text
