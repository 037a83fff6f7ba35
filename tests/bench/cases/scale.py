"""Time and memory at ten times the usual size, each per unit of the job, on one CPU thread."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rig import Bench, Case, Figure, Row, noise, rate, require, share

MIB = 1 << 20
CPU = "backend=cpu n-threads=1 frames-in-flight=1"

# A child inherits its parent's peak memory, so a small Python stands between.
METER = """
import os, sys
child = os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:])
_, status, usage = os.wait4(child, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Work:
    """A pipeline, the size of its job, and what a field of its first frame's records sums to."""

    source: str
    element: str
    units: int
    field: str
    total: float


def stack(folder: Path, frame: np.ndarray, count: int) -> str:
    """A source of that frame, so many times."""
    path = folder / "stack.npy"
    np.save(path, np.broadcast_to(frame, (count, *frame.shape)))
    return f"matrixfilesrc location={path}"


def frame_size(folder: Path, factor: int) -> Work:
    """A 4K frame."""
    frame = noise((2160 * factor, 3840), np.uint8)
    element = f"cudatranspose {CPU} ! cudareduce {CPU} metrics=stats+profiles"
    return Work(stack(folder, frame, 8), element, 8 * frame.size, "sum", frame.sum(dtype=float))


def regions(folder: Path, factor: int) -> Work:
    """10,000 tiles of 4×4 cells."""
    frame = noise((400 * factor, 400), np.uint16)
    element = f"cudareduce {CPU} regions=t,columns=100,rows={100 * factor}"
    return Work(stack(folder, frame, 8), element, 80_000 * factor, "sum", frame.sum(dtype=float))


def pairs(folder: Path, factor: int) -> Work:
    """10,000 pairs of regions with 64 cells."""
    count = round((20_000 * factor) ** 0.5)
    pair_count = count * (count - 1) // 2
    source = stack(folder, noise((count, 64), np.uint16), 8)
    element = f"cudablockdist {CPU} regions=t,columns=1,rows={count}"
    return Work(source, element, 8 * pair_count, "count_a", 64 * pair_count)


def coordinates(folder: Path, factor: int) -> Work:
    """A list of 500,000, read and measured."""
    frame, cells = noise((2048, 2048), np.uint16), noise((500_000 * factor, 2), np.uint16) % 2048
    (folder / "cells.txt").write_text("".join(f"{x} {y}\n" for x, y in cells.tolist()))
    element = f"cudareduce {CPU} regions=a,file={folder / 'cells.txt'}"
    total = frame[cells[:, 1], cells[:, 0]].sum(dtype=float)
    return Work(stack(folder, frame, 2), element, len(cells), "sum", total)


def bins(folder: Path, factor: int) -> Work:
    """65,536, over a small frame."""
    frame = noise((64, 64), np.uint16).astype(np.float32)
    element = f"cudareduce {CPU} metrics=histogram bins={65536 * factor}"
    return Work(stack(folder, frame, 500), element, 500 * 65536 * factor, "histogram", frame.size)


def line_length(folder: Path, factor: int) -> Work:
    """A table of 50,000 columns."""
    row = noise((1, 50_000 * factor), np.uint16)[0]
    (folder / "table.csv").write_text((",".join(map(str, row.tolist())) + "\n") * 20)
    source = f"matrixfilesrc location={folder / 'table.csv'}"
    return Work(source, f"cudareduce {CPU}", 20 * row.size, "sum", 20 * row.sum(dtype=float))


def cost(bench: Bench, pipeline: str) -> tuple[float, float]:
    """CPU seconds and peak bytes: the least of three runs."""
    words = [sys.executable, "-S", "-c", METER, "gst-launch-1.0", "-q", *pipeline.split()]
    runs = [[float(word) for word in bench.command(*words).split()] for _ in range(3)]
    seconds, size = np.min(runs, axis=0)
    return seconds, size


def figures(bench: Bench, work: Work, unit: str) -> tuple[Figure, Figure]:
    """Speed and memory, above what a pipeline takes that has no frames."""
    rest = f"! {work.element} ! metricsenc format=csv fields={work.field} ! fdsink"
    text = bench.command("gst-launch-1.0", "-q", *f"{work.source} num-buffers=1 {rest}".split())
    require(sum(map(float, text.split()[1:])) == work.total, f"the {work.field} is not NumPy's")
    idle = cost(bench, f"{work.source} num-buffers=0 ! cudareduce {CPU} ! fakesink")
    seconds, size = np.subtract(cost(bench, f"{work.source} ! {work.element} ! fakesink"), idle)
    size = max(size, MIB)
    memory = Figure(size, work.units / size, f"{size / MIB:,.0f} MiB")
    return rate(work.units / 1e6, max(seconds, 1e-3), f"M {unit}/s"), memory


def ten_times(bench: Bench, make: Callable[[Path, int], Work], unit: str) -> Iterator[Row]:
    """A share of 100% is growth in proportion to the job, and 10% is quadratic growth."""
    usual, large = (figures(bench, make(bench.folder(), factor), unit) for factor in (1, 10))
    for index, detail in enumerate(("time", "memory")):
        yield Row(large[index], "the usual size", usual[index], share(0.5), detail)


def cases() -> Iterator[Case]:
    """The cases of this area."""
    yield Case("ten 4K frames as one", ten_times, frame_size, "cells")
    yield Case("100,000 regions", ten_times, regions, "regions")
    yield Case("100,000 pairs of regions", ten_times, pairs, "pairs")
    yield Case("5,000,000 coordinates", ten_times, coordinates, "coordinates")
    yield Case("655,360 bins", ten_times, bins, "bins")
    yield Case("lines of 500,000 numbers", ten_times, line_length, "numbers")
