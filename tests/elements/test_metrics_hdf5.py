"""metricssink format=hdf5, read back by h5py and compared with the records on the frames."""

import resource
import subprocess

import h5py
import numpy as np
import pytest

from support import SINK, SOURCE, Buffer, Pipeline, PipelineError, Roi, run
from support.files import launch_limited, sample, saved, source
from support.recordings import wait_until

STACK = sample((6, 8, 12))
TWO_SIZES = 'regions="a,x=0,y=0,width=3,height=2; größe,x=1,y=1,width=5,height=4"'


def both(measuring, path):
    return f"{measuring} ! tee name=t ! metricssink location={path} t. ! {SINK} async=false"


def value_of(dataset, stored):
    """As in a record, with None for what is absent."""
    if isinstance(stored, bytes):
        return stored.decode() or None
    absent = (stored != stored) | (stored == dataset.attrs.get("_FillValue", np.nan))
    return None if np.all(absent) else stored.tolist()


def load(path):
    """The records of each element, without the fields that are absent."""
    tables = {}
    with h5py.File(path) as file:
        for element, group in file.items():
            columns = [[value_of(each, row) for row in each[()]] for each in group.values()]
            rows = (dict(zip(group, row, strict=True)) for row in zip(*columns, strict=True))
            tables[element] = [{k: v for k, v in row.items() if v is not None} for row in rows]
    return tables


def assert_holds(path, records):
    expected = {}
    for record in records:
        present = {k: np.asarray(v).tolist() for k, v in record.items() if v is not None}
        expected.setdefault(record["element"], []).append(present)
    assert expected
    np.testing.assert_equal(load(path), expected)


@pytest.mark.parametrize("dtype", ["uint16", "float32", "uint64"])
@pytest.mark.parametrize("regions", ["", TWO_SIZES])
def test_every_kind_of_field(tmp_path, dtype, regions):
    path, stack = tmp_path / "a.h5", saved(tmp_path, STACK.astype(dtype))
    measuring = f"cudareduce metrics=stats+profiles+histogram {regions} ! cudablockdist"
    assert_holds(path, run(both(f"{source(stack)} ! {measuring}", path)).records)


def test_the_layout(tmp_path):
    path = tmp_path / "a.h5"
    measuring = "cudareduce name=e metrics=stats+profiles valid-min=70000 ! cudareduce name=f"
    run(f"{source(saved(tmp_path, STACK))} ! {measuring} ! metricssink location={path}")
    with h5py.File(path) as file:
        assert dict(file.attrs) == {"creator": "gst-cudamatrix", "cudamatrix_layout": 1}
        assert list(file) == ["e", "f"]
        assert file["f/sum"][()].tolist() == STACK.sum((1, 2)).tolist()
        assert file["f/mean"].dtype == "<f8"
        assert file["f/region"].asstr()[0] == "frame"
        assert file["e/row_sums"].shape == (6, 8)
        assert np.isnan(file["e/mean"]).all()
        assert set(file["e/max"]) == {file["e/max"].attrs["_FillValue"]} == {-(2**63)}


def test_many_rows(tmp_path):
    path, stack = tmp_path / "a.h5", sample((3, 40, 50))
    grid = "cudareduce name=e regions=cell,columns=50,rows=40"
    run(f"{source(saved(tmp_path, stack))} ! {grid} ! metricssink location={path}")
    with h5py.File(path) as file:
        assert file["e/max"][()].tolist() == stack.ravel().tolist()
        names = file["e/region"].asstr()[()].reshape(3, -1)
    assert len(set(names[0])) == 2000
    assert (names == names[0]).all()


def test_arrays_that_change_their_length_after_many_rows(tmp_path):
    path, wide, narrow = tmp_path / "a.h5", sample((70, 1, 1024)), sample((2, 1, 9))
    with Pipeline(both(f"{SOURCE} ! cudareduce metrics=profiles", path)) as pipeline:
        for frame in [*wide, *narrow, wide[0]]:
            pipeline.push(frame)
        pipeline.finish()
    assert_holds(path, pipeline.records)


def test_fields_and_rows_that_come_and_go(tmp_path):
    path, spot = tmp_path / "a.h5", Buffer(STACK[0], rois=[Roi("spot", 1, 2, 2, 4, 3)])
    with Pipeline(both(f"{SOURCE} ! cudareduce name=e roi-meta=true", path)) as pipeline:
        for metrics in ("stats", "stats+profiles", "moments"):
            pipeline.set("e", metrics=metrics)
            for item in (STACK[1], spot):
                pipeline.push(item)
                pipeline.pull()
        pipeline.finish()
    assert_holds(path, pipeline.records)


def test_a_field_that_changes_its_type_is_an_error_and_the_rows_before_stay(tmp_path):
    path = tmp_path / "a.h5"
    with Pipeline(f"{SOURCE} ! cudareduce name=e ! metricssink location={path}") as pipeline:
        pipeline.push(STACK[0])
        pipeline.push(STACK[1].astype("f4"))
        with pytest.raises(PipelineError, match="changes its type"):
            pipeline.finish()
    assert [record["sum"] for record in load(path)["e"]] == [STACK[0].sum()]


def test_no_hit_gives_datasets_without_rows(tmp_path):
    path, gate = tmp_path / "a.h5", "cudareduce name=e ! metricsgate field=min min=70000"
    run(f"{source(saved(tmp_path, STACK))} ! {gate} ! metricssink location={path}")
    with h5py.File(path) as file:
        assert file["e/mean"].shape == (0,)


def test_after_a_kill_every_dataset_has_the_same_whole_frames(tmp_path):
    path = tmp_path / "a.h5"
    frames = "videotestsrc pattern=white ! video/x-raw,format=GRAY8,width=8,height=8"
    measuring = "cudareduce name=e backend=cpu regions=cell,columns=2,rows=1"
    words = f"gst-launch-1.0 -q {frames} ! {measuring} ! metricssink location={path}".split()
    with subprocess.Popen(words) as child:
        try:
            wait_until(lambda: path.exists() and path.stat().st_blocks > 500)
        finally:
            child.kill()
    with h5py.File(path) as file:
        (count,) = {len(dataset) for dataset in file["e"].values()}
        assert count > 0
        assert file["e/frame"][()].tolist() == np.repeat(np.arange(count // 2), 2).tolist()
        assert set(file["e/count"][()]) == {32}


def test_on_a_full_disk_every_dataset_has_the_same_whole_frames(tmp_path):
    path, stack = tmp_path / "a.h5", sample((20, 20, 25))
    grid = "cudareduce name=e backend=cpu regions=cell,columns=25,rows=20"
    words = (
        f"matrixfilesrc location={saved(tmp_path, stack)} ! {grid} ! metricssink location={path}"
    )
    assert launch_limited(words, resource.RLIMIT_FSIZE, 900_000).returncode == 1
    with h5py.File(path) as file:
        (count,) = {len(dataset) for dataset in file["e"].values()}
        assert count > 0
        assert file["e/max"][()].tolist() == stack[: count // 500].ravel().tolist()
