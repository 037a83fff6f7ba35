#!/usr/bin/python3
"""Measures NumPy arrays: they go in through appsrc, and tables come out on the buffers.

Usage: pipelines/embed.py [STACK.npy]. See docs/embedding.md.
"""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

import gi
import numpy as np

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

Table = dict[str, Any]


def sample_of(frame: np.ndarray) -> Gst.Sample:
    height, width = frame.shape
    caps = f"application/x-matrix,type={frame.dtype.name},width={width},height={height}"
    native = frame.astype(frame.dtype.newbyteorder("="), copy=False)
    buffer = Gst.Buffer.new_wrapped(native.tobytes())
    return Gst.Sample.new(buffer, Gst.Caps.from_string(caps + ",framerate=0/1"), None, None)


class Block:
    """A table's bytes, for NumPy. Each array over them keeps the buffer, and so them, alive."""

    def __init__(self, buffer: Gst.Buffer) -> None:
        self.buffer = buffer
        with buffer.map(Gst.MapFlags.READ) as mapped:
            self.__array_interface__ = np.frombuffer(mapped.data, np.uint8).__array_interface__


def table_of(declaration: Gst.Caps, buffer: Gst.Buffer) -> Table:
    """A column for each field. No number is copied."""
    block, structure = np.asarray(Block(buffer)), declaration.get_structure(0)
    rows, columns = np.frombuffer(block, np.int64, 2)
    entries = np.frombuffer(block, np.int64, 6 * columns, 16).reshape(-1, 6)
    table: Table = {}
    for name, kind, entry in zip(structure["fields"], structure["types"], entries):
        _, count, _, values, offsets, text = entry
        if kind == "text":
            end = text + np.frombuffer(block, np.int64, count + 1, offsets)[-1]
            texts = block[text:end].tobytes().decode().split("\0")
            table[name] = [texts[index] for index in np.frombuffer(block, np.int32, rows, values)]
        elif kind.endswith("[]"):
            edges = np.frombuffer(block, np.int64, rows + 1, offsets)
            table[name] = np.split(np.frombuffer(block, kind[:-2], count, values), edges[1:])[:-1]
        else:
            table[name] = np.frombuffer(block, kind, rows, values)
    return table


def tables_of(buffer: Gst.Buffer) -> list[Table]:
    meta = buffer.get_custom_meta("GstMatrixMetricsMeta").get_structure()
    return [table_of(*pair) for pair in zip(meta["declarations"], meta["tables"])]


def pull(pipeline: Gst.Pipeline) -> Gst.Sample:
    """An error does not wake appsink, so the bus is read while waiting."""
    while not (message := pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR)):
        if sample := pipeline.get_by_name("sink").emit("try-pull-sample", 100 * Gst.MSECOND):
            return sample
    raise message.parse_error()[0]


def measure(elements: str, frames: Iterable[np.ndarray]) -> Iterator[list[Table]]:
    """For each frame, a table from each of `elements` that measures."""
    Gst.init([])
    pipeline = Gst.parse_launch(
        f"appsrc name=source format=time ! {elements} ! appsink name=sink sync=false"
    )
    pipeline.set_state(Gst.State.PLAYING)
    try:
        for frame in frames:
            pipeline.get_by_name("source").emit("push-sample", sample_of(frame))
            sample = pull(pipeline)
            yield tables_of(sample.get_buffer())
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
    for (table,) in measure("cudareduce metrics=stats+profiles", frames):
        print(
            f"frame {table['frame'][0]}: sum {table['sum'][0]}, brightest row "
            f"{table['row_sums'][0].argmax()}, brightest column {table['col_sums'][0].argmax()}"
        )


if __name__ == "__main__":
    try:
        main()
    except (GLib.Error, OSError, ValueError) as error:
        sys.exit(f"pipelines/embed.py: {getattr(error, 'message', error)}")
