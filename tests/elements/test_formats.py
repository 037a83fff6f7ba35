"""Every kind of frame, from a table of layouts that owes nothing to the plugin's own."""

import ctypes as c
import re
from typing import NamedTuple

import numpy as np
import pytest

from support import Buffer, Pipeline, PipelineError, matrix_caps, measure, video_caps
from support.expected import TYPES, assert_records, launch_text, reduction
from support.native import call, take_string, unref

WIDTH, HEIGHT = 37, 11
METRICS = "stats+profiles"


class Layout(NamedTuple):
    caps: str  # with {width} and {height} left open
    planes: tuple  # for each, the components of one cell in memory order; "x" is padding
    dtype: str = "u1"
    depth: int = 8
    shift: int = 0
    chroma: tuple = (1, 1)  # how many pixels share a sample of U or V, across and down

    @property
    def components(self):
        return [name for name in "YUVRGBA" if name in "".join(self.planes)]

    def sampling(self, component):
        return self.chroma if component in "UV" else (1, 1)


def video(name, planes, *details, **options):
    caps = video_caps(name, "{width}", "{height}")
    return name, Layout(caps, tuple(planes.split()), *details, **options)


def deep_video(order):
    dtype = "<u2" if order == "LE" else ">u2"
    yield video(f"GRAY16_{order}", "Y", dtype, 16)
    for name, depth in (("P010_10", 10), ("P012_", 12), ("P016_", 16)):
        yield video(name + order, "Y UV", dtype, depth, 16 - depth, (2, 2))
    for name, planes, depths, chroma in (
        ("I420", "Y U V", (10, 12), (2, 2)),
        ("I422", "Y U V", (10, 12), (2, 1)),
        ("Y444", "Y U V", (10, 12, 16), (1, 1)),
        ("A420", "Y U V A", (10,), (2, 2)),
        ("A422", "Y U V A", (10,), (2, 1)),
        ("A444", "Y U V A", (10,), (1, 1)),
        ("GBR", "G B R", (10, 12), (1, 1)),
        ("GBRA", "G B R A", (10, 12), (1, 1)),
    ):
        for depth in depths:
            yield video(f"{name}_{depth}{order}", planes, dtype, depth, 0, chroma)


def all_layouts():
    for chroma, formats in {
        (2, 2): "I420=Y U V,YV12=Y V U,NV12=Y UV,NV21=Y VU,A420=Y U V A",
        (2, 1): "Y42B=Y U V,NV16=Y UV,NV61=Y VU,YUY2=YUYV,UYVY=UYVY,YVYU=YVYU,VYUY=VYUY",
        (4, 1): "Y41B=Y U V",
        (4, 4): "YUV9=Y U V,YVU9=Y V U",
        (1, 1): "GRAY8=Y,Y444=Y U V,NV24=Y UV,v308=YUV,IYU2=UYV,RGBP=R G B,BGRP=B G R,GBR=G B R,"
        "GBRA=G B R A",
    }.items():
        yield from (video(*each.split("="), chroma=chroma) for each in formats.split(","))
    for name in [
        "RGB",
        "BGR",
        "RGBA",
        "BGRA",
        "ARGB",
        "ABGR",
        "RGBx",
        "BGRx",
        "xRGB",
        "xBGR",
        "AYUV",
        "VUYA",
    ]:
        yield video(name, name)
    yield from deep_video("LE")
    yield from deep_video("BE")
    size = "width={width},height={height},framerate=0/1"
    for name, dtype, depth in (
        ("bggr", "u1", 8),
        ("gbrg10le", "<u2", 10),
        ("grbg12be", ">u2", 12),
        ("rggb16le", "<u2", 16),
    ):
        yield name, Layout(f"video/x-bayer,format={name},{size}", ("Y",), dtype, depth)
    for name in TYPES:
        yield name, Layout(matrix_caps(name, "{width}", "{height}", "0/1"), ("Y",), name, 7)
    tensor = "other/tensors,format=static,num_tensors=1,framerate=0/1"
    for name, shape in (("float32", "{}:{}"), ("uint8", "1:{}:{}:1"), ("int64", "{}:1:{}")):
        dimensions = shape.format("{width}", "{height}")
        caps = f'{tensor},types={name},dimensions=(string)"{dimensions}"'
        yield f"tensor-{name}", Layout(caps, ("Y",), name, 7)


LAYOUTS = dict(all_layouts())


def ceiling(a, b):
    return -(-a // b)


class Picture:
    """Random components, and the rows of bytes that hold them."""

    def __init__(self, layout, width, height):
        rng = np.random.default_rng(width)
        self.layout, self.values, self.planes = layout, {}, []
        for name in layout.components:
            across, down = layout.sampling(name)
            shape = ceiling(height, down), ceiling(width, across)
            self.values[name] = rng.integers(0, 2**layout.depth, shape)
        for cell in layout.planes:
            rows, cells = min(self.values[name].shape for name in cell if name != "x")
            plane = np.full((rows, cells * len(cell)), 99)
            for name in set(cell) - {"x"}:
                samples = plane[:, cell.index(name) :: len(cell) // cell.count(name)]
                stored = self.values[name] << layout.shift | (1 << layout.shift) - 1
                samples[:, : stored.shape[1]] = stored
            self.planes.append(plane.astype(layout.dtype).view(np.uint8))

    def lay_out(self, offsets, strides, size):
        data = np.full(size, 255, np.uint8)
        for plane, offset, stride in zip(self.planes, offsets, strides):
            np.ndarray(plane.shape, np.uint8, data, offset, (stride, 1))[:] = plane
        return data

    def component(self, name, x=0, y=0):
        across, down = self.layout.sampling(name)
        values = self.values[name][y // down :, x // across :]
        values = values[: ceiling(HEIGHT, down), : ceiling(WIDTH, across)]
        return values.astype(np.dtype(self.layout.dtype).newbyteorder("="))


class VideoInfo(c.Structure):
    _fields_ = (
        ("head", c.c_char * 24),
        ("size", c.c_size_t),
        ("middle", c.c_char * 40),
        ("offsets", c.c_size_t * 4),
        ("strides", c.c_int * 4),
        ("tail", c.c_char * 64),
    )


def plain_buffer(name, picture, caps):
    """As the caps alone lay a frame out."""
    if caps.startswith("video/x-raw"):
        info, number = VideoInfo(), call("gst_video_format_from_string", "i:s", name)
        assert call("gst_video_info_set_format", "i:piuu", c.byref(info), number, WIDTH, HEIGHT)
        return Buffer(picture.lay_out(info.offsets, info.strides, info.size), caps)
    samples = ceiling(WIDTH, 4) * 4 if "bayer" in caps else WIDTH
    stride = samples * np.dtype(picture.layout.dtype).itemsize
    return Buffer(picture.lay_out([0], [stride], stride * HEIGHT), caps)


def strided_buffer(picture, caps, padding, split=False, **metas):
    """With padded rows, and the planes in reverse order with gaps between them."""
    strides = [plane.shape[1] + padding for plane in picture.planes]
    sizes = [stride * len(plane) + padding for stride, plane in zip(strides, picture.planes)]
    offsets = [sum(sizes[index + 1 :]) for index in range(len(sizes))]
    splits = sorted({*offsets, sizes[-1] // 2} - {0}) if split else ()
    data = picture.lay_out(offsets, strides, sum(sizes))
    return Buffer(data, caps, strides=strides, offsets=offsets, splits=splits, **metas)


def cases(name):
    """Buffers, each with its picture and the place of the frame in it."""
    layout = LAYOUTS[name]
    caps = layout.caps.format(width=WIDTH, height=HEIGHT)
    exact, size = (WIDTH, HEIGHT), (WIDTH + 8, HEIGHT + 6)
    picture, larger = Picture(layout, *exact), Picture(layout, *size)
    sample = np.dtype(layout.dtype).itemsize
    yield plain_buffer(name, picture, caps), picture, 0, 0
    yield strided_buffer(picture, caps, 0, size=exact), picture, 0, 0
    yield strided_buffer(picture, caps, 5 * sample, split=True, size=exact), picture, 0, 0
    yield strided_buffer(picture, caps, 3, misalign=1, size=exact), picture, 0, 0
    for x, y in ((4, 4), (5, 3)):
        crop = (x, y, WIDTH, HEIGHT)
        yield strided_buffer(larger, caps, sample, size=size, crop=crop), larger, x, y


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
