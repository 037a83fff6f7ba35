"""The recipes `darks`, `motion` and `focus`, against NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from programs import columns, film, generated, noise, refusal, run, saved, table
from scipy import ndimage

import support
from support.pipeline import SINK

REAL = ["thermal_lepton_seq.npy", "fluo_cell_migration.tif"]


def real_stack(path):
    return np.load(path) if path.suffix == ".npy" else pytest.importorskip("tifffile").imread(path)


def assert_darks(folder, stack):
    assert_allclose(np.load(folder / "dark.npy")[0], stack.mean(0), 1e-6)
    assert_allclose(np.load(folder / "noise.npy")[0], stack.std(0, ddof=1), 1e-6)


def test_darks_finds_the_generated_faults(tmp_path, backend):
    stack = generated("darks", tmp_path)
    assert_allclose(table("darks", "--backend", backend, cwd=tmp_path)["mean"], stack.mean((1, 2)))
    assert_darks(tmp_path, stack)
    [mask] = np.load(tmp_path / "mask.npy")
    faults = {tuple(place): mask[tuple(place)] for place in np.argwhere(mask)}
    assert faults == {(40, 50): 1, (200, 300): 1, (100, 120): 2, (300, 20): 4}


def test_darks_of_a_counting_detector_and_its_gap(tmp_path):
    stack = np.random.default_rng(0).poisson(0.01, (30, 40, 50)).astype(np.float32)
    stack[:, 5], stack[:, 20, 20] = np.nan, 90
    run("darks", saved(tmp_path / "a.npy", stack), cwd=tmp_path)
    expected = np.zeros((1, 40, 50), np.uint8)
    expected[0, 5], expected[0, 20, 20] = 8, 1
    assert_array_equal(np.load(tmp_path / "mask.npy"), expected, strict=True)


def test_darks_from_a_camera(tmp_path):
    source = ["--source", "videotestsrc pattern=white ! video/x-raw,format=GRAY8"]
    assert "at least two frames" in refusal("darks", *source, "--frames", 1, cwd=tmp_path)
    levels = table("darks", *source, "--frames", 3, cwd=tmp_path)["mean"]
    assert_darks(tmp_path, np.multiply.outer(levels, np.ones((240, 320))))
    assert not np.load(tmp_path / "mask.npy").any()
    assert "dark.npy exists" in refusal("darks", cwd=tmp_path)


def test_a_bad_name_is_refused_before_the_first_frame(tmp_path):
    done = run("darks", "--mask", "mask.png", cwd=tmp_path, check=False)
    assert "PNG" in done.stderr and not done.stdout and not list(tmp_path.iterdir())
    assert "different files" in refusal("darks", "--mask", "./dark.npy", cwd=tmp_path)


def assert_motion(done, stack, file):
    level = float(done.stderr.split("--threshold ")[1].split(".\n")[0])
    found, expected = columns(done.stdout), []
    for index, change in enumerate(np.diff(stack.astype(float), axis=0), 1):
        for sign in (1, -1):
            moved = sign * ndimage.gaussian_filter(change, 1.5) >= level
            labels, _ = ndimage.label(moved, np.ones((3, 3)))
            for (y, x), area in zip(ndimage.find_objects(labels), np.bincount(labels.flat)[1:]):
                expected += [(index, x.start, y.start, area, sign)] * int(area >= 9)
    rows = zip(found["frame"], found["x"], found["y"], found["count"], np.sign(found["mean"]))
    assert list(rows) == expected
    numbers = sorted({row[0] for row in expected})
    frames = support.run(f"matrixfilesrc location={file} ! {SINK}").frames
    assert [frame.offset for frame in frames] == numbers
    assert_array_equal([frame.array for frame in frames], stack[numbers], strict=True)
    return numbers


def test_motion_saves_the_frames_as_they_were(tmp_path, backend):
    done = run("motion", "--backend", backend, cwd=tmp_path)
    assert assert_motion(done, generated("motion", tmp_path), tmp_path / "motion.h5") == [
        5,
        6,
        7,
        8,
    ]


def test_motion_in_many_bursts_and_in_none(tmp_path):
    stack = np.multiply.outer(np.arange(1000) // 2 % 2 * 50, np.ones((5, 5))).astype(np.uint8)
    path = saved(tmp_path / "a.npy", stack)
    assert "Nothing moved" in run("motion", path, "--threshold", 60, cwd=tmp_path).stderr
    run("motion", path, "--threshold", 40, "--save", "b.npy", cwd=tmp_path)
    assert_array_equal(np.load(tmp_path / "b.npy"), stack[2::2])


def test_a_range_of_a_video_keeps_its_numbers(tmp_path):
    words = [film(tmp_path / "a.webm", frames=9), "first-frame=3", "num-buffers=4"]
    assert set(table("motion", *words, "--threshold", 5, cwd=tmp_path)["frame"]) == {4, 5, 6}
    assert list(table("focus", *words)["frame"]) == [3, 4, 5, 6]
    means = table("darks", *words, cwd=tmp_path)["mean"]
    assert len(means) == 4 and np.load(tmp_path / "dark.npy").mean() == pytest.approx(means.mean())


def assert_focus(done, stack):
    sharpness = [ndimage.laplace(ndimage.gaussian_filter(1.0 * each, 1)).var() for each in stack]
    assert_allclose(columns(done.stdout)["sharpness"], sharpness, 1e-4)
    assert f"Sharpest: frame {np.argmax(sharpness)}\n" in done.stderr


def test_focus(tmp_path, backend):
    done = run("focus", "--backend", backend)
    assert_focus(done, generated("focus", tmp_path))
    assert "frame 4" in done.stderr


def test_each_region_has_its_own_focus(tmp_path):
    stack = noise(3, 8, 16)
    stack[2, :, :8] *= 3
    stack[1, :, 8:] *= 3
    options = ["--regions", "t,columns=2,rows=1", "--sigma", 0]
    done = run("focus", saved(tmp_path / "a.npy", stack), *options)
    halves = np.reshape([ndimage.laplace(1.0 * each) for each in stack], (3, 8, 2, 8))
    assert_allclose(columns(done.stdout)["sharpness"], halves.var((1, 3)).ravel())
    assert "Sharpest in t_0_0: frame 2\nSharpest in t_0_1: frame 1\n" in done.stderr


def test_a_name_that_a_spreadsheet_would_run_stays_text(tmp_path):
    saved(tmp_path / "=1+1.npy", noise(2, 8, 16))
    done = run("focus", "*.npy", cwd=tmp_path)
    assert done.stdout.count("'=1+1.npy") == 2


@pytest.mark.parametrize("name", REAL)
def test_all_three_on_a_real_stack(tmp_path, data, name, backend):
    stack, words = real_stack(data / name), [data / name, "--backend", backend]
    run("darks", *words, cwd=tmp_path)
    assert_darks(tmp_path, stack)
    assert_motion(run("motion", *words, cwd=tmp_path), stack, tmp_path / "motion.h5")
    assert_focus(run("focus", *words), stack)
