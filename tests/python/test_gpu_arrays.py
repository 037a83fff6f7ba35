"""Arrays that lie on a GPU: CuPy's, PyTorch's, and the package's own, which need no library."""

import numpy as np
import pytest

import cudamatrix

pytestmark = pytest.mark.gpu

STACK = np.random.default_rng(7).integers(0, 200, (6, 33, 47), np.int16)
SUMS = STACK.sum((1, 2)).tolist()
PROFILES = "cudareduce metrics=stats+profiles backend=cuda"


@pytest.fixture
def on_gpu(save):
    """STACK as a DeviceArray."""
    turned = save(STACK.swapaxes(1, 2))
    stream = cudamatrix.Stream(turned, "cudatranspose backend=cuda", keep_frames=True, paused=True)
    session = stream._session
    session.want(gpu=0)
    stream.resume()
    session.wait(60)
    return stream.read().frames


def test_frames_stay_on_the_gpu(on_gpu):
    assert (type(on_gpu), on_gpu.shape) == (cudamatrix.DeviceArray, STACK.shape)
    with cudamatrix.Pipeline(f"{PROFILES} ! cudatranspose backend=cuda") as pipeline:
        assert pipeline(on_gpu)["sum"].tolist() == SUMS
        turned = pipeline.transform(on_gpu)
        stats = [pipeline.get(each, "stats") for each in ("cudareduce", "cudatranspose")]
    assert [(each["uploads"], each["downloads"]) for each in stats] == [(0, 0)] * 2
    assert (type(turned), turned.shape) == (cudamatrix.DeviceArray, (6, 47, 33))
    assert np.array_equal(cudamatrix.measure(turned, PROFILES)["row_sums"], STACK.sum(1))


def test_what_the_gpu_cannot_keep_comes_down(on_gpu):
    masked = cudamatrix.transform(on_gpu, "cudamap valid-max=100 backend=cuda")
    assert masked.tolist() == np.ma.masked_greater(STACK, 100).tolist()


def test_frames_that_were_on_the_host_go_back(on_gpu):
    held = "cudareduce backend=cuda ! metricsgate field=frame min=3 pre-frames=3"
    for elements in (held, "cudafilter filter=bin size=1 backend=cpu"):
        frames = cudamatrix.transform(on_gpu, elements)
        assert isinstance(frames, cudamatrix.DeviceArray)
        assert cudamatrix.measure(frames, PROFILES)["sum"].tolist() == SUMS


@pytest.fixture(params=["cupy", "torch"])
def library(request):
    """The module, and its ways to the GPU, back, and into a stream of its own."""
    module = pytest.importorskip(request.param)
    if request.param == "cupy":
        return module.asarray, module.asnumpy, lambda: module.cuda.Stream(non_blocking=True)
    return (
        lambda array: module.from_numpy(array).cuda(),
        lambda tensor: tensor.cpu().numpy(),
        lambda: module.cuda.stream(module.cuda.Stream()),
    )


@pytest.mark.hardware
@pytest.mark.parametrize(
    "part", [np.s_[...], np.s_[2], np.s_[::2, 1:30, 3:40], np.s_[:, :, ::3], np.s_[:0]], ids=str
)
def test_any_part_of_an_array(library, part):
    up, down, _ = library
    array, wanted = up(STACK)[part], STACK[part]
    found = cudamatrix.measure(array, PROFILES)["row_sums"]
    assert found.ravel().tolist() == wanted.sum(-1).ravel().tolist()
    for elements, result in (("cudatranspose", wanted.swapaxes(-1, -2)), ("cudareduce", wanted)):
        made = cudamatrix.transform(array, elements)
        assert made.shape == result.shape
        assert not wanted.size or (type(made) is type(array) and np.array_equal(down(made), result))


@pytest.mark.hardware
def test_work_that_is_still_queued_comes_first(library):
    up, _, own_stream = library
    with cudamatrix.Pipeline(PROFILES) as pipeline, own_stream():
        frame = up(np.zeros((4096, 4096), np.int32))
        for turn in range(1, 4):
            for _ in range(100):
                frame += 1
            assert pipeline(frame)["sum"].tolist() == [100 * turn * 4096**2]


@pytest.mark.hardware
def test_an_array_may_be_overwritten_between_calls(library):
    up, _, _ = library
    frame, held = up(STACK[0]), "metricsgate field=frame min=5 pre-frames=5"
    with cudamatrix.Pipeline(f"cudablockdist compare=previous ! cudareduce ! {held}") as pipeline:
        for each in STACK:
            frame[...] = up(each)
            table = pipeline(frame)
    assert table.of("cudareduce")["sum"].tolist() == SUMS
    ordered = np.sort(STACK.reshape(6, -1))
    distances = abs(np.diff(ordered, axis=0)).mean(1)
    assert table.of("cudablockdist")["wasserstein"] == pytest.approx(distances)


@pytest.mark.hardware
def test_pytorch_on_the_host_and_its_other_types():
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(STACK)
    assert cudamatrix.measure(tensor.pin_memory())["sum"].tolist() == SUMS
    assert (
        cudamatrix.measure(tensor.cuda() > 99)["sum"].tolist() == (STACK > 99).sum((1, 2)).tolist()
    )
    with pytest.raises(TypeError, match="bfloat16"):
        cudamatrix.measure(tensor.cuda().bfloat16())
