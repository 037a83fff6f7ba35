"""Measures one stretch of a recording, and prints the rows that a run over all of it has there.

The cluster sends this file's text to its workers, which run it as a process of its own. The job, in
JSON, is its argument, and the package cudamatrix, zipped, is on its standard input. A job without
`stretch` only counts the frames.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

# What these make of a frame depends on no other frame but the first and the one before.
SPLITTABLE = {"cudablockdist", "cudafilter", "cudamap", "cudaobjects", "cudapairdist", "cudaradial"}
SPLITTABLE |= {"cudareduce", "cudatranspose"}
SPLITTABLE |= {"capsfilter", "queue", "videoconvert", "videocrop", "videoflip", "videoscale"}

Job = dict[str, Any]


def count_frames(job: Job) -> int:
    from cudamatrix import Element, Source, Stream
    from cudamatrix._session import Session

    if others := set(Session(None, job["elements"]).factories()) - SPLITTABLE:
        sys.exit(
            f"A run with {min(others)} cannot be split; these can: {' '.join(sorted(SPLITTABLE))}."
        )
    source = Source(Element("matrixfilesrc", **job["source"]))
    with Stream(source, None, paused=True, hold_newest=True) as stream:
        if stream.get("matrixfilesrc", "follow"):
            sys.exit("A run that is still being written cannot be split.")
        stream.step()
        while not stream.newest() and not stream.ended:
            stream.read(0.01)
        count = stream.total_frames
        if count is None or stream.get("matrixfilesrc", "framerate").startswith("0/"):
            sys.exit("Only a regular file, at a frame rate above 0, can be split.")
    return count


def rows_of(job: Job, ranges: list[tuple[int, int]]) -> bytes:
    """Of the frames in these ranges, as one stream, with the times that they have in the whole."""
    from cudamatrix import Element
    from cudamatrix._session import Session

    sources = "".join(f"matrixfilesrc name=part{i} ! joined. " for i in range(len(ranges)))
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table")
        sink = Element("metricssink", location=table, **job["sink"])
        session = Session(f"concat name=joined {sources} joined.", [job["elements"], sink])
        for index, (start, stop) in enumerate(ranges):
            # num-buffers counts from first-frame, wherever a seek leads.
            session.set(f"part{index}", job["source"] | {"num_buffers": stop})
            session.seek(f"part{index}", start)
        session.start()
        session.wait_for_end()
        session.close()
        if session.error:
            raise session.error
        if session.passed != sum(stop - start for start, stop in ranges):
            sys.exit(f"A worker's copy of the file ends before frame {ranges[-1][1] - 1}.")
        return table.read_bytes()


def measure(job: Job) -> bytes:
    """Leads in with the first frame and the one before the stretch, and cuts their rows off."""
    start, stop = job["stretch"]
    first = [(0, 1)] * (start > 1)
    lead_in = rows_of(job, [*first, (start - 1, start)]) if start else b""
    return rows_of(job, [*first, (max(start - 1, 0), stop)])[len(lead_in) :]


def main(job: Job) -> None:
    if package := sys.stdin.buffer.read():
        os.write(archive := os.memfd_create("cudamatrix"), package)
        sys.path.insert(0, f"/proc/self/fd/{archive}")
    from cudamatrix import Error

    try:
        sys.stdout.buffer.write(measure(job) if "stretch" in job else b"%d" % count_frames(job))
    except Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
