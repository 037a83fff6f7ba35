"""metricssink: no row is lost, and no file is destroyed."""

import csv
import fcntl
import json
import os
import pty
import resource
import shlex
import signal
import struct
import subprocess
import termios
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import (
    SOURCE,
    Buffer,
    Pipeline,
    PipelineError,
    gst_launch,
    matrix_caps,
    process,
    quote,
    run,
    run_program,
)
from support.native import call, unref
from support.recordings import wait_until

FRAME = np.array([[1, 2, 3], [4, 5, 6]], np.uint8)
VIDEO = "videotestsrc num-buffers={} ! video/x-raw,format=GRAY8,width=64,height=48 ! cudareduce"
MANY_ROWS = "regions=t,columns=64,rows=48"  # more than a pipe holds
OLD = "the old table\n"


def write(path, settings="", items=(FRAME, FRAME + 1), measuring="cudareduce name=r"):
    description = f"{SOURCE} ! {measuring} ! metricssink location={quote(path)} {settings}"
    with Pipeline(description) as pipeline:
        for item in items:
            pipeline.push(item)
        pipeline.finish()
    return path.read_text()


@pytest.fixture
def old(tmp_path):
    (tmp_path / "table.csv").write_text(OLD)
    return tmp_path / "table.csv"


@pytest.mark.parametrize(("name", "kind"), [("a.csv", "csv"), ("a.JSONL", "jsonl"), ("a", "jsonl")])
def test_the_file_holds_metricsencs_text(tmp_path, backend, name, kind):
    measuring = f"cudareduce name=r backend={backend} metrics=stats+profiles ! cudablockdist name=d"
    encoded = process(f"{measuring} ! metricsenc format={kind}", [FRAME, FRAME + 1])
    assert write(tmp_path / name, measuring=measuring).encode() == b"".join(t.data for t in encoded)


def test_the_extension_chooses_unless_the_format_does(tmp_path):
    assert write(tmp_path / "a.lp").startswith("cudareduce,element=r,region=frame frame=0i,")
    assert write(tmp_path / "a.txt", "fields=max").split() == ["max", "6", "7"]
    assert write(tmp_path / "a.dat", "fields=max format=csv") == "max\n6\n7\n"


@pytest.mark.parametrize("name", ["a.xlsx", "a.npy", "a.csv.gz"])
def test_a_name_that_would_lie_is_an_error(tmp_path, name):
    with pytest.raises(PipelineError, match=r"names no format.*\.csv"):
        write(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_text_is_aligned_and_harmless_to_a_terminal(tmp_path):
    regions = quote('"a\x1b[2J",cells=0:0; 光,cells=1:0')
    measuring = f"cudareduce metrics=stats+percentiles+histogram regions={regions}"
    items = [np.array([[1 / 3, np.nan]]), np.array([[-1e-300, 5]])]
    text = write(tmp_path / "a.txt", "fields=region,mean,count,histogram", items, measuring)
    assert text.splitlines() == [
        "  region        mean  count       histogram",
        "a\\x1b[2J   0.3333333      1    [256 values]",
        "      光           -      0    [256 values]",
        "a\\x1b[2J     -1e-300      1    [256 values]",
        "      光           5      1    [256 values]",
    ]


def test_text_repeats_its_header_when_a_column_must_grow(tmp_path):
    items = [np.array([[value]]) for value in (1, 12345678, 2)]
    lines = write(tmp_path / "a.txt", "fields=max", items).splitlines()
    assert lines == ["  max", "    1", "       max", "  12345678", "         2"]


def test_a_terminal_gets_text_and_anything_else_json():
    pipeline = f"{VIDEO.format(1)} ! metricssink fields=frame,count"
    assert json.loads(gst_launch(pipeline).stdout) == {"frame": 0, "count": 64 * 48}
    ours, theirs = pty.openpty()
    gst_launch(f"{pipeline} location=/dev/fd/{theirs}", pass_fds=[theirs])
    assert os.read(ours, 999).split() == [b"frame", b"count", b"0", b"3072"]
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("location", ["-", "/dev/stdout"])
def test_a_shell_loop_keeps_every_runs_rows(tmp_path, location):
    sink = f"metricssink location={location} format=csv fields=frame"
    once = f"gst-launch-1.0 -q {VIDEO.format(2)} ! {sink}"
    run_program(
        ["sh", "-c", f"(echo mine; for i in 1 2 3; do {once}; done) > all.csv"], cwd=tmp_path
    )
    assert (tmp_path / "all.csv").read_text() == "mine\n" + "frame\n0\n1\n" * 3


def test_append_keeps_one_header_in_a_file_that_the_shell_opened(tmp_path):
    once = f"gst-launch-1.0 -q {VIDEO.format(1)} ! metricssink format=csv fields=frame append=true"
    run_program(["sh", "-c", f"{once} >> all.csv; {once} >> all.csv"], cwd=tmp_path)
    assert (tmp_path / "all.csv").read_text() == "frame\n0\n0\n"


def test_each_frames_rows_are_in_the_file_at_once(tmp_path):
    path = tmp_path / "a.csv"
    with Pipeline(
        f"{SOURCE} ! cudareduce ! metricssink location={quote(path)} fields=max"
    ) as pipeline:
        for count in (1, 2):
            pipeline.push(FRAME)
            wait_until(lambda n=count: path.exists() and path.read_text() == "max\n" + "6\n" * n)


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL])
def test_a_kill_loses_no_row_so_far(tmp_path, end):
    path = tmp_path / "a.csv"
    source = "fdsrc ! rawvideoparse format=gray8 width=4 height=1"
    words = shlex.split(f"gst-launch-1.0 -q {source} ! cudareduce ! metricssink fields=max")
    with subprocess.Popen([*words, f"location={path}"], stdin=subprocess.PIPE) as child:
        try:
            os.write(child.stdin.fileno(), bytes(range(12)))
            wait_until(lambda: path.exists() and path.read_text().count("\n") == 4)
        finally:
            child.send_signal(end)
    assert path.read_text() == "max\n3\n7\n11\n"


def test_an_input_that_breaks_off_leaves_the_rows_before_it(tmp_path):
    with pytest.raises(PipelineError, match="too short"):
        write(tmp_path / "a.csv", "fields=max", [FRAME, Buffer(b"1", matrix_caps(np.uint8, 3, 2))])
    assert (tmp_path / "a.csv").read_text() == "max\n6\n"


@pytest.mark.parametrize(
    "start",
    [
        "matrixfilesrc location=typo.npy ! cudareduce ! metricssink",
        f"{VIDEO.format(2)} regions=a,x=99,y=0,width=1,height=1 ! metricssink",
        f"{VIDEO.format(2)} ! metricssink fields=meen",
        "videotestsrc num-buffers=2 ! metricssink",
    ],
)
def test_a_run_that_fails_leaves_the_old_file(old, start):
    with pytest.raises(PipelineError):
        run(f"{start} location={quote(old)}")
    assert old.read_text() == OLD


def test_a_run_without_hits_leaves_an_empty_table(old):
    assert (
        write(old, "fields=max", measuring="cudareduce ! metricsgate field=max min=99") == "max\n"
    )


def test_an_input_survives_being_named_as_the_output(tmp_path):
    path = tmp_path / "cells.csv"
    path.write_text("1,2\n3,4\n")
    with pytest.raises(PipelineError, match="reads that file"):
        run(
            "matrixfilesrc location={0} ! cudareduce ! metricssink location={0}".format(quote(path))
        )
    assert path.read_text() == "1,2\n3,4\n"


@pytest.mark.parametrize("append", ["false", "true"])
def test_a_second_writer_is_refused(tmp_path, append):
    path = tmp_path / "a.csv"
    with Pipeline(
        f"{SOURCE} ! cudareduce ! metricssink location={quote(path)} fields=max"
    ) as first:
        first.push(FRAME)
        wait_until(path.exists)
        with pytest.raises(PipelineError, match="another writer"):
            write(path, f"fields=max append={append}")
    assert path.read_text() == "max\n6\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"", b"frame,max\n"),
        (b"frame,max\n9,9\n", b""),
        (b"frame,max\n9,9", b"\n"),
        (b'\xef\xbb\xbf"frame","max"\r\n9,9\r\n', b""),
    ],
)
def test_append_keeps_the_one_header(old, before, after):
    old.write_bytes(before)
    write(old, "fields=frame,max append=true")
    assert old.read_bytes() == before + after + b"0,6\n1,7\n"


@pytest.mark.parametrize("header", ["frame", "max,frame", "frame,max,min", '{"frame":0}'])
def test_append_refuses_other_columns(old, header):
    old.write_text(f"{header}\n")
    with pytest.raises(PipelineError, match=r"its columns are .* are frame,max"):
        write(old, "fields=frame,max append=true")
    assert old.read_text() == f"{header}\n"


def test_append_makes_a_file_or_adds_to_json_lines(tmp_path):
    write(tmp_path / "a.jsonl", "fields=max append=true")
    assert write(tmp_path / "a.jsonl", "fields=max append=true") == '{"max":6}\n{"max":7}\n' * 2


def test_a_seek_or_a_second_stream_takes_nothing_back(tmp_path):
    first, second = tmp_path / "a.csv", tmp_path / "b.csv"
    sink = f"metricssink name=out location={quote(first)} fields=max"
    with Pipeline(f"{SOURCE} ! cudareduce ! {sink}") as pipeline:
        pipeline.push(FRAME)
        wait_until(first.exists)
        pipeline.flush()
        for step in (1, 2, 3):
            pipeline.push(FRAME + step)
            pipeline.finish()
            pipeline.set_state("ready")
            if step == 2:
                pipeline.set("out", location=second)
            pipeline.set_state("playing")
    assert (first.read_text(), second.read_text()) == ("max\n6\n7\n8\n", "max\n9\n")


def test_a_full_disk_is_an_error_and_leaves_whole_frames(tmp_path, save):
    save(np.zeros((99, 48, 5), np.uint8))
    done = gst_launch(
        "matrixfilesrc location=image.npy ! cudareduce regions=t,columns=3,rows=1 ! "
        "metricssink location=a.csv",
        cwd=tmp_path,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert done.returncode == 1 and 'Cannot write "a.csv"' in done.stderr
    with (tmp_path / "a.csv").open() as table:
        rows = list(csv.DictReader(table))
    assert rows and len(rows) % 3 == 0 and rows[-1]["height"] == "48"


def test_a_closed_pipe_is_an_error():
    reader, writer = os.pipe()
    os.close(reader)
    pipeline = f"{VIDEO.format(2)} ! metricssink location=/dev/fd/{writer}"
    done = gst_launch(pipeline, pass_fds=[writer], check=False)
    os.close(writer)
    assert done.returncode == 1 and "Broken pipe" in done.stderr


def is_full(reader):
    waiting = struct.unpack("i", fcntl.ioctl(reader, termios.FIONREAD, bytes(4)))[0]
    return waiting >= fcntl.fcntl(reader, fcntl.F_GETPIPE_SZ)


def test_a_late_and_slow_reader_of_a_fifo_gets_every_row_across_a_pause(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    sink = f"metricssink location={quote(tmp_path / 'fifo')}"
    with Pipeline(f"{VIDEO.format(2)} {MANY_ROWS} ! {sink}") as pipeline:
        pipeline.wait_state()
        with (tmp_path / "fifo").open("rb") as reader:
            wait_until(lambda: is_full(reader))
            pipeline.set_state("paused")
            pipeline.set_state("playing")
            rows = [json.loads(reader.readline()) for _ in range(2 * 64 * 48)]
            pipeline.finish()
    assert [(row["frame"], row["y"], row["x"]) for row in rows] == list(np.ndindex(2, 48, 64))


def test_a_reader_that_is_stuck_does_not_hold_up_a_stop_and_the_loss_is_reported():
    reader, writer = os.pipe()
    with Pipeline(
        f"{VIDEO.format(2)} {MANY_ROWS} ! metricssink location=/dev/fd/{writer}"
    ) as pipeline:
        wait_until(lambda: is_full(reader))
        assert pipeline.set_state("ready")
        [warning] = pipeline.messages_of("warning")
    os.close(reader)
    os.close(writer)
    assert "last frame's rows" in warning.text


def long_list():
    """One measured frame, so many times that the sink is long at their rows."""
    with Pipeline(f"{VIDEO.format(1)} {MANY_ROWS} ! appsink name=sink") as pipeline:
        sample = call("gst_app_sink_try_pull_sample", "p:pQ", pipeline.element("sink"), 10**10)
    assert sample
    frames, frame = call("gst_buffer_list_new", "p:"), call("gst_sample_get_buffer", "p:p", sample)
    for _ in range(300):
        call("gst_mini_object_ref", "p:p", frame)
        call("gst_buffer_list_insert", "v:pip", frames, -1, frame)
    unref(sample)
    return frames


def test_a_reader_that_is_stuck_does_not_hold_up_a_stop_in_mid_list():
    reader, writer = os.pipe()
    description = f"{SOURCE} ! metricssink name=out location=/dev/fd/{writer}"
    with Pipeline(description) as pipeline, ThreadPoolExecutor() as pool:
        try:
            call("gst_app_src_push_buffer_list", "i:pp", pipeline.element("source"), long_list())
            wait_until(lambda: pipeline.get("out", "stats")["rendered"])
            assert pool.submit(pipeline.set_state, "ready").result(pipeline.timeout)
        finally:
            os.close(reader)  # ends the wait, if there is one
        [warning] = pipeline.messages_of("warning")
    os.close(writer)
    assert "last frame's rows" in warning.text


def test_behind_a_tee_it_needs_no_queue(tmp_path):
    hits, every = (f"metricssink fields=frame location={quote(tmp_path / name)}" for name in "ab")
    run(f"{VIDEO.format(3)} ! tee name=t ! metricsgate field=frame min=2 ! {hits} t. ! {every}")
    assert [(tmp_path / name).read_text().count("\n") for name in "ab"] == [1, 3]
