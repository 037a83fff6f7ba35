"""Small frames, lone frames and many streams: where the host's work for each frame decides."""

import functools
import json
import os
import re
from collections.abc import Iterator

import numpy as np
from rig import (
    Bench,
    Case,
    Ceiling,
    Figure,
    Row,
    Skip,
    at_least,
    at_most,
    bandwidth,
    duration,
    in_turns,
    rate,
    require,
    share,
)
from rig.table import Target

from cases.pipeline import LARGE_BYTES, REDUCE, SMALL, stream

CHAIN = f"cudamap backend=cuda offset=1 ! {REDUCE} ! metricsenc"
SMALL_BYTES = 640 * 480


def gray16(width: int, height: int, fps: int = 0) -> str:
    """The caps."""
    return f"video/x-raw,format=GRAY16_LE,width={width},height={height},framerate={fps}/1"


def tiny(bench: Bench, elements: str, sink: str, target: int) -> Iterator[Row]:
    """Frames of a 4D-STEM camera. The median of three runs."""
    (seconds,) = in_turns(
        lambda: stream(bench, elements, gray16(96, 96), "pool", sink).seconds, rounds=3
    )
    yield Row(rate(1, seconds), target=at_least(rate(target, 1)))


def tiny_on_cpu(bench: Bench) -> Iterator[Row]:
    """The same with no GPU."""
    element = "cudareduce backend=cpu"
    said = json.loads(bench.program("stream", element, gray16(96, 96), "pool", "records", 0.5))
    yield Row(rate(said["timed"], said["ns"] / 1e9), target=at_least(rate(200_000, 1)))


def launch_rate(bench: Bench, element: str, frames: int = 40_000) -> Figure:
    """Of a whole pipeline, by gst-launch's own clock."""
    source = f"videotestsrc pattern=black num-buffers={frames} ! {gray16(96, 96, 1000)}"
    said = bench.command("gst-launch-1.0", *f"{source} ! {element} ! fakesink".split())
    return rate(frames, float(re.findall(r"after 0:00:([\d.]+)", said)[0]))


def two_cores(bench: Bench) -> Iterator[Row]:
    """The programs inherit this process's affinity."""
    cpus = os.sched_getaffinity(0)
    if len(cpus) < 2:
        raise Skip("this machine has one core")
    bench.cleanup.callback(os.sched_setaffinity, 0, cpus)
    os.sched_setaffinity(0, {min(cpus), max(cpus) - (len(cpus) > 2)})  # not one core's two threads
    identity = launch_rate(bench, "identity")
    element = "cudareduce backend=cpu"
    yield Row(launch_rate(bench, element), "identity", identity, share(0.30), "by default")
    alone = launch_rate(bench, f"{element} frames-in-flight=1")
    yield Row(alone, "identity", identity, detail="frames-in-flight=1")


def of_the_link(bench: Bench, side: int, target: float) -> Iterator[Row]:
    """Beside the link's rate for large frames."""
    seconds = stream(bench, REDUCE, gray16(side, side), "pool").seconds
    link = bench.gpu().ceiling(Ceiling.PINNED_UPLOAD, LARGE_BYTES)
    yield Row(bandwidth(2 * side * side, seconds), "pinned upload", link, share(target))


def cores(count: float) -> Figure:
    """Seconds of CPU in a second."""
    return Figure(count, 1 / count, f"{count:.2g} cores")


def streams(bench: Bench, count: int) -> Iterator[Row]:
    """In one process."""
    link = bench.gpu().ceiling(Ceiling.PINNED_UPLOAD, LARGE_BYTES)
    lines = bench.program("stream", REDUCE, gray16(1920, 1080), "pool", "records", 0.5, count)
    runs = [json.loads(line) for line in lines.splitlines()]
    require(len(runs) == count, f"{len(runs)} streams ran")
    seconds = 1 / sum(run["timed"] / run["ns"] * 1e9 for run in runs)
    yield Row(bandwidth(2 * 1920 * 1080, seconds), "pinned upload", link, share(0.90))
    used = cores(max(run["cpu_ns"] / run["ns"] for run in runs))
    yield Row(used, target=at_most(cores(3)), detail="the CPU that it uses")


def lone(bench: Bench, pause: int) -> Iterator[Row]:
    """Medians, from the push until the result arrives. A pause, in µs, lets the caches go cold."""
    bench.gpu()
    kind, options = ("lone", "") if pause else ("next", "frames-in-flight=1")
    chains = ((REDUCE, "records", 1.3), (CHAIN, "text", 2))

    def ours(elements: str, sink: str) -> float:
        elements = elements.replace("backend=cuda", f"backend=cuda {options}")
        return float(np.median(stream(bench, elements, SMALL, "pool", f"{kind}-{sink}").delays))

    bare, *delays = in_turns(
        lambda: int(bench.program("bare", SMALL_BYTES, 400, pause)) / 1e9,
        *(functools.partial(ours, elements, sink) for elements, sink, _ in chains),
        rounds=3,
    )
    for (elements, _, most), delay in zip(chains, delays, strict=True):
        target = Target("times", 1 / most, f"≥ {1 / most:.2g}×: {most:g} times as long")
        detail = " ! ".join(element.split()[0] for element in elements.split("!"))
        yield Row(duration(delay), "a bare CUDA program", duration(bare), target, detail)


def cases() -> Iterator[Case]:
    """GRAY16 from the pinned pool, unless the name says otherwise."""
    yield Case("cudareduce, 96²", tiny, REDUCE, "records", 300_000)
    yield Case("cudareduce on the CPU, 96²", tiny_on_cpu)
    yield Case("cudareduce on two cores, 96² from videotestsrc", two_cores)
    yield Case("cudamap ! cudareduce ! metricsenc, 96²", tiny, CHAIN, "text", 150_000)
    yield Case("cudareduce, 256²", of_the_link, 256, 0.70)
    yield Case("cudareduce, 512²", of_the_link, 512, 0.90)
    yield Case("one 1080p stream", streams, 1)
    yield Case("sixteen 1080p streams", streams, 16)
    yield Case("a lone 640×480 GRAY8 frame each millisecond", lone, 1000)
    yield Case("the same with no pause and frames-in-flight=1", lone, 0)
