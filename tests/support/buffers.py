"""What goes into a pipeline, and what comes out."""

import ctypes as c
import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import native
from .native import NONE, call, take_string
from .tables import records_of
from .values import Structure, buffer_bytes, caps_structure

_TIMES = ("pts", "dts", "duration", "offset", "offset_end")
_GREY = {"GRAY8": "u1", "GRAY16_LE": "<u2", "GRAY16_BE": ">u2"}


def matrix_caps(dtype, width, height, framerate="30/1"):
    name = np.dtype(dtype).name
    return f"application/x-matrix,type={name},width={width},height={height},framerate={framerate}"


def video_caps(name, width, height, framerate="30/1"):
    return f"video/x-raw,format={name},width={width},height={height},framerate={framerate}"


class Roi(NamedTuple):
    type: str
    id: int
    x: int
    y: int
    width: int
    height: int


@dataclass
class Buffer:
    """A buffer to push. A 2-D array without caps is an application/x-matrix."""

    data: object  # bytes or an array
    caps: str | None = None
    pts: int | None = None
    dts: int | None = None
    duration: int | None = None
    offset: int | None = None
    offset_end: int | None = None
    flags: int = 0
    strides: list | None = None  # adds a video meta, with a stride for each plane
    offsets: list | None = None  # the planes' offsets in that meta
    size: tuple | None = None  # that meta's width and height, where not those of the caps
    crop: tuple | None = None  # adds a crop meta: x, y, width, height
    rois: tuple = ()
    splits: tuple = ()  # the byte offsets at which a new memory begins
    misalign: int = 0  # bytes before the data in each memory

    def to_sample(self):
        """A new GstSample that holds the only reference to its buffer."""
        caps = call("gst_caps_from_string", "p:s", self.caps or self._own_caps())
        assert caps, f"bad caps: {self.caps}"
        buffer = call("gst_buffer_new", "p:")
        self._add_memories(buffer)
        self._add_metas(buffer, caps)
        fields = native.GstBuffer.from_address(buffer)
        fields.flags |= self.flags
        for name in _TIMES:
            setattr(fields, name, NONE if getattr(self, name) is None else getattr(self, name))
        sample = call("gst_sample_new", "p:pppp", buffer, caps, None, None)
        native.unref(buffer)
        native.unref(caps)
        return sample

    def _own_caps(self):
        height, width = self.data.shape
        return matrix_caps(self.data.dtype, width, height)

    def _add_memories(self, buffer):
        data = self.data.tobytes() if isinstance(self.data, np.ndarray) else bytes(self.data)
        edges = [0, *self.splits, len(data)]
        for index in range(len(edges) - 1):
            part = bytes(self.misalign) + data[edges[index] : edges[index + 1]]
            memory = call("gst_allocator_alloc", "p:pzp", None, len(part), None)
            info = native.GstMapInfo()
            call("gst_memory_map", "i:ppu", memory, c.byref(info), 2)
            c.memmove(info.data, part, len(part))
            call("gst_memory_unmap", "v:pp", memory, c.byref(info))
            call("gst_memory_resize", "v:pqz", memory, self.misalign, len(part) - self.misalign)
            call("gst_buffer_append_memory", "v:pp", buffer, memory)

    def _add_metas(self, buffer, caps):
        if self.strides:
            self._add_video_meta(buffer, caps_structure(caps))
        if self.crop:
            info = call("gst_video_crop_meta_get_info", "p:")
            address = call("gst_buffer_add_meta", "p:ppp", buffer, info, None)
            meta = native.GstVideoCropMeta.from_address(address)
            meta.x, meta.y, meta.width, meta.height = self.crop
        for kind, number, *box in self.rois:
            adder = "gst_buffer_add_video_region_of_interest_meta"
            address = call(adder, "p:psuuuu", buffer, kind, *box)
            native.GstVideoRegionOfInterestMeta.from_address(address).id = number

    def _add_video_meta(self, buffer, caps):
        name = caps["format"] if caps.name == "video/x-raw" else "GRAY8"
        layout = (
            call("gst_video_format_from_string", "i:s", name),
            *(self.size or (caps["width"], caps["height"])),
            len(self.strides),
            (c.c_size_t * 4)(*(self.offsets or ())),
            (c.c_int * 4)(*self.strides),
        )
        call("gst_buffer_add_video_meta_full", "p:puiuuupp", buffer, 0, *layout)


def _metas(buffer, kind, layout):
    api = call(f"gst_video_{kind}_api_get_type", "z:")
    state = c.c_void_p()
    while meta := call("gst_buffer_iterate_meta_filtered", "p:ppz", buffer, c.byref(state), api):
        yield layout.from_address(meta)


class Frame:
    """A copy of all that a sample held, under the names that Buffer uses.

    `caps` is a Structure and `caps_text` the whole string. `tables` (bytes), `declarations`
    (Structures) and `records` (the rows of all tables) are lists, empty without the meta.
    """

    def __init__(self, sample):
        buffer = call("gst_sample_get_buffer", "p:p", sample)
        caps = call("gst_sample_get_caps", "p:p", sample)
        self.caps = caps_structure(caps) if caps else None
        self.caps_text = take_string(call("gst_caps_to_string", "p:p", caps))
        self.data = buffer_bytes(buffer)
        fields = native.GstBuffer.from_address(buffer)
        self.flags = fields.flags
        for name in _TIMES:
            setattr(self, name, None if getattr(fields, name) == NONE else getattr(fields, name))
        self._read_video_metas(buffer)
        self._read_tables(buffer)

    def _read_video_metas(self, buffer):
        self.strides = self.offsets = self.size = self.crop = None
        for meta in _metas(buffer, "meta", native.GstVideoMeta):
            self.strides = meta.strides[: meta.n_planes]
            self.offsets = meta.offsets[: meta.n_planes]
            self.size = (meta.width, meta.height)
        for meta in _metas(buffer, "crop_meta", native.GstVideoCropMeta):
            self.crop = (meta.x, meta.y, meta.width, meta.height)
        self.rois = [
            Roi(call("g_quark_to_string", "s:u", m.type), m.id, m.x, m.y, m.width, m.height)
            for m in _metas(buffer, "region_of_interest_meta", native.GstVideoRegionOfInterestMeta)
        ]

    def _read_tables(self, buffer):
        name = "GstMatrixMetricsMeta"
        known = call("gst_meta_get_info", "p:s", name)
        meta = known and call("gst_buffer_get_custom_meta", "p:ps", buffer, name)
        fields = Structure(call("gst_custom_meta_get_structure", "p:p", meta)) if meta else {}
        self.tables = fields.get("tables", [])
        self.declarations = fields.get("declarations", [])

    @functools.cached_property
    def records(self):
        pairs = zip(self.declarations, self.tables, strict=True)
        return [record for declaration, table in pairs for record in records_of(declaration, table)]

    @property
    def array(self):
        """A matrix, a grey frame or a tensor as a NumPy array, without its padding."""
        caps = self.caps
        if caps.name == "other/tensors":
            shape = [int(size) for size in caps["dimensions"].split(":")]
            return np.frombuffer(self.data, caps["types"]).reshape(shape[::-1])
        if caps.name == "application/x-matrix":
            return np.frombuffer(self.data, caps["type"]).reshape(caps["height"], caps["width"])
        dtype = np.dtype(_GREY[caps["format"]])
        width, height = self.size or (caps["width"], caps["height"])
        stride = self.strides[0] if self.strides else (width * dtype.itemsize + 3) // 4 * 4
        offset = self.offsets[0] if self.offsets else 0
        return np.ndarray((height, width), dtype, self.data, offset, (stride, dtype.itemsize))
