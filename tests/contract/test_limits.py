"""The limits in docs/limits.md, at and past each, under a cap on memory. Those of files are in
tests/elements/test_file_limits.py."""

import json
import resource

import numpy as np
import pytest

from support import gst_launch
from support.files import launch_limited

MIB = 1 << 20
CPU = "backend=cpu n-threads=1"
COMPUTE = ["cudareduce", "cudablockdist", "cudapairdist", "cudatranspose", "cudamap"]


def zeros(width, height):
    caps = f"application/x-matrix,type=uint8,width={width},height={height},framerate=0/1"
    return f"fakesrc num-buffers=1 sizetype=fixed filltype=zero sizemax={width * height} ! {caps}"


def array(count, value="50.0"):
    return "<" + ",".join([value] * count) + ">"


def launch(description, cap):
    return launch_limited(description.split(), resource.RLIMIT_DATA, cap * MIB, timeout=300)


def refusal(description):
    """The cap leaves no room for what was asked for."""
    done = launch(description + " ! fakesink", 150)
    assert done.returncode in (1, 255), done.stderr
    return done.stderr


def lines(description, fields, cap):
    done = launch(f"{description} ! metricsenc fields={fields} ! fdsink", cap)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


@pytest.mark.parametrize(
    ("frame", "element", "properties", "words"),
    [
        ((600, 600), "cudareduce", "regions=t,columns=512,rows=513", "limit is 262144"),
        ((4000, 4000), "cudareduce", "regions=t,columns=4000,rows=4000", "limit is 262144"),
        ((600, 600), "cudablockdist", "regions=t,columns=63,rows=23", "limit is 1048576"),
        ((600, 600), "cudablockdist", "regions=t,columns=300,rows=300", "limit is 1048576"),
        ((8, 8), "cudareduce", f"metrics=percentiles percentiles={array(1025)}", "1024"),
        (
            (600, 600),
            "cudareduce",
            "metrics=histogram bins=1048576 regions=t,columns=65,rows=1",
            "limit is 67108864",
        ),
        (
            (600, 600),
            "cudareduce",
            f"metrics=percentiles percentiles={array(1024)} regions=t,columns=257,rows=256",
            "limit is 67108864",
        ),
        ((17, 4), "cudapairdist", f"box={array(17)}", "limit is 16"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_past_a_limit_nothing_is_allocated(frame, element, properties, words):
    assert words in refusal(f"{zeros(*frame)} ! {element} {CPU} {properties}")


@pytest.mark.parametrize("side", [60_000, 2**31 - 1])
@pytest.mark.parametrize("element", [*(f"{name} {CPU}" for name in COMPUTE), "matrixview"])
def test_caps_that_lie_allocate_nothing(element, side):
    caps = f"application/x-matrix,type=float64,width={side},height={side},framerate=0/1"
    text = refusal(f"fakesrc num-buffers=1 sizetype=fixed sizemax=4096 ! {caps} ! {element}")
    assert "4096" in text or str(side) in text


def test_an_output_that_memory_cannot_hold_is_an_error_and_no_abort():
    assert "No memory" in refusal(f"{zeros(10000, 9000)} ! cudamap type=float64 {CPU}")


@pytest.mark.parametrize(
    ("element", "name", "most"),
    [
        ("cudareduce", "bins", 1 << 20),
        ("cudareduce", "frames-in-flight", 16),
        ("cudareduce", "n-threads", 1024),
        ("metricsgate", "pre-frames", 100_000),
        ("matrixview", "history", 100_000),
    ],
)
def test_a_property_has_its_stated_range(element, name, most):
    def complaint(value):
        """In newer versions of GLib it is a critical, which must not end the program."""
        pipeline = f"fakesrc num-buffers=0 ! {element} {name}={value} ! fakesink"
        return gst_launch(pipeline, env={"G_DEBUG": ""}).stderr

    assert "out of range" in complaint(most + 1)
    assert "out of range" not in complaint(most)


def test_as_many_regions_as_stated():
    found = lines(
        f"{zeros(1024, 512)} ! cudareduce {CPU} regions=t,columns=512,rows=512", "count", 1000
    )
    assert found == ['{"count":2}'] * 262144


def test_as_many_pairs_as_stated():
    found = lines(
        f"{zeros(1448, 1)} ! cudablockdist {CPU} regions=t,columns=1448,rows=1", "count_a", 1500
    )
    assert found == ['{"count_a":1}'] * (1448 * 1447 // 2)


def test_as_many_bins_and_percentiles_as_stated():
    metrics = f"metrics=histogram+percentiles bins=1048576 percentiles={array(1024)}"
    [line] = lines(f"{zeros(8, 8)} ! cudareduce {CPU} {metrics}", "histogram,percentiles", 150)
    assert json.loads(line) == {"histogram": [64] + [0] * (2**20 - 1), "percentiles": [0] * 1024}


def test_as_many_coordinates_as_stated(tmp_path):
    path = tmp_path / "cells.txt"
    path.write_text("0 0\n7 7\n" * 2**23)
    found = lines(f"{zeros(8, 8)} ! cudareduce {CPU} regions=a,file={path}", "count", 1000)
    assert found == ['{"count":16777216}']


def test_pair_distances_store_no_pairs(tmp_path):
    np.save(tmp_path / "points.npy", np.zeros((20_000, 3), np.uint8))
    element = f"cudapairdist {CPU} reference={tmp_path / 'points.npy'}"
    assert lines(f"{zeros(3, 20_000)} ! {element}", "pairs", 150) == ['{"pairs":199990000}']
