"""The fixtures that every test can take."""

import ctypes
import functools
import os
from pathlib import Path

import numpy as np
import pytest

import support

LIBM, DEFAULT_FLOATS = ctypes.CDLL("libm.so.6"), ctypes.c_void_p(-1)
RESOURCE_NOT_FOUND = ("gst-resource-error-quark", 3)


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a CUDA device, and is skipped without one")
    config.addinivalue_line("markers", "hardware: a gpu test that the simulated GPU cannot serve")


@functools.cache
def why_no_gpu():
    """None where CUDA works. A device that is there and fails is an error, never a skip."""
    try:
        support.process("cudareduce backend=cuda", [np.ones((1, 1), np.uint8)])
    except support.PipelineError as error:
        if (error.message.domain, error.message.code) != RESOURCE_NOT_FOUND:
            raise
        return str(error)
    return None


def pytest_runtest_setup(item):
    # Loading Debian's bitshuffle plugin makes NumPy take subnormal numbers for 0 from then on.
    LIBM.fesetenv(DEFAULT_FLOATS)
    if item.get_closest_marker("gpu") and why_no_gpu():
        pytest.skip(why_no_gpu())


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request):
    """A value for the `backend` property."""
    return request.param


@pytest.fixture
def save(tmp_path):
    """Saves an array as a .npy file of the test's own, and returns the path."""

    def write(array, name="image.npy"):
        np.save(tmp_path / name, array)
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def data():
    """The directory of real files."""
    path = Path(os.environ.get("CUDAMATRIX_DATA", support.ROOT.parent / "shared" / "data"))
    if not path.is_dir():
        pytest.skip(f"no real files in {path}; set CUDAMATRIX_DATA")
    return path


@pytest.fixture(scope="session")
def build():
    """The build directory: build/, or $CUDAMATRIX_BUILD."""
    return support.BUILD
