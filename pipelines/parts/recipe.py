"""What the recipes share: the command line, the source, and the call of gst-launch-1.0."""

import argparse
import os
import shlex
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from parts.launch import LaunchError, setting
from parts.source import open_source

Words = list[str]


def fail(reason: object) -> NoReturn:
    sys.exit(f"{sys.argv[0]}: {reason}")


def find_plugin() -> None:
    """Prefers the checkout's build, where there is one, to an installed plugin."""
    build = Path(os.environ.get("CUDAMATRIX_BUILD", Path(__file__).parents[2] / "build"))
    if (build / "libgstcudamatrix.so").exists():
        paths = [str(build.resolve()), os.environ.get("GST_PLUGIN_PATH", "")]
        os.environ["GST_PLUGIN_PATH"] = os.pathsep.join(filter(None, paths))


class Parser(argparse.ArgumentParser):
    def __init__(self, description: str | None) -> None:
        super().__init__(description=description)
        find_plugin()

    def add_file(self, kind: str = "a video, or any file that matrixfilesrc reads") -> None:
        self.add_argument(
            "file", nargs="?", type=Path, help=f"{kind}; without one, a generated one"
        )
        self.add_argument(
            "properties", nargs="*", metavar="NAME=VALUE", help="for matrixfilesrc: dataset=/a/b"
        )

    def parse(self) -> argparse.Namespace:
        arguments = self.parse_intermixed_args()
        if not all("=" in each for each in getattr(arguments, "properties", [])):
            self.error("give one file; what follows it must be NAME=VALUE")
        return arguments


def parser_for(description: str | None) -> Parser:
    parser = Parser(description)
    parser.add_argument("--backend", choices=["auto", "cuda", "cpu"], default="auto")
    parser.add_argument("--show", action="store_true", help="also print the pipeline, on stderr")
    return parser


def temporary(write: Callable[[Path], None]) -> Path:
    """A file in memory, which lasts until this process or the pipeline in its place has ended."""
    path = Path(f"/proc/{os.getpid()}/fd/{os.memfd_create('generated', 0)}")
    write(path)
    return path


def source(arguments: argparse.Namespace, generate: Callable[[Path], None]) -> Words:
    try:
        return open_source(arguments.file or temporary(generate), arguments.properties)[0]
    except LaunchError as error:
        fail(error)


def element(factory: str, **properties: object) -> Words:
    """A property that is None keeps its default."""
    chosen = {name.replace("_", "-"): v for name, v in properties.items() if v is not None}
    return [factory, *(setting(name, value) for name, value in chosen.items())]


def csv_on_stdout(fields: str) -> Words:
    encoder = element("metricsenc", format="csv", fields=fields)
    return chain(encoder, ["fdsink", "sync=false"])


def chain(first: Words, *others: Words) -> Words:
    return [*first, *(word for each in others for word in ["!", *each])]


def command(*elements: Words) -> Words:
    return ["gst-launch-1.0", "--quiet", "--eos-on-shutdown", *chain(*elements)]


def launch(arguments: argparse.Namespace, *elements: Words, **environment: str) -> NoReturn:
    """Runs the elements in place of this process. Ctrl+C ends the stream, so files are whole."""
    words = command(*elements)
    if arguments.show:
        variables = (f"{name}={shlex.quote(value)}" for name, value in environment.items())
        print(*variables, shlex.join(words), file=sys.stderr, flush=True)
    # Python ignores this signal, and a pipeline that inherited that would fail behind `| head`.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvpe(words[0], words, os.environ | environment)
