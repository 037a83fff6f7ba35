"""What a sink does to the file that it is given, and to the files around it."""

import os
import resource
import stat
import subprocess

import h5py
import numpy as np
import pytest

from support import SOURCE, Pipeline, PipelineError, gst_launch, run, run_program
from support.files import assert_frames, launch_limited, npy_bytes, sample, saved, source
from support.recordings import SUFFIXES, load, record, wait_until

STACK, OLD = sample((4, 5, 7)), b"an older file"


def sink(path):
    return f"matrixfilesink location={path}"


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "failing",
    [
        "matrixfilesrc location={}.typo",
        "matrixfilesrc location={} first-frame=99",
        "matrixfilesrc location={} ! cudamap dark=typo.npy",
        "matrixfilesrc location={} ! cudareduce regions=a,x=90,y=0,width=1,height=1",
        "matrixfilesrc location={} ! identity error-after=1",
        "videotestsrc ! video/x-raw,format=RGB",
    ],
)
def test_a_run_that_fails_before_its_first_frame_leaves_the_old_file(tmp_path, failing, suffix):
    stack, path = saved(tmp_path, STACK), saved(tmp_path, OLD, f"old{suffix}")
    with pytest.raises(PipelineError):
        run(f"{failing.format(stack)} ! {sink(path)}")
    assert path.read_bytes() == OLD
    assert set(tmp_path.iterdir()) == {stack, path}


def test_a_run_that_fails_before_its_first_hit_leaves_the_old_file(tmp_path):
    cut, path = saved(tmp_path, npy_bytes(STACK)[:-1]), saved(tmp_path, OLD, "old.npy")
    gate = "cudareduce ! metricsgate field=min min=70000"
    with Pipeline(f"{source(cut)} ! {gate} ! {sink(path)} name=last", state="ready") as pipeline:
        seen = pipeline.watch("last", "sink")
        pipeline.set_state("playing")
        wait_until(lambda: "eos" in seen)
    assert "gap" in seen
    assert path.read_bytes() == OLD


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_disk_too_full_for_the_first_frame_leaves_the_old_file(tmp_path, suffix):
    stack, path = saved(tmp_path, sample((2, 300, 300))), saved(tmp_path, OLD, f"old{suffix}")
    words = f"matrixfilesrc location={stack} ! {sink(path)}"
    assert launch_limited(words, resource.RLIMIT_FSIZE, 100_000).returncode == 1
    assert path.read_bytes() == OLD
    assert set(tmp_path.iterdir()) == {stack, path}


def test_a_kill_before_the_first_hit_leaves_the_old_file_and_nothing_else(tmp_path):
    path = saved(tmp_path, OLD, "old.npy")
    words = f"gst-launch-1.0 videotestsrc is-live=true ! identity drop-probability=1 ! {sink(path)}"
    with subprocess.Popen(words.split(), stdout=subprocess.PIPE) as child:
        try:
            assert any(b"PLAYING" in line for line in child.stdout)
        finally:
            child.kill()
    assert path.read_bytes() == OLD
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(
    "reading",
    [
        "matrixfilesrc location={}",
        "filesrc location={} ! application/x-matrix,type=uint8,width=198,height=1,framerate=0/1",
        "matrixfilesrc location={other} ! cudamap dark={}",
        "matrixfilesrc location={other} ! ( cudablockdist reference={} )",
        "matrixfilesrc location={other} ! cudareduce regions=a,mask={}",
        "matrixfilesrc location={folder}/*.npy",
    ],
)
def test_a_file_that_the_pipeline_reads_survives(tmp_path, reading, link):
    path, other = saved(tmp_path, STACK[:1], "z.npy"), saved(tmp_path, STACK[:1], "a.npy")
    link(path, tmp_path / "link")
    with pytest.raises(PipelineError, match="reads that file"):
        run(f"{reading.format(path, other=other, folder=tmp_path)} ! {sink(tmp_path / 'link')}")
    assert path.read_bytes() == (tmp_path / "link").read_bytes() == npy_bytes(STACK[:1])


def test_the_standard_input_survives(tmp_path):
    path = saved(tmp_path, STACK, "s.npy")
    line = (
        'gst-launch-1.0 -q matrixfilesrc location=- ! cudatranspose ! matrixfilesink "location=$0"'
    )
    done = run_program(["sh", "-c", f'{line} < "$0"', path], check=False)
    assert done.returncode != 0
    assert "reads that file" in done.stderr
    assert_frames(np.load(path), STACK)


def test_a_file_that_uridecodebin_reads_survives(tmp_path):
    path = tmp_path / "picture"
    run(
        f"videotestsrc num-buffers=1 ! video/x-raw,format=GRAY8 ! pngenc ! filesink location={path}"
    )
    before = path.read_bytes()
    with pytest.raises(PipelineError, match="reads that file"):
        run(f"uridecodebin uri={path.as_uri()} ! {sink(path)}")
    assert path.read_bytes() == before


@pytest.mark.parametrize("virtual", [False, True])
def test_the_last_part_of_an_hdf5_file_survives(tmp_path, virtual):
    layout = h5py.VirtualLayout(STACK.shape, STACK.dtype)
    with h5py.File(tmp_path / "master.h5", "w") as master:
        for index, frame in enumerate(STACK):
            name = f"part_{index}.h5"
            with h5py.File(tmp_path / name, "w") as part:
                part["data"] = frame[None]
            layout[index : index + 1] = h5py.VirtualSource(name, "data", (1, 5, 7))
            if not virtual:
                master[f"entry/data/data_{index + 1:06}"] = h5py.ExternalLink(name, "data")
        if virtual:
            master.create_virtual_dataset("data", layout)
    before = (tmp_path / name).read_bytes()
    with pytest.raises(PipelineError, match="reads that file"):
        run(f"{source(tmp_path / 'master.h5')} ! {sink(tmp_path / name)}")
    assert (tmp_path / name).read_bytes() == before


def test_a_file_that_an_earlier_pipeline_read_can_be_replaced(tmp_path):
    path = saved(tmp_path, STACK, "a.npy")
    run(f"{source(path)} ! fakesink")
    assert_frames(record(path, STACK[:1]), STACK[:1])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_second_writer_is_refused_in_any_process(tmp_path, suffix):
    stack, path = saved(tmp_path, STACK[::-1]), saved(tmp_path, OLD, f"a{suffix}")
    second = f"matrixfilesrc location={stack} ! {sink(path)}"
    with Pipeline(f"{SOURCE} ! {sink(path)}") as first:
        with pytest.raises(PipelineError, match="another writer"):
            run(second)
        first.push(STACK[0])
        wait_until(lambda: path.stat().st_size != len(OLD))
        assert "another writer" in gst_launch(second, check=False).stderr
        first.push(STACK[1])
        first.finish()
    assert_frames(load(path), STACK[:2])
    run(second)
    assert_frames(load(path), STACK[::-1])


def test_a_file_that_another_writer_has_made_meanwhile_is_kept(tmp_path):
    path = tmp_path / "a.npy"
    with Pipeline(f"{SOURCE} ! {sink(path)}") as slow:
        record(path, STACK)
        slow.push(STACK[0])
        with pytest.raises(PipelineError, match="another writer"):
            slow.finish()
    assert_frames(np.load(path), STACK)


def test_a_symbolic_link_stays_and_a_hard_link_keeps_the_old_content(tmp_path):
    link, target, twin = tmp_path / "link.npy", tmp_path / "folder" / "target", tmp_path / "twin"
    target.parent.mkdir()
    link.symlink_to("folder/target")
    record(link, STACK)
    os.link(target, twin)
    record(link, STACK[:1])
    assert link.is_symlink()
    assert_frames(np.load(target), STACK[:1])
    assert_frames(np.load(twin), STACK)


def test_the_new_file_has_the_permissions_of_the_old(tmp_path):
    path, plain = tmp_path / "a.npy", saved(tmp_path, OLD)
    record(path, STACK)
    assert path.stat().st_mode == plain.stat().st_mode
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    path.chmod(0o640)
    record(path, STACK[:1])
    assert (stat.S_IMODE(path.stat().st_mode), path.stat().st_uid, path.stat().st_gid) == (
        0o640,
        *owner,
    )


def test_places_that_cannot_be_written_are_reported_at_the_start(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    for location, cause in [
        (f"location={tmp_path}/absent/a.npy", "its folder: No such file"),
        (f"location={tmp_path}/pipe", "not a pipe"),
        (f"location={tmp_path}/loop", "symbolic links"),
        (f"location={tmp_path}", "Is a directory"),
        ("location=-", "standard output"),
        ("", "set location"),
    ]:
        with Pipeline(f"{SOURCE} ! matrixfilesink {location}", state="paused") as pipeline:
            assert cause in pipeline.messages_of("error")[0].text


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write everything")
@pytest.mark.parametrize("locked", ["folder", "folder/a.npy"])
def test_what_is_read_only_is_reported_at_the_start(tmp_path, locked):
    (tmp_path / "folder").mkdir()
    path = saved(tmp_path, OLD, "folder/a.npy")
    (tmp_path / locked).chmod(0o555)
    with Pipeline(f"{SOURCE} ! {sink(path)}", state="paused") as pipeline:
        assert "Permission denied" in pipeline.messages_of("error")[0].text
    assert path.read_bytes() == OLD
