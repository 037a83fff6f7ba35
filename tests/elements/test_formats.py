"""Every kind of frame is read as its format defines it."""

import re

import numpy as np
import pytest

from support import Buffer, Pipeline, PipelineError, measure, video_caps
from support.expected import assert_records, launch_text, reduction
from support.layouts import LAYOUTS, cases
from support.native import call, take_string, unref

METRICS = "stats+profiles"


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_format_at_odd_sizes_and_strides(backend, name):
    buffers = list(cases(name))
    with Pipeline.around(launch_text("cudareduce", backend, name="e", metrics=METRICS)) as pipeline:
        for index, component in enumerate(LAYOUTS[name].components):
            pipeline.set("e", component=index)
            for case, (buffer, picture, x, y) in enumerate(buffers):
                pipeline.push(buffer)
                frame = pipeline.pull()
                wanted = reduction(picture.component(component, x, y), metrics=METRICS)
                assert_records(frame.records, [wanted], f"{component} of case {case}")
                assert frame.data == buffer.data.tobytes()


def test_the_table_has_every_video_format_that_is_offered():
    pipeline = Pipeline.around("cudareduce name=e", state="null")
    with pipeline:
        caps = call("gst_pad_get_pad_template_caps", "p:p", pipeline.pad("e", "sink"))
    text = take_string(call("gst_caps_to_string", "p:p", caps))
    unref(caps)
    lists = re.findall(r"video/x-raw[^;]*?format=\(string\)\{ (.*?) \}", text)
    offered = {name for each in lists for name in each.replace("(string)", "").split(", ")}
    assert offered == {name for name, layout in LAYOUTS.items() if "x-raw" in layout.caps}


@pytest.fixture
def reduce(backend):
    return lambda *items: measure(launch_text("cudareduce", backend, metrics=METRICS), items)


def test_padding_is_never_data(reduce):
    frame = np.array([[1, 2, 3], [4, 5, 6]], np.uint8)
    items = [
        Buffer(
            np.pad(frame, ((0, 0), (0, stride - 3)), constant_values=255),
            video_caps("GRAY8", 3, 2),
            strides=None if stride == 4 else [stride],
        )
        for stride in (4, 3, 64)
    ]
    assert_records(reduce(*items), [reduction(frame, metrics=METRICS)] * 3)


def test_caps_need_no_frame_rate(reduce):
    kinds = ("application/x-matrix,type=uint8", "video/x-raw,format=GRAY8")
    records = reduce(*(Buffer(b"\1\2\3\4", f"{kind},width=4,height=1") for kind in kinds))
    assert [record["sum"] for record in records] == [10, 10]


def test_byte_order(reduce):
    items = [Buffer(b"\1\0\0\2", video_caps(f"GRAY16_{order}", 2, 1)) for order in ("BE", "LE")]
    assert [(record["sum"], record["max_x"]) for record in reduce(*items)] == [(258, 0), (513, 1)]


def test_a_crop_without_video_meta_may_change_with_each_frame(reduce):
    picture = np.arange(48, dtype=np.uint8).reshape(6, 8)
    crops = [(1, 2, 5, 3), (0, 0, 8, 6), (7, 5, 1, 1)]
    items = [Buffer(picture, video_caps("GRAY8", 8, 6), crop=crop) for crop in crops]
    wanted = [reduction(picture[y : y + h, x : x + w], metrics=METRICS) for x, y, w, h in crops]
    assert_records(reduce(*items), wanted)


def test_a_few_spare_bytes_are_ignored(reduce):
    [record] = reduce(Buffer(b"\1" * (307200 + 312), video_caps("GRAY8", 640, 480)))
    assert record["sum"] == 307200


@pytest.mark.parametrize(
    ("size", "metas", "message"),
    [
        (307199, {}, "307199 bytes.* 307200.*too short"),
        (0, {}, "0 bytes.* 307200"),
        (614400, {}, "614400 bytes.* 307200.*more than one frame"),
        (307200, {"strides": [644]}, "307200 bytes.* 309116.*too short"),
        (307200, {"strides": [640], "offsets": [2**64 - 1]}, "too short"),
        (307200, {"strides": [639]}, "stride of 639 bytes, but its rows need 640"),
        (307200, {"strides": [-640]}, "stride of -640"),
        (307200, {"strides": [640], "size": (640, 479)}, "640x480.*640x479"),
        (307200, {"crop": (1, 0, 640, 480)}, "640x480 at 1,0.*640x480"),
        (307200, {"crop": (2**32 - 1, 0, 2, 2)}, "crop meta"),
        (307200, {"crop": (0, 0, 0, 0)}, "crop meta"),
    ],
)
def test_a_buffer_that_disagrees_with_its_caps(reduce, size, metas, message):
    with pytest.raises(PipelineError, match=message):
        reduce(Buffer(bytes(size), video_caps("GRAY8", 640, 480), **metas))


@pytest.mark.parametrize(
    ("dimensions", "shape"),
    [
        ("6", (1, 6)),
        ("(string)6:1:1:1", (1, 6)),
        ("(string)1:6", (6, 1)),
        ("(string)3:2:0", (2, 3)),
    ],
)
def test_the_axes_of_a_tensor(reduce, dimensions, shape):
    frame = np.arange(6, dtype=np.int16).reshape(shape)
    caps = "other/tensors,format=static,num_tensors=1,framerate=0/1,types=int16"
    records = reduce(Buffer(frame, f"{caps},dimensions={dimensions}"))
    assert_records(records, [reduction(frame, metrics=METRICS)])


@pytest.mark.parametrize("dimensions", ["3:4:5", "0:4", "4:x", "", "4294967297:1", "2:2,2:2"])
def test_a_tensor_that_is_no_matrix(reduce, dimensions):
    caps = "other/tensors,format=static,num_tensors=1,framerate=0/1,types=uint8"
    with pytest.raises(PipelineError, match="at most two of them above 1"):
        reduce(Buffer(bytes(60), f'{caps},dimensions=(string)"{dimensions}"'))
