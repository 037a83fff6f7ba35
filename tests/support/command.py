"""Programs as child processes, with the tests' registry and plugin."""

import os
import shlex
import subprocess

from .pipeline import TIMEOUT


def run_program(words, *, check=True, timeout=TIMEOUT, env=None, text=True, **options):
    """Runs a program to its end and returns the CompletedProcess. `env` adds to the environment."""
    done = subprocess.run(
        [*map(str, words)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8" if text else None,
        timeout=timeout,
        env={**os.environ, "LC_ALL": "C.UTF-8", **(env or {})},
        check=False,
        **options,
    )
    assert not check or done.returncode == 0, f"{done.args}\n{done.stderr}"
    return done


def gst_launch(description, **options):
    """Runs a pipeline quietly: a list of arguments, or a string that is split as a shell would."""
    words = shlex.split(description) if isinstance(description, str) else description
    return run_program(["gst-launch-1.0", "-q", *words], **options)
