"""What the recipes share: the command line, the input and the table."""

import argparse
import contextlib
import csv
import os
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

import cudamatrix
from cudamatrix import Element, Elements, File, Source, Stream
from parts import samples
from parts.endings import Interrupted, ending_on_signals, say
from parts.files import split_dataset, temporary
from parts.inputs import Input, Record, open_camera, open_file

DETECTOR = "'dectrissrc uri=tcp://HOST:31001'"


def _in_double_quotes(elements: str) -> str:
    """A shell would take single quotes off the words of gst-launch-1.0."""
    return re.sub(
        r"""("(?:\\.|[^"\\])*")|'([^']*)'""", lambda found: found[1] or f'"{found[2]}"', elements
    )


class Parser(argparse.ArgumentParser):
    def __init__(self, description: str | None) -> None:
        super().__init__(description=description)

    def add_file(self, kind: str = "a video, or any file or run that matrixfilesrc reads") -> None:
        self.add_argument("file", nargs="?", help=f"{kind}; without one, a generated one")
        self.add_argument(
            "properties", nargs="*", metavar="NAME=VALUE", help="for matrixfilesrc: first-frame=9"
        )

    def add_backend(self) -> None:
        self.add_argument("--backend", choices=["auto", "cuda", "cpu"], default="auto")

    def add_camera(self, default: str | None = None) -> None:
        choose = self.add_mutually_exclusive_group().add_argument
        choose("--device", help="a Video4Linux camera, such as /dev/video0")
        choose(
            "--source",
            default=default,
            help=f"or any other live source, as elements: {default or DETECTOR}",
        )
        self.add_argument("--frames", type=int, metavar="N", help="stop it after so many")

    def _camera(self, arguments: argparse.Namespace) -> Source | None:
        if not arguments.device and arguments.source is None:
            if arguments.frames is not None:
                self.error("--frames is for a camera; a file takes num-buffers=N")
            return None
        if getattr(arguments, "file", None) is not None:
            self.error("give a file or a camera, not both")
        if arguments.frames is not None and arguments.frames < 1:
            self.error("--frames must be at least 1")
        if arguments.device:
            return Source(Element("v4l2src", device=arguments.device, num_buffers=arguments.frames))
        if not (found := re.match(r"\s*([\w-]+)(.*)", arguments.source, re.DOTALL)):
            self.error("--source names no element")
        if arguments.frames and "num-buffers" in arguments.source:
            self.error("give --frames or num-buffers, not both")
        limit = f" num-buffers={arguments.frames}" if arguments.frames else ""
        return Source(found[1] + limit + _in_double_quotes(found[2]))

    def check_outputs(self, arguments: argparse.Namespace, *options: str) -> None:
        """The files of frames that these options name must be new. Each is tried now, or a bad name
        would lose a long run at its end."""
        paths = [getattr(arguments, option) for option in options]
        if len(set(map(os.path.realpath, paths))) < len(paths):
            self.error(f"--{' and --'.join(options)} must name different files")
        for option, path in zip(options, paths):
            if os.path.exists(path):
                self.error(f"{path} exists; remove it, or name another file with --{option}")
            cudamatrix.run([], Element("matrixfilesink", location=path))
            os.unlink(os.path.realpath(path))

    def parse(self) -> argparse.Namespace:
        arguments = self.parse_intermixed_args()
        words, arguments.properties = getattr(arguments, "properties", []), {}
        for word in words:
            if not (found := re.fullmatch(r"([a-zA-Z][\w-]*)=(.*)", word, re.DOTALL)):
                self.error("give one file, folder or 'pattern in quotes', and then NAME=VALUE")
            name = found[1].replace("-", "_")
            if name == "location" or name in arguments.properties:
                self.error(f"{'the file' if name == 'location' else found[1]} is given twice")
            arguments.properties[name] = found[2]
        arguments.camera = self._camera(arguments) if "device" in arguments else None
        return arguments


def parser_for(description: str | None) -> Parser:
    parser = Parser(description)
    parser.add_backend()
    parser.add_argument("--show", action="store_true", help="also print the pipeline, on stderr")
    return parser


def regions_text(text: str) -> str:
    """The type of an option that gives regions. That text is UTF-8, so a file whose name is not is
    reached through a link."""

    def linked(name: re.Match) -> str:
        if not re.search("[\udc80-\udcff]", name[0]):
            return str(name[0])
        file, dataset = split_dataset(name[0])
        link = os.fsencode(os.path.basename(file)).decode(errors="replace")
        return temporary(lambda path: path.symlink_to(os.path.abspath(file)), link) + dataset

    return re.sub(r"(?<==)[^,;\"]+", linked, text)


def sample(name: str) -> str:
    """The file that the function of that name in parts.samples generates."""
    return temporary(getattr(samples, name), name)


def source(arguments: argparse.Namespace, sample_name: str, colour: bool = True) -> Input:
    if arguments.camera:
        return open_camera(arguments.camera, colour)
    if arguments.file is None:
        arguments.file = sample(sample_name)
    return open_file(File(arguments.file, **arguments.properties), colour)


def saved_as(location: str) -> Elements:
    """A branch that saves the frames. It has no queue, so a frame goes on only once it is saved."""
    return ["tee name=t", Element("matrixfilesink", location=location), "t."]


def save_frame(location: str, frame: np.ndarray) -> None:
    """In the format that the extension names."""
    cudamatrix.run(frame, Element("matrixfilesink", location=location))


def show(
    arguments: argparse.Namespace,
    frames: Input,
    elements: Elements,
    sink: Elements,
    prefix: str = "",
) -> None:
    if arguments.show:
        say(prefix + cudamatrix.launch_line(frames.source, elements, sink))


@contextlib.contextmanager
def streaming(frames: Input, elements: Elements, **options: Any) -> Iterator[Stream]:
    """A signal is how a live source ends, and no fault."""
    options.setdefault("progress", not sys.stdout.isatty())
    with (
        contextlib.suppress(*[Interrupted] * frames.follows),
        Stream(frames.source, elements, paused=True, **options) as stream,
        ending_on_signals(stream),
    ):
        stream.resume()
        yield stream


def print_csv(
    arguments: argparse.Namespace, frames: Input, elements: Elements, fields: str, prefix: str = ""
) -> None:
    """`prefix` has the variables that the line of --show needs."""
    sink = Element("metricssink", format="csv", fields=",".join([fields, *frames.labels]))
    show(arguments, frames, elements, sink, prefix)
    with streaming(frames, [elements, sink], keep_records=False) as stream:
        stream.read()


@contextlib.contextmanager
def tables_from(
    arguments: argparse.Namespace, frames: Input, elements: Elements
) -> Iterator[Stream]:
    show(arguments, frames, elements, "metricssink format=jsonl")
    with streaming(frames, elements) as stream:
        yield stream


def _inert(value: object) -> object:
    """Quotes do not stop a spreadsheet from running a text as a formula; an apostrophe does."""
    is_formula = isinstance(value, str) and value.lstrip(" \t\r\n").startswith(tuple("=+-@"))
    return f"'{value}" if is_formula else value


def print_rows(frames: Input, fields: str, batches: Iterable[Iterable[Record]]) -> None:
    """As print_csv(), for rows that a recipe makes of records."""
    names = [*fields.split(","), *frames.labels]
    with open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False) as output:
        table = csv.DictWriter(output, names, lineterminator="\n")
        table.writeheader()
        for rows in batches:
            table.writerows({name: _inert(row.get(name)) for name in names} for row in rows)
            output.flush()
