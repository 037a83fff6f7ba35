"""Reading files through matrixfilesrc, in this process or in a child."""

import ctypes as c
import io
import os
import resource
import threading

import numpy as np
import pytest

from .command import gst_launch
from .native import call
from .pipeline import SINK, TIMEOUT, Pipeline, PipelineError, quote, run

SECOND = 10**9
FRAMES, TIME = 1, 3  # GstFormat


def sample(shape, dtype="uint16", seed=0):
    """Seeded values that use every byte of the type."""
    generator, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return generator.normal(0, 100, shape).astype(dtype)
    return np.frombuffer(generator.bytes(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(
        shape
    )


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def npy_header(shape, descr="<u2"):
    stream = io.BytesIO()
    fields = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, fields)
    return stream.getvalue()


def saved(folder, content, name="input"):
    """The path of a new file of bytes, UTF-8 text or an array. Its name tells no format."""
    if isinstance(content, np.ndarray):
        content = npy_bytes(content)
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def piped(folder, content, piece=1000):
    """The path of a named pipe into which a thread writes the bytes."""
    path = folder / "pipe"
    os.mkfifo(path)

    def write():
        try:
            with open(path, "wb", buffering=0) as pipe:
                for start in range(0, len(content), piece):
                    pipe.write(content[start : start + piece])
        except BrokenPipeError:
            pass

    threading.Thread(target=write, daemon=True).start()
    return path


def source(path, options=""):
    return f"matrixfilesrc name=file location={quote(path)} {options}"


def read(path, options=""):
    """The frames of a file, as arrays."""
    return [frame.array for frame in run(f"{source(path, options)} ! {SINK}").frames]


def read_values(path, options="", backend="cpu"):
    """The frames as float64, with NaN where the file says that a cell is invalid."""
    widened = f"{source(path, options)} ! cudamap backend={backend} type=float64 ! {SINK}"
    return np.array([frame.array for frame in run(widened).frames])


def without(array, invalid):
    """An array as read_values() gives it."""
    return np.where(invalid, np.nan, array.astype("f8"))


def read_records(path, options=""):
    frames = run(f"{source(path, options)} ! cudareduce backend=cpu ! {SINK}").frames
    return [record for frame in frames for record in frame.records]


def duration(pipeline, unit):
    value = c.c_int64()
    arguments = (pipeline.element("file"), unit, c.byref(value))
    return value.value if call("gst_element_query_duration", "i:pip", *arguments) else None


def seek(pipeline, rate, unit, start, stop):
    flush_and_accurate, at = 3, 1
    arguments = (rate, unit, flush_and_accurate, at, start, at, stop)
    return call("gst_element_seek", "i:pdiuiqiq", pipeline.pointer, *arguments)


def read_until_error(path, options=""):
    """The frames that come before the error, and its text."""
    pipeline = Pipeline(f"{source(path, options)} ! {SINK} async=false")
    with pipeline, pytest.raises(PipelineError) as caught:
        pipeline.finish()
    assert path.name in str(caught.value)
    return [frame.array for frame in pipeline.frames], str(caught.value)


def refusal(path, options=""):
    """The text of the error of a file that gives no frame."""
    frames, text = read_until_error(path, options)
    assert frames == []
    return text


def assert_frames(frames, expected):
    """The same count, shapes, types and values as a stack or a list of arrays."""
    assert len(frames) == len(expected)
    for frame, wanted in zip(frames, expected):
        assert frame.dtype.name == ("uint8" if wanted.dtype == bool else wanted.dtype.name)
        assert frame.shape == wanted.shape
        np.testing.assert_array_equal(frame, wanted)


def launch_limited(words, limit, size, timeout=TIMEOUT):
    """gst-launch-1.0 under a resource limit, as a CompletedProcess."""
    if limit == resource.RLIMIT_DATA and "asan" in os.environ.get("LD_PRELOAD", ""):
        pytest.skip("the address sanitizer cannot run under a cap on memory")
    return gst_launch(
        words,
        preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
        restore_signals=False,  # so that SIGXFSZ stays ignored, and a write fails instead
        timeout=timeout,
        check=False,
    )
