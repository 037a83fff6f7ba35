"""Distances between the value distributions of regions of frames on the device."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from rig import (
    Bench,
    Case,
    Device,
    Figure,
    Row,
    at_most,
    duration,
    noise,
    require,
    require_close,
    times,
    torch_seconds,
)
from rig.inputs import Array
from rig.regions import EVERY_VALUE, BlockdistJob, Box, Regions, grid, result
from rig.scenes import CONTENTS, UHD, scene

PAIR_TOTALS = np.dtype([("counts", "i8", 2), ("integrals", "f8", 3)])
LARGE = ((0, 0, 1024, 1024), (1024, 0, 1024, 1024))
SMALL = ((10, 20, 98, 87), (300, 200, 76, 65))


def mean_abs_diff(a: Array, b: Array) -> Any:
    """From sorted float64 values: each of a's lies above a run of b's."""
    sums, below = np.append(0, b.cumsum()), b.searchsorted(a)
    return ((2 * below - b.size) * a + sums[-1] - 2 * sums[below]).sum() / (a.size * b.size)


def checked_pairs(
    bench: Bench, device: Device, frame: Array, boxes: Sequence[Box]
) -> list[BlockdistJob]:
    """Jobs that take turns, once the first has given some sixteen of the pairs right."""
    regions = Regions(bench, frame.shape, boxes)
    fields = {"regions": regions.address, "valid": EVERY_VALUE}
    jobs = [BlockdistJob(copy.view, **fields) for copy in device.upload(frame)]
    device.run(jobs[0])
    pairs = list(itertools.combinations(regions.values(frame), 2))
    checked = slice(None, None, -(len(pairs) // 16 + 1))
    totals = result(jobs[0].pairs, len(pairs), PAIR_TOTALS)
    for got, pair in zip(totals[checked], pairs[checked], strict=True):
        a, b = (np.sort(values.astype(np.float64)) for values in pair)
        require(got["counts"].tolist() == [a.size, b.size], "a count is wrong")
        in_units = np.frexp(a.size * b.size)[0]  # the pairs, times cm_blockdist_unit()
        require_close(got["integrals"][0] / in_units, mean_abs_diff(a, b), "mean_abs_diff")
    return jobs


def time_pairs(bench: Bench, frame: Array, boxes: Sequence[Box]) -> Figure:
    """All pairs, on the GPU."""
    gpu = bench.gpu()
    return duration(gpu.time(checked_pairs(bench, gpu, frame, boxes)))


def time_torch(bench: Bench, frame: Array, boxes: Sequence[Box]) -> Figure | None:
    """One sort, a cumulative sum and a search, on regions that are already gathered as floats."""
    torch = bench.torch()
    if torch is None:
        return None
    regions = Regions(bench, frame.shape, boxes).values(frame)
    a, b = (torch.from_numpy(values.astype(np.float32)).cuda() for values in regions)
    sums = torch.zeros(len(b) + 1, dtype=torch.float64, device="cuda")

    def peer(_: int) -> object:
        ordered = b.sort()[0]
        torch.cumsum(ordered, 0, dtype=torch.float64, out=sums[1:])
        below = torch.searchsorted(ordered, a)
        return ((2 * below - len(b)) * a.double() - 2 * sums[below]).mean() + sums[-1]

    return duration(torch_seconds(peer))


def narrow_pair(bench: Bench, content: str) -> Iterator[Row]:
    """On any content, the peer has noise."""
    ours = time_pairs(bench, scene(content, (1024, 2048)), LARGE)
    yield Row(ours, "PyTorch", time_torch(bench, scene("noise", (1024, 2048)), LARGE), times(8))


def float_pair(bench: Bench, boxes: Sequence[Box], target: float) -> Iterator[Row]:
    """Two regions of float32 noise."""
    frame = noise((1024, 2048), np.float32)
    ours = time_pairs(bench, frame, boxes)
    yield Row(ours, "PyTorch", time_torch(bench, frame, boxes), times(target))


def all_pairs(bench: Bench, dtype: str, most: float | None) -> Iterator[Row]:
    """Each tile of a grid against each other."""
    ours = time_pairs(bench, noise(UHD, dtype), grid(UHD, 8))
    yield Row(ours, target=at_most(duration(most)) if most else None)


def cases() -> Iterator[Case]:
    """One pair, and then many."""
    for content in CONTENTS:
        yield Case(f"block distance, 2 × 2²⁰ uint16, {content}", narrow_pair, content)
    yield Case("block distance, 2 × 2²⁰ float32", float_pair, LARGE, 2)
    yield Case("block distance, 8,526 and 4,940 float32", float_pair, SMALL, 4)
    for dtype, most in (("uint16", 1e-3), ("float32", None)):
        yield Case(
            f"block distance, 2,016 pairs of an 8×8 grid, 4K {dtype}", all_pairs, dtype, most
        )
