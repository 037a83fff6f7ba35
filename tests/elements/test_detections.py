"""The object detections of GstAnalytics, through the transforms and as regions."""

import ctypes as c
import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import support
from support import Buffer, Pipeline, measure, video_caps
from support.native import call
from support.turns import TURNS

pytestmark = pytest.mark.skipif(support.version() < (1, 24), reason="GstAnalytics came with 1.24")
oriented = pytest.mark.skipif(support.version() < (1, 26), reason="angles came with 1.26")

RELATES_TO = 1 << 3


class Entry(c.Structure):
    _fields_ = (("id", c.c_uint), ("meta", c.c_void_p))


class Detection(NamedTuple):
    type: str
    x: int
    y: int
    width: int
    height: int
    angle: float = 0

    def cells(self, shape):
        """Those whose centre is inside."""
        down, across = np.indices(shape) + 0.5
        across, down = across - self.x - self.width / 2, down - self.y - self.height / 2
        cosine, sine = np.cos(self.angle), np.sin(self.angle)
        return (abs(across * cosine + down * sine) < self.width / 2) & (
            abs(down * cosine - across * sine) < self.height / 2
        )


@functools.cache
def library():
    return c.CDLL("libgstanalytics-1.0.so.0")


def analytics(name, *arguments, returns=c.c_int):
    function = getattr(library(), name if name.startswith("gst_") else f"gst_analytics_{name}")
    function.restype = returns
    return function(*(c.byref(a) if isinstance(a, Entry) else a for a in arguments))


def quark(text):
    return call("g_quark_from_string", "u:s", text)


@dataclass
class Detected(Buffer):
    """Each detection is followed by a class, to which it relates."""

    detections: tuple = ()
    segmented: bool = False  # a segmentation mask comes first

    def _add_metas(self, buffer, caps):
        super()._add_metas(buffer, caps)
        adder = "gst_buffer_add_analytics_relation_meta"
        meta = c.c_void_p(analytics(adder, c.c_void_p(buffer), returns=c.c_void_p))
        if self.segmented:
            mask = call("gst_buffer_new_allocate", "p:pzp", None, 16, None)
            grey = call("gst_video_format_from_string", "i:s", "GRAY8")
            call("gst_buffer_add_video_meta", "p:puiuu", mask, 0, grey, 4, 4)
            fields = (c.c_void_p(mask), 0, c.c_size_t(1), (c.c_uint * 1)(1), 0, 0, 4, 4)
            assert analytics("relation_meta_add_segmentation_mtd", meta, *fields, Entry())
        for kind, *box, angle in self.detections:
            found, label, sure = Entry(), Entry(), c.c_float(0.75)
            name, rest = ("oriented_od", (c.c_float(angle), sure)) if angle else ("od", (sure,))
            analytics(f"relation_meta_add_{name}_mtd", meta, quark(kind), *box, *rest, found)
            analytics("relation_meta_add_one_cls_mtd", meta, sure, quark(f"kind of {kind}"), label)
            analytics("relation_meta_set_relation", meta, RELATES_TO, found.id, label.id)


def read_detection(entry):
    box, angle, sure = [c.c_int() for _ in range(4)], c.c_float(), c.c_float()
    name, rest = ("oriented_", [angle, sure]) if support.version() >= (1, 26) else ("", [sure])
    analytics(f"od_mtd_get_{name}location", entry, *map(c.byref, box + rest))
    kind = call("g_quark_to_string", "s:u", analytics("od_mtd_get_obj_type", entry))
    meta, label = c.c_void_p(entry.meta), Entry(entry.id + 1, entry.meta)
    assert sure.value == 0.75
    assert analytics("relation_meta_get_relation", meta, entry.id, label.id) == RELATES_TO
    assert analytics("cls_mtd_get_quark", label, c.c_size_t(0)) == quark(f"kind of {kind}")
    return Detection(kind, *(each.value for each in box), angle.value)


def entries_after(elements, buffer):
    """The name of each entry's type, or the Detection that it is."""
    with Pipeline.around(elements) as pipeline:
        pipeline.push(buffer)
        sample = call("gst_app_sink_try_pull_sample", "p:pQ", pipeline.element("sink"), 10**10)
        output = c.c_void_p(call("gst_sample_get_buffer", "p:p", sample))
        meta = analytics("gst_buffer_get_analytics_relation_meta", output, returns=c.c_void_p)
        entries = []
        for index in range(analytics("relation_get_length", c.c_void_p(meta))):
            entry = Entry(index, meta)
            kind = c.c_void_p(analytics("mtd_get_mtd_type", entry, returns=c.c_void_p))
            name = analytics("mtd_type_get_name", kind, returns=c.c_char_p).decode()
            entries.append(read_detection(entry) if name == "object-detection" else name)
        support.native.unref(sample)
    return entries


@pytest.mark.parametrize("angle", [0, pytest.param(0.5, marks=oriented)])
@pytest.mark.parametrize(("shape", "in_place"), [((30, 40), "false"), ((40, 40), "true")])
@pytest.mark.parametrize("direction", TURNS)
def test_they_turn_with_the_pixels(backend, direction, shape, in_place, angle):
    given = [Detection("cat", 5, 8, 21, 6, angle), Detection("dog", -3, 25, 9, 20)] * 4
    element = f"cudatranspose backend={backend} video-direction={direction} in-place={in_place}"
    entries = entries_after(element, Detected(np.ones(shape, np.uint8), detections=given))
    for before, after in zip(given, entries[::2], strict=True):
        expected = TURNS[direction](before.cells(shape))
        assert (after.type, after.width * after.height) == (before.type, before[3] * before[4])
        assert np.array_equal(after.cells(expected.shape), expected)


@pytest.mark.parametrize(("component", "box"), [(0, (3, 1, 4, 2)), (1, (1, 0, 3, 2))])
def test_they_shrink_with_a_component(backend, component, box):
    buffer = Detected(bytes(48), video_caps("I420", 8, 4), detections=[Detection("a", 3, 1, 4, 2)])
    entries = entries_after(f"cudamap backend={backend} scale=2 component={component}", buffer)
    assert entries == [Detection("a", *box), "classification"]


@oriented
def test_a_turned_one_still_covers_its_samples_where_only_one_axis_shrinks():
    before = Detection("a", 10, 12, 20, 6, 0.5)
    buffer = Detected(bytes(40 * 30 * 2), video_caps("Y42B", 40, 30), detections=[before])
    after, _ = entries_after("cudamap component=1", buffer)
    touched = before.cells((30, 40)).reshape(30, 20, 2).any(axis=2)
    assert after.cells((30, 20))[touched].all()
    assert (after.width, after.height) == (12, 16)


@oriented
@pytest.mark.parametrize(
    ("element", "first"), [("cudatranspose", "outdated"), ("cudamap scale=2", "segmentation")]
)
def test_a_segmentation_never_stays_on_the_wrong_pixels(element, first):
    found = Detection("a", 1, 1, 2, 2)
    buffer = Detected(np.ones((4, 4), np.uint8), detections=[found], segmented=True)
    assert entries_after(element, buffer) == [first, found, "classification"]


@pytest.mark.parametrize("before", ["identity", "cudatranspose video-direction=90r"])
def test_they_are_measured_as_regions(backend, before):
    values = np.arange(30 * 40, dtype=np.uint16).reshape(30, 40)
    given = [Detection("cat", 5, 8, 21, 6), Detection("dog", -3, 25, 9, 20)]
    elements = f"{before} ! cudareduce backend={backend} roi-meta=true"
    records = measure(elements, [Detected(values, detections=given)])
    sums = [values[each.cells(values.shape)].sum() for each in given]
    assert [(r["region"], r["sum"]) for r in records[1:]] == [
        ("cat_0", sums[0]),
        ("dog_2", sums[1]),
    ]
