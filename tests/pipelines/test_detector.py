"""The recipes for a detector: one that plays a file as its stream, and one that keeps its hits."""

import contextlib
import signal
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from programs import TIMEOUT, command, noise, refusal, saved, table

import support
from support.pipeline import SINK


@contextlib.contextmanager
def playing(*arguments):
    for module in ("zmq", "cbor2", "lz4"):
        pytest.importorskip(module)
    words = command("detector", *arguments, "--port", 0, "--rate", 1000)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as player:
        try:
            player.uri = player.stderr.readline().split()[-1]
            assert player.uri.startswith("tcp://127.0.0.1:")
            yield player
        finally:
            player.kill()


def test_a_file_comes_out_of_the_stream_as_it_is(tmp_path):
    stack = noise(3, 67, 131)
    with playing(saved(tmp_path / "a.npy", stack), "--series", 2) as player:
        run = support.run(f"dectrissrc uri={player.uri} series=2 ! {SINK}")
        assert player.wait(TIMEOUT) == 0 and not player.stderr.read()
    assert_array_equal([frame.array for frame in run.frames], [*stack, *stack], strict=True)
    assert [frame.offset for frame in run.frames] == [0, 1, 2] * 2
    assert not run.messages_of("warning")


@pytest.mark.parametrize(
    ("values", "sent", "is_changed"),
    [
        (np.uint8([[0, 255]]), np.uint16([[0, 255]]), False),
        (np.float32([[1.75, np.nan, -1]]), np.uint32([[2, 2**32 - 1, 2**32 - 1]]), True),
    ],
)
def test_values_become_counts(tmp_path, values, sent, is_changed):
    with playing(saved(tmp_path / "a.npy", values)) as player:
        [frame] = support.run(f"dectrissrc uri={player.uri} ! {SINK}").frames
        assert ("fractions are rounded" in player.stderr.read()) == is_changed
    assert_array_equal(frame.array, sent, strict=True)


def test_a_player_without_a_client_stops_when_asked(tmp_path):
    with playing(saved(tmp_path / "a.npy", noise(4, 5))) as player:
        player.terminate()
        assert player.wait(TIMEOUT) == -signal.SIGTERM


def test_hits_are_saved_with_their_numbers(tmp_path, backend):
    h5py = pytest.importorskip("h5py")
    stack = np.ones((4, 40, 60), np.uint16)
    for frame, count in enumerate([2, 3, 0, 5]):
        for spot in range(count):
            stack[frame, 20:22, 5 + 10 * spot : 7 + 10 * spot] = 500
    stack[:, 5, 5] = 500  # too small for a spot
    options = [saved(tmp_path / "a.npy", stack), "--spots", 3, "--backend", backend]
    found = table("hits", *options, cwd=tmp_path)
    assert [list(column) for column in found.values()] == [[1, 3], [3, 5], [12, 20]]
    with h5py.File(tmp_path / "hits.h5") as file:
        assert list(file["entry/data/frame"]) == [1, 3]
    frames = support.run(f"matrixfilesrc location={tmp_path}/hits.h5 ! {SINK}").frames
    assert_array_equal([frame.array for frame in frames], stack[[1, 3]])
    assert "hits.h5 exists" in refusal("hits", *options, cwd=tmp_path)


def test_the_hits_of_the_generated_run_are_found_in_its_stream(tmp_path):
    with playing() as player:
        found = table("hits", "--source", f"dectrissrc uri={player.uri}", cwd=tmp_path)
    assert list(found["frame"]) == [3, 4, 9]


def test_the_real_frame_has_the_spots_that_dials_finds(tmp_path, data, backend):
    found = table("hits", data / "eiger4m_bslz4.h5", "--backend", backend, cwd=tmp_path)
    assert list(found["objects"]) == [3194]
    chunks = []
    for path in (data / "eiger4m_bslz4.h5", tmp_path / "hits.h5"):
        with pytest.importorskip("h5py").File(path) as file:
            chunks.append(file["entry/data/data"].id.read_direct_chunk((0, 0, 0)))
    assert chunks[0] == chunks[1]
