"""Whole pipelines whose frames have thousands of records."""

import json
from collections.abc import Iterator

import numpy as np
from rig import (
    Bench,
    Case,
    Ceiling,
    Figure,
    Row,
    at_least,
    at_most,
    duration,
    noise,
    rate,
    require,
    require_close,
    share,
)
from rig.table import Target

from cases.pipeline import LARGE, LARGE_BYTES, stream

SQUARE = "video/x-raw,format=GRAY16_LE,width=2048,height=2048,framerate=0/1"
SQUARE_BYTES = 2048 * 2048 * 2
ONE_THREAD = "cudareduce backend=cpu n-threads=1 frames-in-flight=1"


def grid(columns: int, rows: int) -> str:
    return f'regions="t,columns={columns},rows={rows}"'


def beside_the_link(bench: Bench, seconds: float, size: int, target: Target, detail: str) -> Row:
    link = bench.gpu().ceiling(Ceiling.PINNED_UPLOAD, size)
    return Row(rate(1, seconds), "pinned upload", rate(link.value * 1e9, size), target, detail)


def regions(bench: Bench) -> Iterator[Row]:
    """Every frame's sums are added up and checked."""
    for detail, settings, target in (
        ("stats of 1,024", grid(32, 32), share(0.95)),
        ("stats of 10,000", grid(100, 100), share(0.75)),
        ("stats + moments of 10,000", grid(100, 100) + " metrics=stats+moments", share(0.60)),
        ("stats of 100,000", grid(400, 250), at_least(rate(500, 1))),
    ):
        run = stream(bench, f"cudareduce backend=cuda {settings}", SQUARE, "pool")
        yield beside_the_link(bench, run.seconds, SQUARE_BYTES, target, detail)


def check_distances(bench: Bench, element: str, side: int, previous: bool) -> None:
    """Between sets of one size, the Wasserstein distance is that of their sorted values."""
    frames = noise((2, 2160 // side * side, 3840), np.uint16)
    np.save(path := bench.folder() / "frames.npy", frames)
    line = f"matrixfilesrc location={path} ! {element} ! metricssink format=csv fields=wasserstein"
    found = np.array(bench.command("gst-launch-1.0", "-q", *line.split()).split()[1:], float)
    tiles = frames.reshape(2, side, -1, side, 3840 // side).swapaxes(2, 3).reshape(2, side**2, -1)
    tiles = np.sort(tiles).astype(np.int32)
    a, b = (tiles[1], tiles[0]) if previous else (tiles[0, :1], tiles[0, 1:])
    wanted = np.abs(a - b).mean(axis=1)
    require_close(found[: wanted.size], wanted, "wasserstein")


def distances(bench: Bench) -> Iterator[Row]:
    bench.gpu()
    for detail, side, compare, target in (
        ("all pairs of 8×8", 8, "regions", share(0.95)),
        ("all pairs of 16×16", 16, "regions", at_least(rate(500, 1))),
        ("32×32 against the previous frame", 32, "previous", share(0.90)),
    ):
        element = f"cudablockdist backend=cuda compare={compare} {grid(side, side)}"
        check_distances(bench, element, side, compare == "previous")
        run = stream(bench, element, LARGE, "pool", "rows")
        yield beside_the_link(bench, run.seconds, LARGE_BYTES, target, detail)


def on_the_cpu(bench: Bench, elements: str, sink: str, seconds: float = 0.3) -> dict:
    return json.loads(bench.program("stream", elements, SQUARE, "wrapped", sink, seconds))


def memory(bench: Bench) -> Iterator[Row]:
    """The heap's growth while every frame's results are kept."""
    said = on_the_cpu(bench, f"{ONE_THREAD} {grid(100, 100)}", "held", 0.1)
    require(said["rows"] == said["timed"] * 10_000, f"records are missing: {said}")

    def size(count: float) -> Figure:
        return Figure(count, 1 / count, f"{count:.0f} bytes")

    yield Row(size(said["heap"] / said["rows"]), target=at_most(size(200)))


def one_thread(bench: Bench) -> Iterator[Row]:
    """A share of a third is three times the time."""
    for detail, rest, sink, most in (
        ("as tables", "", "records", 3),
        ("as CSV", "! metricsenc format=csv n-threads=1", "text", 5),
    ):
        runs = [
            [on_the_cpu(bench, f"{ONE_THREAD} {grid(n, n)} {rest}", sink) for n in (10, 100)]
            for _ in range(3)
        ]
        few, many = np.median([[r["ns"] / r["timed"] / 1e9 for r in pair] for pair in runs], axis=0)
        yield Row(duration(many), "100 regions", duration(few), share(1 / most), detail)


def cases() -> Iterator[Case]:
    """uint16, and on the GPU from the pinned pool."""
    yield Case("regions of 2048²", regions)
    yield Case("block distance of a 4K grid", distances)
    yield Case("memory for a region's record", memory)
    yield Case("10,000 regions of 2048² on one CPU thread", one_thread)
