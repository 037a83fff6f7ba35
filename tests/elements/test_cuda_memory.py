"""GStreamer's own CUDA memory, from its uploader and its decoder."""

import ctypes as c

import numpy as np
import pytest

import support
from support import SINK, Pipeline, play, video_caps
from support.native import GstMapInfo, call, unref

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.hardware,
    pytest.mark.skipif(not support.has_element("cudaupload"), reason="there is no cudaupload"),
]

IN_CUDA = "video/x-raw(memory:CUDAMemory)"
DOWNLOAD = "cudadownload ! video/x-raw"
SIZE_OF_MEMORY = 112  # a GstMemory, which a GstCudaMemory follows with its context
METRICS = "metrics=stats+profiles+histogram"


def assert_same_records(frames, expected):
    assert len(frames) == len(expected) > 0
    for frame, other in zip(frames, expected, strict=True):
        for record, wanted in zip(frame.records, other.records, strict=True):
            np.testing.assert_equal({**record, "element": ""}, {**wanted, "element": ""})


def assert_stayed_on_the_device(*stats):
    for each in stats:
        assert (each["path"], each["uploads"], each["downloads"]) == ("cuda-memory", 0, 0)


def camera(name, width, height):
    return f"videotestsrc horizontal-speed=3 num-buffers=4 ! {video_caps(name, width, height)}"


def every_component(backend):
    return " ! ".join(f"cudareduce backend={backend} component={c} {METRICS}" for c in range(3))


@pytest.mark.parametrize("size", [(64, 48), (322, 242), (67, 45)])
@pytest.mark.parametrize(
    "name", ["NV12", "I420", "Y444", "P010_10LE", "YUY2", "RGB", "BGRA", "GBR"]
)
def test_it_is_read_where_it_lies(name, size):
    if name == "YUY2":  # cudaupload leaves out the last V of an odd row
        size = (size[0] // 2 * 2, size[1])
    source = f"{camera(name, *size)} ! cudaupload ! {IN_CUDA}"
    frames, stats = play(f"{source} ! {every_component('cuda')} name=e ! {DOWNLOAD} ! {SINK}", "e")
    [expected] = play(f"{source} ! {DOWNLOAD} ! {every_component('cpu')} ! {SINK}")
    assert_same_records(frames, expected)
    assert_stayed_on_the_device(stats)


@pytest.mark.parametrize("options", ["", "video-direction=90r", "in-place=true"])
@pytest.mark.parametrize("size", [(64, 64), (322, 242)])
@pytest.mark.parametrize("name", ["NV12", "I420", "RGBA"])
def test_cudatranspose_delivers_it(name, size, options):
    source = camera(name, *size)
    turned = f"cudaupload ! {IN_CUDA} ! cudatranspose name=e {options} ! {IN_CUDA} ! {DOWNLOAD}"
    frames, stats = play(f"{source} ! {turned} ! {every_component('cpu')} ! {SINK}", "e")
    flip = f"videoflip video-direction={'90r' if '90r' in options else 'ul-lr'}"
    [expected] = play(f"{source} ! {flip} ! {every_component('cpu')} ! {SINK}")
    assert_same_records(frames, expected)
    assert_stayed_on_the_device(stats)


@pytest.mark.parametrize("element", ["cudatranspose", "cudamap offset=1"])
def test_it_leaves_as_system_memory_where_downstream_asks(element, backend):
    source, to_host = camera("NV12", 322, 242), "video/x-raw;application/x-matrix"
    measure = f"cudareduce backend=cpu {METRICS} ! {SINK}"
    upload = f"cudaupload ! {IN_CUDA}"
    [frames] = play(f"{source} ! {upload} ! {element} backend={backend} ! {to_host} ! {measure}")
    [expected] = play(f"{source} ! {element} backend=cpu ! {measure}")
    assert_same_records(frames, expected)


def test_one_context_serves_the_pipeline():
    source = f"{camera('NV12', 64, 48)} ! cudareduce ! cudaupload ! {IN_CUDA}"
    pipeline = support.run(f"{source} ! cudatranspose ! cudareduce ! fakesink")
    assert len([m for m in pipeline.messages if m.type == "have-context"]) == 1


def test_a_frame_from_another_context_is_followed_there():
    source = camera("NV12", 64, 48)
    compare = "cudablockdist compare=first"
    with (
        Pipeline(f"{source} ! cudaupload ! {IN_CUDA} ! {SINK}") as uploader,
        Pipeline.around(f"{compare} backend=cuda name=e") as pipeline,
    ):
        [plain] = play(f"{source} ! {SINK}")
        pipeline.push(plain[0].data, plain[0].caps_text)
        uploader.pull()
        for _ in plain[1:]:
            sample = call("gst_app_sink_try_pull_sample", "p:pQ", uploader.element("sink"), 10**10)
            call("gst_app_src_push_sample", "i:pp", pipeline.element("source"), sample)
            unref(sample)
        frames = pipeline.finish()
        assert pipeline.get("e", "stats")["path"] == "cuda-memory"
    [expected] = play(f"{source} ! {compare} backend=cpu ! {SINK}")
    distances = [[r["wasserstein"] for f in each for r in f.records] for each in (frames, expected)]
    assert distances[0] == pytest.approx(distances[1], rel=1e-9)
    assert len(distances[0]) == 3


@pytest.mark.skipif(not support.has_element("nvvp8dec"), reason="there is no nvvp8dec")
def test_decoded_frames_never_leave_the_gpu(data):
    source = f"filesrc location={support.quote(data / 'flower.webm')} ! matroskademux ! nvvp8dec"
    chain = "cudatranspose backend={0} name=a ! cudareduce backend={0} name=b {1}"
    on_gpu = f"{IN_CUDA} ! {chain.format('cuda', METRICS)} ! {IN_CUDA} ! {DOWNLOAD}"
    frames, *stats = play(f"{source} ! {on_gpu} ! {SINK}", "a", "b")
    [expected] = play(
        f"{source} ! {IN_CUDA} ! {DOWNLOAD} ! {chain.format('cpu', METRICS)} ! {SINK}"
    )
    assert len(frames) == 150
    assert_same_records(frames, expected)
    assert_stayed_on_the_device(*stats)


def pool_with_a_stream(library, caps):
    """An active pool of CUDA memory, with its CUcontext and its CUstream."""

    def make(name, *arguments):
        function = getattr(library, f"gst_cuda_{name}")
        function.restype = c.c_void_p
        return c.c_void_p(function(*arguments))

    assert library.gst_cuda_load_library()
    library.gst_cuda_memory_init_once()
    context = make("context_new", 0)
    stream, pool = make("stream_new", context), make("buffer_pool_new", context)
    config = c.c_void_p(call("gst_buffer_pool_get_config", "p:p", pool))
    call("gst_buffer_pool_config_set_params", "v:ppuuu", config, caps, 1, 0, 0)
    library.gst_buffer_pool_config_set_cuda_stream(config, stream)
    assert call("gst_buffer_pool_set_config", "i:pp", pool, config)
    assert call("gst_buffer_pool_set_active", "i:pi", pool, 1)
    return pool, make("context_get_handle", context), make("stream_get_handle", stream)


@pytest.mark.skipif(support.version() < (1, 24), reason="CUDA memory has no stream before 1.24")
@pytest.mark.parametrize("elements", ["cudareduce", "cudatranspose ! cudareduce"])
def test_work_that_is_still_queued_on_the_memory_is_waited_for(elements):
    """Each frame is filled only a tenth of a second after it has been pushed."""
    driver, library = c.CDLL("libcuda.so.1"), c.CDLL("libgstcuda-1.0.so.0")
    text = f"{IN_CUDA},format=NV12,width=64,height=48,framerate=30/1"
    caps = call("gst_caps_from_string", "p:s", text)
    pool, context, stream = pool_with_a_stream(library, caps)
    with Pipeline.around(f"{elements} ! {DOWNLOAD}") as pipeline:
        call("gst_app_src_set_caps", "v:pp", pipeline.element("source"), caps)
        for level in range(1, 5):
            buffer, mapped, write_on_device = c.c_void_p(), GstMapInfo(), 2 | 1 << 17
            call("gst_buffer_pool_acquire_buffer", "i:ppp", pool, c.byref(buffer), None)
            assert call("gst_buffer_map", "i:ppu", buffer, c.byref(mapped), write_on_device)
            data, size = c.c_void_p(mapped.data), c.c_size_t(mapped.size)
            assert driver.cuCtxPushCurrent_v2(context) == 0
            assert driver.cuLaunchHostFunc(stream, c.CDLL(None).usleep, c.c_void_p(100_000)) == 0
            assert driver.cuMemsetD8Async(data, level, size, stream) == 0
            assert driver.cuCtxPopCurrent_v2(c.byref(c.c_void_p())) == 0
            call("gst_buffer_unmap", "v:pp", buffer, c.byref(mapped))
            call("gst_app_src_push_buffer", "i:pp", pipeline.element("source"), buffer)
            assert pipeline.pull().records[0]["sum"] == level * 64 * 48


@pytest.mark.skipif(support.version() < (1, 24), reason="readers wait for their work before 1.24")
def test_an_output_is_not_written_again_while_it_is_still_being_read():
    """As cudaconvert does, the reader lets go of each frame once its work is queued."""
    driver, library = c.CDLL("libcuda.so.1"), c.CDLL("libgstcuda-1.0.so.0")
    library.gst_cuda_stream_new.restype = library.gst_cuda_stream_get_handle.restype = c.c_void_p
    library.gst_cuda_context_get_handle.restype = c.c_void_p
    levels, addresses, stream, seen = [10, 20, 30, 40], [], None, c.c_void_p()
    with Pipeline.around(f"cudaupload ! {IN_CUDA} ! cudatranspose ! {IN_CUDA}") as pipeline:
        for index, level in enumerate(levels):
            pipeline.push(bytes([level]) * (64 * 48 * 4), video_caps("RGBA", 64, 48))
            sample = call("gst_app_sink_try_pull_sample", "p:pQ", pipeline.element("sink"), 10**10)
            buffer, mapped = call("gst_sample_get_buffer", "p:p", sample), GstMapInfo()
            assert call("gst_buffer_map", "i:ppu", buffer, c.byref(mapped), 1 | 1 << 17)
            context = c.c_void_p.from_address(mapped.memory + SIZE_OF_MEMORY)
            handle = c.c_void_p(library.gst_cuda_context_get_handle(context))
            assert driver.cuCtxPushCurrent_v2(handle) == 0
            if not stream:
                owner = c.c_void_p(library.gst_cuda_stream_new(context))
                stream = c.c_void_p(library.gst_cuda_stream_get_handle(owner))
                assert driver.cuMemAllocHost_v2(c.byref(seen), c.c_size_t(len(levels))) == 0
            copy = (c.c_void_p(seen.value + index), c.c_void_p(mapped.data), c.c_size_t(1))
            assert driver.cuLaunchHostFunc(stream, c.CDLL(None).usleep, c.c_void_p(100_000)) == 0
            assert driver.cuMemcpyDtoHAsync_v2(*copy, stream) == 0
            assert driver.cuCtxPopCurrent_v2(c.byref(c.c_void_p())) == 0
            addresses.append(mapped.data)
            call("gst_buffer_unmap", "v:pp", buffer, c.byref(mapped))
            unref(sample)
        assert driver.cuStreamSynchronize(stream) == 0
        assert list(c.string_at(seen, len(levels))) == levels
    assert len(set(addresses)) < len(levels)
