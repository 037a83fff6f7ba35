"""gst-launch-1.0 as a child process, with the tests' registry and plugin."""

import os
import shlex
import subprocess

from .pipeline import TIMEOUT


def gst_launch(description, *, check=True, timeout=TIMEOUT, env=None, text=True):
    """Runs a pipeline quietly and returns the CompletedProcess.

    `description` is a list of arguments, or a string that is split as a shell would split it.
    """
    words = shlex.split(description) if isinstance(description, str) else map(str, description)
    done = subprocess.run(
        ["gst-launch-1.0", "-q", *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8" if text else None,
        timeout=timeout,
        env={**os.environ, "LC_ALL": "C.UTF-8", **(env or {})},
        check=False,
    )
    assert not check or done.returncode == 0, done.stderr
    return done
