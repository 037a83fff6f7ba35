#!/usr/bin/python3
"""Measures NumPy arrays: they go in through appsrc, and records come out on the buffers.

Usage: pipelines/embed.py [STACK.npy]. See docs/embedding.md.
"""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

import gi
import numpy as np

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

Record = dict[str, Any]


def sample_of(frame: np.ndarray) -> Gst.Sample:
    height, width = frame.shape
    caps = f"application/x-matrix,type={frame.dtype.name},width={width},height={height}"
    native = frame.astype(frame.dtype.newbyteorder("="), copy=False)
    buffer = Gst.Buffer.new_wrapped(native.tobytes())
    return Gst.Sample.new(buffer, Gst.Caps.from_string(caps + ",framerate=0/1"), None, None)


def array_of(sample: Gst.Sample) -> np.ndarray:
    """A profile or a histogram, in one copy."""
    buffer, caps = sample.get_buffer(), sample.get_caps()
    dtype = caps.get_structure(0).get_string("type")
    return np.frombuffer(buffer.extract_dup(0, buffer.get_size()), dtype)


def records_of(buffer: Gst.Buffer) -> Iterator[Record]:
    meta = buffer.get_custom_meta("GstMatrixMetricsMeta")
    for record in meta.get_structure().get_value("records"):
        values = {name: record.get_value(name) for name in record.keys()}  # noqa: SIM118
        yield {name: array_of(v) if isinstance(v, Gst.Sample) else v for name, v in values.items()}


def pull(pipeline: Gst.Pipeline) -> Gst.Sample:
    """An error does not wake appsink, so the bus is read while waiting."""
    while not (message := pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR)):
        if sample := pipeline.get_by_name("sink").emit("try-pull-sample", 100 * Gst.MSECOND):
            return sample
    raise message.parse_error()[0]


def measure(elements: str, frames: Iterable[np.ndarray]) -> Iterator[list[Record]]:
    """The records that `elements` attach to each frame."""
    Gst.init([])
    pipeline = Gst.parse_launch(
        f"appsrc name=source format=time ! {elements} ! appsink name=sink sync=false"
    )
    pipeline.set_state(Gst.State.PLAYING)
    try:
        for frame in frames:
            pipeline.get_by_name("source").emit("push-sample", sample_of(frame))
            sample = pull(pipeline)
            yield list(records_of(sample.get_buffer()))
    finally:
        pipeline.set_state(Gst.State.NULL)


def main() -> None:
    if len(sys.argv) > 2 or sys.argv[-1].startswith("-"):
        sys.exit(__doc__)
    if sys.argv[1:]:
        stack = np.load(sys.argv[1], mmap_mode="r")
    else:
        stack = np.random.default_rng(0).integers(0, 4096, (5, 480, 640), np.uint16)
    frames = stack.reshape(-1, *stack.shape[-2:])
    for (record,) in measure("cudareduce metrics=stats+profiles", frames):
        print(
            f"frame {record['frame']}: sum {record['sum']}, brightest row "
            f"{record['row_sums'].argmax()}, brightest column {record['col_sums'].argmax()}"
        )


if __name__ == "__main__":
    try:
        main()
    except (GLib.Error, OSError, ValueError) as error:
        sys.exit(f"pipelines/embed.py: {getattr(error, 'message', error)}")
