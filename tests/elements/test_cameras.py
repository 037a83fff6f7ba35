"""Frames as cameras lay them out: padded rows, mosaics, and video metas that say little."""

import ctypes as c

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support import (
    SINK,
    SOURCE,
    Buffer,
    Pipeline,
    PipelineError,
    has_element,
    measure,
    process,
    run,
)
from support.expected import assert_records, reduction
from support.layouts import HEIGHT, LAYOUTS, WIDTH, Picture
from support.native import call

METRICS = "stats+profiles"
SIZE = "width=6,height=4,framerate=0/1"
GREY, MOSAIC = f"video/x-raw,format=GRAY8,{SIZE}", f"video/x-bayer,format=rggb,{SIZE}"
MATRIX = f"application/x-matrix,type=uint8,{SIZE}"
FRAME = np.arange(1, 25, dtype=np.uint8).reshape(4, 6)


def padded(frame, stride):
    rows = frame.view(np.uint8)
    return np.pad(rows, ((0, 0), (0, stride - rows.shape[1])), constant_values=255).tobytes()


class CameraBuffer(Buffer):
    """With the video meta that v4l2src and pylonsrc attach to a mosaic: encoded, of no planes."""

    def _add_video_meta(self, buffer, caps):
        encoded = 1
        [stride] = self.strides
        layout = (caps["width"], caps["height"], int(stride > 0))
        layout += ((c.c_size_t * 4)(), (c.c_int * 4)(stride))
        call("gst_buffer_add_video_meta_full", "p:puiuuupp", buffer, 0, encoded, *layout)


def push_into(elements, buffer):
    with Pipeline(f"{SOURCE} ! {elements}") as pipeline:
        pipeline.push(buffer)
        pipeline.finish()


@pytest.fixture
def assert_read_by_all(backend, tmp_path):
    """Each element that reads frames finds `frame` in the buffer, and hands it on intact."""

    def check(buffer, frame, before="identity"):
        reduce = f"cudareduce metrics={METRICS} backend={backend}"
        for elements, expected in {
            "identity": frame,
            f"cudareduce backend={backend} ! queue": frame,
            f"cudatranspose backend={backend}": frame.T,
            f"cudatranspose video-direction=identity backend={backend}": frame,
            f"cudatranspose video-direction=horiz in-place=true backend={backend}": frame[:, ::-1],
            f"cudamap backend={backend}": frame,
            f"cudamap offset=1 type={frame.dtype} backend={backend}": frame + 1,
        }.items():
            [out] = process(f"{before} ! {elements} ! {reduce}", [buffer])
            assert_records(out.records[-1:], [reduction(expected, metrics=METRICS)], elements)
            assert "stride" not in out.caps or elements.startswith(("identity", "cudareduce"))
        plain = Buffer(np.ascontiguousarray(frame))
        for element, field in (("cudablockdist", "wasserstein"), ("cudapairdist", "drmsd")):
            pair = [buffer, plain] if before == "identity" else [buffer, buffer]
            [record] = measure(f"{before} ! {element} compare=first backend={backend}", pair)
            assert record[field] == 0
        view = "matrixview margins=false min=0 max=30"
        assert process(f"{before} ! {view}", [buffer])[0].data == process(view, [plain])[0].data
        push_into(f"{before} ! matrixfilesink location={tmp_path}/a.npy", buffer)
        assert_array_equal(np.load(tmp_path / "a.npy"), [frame])

    return check


@pytest.mark.parametrize("caps", [GREY, MOSAIC, MATRIX])
def test_padded_rows_are_refused_until_their_stride_is_stated(assert_read_by_all, caps):
    with pytest.raises(PipelineError, match=r"48 bytes, but one 6x4 frame has \d+:.*stride=12 "):
        measure("cudareduce", [Buffer(padded(FRAME, 12), caps)])
    assert_read_by_all(Buffer(padded(FRAME, 12), f"{caps},stride=12"), FRAME)


def test_a_filter_states_the_stride_for_a_source_that_does_not(assert_read_by_all):
    assert_read_by_all(Buffer(padded(FRAME, 9), GREY), FRAME, "video/x-raw,stride=9")


@pytest.mark.parametrize("element", ["matrixview ! fakesink", "matrixfilesink location={}/a.npy"])
def test_padded_rows_are_neither_drawn_nor_saved(element, tmp_path):
    with pytest.raises(PipelineError, match="stride=12 "):
        push_into(element.format(tmp_path), Buffer(padded(FRAME, 12), GREY))


@pytest.mark.parametrize(
    ("stride", "spare"), [(1024, 0), (1024, -24), (1024, 2048), (1001, 0), (1003, -3)]
)
def test_padding_is_noticed_with_a_bare_last_row_and_with_a_trailer(backend, stride, spare):
    frame = np.random.default_rng(0).integers(0, 200, (250, 1000), np.uint8)
    data = (padded(frame, stride) + bytes(4096))[: 250 * stride + spare]
    caps = "video/x-raw,format=GRAY8,width=1000,height=250"
    with pytest.raises(PipelineError, match=f"{len(data)} bytes.* 250000:.*stride={stride} "):
        measure("cudareduce", [Buffer(data, caps)])
    [record] = measure(f"cudareduce backend={backend}", [Buffer(data, f"{caps},stride={stride}")])
    assert record["sum"] == frame.sum()


def test_a_trailer_that_could_be_padding(backend):
    data = padded(FRAME, 8) + b"\xff" * 16
    with pytest.raises(PipelineError, match=r"follow the frame, add stride=8$"):
        measure("cudareduce", [Buffer(data, GREY)])
    [record] = measure(f"cudareduce backend={backend}", [Buffer(data, f"{GREY},stride=8")])
    assert record["sum"] == FRAME.sum()


@pytest.mark.parametrize(
    ("name", "strides"),
    [
        ("I420", [48, 24, 24]),
        ("NV12", [48, 48]),
        ("NV24", [48, 96]),
        ("P010_10LE", [96, 96]),
        ("YUY2", [96]),
        ("RGB", [128]),
    ],
)
def test_the_stride_of_every_plane_follows_the_first(backend, name, strides):
    picture = Picture(LAYOUTS[name], WIDTH, HEIGHT)
    *offsets, size = np.cumsum([0, *(s * len(p) for s, p in zip(strides, picture.planes))])
    data = picture.lay_out(offsets, strides, size)
    caps = LAYOUTS[name].caps.format(width=WIDTH, height=HEIGHT)
    with pytest.raises(PipelineError, match=f"stride={strides[0]} "):
        measure("cudareduce", [Buffer(data, caps)])
    for index, component in enumerate(LAYOUTS[name].components):
        reduce = f"cudareduce metrics={METRICS} component={index} backend={backend}"
        records = measure(reduce, [Buffer(data, f"{caps},stride={strides[0]}")])
        assert_records(records, [reduction(picture.component(component), metrics=METRICS)])


def test_spare_rows_that_could_lie_between_planes():
    caps = "video/x-raw,format=NV12,width=256,height=90"
    with pytest.raises(PipelineError, match="where the spare bytes lie"):
        measure("cudareduce", [Buffer(bytes(256 * 96 * 3 // 2), caps)])


@pytest.mark.parametrize("stride", ["5", "-8", "wide", "8.5"])
def test_a_stride_that_holds_no_row(stride):
    with pytest.raises(PipelineError, match="bytes that holds a row"):
        measure("cudareduce", [Buffer(bytes(32), f"{GREY},stride={stride}")])


def test_a_video_meta_goes_before_the_caps(backend):
    buffer = Buffer(padded(FRAME, 7), f"{GREY},stride=12", strides=[7])
    assert measure(f"cudareduce backend={backend}", [buffer])[0]["sum"] == FRAME.sum()


@pytest.mark.parametrize(("stride", "stated"), [(8, 0), (6, 0), (12, 12)])
def test_a_mosaic_with_a_cameras_meta(assert_read_by_all, stride, stated):
    assert_read_by_all(CameraBuffer(padded(FRAME, stride), MOSAIC, strides=[stated]), FRAME)


def test_a_cameras_meta_does_not_hide_padding():
    with pytest.raises(PipelineError, match="stride=12 "):
        measure("cudareduce", [CameraBuffer(padded(FRAME, 12), MOSAIC, strides=[0])])


@pytest.mark.parametrize(("width", "stride"), [(6, 12), (6, 16), (5, 10), (5, 12), (5, 16)])
def test_a_deep_mosaic_in_each_usual_padding(assert_read_by_all, width, stride):
    frame = FRAME[:, :width].astype(np.uint16)
    caps = f"video/x-bayer,format=grbg16le,width={width},height=4,framerate=0/1"
    assert_read_by_all(Buffer(padded(frame, stride), caps), frame)


def test_a_mosaic_of_several_paddings_has_no_trailer():
    caps = f"video/x-bayer,format=grbg16le,{SIZE}"
    with pytest.raises(PipelineError, match="where the spare bytes lie"):
        measure("cudareduce", [Buffer(bytes(12 * 4 + 19), caps)])


@pytest.fixture(scope="module")
def aravis():
    """Aravis' simulated camera. With the other interfaces off, it looks for no real one."""
    try:
        library = c.CDLL("libaravis-0.8.so.0")
    except OSError:
        pytest.skip("Aravis 0.8 is not installed")
    library.arv_get_interface_id.restype = c.c_char_p
    for index in range(library.arv_get_n_interfaces()):
        library.arv_disable_interface(library.arv_get_interface_id(index))
    library.arv_enable_interface(b"Fake")
    if not has_element("aravissrc"):
        pytest.skip("there is no aravissrc")
    return "aravissrc camera-name=Fake_1"


def ramp(corner, width, height):
    """The simulated camera's grey frame, by its first cell: each cell is a step above the last."""
    top = int(np.iinfo(corner.dtype).max)
    steps = np.add.outer(np.arange(height), np.arange(width)) * (top // 256 + 1)
    return ((steps + int(corner)) % top).astype(corner.dtype)


@pytest.mark.parametrize("width", [5, 6, 8, 131])
@pytest.mark.parametrize("name", ["GRAY8", "GRAY16_LE"])
def test_aravis_in_grey(aravis, backend, name, width):
    caps = f"video/x-raw,format={name},width={width},height=7,framerate=200/1"
    reduce = f"cudareduce metrics={METRICS} backend={backend}"
    turn = f"cudatranspose backend={backend}"
    frames = run(f"{aravis} num-buffers=3 ! {caps} ! {reduce} ! {turn} ! {SINK}").frames
    assert len(frames) == 3
    for frame in frames:
        expected = ramp(frame.array[0, 0], width, 7)
        assert_records(frame.records, [reduction(expected, metrics=METRICS)])
        assert_array_equal(frame.array, expected.T)


@pytest.mark.parametrize(
    ("pattern", "width"), [("rggb", 5), ("bggr", 6), ("grbg", 8), ("gbrg", 131)]
)
def test_aravis_in_bayer(aravis, backend, pattern, width):
    def frames_of(width, elements):
        caps = f"video/x-bayer,format={pattern},width={width},height=7,framerate=200/1"
        return run(f"{aravis} num-buffers=2 ! {caps} ! {elements} ! {SINK}").frames

    # A cell depends only on its place, so a frame with no padding shows what the others hold.
    wide = [np.frombuffer(each.data, np.uint8).reshape(7, 132) for each in frames_of(132, "queue")]
    frames = frames_of(width, f"cudareduce metrics={METRICS} backend={backend}")
    expected = [reduction(each[:, :width], metrics=METRICS) for each in wide]
    assert_records([frame.records[0] for frame in frames], expected)


def test_frames_outlast_the_reuse_of_aravis_buffers(aravis, backend):
    """aravissrc gives each buffer back to the camera as it sends the frame on."""
    caps = "video/x-raw,format=GRAY8,width=8,height=7,framerate=200/1"
    reduce = f"cudareduce metrics={METRICS} backend={backend}"
    source = f"{aravis} num-arv-buffers=4 num-buffers=8"
    hold = "queue min-threshold-buffers=8"
    frames = run(f"{source} ! {caps} ! {reduce} ! {hold} ! {SINK}").frames
    assert len(frames) == 8
    for frame in frames:
        assert_records(frame.records, [reduction(frame.array, metrics=METRICS)])
