"""Runs the element tests of the CUDA back end on the simulated GPU. That tests how frames are moved
and ordered, and no CUDA code: the same tests count as skipped where there is no real one."""

import os
import subprocess
import sys

import pytest

from support import ROOT


def test_the_elements_on_a_simulated_gpu(build, tmp_path):
    plugin = build / "tests" / "fake" / "libgstcudamatrix.fake"
    if not plugin.exists():
        pytest.skip(f"{plugin} is not built")
    (tmp_path / "libgstcudamatrix.so").symlink_to(plugin)
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-m",
            "gpu and not hardware",
            "tests/elements",
            "tests/python",
        ],
        cwd=ROOT,
        env={**os.environ, "CUDAMATRIX_BUILD": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=1800,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
    assert " passed" in done.stdout.splitlines()[-1]
