"""Block distance's worst frame of 8 MB or more, beside what CUB takes to order as many values."""

import functools
from collections.abc import Iterator

import numpy as np
from rig import Buffer, Case, Ceiling, Device, View, require, require_close
from rig.device import TYPES
from rig.regions import EVERY_VALUE, BlockdistJob, Box, Regions, result
from rig.sweep import Shape, Sweep, worst_of

from cases.blockdist import PAIR_TOTALS

COUNTED = TYPES[:4]
HISTOGRAMS = {1: Ceiling.CUB_HISTOGRAM_8, 2: Ceiling.CUB_HISTOGRAM_16}
SORTS = {2: Ceiling.CUB_SORT_16, 4: Ceiling.CUB_SORT_32, 8: Ceiling.CUB_SORT_64}


def halves(shape: Shape) -> list[Box]:
    """Across the longer side."""
    width, height = shape.width, shape.height
    if width >= height:
        return [(0, 0, width // 2, height), (width // 2, 0, width - width // 2, height)]
    return [(0, 0, width, height // 2), (0, height // 2, width, height - height // 2)]


@functools.cache
def cpu_of(sweep: Sweep) -> Device:
    """One for all shapes of a case."""
    return sweep.bench.cpu()


def check(sweep: Sweep, shape: Shape, job: BlockdistJob) -> None:
    """Against the CPU back end, since NumPy would sort for a second."""
    on_host, frames = BlockdistJob.from_buffer_copy(job), []
    size = (shape.height - 1) * shape.stride + shape.width * shape.cell
    for view in (on_host.view, on_host.earlier):
        if view.data:
            frames.append(sweep.gpu.download(Buffer(view.data, (size,), np.dtype("u1"))))
            view.data = frames[-1].ctypes.data
    sweep.gpu.run(job)
    cpu_of(sweep).run(on_host)
    got, wanted = (result(each.pairs, 1, PAIR_TOTALS) for each in (job, on_host))
    require(np.array_equal(got["counts"], wanted["counts"]), "a count is wrong")
    require_close(got["integrals"], wanted["integrals"], "a sum")


def trial(sweep: Sweep, shape: Shape) -> tuple[float, float]:
    """The frame's halves against each other, or all of it against another frame."""
    frames = 1 if (shape.width + shape.height) % 3 else 2
    boxes = halves(shape) if frames == 1 else []
    regions = Regions(sweep.bench, (shape.height, shape.width), boxes)
    views = sweep.sources.views(shape, 2 * sweep.turns(shape))
    jobs = [
        BlockdistJob(view, other if frames == 2 else View(), regions.address, EVERY_VALUE)
        for view, other in zip(views[::2], views[1::2], strict=True)
    ]
    check(sweep, shape, jobs[0])
    if shape.dtype in COUNTED:
        ceiling, size = HISTOGRAMS[shape.cell], shape.moved
    else:
        ceiling, size = SORTS[shape.cell], shape.width * shape.height * shape.cell
    return sweep.gpu.time(jobs), sweep.ceiling(ceiling, frames * size)


def cases() -> Iterator[Case]:
    """The integers of 8 and 16 bits, and the other types."""
    yield Case("block distance, counted types", worst_of, trial, "CUB histogram", COUNTED, 20, 100)
    yield Case("block distance, other types", worst_of, trial, "CUB sort", TYPES[4:], 21, 101)
