"""The program that shows how to embed the elements."""

import os
import shlex
import subprocess

import numpy as np
import pytest
from programs import PIPELINES, TIMEOUT

from support import run_program


def tracked_by_numpy():
    ys, xs = np.mgrid[:240, :320]
    left, top = 16, 6
    for frame in range(20):
        squares = (xs - 40 - 9 * frame) ** 2 + (ys - 30 - 5 * frame) ** 2
        inside = np.s_[top : top + 48, left : left + 48]
        window = np.maximum(0, 1000 + frame - 10 * squares)[inside]
        yield (
            f"frame {frame}: window at {left},{top}, sum {window.sum()}, "
            f"middle row {window[24].sum()}"
        )
        left, top = (round(np.average(each[inside], weights=window)) - 24 for each in (xs, ys))


def track(program, **environment):
    done = run_program([program], env=environment, timeout=TIMEOUT)
    assert done.stdout.splitlines() == list(tracked_by_numpy())
    return done.stderr


def test_c_builds_by_its_own_command_and_says_what_it_leaves_out_without_a_gpu(tmp_path, build):
    line = next(each for each in (PIPELINES / "embed.c").open() if " cc " in each).strip(" *\n")
    line = line.replace("pipelines/", shlex.quote(f"{PIPELINES}/"))
    if subprocess.run("pkg-config gstreamer-app-1.0", shell=True, check=False).returncode:
        pytest.skip("GStreamer's headers are not installed")
    found = {**os.environ, "PKG_CONFIG_PATH": str(build / "meson-uninstalled")}
    subprocess.run(line, shell=True, cwd=tmp_path, env=found, check=True, timeout=TIMEOUT)
    said = track(tmp_path / "embed", CUDA_VISIBLE_DEVICES="")
    assert "No CUDA context is shared: there is no GPU." in said
    assert "ordinary memory" in said


@pytest.mark.gpu
def test_c_writes_pinned_frames_that_are_measured_in_its_own_context(build):
    said = track(build / "pipelines" / "embed")
    assert "The element works in the application's CUDA context." in said
    assert "pinned memory" in said
