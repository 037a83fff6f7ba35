"""What the recipes share: the command line, the source, the table, and how they end."""

import argparse
import contextlib
import csv
import json
import os
import re
import shlex
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, NoReturn

from parts.files import in_utf8, remove_temporaries, temporary
from parts.launch import (
    STOP_SIGNALS,
    Interrupted,
    LaunchError,
    Record,
    Words,
    chain,
    element,
    interrupt,
    into_table,
    print_warnings,
    running,
)
from parts.source import Camera, Source, open_source

if TYPE_CHECKING:
    import numpy as np

DETECTOR = "'dectrissrc uri=tcp://HOST:31001'"


def say(text: object) -> None:
    print(text, file=sys.stderr, flush=True)


def _die_of(number: int) -> NoReturn:
    """A shell ends its loop only if the program died of the signal."""
    remove_temporaries()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    sys.exit(128 + number)


def run(main: Callable[[], None]) -> None:
    """Runs a recipe, and turns whatever stops it into a message and a status."""
    for number in STOP_SIGNALS:
        signal.signal(number, interrupt)
    try:
        main()
    except BrokenPipeError:
        _die_of(signal.SIGPIPE)
    except (LaunchError, OSError) as error:
        sys.exit(f"{sys.argv[0]}: {error}")
    except Interrupted as stop:
        say(f"{sys.argv[0]}: Interrupted before the end, so the results are not complete.")
        _die_of(stop.number)


def find_plugin() -> None:
    """Prefers the checkout's build, where there is one, to an installed plugin."""
    build = Path(os.environ.get("CUDAMATRIX_BUILD", Path(__file__).parents[2] / "build"))
    if (build / "libgstcudamatrix.so").exists():
        paths = [str(build.resolve()), os.environ.get("GST_PLUGIN_PATH", "")]
        os.environ["GST_PLUGIN_PATH"] = os.pathsep.join(filter(None, paths))


def _record(frames: Words, location: str) -> None:
    with running(lambda _: chain(frames, element("matrixfilesink", location=in_utf8(location)))):
        pass


class Parser(argparse.ArgumentParser):
    def __init__(self, description: str | None) -> None:
        super().__init__(description=description)
        find_plugin()

    def add_file(self, kind: str = "a video, or any file or run that matrixfilesrc reads") -> None:
        self.add_argument("file", nargs="?", help=f"{kind}; without one, a generated one")
        self.add_argument(
            "properties", nargs="*", metavar="NAME=VALUE", help="for matrixfilesrc: first-frame=9"
        )

    def add_camera(self, default: str | None = None) -> None:
        choose = self.add_mutually_exclusive_group().add_argument
        choose("--device", type=in_utf8, help="a Video4Linux camera, such as /dev/video0")
        choose(
            "--source",
            type=shlex.split,
            default=default,
            help=f"or any other live source, as elements: {default or DETECTOR}",
        )
        self.add_argument("--frames", type=int, metavar="N", help="stop it after so many")

    def _camera(self, arguments: argparse.Namespace) -> Words | None:
        words = (
            element("v4l2src", device=arguments.device) if arguments.device else arguments.source
        )
        if words is None:
            if arguments.frames is not None:
                self.error("--frames is for a camera; a file takes num-buffers=N")
            return None
        if getattr(arguments, "file", None) is not None:
            self.error("give a file or a camera, not both")
        if not words:
            self.error("--source names no element")
        if arguments.frames is not None and arguments.frames < 1:
            self.error("--frames must be at least 1")
        if arguments.frames and any(word.startswith("num-buffers") for word in words):
            self.error("give --frames or num-buffers, not both")
        return [*element(words[0], num_buffers=arguments.frames), *words[1:]]

    def check_outputs(self, arguments: argparse.Namespace, *options: str) -> None:
        """The files of frames that these options name must be new. Each is tried now, or a bad name
        would lose a long run at its end."""
        paths = [getattr(arguments, option) for option in options]
        if len(set(map(os.path.realpath, paths))) < len(paths):
            self.error(f"--{' and --'.join(options)} must name different files")
        for option, path in zip(options, paths):
            if os.path.exists(path):
                self.error(f"{path} exists; remove it, or name another file with --{option}")
            _record(element("fakesrc", num_buffers=0), path)
            os.unlink(os.path.realpath(path))

    def parse(self) -> argparse.Namespace:
        arguments = self.parse_intermixed_args()
        words, arguments.properties = getattr(arguments, "properties", []), {}
        for word in words:
            if not (found := re.fullmatch(r"([a-zA-Z][\w-]*)=(.*)", word, re.DOTALL)):
                self.error("give one file, folder or 'pattern in quotes', and then NAME=VALUE")
            name = found[1].replace("_", "-")
            if name == "location" or name in arguments.properties:
                self.error(f"{'the file' if name == 'location' else name} is given twice")
            arguments.properties[name] = found[2]
        arguments.camera = self._camera(arguments) if "device" in arguments else None
        return arguments


def parser_for(description: str | None) -> Parser:
    parser = Parser(description)
    parser.add_argument("--backend", choices=["auto", "cuda", "cpu"], default="auto")
    parser.add_argument("--show", action="store_true", help="also print the pipeline, on stderr")
    return parser


def regions_text(text: str) -> str:
    """The type of an option that gives regions, whose files may have any name."""
    return re.sub(r"(?<==)[^,;\"]+", lambda value: in_utf8(value[0]), text)


def sample(name: str) -> str:
    """The file that the function of that name in parts.samples generates."""
    from parts import samples

    return temporary(getattr(samples, name), name)


def source(arguments: argparse.Namespace, sample_name: str, colour: bool = True) -> Source:
    if arguments.camera:
        return Camera("the camera", {}, decoder=tuple(arguments.camera), may_be_rgb=colour)
    if arguments.file is None:
        arguments.file = sample(sample_name)
    return open_source(arguments.file, arguments.properties, colour)


def saved_as(pipeline: Words, location: str) -> Words:
    """The pipeline with a branch that saves its frames. It has no queue, so a frame goes on only
    once it is saved."""
    saving = element("matrixfilesink", location=in_utf8(location))
    return [*chain(pipeline, ["tee", "name=t"], saving), "t."]


def save_frame(location: str, frame: "np.ndarray") -> None:
    """In the format that the extension names."""
    from parts import samples

    file = temporary(lambda path: samples.save(path, frame))
    _record(element("matrixfilesrc", location=file), location)


@contextlib.contextmanager
def table_of(
    arguments: argparse.Namespace,
    frames: Source | None,
    pipeline: Words,
    environment: dict[str, str] | None = None,
    **sink: object,
) -> Iterator[IO[bytes]]:
    """Runs a pipeline into a metricssink. A signal is how a live source ends, and no fault."""
    environment = environment or {}
    if arguments.show:
        variables = (f"{name}={shlex.quote(value)}" for name, value in environment.items())
        words = ["gst-launch-1.0", "--quiet", *chain(pipeline, element("metricssink", **sink))]
        say(" ".join([*variables, shlex.join(words)]))
    with (
        contextlib.suppress(*[Interrupted] if not frames or frames.follows else []),
        running(into_table(pipeline, **sink), print_warnings, **environment) as table,
    ):
        yield table
    if frames:
        frames.check_whole()


def print_csv(
    arguments: argparse.Namespace,
    frames: Source | None,
    pipeline: Words,
    fields: str,
    **environment: str,
) -> None:
    fields = ",".join([fields, *(frames.labels if frames else [])])
    with (
        table_of(arguments, frames, pipeline, environment, format="csv", fields=fields) as table,
        open(sys.stdout.fileno(), "wb", closefd=False) as output,
    ):
        rest = b""
        while chunk := os.read(table.fileno(), 1 << 16):
            rows, end, rest = (rest + chunk).rpartition(b"\n")
            output.write(rows + end)
            output.flush()


@contextlib.contextmanager
def records_from(
    arguments: argparse.Namespace, frames: Source, pipeline: Words
) -> Iterator[Iterator[Record]]:
    with table_of(arguments, frames, pipeline, format="jsonl") as lines:
        yield (json.loads(line) for line in lines if line.endswith(b"\n"))


def print_rows(frames: Source, fields: str, batches: Iterable[Iterable[Record]]) -> int:
    """As print_csv(), for rows that a recipe makes of records. Returns how many batches came."""
    names, count = [*fields.split(","), *frames.labels], 0
    with open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False) as output:
        table = csv.DictWriter(output, names, extrasaction="ignore", lineterminator="\n")
        table.writeheader()
        for rows in batches:
            table.writerows(rows)
            output.flush()
            count += 1
    return count
