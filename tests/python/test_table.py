"""A Table has what metricssink writes, by column."""

import gc
import json
import pickle

import numpy as np
import pytest

import cudamatrix
from cudamatrix import Element

SPOTS = np.zeros((3, 8, 12), np.uint8)
SPOTS[0, 1:3, 1:3], SPOTS[0, 5, 8:11], SPOTS[2, 4, 4] = 100, 60, 200
SEVERAL = (
    "cudareduce metrics=stats+profiles+percentiles regions=t,columns=2,rows=1 valid-min=1 ! "
    "cudablockdist compare=previous ! cudaobjects threshold=50"
)


def present(record):
    return {name: value for name, value in record.items() if value is not None}


def test_the_rows_are_those_of_metricssink(save, tmp_path):
    sink = Element("metricssink", location=tmp_path / "rows.jsonl")
    table = cudamatrix.measure(save(SPOTS), [SEVERAL, sink])
    rows = [present(json.loads(line)) for line in (tmp_path / "rows.jsonl").open()]
    assert [present(each) for each in table.records()] == rows
    assert present(table[-1]) == rows[-1]
    assert table.elements == ["cudareduce0", "cudablockdist0", "cudaobjects0"]
    assert [present(each) for each in pickle.loads(pickle.dumps(table)).records()] == rows


def test_one_elements_rows():
    table = cudamatrix.measure(SPOTS, SEVERAL)
    assert table.of("cudablockdist")["frame"].tolist() == [1, 2]
    assert "mean" not in table.of("cudablockdist0")
    assert table[table["frame"] == 2].of("cudaobjects").having("object")["sum"].tolist() == [200]
    with pytest.raises(KeyError, match="cudareduce0, cudablockdist0"):
        table.of("cudaradial")
    with pytest.raises(KeyError, match=r"no field meen; there are frame, pts"):
        table["meen"]


def test_missing_values(backend):
    table = cudamatrix.measure(SPOTS, f"cudaobjects threshold=50 backend={backend}")
    assert table["count"].tolist() == [None, 4, 3, None, None, 1]
    assert table["count"].dtype == np.int64
    assert np.array_equal(table["mean"], [np.nan, 100, 60, np.nan, np.nan, 200], equal_nan=True)
    assert table.having("objects")["objects"].tolist() == [2, 0, 1]
    assert table[table["count"] < 4]["count"].tolist() == [3, 1]
    assert len(table.having("mean")) == len(table.having("frame")) - 3 == 3


def test_pandas():
    pytest.importorskip("pandas")
    frame = cudamatrix.measure(SPOTS, SEVERAL).to_pandas()
    assert (str(frame["object"].dtype), frame["object"].dropna().tolist()) == ("Int64", [1, 2, 1])
    assert frame["row_sums"][0].tolist() == SPOTS[0, :, :6].sum(1).tolist()
    profiles = cudamatrix.measure(SPOTS, "cudareduce metrics=profiles").to_pandas()
    assert np.array_equal(np.stack(profiles["row_sums"]), SPOTS.sum(2))


def test_columns_are_views_that_outlast_their_table():
    table = cudamatrix.measure(SPOTS, "cudareduce metrics=stats+profiles")
    sums, rows = table["sum"], table["row_sums"]
    assert not sums.flags.owndata and not rows.flags.owndata
    assert np.shares_memory(sums, table.of("cudareduce")[1:]["sum"])
    del table
    gc.collect()
    cudamatrix.measure(SPOTS + 1, "cudareduce metrics=stats+profiles")
    assert sums.tolist() == SPOTS.sum((1, 2)).tolist()
    assert np.array_equal(rows, SPOTS.sum(2))


def test_regions_of_several_sizes():
    regions = "a,x=0,y=0,width=3,height=2; größe,x=1,y=1,width=4,height=5"
    table = cudamatrix.measure(SPOTS, Element("cudareduce", metrics=["profiles"], regions=regions))
    assert table["region"].tolist() == ["a", "größe"] * 3
    assert [each.tolist() for each in table["row_sums"][:2]] == [[0, 200], [200, 200, 0, 0, 0]]


def test_a_gate_keeps_the_rows_and_frames_that_pass(backend):
    gate = f'cudareduce backend={backend} ! metricsgate condition="max > %d"'
    table = cudamatrix.measure(SPOTS, gate % 50, keep_frames=True)
    assert table["frame"].tolist() == [0, 2]
    assert np.array_equal(table.frames, SPOTS[[0, 2]])
    none = cudamatrix.measure(SPOTS, gate % 250, keep_frames=True)
    assert (len(none), none["max"].dtype, none.frames.shape) == (0, np.int64, (0, 8, 12))


def test_it_prints_its_first_and_last_rows():
    lines = repr(cudamatrix.measure(np.arange(12.0).reshape(12, 1, 1))).splitlines()
    assert lines[0].split()[:3] == ["frame", "element", "region"]
    assert [line.split()[0] for line in lines[1:12]] == [*"01234", "...", *"789", "10", "11"]
    assert lines[12].startswith("[12 rows; also pts")
