"""The meta of invalid cells, written and read with GStreamer's API alone."""

import ctypes as c
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .buffers import Buffer
from .native import GValue, call, unref
from .values import Structure

META = "GstMatrixInvalidMeta"
_PROBE = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p, c.c_void_p)


def _set_field(structure, name, setting):
    value = GValue()
    if isinstance(setting, bytes):
        buffer = call("gst_buffer_new_memdup", "p:pz", setting, len(setting))
        call("g_value_init", "p:pz", c.byref(value), call("gst_buffer_get_type", "z:"))
        call("g_value_take_boxed", "v:pp", c.byref(value), buffer)
    else:
        kind = {bool: "gboolean", int: "gint64", float: "gdouble", str: "gchararray"}[type(setting)]
        call("g_value_init", "p:pz", c.byref(value), call("g_type_from_name", "z:s", kind))
        assert call("gst_value_deserialize", "i:ps", c.byref(value), str(setting))
    call("gst_structure_take_value", "v:psp", structure, name, c.byref(value))


def mask_fields(mask):
    """The meta's fields for an array that is true in the invalid cells."""
    bits = np.packbits(mask, axis=1, bitorder="little").tobytes()
    return {"mask": bits, "width": mask.shape[1], "height": mask.shape[0]}


@dataclass
class MarkedBuffer(Buffer):
    """A buffer with the meta, which has these fields."""

    invalid: dict = field(default_factory=dict)

    def _add_metas(self, buffer, caps):
        super()._add_metas(buffer, caps)
        meta = call("gst_buffer_add_custom_meta", "p:ps", buffer, META)
        for name, setting in self.invalid.items():
            _set_field(call("gst_custom_meta_get_structure", "p:p", meta), name, setting)


class Marks(NamedTuple):
    """What one buffer says."""

    fields: dict  # empty without the meta
    mask_address: int | None

    def cells(self, values):
        """Which cells of the frame's array are invalid."""
        numbers = values.astype(object)
        low, high = self.fields.get("valid-min", -np.inf), self.fields.get("valid-max", np.inf)
        invalid = ~np.isfinite(values) | (numbers < low) | (numbers > high)
        if "mask" in self.fields:
            assert (self.fields["height"], self.fields["width"]) == values.shape
            rows = np.frombuffer(self.fields["mask"], np.uint8).reshape(len(values), -1)
            invalid |= np.unpackbits(rows, 1, values.shape[1], "little").astype(bool)
        return invalid


class MarkWatch(list):
    """Gains the Marks of each buffer that reaches an element. It must outlive the streaming."""

    def __init__(self, pipeline, element="sink"):
        super().__init__()
        self._masks = []  # held, so that no address is used twice
        self._callback = _PROBE(self._note)
        probe = (1 << 4, self._callback, None, None)
        call("gst_pad_add_probe", "Q:puppp", pipeline.pad(element, "sink"), *probe)

    def _note(self, _pad, info, _data):
        buffer = call("gst_pad_probe_info_get_buffer", "p:p", info)
        meta = call("gst_buffer_get_custom_meta", "p:ps", buffer, META)
        structure = meta and call("gst_custom_meta_get_structure", "p:p", meta)
        value = structure and call("gst_structure_get_value", "p:ps", structure, "mask")
        mask = value and call("g_value_dup_boxed", "p:p", value)
        self._masks += [mask] if mask else []
        self.append(Marks(Structure(structure) if structure else {}, mask))
        return 1

    def __del__(self):
        for mask in self._masks:
            unref(mask)
