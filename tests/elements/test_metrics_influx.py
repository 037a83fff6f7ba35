"""The wall clock, and InfluxDB's line protocol."""

import json
import re
import time
from dataclasses import replace

import numpy as np
import pytest

from support import (
    SINK,
    SOURCE,
    Buffer,
    Pipeline,
    Roi,
    matrix_caps,
    measure,
    process,
    quote,
    video_caps,
)
from support.native import NONE, call, unref

FRAME = np.array([[1, 2, 3], [4, 5, 6]], np.uint8)
COLOUR = Buffer(bytes(range(1, 13)) * 2, video_caps("RGB", 4, 2))


def text_of(elements, items):
    return b"".join(frame.data for frame in process(elements, items)).decode()


def named(name):
    return "regions=" + quote(f"{quote(name)},x=0,y=0,width=1,height=1")


def stamped(pipeline, clock, nanoseconds):
    buffer = call("gst_buffer_new_allocate", "p:pzp", None, 1, None)
    call("gst_buffer_memset", "z:pzuz", buffer, 0, 1, 1)
    caps = call("gst_caps_from_string", "p:s", clock)
    call("gst_buffer_add_reference_timestamp_meta", "p:ppQQ", buffer, caps, nanoseconds, NONE)
    unref(caps)
    call("gst_app_src_push_buffer", "i:pp", pipeline.element("source"), buffer)


def text_at(settings, stamps):
    source = f"{SOURCE} caps={quote(matrix_caps(np.uint8, 1, 1))}"
    with Pipeline(f"{source} ! cudareduce ! metricsenc {settings} ! {SINK}") as pipeline:
        for stamp in stamps:
            stamped(pipeline, *stamp)
        return b"".join(frame.data for frame in pipeline.finish()).decode()


def test_the_wall_clock_is_the_reference_timestamp_or_else_the_arrival():
    moment = 1_700_000_000_000_000_123
    since_1900 = (np.datetime64("1970") - np.datetime64("1900", "s")).astype(int).item() * 10**9
    stamps = [("timestamp/x-unix", moment), ("timestamp/x-ntp", moment + since_1900)]
    before = time.time_ns()
    unix, ntp, other = map(
        json.loads, text_at("wall-clock=true", [*stamps, ("timestamp/x-camera", 5)]).splitlines()
    )
    assert unix["time"] == ntp["time"] == f"{np.datetime64(moment, 'ns')}Z"
    assert before <= np.datetime64(other["time"][:-1]).astype(int) <= time.time_ns()
    assert text_at("format=csv wall-clock=true fields=max", stamps[:1]).startswith("time,max\n2023")
    assert text_at("format=csv fields=max,time", stamps[:1]).startswith("max,time\n1,2023")


def test_a_frame_that_a_gate_held_keeps_its_time():
    elements = (
        "cudareduce ! metricsgate name=g field=max min=7 pre-frames=1 ! metricsenc fields=time"
    )
    with Pipeline.around(elements) as pipeline:
        seen = pipeline.watch("g", "src")
        pipeline.push(FRAME)
        while "gap" not in seen:
            assert not pipeline.try_pull(0.001) and not pipeline.messages_of("error")
        between = time.time_ns()
        pipeline.push(FRAME + 1)
        held, hit = (json.loads(text.data)["time"][:-1] for text in pipeline.finish())
    assert np.datetime64(held).astype(int) <= between <= np.datetime64(hit).astype(int)


def points_of(text):
    """(measurement, tags, fields, time), by the protocol's grammar."""
    name = r"(?:\\[, =]|[^, =])+"
    value = r'"(?:\\.|[^"\\])*"|[-+.e\d]+[iu]?'

    def pairs(part, pattern):
        found = re.findall(f"({name})=({pattern})", part)
        return {key: re.sub(r"\\([, =])", r"\1", text) for key, text in found}

    grammar = rf"(\w+)((?:,{name}={name})*) ({name}=(?:{value})(?:,{name}=(?:{value}))*) (\d+)"
    lines = [re.fullmatch(grammar, line) for line in text.split("\n")[:-1]]
    return [(m[1], pairs(m[2], name), pairs(m[3], value), int(m[4])) for m in lines]


def test_a_point_known_on_paper():
    elements = "cudareduce name=r metrics=stats+mean-profiles ! metricsenc format=influx"
    before = time.time_ns()
    [(measurement, tags, fields, moment)] = points_of(
        text_of(f"{elements} fields=count,mean,pts,col_means", [np.array([[np.nan, 2, 3]])])
    )
    assert (measurement, tags) == ("cudareduce", {"element": "r", "region": "frame"})
    assert fields == {"count": "2i", "mean": "2.5", "col_means_1": "2.0", "col_means_2": "3.0"}
    assert before <= moment <= time.time_ns()


def test_no_point_replaces_another():
    frame = replace(COLOUR, rois=[Roi("face", 0, 0, 0, 1, 1), Roi("face", 0, 1, 1, 1, 1)])
    measuring = 'cudareduce roi-meta=true ! cudablockdist regions="t,columns=2,rows=2"'
    points = points_of(text_of(f"{measuring} ! metricsenc format=influx", [frame] * 2))
    assert len(points) == len(measure(measuring, [frame] * 2)) > 40
    assert len({(name, str(tags), moment) for name, tags, _, moment in points}) == len(points)
    same_time = points_of(text_at("format=influx", [("timestamp/x-unix", 50)] * 3))
    assert [point[3] for point in same_time] == [50, 51, 52]


@pytest.mark.parametrize(
    ("name", "tag"),
    [("a b,c=d", "a b,c=d"), ("a\\b", "a\\b"), ("a\nb", r"a\x0ab"), ("a\\,b\\", r"a\x5c,b\x5c")],
)
def test_a_name_stays_one_tag(name, tag):
    [point] = points_of(text_of(f"cudareduce {named(name)} ! metricsenc format=influx", [FRAME]))
    assert point[1]["region"] == tag
