"""How frames reach the GPU, how often they cross the link, and that what comes out is right."""

import ctypes

import numpy as np
import pytest

import support
from support import SINK, Buffer, Pipeline, play, video_caps
from support.native import call

pytestmark = pytest.mark.gpu

FRAMES = 20
CAPS = video_caps("GRAY16_LE", 320, 240)
FRAME_BYTES = 320 * 240 * 2
CAMERA = f"videotestsrc pattern=snow num-buffers={FRAMES} ! {CAPS}"
# A tee drops the pool that is proposed, so the source makes a stock one.
STOCK_CAMERA = f"{CAMERA} ! tee"
REDUCE = "cudareduce backend=cuda"
TRANSPOSE = "cudatranspose backend=cuda"


def noise(count, shape=(240, 320), dtype=np.uint16):
    generator = np.random.default_rng(count)
    return [generator.integers(0, np.iinfo(dtype).max, shape, dtype) for _ in range(count)]


def assert_sums(frames, count=FRAMES):
    assert len(frames) == count
    for frame in frames:
        assert frame.records[-1]["sum"] == frame.array.sum(dtype=np.int64)


def crossings(*stats):
    return sum(each["uploads"] for each in stats), sum(each["downloads"] for each in stats)


@pytest.mark.parametrize("between", ["", "! queue", "! videoconvert"])
def test_a_source_draws_into_the_pinned_pool(between):
    frames, stats = play(f"{CAMERA} {between} ! {REDUCE} name=e ! {SINK}", "e")
    assert_sums(frames)
    assert stats["path"] == "pinned-pool"
    assert (stats["frames-in"], stats["frames-out"]) == (FRAMES, FRAMES)
    assert (stats["uploads"], stats["bytes-up"]) == (FRAMES, FRAMES * FRAME_BYTES)
    assert (stats["downloads"], stats["bytes-down"]) == (0, 0)
    assert 0 < stats["time-per-frame"] < 10**10


@pytest.mark.parametrize(
    "source", [STOCK_CAMERA, f"{CAMERA} ! tee name=t t. ! queue ! fakesink t."]
)
def test_recycled_memory_is_pinned_where_it_lies(source):
    """A buffer's first trip is staged, and the pool may grow at any time."""
    with Pipeline(f"{source} ! {REDUCE} name=e ! {SINK} max-buffers=1") as pipeline:
        paths = {pipeline.pull() and pipeline.get("e", "stats")["path"] for _ in range(FRAMES)}
    assert_sums(pipeline.frames)
    assert "pinned-in-place" in paths
    assert paths <= {"staged", "pinned-in-place"}


@pytest.mark.parametrize("shape", [(3, 5), (240, 320), (1200, 2001), (6000, 6001)])
def test_other_memory_is_staged(shape):
    arrays = noise(3, shape)
    with Pipeline.around(f"{REDUCE} name=e") as pipeline:
        for array in arrays:
            pipeline.push(array)
        pipeline.finish()
        assert pipeline.get("e", "stats")["path"] == "staged"
    assert [record["sum"] for record in pipeline.records] == [a.sum(dtype=np.int64) for a in arrays]


@pytest.mark.parametrize("source", [CAMERA, STOCK_CAMERA])
def test_past_the_budget_frames_are_staged(source, monkeypatch):
    monkeypatch.setenv("CUDAMATRIX_PINNED_MIB", "0")
    frames, stats = play(f"{source} ! {REDUCE} name=e ! {SINK} max-buffers=1", "e")
    assert_sums(frames)
    assert stats["path"] == "staged"


def test_the_log_names_the_path():
    log = {"GST_DEBUG": "cudamatrix:4"}
    assert '"pinned-pool"' in support.gst_launch(f"{CAMERA} ! {REDUCE} ! fakesink", env=log).stderr


def test_only_the_measured_plane_goes_up():
    source = f"videotestsrc num-buffers=1 ! {video_caps('I420', 320, 240)}"
    _, stats = play(f"{source} ! {REDUCE} name=e component=1 ! {SINK}", "e")
    assert stats["bytes-up"] == 160 * 120


@pytest.mark.parametrize("source", [CAMERA, STOCK_CAMERA])
@pytest.mark.parametrize("link", ["!", "! queue !", "! tee ! queue !"])
def test_a_chain_uploads_once_and_downloads_nothing(source, link):
    chain = [f"{REDUCE} name=a", "cudablockdist backend=cuda name=b", f"{TRANSPOSE} name=c"]
    chain += ["cudamap backend=cuda name=d modulus=1000", f"{REDUCE} name=e"]
    _, *stats = play(f"{source} ! {f' {link} '.join(chain)} ! fakesink", *"abcde")
    assert crossings(*stats) == (FRAMES, 0)
    assert [each["path"] for each in stats[1:]] == ["resident"] * 4


def test_both_branches_of_a_tee_read_the_one_upload():
    branches = f"t. ! queue ! {REDUCE} name=b ! {SINK} t. ! queue ! {REDUCE} name=c ! fakesink"
    frames, *stats = play(f"{STOCK_CAMERA} ! {REDUCE} name=a ! tee name=t {branches}", *"abc")
    assert_sums(frames)
    assert crossings(*stats) == (FRAMES, 0)


@pytest.mark.parametrize("depth", [1, 2, 5])
@pytest.mark.parametrize("options", ["", "video-direction=180 in-place=true"])
def test_a_frame_that_is_mapped_comes_down_once(depth, options):
    arrays = noise(FRAMES)
    element = f"{TRANSPOSE} name=a frames-in-flight={depth} {options}"
    with Pipeline.around(f"{element} ! {REDUCE} name=b") as pipeline:
        for array in arrays:
            pipeline.push(array)
            expected = array[::-1, ::-1] if options else array.T
            assert np.array_equal(pipeline.pull().array, expected)
        assert crossings(pipeline.get("a", "stats"), pipeline.get("b", "stats")) == (FRAMES, FRAMES)
    assert_sums(pipeline.frames)


@pytest.mark.parametrize("first", [REDUCE, f"{TRANSPOSE} video-direction=horiz"])
@pytest.mark.parametrize("source", ["", "! tee"])
def test_what_a_stock_element_writes_in_between_is_seen(first, source):
    camera = f"videotestsrc pattern=ball num-buffers={FRAMES} ! {video_caps('I420', 320, 240)}"
    writer = "videobalance brightness=0.2"
    frames, stats = play(f"{camera} {source} ! {first} ! {writer} ! {REDUCE} name=e ! {SINK}", "e")
    plain, _ = play(f"{camera} ! {writer} ! cudareduce backend=cpu name=e ! {SINK}", "e")
    assert [f.records[-1]["sum"] for f in frames] == [f.records[-1]["sum"] for f in plain]
    assert stats["uploads"] == FRAMES


def test_a_write_to_part_of_a_frame_keeps_the_rest():
    [array] = noise(1, (16, 24), np.uint8)

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
    def pen(_pad, info, _data):
        buffer = call("gst_pad_probe_info_get_buffer", "p:p", info)
        return call("gst_buffer_fill", "z:pzsz", buffer, 5, b"\xff" * 3, 3) == 3

    with Pipeline.around(f"{TRANSPOSE} name=e ! {REDUCE}") as pipeline:
        buffers = 1 << 4
        call("gst_pad_add_probe", "Q:puppp", pipeline.pad("e", "src"), buffers, pen, None, None)
        pipeline.push(array)
        [frame] = pipeline.finish()
    expected = array.T.copy()
    expected[0, 5:8] = 255
    assert np.array_equal(frame.array, expected)
    assert_sums([frame], 1)


@pytest.mark.parametrize("layout", [{"splits": (1000,)}, {"misalign": 1}])
def test_a_buffer_in_pieces_or_off_its_alignment_goes_through_a_chain(layout):
    [array] = noise(1)
    [frame] = support.process(f"{REDUCE} ! {TRANSPOSE} ! {REDUCE}", [Buffer(array, **layout)])
    assert np.array_equal(frame.array, array.T)
    assert [record["sum"] for record in frame.records] == [array.sum(dtype=np.int64)] * 2


@pytest.mark.parametrize("order", [("cuda", "cpu", "cuda"), ("cpu", "cuda", "cpu")])
def test_back_ends_mix_in_one_chain(order):
    chain = "cudatranspose backend={} ! cudatranspose backend={} ! cudareduce backend={}"
    arrays = noise(FRAMES)
    frames = support.process(chain.format(*order), arrays)
    assert_sums(frames)
    assert all(np.array_equal(f.array, a) for f, a in zip(frames, arrays, strict=True))
