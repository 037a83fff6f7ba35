"""Pipelines and streams: files, properties, errors and endings."""

import os
import shlex
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cudamatrix
import support
from cudamatrix import Element, File, Pipeline, Source, Stream

STACK = np.random.default_rng(6).integers(0, 200, (6, 5, 8), np.uint16)
SUMS = STACK.sum((1, 2)).tolist()
ENDLESS = Source("videotestsrc ! video/x-raw,format=GRAY8,width=16,height=8")


def column(tables, name):
    return [value for table in tables for value in table[name].tolist()]


@pytest.mark.parametrize("name", [b'a "b" ! c=d\\', b"caf\xe9", b"NULL", b"a\nb"])
def test_a_path_is_never_pipeline_text(name, tmp_path):
    path = os.fsencode(tmp_path) + b"/" + name
    with open(path, "wb") as file:
        np.save(file, STACK)
    assert cudamatrix.measure(path)["sum"].tolist() == SUMS
    net = cudamatrix.transform(STACK, Element("cudamap", dark=os.fsdecode(path)))
    assert np.allclose(net, STACK - STACK.mean(0), atol=1e-4)


def test_files_and_their_properties(save, tmp_path, backend):
    table = cudamatrix.measure(
        File(save(STACK), first_frame=2, num_buffers=3), f"cudareduce backend={backend}"
    )
    assert (table["frame"].tolist(), table["sum"].tolist()) == ([2, 3, 4], SUMS[2:5])
    for index, frame in enumerate(STACK[:3]):
        save(frame, f"run_{index}.npy")
    run = cudamatrix.measure(tmp_path / "run_*.npy")
    assert [os.path.basename(each) for each in run["file"]] == [f"run_{i}.npy" for i in range(3)]
    assert np.array_equal(cudamatrix.transform(tmp_path / "run_*.npy"), STACK[:3])


@pytest.mark.skipif(not support.has_element("matroskamux"), reason="needs the good plugins")
def test_a_video_keeps_to_its_range(tmp_path):
    path, frames = tmp_path / "a.mkv", np.repeat(STACK.astype(np.uint8)[..., None], 3, -1)
    sink = Element("filesink", location=path)
    cudamatrix.run(
        frames, ["videoconvert ! video/x-raw,format=BGR ! matroskamux", sink], colour=True
    )
    part = File(path, first_frame=2, num_buffers=3, channel=1)
    assert cudamatrix.measure(part)["frame"].tolist() == [2, 3, 4]
    Stream(part).close()  # before the demuxer has begun, which must not take that for damage
    total = cudamatrix.transform(part, "cudatemporal operation=sum")
    assert np.array_equal(total[0], STACK[2:5].sum(0))


def test_the_elements_may_end_in_a_sink(tmp_path):
    gate = "cudareduce ! metricsgate field=frame min=4"
    table = cudamatrix.measure(
        STACK, [gate, Element("matrixfilesink", location=tmp_path / "a.npy")]
    )
    assert table["sum"].tolist() == SUMS[4:]
    assert np.array_equal(np.load(tmp_path / "a.npy"), STACK[4:])
    branch = ["tee name=t ! queue", Element("matrixfilesink", location=tmp_path / "b.npy"), "t."]
    with Pipeline([branch, "queue ! cudareduce"]) as both:
        assert [both(frame)["sum"][0] for frame in STACK] == SUMS
    assert np.array_equal(np.load(tmp_path / "b.npy"), STACK)


def test_the_launch_line_gives_the_same_rows(save):
    source = File(save(STACK, 'a "b".npy'), first_frame=1)
    elements = ['cudamap scale=2 modulus="7"', Element("cudareduce", regions="a, cells=1:2 3:4")]
    line = cudamatrix.launch_line(source, elements, "metricssink format=csv fields=sum")
    environment = os.environ | {"GST_PLUGIN_PATH": str(support.BUILD)}
    done = subprocess.run(shlex.split(line), env=environment, capture_output=True, check=True)
    sums = cudamatrix.measure(source, elements)["sum"].tolist()
    assert [float(each) for each in done.stdout.split()[1:]] == sums


@pytest.mark.parametrize(
    ("elements", "words"),
    [
        ("cudaredcue", 'no element "cudaredcue"'),
        ("cudareduce metrics=mean", "stats, profiles"),
        ("cudareduce treshold=1", "threshold"),
        ("cudareduce bins=0", "bins"),
        (Element("cudareduce", bins=0), 'bins of cudareduce0 cannot be "0"'),
        ("cudareduce regions=a,x=0,y=0,width=99,height=1", "99"),
        ("videotestsrc ! cudareduce", "begin with a source, videotestsrc"),
        ("cudareduce !", "Cannot parse 'cudareduce !'"),
        ("cudamap", "No element measures"),
        ("videoconvert ! cudareduce", "refuse the frames.*application/x-matrix"),
    ],
)
def test_a_mistake_is_named(elements, words):
    with pytest.raises(cudamatrix.Error, match=words):
        cudamatrix.measure(STACK, elements)


def test_an_error_has_the_rows_before_it(save):
    path = save(STACK)
    os.truncate(path, path.stat().st_size - 1)
    with pytest.raises(cudamatrix.Error) as caught:
        cudamatrix.measure(path)
    assert caught.value.element == "matrixfilesrc0"
    assert caught.value.table["sum"].tolist() == SUMS[:-1]
    tables = []
    with pytest.raises(cudamatrix.Error), Stream(path) as stream:
        tables.extend(stream)
    assert column(tables, "sum") == SUMS[:-1]
    with pytest.raises(cudamatrix.Error, match=r"nowhere\.npy"):
        cudamatrix.measure("nowhere.npy")


def test_properties_change_between_calls(backend):
    with Pipeline(f"cudamap backend={backend} ! cudareduce backend={backend}") as pipeline:
        assert pipeline(STACK[0])["sum"].tolist() == SUMS[:1]
        for dark in STACK[1:5]:
            pipeline.set("cudamap", dark=dark)
            assert pipeline(STACK[0])["sum"] == SUMS[0] - int(dark.sum())
        pipeline.set("cudamap", dark=None)
        pipeline.set("cudareduce0", metrics=["stats", "percentiles"], percentiles=[0, 100])
        table = pipeline(STACK[1:3])
        assert table["frame"].tolist() == [5, 6]
        assert table["percentiles"][:, 1].tolist() == STACK[1:3].max((1, 2)).tolist()
        assert pipeline.get("cudareduce", "percentiles") == [0, 100]
        assert pipeline.get("cudareduce", "metrics") == "stats+percentiles"
        assert pipeline.get("cudareduce", "active_backend") == backend
        assert pipeline.get("cudareduce", "stats")["frames-in"] == 7
        assert pipeline.get("cudareduce", "regions") is None
        pipeline.set("cudareduce", regions="a,x=0,y=0,width=99,height=1")
        with pytest.warns(cudamatrix.PipelineWarning, match="stays in force") as warned:
            assert pipeline(STACK[0])["region"].tolist() == ["frame"]
        assert warned[0].filename == __file__
        with pytest.raises(cudamatrix.Error, match="cannot change"):
            pipeline.set("cudareduce", backend="cpu")
        with pytest.raises(cudamatrix.Error, match="there are cudamap0, cudareduce0"):
            pipeline.set("cudafilter", sigma=1)
    with pytest.raises(ValueError, match="closed"):
        pipeline(STACK[0])


def test_a_pipeline_works_again_after_an_error(backend):
    with Pipeline(f"cudareduce regions=a,x=0,y=0,width=8,height=5 backend={backend}") as pipeline:
        with pytest.raises(cudamatrix.Error):
            pipeline(STACK[0, :2])
        with pytest.raises(TypeError):
            pipeline([STACK[0], "no frame"])
        assert pipeline(STACK[1])["sum"].tolist() == SUMS[1:2]


def test_a_pipeline_that_could_not_start_tries_again(tmp_path):
    with Pipeline(
        ["cudareduce", Element("metricssink", location=tmp_path / "a/b.csv")]
    ) as pipeline:
        with pytest.raises(cudamatrix.Error, match=r"b\.csv"):
            pipeline(STACK)
        (tmp_path / "a").mkdir()
        assert pipeline(STACK)["sum"].tolist() == SUMS
    assert len((tmp_path / "a/b.csv").read_text().splitlines()) == 1 + len(STACK)


def test_output_that_comes_later(backend):
    with Pipeline(f"cudatemporal operation=sum frames=4 backend={backend}") as pipeline:
        shapes = [pipeline.transform(frame).shape for frame in STACK]
        assert shapes == [(0, 5, 8)] * 3 + [(5, 8)] + [(0, 5, 8)] * 2
        assert np.array_equal(pipeline.finish().frames, [STACK[4:].sum(0)])
    with Pipeline(f"cudatemporal operation=sum backend={backend} ! cudareduce") as pipeline:
        assert len(pipeline(STACK)) == 0
        assert pipeline.finish()["sum"].tolist() == [sum(SUMS)]


def test_threads_share_a_pipeline_or_have_their_own(backend):
    elements = f"cudareduce backend={backend}"
    with Pipeline(elements) as shared, ThreadPoolExecutor(4) as pool:
        assert column(pool.map(shared, [*STACK] * 20), "sum") == SUMS * 20
        assert column(pool.map(cudamatrix.measure, STACK, [elements] * 6), "sum") == SUMS


def test_a_stream_of_arrays_is_read_as_it_is_needed():
    frames = iter(STACK)
    with Stream(frames, keep_frames=True) as stream:
        assert np.array_equal(stream.read().frames, STACK[:1])
        assert np.array_equal(next(frames), STACK[1])
        assert column(stream, "sum") == SUMS[2:]
        assert stream.ended


def test_a_stream_steps_and_holds_its_newest_frame(save, backend):
    elements = f"cudareduce backend={backend}"
    with Stream(
        File(save(STACK), first_frame=1), elements, paused=True, hold_newest=True
    ) as stream:
        assert stream.read(0.01) is None and stream.newest() is None
        stream.step()
        assert stream.read()["sum"].tolist() == SUMS[1:2]
        assert (stream.frames_read, stream.total_frames) == (1, 5)
    frame = stream.newest()
    assert (frame.index, frame.table["sum"].tolist(), stream.frames_read) == (0, SUMS[1:2], 1)
    again = cudamatrix.measure(frame, f"{elements} regions=a,cells=2:3")
    assert (again["frame"].tolist(), again["sum"].tolist()) == ([1], [STACK[1, 3, 2]])
    assert np.array_equal(cudamatrix.transform(frame), STACK[1])


def test_an_endless_source_is_stopped_from_another_thread(tmp_path):
    with Stream(
        ENDLESS, ["cudareduce", Element("matrixfilesink", location=tmp_path / "a.npy")]
    ) as s:
        tables = [s.read()]
        threading.Thread(target=s.stop).start()
        tables.extend(s)
    assert column(tables, "frame") == list(range(len(np.load(tmp_path / "a.npy"))))


def test_a_source_waits_for_a_slow_reader(monkeypatch):
    monkeypatch.setattr("cudamatrix._stream.MOST_WAITING_BYTES", 1)
    with Stream(ENDLESS) as stream:
        tables = [stream.read() for _ in range(20)]
        assert stream.frames_read < 200
    assert [table["frame"].tolist() for table in tables] == [[each] for each in range(20)]
