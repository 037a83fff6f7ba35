"""Frames that stay compressed from matrixfilesrc to the back end, and on to matrixfilesink."""

import json

import h5py
import numpy as np
import pytest

from support import SINK, SOURCE, Pipeline, PipelineError, gst_launch, run
from support.chunks import counts, damage, stored_chunks, write_chunks
from support.encoded import encoded
from support.files import assert_frames, read, read_values, source, without
from support.recordings import load, load_invalid, load_stamps

GAP, DATA = 65535, "entry/data/data"
STACK = counts((8, 131, 141)) & 0xFFF
STACK[:, 60:63] = GAP
STACK[[1, 4, 5], 9, 9] = 30000
MASK = np.random.default_rng(1).random(STACK.shape[1:]) < 0.01
MASK[9, 9] = False
VALUES = without(STACK, MASK | (STACK == GAP))


def write_master(folder, codec, virtual=False):
    """An Eiger's run in two parts, which a virtual dataset takes in turns."""
    layout = h5py.VirtualLayout(STACK.shape, STACK.dtype)
    with h5py.File(folder / "run_master.h5", "w") as file:
        file["entry/instrument/detector/detectorSpecific/pixel_mask"] = MASK.astype("u4")
        for index in range(2):
            name = f"run_data_{index + 1:06}.h5"
            part = STACK[index::2] if virtual else np.split(STACK, 2)[index]
            write_chunks(folder / name, part, codec, name=DATA)
            layout[index::2] = h5py.VirtualSource(name, DATA, part.shape)
            if not virtual:
                file[f"{DATA}_{index + 1:06}"] = h5py.ExternalLink(name, DATA)
        if virtual:
            file.create_virtual_dataset(DATA, layout)
    return folder / "run_master.h5"


@pytest.mark.parametrize("virtual", [False, True])
@pytest.mark.parametrize("codec", ["bslz4", "lz4"])
def test_a_run_is_measured_with_its_invalid_cells(tmp_path, codec, virtual, backend):
    path = write_master(tmp_path, codec, virtual)
    options = f"n-threads=4 dataset=/{DATA}" if virtual else "n-threads=4"
    measure = f"cudareduce name=r backend={backend} ! {SINK}"
    with Pipeline(f"{source(path, options)} ! {measure}") as pipeline:
        frames = pipeline.finish()
        stats = pipeline.get("r", "stats")
    assert [frame.records[0]["sum"] for frame in frames] == list(np.nansum(VALUES, axis=(1, 2)))
    assert_frames([frame.array for frame in frames], STACK)
    if backend == "cuda":
        assert stats["bytes-up"] < 0.7 * STACK.nbytes
        assert stats["path"] == "pinned-pool"


def test_the_real_eiger_frame_without_the_plugins_of_libhdf5(data, tmp_path, backend):
    measure = f"cudareduce backend={backend} valid-max=4294967294 ! metricsenc ! fdsink"
    words = f"{source(data / 'eiger4m_bslz4.h5')} ! {measure}"
    record = json.loads(gst_launch(words, env={"HDF5_PLUGIN_PATH": str(tmp_path)}).stdout)
    assert (record["count"], record["sum"]) == (2167 * 2070 - 251302, 168427642)


def test_damage_within_a_block_names_the_frame_and_the_part(tmp_path, backend):
    path = write_master(tmp_path, "bslz4")
    damage(tmp_path / "run_data_000002.h5", 1, 16, b"\0\xff\xff", DATA)
    with pytest.raises(PipelineError, match=r"Frame 5 of .*run_master.*run_data_000002.*damaged"):
        run(f"{source(path)} ! cudareduce backend={backend} ! fakesink")


@pytest.mark.parametrize("codec", ["bslz4", "lz4"])
def test_hits_are_saved_as_they_came(tmp_path, codec, backend):
    path, hits = write_master(tmp_path, codec), tmp_path / "hits.h5"
    gate = f"cudareduce name=r backend={backend} ! metricsgate field=max min=30000"
    with Pipeline(f"{source(path)} ! {gate} ! matrixfilesink location={hits}") as pipeline:
        pipeline.finish()
        assert pipeline.get("r", "stats")["bytes-down"] < STACK[0].nbytes
    came = [
        each for part in sorted(tmp_path.glob("run_data*")) for each in stored_chunks(part, DATA)
    ]
    assert stored_chunks(hits, DATA) == [came[index] for index in (1, 4, 5)]
    assert [number for number, _ in load_stamps(hits)] == [1, 4, 5]
    np.testing.assert_array_equal(read_values(hits), VALUES[[1, 4, 5]])
    if h5py.h5z.filter_avail({"bslz4": 32008, "lz4": 32004}[codec]):
        assert_frames(load(hits), STACK[[1, 4, 5]])
        assert (load_invalid(hits)[2].of(STACK[5]) == np.isnan(VALUES[5])).all()


def test_saving_decodes_nothing(tmp_path):
    path, copy = write_chunks(tmp_path / "a.h5", STACK, "bslz4"), tmp_path / "b.h5"
    damage(path, 1, 16, b"\0\xff\xff")
    run(f"{source(path)} ! matrixfilesink location={copy}")
    assert stored_chunks(copy, DATA) == stored_chunks(path)


@pytest.mark.parametrize(
    ("name", "compression"), [("a.npy", "auto"), ("a.h5", "none"), ("a.h5", "gzip")]
)
def test_a_recording_that_cannot_take_the_bytes_decodes_them(tmp_path, name, compression):
    sink = f"matrixfilesink location={tmp_path / name} compression={compression}"
    run(f"{source(write_chunks(tmp_path / 'in.h5', STACK, 'bslz4'))} ! {sink}")
    assert_frames(load(tmp_path / name), STACK)


@pytest.mark.parametrize("order", [("bslz4", "lz4"), ("lz4", "bslz4")], ids=str)
def test_later_frames_take_the_compression_of_the_first(tmp_path, order):
    stack = np.stack([STACK[0], np.random.default_rng(0).integers(0, GAP, MASK.shape, "u2")] * 2)
    path = tmp_path / "a.h5"
    with Pipeline(f"{SOURCE} ! matrixdecode ! matrixfilesink location={path}") as pipeline:
        for frame, encoding in zip(stack, (order[0], order[1], order[1], order[0])):
            pipeline.push(encoded(frame, encoding))
        pipeline.finish()
    assert_frames(read(path), stack)


def test_a_frame_that_was_changed_is_saved_with_its_new_values(tmp_path, backend):
    path, copy = write_chunks(tmp_path / "a.h5", STACK >> 4, "bslz4"), tmp_path / "b.h5"
    run(f"{source(path)} ! cudamap backend={backend} offset=1 ! matrixfilesink location={copy}")
    np.testing.assert_array_equal(load(copy), (STACK >> 4) + 1)
