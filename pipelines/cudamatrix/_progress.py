"""A line on a terminal's standard error that says how far a long run is."""

import sys
import time
from collections.abc import Callable

SILENT_SECONDS, SECONDS_BETWEEN = 1.0, 0.2
ERASE = "\r\x1b[K"


class Progress:
    def __init__(self, is_wanted: bool) -> None:
        self.began = time.monotonic()
        is_seen = is_wanted and sys.stderr is not None and sys.stderr.isatty()
        self.due = self.began + SILENT_SECONDS if is_seen else float("inf")
        self.is_shown = False

    def show(self, count: Callable[[], tuple[int, int | None]]) -> None:
        """`count` gives the frames so far and in all, and is called only when a line is due."""
        now = time.monotonic()
        if now < self.due:
            return
        self.due, self.is_shown = now + SECONDS_BETWEEN, True
        (done, total), seconds = count(), now - self.began
        text = f"{done:,} frames, {done / seconds:,.0f} a second"
        if total and 0 < done <= total:
            left = seconds * (total - done) / done
            text = f"{done:,} of {total:,} frames ({done / total:.0%}), {left:.0f} s left"
        print(ERASE + text, end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self.is_shown:
            print(ERASE, end="", file=sys.stderr, flush=True)
        self.is_shown = False
