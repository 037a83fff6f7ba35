"""The table of a Dask cluster equals a single run's, byte for byte."""

import contextlib
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from programs import PIPELINES, TIMEOUT, command, refusal, run, saved

import cudamatrix
from cudamatrix import Element
from support import gst_launch

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

ELEMENTS = (
    "cudareduce metrics=stats+profiles regions=half,columns=2,rows=1 ! cudatranspose ! "
    "cudablockdist compare=previous ! cudablockdist compare=first ! cudapairdist compare=first"
)
INDEPENDENT = "cudafilter ! cudaobjects threshold=2900 records=objects ! cudaradial bins=4"


@pytest.fixture
def recording(tmp_path):
    stack = np.random.default_rng(0).integers(0, 4096, (23, 12, 16), np.uint16)
    return saved(tmp_path / "a recording.npy", stack)


@pytest.fixture(scope="module")
def scheduler():
    """Its workers start in another folder than the script, and never import the checkout."""
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        yield ["--scheduler", cluster.scheduler_address]


def single_run(path, elements, *properties, encoder="format=jsonl"):
    source = ["matrixfilesrc", f"location={path}", *properties]
    rest = f"! {elements} ! metricssink {encoder}"
    return gst_launch(source + rest.split(), text=False).stdout


def test_lines_at_an_uneven_frame_rate(scheduler, recording):
    rate = "framerate=30000/1001"
    done = run("cluster", recording, rate, *scheduler, "--elements", ELEMENTS, "--stretch", 8)
    assert done.stdout.encode() == single_run(recording, ELEMENTS, rate)
    assert done.stdout.count("\n") == 23 * 2 + 22 * 3
    assert "23 of 23 frames" in done.stderr


def test_csv_of_a_range_in_stretches_of_one_frame(scheduler, recording, tmp_path):
    part, elements = ["first-frame=5", "num-buffers=4"], "cudablockdist compare=first"
    options = ["--elements", elements, "--stretch", 1, "--table", tmp_path / "a.csv"]
    run("cluster", recording, *part, *scheduler, *options)
    expected = single_run(recording, elements, *part, encoder="format=csv")
    assert (tmp_path / "a.csv").read_bytes() == expected
    assert expected.count(b"\n") == 4


def test_paths_are_relative_to_the_script(scheduler, recording, tmp_path):
    dark = saved(tmp_path / "dark.npy", np.full((12, 16), 7.5))
    options = ["--elements", "cudamap dark=dark.npy ! cudareduce", "--fields", "frame,mean"]
    done = run("cluster", recording.name, *scheduler, *options, "--stretch", 12, cwd=tmp_path)
    elements = f"cudamap dark={dark} ! cudareduce"
    assert done.stdout.encode() == single_run(recording, elements, encoder="fields=frame,mean")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--elements", "cudareduce ! metricsgate field=max"], "metricsgate cannot be split"),
        (["--elements", "cudareduce regions=far,x=99,y=0,width=1,height=1"], "far"),
        (["framerate=0/1"], "frame rate above 0"),
        (["first-frame=many"], "first-frame"),
    ],
)
def test_a_failure_says_why_and_leaves_the_old_table(scheduler, recording, options, reason):
    table = recording.with_name("old.csv")
    table.write_text("old")
    options += ["--table", table, "--stretch", 23]
    assert reason in refusal("cluster", recording, *scheduler, *options)
    assert table.read_text() == "old"
    assert sorted(recording.parent.iterdir()) == [recording, table]


@pytest.mark.parametrize("name", ["run/b.csv", "dark.csv", "part.h5"])
def test_the_table_replaces_nothing_that_is_read(tmp_path, name):
    (tmp_path / "run").mkdir()
    (tmp_path / name).write_text("1,2")
    options = ["--elements", "cudamap dark=dark.csv ! cudareduce", "--table", name]
    assert "table" in refusal("cluster", "run", *options, cwd=tmp_path)
    assert (tmp_path / name).read_text() == "1,2"


def test_a_run_of_files(scheduler, tmp_path):
    for number in range(5):
        saved(tmp_path / f"a{number}.npy", np.arange(24).reshape(2, 2, 6) * number)
    pattern = tmp_path / "a*.npy"
    done = run("cluster", pattern, *scheduler, "--elements", ELEMENTS, "--stretch", 7)
    assert done.stdout.encode() == single_run(pattern, ELEMENTS)


def test_a_recording_with_numbers_and_times_of_its_own(scheduler, recording, tmp_path):
    gate = Element("metricsgate", condition="frame == 2 or frame == 7 or frame > 18")
    path = tmp_path / "hits.h5"
    cudamatrix.run(recording, ["cudareduce", gate, Element("matrixfilesink", location=path)])
    elements = f"cudablockdist compare=previous ! {INDEPENDENT}"
    done = run("cluster", path, *scheduler, "--elements", elements, "--stretch", 3)
    assert done.stdout.encode() == single_run(path, elements)
    assert done.stdout.count("cudaradial0") == 6


def test_first_is_refused_where_the_size_changes(scheduler, tmp_path):
    path = tmp_path / "sizes.pgm"
    path.write_bytes(b"".join(b"P5 %d 1 255\n" % n + bytes(range(n)) for n in (2, 2, 3, 3, 3, 3)))
    options = [path, *scheduler, "--stretch", 4, "--elements"]
    assert "2x1" in refusal("cluster", *options, "cudablockdist compare=first")
    previous = "cudablockdist compare=previous"
    assert run("cluster", *options, previous).stdout.encode() == single_run(path, previous)


def busy_workers(script):
    """Those that are measuring a stretch now."""
    for process in script.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if '"stretch": [' in "".join(process.cmdline()[-1:]):
                yield process.parent()


def test_a_local_cluster_stays_on_loopback_and_outlives_a_killed_worker(recording, tmp_path):
    options = ["--elements", ELEMENTS, "--workers", 2, "--stretch", 4, "--table", tmp_path / "t"]
    words = command("cluster", recording, *options)
    for module in ("json", "pickle", "signal"):
        (tmp_path / f"{module}.py").write_text("raise SystemExit('a stranger was run')")
    with psutil.Popen(words, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as script:
        try:
            assert any("4 of 23 frames" in line for line in script.stderr)
            family = [script, *script.children()]
            sockets = [each for process in family for each in process.connections()]
            assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
            while not (busy := next(busy_workers(script), None)):
                assert script.poll() is None
            busy.kill()
            said = script.communicate(timeout=TIMEOUT)[1]
            assert script.returncode == 0, said
        finally:
            if script.poll() is None:
                script.kill()
    assert (tmp_path / "t").read_bytes() == single_run(recording, ELEMENTS)


def test_each_local_worker_sees_one_gpu():
    code = f"""
import runpy
script = runpy.run_path({str(PIPELINES / "cluster")!r})
job = {{"gpus": script["local_gpus"](), "folder": "."}}
probe = "import os; print(os.environ['CUDA_VISIBLE_DEVICES'])"
with script["local_cluster"](2) as cluster, script["Client"](cluster) as client:
    for name in (0, 1):
        task = client.submit(script["run_on_worker"], probe, job, workers=[name], pure=False)
        print(task.result().decode(), end="")
"""
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "5,3", "PYTHONPATH": str(PIPELINES)}
    environment["DASK_DISTRIBUTED__DIAGNOSTICS__NVML"] = "False"  # it would look for those GPUs
    seen = subprocess.check_output([sys.executable, "-c", code], env=environment, timeout=TIMEOUT)
    assert seen.split() == [b"5", b"3"]


def test_a_stretch_that_the_file_does_not_fill_is_an_error(recording):
    job = {"source": {"location": str(recording)}, "elements": "cudareduce", "sink": {}}
    said = refusal(
        "parts/stretch.py",
        json.dumps(job | {"stretch": [20, 24]}),
        env={"PYTHONPATH": str(PIPELINES)},
    )
    assert "ends before frame 23" in said
