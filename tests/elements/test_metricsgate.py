"""metricsgate: which frames pass, in what order, and what it must not hold up."""

import ctypes as c
import os
import resource
import time

import numpy as np
import pytest

from support import (
    SINK,
    SOURCE,
    Buffer,
    Pipeline,
    PipelineError,
    Roi,
    gst_launch,
    matrix_caps,
    process,
    quote,
    run,
)
from support.native import call, unref
from support.values import set_property

DISCONT, GAP = 1 << 6, 1 << 11
TICK = 10**6
GREY = "video/x-raw,format=GRAY8,width=64,height=48"


def frames_of(values, dtype=np.float64):
    return [
        Buffer(np.array([[value]], dtype), pts=index * TICK, duration=TICK)
        for index, value in enumerate(values)
    ]


def passing(settings, items, measuring="cudareduce"):
    frames = process(f"{measuring} ! metricsgate {settings}", items)
    return [frame.pts // TICK for frame in frames]


def near_a_hit(hits, before, after):
    return [i for i in range(len(hits)) if any(hits[max(0, i - after) : i + before + 1])]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("min=2 max=4", [1, 2, 3]),
        ("min=4", [3, 4]),
        ("max=1.5", [0]),
        ("", [0, 1, 2, 3, 4]),
        ("min=2 max=4 invert=true", [0, 4]),
        ("invert=true", []),
    ],
)
def test_bounds_are_inclusive_and_an_absent_value_never_matches(settings, expected):
    assert passing(f"field=mean {settings}", frames_of([1, 2, 3, 4, 5, np.nan])) == expected


@pytest.mark.parametrize(
    ("elements", "expected"),
    [
        ("metricsgate first-frame=3 ! cudareduce", [3, 4, 5]),
        ("cudareduce ! metricsgate first-frame=2 field=max max=3", [2, 3]),
    ],
)
def test_the_first_frames_are_no_hits(elements, expected):
    with Pipeline.around(elements) as pipeline:
        for item in frames_of(np.arange(6)):
            pipeline.push(item)
        records = [frame.records[0] for frame in pipeline.finish()]
    assert [(each["frame"], each["max"]) for each in records] == list(zip(expected, expected))


@pytest.mark.parametrize(("before", "after"), [(0, 0), (1, 0), (0, 1), (2, 3), (7, 1), (99, 99)])
def test_frames_near_a_hit_pass_in_order_and_once(backend, before, after):
    hits = np.random.default_rng(before + after).random(80) < 0.12
    items = frames_of(1000 * hits + np.arange(80))
    gate = f"metricsgate name=g field=max min=1000 pre-frames={before} post-frames={after}"
    with Pipeline.around(f"cudareduce backend={backend} ! {gate}") as pipeline:
        seen = pipeline.watch("g", "src")
        for item in items:
            pipeline.push(item)
        frames = pipeline.finish()
        counts = pipeline.get("g", "passed"), pipeline.get("g", "dropped")
    expected = near_a_hit(hits, before, after)
    assert [frame.array[0, 0] % 1000 for frame in frames] == expected
    assert [frame.records[0]["frame"] for frame in frames] == expected
    assert counts == (len(expected), 80 - len(expected))
    stream = [name for name in seen if name in ("buffer", "gap")]
    assert stream[-80:] == ["buffer" if i in expected else "gap" for i in range(80)]
    assert stream[:-80] == (["gap"] if before and not hits[0] else [])


def test_the_first_frame_after_dropped_ones_is_marked():
    frames = process("cudareduce ! metricsgate field=max min=1", frames_of([1, 1, 0, 1, 1]))
    assert [bool(frame.flags & DISCONT) for frame in frames[1:]] == [False, True, False]


def test_element_and_region_narrow_the_choice():
    items = [
        Buffer(np.array([row]), pts=i * TICK) for i, row in enumerate([[9, 0], [0, 9], [5, 5]])
    ]
    measuring = 'cudareduce name=parts regions="a,cells=0:0; b,cells=1:0" ! cudareduce name=whole'
    assert passing("field=sum min=9", items, measuring) == [0, 1, 2]
    assert passing("field=sum min=9 element=parts", items, measuring) == [0, 1]
    assert passing("field=sum min=9 region=b", items, measuring) == [1]


def test_region_is_either_of_a_compared_pair():
    items = [Buffer(np.array([row]), pts=i * TICK) for i, row in enumerate([[0, 0, 0], [0, 0, 7]])]
    measuring = 'cudablockdist regions="t,columns=3,rows=1"'
    assert passing("field=wasserstein min=7 region=t_0_2", items, measuring) == [1]


def test_a_frame_without_a_record_is_no_hit():
    assert passing("field=wasserstein", frames_of([1, 2]), "cudablockdist") == [1]


def test_an_array_is_a_hit_if_one_of_its_values_is():
    rows = [[1, 2], [1, 8], [np.nan, 2]]
    items = [Buffer(np.array([row], float), pts=i * TICK) for i, row in enumerate(rows)]
    measuring = "cudareduce metrics=mean-profiles"
    assert passing("field=col_means min=5", items, measuring) == [1]
    assert passing("field=col_means max=5 invert=true", items, measuring) == [1]


def test_whole_numbers_are_compared_exactly():
    items = [Buffer(np.ones((1, 1)), pts=2**53 + extra) for extra in (0, 1)]
    frames = process(f"cudareduce ! metricsgate field=pts max={2**53}", items)
    assert [frame.pts for frame in frames] == [2**53]


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ("cudareduce name=r ! metricsgate field=maxx", r'"maxx".* r has .*max,'),
        ("cudareduce ! metricsgate field=centroid_x", "centroid_x"),
        ("cudareduce name=r ! metricsgate field=max element=other", 'named "other".*: r'),
        (
            'cudareduce regions="hot,cells=0:0" ! metricsgate field=max region=hto',
            '"hto".* has hot',
        ),
        ("cudareduce ! metricsgate condition=max>1 min=2", 'Set "field"'),
        ("cudareduce ! metricsgate", 'Set "field"'),
        ("cudareduce ! metricsgate field=region", "holds no number"),
        ("cudareduce ! metricsgate field=max min=2 max=1", "lies above"),
        ("metricsgate field=max", "carry no records"),
    ],
)
def test_a_gate_that_could_never_open_is_an_error(elements, cause):
    with pytest.raises(PipelineError, match=cause):
        process(elements, frames_of([1]))


def test_a_region_from_a_meta_may_come_later():
    caps = "video/x-raw,format=GRAY8,width=4,height=1,framerate=30/1"
    items = [
        Buffer(bytes(4), caps, pts=i * TICK, rois=[Roi("face", 1, 0, 0, 1, 1)] * i) for i in (0, 1)
    ]
    assert passing("field=max region=face_1", items, "cudareduce roi-meta=true") == [1]


def warnings_of(pipeline):
    return [warning.text for warning in pipeline.messages_of("warning")]


@pytest.mark.parametrize(
    ("name", "slip", "cause"),
    [
        ("condition", "max >", "ends where"),
        ("condition", "meen > 1", '"meen"'),
        ("field", "meen", '"meen"'),
        ("region", "nope", '"nope"'),
        ("element", "nope", '"nope"'),
    ],
)
def test_a_slip_while_playing_is_a_warning_and_the_old_value_stays(name, slip, cause):
    with Pipeline.around("cudareduce ! metricsgate name=g field=max min=5") as pipeline:
        first, *rest = frames_of([9, 1, 9, 1])
        pipeline.push(first)
        pipeline.pull()
        old = pipeline.get("g", name)
        set_property(pipeline.element("g"), name, slip)
        for item in rest:
            pipeline.push(item)
        assert [frame.pts for frame in pipeline.finish()] == [2 * TICK]
        [warning] = warnings_of(pipeline)
        assert cause in warning and pipeline.get("g", name) == old


def test_one_bound_can_be_moved_past_the_other():
    with Pipeline.around("cudareduce ! metricsgate name=g field=max min=1 max=2") as pipeline:
        for item, change in zip(frames_of([1, 2]), [{"min": 5}, {"max": 6}]):
            pipeline.push(item)
            pipeline.pull()
            pipeline.set("g", **change)
        for item in frames_of([2, 5]):
            pipeline.push(item)
        assert [frame.array[0, 0] for frame in pipeline.finish()] == [5]
        [warning] = warnings_of(pipeline)
    assert "lies above" in warning


def test_a_field_that_goes_away_upstream_is_one_warning():
    with Pipeline.around("cudareduce name=r ! metricsgate field=max") as pipeline:
        first, *rest = frames_of([1, 2, 3])
        pipeline.push(first)
        pipeline.pull()
        pipeline.set("r", metrics="moments")
        for item in rest:
            pipeline.push(item)
        assert pipeline.finish() == []
        [warning] = warnings_of(pipeline)
    assert '"max"' in warning


@pytest.mark.parametrize("limit", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_frames_that_would_not_fit_are_refused_before_they_are_held(limit):
    if "asan" in os.environ.get("LD_PRELOAD", "") or "tsan" in os.environ.get("LD_PRELOAD", ""):
        pytest.skip("a sanitizer cannot start under a cap")
    source = "videotestsrc num-buffers=2 ! video/x-raw,format=GRAY8,width=1920,height=1080"
    gate = "cudareduce backend=cpu n-threads=1 ! metricsgate field=max min=999"
    fits, too_many = (
        gst_launch(
            f"{source} ! {gate} pre-frames={count} ! fakesink",
            check=False,
            preexec_fn=lambda: resource.setrlimit(limit, (2 << 30, 2 << 30)),
        )
        for count in (100, 1100)
    )
    assert (fits.returncode, too_many.returncode) == (0, 1)
    assert "pre-frames=1100 would hold 2.3" in too_many.stderr


def test_too_many_frames_set_while_playing_are_a_warning():
    frame = np.zeros((4096, 4096), np.uint32)  # 100,000 of them are 6.7 TB
    with Pipeline.around("cudareduce ! metricsgate name=g field=max pre-frames=1") as pipeline:
        pipeline.push(frame[:1])
        pipeline.pull()
        pipeline.set("g", pre_frames=100000)
        pipeline.push(frame)
        assert len(pipeline.finish()) == 1
        [warning] = warnings_of(pipeline)
        assert "pre-frames=100000" in warning and pipeline.get("g", "pre-frames") == 1


def test_ten_thousand_frames_can_be_held():
    source = "videotestsrc num-buffers=10002 ! video/x-raw,format=GRAY8,width=4,height=1"
    gate = "metricsgate name=g field=frame min=10001 pre-frames=10000"
    with Pipeline(f"{source} ! cudareduce backend=cpu ! {gate} ! fakesink") as pipeline:
        pipeline.finish()
        assert (pipeline.get("g", "passed"), pipeline.get("g", "dropped")) == (10001, 1)


def test_held_frames_keep_their_own_caps():
    items = [np.full((size, size), size, np.uint8) for size in (1, 2, 3, 4)]
    frames = process("cudareduce ! metricsgate field=max min=4 pre-frames=2", items)
    assert [frame.array.tolist() for frame in frames] == [item.tolist() for item in items[1:]]


def test_an_event_waits_behind_held_frames():
    with Pipeline.around(
        "cudareduce ! metricsgate name=g field=max min=1 pre-frames=1"
    ) as pipeline:
        seen = pipeline.watch("g", "src")
        quiet, hit = frames_of([0, 1])
        pipeline.push(quiet)
        pipeline.send_custom("mark")
        pipeline.push(hit)
        pipeline.finish()
    assert seen[-4:] == ["buffer", "custom-downstream", "buffer", "eos"]


def test_a_seek_forgets_held_frames():
    gate = "metricsgate field=frame min=30 max=30 pre-frames=50"
    description = f"videotestsrc num-buffers=60 ! {GREY} ! cudareduce ! {gate} ! {SINK}"
    with Pipeline(description, state="paused") as pipeline:
        pipeline.wait_state()
        assert pipeline.seek(9 * 10**8)
        pipeline.wait_state()
        pipeline.set_state("playing")
        assert [frame.records[0]["frame"] for frame in pipeline.finish()] == [27, 28, 29, 30]


def test_a_change_takes_effect_on_the_next_frame():
    with Pipeline.around("cudareduce ! metricsgate name=g field=max max=5") as pipeline:
        first, second, third = frames_of([1, 1, 9])
        pipeline.push(first)
        pipeline.pull()
        pipeline.set("g", invert="true")
        pipeline.push(second)
        pipeline.push(third)
        assert [frame.pts for frame in pipeline.finish()] == [2 * TICK]


def test_a_second_gate_counts_the_first_ones_gaps_as_frames():
    measuring = "cudareduce ! metricsgate field=max min=1"
    items = frames_of([1, 0, 0, 1, 2, 0, 0, 1])
    assert passing("field=max min=2 pre-frames=2 post-frames=2", items, measuring) == [3, 4]


@pytest.mark.parametrize("before", [0, 20])
@pytest.mark.parametrize(
    "ending",
    [
        "fakesink",
        "metricsenc ! fakesink",
        "metricssink location=/dev/null",
        "matrixview ! fakesink",
        "jpegenc ! fakesink async=false",
    ],
)
def test_a_shut_gate_behind_a_tee_lets_the_pipeline_preroll(before, ending):
    gate = f"metricsgate field=max min=999 pre-frames={before}"
    pipeline = run(
        f"videotestsrc num-buffers=40 ! {GREY} ! cudareduce ! tee name=t "
        f"t. ! queue max-size-buffers=1 ! {SINK} "
        f"t. ! queue max-size-buffers=1 ! {gate} ! {ending}",
        timeout=10,
    )
    assert len(pipeline.frames) == 40


def test_frames_without_times_let_a_sink_preroll():
    gate = "metricsgate field=max min=9 pre-frames=3"
    with Pipeline(f"{SOURCE} ! cudareduce ! {gate} ! fakesink") as pipeline:
        pipeline.push(np.ones((1, 1)))
        pipeline.wait_state()
        assert pipeline.finish() == []


def small_pool(size):
    pool = call("gst_buffer_pool_new", "p:")
    config = call("gst_buffer_pool_get_config", "p:p", pool)
    call("gst_buffer_pool_config_set_params", "v:ppuuu", config, None, size, 2, 2)
    assert call("gst_buffer_pool_set_config", "i:pp", pool, config)
    assert call("gst_buffer_pool_set_active", "i:pi", pool, 1)
    return pool


def take_from(pool, pipeline):
    buffer, dont_wait = c.c_void_p(), (c.c_int64 * 8)(0, 0, 0, 1 << 1)
    deadline = time.monotonic() + pipeline.timeout
    while call("gst_buffer_pool_acquire_buffer", "i:ppp", pool, c.byref(buffer), dont_wait):
        assert time.monotonic() < deadline, "the pool was starved"
        time.sleep(0.001)
    return buffer


def test_holding_frames_does_not_starve_a_pool_of_two(backend):
    gate = "metricsgate field=max min=11 pre-frames=8"
    pool = small_pool(64 * 48)
    source = f"{SOURCE} caps={quote(GREY + ',framerate=30/1')}"
    with Pipeline(f"{source} ! cudareduce backend={backend} ! {gate} ! {SINK}") as pipeline:
        for value in range(12):
            buffer = take_from(pool, pipeline)
            call("gst_buffer_memset", "z:pzuz", buffer, 0, value, 64 * 48)
            call("gst_app_src_push_buffer", "i:pp", pipeline.element("source"), buffer)
        frames = pipeline.finish()
    call("gst_buffer_pool_set_active", "i:pi", pool, 0)
    call("gst_object_unref", "v:p", pool)
    assert [set(frame.data) for frame in frames] == [{value} for value in range(3, 12)]


def test_held_frames_count_as_latency():
    def least_latency(before):
        source = f"videotestsrc is-live=true ! {GREY},framerate=100/1 ! cudareduce"
        gate = f"metricsgate name=g field=max pre-frames={before}"
        with Pipeline(f"{source} ! {gate} ! {SINK}") as pipeline:
            pipeline.pull()
            query, least = call("gst_query_new_latency", "p:"), c.c_uint64()
            assert call("gst_pad_query", "i:pp", pipeline.pad("g", "src"), query)
            call("gst_query_parse_latency", "v:pppp", query, None, c.byref(least), None)
            unref(query)
        return least.value

    assert least_latency(5) - least_latency(0) == 50 * TICK


@pytest.mark.gpu
@pytest.mark.parametrize("before", [0, 2])
def test_a_rejected_frame_never_leaves_the_device(before):
    items = [np.full((48, 64), 100 * (i in (5, 20)) + i, np.uint8) for i in range(30)]
    elements = (
        "cudatranspose name=turn backend=cuda ! cudareduce backend=cuda ! "
        f"metricsgate field=max min=100 pre-frames={before}"
    )
    with Pipeline.around(elements) as pipeline:
        for item in items:
            pipeline.push(item)
            pipeline.try_pull(0.005)
        pipeline.finish()
        downloads = pipeline.get("turn", "stats")["downloads"]
    expected = [items[i][0, 0] for hit in (5, 20) for i in range(hit - before, hit + 1)]
    assert [frame.array[0, 0] for frame in pipeline.frames] == expected
    assert downloads == len(expected)


@pytest.mark.parametrize(
    "reader", ["metricsgate field=max pre-frames=1", "matrixview", "metricsenc"]
)
def test_an_empty_gap_buffer_is_no_frame(reader):
    placeholder = Buffer(b"", matrix_caps(np.float64, 1, 1), pts=0, flags=GAP)
    frames = process(f"cudareduce ! {reader}", [placeholder, frames_of([1, 2])[1]])
    assert [frame.pts for frame in frames] == [TICK]
