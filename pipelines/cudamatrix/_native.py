"""Finds GStreamer and the plugin, and mirrors what the plugin's plugin/binding/ exports.

ctypes releases the GIL for the length of each call.
"""

import ctypes
import functools
import os
import threading
from ctypes import POINTER, Structure, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ._errors import Error

BINDING_VERSION = 1
GSTREAMER = "libgstreamer-1.0.so.0"
PLUGIN_FILE = "libgstcudamatrix.so"
HOW_TO_INSTALL = (
    "pip installs only the Python package. In a checkout of gst-cudamatrix, run tools/package and "
    "install the .deb that it makes; or run tools/setup build, and then source tools/activate."
)

HAS_MESSAGES, ENDED = 1, 2
START = 8  # of a Memory; NumPy takes a buffer at 0 for none
CELL_TYPES = [np.dtype(code) for code in "u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8".split()]  # noqa: SIM905


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class GError(Structure):
    _fields_ = (*_fields(c_int, "domain code"), ("message", c_char_p))


def _bytes(names: str) -> list[tuple[str, Any]]:
    """The members of a GstCudaMatrixBytes under each name."""
    return [(name + end, c_size_t) for name in names.split() for end in ("", "_size", "_capacity")]


class Column(Structure):
    _fields_ = (
        ("type", c_int64),
        *_bytes("values text ends absent"),
        *_fields(c_int64, "length is_ragged first_text n_texts text_start"),
    )


class Columns(Structure):
    _fields_ = (
        ("heading", c_char_p),
        *_fields(c_int64, "n_rows n_columns"),
        ("columns", POINTER(Column)),
        *_bytes("ends"),
        ("declaration", c_void_p),
    )


class Batch(Structure):
    _fields_ = (
        *_fields(c_int64, "n_frames n_tables"),
        ("tables", POINTER(Columns)),
        *_fields(c_int64, "type height width colours gpu count"),
        *_bytes("cells invalid"),
    )


class Wanted(Structure):
    _fields_ = tuple(_fields(c_int64, "tables frames newest gpu most_frames most_bytes"))


class Frames(Structure):
    _fields_ = (
        ("lent", c_int64),
        ("data", c_void_p),
        *_fields(c_int64, "gpu type count height width frame_stride row_stride"),
        ("colours", c_char_p),
        ("masks", c_void_p),
        ("n_axes", c_int64),
        ("axes", POINTER(c_int64)),
        ("place", c_int64),
        ("held", c_void_p),
    )
    owner: object  # of what the pointers point at


_ERROR = POINTER(POINTER(GError))
_GSTREAMER_FUNCTIONS: dict[str, tuple[Any, ...]] = {  # the result, then the arguments
    "g_error_free": (None, POINTER(GError)),
    "g_free": (None, c_void_p),
    "gst_init_check": (c_int, c_void_p, c_void_p, _ERROR),
    "gst_mini_object_unref": (None, c_void_p),
    "gst_plugin_get_filename": (c_char_p, c_void_p),
    "gst_plugin_load_by_name": (c_void_p, c_char_p),
    "gst_plugin_load_file": (c_void_p, c_char_p, _ERROR),
}
_PLUGIN_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "batch_free": (None, c_void_p),
    "batch_of": (c_void_p, c_void_p, _ERROR),
    "session_close": (None, c_void_p),
    "session_end": (None, c_void_p),
    "session_factories": (c_void_p, c_void_p),
    "session_flush": (None, c_void_p),
    "session_free": (None, c_void_p),
    "session_get": (c_void_p, c_void_p, c_char_p, c_char_p, _ERROR),
    "session_new": (c_void_p, c_char_p, c_char_p, POINTER(c_char_p), _ERROR),
    "session_newest": (c_void_p, c_void_p, POINTER(c_int64)),
    "session_passed": (c_int64, c_void_p),
    "session_permit": (None, c_void_p, c_int64),
    "session_push": (c_int, c_void_p, POINTER(Frames), c_int),
    "session_seek": (c_int, c_void_p, c_char_p, c_int64, _ERROR),
    "session_set": (c_int, c_void_p, c_char_p, c_char_p, c_char_p, _ERROR),
    "session_set_range": (None, c_void_p, c_int64, c_int64),
    "session_start": (c_int, c_void_p, c_int64, c_int),
    "session_take": (c_void_p, c_void_p),
    "session_take_message": (c_void_p, c_void_p),
    "session_total": (c_int64, c_void_p),
    "session_wait": (c_int, c_void_p, c_int64, c_int),
    "session_want": (None, c_void_p, POINTER(Wanted)),
}


class Library(SimpleNamespace):
    """The functions above, by those names."""

    def declare(self, file: ctypes.CDLL, prefix: str, functions: dict[str, tuple]) -> None:
        for name, (result, *arguments) in functions.items():
            setattr(self, name, ctypes.CFUNCTYPE(result, *arguments)((prefix + name, file)))

    def checked(self, function: Any, *arguments: object) -> Any:
        """Calls a function whose last argument is a GError."""
        error = POINTER(GError)()
        result = function(*arguments, error)
        if not error:
            return result
        text = os.fsdecode(error.contents.message)
        self.g_error_free(error)
        raise Error(text)

    def take_text(self, address: int) -> str:
        text = os.fsdecode(ctypes.string_at(address))
        self.g_free(address)
        return text


def build_folder() -> Path | None:
    """$CUDAMATRIX_BUILD, or that of the checkout. Its plugin comes before an installed one."""
    if os.environ.get("CUDAMATRIX_BUILD"):
        return Path(os.environ["CUDAMATRIX_BUILD"]).absolute()
    checkout = Path(__file__).resolve().parents[2]
    return checkout / "build" if (checkout / "plugin" / "binding").is_dir() else None


def _find_plugin(found: Library) -> str:
    build = build_folder()
    if build and (build / PLUGIN_FILE).exists():
        file = os.fsencode(build / PLUGIN_FILE)
        plugin = found.checked(found.gst_plugin_load_file, file)
    else:
        plugin = found.gst_plugin_load_by_name(b"cudamatrix")
    if not plugin:
        raise Error(
            f"GStreamer does not find the plugin cudamatrix ({PLUGIN_FILE}). {HOW_TO_INSTALL} If "
            "it is installed, gst-inspect-1.0 on that file tells why it does not load."
        )
    return os.fsdecode(found.gst_plugin_get_filename(plugin))


@functools.cache
def _load() -> Library:
    try:
        gstreamer = ctypes.CDLL(GSTREAMER)
    except OSError as error:
        raise Error(
            f"GStreamer 1.22 or later is needed, and its plugin cudamatrix: {error}. "
            + HOW_TO_INSTALL
        ) from None
    found = Library()
    found.declare(gstreamer, "", _GSTREAMER_FUNCTIONS)
    found.checked(found.gst_init_check, None, None)
    file = _find_plugin(found)
    plugin = ctypes.CDLL(file)
    prepare = getattr(plugin, "gst_cuda_matrix_session_prepare", None)
    version = prepare() if prepare else 0
    if version != BINDING_VERSION:
        older, newer = "plugin", "Python package"
        if version > BINDING_VERSION:
            older, newer = newer, older
        raise Error(
            f"The {older} is too old for the {newer}: install both from one checkout of "
            f"gst-cudamatrix. They are {file} and {Path(__file__).parent}."
        )
    found.declare(plugin, "gst_cuda_matrix_", _PLUGIN_FUNCTIONS)
    return found


_loading = threading.Lock()


def library() -> Library:
    with _loading:
        return _load()


class Memory(ctypes.c_char * 2**62):  # type: ignore[misc]
    """All addresses as one buffer, over which NumPy makes an array faster than in any other way.

    Each array keeps its Memory alive, and with that whatever owns the bytes.
    """

    owner: object

    def view(
        self,
        address: int,
        dtype: np.dtype,
        shape: tuple[int, ...],
        strides: tuple[int, ...] | None = None,
    ) -> np.ndarray:
        if not address:
            return np.empty(shape, dtype)
        return np.ndarray(shape, dtype, self, address - START, strides)
