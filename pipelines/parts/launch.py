"""gst-launch-1.0 as a child process."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from typing import IO, Any, NoReturn

from parts.files import with_real_names

Record = dict[str, Any]
Words = list[str]
Listener = Callable[[str], None]

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# It is in a process group of its own, so that it gets Ctrl+C once, and from us; so it must be told
# to die with us.
LAUNCHER = ["setpriv", "--pdeathsig", "KILL", "gst-launch-1.0"]
OPTIONS = ["--eos-on-shutdown", "--no-fault", "--no-position", "--verbose"]
SECONDS_TO_END = 5  # after an error or a signal


class LaunchError(Exception):
    """What GStreamer said went wrong."""


class Interrupted(BaseException):
    """One of STOP_SIGNALS came."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def interrupt(number: int, _frame: object) -> NoReturn:
    raise Interrupted(number)


def setting(name: str, value: object) -> str:
    """A property as one argument of gst-launch-1.0, whatever its value holds."""
    text = str(value)
    # The parser misreads these. A string in a second pair of quotes may have octal escapes.
    if text == "NULL" or text.endswith(("\\", '"')):
        text = '"{}"'.format("".join(f"\\{ord(c):03o}" if c in '\\"' else c for c in text))
    return '{}="{}"'.format(name, text.replace("\\", "\\\\").replace('"', '\\"'))


def element(factory: str, /, **properties: object) -> Words:
    """A property that is None keeps its default."""
    chosen = {name.replace("_", "-"): v for name, v in properties.items() if v is not None}
    return [factory, *(setting(name, value) for name, value in chosen.items())]


def chain(*elements: Words) -> Words:
    """Links the elements that are not empty."""
    return [word for each in elements if each for word in ["!", *each]][1:]


def print_warnings(line: str) -> None:
    if line.startswith("WARNING: from element"):
        print("Warning:", line.split(": ", 2)[-1], file=sys.stderr, flush=True)


def _kill_unless_it_ends(child: subprocess.Popen) -> None:
    deadline = threading.Timer(SECONDS_TO_END, child.kill)
    deadline.daemon = True
    deadline.start()


def _follow(child: subprocess.Popen, listener: Listener | None, errors: list[str]) -> None:
    for raw in child.stdout or []:
        line = with_real_names(raw.rstrip("\n"))
        if listener:
            listener(line)
        if line.startswith("ERROR: from element"):
            errors.append(line.split(": ", 2)[-1])
            # gst-launch-1.0 hangs after an error that comes before its main loop has begun.
            _kill_unless_it_ends(child)
        elif line.startswith(("ERROR", "WARNING: erroneous", "Missing element")):
            errors.append(re.sub("^(ERROR|WARNING): ", "", line))
        elif line.startswith("streaming stopped") and errors:
            errors[-1] += f" ({line})"
        elif re.match(r"\d+:\d\d:\d\d\.\d+ +\S*\d+", line):  # what GST_DEBUG asks for
            print(line, file=sys.stderr)


@contextlib.contextmanager
def _ending_on_signals(child: subprocess.Popen) -> Iterator[None]:
    """The first signal ends the stream, so that files are whole. A second does not wait."""
    caught: list[int] = []

    def end_stream(number: int, frame: object) -> None:
        if caught:
            interrupt(number, frame)
        caught.append(number)
        child.send_signal(signal.SIGINT)
        _kill_unless_it_ends(child)

    before = {number: signal.signal(number, end_stream) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught:
        raise Interrupted(caught[0])


@contextlib.contextmanager
def running(
    pipeline: Callable[[int], Words], listener: Listener | None = None, **environment: str
) -> Iterator[IO[bytes]]:
    """Gives what a pipeline writes to the descriptor that it is made for; read it to its end.

    The listener gets each line that gst-launch-1.0 prints.
    """
    errors: list[str] = []
    reading, writing = os.pipe()
    with open(reading, "rb") as output:
        try:
            child = subprocess.Popen(
                [*LAUNCHER, *OPTIONS, *pipeline(writing)],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[writing],
                env={**os.environ, "LC_ALL": "C.UTF-8", "LANGUAGE": "", **environment},
                encoding="utf-8",
                errors="replace",
                process_group=0,
                restore_signals=False,  # so that a limit on a file's size is an error, not a death
            )
        finally:
            os.close(writing)
        follower = threading.Thread(target=_follow, args=[child, listener, errors])
        follower.start()
        try:
            with _ending_on_signals(child):
                yield output
                child.wait()
        finally:
            child.kill()
            follower.join()
    if child.wait() != 0:
        raise LaunchError(errors[0] if errors else f"gst-launch-1.0 ended with {child.returncode}")


def into_table(pipeline: Words, **properties: object) -> Callable[[int], Words]:
    """The pipeline, ended by a metricssink, for running()."""
    return lambda fd: chain(
        pipeline, element("metricssink", location=f"/dev/fd/{fd}", **properties)
    )


def records_of(pipeline: Words, listener: Listener | None = None) -> Generator[Record, None, None]:
    """The records that leave a pipeline's last element."""
    with running(into_table(pipeline, format="jsonl"), listener) as lines:
        yield from (json.loads(line) for line in lines if line.endswith(b"\n"))
