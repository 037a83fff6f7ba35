"""What a recipe measures, and what its first frame has shown."""

import dataclasses
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any

from cudamatrix import ColourError, Element, Error, File, Source, Table, measure
from parts.files import remove_temporaries, split_dataset

SETUP = Path(__file__).parents[2] / "tools" / "setup"
HAS_RUN_SETUP = "CUDAMATRIX_HAS_RUN_SETUP"

Record = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Input:
    source: Source
    name: str
    labels: list[str]  # the fields that tell its records apart: the file, the axes, the colour
    first: Record = dataclasses.field(default_factory=dict)  # of a file's first frame
    type: str = ""  # of its cells, unless it is a video

    @property
    def file(self) -> File:
        assert isinstance(self.source, File)
        return self.source

    @property
    def is_rgb(self) -> bool:
        return self.first.get("component") == "R"

    @property
    def follows(self) -> bool:
        return not isinstance(self.source, File) or self.source.follows


def first_few(file: File, frames: int) -> File:
    return file.replace(num_buffers=min(frames, file.number("num_buffers") or frames))


def statistics(file: File, frames: int, **more: object) -> Table:
    """Of the first so many frames; `more` is for cudareduce."""
    with warnings.catch_warnings(action="ignore"):  # the run itself gives them
        reduce = Element("cudareduce", backend="cpu", **more)
        return measure(first_few(file, frames), reduce, keep_frames=frames == 1)


def _install_decoders() -> None:
    """In a checkout, once. GStreamer finds them only in a new process."""
    if SETUP.exists() and HAS_RUN_SETUP not in os.environ:
        subprocess.run([SETUP, "video"], stdout=sys.stderr, check=False)
        remove_temporaries()
        os.execve(sys.executable, sys.orig_argv, os.environ | {HAS_RUN_SETUP: "1"})


def _first_frame(file: File) -> Table:
    try:
        return statistics(file, 1)
    except Error as error:
        if re.search("Missing element|missing a plug-in", str(error)):
            _install_decoders()
        raise


def open_file(file: File, colour: bool = True) -> Input:
    """With `colour`, an RGB picture or video is an input of three components; else an error."""
    path, _ = split_dataset(name := file.location)
    if path == "-" or (os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))):
        raise Error(f"{path} is not a regular file, so it cannot be read twice.")
    if file.number("num_buffers") == 0 or not (table := _first_frame(file)):
        raise Error(f"{name} gives no frame {file.properties.get('first_frame', '')}".strip() + ".")
    origin = table.columns[table.columns.index("element") + 1 : table.columns.index("region")]
    is_rgb = table[0].get("component") == "R"
    if is_rgb and not colour:
        raise ColourError(f"{name} is in colour: add channel=0, 1 or 2 for red, green or blue.")
    labels = [each for each in origin if each != "component"] + ["component"] * is_rgb
    return Input(file, name, labels, table[0], "" if file.media_type else table.frames.dtype.name)


def open_camera(source: Source, colour: bool = True) -> Input:
    """Any live source. It is opened only once, so nothing is known of its frames."""
    has_series = bool(re.search(r"\bseries=(?!1\b)\d+", repr(source)))
    return Input(source, "the camera", ["series"] * has_series + ["component"] * colour)
