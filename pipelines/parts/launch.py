"""gst-launch-1.0 as a child process."""

import json
import os
import subprocess
import threading
from collections.abc import Callable, Iterator
from typing import IO, Any

Record = dict[str, Any]


class LaunchError(Exception):
    """What GStreamer said went wrong."""


def _error_text(lines: list[str]) -> str:
    for line in lines:
        if line.startswith("ERROR: from element"):
            return line.split(": ", 2)[-1].strip()
    return "".join(lines[-5:]).strip()


def records_of(
    pipeline: list[str], on_line: Callable[[str], None] = lambda _: None
) -> Iterator[Record]:
    """The records that leave a pipeline's last element. `on_line` gets what gst-launch prints."""
    lines: list[str] = []

    def follow(output: IO[str]) -> None:
        for line in output:
            on_line(line)
            if line.startswith(("ERROR", "WARNING", "Missing")):
                lines.append(line)

    reading, writing = os.pipe()
    # This sink must preroll: where none does, a short file from decodebin can lose its end.
    ending = ["!", "metricsenc", "!", "fdsink", f"fd={writing}", "sync=false"]
    with open(reading, encoding="utf-8") as records:
        try:
            child = subprocess.Popen(
                ["gst-launch-1.0", "--verbose", "--no-position", *pipeline, *ending],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[writing],
                env={**os.environ, "LC_ALL": "C.UTF-8", "LANGUAGE": ""},
                encoding="utf-8",
                errors="replace",
            )
        finally:
            os.close(writing)
        follower = threading.Thread(target=follow, args=[child.stdout], daemon=True)
        follower.start()
        try:
            yield from map(json.loads, records)
            child.wait()
        finally:
            child.kill()
            follower.join()
    if child.wait() != 0:
        raise LaunchError(_error_text(lines) or f"gst-launch-1.0 ended with {child.returncode}")


def setting(name: str, value: object) -> str:
    """A property as one argument of gst-launch-1.0, whatever its value holds."""
    return '{}="{}"'.format(name, str(value).replace("\\", "\\\\").replace('"', '\\"'))
