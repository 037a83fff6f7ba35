"""What the tests of the file formats share."""

import resource

import numpy as np
import pytest

from .files import assert_frames, launch_limited, read, read_until_error, saved, source
from .pipeline import SINK, PipelineError, run


def measured(path, options="", backend="cpu"):
    """The frames of a file, with cudareduce's record of each."""
    return run(f"{source(path, options)} ! cudareduce backend={backend} ! {SINK}").frames


def assert_valid_cells(path, expected, options="", backend="cpu"):
    """`expected` is a stack of floats, with NaN in the cells that must be left out."""
    frames = measured(path, options, backend)
    assert len(frames) == len(expected)
    for frame, wanted in zip(frames, expected):
        valid = ~np.isnan(wanted)
        np.testing.assert_allclose(frame.array[valid], wanted[valid], rtol=1e-6)
        [record] = frame.records
        assert record["count"] == valid.sum()
        assert record["sum"] == pytest.approx(frame.array[valid].sum(dtype=float))


def without(stack, invalid):
    return np.where(invalid, np.nan, stack)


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
