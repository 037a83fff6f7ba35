"""pipelines/demo, as a user runs it."""

import csv
import os

import numpy as np
import pytest
from programs import PIPELINES, TIMEOUT

from support import gst_launch, run_program


def demo(*arguments, cwd):
    words = [PIPELINES / "demo", "--no-build", *arguments]
    return run_program(words, cwd=cwd, timeout=TIMEOUT, check=False)


def rows_of(done):
    assert done.returncode == 0, done.stderr
    lines = [line.split() for line in done.stdout.splitlines()]
    header = next(line for line in lines if line[:2] == ["frame", "mean"])
    return [dict(zip(header, line)) for line in lines if line and line[0].isdigit()]


def test_the_scene_is_measured_and_drawn(tmp_path, backend):
    done = demo("--backend", backend, "--picture", "scene.png", cwd=tmp_path)
    rows = rows_of(done)
    assert [row["frame"] for row in rows] == [*map(str, range(10)), "89"]
    assert rows[-1]["transposed"] == "360x480" and float(rows[-1]["mean_abs_diff"]) > 0
    assert f"Frames: 90. Back end: {backend}." in done.stdout
    assert (tmp_path / "scene.png").read_bytes().count(b"\x89PNG") == 1


def test_a_file_gives_numpys_figures_and_a_table(tmp_path):
    stack = np.random.default_rng(0).integers(0, 1000, (3, 6, 8), np.int32)
    name = 'my "scan" ! ü.npy'
    np.save(tmp_path / name, stack)
    rows = rows_of(demo(name, "--table", "a b.csv", "--picture", "a.webm", cwd=tmp_path))
    assert len(rows) == 3
    for row, frame in zip(rows, stack):
        distance = np.abs(frame[:, :4].reshape(-1, 1) - frame[:, 4:].reshape(1, -1)).mean()
        printed = [float(row[name]) for name in ("mean", "stddev", "max", "mean_abs_diff")]
        assert printed == pytest.approx([frame.mean(), frame.std(), frame.max(), distance], 1e-5)
    with open(tmp_path / "a b.csv", newline="") as table:
        sums = [int(row["sum"]) for row in csv.DictReader(table) if row["sum"]]
    assert sums == stack.sum(axis=(1, 2)).tolist()
    assert b"V_VP8" in (tmp_path / "a.webm").read_bytes()


def test_a_video_is_decoded(tmp_path):
    source = "videotestsrc num-buffers=4 pattern=white ! video/x-raw,width=64,height=48"
    gst_launch(f"{source} ! vp8enc ! webmmux ! filesink location={tmp_path}/white.webm")
    rows = rows_of(demo("white.webm", cwd=tmp_path))
    assert [(round(float(row["mean"])), row["transposed"]) for row in rows] == [(235, "48x64")] * 4


def test_a_colour_picture_is_one_frame(tmp_path):
    source = "videotestsrc num-buffers=1 pattern=red ! video/x-raw,format=RGB,width=64,height=48"
    gst_launch(f"{source} ! pngenc ! filesink location={tmp_path}/red.png")
    rows = rows_of(demo("red.png", "--picture", "a.png", cwd=tmp_path))
    found = [(row["frame"], row["component"], row["mean"]) for row in rows]
    assert found == [("0", "R", "255"), ("0", "G", "0"), ("0", "B", "0")]


def test_properties_reach_the_reader(tmp_path):
    (tmp_path / "raw").write_bytes(bytes(range(200, 206)))
    rows = rows_of(demo("raw", "type=uint8", "width=1", "height=3", cwd=tmp_path))
    assert [row["mean"] for row in rows] == ["201", "204"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.npy"], "missing.npy"),
        (["cut.npy"], "cut.npy"),
        (["scan.npy", "--table", "scan.npy"], "cannot write"),
        (["scan.npy", "--table", "link.csv"], "different files"),
        (["scan.npy", "--picture", "keep.png", "--frame", "5"], "no frame 5"),
        (["cut.npy", "--picture", "keep.png"], "cut.npy"),
        (["missing.npy", "--table", "keep.csv"], "missing.npy"),
        (["k*.png", "--picture", "keep.png"], "different files"),
        ([".", "--picture", "keep.png"], "different files"),
        (["scan.npy", "--picture", "absent/a.png"], "absent/a.png"),
        (["scan.npy", "--table", "cut.npy"], "cannot write a .npy"),
        (["scan.npy", "--frame", "1"], "--frame needs"),
    ],
)
def test_a_fault_is_named_and_changes_no_file(tmp_path, arguments, cause):
    np.save(tmp_path / "scan.npy", np.ones((3, 4, 4)))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "scan.npy").read_bytes()[:-9])
    (tmp_path / "link.csv").hardlink_to(tmp_path / "scan.npy")
    for name in ("keep.png", "keep.csv"):
        (tmp_path / name).write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = demo(*arguments, cwd=tmp_path)
    assert done.returncode != 0 and cause in done.stderr and "Traceback" not in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_folder_beside_a_strangers_modules_and_with_latin_1_names(tmp_path):
    (tmp_path / "json.py").write_text("open('ran', 'w')")
    run, table, picture = (os.fsdecode(name) for name in (b"s\xe9rie", b"\xe9.csv", b"\xe9.png"))
    (tmp_path / run).mkdir()
    for number in (2, 10):
        np.save(tmp_path / run / f"a{number}.npy", np.full((4, 6), number))
    words = [PIPELINES / "demo", "--no-build", run, "first-frame=1"]
    run_program([*words, "--table", table, "--picture", picture], cwd=tmp_path, text=False)
    with open(tmp_path / table, newline="") as rows:
        assert [row["mean"] for row in csv.DictReader(rows) if row["mean"]] == ["10.0"]
    assert (tmp_path / picture).read_bytes().startswith(b"\x89PNG")
    assert not (tmp_path / "ran").exists()
