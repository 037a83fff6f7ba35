"""What tests/install runs with the installed plugin and Python package, in an empty folder."""

import json
import subprocess
from itertools import pairwise

import numpy as np

import cudamatrix

PIPELINE = (
    "matrixfilesrc location=scan.npy ! cudatranspose ! cudareduce metrics=stats+profiles ! "
    "cudablockdist compare=previous ! metricssink"
)

stack = np.random.default_rng(0).integers(0, 65536, (3, 24, 32), np.uint16)
np.save("scan.npy", stack)
text = subprocess.check_output(["gst-launch-1.0", "-q", *PIPELINE.split()], timeout=120)
records = [json.loads(line) for line in text.splitlines()]

profiles = [record["row_sums"] for record in records if "row_sums" in record]
np.testing.assert_array_equal(profiles, stack.sum(axis=1))
distances = [record["mean_abs_diff"] for record in records if "mean_abs_diff" in record]
values = stack.reshape(3, -1).astype(int)
expected = [abs(np.subtract.outer(a, b)).mean() for a, b in pairwise(values)]
np.testing.assert_allclose(distances, expected, 1e-9)

np.testing.assert_array_equal(cudamatrix.measure(stack)["sum"], values.sum(axis=1))
np.testing.assert_array_equal(
    cudamatrix.transform("scan.npy", "cudatranspose"), stack.swapaxes(1, 2)
)
