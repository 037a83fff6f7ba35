"""The recipes `powder` and `virtual`, against NumPy and pyFAI's results."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from programs import generated, noise, refusal, run, saved, table


def radii(shape, x, y):
    rows, columns = np.indices(shape)
    return np.hypot(columns - x, rows - y)


def test_powder(tmp_path, backend):
    stack = generated("powder", tmp_path)
    found = table("powder", "--bins", 50, "--range", 0, 200, "--backend", backend)
    distances, edges = radii(stack[0].shape, 239.5, 179.5), np.linspace(0, 200, 51)
    counts = np.histogram(distances, edges)[0]
    means = [np.histogram(distances, edges, weights=1.0 * each)[0] / counts for each in stack]
    assert_array_equal(found["frame"], np.repeat(range(3), 50))
    assert_allclose(found["position"], np.tile(edges[1:] - 2, 3))
    assert_array_equal(found["counts"], np.tile(counts, 3))
    assert_allclose(found["intensity"], np.ravel(means))


def test_powder_of_the_real_rings_is_pyfais(data, backend):
    options = ["--poni", data / "powder_pixium.poni", "--range", 0, 10, "--split"]
    found = table("powder", data / "powder_pixium.tif", *options, "--backend", backend)
    theirs = np.genfromtxt(data / "powder_pixium_profile.csv", delimiter=",", names=True)
    assert_allclose(found["position"], theirs["two_theta_deg"])
    assert_allclose(np.nan_to_num(found["intensity"]), theirs["bbox"], 4e-3, 1e-2)


def test_virtual_finds_the_disc_of_the_generated_scan(tmp_path, backend):
    scan = generated("scan", tmp_path)
    options = ["--bright", "b.npy", "--dark", "d.npy", "--backend", backend]
    assert "--center 25 22 --radius 7.8" in run("virtual", *options, cwd=tmp_path).stderr
    distances = radii((48, 48), 25, 22)
    radius = np.sqrt((distances < 8).sum() / np.pi)
    assert_array_equal(np.load(tmp_path / "b.npy")[0], scan[..., distances < radius].sum(-1))
    assert_array_equal(
        np.load(tmp_path / "d.npy")[0], scan[..., distances >= 1.25 * radius].sum(-1)
    )


def test_virtual_of_a_stack_whose_last_row_is_not_whole(tmp_path):
    stack = noise(7, 12, 12)
    options = [saved(tmp_path / "a.npy", stack), "--center", 5, 6, "--radius", 2.5]
    options += ["--inner", 3.5, "--outer", 5.5, "--dark", "d.npy"]
    assert "give --scan-width" in refusal("virtual", *options, cwd=tmp_path)
    run("virtual", *options, "--scan-width", 4, cwd=tmp_path)
    ring = abs(radii((12, 12), 5, 6) - 4.5) < 1
    expected = np.append(stack[:, ring].sum(-1), np.nan).reshape(2, 4)
    assert_array_equal(np.load(tmp_path / "d.npy")[0], expected)
    assert "bright.tif exists" in refusal("virtual", *options, cwd=tmp_path)
