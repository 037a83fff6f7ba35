"""Measures one stretch of a recording, and writes the rows that a run over all of it has there.

The cluster sends this file's text to its workers, which run it as a process of its own with the
job, in JSON, as its argument. So it imports nothing from the checkout. A job without `stretch` only
counts the frames, and finds their rate.
"""

import json
import sys
from typing import Any

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

# What these make of a frame depends on no other frame but the first and the one before.
SPLITTABLE = {"cudablockdist", "cudamap", "cudapairdist", "cudareduce", "cudatranspose"}
SPLITTABLE |= {"capsfilter", "queue", "videoconvert", "videocrop", "videoflip", "videoscale"}

Job = dict[str, Any]


def parse(description: str) -> Gst.Bin:
    return Gst.parse_bin_from_description_full(description, True, None, Gst.ParseFlags.FATAL_ERRORS)


def make(pipeline: Gst.Pipeline, *words: str) -> Gst.Element:
    element = Gst.parse_launchv_full(words, None, Gst.ParseFlags.FATAL_ERRORS)
    pipeline.add(element)
    return element


def wait(pipeline: Gst.Pipeline, until: Gst.MessageType) -> None:
    message = pipeline.get_bus().timed_pop_filtered(
        Gst.CLOCK_TIME_NONE, until | Gst.MessageType.ERROR
    )
    if message.type == Gst.MessageType.ERROR:
        raise message.parse_error()[0]


def count_frames(pipeline: Gst.Pipeline, job: Job) -> list[int]:
    """How many there are, and the numerator and denominator of their rate."""
    for element in parse(job["elements"]).children:
        if (name := element.get_factory().get_name()) not in SPLITTABLE:
            sys.exit(
                f"A run with {name} cannot be split; these can: {' '.join(sorted(SPLITTABLE))}."
            )
    source = make(pipeline, *job["source"])
    if source.props.follow:
        sys.exit("A run that is still being written cannot be split.")
    source.link(make(pipeline, "fakesink"))
    pipeline.set_state(Gst.State.PAUSED)
    wait(pipeline, Gst.MessageType.ASYNC_DONE)
    counted, frames = source.query_duration(Gst.Format.DEFAULT)
    caps = source.get_static_pad("src").get_current_caps()
    _, *rate = caps.get_structure(0).get_fraction("framerate") if caps else (False, 1, 1)
    if not counted or rate[0] == 0:
        sys.exit("Only a regular file, at a frame rate above 0, can be split.")
    return [frames, *rate]


def add_frames(pipeline: Gst.Pipeline, job: Job, start: int, stop: int) -> Gst.Element:
    """A source of these frames, with the times that they have in the whole recording."""
    source = make(pipeline, *job["source"])
    source.props.num_buffers = stop  # counted from first-frame, wherever a seek leads
    frames, seconds = job["rate"]
    time = start * seconds * Gst.SECOND // frames
    source.seek_simple(Gst.Format.TIME, Gst.SeekFlags.ACCURATE, time)
    source.get_static_pad("src").set_offset(time)
    return source


def measure(pipeline: Gst.Pipeline, job: Job) -> None:
    """Leads in with the first frame and the one before the stretch, and drops their rows."""
    start, stop = job["stretch"]
    elements = parse(job["elements"])
    pipeline.add(elements)
    joined = make(pipeline, "concat", "adjust-base=false")
    ranges = [(0, 1), (start - 1, stop)] if start > 1 else [(0, stop)]
    for frames in ranges:
        source = add_frames(pipeline, job, *frames)
        source.link(joined)
    gate = make(pipeline, "metricsgate", "field=frame", f"min={source.props.first_frame + start}")
    Gst.Element.link_many(joined, elements, gate, make(pipeline, *job["sink"]))
    pipeline.set_state(Gst.State.PLAYING)
    wait(pipeline, Gst.MessageType.EOS)
    if gate.props.passed + gate.props.dropped != sum(end - begin for begin, end in ranges):
        sys.exit(f"A worker's copy of the file ends before frame {stop - 1}.")


def main(job: Job) -> None:
    Gst.init([])
    if not Gst.ElementFactory.find("matrixfilesrc"):
        sys.exit("The plugin cudamatrix is not installed where the worker runs.")
    pipeline = Gst.Pipeline()
    try:
        if "stretch" in job:
            measure(pipeline, job)
        else:
            print(json.dumps(count_frames(pipeline, job)))
    except GLib.Error as error:
        sys.exit(error.message)
    finally:
        pipeline.set_state(Gst.State.NULL)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
