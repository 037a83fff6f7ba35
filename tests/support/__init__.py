"""Drives GStreamer in-process through ctypes, so that the tests need no gi.

    records = measure("cudareduce metrics=stats", [array])      # every record, as dicts
    frames = process("cudatranspose", [array, Buffer(raw, caps, strides=[64])])
    frames = run("videotestsrc num-buffers=3 ! cudareduce ! " + SINK).frames

    with Pipeline.around("cudareduce name=e") as pipeline:      # step by step
        pipeline.push(array)
        first = pipeline.pull()
        pipeline.set("e", regions="a,x=0,y=0,width=1,height=1")
        rest = pipeline.finish()

An error on the bus raises PipelineError with the message's main text. Every wait has a limit.
"""

from .buffers import Buffer, Frame, Roi, matrix_caps, video_caps
from .command import gst_launch, run_program
from .native import BUILD, ROOT, has_element, version
from .pipeline import (
    SINK,
    SOURCE,
    Message,
    Pipeline,
    PipelineError,
    measure,
    play,
    process,
    quote,
    run,
)
from .values import Structure

__all__ = [
    "BUILD",
    "ROOT",
    "SINK",
    "SOURCE",
    "Buffer",
    "Frame",
    "Message",
    "Pipeline",
    "PipelineError",
    "Roi",
    "Structure",
    "gst_launch",
    "has_element",
    "matrix_caps",
    "measure",
    "play",
    "process",
    "quote",
    "run",
    "run_program",
    "version",
    "video_caps",
]
