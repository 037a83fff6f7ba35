"""GStreamer's libraries, loaded by soname so that LD_LIBRARY_PATH chooses the version."""

import ctypes as c
import functools
import os
from pathlib import Path

ROOT = Path(__file__).absolute().parents[2]
BUILD = Path(os.environ.get("CUDAMATRIX_BUILD", ROOT / "build")).absolute()
NONE = 2**64 - 1  # GST_CLOCK_TIME_NONE and GST_BUFFER_OFFSET_NONE

_LIBRARIES = [
    c.CDLL(f"lib{name}.so.0")
    for name in ("gstreamer-1.0", "gstapp-1.0", "gstvideo-1.0", "gobject-2.0", "glib-2.0")
]
_CODES = {
    "v": None,
    "p": c.c_void_p,
    "s": c.c_char_p,
    "i": c.c_int,
    "u": c.c_uint,
    "q": c.c_int64,
    "Q": c.c_uint64,
    "z": c.c_size_t,
    "f": c.c_float,
    "d": c.c_double,
}


@functools.cache
def _function(name, signature):
    result, arguments = signature.split(":")
    prototype = c.CFUNCTYPE(_CODES[result], *(_CODES[code] for code in arguments))
    for library in _LIBRARIES:
        if hasattr(library, name):
            return prototype((name, library))
    raise AttributeError(name)


def call(name, signature, *arguments):
    """Calls a C function. The signature is "result:arguments", a letter of _CODES for each."""
    encoded = (os.fsencode(each) if isinstance(each, str) else each for each in arguments)
    result = _function(name, signature)(*encoded)
    return result.decode(errors="surrogateescape") if isinstance(result, bytes) else result


def take_string(pointer):
    """The text of a string that the caller owns, which is freed."""
    text = c.string_at(pointer).decode(errors="replace") if pointer else None
    call("g_free", "v:p", pointer)
    return text


def unref(mini_object):
    call("gst_mini_object_unref", "v:p", mini_object)


def _fields(**groups):
    return [(name, _CODES[code]) for code, names in groups.items() for name in names.split()]


class GValue(c.Structure):
    _fields_ = _fields(z="type", Q="first second")


class GError(c.Structure):
    _fields_ = _fields(u="domain", i="code", s="message")


class GParamSpec(c.Structure):
    _fields_ = _fields(p="klass", s="name", u="flags", z="value_type")


class MiniObject(c.Structure):
    _fields_ = [*_fields(z="gtype", i="refcount lockstate", u="flags"), ("rest", c.c_void_p * 5)]


class GstBuffer(MiniObject):
    _fields_ = _fields(p="pool", Q="pts dts duration offset offset_end")


class GstMessage(MiniObject):
    _fields_ = _fields(u="type", Q="timestamp", p="source")


class GstEvent(MiniObject):
    _fields_ = _fields(u="type")


class GstMapInfo(c.Structure):
    _fields_ = [*_fields(z="memory", u="flags", p="data", Q="size"), ("rest", c.c_void_p * 9)]


class GstMeta(c.Structure):
    _fields_ = _fields(u="meta_flags", p="info")


class GstVideoMeta(GstMeta):
    _fields_ = [
        *_fields(p="buffer", u="flags format id width height n_planes"),
        ("offsets", c.c_size_t * 4),
        ("strides", c.c_int * 4),
    ]


class GstVideoCropMeta(GstMeta):
    _fields_ = _fields(u="x y width height")


class GstVideoRegionOfInterestMeta(GstMeta):
    _fields_ = _fields(i="type id parent_id", u="x y width height")


def version():
    """GStreamer's (major, minor, micro)."""
    parts = [c.c_uint() for _ in range(4)]
    call("gst_version", "v:pppp", *map(c.byref, parts))
    return tuple(part.value for part in parts[:3])


def has_element(name):
    factory = call("gst_element_factory_find", "p:s", name)
    if factory:
        call("gst_object_unref", "v:p", factory)
    return bool(factory)


def _start():
    """Sets the environment, which child processes inherit, and starts GStreamer in it."""
    registry = BUILD / "registry-{}.{}.{}.bin".format(*version())
    for suffix in ("", "_1_0"):
        os.environ["GST_REGISTRY" + suffix] = str(registry)
        os.environ["GST_PLUGIN_PATH" + suffix] = str(BUILD)
    os.environ["G_DEBUG"] = "fatal-criticals"
    error_and_critical = 1 << 2 | 1 << 3
    call("g_log_set_always_fatal", "u:u", error_and_critical)
    call("gst_init", "v:pp", None, None)


_start()
