"""The package in a process of its own: signals, forks, the exit, a terminal, a missing plugin."""

import contextlib
import os
import pty
import shutil
import signal
import subprocess
import sys

import pytest

from support import BUILD, ROOT

PRELUDE = """
import os, sys, threading, numpy as np, cudamatrix
ENDLESS = cudamatrix.Source("videotestsrc is-live=true ! video/x-raw,format=GRAY8,width=16")
"""


def command(program, **environment):
    found = {"PYTHONPATH": str(ROOT / "pipelines"), "CUDAMATRIX_BUILD": str(BUILD)}
    return {
        "args": [sys.executable, "-c", PRELUDE + program],
        "env": os.environ | found | environment,
    }


def run(program, **environment):
    return subprocess.run(
        **command(program, **environment), capture_output=True, text=True, timeout=60, check=False
    )


@pytest.mark.parametrize("frames", ["ENDLESS", "np.broadcast_to(np.eye(99), (10**9, 99, 99))"])
def test_ctrl_c_stops_a_call_while_other_threads_run(frames):
    done = run(f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
cudamatrix.measure(np.eye(2))
threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
cudamatrix.measure({frames})
""")
    assert done.returncode == -signal.SIGINT
    assert done.stderr.endswith("KeyboardInterrupt\n")


def test_a_forked_child_measures(tmp_path):
    done = run(f"""
import multiprocessing
path = {str(tmp_path / "a.npy")!r}
np.save(path, np.ones((2, 1024, 1024), np.uint16))
def work(_):
    try:
        inherited(np.eye(2))
    except cudamatrix.Error as error:
        assert "fork" in str(error)
        return cudamatrix.measure(path, "cudareduce backend=cpu n-threads=2")
with cudamatrix.Pipeline("cudareduce backend=cpu n-threads=2") as inherited:
    inherited(np.load(path))
    cudamatrix.measure(path, "cudareduce backend=cpu n-threads=2")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.map(work, [0])[0]["sum"], inherited(np.eye(2))["sum"])
""")
    assert done.stdout == "[1048576 1048576] [2.]\n", done.stderr


def test_the_exit_closes_what_is_open(tmp_path, backend):
    done = run(f"""
sink = cudamatrix.Element("matrixfilesink", location={str(tmp_path / "a.npy")!r})
mean = cudamatrix.Pipeline(["cudatemporal backend={backend}", sink])
mean.transform(np.ones((3, 2, 2)))
stream = cudamatrix.Stream(ENDLESS, "cudareduce backend={backend}")
kept = stream.read()["mean"]
threading.Thread(target=list, args=[stream], daemon=True).start()
""")
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "a.npy").stat().st_size > 32


def test_progress_shows_on_a_terminal_only():
    program = """
cudamatrix._progress.SILENT_SECONDS = 0
cudamatrix.measure(np.ones((3000, 2, 2)))
"""
    reading, writing = pty.openpty()
    subprocess.run(**command(program), stderr=writing, check=True, timeout=60)
    os.close(writing)
    with open(reading, "rb", 0) as terminal, contextlib.suppress(OSError):
        shown = terminal.read(1000)
    assert b"1,024 of 3,000 frames (34%)" in shown
    assert shown.endswith(b"\r\x1b[K")
    assert run(program).stderr == ""


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("", "does not find the plugin"),
        ("cudamatrix._native.GSTREAMER = 'libnone.so'", "GStreamer 1.22 or later is needed"),
    ],
)
def test_what_is_missing_is_named(change, words, tmp_path):
    shutil.copytree(ROOT / "pipelines" / "cudamatrix", tmp_path / "cudamatrix")
    nowhere = dict.fromkeys(
        ["CUDAMATRIX_BUILD", "GST_PLUGIN_PATH", "GST_PLUGIN_SYSTEM_PATH", "GST_PLUGIN_PATH_1_0"], ""
    )
    nowhere |= {"GST_PLUGIN_SYSTEM_PATH_1_0": "", "GST_REGISTRY": str(tmp_path / "registry")}
    done = run(f"{change}\ncudamatrix.measure(np.eye(2))", PYTHONPATH=str(tmp_path), **nowhere)
    assert words in done.stderr
    assert "tools/package" in done.stderr


def test_an_old_plugin_is_named():
    done = run("cudamatrix._native.BINDING_VERSION += 1\ncudamatrix.measure(np.eye(2))")
    assert "The plugin is too old for the Python package" in done.stderr
