"""The three ways to run frames through elements in one call."""

from typing import Any

from ._arrays import Colour, is_lone
from ._description import Elements
from ._pipeline import stack_of, table_of
from ._stream import run_to_end
from ._table import Table


def measure(
    frames: Any,
    elements: Elements = "cudareduce",
    *,
    colour: Colour = None,
    keep_frames: bool = False,
    progress: bool = True,
) -> Table:
    """The records of all frames that leave the last element.

    Args:
        frames: A path, a File or a Source; an array whose last two axes are a frame's rows and
            columns; or an iterable of such arrays. An array is NumPy's, an h5py dataset, or
            anything with `__dlpack__`, and one on a GPU is read where it lies.
        elements: As for gst-launch-1.0: "cudamap offset=-100 ! cudareduce". An Element, or a list
            of texts and Elements, takes properties as Python values. The last may be a sink.
        colour: "RGB" or "BGR" for uint8 arrays whose last axis has the colours, with or without
            alpha. False for frames that are only 3 or 4 pixels wide.
        keep_frames: Also return the frames that leave the last element, in the table's `frames`.
        progress: Show how far a long run is, if the standard error is a terminal.

    Raises:
        Error: With the cause, and in its `table` the records so far.
    """
    batches = run_to_end(frames, elements, colour, progress, tables=True, frames=keep_frames)
    return table_of(batches, keep_frames)


def transform(
    frames: Any, elements: Elements = None, *, colour: Colour = None, progress: bool = True
) -> Any:
    """The frames that leave the last element, as one array: (frames, height, width), or 2-D for a
    2-D input. Without elements it only reads. The arguments are those of measure().

    RGB frames have a last axis of colours, and of YUV it is the luma. Invalid pixels are NaN among
    floats, and masked among integers. The frames of an array on a GPU stay there, as an array of
    the same library or else as a DeviceArray.
    """
    batches = run_to_end(frames, elements, colour, progress, frames=True)
    return stack_of(batches, is_lone(frames, colour))


def run(frames: Any, elements: Elements, *, colour: Colour = None, progress: bool = True) -> None:
    """Runs elements that end in a sink, such as matrixfilesink or metricssink, and keeps nothing.
    The arguments are those of measure()."""
    run_to_end(frames, elements, colour, progress)
