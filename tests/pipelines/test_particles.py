"""The recipe `particles`, against SciPy and ImageJ."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from programs import generated, refusal, saved, table
from scipy import ndimage

EIGHT = np.ones((3, 3))


def test_particles_of_the_generated_stack(tmp_path, backend):
    found = table("particles", "--threshold", 500, "--backend", backend)
    for index, frame in enumerate(generated("particles", tmp_path)):
        labels, count = ndimage.label(frame >= 500, EIGHT)
        each, rows = range(1, count + 1), found["frame"] == index
        assert_array_equal(found["count"][rows], np.bincount(labels.ravel())[1:])
        assert_array_equal(found["sum"][rows], ndimage.sum(frame, labels, each))
        centres = np.transpose([found["center_y"][rows], found["center_x"][rows]])
        assert_allclose(centres, ndimage.center_of_mass(labels > 0, labels, each))


def test_dark_particles_of_a_size_away_from_the_edge(tmp_path):
    frame = np.full((20, 30), 200, np.uint8)
    frame[:2, :3] = frame[5:7, 5:8] = frame[10, 10] = frame[12:18, 15:25] = 20
    options = ["--dark", "--min-area", 2, "--max-area", 59, "--exclude-edges"]
    found = table("particles", saved(tmp_path / "a.npy", frame), *options)
    assert [list(found[name]) for name in ("count", "center_x", "center_y")] == [[6], [6], [5.5]]


def test_the_real_blobs_are_imagejs(data):
    found = table("particles", data / "blobs.tif", "--threshold", 126)
    theirs = np.genfromtxt(data / "blobs_particles.csv", delimiter=",", names=True)
    assert_array_equal(found["count"], theirs["Area"])
    assert_allclose(found["center_x"] + 0.5, theirs["X"], atol=1e-5)


def test_a_cameras_ball_is_one_particle():
    source = "videotestsrc pattern=ball ! video/x-raw,format=GRAY8"
    found = table("particles", "--source", source, "--frames", 3)
    assert list(found["frame"]) == [0, 1, 2]
    assert found["major_axis"] == pytest.approx([40] * 3, abs=3)  # its edge is soft
    assert "not both" in refusal("particles", "a.npy", "--source", source)
    assert "num-buffers" in refusal("particles", "a.npy", "--frames", 3)
