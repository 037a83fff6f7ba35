"""What the tests of the file formats share."""

import resource

import numpy as np

from .files import assert_frames, launch_limited, read, read_until_error, read_values, saved, source
from .pipeline import SINK, PipelineError, run


def measured(path, options=""):
    """The frames of a file, with cudareduce's record of each."""
    return run(f"{source(path, options)} ! cudareduce backend=cpu ! {SINK}").frames


def assert_valid_cells(path, expected, backend="cpu"):
    """`expected` is a stack of floats, with NaN in the cells that must be left out."""
    np.testing.assert_array_equal(read_values(path, backend=backend), expected)


def assert_cuts_give_only_true_frames(path, stack, step):
    """Wherever a file is cut, its frames are right, and it ends early only with an error."""
    content = path.read_bytes()
    for size in range(step, len(content), step):
        short = saved(path.parent, content[:size], "cut")
        try:
            assert_frames(read(short), stack)
        except PipelineError:
            frames = read_until_error(short)[0]
            assert_frames(frames, stack[: len(frames)])


def quick_refusal(path):
    """The error of a file, in a process with 400 MiB and ten seconds."""
    words = ["matrixfilesrc", f"location={path}", "!", "fakesink"]
    done = launch_limited(words, resource.RLIMIT_DATA, 400 << 20, timeout=10)
    assert done.returncode in (1, 255), done.stderr
    return done.stderr
