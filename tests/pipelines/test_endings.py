"""No recipe loses a row, or lets a part pass for the whole."""

import json
import os
import resource
import shlex
import signal
import socket
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from programs import TIMEOUT, columns, command, noise, run, saved

MANY = ["--regions", "tile,columns=32,rows=32"]


@contextmanager
def started(name, *arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(name, *arguments), **pipes | options) as program:
        try:
            yield program
        finally:
            program.kill()


def test_every_run_of_a_shell_loop_keeps_its_rows(tmp_path):
    path = saved(tmp_path / "a.npy", noise(3, 8, 8))
    runs = [
        ["beam", path],
        ["drmsd", path],
        ["camera", "--frames", 3],
        ["alarm", path, "--level", 0],
    ]
    script = "; ".join(["echo first", *(shlex.join(command(*words)) for words in runs)])
    subprocess.run(f"set -e; ({script}) >all.csv", shell=True, cwd=tmp_path, check=True)
    firsts = [line.split(",")[0] for line in (tmp_path / "all.csv").read_text().splitlines()]
    assert " ".join(firsts) == "first frame 0 1 2 frame 1 2 frame 0 1 2 frame 0 1 2"


@pytest.fixture
def long_file(tmp_path):
    """Its rows do not fit in a pipe, so the recipe waits for its reader."""
    return saved(tmp_path / "a.npy", np.ones((5000, 32, 32), np.uint8))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_on_a_file_is_no_success(long_file, number):
    with started("photons", long_file, *MANY, start_new_session=True) as program:
        header = program.stdout.readline()
        os.killpg(program.pid, number)
        rows, said = program.stdout.read(), program.stderr.read()
        assert program.wait(TIMEOUT) == -number and "Interrupted" in said
    count = len(columns(header + rows)["sum"])
    assert count % 1024 == 0 and count < 5000 * 1024


def test_a_signal_is_how_a_followed_run_ends(tmp_path):
    saved(tmp_path / "a0.npy", noise(8, 8))
    with started("beam", tmp_path, "follow=true") as program:
        assert program.stdout.readline() and program.stdout.readline().startswith("0,")
        program.send_signal(signal.SIGINT)
        assert program.wait(TIMEOUT) == 0


def test_a_signal_ends_a_pipeline_that_is_stuck():
    source = "videotestsrc ! video/x-raw,format=GRAY8 ! tee name=t ! queue ! identity"
    stuck = f"{source} sleep-time=600000000 ! fakesink async=false t. ! queue"
    with started("camera", "--source", stuck) as program:
        assert program.stdout.readline()
        program.terminate()
        assert program.wait(TIMEOUT) == 0


def test_a_reader_that_leaves_ends_the_recipe_quietly(long_file):
    with started("photons", long_file, *MANY) as program:
        program.stdout.readline()
        program.stdout.close()
        assert program.wait(TIMEOUT) == -signal.SIGPIPE and not program.stderr.read()


def test_a_full_disk_under_the_table_is_an_error(long_file):
    with open("/dev/full", "w") as full, started("beam", long_file, stdout=full) as program:
        assert program.wait(TIMEOUT) == 1 and "No space left" in program.stderr.read()


def test_alarm_on_a_full_disk_prints_only_the_frames_that_it_saved(tmp_path, backend):
    stack = noise(20, 64, 64)
    path = saved(tmp_path / "a.npy", stack)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, [int(5.5 * stack[0].nbytes)] * 2)

    options = ["--level", 0, "--backend", backend]
    done = run("alarm", path, *options, cwd=tmp_path, preexec_fn=limit, check=False)
    assert done.returncode == 1 and "alarm.npy" in done.stderr
    assert list(columns(done.stdout)["frame"]) == [0, 1, 2, 3, 4]
    assert np.array_equal(np.load(tmp_path / "alarm.npy"), stack[:5])


@contextmanager
def serving(*arguments):
    with started("serve", *arguments, "--port", 0) as server:
        host, port = server.stderr.readline().split()[-1].split(":")
        assert host == "127.0.0.1"
        yield server, (host, int(port))


def test_serve_gives_every_record_to_each_client(tmp_path):
    stack = noise(30, 6, 8)
    with (
        serving(saved(tmp_path / "a.npy", stack), "framerate=10/1") as (server, address),
        socket.create_connection(address, TIMEOUT) as one,
        one.makefile() as early,
    ):
        lines = [early.readline() for _ in range(3)]
        with socket.create_connection(address, TIMEOUT) as other, other.makefile() as late:
            lines += early
            assert list(late) == lines
        assert server.wait(TIMEOUT) == 0
    assert [json.loads(line)["sum"] for line in lines] == list(stack.sum(axis=(1, 2)))


def test_serve_waits_for_a_slow_client_and_reports_one_that_it_drops(long_file):
    """30 frames of 1,024 records are more than the sockets hold."""
    options = [long_file, "num-buffers=30", "framerate=60/1", *MANY, "--patience", 2]
    with serving(*options) as (server, address):
        quick, slow, deaf = (socket.create_connection(address, TIMEOUT) for _ in range(3))
        with quick, slow, deaf, quick.makefile() as first, slow.makefile() as second:
            slow.sendall(b"\n")
            lines = list(first)
            assert len(lines) == 30 * 1024 and list(second) == lines
            assert server.wait(TIMEOUT) == 1
            assert server.stderr.read().endswith(f": 127.0.0.1:{deaf.getsockname()[1]}.\n")
