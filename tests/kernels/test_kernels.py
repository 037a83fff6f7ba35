"""Runs the kernel test, one operation and back end at a time."""

import os
import re
import subprocess

import numpy as np
import pytest

import support

OPERATIONS = re.findall(r"^  X\((\w+),", (support.ROOT / "caps/ops/list.h").read_text(), re.M)


def kernel_test(build, *arguments, level=None):
    environment = os.environ | ({"CUDAMATRIX_CPU_LEVEL": level} if level else {})
    command = [build / "tests" / "kernels" / "kernel-test", *arguments]
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=600, check=False
    )


@pytest.mark.parametrize("operation", OPERATIONS)
def test_kernels_equal_plain_loops(build, backend, operation):
    result = kernel_test(build, operation, backend, "--jobs", "300" if backend == "cuda" else "600")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.gpu
def test_mixed_jobs_that_share_launches_equal_plain_loops(build):
    result = kernel_test(build, "group", "--jobs", "100", "--seed", "2")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.gpu
@pytest.mark.parametrize("operation", ["reduce", "blockdist"])
def test_plans_for_one_multiprocessor_equal_plain_loops(build, monkeypatch, operation):
    """Small frames then get the long tiles, the waves and the radix sorts of large ones."""
    monkeypatch.setenv("CUDAMATRIX_CUDA_MULTIPROCESSORS", "1")
    result = kernel_test(build, operation, "cuda", "--jobs", "200", "--seed", "1")
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_environment_caps_the_level(build):
    result = kernel_test(build, "map", "cpu", "--jobs", "1", level="plain")
    assert result.stdout.splitlines() == [
        "map       plain  passed 1 jobs on CPU (plain, 1 thread)",
        "1 passed, 0 failed, 0 skipped",
    ]


def test_an_unknown_level_is_refused_by_name(monkeypatch):
    monkeypatch.setenv("CUDAMATRIX_CPU_LEVEL", "fastest")
    with pytest.raises(support.PipelineError, match="CUDAMATRIX_CPU_LEVEL is 'fastest'"):
        support.process("cudareduce backend=cpu", [np.ones((2, 2), np.uint8)])
