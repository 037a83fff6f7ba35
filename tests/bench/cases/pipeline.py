"""Whole pipelines on the GPU, beside the link that feeds them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rig import (
    Bench,
    Case,
    Ceiling,
    Row,
    at_least,
    at_most,
    bandwidth,
    duration,
    rate,
    require,
    share,
    times,
)

LARGE = "video/x-raw,format=GRAY16_LE,width=3840,height=2160,framerate=0/1"
LARGE_BYTES = 3840 * 2160 * 2
SMALL = "video/x-raw,format=GRAY8,width=640,height=480,framerate=0/1"
DECODED = "video/x-raw,format=NV12,width=3840,height=2160,framerate=0/1"
REDUCE = "cudareduce backend=cuda"
CHAIN = f"{REDUCE} ! cudablockdist backend=cuda ! cudatranspose backend=cuda"
PATHS = {
    "pool": "pinned-pool",
    "stock": "pinned-in-place",
    "wrapped": "staged",
    "cuda": "cuda-memory",
}


@dataclass(frozen=True)
class Run:
    """What the program `stream` measured."""

    seconds: float  # for a frame
    delays: list[float]


def stream(bench: Bench, elements: str, caps: str, source: str, sink: str = "records") -> Run:
    """Checks every frame, the path that they took, and how often they crossed the link."""
    bench.gpu()
    said = json.loads(bench.program("stream", elements, caps, source, sink, 0.5))
    crossings = (0 if source == "cuda" else said["sent"], said["sent"] if sink == "turned" else 0)
    require(said["path"] == PATHS[source], f"the frames took the path {said['path']}")
    require((said["uploads"], said["downloads"]) == crossings, f"crossings of the link: {said}")
    return Run(said["ns"] / said["timed"] / 1e9, [delay / 1e9 for delay in said["delays"]])


def pinned(bench: Bench, source: str, target: float) -> Iterator[Row]:
    """cudareduce from a pool, then a chain of three from the same."""
    alone = bandwidth(LARGE_BYTES, stream(bench, REDUCE, LARGE, source).seconds)
    link = bench.gpu().ceiling(Ceiling.PINNED_UPLOAD, LARGE_BYTES)
    yield Row(alone, "pinned upload", link, share(target), "cudareduce")
    chain = bandwidth(LARGE_BYTES, stream(bench, CHAIN, LARGE, source).seconds)
    detail = "cudareduce ! cudablockdist ! cudatranspose, one upload and no download"
    yield Row(chain, "cudareduce alone", alone, share(0.85), detail)


def wrapped(bench: Bench) -> Iterator[Row]:
    """The application's own memory, staged."""
    measured = bandwidth(LARGE_BYTES, stream(bench, REDUCE, LARGE, "wrapped").seconds)
    pageable = bench.gpu().ceiling(Ceiling.PAGEABLE_UPLOAD, LARGE_BYTES)
    yield Row(measured, "pageable cudaMemcpy", pageable, times(2.5))


def round_trip(bench: Bench) -> Iterator[Row]:
    """One frame in flight cannot use both directions at once, so it has no target."""
    for depth in (1, 2, 3):
        element = f"cudatranspose backend=cuda frames-in-flight={depth}"
        measured = bandwidth(
            2 * LARGE_BYTES, stream(bench, element, LARGE, "pool", "turned").seconds
        )
        link = bench.gpu().ceiling(Ceiling.TWO_WAY, LARGE_BYTES)
        target = share(0.85) if depth > 1 else None
        yield Row(measured, "two-way link", link, target, f"{depth} in flight")


def decoded(bench: Bench) -> Iterator[Row]:
    """Frames that never cross the link."""
    run = stream(bench, f"{REDUCE} metrics=stats+profiles", DECODED, "cuda")
    yield Row(rate(1, run.seconds), target=at_least(rate(25_000, 1)))


def small(bench: Bench) -> Iterator[Row]:
    """Where the cost of a frame is the host's."""
    yield Row(
        rate(1, stream(bench, REDUCE, SMALL, "pool").seconds), target=at_least(rate(25_000, 1))
    )
    median, tail = np.percentile(
        stream(bench, REDUCE, SMALL, "pool", "lone-records").delays, [50, 99]
    )
    yield Row(duration(median), target=at_most(duration(100e-6)), detail="a lone frame, median")
    yield Row(duration(tail), target=at_most(duration(300e-6)), detail="its 99th percentile")


def cases() -> Iterator[Case]:
    """3840×2160 GRAY16 unless the name says otherwise."""
    yield Case("from the pinned pool", pinned, "pool", 0.90)
    yield Case("from a stock pool", pinned, "stock", 0.85)
    yield Case("cudareduce from wrapped memory", wrapped)
    yield Case("cudatranspose to a sink that maps", round_trip)
    yield Case("NV12 in CUDA memory, stats + profiles", decoded)
    yield Case("cudareduce, 640×480 GRAY8", small)
