"""The slips that a newcomer makes: each message says what to do next."""

import numpy as np
import pytest

from support import gst_launch, run_program

FILE = "matrixfilesrc location=a.npy"
BOX = "x=0,y=0,width=2,height=2"
SLIPS = {
    "matrixfilesrc location=b.npy ! fakesink": "Check the name against the files in /",
    "matrixfilesrc location=new/a.npy ! fakesink": "there is no folder /",
    "matrixfilesrc location=~/a.npy ! fakesink": "write $HOME",
    "matrixfilesrc location=file:///a.npy ! fakesink": "not a URL",
    "matrixfilesrc location=a_%04d.tif ! fakesink": "write * in place of the number",
    "matrixfilesrc location=new/*.npy ! fakesink": "Check the path",
    "matrixfilesrc location=a.npz/data ! fakesink": "two colons",
    "matrixfilesrc location=a.h5:/data ! fakesink": "two colons",
    f"{FILE} type=uint8 width=50 height=50 header-size=1 ! fakesink": "Check type, width",
    f"{FILE} ! video/x-raw,width=9 ! fakesink": "put matrixview before the video elements",
    f"{FILE} ! cudamap dark=100 ! fakesink": "not a number",
    "matrixfilesrc location=*.tif ! fakesink": "set follow=true",
    "matrixfilesrc location=complex.npy ! fakesink": "save abs()",
    "dectrissrc ! fakesink": "set uri to tcp://HOST:31001",
    f"{FILE} ! cudareduce": "Nothing follows cudareduce0. End the pipeline with a sink",
    f"{FILE} ! cudareduce metrics=mean ! fakesink": "joined by +: stats, profiles,",
    f"{FILE} ! cudamap backend=gpu ! fakesink": 'of "gpu", write one of these: auto, cuda, cpu',
    f"{FILE} ! cudareduce ! metricssink format=json": "one of these: auto, jsonl,",
    f"{FILE} ! cudareduce ! metricssink fields=angle": "gives angle with metrics=moments.",
    f"{FILE} ! cudareduce ! metricssink fields=row_means": "with metrics=mean-profiles.",
    f"{FILE} ! cudareduce ! metricsgate field=count_above ! fakesink": "and a threshold.",
    f"{FILE} ! cudareduce regions=a,x=5,y=0,width=2,height=2 ! fakesink": "Move or shrink it",
    f"{FILE} ! cudareduce regions=a,{BOX},b,{BOX} ! fakesink": 'put ";" between regions',
    f"{FILE} ! cudareduce regions=a,x=1,y=1,radius=2 ! fakesink": "or cx, cy and radius",
    f"{FILE} ! cudareduce regions=a.npy ! fakesink": "as in cell,mask=cell.tif",
    f"{FILE} ! cudamap dark=turned.npy ! fakesink": "Transpose it",
    f"{FILE} ! cudamap gain=a.npy ! fakesink": "their mean from cudatemporal",
    f"{FILE} ! cudablockdist compare=regions ! fakesink": "or compare=previous",
    f"{FILE} ! matrixfilesink location=a.npy": "Give the output another name",
    f"{FILE} ! matrixfilesink location=a.csv": "For a table of results use metricssink",
    f"{FILE} ! matrixfilesink location=new/b.npy": "Make the folder first",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("slips")
    np.save(path / "a.npy", np.ones((2, 5, 6), np.uint8))
    np.savez(path / "a.npz", data=np.ones((5, 6)))
    np.save(path / "turned.npy", np.ones((6, 5)))
    np.save(path / "complex.npy", np.ones((5, 6), complex))
    return path


@pytest.mark.parametrize("pipeline", SLIPS)
def test_a_slip_gets_advice(pipeline, folder):
    done = gst_launch(pipeline, cwd=folder, check=False)
    assert done.returncode != 0
    assert SLIPS[pipeline] in done.stderr
    assert "failed to post a proper error" not in done.stderr


def test_a_right_pipeline_gets_none(folder):
    elements = "cudareduce metrics=stats+moments backend=cpu ! metricssink format=csv"
    done = gst_launch(f"{FILE} ! {elements} fields=sum,centroid_x", cwd=folder)
    assert (done.stdout, done.stderr) == ("sum,centroid_x\n30,2.5\n30,2.5\n", "")


@pytest.mark.parametrize("options", [["-q"], ["--quiet"], ["-eq"], []])
def test_a_warning_is_printed_once_however_quiet_the_launcher_is(options, folder):
    words = f"{FILE} ! cudatranspose in-place=true ! fakesink".split()
    done = run_program(["gst-launch-1.0", *options, *words], cwd=folder)
    assert (done.stdout + done.stderr).count("is copied, not rewritten in place") == 1
    assert not options or done.stdout == ""
