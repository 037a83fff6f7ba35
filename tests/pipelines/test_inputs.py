"""What the recipes take: runs, videos, colour, settings and names of every kind."""

import os
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from programs import TIMEOUT, columns, film, noise, refusal, run, saved, table

import support
from cudamatrix import File, launch_line

ALL = ["--regions", "all,columns=1,rows=1"]
MPEG_SLICES = b"".join(b"\0\0\1%c" % number + bytes(9) for number in [*range(20)] * 9)


def sums(*arguments, **options):
    return list(table("photons", *arguments, *ALL, **options)["sum"])


@pytest.mark.parametrize("location", ["run", "run/a_*.npy"])
def test_a_run_of_files_and_which_one_a_row_is_of(tmp_path, location):
    (tmp_path / "run").mkdir()
    for number in (10, 2):
        saved(tmp_path / f"run/a_{number}.npy", np.full((1, 1), number))
    found = table("photons", location, *ALL, cwd=tmp_path)
    assert list(found["sum"]) == [2, 10]
    assert [os.path.basename(name) for name in found["file"]] == ["a_2.npy", "a_10.npy"]


def test_a_dataset_and_its_axes(tmp_path):
    stack = noise(2, 3, 5, 6)
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as file:
        file["a/b"], file["other"] = stack, noise(5, 6)
    found = table("photons", "a.h5::/a/b", *ALL, cwd=tmp_path)
    assert_array_equal(found["sum"], stack.sum(axis=(2, 3)).ravel())
    assert_array_equal(found["axis_1"], [0, 1, 2] * 2)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.dcm", bytes(128) + b"DICM" + bytes(99), "DICOM"),
        ("a.tif", b"II*\0\x08\0\0\0", "a.tif"),
        ("a.h5", b"\x89HDF\r\n\x1a\n" + MPEG_SLICES, "a.h5"),
    ],
    ids=["foreign", "damaged", "like a video"],
)
def test_a_file_that_is_no_video_gets_the_readers_refusal(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    said = refusal("beam", name, cwd=tmp_path)
    reader = support.gst_launch(
        f"matrixfilesrc location={name} ! fakesink", cwd=tmp_path, check=False
    )
    assert cause in said and said.split(": ", 1)[1] in reader.stderr


@pytest.mark.parametrize(
    "name", ["a \\", 'a "b"', '"a"', "NULL", "a\nb", "a[1]*", "a::b", os.fsdecode(b"\xe9t\xe9")]
)
def test_any_name(tmp_path, name):
    with open(tmp_path / name, "wb") as file:
        np.save(file, np.array([[0, 5]]))
    assert sums(name, "--exclude", name, cwd=tmp_path) == [0]


def test_latin_1_in_a_pattern_a_region_and_an_error(tmp_path):
    e = os.fsdecode(b"\xe9")
    for name, value in ((f"{e}1.npy", 1), (f"{e}2.npy", 2), (os.fsdecode(b"\xe83.npy"), 3)):
        saved(tmp_path / name, np.full((1, 1), value))
    found = table("photons", f"{e}*.npy", "--regions", f"a,mask={e}1.npy", cwd=tmp_path)
    assert list(found["sum"]) == [1, 2]
    assert "cudamatrix-" not in refusal("photons", f"{e}9.npy", cwd=tmp_path)
    run("alarm", f"{e}2.npy", "--level", 1, "--cells", 1, "--save", f"{e}5.npy", cwd=tmp_path)
    assert np.load(tmp_path / f"{e}5.npy").tolist() == [[[2]]]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("video") / "a.webm", frames=40)


def test_a_range_of_a_video(video, backend):
    whole, part = (
        run("beam", video, *range_, "--backend", backend).stdout.splitlines()
        for range_ in ([], ["first-frame=10", "num-buffers=5"])
    )
    assert len(whole) == 41 and part == [whole[0], *whole[11:16]]


def test_alarm_saves_nothing_outside_the_range_of_a_video(video, tmp_path):
    found = table("alarm", video, "first-frame=5", "num-buffers=2", "--level", 0, cwd=tmp_path)
    assert list(found["frame"]) == [5, 6] and len(np.load(tmp_path / "alarm.npy")) == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nonsense=1"], "no nonsense"),
        (["first-frame=40"], "no frame 40"),
        (["num-buffers=some"], "num-buffers must be"),
        (["location=b.npy"], "given twice"),
        (["first-frame=1", "first_frame=2"], "given twice"),
        (["b.webm"], "pattern in quotes"),
    ],
)
def test_no_setting_is_ignored(video, words, cause):
    assert cause in refusal("beam", video, *words)


def test_nor_on_a_stack_or_a_camera(tmp_path):
    assert "nonsense" in refusal("beam", saved(tmp_path / "a.npy", noise(5, 6)), "nonsense=1")
    assert "not both" in refusal("camera", "--source", "videotestsrc num-buffers=9", "--frames", 2)


@pytest.fixture
def spot():
    """Green at 20,9 on a dull red ground, with a faint red glint elsewhere."""
    y, x = np.ogrid[:32, :48]
    picture = np.zeros((32, 48, 3), np.uint8)
    picture[..., 0], picture[25, 40, 0] = 60, 90
    picture[..., 1] = 250 * np.exp(-((x - 20) ** 2 + (y - 9) ** 2) / 8)
    return picture


def write_rgb_video(path, frames):
    caps = support.video_caps("RGB", frames[0].shape[1], frames[0].shape[0])
    encoder = f"pngenc ! qtmux ! filesink location={path}"
    with support.Pipeline(f"{support.SOURCE} ! {encoder}") as pipeline:
        for index, frame in enumerate(frames):
            pipeline.push(support.Buffer(frame, caps, pts=index * 10**8, duration=10**8))
        pipeline.finish()
    return path


@pytest.mark.parametrize("name", ["a.png", "a.tif", "palette.png", "a.mov"])
def test_beam_finds_a_green_spot(tmp_path, spot, backend, name):
    image = pytest.importorskip("PIL.Image")
    if name == "palette.png":
        picture = image.fromarray(255 - spot[..., 1], "P")
        picture.putpalette([255 - index for index in range(256) for _ in "RGB"])
        picture.save(tmp_path / name)
    elif name == "a.mov":
        write_rgb_video(tmp_path / name, [0 * spot, spot])
    else:
        image.fromarray(spot).save(tmp_path / name)
    found = table("beam", tmp_path / name, "--threshold", 0, "--backend", backend)
    assert len(found["frame"]) == (2 if name == "a.mov" else 1)
    last = [found[field][-1] for field in ("centroid_x", "centroid_y", "sum")]
    assert last == pytest.approx([20, 9, spot[..., 1].sum()])


@pytest.mark.parametrize(("count", "expected"), [(None, [3, 4, 5]), (3, [3, 4])])
def test_the_launch_line_keeps_a_videos_earlier_frames_out(tmp_path, count, expected):
    levels = [np.full((16, 16, 3), index**2, np.uint8) for index in range(6)]
    video = File(
        write_rgb_video(tmp_path / "a.mov", levels), first_frame=2, num_buffers=count, channel=0
    )
    elements = "cudatemporal operation=difference ! cudareduce"
    line = launch_line(video, elements, "metricssink format=csv fields=frame,mean")
    rows = subprocess.check_output(line, shell=True, text=True, timeout=TIMEOUT).split()[1:]
    found = [[float(each) for each in row.split(",")] for row in rows]
    assert found == [[frame, 2 * frame - 1] for frame in expected]


def test_the_other_recipes_in_colour(tmp_path, spot):
    path = write_rgb_video(tmp_path / "a.mov", [0 * spot, spot, spot])
    found = table("photons", path, "first-frame=2", *ALL)
    assert list(found["component"]) == list("RGB")
    assert_array_equal(found["sum"], spot.sum(axis=(0, 1)))
    assert list(table("scenes", path)["frame"]) == [1]
    assert "channel=" in refusal("alarm", path, cwd=tmp_path)
    run("alarm", path, "channel=1", "--level", 100, "--before", 0, cwd=tmp_path)
    assert_array_equal(np.load(tmp_path / "alarm.npy"), [spot[..., 1]] * 2)


def test_pictures_that_only_a_decoder_reads(tmp_path):
    picture = pytest.importorskip("PIL.Image").fromarray(noise(48, 64, dtype=np.uint8))
    for name in ("a.jpg", "a.gif"):
        picture.save(tmp_path / name)
    assert sums(tmp_path / "a.jpg") == pytest.approx([np.sum(picture)], 0.01)
    os.truncate(tmp_path / "a.jpg", 1500)
    assert "cut short" in refusal("beam", tmp_path / "a.jpg")
    assert "GIF" in refusal("beam", tmp_path / "a.gif")


CONTAINERS = {
    "webm": "vp8enc ! webmmux",
    "live.webm": "vp8enc ! webmmux streamable=true",
    "avi": "jpegenc ! avimux",
    "mov": "jpegenc ! qtmux faststart=true",
    "ogv": "theoraenc ! oggmux",
    "flv": "avenc_flv ! flvmux",
    "ts": "openh264enc ! h264parse ! mpegtsmux",
    "y4m": "y4menc",
}


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_a_video_that_is_cut_short_gives_its_rows_and_fails(tmp_path, suffix):
    if not all(support.has_element(each.split()[0]) for each in CONTAINERS[suffix].split("!")):
        pytest.skip(f"not all of {CONTAINERS[suffix]} is installed")
    path = film(tmp_path / f"a.{suffix}", CONTAINERS[suffix])
    whole = sums(path)
    assert len(whole) == 20
    os.truncate(path, path.stat().st_size * 3 // 4 | 1)
    done = run("photons", path, *ALL, check=False)
    assert done.returncode == 1 and "cut short" in done.stderr
    rows = list(columns(done.stdout)["sum"])[: -1 if suffix == "ts" else None]
    assert len(rows) >= 5 and rows == whole[: len(rows)]
    if suffix == "webm":
        assert sums(path, "num-buffers=5") == whole[:5]
        assert "cut short" in refusal("photons", path, "num-buffers=19")
