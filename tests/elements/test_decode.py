"""matrixdecode, and the way of encoded frames through the other elements."""

import ctypes
import hashlib
import os
import resource
import struct
from pathlib import Path

import numpy as np
import pytest

from support import Buffer, Pipeline, PipelineError, Roi, measure, process
from support.encoded import PACKINGS, bslz4, chunk_of, encoded, encoded_caps, pack
from support.native import call

TYPES = ["uint8", "int16", "uint16", "float16", "uint32", "float32", "int64", "float64"]


def photons(shape=(67, 131), dtype=np.uint16, seed=0, mean=1):
    return np.random.default_rng(seed).poisson(mean, shape).astype(dtype)


def through(backend):
    """Elements whose output is their input, as the back end has decoded it."""
    turn = f"cudatranspose backend={backend}"
    return f"matrixdecode ! {turn} ! {turn}"


def assert_frames(frames, arrays):
    assert len(frames) == len(arrays)
    for frame, array in zip(frames, arrays, strict=True):
        np.testing.assert_array_equal(frame.array, array, strict=True)


@pytest.mark.parametrize("encoding", ["bslz4", "lz4"])
@pytest.mark.parametrize("block_size", [64, 8192, 20480, 1 << 30])
def test_every_type_and_size(backend, encoding, block_size):
    arrays = [photons(shape, dtype) for dtype in TYPES for shape in [(1, 5), (67, 131)]]
    arrays += [photons((400, 400), mean=mean) for mean in (0, 1e4) if block_size > 64]
    chunks = [encoded(array, encoding, block_size) for array in arrays]
    assert_frames(process(through(backend), chunks), arrays)


@pytest.mark.parametrize("depth", [1, 4])
def test_any_element_can_map_the_frames(depth):
    arrays = [photons((400, 400), seed=seed) for seed in range(12)]
    chunks = [encoded(array, "lz4", 1 << 30) for array in arrays[:9]]
    arrays[10:] = [
        photons((800, 900), seed=seed, mean=3e4).view(np.uint32) * 77777 for seed in (0, 1)
    ]
    chunks += [encoded(array, splits=(5, 1000), misalign=3) for array in arrays[9:]]
    assert_frames(process(f"matrixdecode frames-in-flight={depth}", chunks), arrays)


def test_times_and_metas_stay():
    roi = Roi("spot", 1, 2, 3, 4, 5)
    chunk = encoded(photons(), pts=7, duration=3, offset=40, offset_end=41, rois=(roi,))
    chunk.caps += ",framerate=500/1"
    (frame,) = process("matrixdecode ! cudareduce backend=cpu", [chunk])
    assert (frame.pts, frame.duration, frame.rois, frame.records[0]["frame"]) == (7, 3, [roi], 40)
    assert "framerate=(fraction)500/1" in frame.caps_text


def test_a_real_eiger_frame(backend, data):
    h5py = pytest.importorskip("h5py")
    with h5py.File(data / "eiger4m_bslz4.h5") as file:
        _, chunk = file["entry/data/data"].id.read_direct_chunk((0, 0, 0))
    caps = encoded_caps("bslz4", np.empty((2167, 2070), np.uint32))
    elements = f"{through(backend)} ! cudareduce backend={backend} valid-max=4294967294"
    (frame,) = process(elements, [chunk], caps)
    assert hashlib.sha256(frame.data).hexdigest().startswith("3cfd4e6d5b558c71")
    assert (frame.records[0]["count"], frame.records[0]["sum"]) == (4_234_388, 168_427_642)


@pytest.mark.parametrize(
    ("encoding", "packed"),
    [
        ("mono10p", "FF 07 60 2A 56"),
        ("mono12p", "BC 3A 12"),
        ("mono10packed", "FF 13 00 A9 02 56"),
        ("mono12packed", "AB 3C 12"),
        ("y10p", "FF 00 A9 56 27"),
        ("y12p", "AB 12 3C"),
    ],
)
def test_packed_pixels_by_example(backend, encoding, packed):
    pixels = [0x3FF, 0x001, 0x2A6, 0x158] if "10" in encoding else [0xABC, 0x123]
    caps = f"application/x-matrix-encoded,encoding={encoding},width={len(pixels)},height=1"
    frames = process(through(backend), [bytes.fromhex(packed)], caps)
    assert_frames(frames, [np.array([pixels], np.uint16)])


@pytest.mark.parametrize("encoding", PACKINGS)
def test_packed_rows_in_each_layout(backend, encoding):
    array = np.random.default_rng(0).integers(0, 1024, (9, 37), np.uint16)
    rows, caps = [pack(encoding, row) for row in array], encoded_caps(encoding, array)
    buffers = [
        Buffer(b"".join(rows), caps),
        Buffer(b"".join(row + bytes(-len(row) % 4) for row in rows), caps),
        Buffer(b"".join(row.ljust(100, b"\xff") for row in rows), caps + ",stride=100"),
    ]
    if encoding.startswith("mono"):
        buffers.append(Buffer(pack(encoding, array), caps))
    assert_frames(process(through(backend), buffers), [array] * len(buffers))


@pytest.mark.parametrize(
    ("fields", "size", "cause"),
    [
        ("encoding=mono12p,width=8,height=8", 95, "Frame 0 has 95 bytes"),
        ("encoding=mono12p,width=8,height=8", 128, "add their stride"),
        ("encoding=mono12p,width=8,height=8,stride=16", 96, "it has 96 bytes, but needs 124"),
        ("encoding=mono12p,width=8,height=8,stride=16", 256, "holds one frame"),
        ("encoding=mono12p,width=8,height=8,stride=11", 96, "at least the bytes of a row"),
        ("encoding=mono12p,width=8,height=8,type=uint8", 96, "the type uint16"),
        ("encoding=bslz4,width=8,height=8", 96, "need a type"),
        ("encoding=bslz4,type=uint8,width=8", 96, "need a width and a height"),
        ("type=uint8,width=8,height=8", 96, "need an encoding"),
    ],
)
def test_what_does_not_fit_is_refused(fields, size, cause):
    with pytest.raises(PipelineError, match=cause):
        process("matrixdecode", [bytes(size)], f"application/x-matrix-encoded,{fields}")


def one_block(*block):
    """For a frame of 64 bytes."""
    return chunk_of([bytes(block)], 64, 64)


LAST = (0x50, 1, 2, 3, 4, 5)
SOUND = one_block(0x1F, 7, 1, 0, 39, *LAST)
DAMAGE = {
    "empty": (b"", "it has 0 bytes"),
    "another size": (struct.pack(">Q", 1 << 60) + SOUND[8:], "but 64 are expected"),
    "no block size": (SOUND[:8] + bytes(4) + SOUND[12:], "blocks of 0 bytes"),
    "odd block size": (SOUND[:11] + b"\x3f" + SOUND[12:], "blocks of 63 bytes"),
    "cut off": (SOUND[:-1], "ends within block 0"),
    "too long": (SOUND + b"\0", "1 bytes follow"),
    "offset 0": (one_block(0x1F, 7, 0, 0, 39, *LAST), "length or offset"),
    "offset too far": (one_block(0x1F, 7, 2, 0, 39, *LAST), "length or offset"),
    "short match": (one_block(0x1F, 7, 1, 0, 38, *LAST), "length or offset"),
    "long match": (one_block(0x1F, 7, 1, 0, 255, 255, 9, *LAST), "length or offset"),
    "endless literals": (one_block(*[255] * 70), "length or offset"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_frame_is_named_and_gives_no_record(backend, damage):
    array, (chunk, cause) = np.zeros((8, 8), np.uint8), DAMAGE[damage]
    with Pipeline.around(f"matrixdecode ! cudareduce backend={backend}") as pipeline:
        for each in [SOUND, SOUND, SOUND, chunk, SOUND]:
            pipeline.push(each, encoded_caps("bslz4", array))
        with pytest.raises(PipelineError, match=f"^Frame 3 is damaged.*{cause}"):
            pipeline.finish()
    assert [record["frame"] for record in pipeline.records] == [0, 1, 2]


def test_a_damaged_frame_fails_a_stock_element():
    chunk = Buffer(DAMAGE["offset 0"][0], encoded_caps("bslz4", np.zeros((8, 8), np.uint8)))
    with Pipeline("appsrc name=source ! matrixdecode ! fakesink dump=true") as pipeline:
        pipeline.push(chunk)
        with pytest.raises(PipelineError, match=r"^Frame 0 is damaged"):
            pipeline.finish()


def test_a_write_outdates_the_encoded_bytes(backend):
    arrays = [photons(seed=seed) for seed in range(3)]
    for writer in {"cpu", backend}:
        elements = f"matrixdecode ! cudamap backend={writer} offset=2 type=uint16"
        frames = process(f"{elements} ! cudareduce backend={backend}", map(encoded, arrays))
        assert_frames(frames, [array + 2 for array in arrays])
        assert [frame.records[0]["sum"] for frame in frames] == [(a + 2).sum() for a in arrays]


def test_frames_that_a_gate_has_held_are_whole(backend):
    arrays = [photons(seed=seed, mean=1 if seed < 5 else 50) for seed in range(6)]
    gate = "metricsgate field=mean min=10 pre-frames=2"
    frames = process(f"matrixdecode ! cudareduce backend={backend} ! {gate}", map(encoded, arrays))
    assert_frames(frames, arrays[3:])


def test_it_goes_on_after_a_flush_and_a_restart(backend):
    array = photons()
    with Pipeline.around(f"matrixdecode ! cudareduce backend={backend}") as pipeline:
        for interrupt in (pipeline.flush, lambda: pipeline.set_state("ready")):
            pipeline.push(encoded(array))
            assert_frames([pipeline.pull()], [array])
            interrupt()
        pipeline.set_state("playing")
        pipeline.push(encoded(array))
        assert_frames(pipeline.finish(), [array])


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="it inflates memory")
@pytest.mark.parametrize("encoding", ["bslz4", "lz4"])
def test_memory_is_flat_while_the_chunks_vary(backend, encoding):
    block_size = 8192 if encoding == "bslz4" else 1 << 30
    chunks = [encoded(photons((400, 400), mean=3**i), encoding, block_size) for i in range(7)]
    resident = []
    with Pipeline.around(f"matrixdecode ! cudareduce backend={backend}") as pipeline:
        for chunk in chunks * 40:
            pipeline.push(chunk)
            pipeline.pull()
            pipeline.frames.clear()
            resident.append(resident_bytes())
    assert resident[-1] - resident[70] < sum(len(chunk.data) for chunk in chunks) * 10


@pytest.mark.gpu
def test_a_chain_sends_the_encoded_bytes_once():
    arrays = [photons((240, 320), seed=seed) for seed in range(8)]
    meters = "cudareduce backend=cuda name=a ! queue ! cudareduce backend=cuda name=b"
    with Pipeline.around(f"matrixdecode ! {meters}") as pipeline:
        for array in arrays:
            pipeline.push(encoded(array))
        frames = pipeline.finish()
        first, second = pipeline.get("a", "stats"), pipeline.get("b", "stats")
    assert_frames(frames, arrays)
    assert [each["sum"] for each in pipeline.records] == [a.sum() for a in arrays for _ in "ab"]
    assert first["bytes-up"] < 1.01 * sum(len(bslz4(array)) for array in arrays)
    assert (first["uploads"], first["downloads"], second["path"]) == (8, 0, "resident")


@pytest.mark.gpu
def test_upstream_is_offered_pinned_memory():
    array = photons()
    chunk, caps = bslz4(array), encoded_caps("bslz4", array)
    with Pipeline.around("matrixdecode name=d ! cudareduce backend=cuda name=r") as pipeline:
        pipeline.push(chunk, caps)
        pipeline.pull()
        assert pipeline.get("r", "stats")["path"] == "staged"
        query, allocator = call("gst_query_new_allocation", "p:pi", None, 0), ctypes.c_void_p()
        assert call("gst_pad_query", "i:pp", pipeline.pad("d", "sink"), query)
        found = ctypes.byref(allocator)
        call("gst_query_parse_nth_allocation_param", "v:pupp", query, 0, found, None)
        buffer = call("gst_buffer_new_allocate", "p:pzp", allocator, len(chunk), None)
        call("gst_buffer_fill", "z:pzpz", buffer, 0, chunk, len(chunk))
        call("gst_object_unref", "v:p", allocator)
        call("gst_mini_object_unref", "v:p", query)
        call("gst_app_src_push_buffer", "i:pp", pipeline.element("source"), buffer)
        assert pipeline.pull().records[0]["sum"] == array.sum()
        assert pipeline.get("r", "stats")["path"] == "pinned-pool"


def test_chunks_from_the_bitshuffle_library(backend):
    bitshuffle = pytest.importorskip("bitshuffle")
    array = photons((100, 333), np.int32, mean=10)
    chunk = struct.pack(">QI", array.nbytes, 8192) + bitshuffle.compress_lz4(array).tobytes()
    elements = f"matrixdecode ! cudareduce backend={backend}"
    assert measure(elements, [chunk], encoded_caps("bslz4", array))[0]["sum"] == array.sum()
