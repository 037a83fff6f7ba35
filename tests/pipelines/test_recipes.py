"""Each recipe on its generated input and on a file, against NumPy and SciPy."""

import shlex
import signal
import subprocess
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from programs import (
    TIMEOUT,
    columns,
    command,
    generated,
    noise,
    refusal,
    run,
    samples,
    saved,
    table,
)
from scipy import ndimage, stats
from scipy.spatial.distance import pdist

import support

AWKWARD = 'a "b" \\ ! c=ä.npy'


@pytest.mark.parametrize("name", ["alarm", "beam", "drmsd", "hits", "photons", "scenes", "serve"])
def test_a_missing_file_is_named(name, tmp_path):
    said = refusal(name, "absent.npy", cwd=tmp_path)
    assert "absent.npy" in said and said.count("\n") == 1


@pytest.mark.parametrize("name", ["alarm", "camera", "photons", "serve"])
def test_help_names_the_recipe(name):
    assert run(name, "--help").stdout.startswith(f"usage: {name} ")


def assert_beam(found, weights):
    assert_array_equal(found["frame"], range(len(weights)))
    ys, xs = np.indices(weights[0].shape).reshape(2, -1)
    for index, frame in enumerate(weights):
        covariance = np.cov(xs, ys, aweights=frame.ravel(), bias=True)
        squares, axes = np.linalg.eigh(covariance)
        names = ["centroid_y", "centroid_x", "sigma_x", "sigma_y", "sigma_minor", "sigma_major"]
        expected = [*ndimage.center_of_mass(frame), *np.sqrt([*np.diag(covariance), *squares])]
        assert_allclose([found[name][index] for name in names], expected, 1e-9)
        angle = np.degrees(np.arctan(axes[1, 1] / axes[0, 1]))
        assert found["angle"][index] == pytest.approx(angle, abs=1e-6)


def test_beam(backend):
    found, frames = table("beam", "--pixel-size", 2.5, "--backend", backend), np.arange(10)
    assert_allclose(found["beam_x"], 2.5 * (200 + 3 * frames), atol=0.2)
    assert_allclose(found["beam_y"], 2.5 * (180 - frames), atol=0.2)
    assert_allclose(found["beam_major"], 2.5 * 4 * 40, 0.01)
    assert_allclose(found["beam_minor"], 2.5 * 4 * 20, 0.01)
    assert_allclose(found["beam_angle"], np.degrees(0.05 * frames), atol=0.2)
    assert found["fwhm_x"][0] == pytest.approx(2.5 * 2.3548 * 40, 0.02)


def test_the_real_beam_has_the_width_that_laserbeamsize_finds(data):
    found = table("beam", data / "laser_hene.pgm")
    widths = [*found["beam_major"], *found["beam_minor"]]
    assert widths == pytest.approx([368.68, 346.52], 0.02)


def test_noise_is_no_beam(tmp_path):
    found = table("beam", saved(tmp_path / "a.npy", noise(2, 48, 64)), "--pixel-size", 2)
    assert list(found["frame"]) == [0, 1] and np.isnan(found["beam_major"]).all()


def test_beam_over_a_background_in_a_window(tmp_path):
    stack = noise(3, 48, 64)
    options = ["--background", 100.1, "--threshold", 500, "--window", "x=5,y=7,width=40,height=20"]
    weights = np.zeros(stack.shape)
    weights[:, 7:27, 5:45] = stack[:, 7:27, 5:45] - 100.1
    weights[weights < 500] = 0
    assert_beam(table("beam", saved(tmp_path / AWKWARD, stack), *options), weights)


def shown_by(done):
    """Stock plugins may write on stderr too."""
    return next(line for line in done.stderr.splitlines() if "gst-launch-1.0 -q" in line)


def test_the_shown_pipeline_gives_the_same_table(tmp_path):
    done = run("beam", saved(tmp_path / AWKWARD, noise(3, 4, 5)), "first-frame=1", "--show")
    assert_array_equal(columns(done.stdout)["frame"], [1, 2])
    assert subprocess.check_output(shown_by(done), shell=True, text=True) == done.stdout


def test_photons(tmp_path, backend):
    stack = generated("photons", tmp_path)
    tiles = np.ma.masked_less(stack, 0).reshape(-1, 8, 45, 8, 60)
    found = table("photons", "--backend", backend)
    assert list(found["region"]) == [f"tile_{r}_{c}" for _, r, c in np.ndindex(len(stack), 8, 8)]
    assert_array_equal(found["sum"], tiles.sum(axis=(2, 4)).ravel())
    assert_array_equal(found["count"], tiles.count(axis=(2, 4)).ravel())


@pytest.mark.parametrize(
    ("dtype", "counts", "markers"),
    [
        ("uint32", [0, 7, 70000], [2**32 - 1, 2**32 - 2]),
        ("uint16", [0, 7, 65534], [65535]),
        ("uint8", [0, 255], []),
        ("int32", [0, 7], [-1, -2, -(2**31)]),
        ("int16", [-9, -4, -1, 0, 7], []),
        ("float32", [-2.5, -1, 0, 7], [np.nan]),
    ],
)
def test_photons_leaves_out_gaps_and_only_gaps(tmp_path, backend, dtype, counts, markers):
    path = saved(tmp_path / "a.npy", np.array([counts + markers], dtype))
    found = table("photons", path, "--regions", "all,columns=1,rows=1", "--backend", backend)
    assert [*found["count"], *found["sum"]] == [len(counts), sum(counts)]


def test_photons_passes_a_warning_on(tmp_path):
    (tmp_path / "cells.csv").write_text("x,y\n1,2\n,3\n")
    path = saved(tmp_path / "a.npy", noise(6, 8))
    done = run("photons", path, "--regions", "a,file=cells.csv", cwd=tmp_path)
    assert "Warning:" in done.stderr and "cells.csv" in done.stderr


def test_photons_in_labels_less_a_background(tmp_path):
    stack, labels = noise(2, 30, 40), noise(30, 40) % 4
    saved(tmp_path / "labels.npy", labels)
    regions = "cell,labels=labels.npy,background=edge; edge,x=0,y=0,width=40,height=2"
    found = table("photons", saved(tmp_path / "a.npy", stack), "--regions", regions, cwd=tmp_path)
    net = [(f[labels == n] - f[:2].mean()).sum() for f in stack for n in (1, 2, 3)]
    assert_allclose(found["net"][found["region"] != "edge"], net, 1e-9)


def around_hits(stack, level, cells, before, after):
    hits = np.flatnonzero((stack >= level).sum(axis=(1, 2)) >= cells)
    return [i for i in range(len(stack)) if any(-before <= i - hit <= after for hit in hits)]


def test_alarm(backend, tmp_path):
    stack = generated("thermal", tmp_path)
    frames = around_hits(stack, 4000, 4, 2, 3)
    assert len(frames) == 14
    assert_array_equal(table("alarm", "--backend", backend, cwd=tmp_path)["frame"], frames)
    assert_array_equal(np.load(tmp_path / "alarm.npy"), stack[frames])


def test_alarm_at_both_ends_of_a_file_and_never_over_earlier_frames(tmp_path):
    stack = noise(12, 6, 8)
    stack[[0, 11], 1, 1] = 5000
    options = [saved(tmp_path / "a.npy", stack), "--cells", 1, "--before", 1, "--after", 2]
    run("alarm", *options, cwd=tmp_path)
    assert "alarm.npy exists" in refusal("alarm", *options, "--level", 0, cwd=tmp_path)
    assert_array_equal(np.load(tmp_path / "alarm.npy"), stack[[0, 1, 2, 10, 11]])


@pytest.mark.parametrize("name", ["hot.h5", "hot.tif"])
def test_alarm_saves_in_other_formats(tmp_path, name):
    stack = noise(9, 6, 8)
    stack[5] = 5000
    run("alarm", saved(tmp_path / "a.npy", stack), "--save", name, cwd=tmp_path)
    if name == "hot.h5":
        with pytest.importorskip("h5py").File(tmp_path / name) as file:
            assert_array_equal(file["entry/data/frame"], range(3, 9))
            assert_array_equal(file["entry/data/data"], stack[3:])
    else:
        assert_array_equal(pytest.importorskip("tifffile").imread(tmp_path / name), stack[3:])


def test_alarm_that_never_goes_off(tmp_path):
    found = table("alarm", saved(tmp_path / "a.npy", noise(5, 6, 8)), cwd=tmp_path)
    assert len(found["frame"]) == len(np.load(tmp_path / "alarm.npy")) == 0


def assert_corrected(found, raw, dark, flat):
    dark = dark.mean(axis=0)
    response = flat.mean(axis=0) - dark
    alive = response > 0
    assert not alive.all()
    corrected = (raw - dark)[:, alive] / response[alive] * response[alive].mean()
    assert_array_equal(found["count"], [alive.sum()] * len(raw))
    for name, reduce in {"mean": np.mean, "stddev": np.std, "min": np.min, "max": np.max}.items():
        assert_allclose(found[name], reduce(corrected, axis=1), 2e-7)  # the frames are float32


def test_flatfield(tmp_path, backend):
    inputs = (generated(name, tmp_path) for name in ("raw", "dark", "flat"))
    assert_corrected(table("flatfield", "--backend", backend), *inputs)


def test_flatfield_on_files(tmp_path):
    raw, dark, flat = noise(4, 9, 11), noise(3, 9, 11) // 8, noise(1, 9, 11)
    flat[0, 2, 2] = 0
    files = [saved(tmp_path / "raw.npy", raw), "--dark", saved(tmp_path / "dark.npy", dark)]
    found = table("flatfield", *files, "--flat", saved(tmp_path / "flat.npy", flat[0]))
    assert_corrected(found, raw, dark, flat)
    assert "(9, 11)" in refusal("flatfield", *files, "--flat", saved(tmp_path / "b.npy", raw[0].T))
    assert "nowhere brighter" in refusal("flatfield", *files, "--flat", files[2])


def test_flatfield_leaves_a_detectors_gaps_out_of_its_fields(tmp_path):
    raw, dark, flat = noise(2, 5, 6), noise(3, 5, 6) // 8, noise(1, 5, 6) + 500
    flat[0, 1, 1] = 0
    marked = dark.copy()
    marked[2] = 65535
    support.gst_launch(
        f"matrixfilesrc location={saved(tmp_path / 'a.npy', marked)} ! cudamap valid-max=65534 ! "
        f"matrixfilesink location={tmp_path}/dark.npy"
    )
    fields = ["--dark", tmp_path / "dark.npy", "--flat", saved(tmp_path / "flat.npy", flat)]
    found = table("flatfield", saved(tmp_path / "raw.npy", raw), *fields)
    assert_corrected(found, raw, dark[:2], flat)


def distances_between_frames(video):
    decoder = f"filesrc location={support.quote(video)} ! matroskademux ! vp8dec ! video/x-raw"
    frames = support.run(f"{decoder} ! {support.SINK}").frames
    lumas = [np.frombuffer(frame.data, np.uint8, 480 * 360) for frame in frames]
    counts = [np.bincount(luma, minlength=256) for luma in lumas]
    levels = np.arange(256)
    return np.array(
        [stats.wasserstein_distance(levels, levels, *pair) for pair in pairwise(counts)]
    )


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("scenes") / "three shots.webm"
    samples.video(path)
    return path


def test_scenes_finds_the_generated_cuts(backend):
    assert_array_equal(table("scenes", "--backend", backend)["frame"], [15, 30])


def test_scenes_measures_as_scipy_does(video, backend):
    found = table("scenes", video, "--distance", 0, "--backend", backend)
    assert_allclose(found["wasserstein"], distances_between_frames(video), 1e-9)


def test_scenes_in_a_stack(tmp_path):
    stack = noise(1, 8, 8) + np.array([0, 1, 50, 51], np.uint16).reshape(-1, 1, 1)
    assert_array_equal(table("scenes", saved(tmp_path / "a.npy", stack))["frame"], [2])


def test_scenes_passes_over_sound(video, tmp_path):
    if not support.has_element("vorbisenc"):
        pytest.skip("there is no vorbisenc")
    support.gst_launch(
        f"filesrc location={shlex.quote(str(video))} ! matroskademux ! queue ! webmmux name=mux ! "
        f"filesink location={tmp_path}/sound.webm audiotestsrc num-buffers=60 ! vorbisenc ! mux."
    )
    assert_array_equal(table("scenes", tmp_path / "sound.webm")["frame"], [15, 30])


@pytest.mark.gpu
def test_scenes_keeps_the_frames_on_the_gpu(video):
    if not support.has_element("nvvp8dec"):
        pytest.skip("this GPU does not decode VP8")
    shown = shown_by(run("scenes", video, "--show")).replace(" -q ", " -v ")
    lines = subprocess.check_output(shown, shell=True, text=True, timeout=TIMEOUT).splitlines()
    caps = [line for line in lines if "blockdist0.GstPad:sink: caps" in line]
    assert caps
    assert all("memory:CUDAMemory" in line for line in caps)


def assert_drmsd(found, frames, reference, lower=-1, upper=np.inf):
    before = pdist(reference)
    kept = (lower < before) & (before < upper)
    changes = np.array([(pdist(frame) - before)[kept] for frame in frames])
    assert_array_equal(found["pairs"], [kept.sum()] * len(frames))
    assert_allclose(found["drmsd"], np.sqrt((changes**2).mean(axis=1)), 1e-9)
    assert_allclose(found["max_abs_diff"], abs(changes).max(axis=1), 1e-9)


def test_drmsd(tmp_path, backend):
    first, *others = generated("trajectory", tmp_path)
    assert_drmsd(table("drmsd", "--backend", backend), others, first)


def test_drmsd_of_an_xyz_file_from_a_reference(tmp_path):
    reference, *frames = noise(4, 20, 3) / 100
    atoms = ("".join(f"C {x} {y} {z}\n" for x, y, z in frame) for frame in frames)
    (tmp_path / "run.xyz").write_text("".join(f"20\n\n{each}" for each in atoms))
    options = ["--reference", saved(tmp_path / "native.npy", reference), "--box", 900, 900, 900]
    found = table("drmsd", tmp_path / "run.xyz", *options, "--lower-cutoff=9", "--upper-cutoff=30")
    assert_drmsd(found, frames, reference, 9, 30)


def test_drmsd_stops_at_a_model_that_lacks_an_atom(tmp_path, backend):
    first, *frames = noise(5, 6, 3) / 100
    models = [first, *frames[:2], frames[2][1:], frames[3]]
    atoms = ["".join(f"C {x} {y} {z}\n" for x, y, z in model) for model in models]
    (tmp_path / "run.xyz").write_text("".join(f"{each.count('C')}\n\n{each}" for each in atoms))
    done = run("drmsd", tmp_path / "run.xyz", "--backend", backend, check=False)
    assert done.returncode == 1 and "5" in done.stderr and "6" in done.stderr
    assert_drmsd(columns(done.stdout), frames[:2], first)


def test_camera(backend):
    source = "videotestsrc is-live=true pattern=ball ! video/x-raw,format=GRAY8"
    frames = support.run(f"{source.replace('!', 'num-buffers=4 !')} ! {support.SINK}").frames
    stack = np.array([frame.array for frame in frames])
    found = table("camera", "--frames", 4, "--saturated", 200, "--backend", backend)
    assert_allclose(found["mean"], stack.mean(axis=(1, 2)), 1e-9)
    assert_allclose(found["stddev"], stack.std(axis=(1, 2)), 1e-9)
    assert_array_equal(found["count_above"], (stack >= 200).sum(axis=(1, 2)))


def test_camera_prints_at_once_and_ends_at_ctrl_c():
    source = "videotestsrc is-live=true pattern=white ! video/x-raw,format=RGB,framerate=2/1"
    with subprocess.Popen(
        command("camera", "--source", source), stdout=subprocess.PIPE, text=True
    ) as camera:
        try:
            first = camera.stdout.readline() + camera.stdout.readline() + camera.stdout.readline()
            camera.send_signal(signal.SIGINT)
            assert camera.wait(TIMEOUT) == 0
        finally:
            camera.kill()
    assert_array_equal(columns(first)["mean"], [255, 255])
    assert list(columns(first)["component"]) == ["R", "G"]


def test_camera_names_a_missing_device(tmp_path):
    if not support.has_element("v4l2src"):
        pytest.skip("there is no v4l2src")
    assert "video9" in refusal("camera", "--device", tmp_path / "video9")
