"""Every kind of frame, from a table of layouts that owes nothing to the plugin's own."""

import ctypes as c
from typing import NamedTuple

import numpy as np

from .buffers import Buffer, matrix_caps, video_caps
from .expected import TYPES
from .native import call

WIDTH, HEIGHT = 37, 11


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
    packed = "RGB BGR RGBA BGRA ARGB ABGR RGBx BGRx xRGB xBGR AYUV VUYA"
    for name in packed.split():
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


def video_info(name, width, height):
    info, number = VideoInfo(), call("gst_video_format_from_string", "i:s", name)
    assert call("gst_video_info_set_format", "i:piuu", c.byref(info), number, width, height)
    return info


def plain_buffer(name, picture, caps):
    """As the caps alone lay a frame out."""
    if caps.startswith("video/x-raw"):
        info = video_info(name, WIDTH, HEIGHT)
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
