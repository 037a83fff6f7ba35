"""Distances between the value distributions of regions of frames on the device."""

import itertools
import math
from collections.abc import Iterator, Sequence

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
    share,
    times,
    torch_seconds,
)
from rig.inputs import Array
from rig.regions import EVERY_VALUE, BlockdistJob, Box, Regions, grid, result
from rig.scenes import CONTENTS, UHD, scene

PAIR_TOTALS = np.dtype([("counts", "i8", 2), ("integrals", "f8", 3)])
LARGE = ((0, 0, 1024, 1024), (1024, 0, 1024, 1024))
SMALL = ((10, 20, 98, 87), (300, 200, 76, 65))


def integrals(a: Array, b: Array) -> list[float]:
    """Those of F(1 - G) + G(1 - F), |F - G| and (F - G)², for two samples' distributions."""
    a, b = (np.sort(values.astype(np.float64)) for values in (a, b))
    places = np.union1d(a, b)
    f, g = (values.searchsorted(places[:-1], "right") / values.size for values in (a, b))
    return [
        term @ np.diff(places) for term in (f * (1 - g) + g * (1 - f), abs(f - g), (f - g) ** 2)
    ]


def check_pairs(job: BlockdistJob, pairs: Sequence[tuple[Array, Array]]) -> None:
    """Some sixteen of them."""
    checked = slice(None, None, -(len(pairs) // 16 + 1))
    totals = result(job.pairs, len(pairs), PAIR_TOTALS)
    for got, pair in zip(totals[checked], pairs[checked], strict=True):
        a, b = (values[np.isfinite(values)] for values in pair)
        require(got["counts"].tolist() == [a.size, b.size], "a count is wrong")
        in_units = np.frexp(a.size * b.size)[0]  # the pairs, times cm_blockdist_unit()
        require_close(got["integrals"] / in_units ** np.array([1, 1, 2]), integrals(a, b), "a sum")


def checked_pairs(
    bench: Bench, device: Device, frame: Array, boxes: Sequence[Box]
) -> list[BlockdistJob]:
    """Jobs that take turns, once the first has been checked."""
    regions = Regions(bench, frame.shape, boxes)
    fields = {"regions": regions.address, "valid": EVERY_VALUE}
    jobs = [BlockdistJob(copy.view, **fields) for copy in device.upload(frame)]
    device.run(jobs[0])
    check_pairs(jobs[0], list(itertools.combinations(regions.values(frame), 2)))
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


def awkward_floats(bench: Bench) -> Iterator[Row]:
    """No content may take twice as long as noise."""
    usual, random = noise((1024, 2048), np.float32), np.random.default_rng(0)
    contents = {
        "constant": np.ones_like(usual),
        "few values": random.poisson(3, usual.shape) + 1,
        "a ramp": np.arange(usual.size).reshape(usual.shape),
        "tight clusters": np.rint(usual * 10) * random.normal(1, 1e-6, usual.shape),
        "sixty octaves": np.exp2(usual * 0.03),
        "nine in ten NaN": np.where(usual > 800, usual, np.nan),
    }
    on_noise = time_pairs(bench, usual, LARGE)
    for content, frame in contents.items():
        ours = time_pairs(bench, frame.astype(np.float32), LARGE)
        yield Row(ours, "noise", on_noise, share(0.5), content)


def all_pairs(bench: Bench, dtype: str, count: int, most: float) -> Iterator[Row]:
    """Each tile of a grid against each other."""
    ours = time_pairs(bench, noise(UHD, dtype), grid(UHD, count))
    yield Row(ours, target=at_most(duration(most)))


def with_previous(bench: Bench, content: str, count: int, most: float | None) -> Iterator[Row]:
    """Each tile of a grid against itself in another frame."""
    gpu, regions = bench.gpu(), Regions(bench, UHD, grid(UHD, count))
    frame = scene(content, UHD)
    earlier = np.roll(frame, (100, 200), (0, 1))
    copies = zip(gpu.upload(frame), gpu.upload(earlier), strict=True)
    jobs = [BlockdistJob(a.view, b.view, regions.address, EVERY_VALUE) for a, b in copies]
    gpu.run(jobs[0])
    check_pairs(jobs[0], list(zip(regions.values(frame), regions.values(earlier), strict=True)))
    yield Row(duration(gpu.time(jobs)), target=at_most(duration(most)) if most else None)


def cases() -> Iterator[Case]:
    """One pair, and then many."""
    for content in CONTENTS:
        yield Case(f"block distance, 2 × 2²⁰ uint16, {content}", narrow_pair, content)
    yield Case("block distance, 2 × 2²⁰ float32", float_pair, LARGE, 4)
    yield Case("block distance, 2 × 2²⁰ float32, other contents", awkward_floats)
    yield Case("block distance, 8,526 and 4,940 float32", float_pair, SMALL, 4)
    for dtype, count, most in (("uint16", 8, 250e-6), ("uint16", 16, 1.7e-3), ("float32", 8, 1e-3)):
        pairs = f"{math.comb(count**2, 2):,} pairs of the {count}×{count} grid"
        yield Case(f"block distance, {pairs}, 4K {dtype}", all_pairs, dtype, count, most)
    for content, count in (("noise", 16), *((content, 32) for content in CONTENTS)):
        name = f"block distance to the previous frame, {count}×{count} grid, 4K uint16, {content}"
        yield Case(name, with_previous, content, count, 250e-6 if count == 32 else None)
