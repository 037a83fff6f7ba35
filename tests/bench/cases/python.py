"""The Python package, beside the libraries that its users would call instead."""

import importlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rig import (
    Bench,
    Case,
    Row,
    at_most,
    duration,
    in_turns,
    noise,
    rate,
    require,
    require_close,
    times,
    wall_seconds,
)
from rig.device import PAST_CACHE
from rig.peers import load

ON_CPU = "cudareduce backend=cpu"


def package() -> Any:
    sys.path.append(str(Path(__file__).resolve().parents[3] / "pipelines"))
    return importlib.import_module("cudamatrix")


def small_frames(_bench: Bench) -> Iterator[Row]:
    """A whole call: it makes its pipeline, and gives four columns."""
    measure, stack = package().measure, noise((4096, 128, 128), np.uint16)

    def ours(_turn: int) -> list[np.ndarray]:
        table = measure(stack, ON_CPU, progress=False)
        return [table[name] for name in ("sum", "stddev", "min", "max")]

    def numpys(_turn: int) -> list[np.ndarray]:
        """In blocks, which is faster than the stack at once."""
        ways = (np.sum, np.std, np.min, np.max)
        parts = [[way(block, (1, 2)) for way in ways] for block in np.split(stack, 512)]
        return [np.concatenate(each) for each in zip(*parts)]

    require_close(np.array(ours(0)), np.array(numpys(0)), "the statistics")
    own, peer = wall_seconds(ours), wall_seconds(numpys, least=1)
    yield Row(rate(len(stack), own), "NumPy", rate(len(stack), peer), times(5))


def many_regions(bench: Bench) -> Iterator[Row]:
    """Regions from an image of labels, as SciPy has them."""
    ndimage, cudamatrix = load("scipy.ndimage"), package()
    frame, index = noise((2048, 2048), np.uint16), np.arange(1, 10_001)
    tiles = np.arange(2048) * 100 // 2048
    labels = (tiles[:, None] * 100 + tiles + 1).astype(np.int32)
    np.save(path := bench.folder() / "labels.npy", labels)
    elements = cudamatrix.Element("cudareduce", backend="cpu", regions=f"cell,labels={path}")

    def scipys(_turn: int) -> list[np.ndarray]:
        return [way(frame, labels, index) for way in (ndimage.mean, ndimage.standard_deviation)]

    with np.errstate(invalid="ignore"), cudamatrix.Pipeline(elements) as pipeline:

        def ours(_turn: int) -> list[np.ndarray]:
            table = pipeline(frame)
            return [table["mean"], table["stddev"]]

        require_close(np.array(ours(0)), np.array(scipys(0)), "the means and deviations")
        own, peer = wall_seconds(ours), wall_seconds(scipys, least=1)
    yield Row(duration(own), "scipy.ndimage", duration(peer), times(20), "a call of a Pipeline")


def one_call(bench: Bench, backend: str) -> Iterator[Row]:
    """What a call and the reading of one value take, less the element's own time-per-frame."""
    if backend == "cuda":
        bench.gpu()
    frame = noise((480, 640), np.uint16)
    with package().Pipeline(f"cudareduce backend={backend}") as pipeline:
        require(pipeline(frame)["sum"][0] == frame.sum(), "the sum is wrong")

        def spent() -> float:
            stats = pipeline.get("cudareduce", "stats")
            return float(stats["time-per-frame"] * stats["frames-out"]) * 1e-9

        def excess() -> float:
            before = spent()
            start = time.perf_counter()
            for _ in range(100):
                pipeline(frame)["mean"][0]
            return (time.perf_counter() - start - (spent() - before)) / 100

        (seconds,) = in_turns(excess, rounds=21)
    yield Row(duration(seconds), target=at_most(duration(60e-6)), detail="above the element's time")


def cupy_array(bench: Bench, dtype: str) -> Iterator[Row]:
    """Both end with their results on the host. PyTorch has no deviation of integers."""
    bench.gpu()
    cupy, torch = load("cupy"), load("torch")
    frame = (noise((2160, 3840), np.uint16) >> 4).astype(dtype)
    arrays = [cupy.asarray(frame) for _ in range(PAST_CACHE // frame.nbytes + 1)]
    tensors = [torch.from_dlpack(each) for each in arrays]
    names = ("sum", "mean", "stddev", "min", "max", "row_sums", "col_sums")

    def torchs(turn: int) -> Any:
        tensor = tensors[turn % len(tensors)].float()
        rows, columns = tensor.sum(1), tensor.sum(0)
        deviation, mean = torch.std_mean(tensor, correction=0)
        figures = torch.stack([rows.sum(), mean, deviation, *torch.aminmax(tensor)])
        return torch.cat([figures, rows, columns]).cpu()

    with package().Pipeline("cudareduce metrics=stats+profiles backend=cuda") as pipeline:

        def ours(turn: int) -> list[np.ndarray]:
            table = pipeline(arrays[turn % len(arrays)])
            return [table[name][0] for name in names]

        exact = frame.astype(np.float64)
        wanted = [way(exact) for way in (np.sum, np.mean, np.std, np.min, np.max)]
        wanted += [exact.sum(1), exact.sum(0)]
        require_close(np.hstack(ours(0)), np.hstack(wanted), "the statistics and profiles")
        own, peer = in_turns(lambda: wall_seconds(ours, 0.03), lambda: wall_seconds(torchs, 0.03))
    yield Row(duration(own), "PyTorch", duration(peer), times(2))


def cases() -> Iterator[Case]:
    yield Case("measure() of 128² uint16, stats, CPU", small_frames)
    yield Case("10,000 regions of 2048² uint16, CPU", many_regions)
    yield Case("a Pipeline's call on 640×480 uint16, CPU", one_call, "cpu")
    yield Case("a Pipeline's call on 640×480 uint16, GPU", one_call, "cuda")
    for dtype in ("uint16", "float32"):
        yield Case(
            f"a Pipeline's call on a 4K {dtype} CuPy array, stats + profiles", cupy_array, dtype
        )
