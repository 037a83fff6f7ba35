"""GValues and GstStructures as Python values."""

import ctypes as c

import numpy as np

from .native import GParamSpec, GstMapInfo, GValue, call, take_string

_SCALARS = {
    "gboolean": ("boolean", "i"),
    "gint": ("int", "i"),
    "guint": ("uint", "u"),
    "gint64": ("int64", "q"),
    "guint64": ("uint64", "Q"),
    "gfloat": ("float", "f"),
    "gdouble": ("double", "d"),
    "gchararray": ("string", "s"),
}


class Structure(dict):
    """A GstStructure's fields in order, with its `name` and each field's GType name in `types`."""

    def __init__(self, pointer):
        super().__init__()
        self.name = call("gst_structure_get_name", "s:p", pointer)
        self.types = {}
        for index in range(call("gst_structure_n_fields", "i:p", pointer)):
            field = call("gst_structure_nth_field_name", "s:pu", pointer, index)
            value = call("gst_structure_get_value", "p:ps", pointer, field)
            self.types[field] = _type_name(value)
            self[field] = to_python(value)


def caps_structure(caps):
    return Structure(call("gst_caps_get_structure", "p:pu", caps, 0))


def buffer_bytes(buffer):
    info = GstMapInfo()
    if not call("gst_buffer_map", "i:ppu", buffer, c.byref(info), 1):
        raise OSError("the buffer cannot be mapped")
    data = bytes((c.c_char * info.size).from_address(info.data)) if info.size else b""
    call("gst_buffer_unmap", "v:pp", buffer, c.byref(info))
    return data


def _sample_array(sample):
    caps = caps_structure(call("gst_sample_get_caps", "p:p", sample))
    array = np.frombuffer(buffer_bytes(call("gst_sample_get_buffer", "p:p", sample)), caps["type"])
    assert (caps.name, caps["width"], caps["height"]) == ("application/x-matrix", array.size, 1)
    return array


_BOXED = {
    "GstStructure": Structure,
    "GstCaps": caps_structure,
    "GstBuffer": buffer_bytes,
    "GstSample": _sample_array,
}


def _type_name(value):
    return call("g_type_name", "s:z", GValue.from_address(value).type)


def to_python(value):
    """Samples become NumPy arrays, buffers bytes, arrays lists; enums and the like their text."""
    name = _type_name(value)
    if name in _SCALARS:
        getter, code = _SCALARS[name]
        result = call(f"g_value_get_{getter}", f"{code}:p", value)
        return bool(result) if name == "gboolean" else result
    if name in _BOXED:
        boxed = call("g_value_get_boxed", "p:p", value)
        return _BOXED[name](boxed) if boxed else None
    if name == "GstValueArray":
        size = call("gst_value_array_get_size", "u:p", value)
        return [to_python(call("gst_value_array_get_value", "p:pu", value, i)) for i in range(size)]
    gtype = GValue.from_address(value).type
    if call("g_type_name", "s:z", call("g_type_fundamental", "z:z", gtype)) == "GEnum":
        number = call("g_value_get_enum", "i:p", value)
        entry = call("g_enum_get_value", "p:pi", call("g_type_class_peek", "p:z", gtype), number)
        return (c.c_char_p * 3).from_address(entry)[2].decode()  # the nick
    return take_string(call("gst_value_serialize", "p:p", value))


def _property_value(instance, name):
    klass = c.c_void_p.from_address(instance)
    spec = call("g_object_class_find_property", "p:ps", klass, name)
    if not spec:
        raise AttributeError(f"no property {name}")
    value = GValue()
    call("g_value_init", "p:pz", c.byref(value), GParamSpec.from_address(spec).value_type)
    return spec, value


def get_property(instance, name):
    _, value = _property_value(instance, name)
    call("g_object_get_property", "v:psp", instance, name, c.byref(value))
    result = to_python(c.addressof(value))
    call("g_value_unset", "v:p", c.byref(value))
    return result


def set_property(instance, name, setting):
    """Takes a number, a bool, a list, a path, None or the text that gst-launch-1.0 would."""
    spec, value = _property_value(instance, name)
    if isinstance(setting, (list, tuple)):
        setting = "<" + ",".join(map(str, setting)) + ">"
    text = None if setting is None else str(setting)
    if _type_name(c.addressof(value)) == "gchararray":
        call("g_value_set_string", "v:ps", c.byref(value), text)
    elif not call("gst_value_deserialize_with_pspec", "i:psp", c.byref(value), text, spec):
        raise ValueError(f"{name} cannot be {text}")
    call("g_object_set_property", "v:psp", instance, name, c.byref(value))
    call("g_value_unset", "v:p", c.byref(value))
