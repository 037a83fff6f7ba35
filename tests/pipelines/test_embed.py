"""The two programs that show how to embed the elements."""

import os
import shlex
import subprocess

import numpy as np
import pytest
from programs import PIPELINES, TIMEOUT, refusal, run, saved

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


def summaries(stack):
    return [
        f"frame {index}: sum {frame.sum()}, brightest row {frame.sum(axis=1).argmax()}, "
        f"brightest column {frame.sum(axis=0).argmax()}"
        for index, frame in enumerate(stack)
    ]


class TestPython:
    @pytest.fixture(autouse=True)
    def needs_gi(self):
        pytest.importorskip("gi")

    def test_measures_its_own_arrays(self):
        stack = np.random.default_rng(0).integers(0, 4096, (5, 480, 640), np.uint16)
        assert run("embed.py").stdout.splitlines() == summaries(stack)

    @pytest.mark.parametrize("dtype", [">i4", "float64"])
    def test_takes_any_order_of_bytes_and_of_axes(self, dtype, tmp_path):
        stack = np.random.default_rng(1).integers(-999, 999, (7, 5, 300)).astype(dtype).T
        assert run("embed.py", saved(tmp_path / "a.npy", stack)).stdout.splitlines() == summaries(
            stack
        )

    def test_reports_a_type_that_is_no_matrix(self, tmp_path):
        path = saved(tmp_path / "a.npy", np.ones((2, 2), complex))
        assert "pipelines/embed.py: " in refusal("embed.py", path)
