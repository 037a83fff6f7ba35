"""How a recipe ends: by itself, by an error, or by a signal."""

import contextlib
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import NoReturn

from cudamatrix import Error, PipelineWarning, Stream
from parts.files import remove_temporaries

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
SECONDS_TO_END = 5  # after a signal


class Interrupted(BaseException):
    """One of STOP_SIGNALS came."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def interrupt(number: int, _frame: object) -> NoReturn:
    raise Interrupted(number)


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
    name = os.path.basename(sys.argv[0])
    for number in STOP_SIGNALS:
        signal.signal(number, interrupt)
    warnings.simplefilter("always", PipelineWarning)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        main()
    except (Error, OSError) as error:
        if "Broken pipe" in str(error):
            _die_of(signal.SIGPIPE)
        sys.exit(f"{name}: {error}")
    except Interrupted as stop:
        say(f"{name}: Interrupted before the end, so the results are not complete.")
        _die_of(stop.number)


@contextlib.contextmanager
def ending_on_signals(stream: Stream) -> Iterator[None]:
    """The first signal ends the stream, so that files are whole. A second does not wait."""
    caught: list[int] = []

    def end_stream(number: int, frame: object) -> None:
        if caught:
            interrupt(caught[0], frame)
        caught.append(number)
        stream.stop()
        signal.alarm(SECONDS_TO_END)

    before = {each: signal.signal(each, end_stream) for each in (*STOP_SIGNALS, signal.SIGALRM)}
    try:
        yield
    finally:
        signal.alarm(0)
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught:
        raise Interrupted(caught[0])
