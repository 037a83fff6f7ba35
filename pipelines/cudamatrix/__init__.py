"""Measures and transforms frames with the GStreamer plugin cudamatrix, on a GPU or on the CPU.

    table = cudamatrix.measure(frames, "cudareduce metrics=stats+profiles")
    table["mean"], table["row_sums"], table.to_pandas()
    turned = cudamatrix.transform(frames, "cudatranspose")
    with cudamatrix.Pipeline("cudaobjects threshold=50") as find:
        table = find(frame)

Frames are a path, an array on the host or on a GPU, or an iterable of arrays. Elements are written
as for gst-launch-1.0. The manual's page python.md has the rest.
"""

from ._calls import measure, run, transform
from ._description import Element, Elements
from ._dlpack import DeviceArray
from ._errors import ColourError, Error, PipelineWarning
from ._pipeline import Pipeline
from ._sources import File, Source, launch_line
from ._stream import Stream
from ._table import Frame, Table

__version__ = "0.1.0"
__all__ = [
    "ColourError",
    "DeviceArray",
    "Element",
    "Elements",
    "Error",
    "File",
    "Frame",
    "Pipeline",
    "PipelineWarning",
    "Source",
    "Stream",
    "Table",
    "launch_line",
    "measure",
    "run",
    "transform",
]
