"""What leaves a pipeline: text and pictures, by one thread's CPU time unless it is the pool's."""

import csv
import json
import time
from collections.abc import Iterator

import numpy as np
from rig import Bench, Case, Row, at_least, noise, rate, require, require_close, wall_seconds

RECORDS, PICTURES = 100_000, 40
SIDE, TABLES = 100, 200  # of a grid of regions
VIEW = (1920, 1080)
FIGURES = "metrics=stats+profiles+moments+histogram"
REGIONS = "all,columns=1,rows=1; a,x=99,y=99,width=200,height=150; b,x=350,y=200,width=99,height=99"


def replay(
    bench: Bench, stack: np.ndarray, measuring: str, elements: str, count: int
) -> tuple[float, bytes]:
    """The seconds for `count` frames, and what came out for the stack."""
    folder = bench.folder()
    np.save(folder / "stack.npy", stack)
    source = f"matrixfilesrc location={folder}/stack.npy ! cudareduce backend=cpu {measuring}"
    seconds = float(bench.program("replay", source, elements, count, folder / "out"))
    return seconds, (folder / "out").read_bytes()


def text(bench: Bench, kind: str) -> Iterator[Row]:
    """One `stats` record a frame, which leaves each line the whole cost of a buffer."""
    stack = noise((2000, 8, 8), np.float32)
    seconds, output = replay(bench, stack, "", f"metricsenc format={kind}", RECORDS)
    lines = output.decode().splitlines()
    records = list(csv.DictReader(lines)) if kind == "csv" else list(map(json.loads, lines))
    require_close([float(r["stddev"]) for r in records], stack.std((1, 2), np.float64), "stddev")
    peer = None
    if kind == "jsonl":
        start = time.thread_time()
        for record in records * 5:
            json.dumps(record)
        peer = rate(5 * len(records), time.thread_time() - start, "records/s")
    target = at_least(rate(200_000, 1, "records/s"))
    yield Row(rate(RECORDS, seconds, "records/s"), "Python's json" if peer else "", peer, target)


def many_rows(bench: Bench, kind: str, dtype: str, threads: int) -> Iterator[Row]:
    """The pool is timed by the wall clock, less that of a run that encodes nothing more."""
    stack = noise((4, 20 * SIDE, 20 * SIDE), dtype)
    grid = f"regions=t,columns={SIDE},rows={SIDE}"
    encoder = f"metricsenc format={kind} n-threads={threads}"
    seconds, output = replay(bench, stack, grid, encoder, TABLES)
    lines = output.decode().splitlines()
    records = csv.DictReader(lines) if kind == "csv" else map(json.loads, lines)
    expected = stack.reshape(-1, 20, SIDE, 20).std((1, 3), np.float64).ravel()
    require_close([float(record["stddev"]) for record in records], expected, "stddev")
    count = TABLES if threads == 1 else 10 * TABLES
    if threads != 1:
        busy = wall_seconds(lambda _: replay(bench, stack[:1], grid, encoder, count))
        seconds = busy - wall_seconds(lambda _: replay(bench, stack[:1], grid, encoder, 0))
    target = at_least(rate(2 if threads == 1 else 8, 1, "M rows/s")) if kind == "csv" else None
    yield Row(rate(count * SIDE**2 / 1e6, seconds, "M rows/s"), target=target)


def pictures(bench: Bench, width: int, height: int, dtype: str, measured: bool) -> Iterator[Row]:
    """Noise is the worst frame: its profiles swing from edge to edge of their plots."""
    stack = noise((4, height, width), dtype)
    stack[:, : height // 8] = stack.max()
    measuring = f'{FIGURES} regions="{REGIONS}"' if measured else ""
    caps = "video/x-raw,format=BGRx,width={},height={}".format(*VIEW)
    view = "matrixview field=mean" if measured else "matrixview"
    seconds, output = replay(bench, stack, measuring, f"{view} ! {caps}", PICTURES)
    pixels = np.frombuffer(output, np.uint8).reshape(len(stack), *VIEW[::-1], 4)[-1, ..., :3]
    brightest = (pixels == (0x25, 0xE7, 0xFD)).all(axis=2).sum()
    require(brightest > 0.02 * VIEW[0] * VIEW[1], "the frame's bright band is not in the picture")
    yield Row(rate(PICTURES, seconds), target=at_least(rate(60, 1)) if width <= VIEW[0] else None)


def cases() -> Iterator[Case]:
    for kind in ("jsonl", "csv"):
        yield Case(f"metricsenc {kind}, stats", text, kind)
    for kind, dtype, threads in [
        ("csv", "uint16", 1),
        ("csv", "float32", 1),
        ("jsonl", "uint16", 1),
        ("csv", "uint16", 0),
    ]:
        where = "one thread" if threads else "the pool"
        name = f"metricsenc {kind}, stats of 10,000 regions of {dtype}, on {where}"
        yield Case(name, many_rows, kind, dtype, threads)
    for width, height, dtype, measured in [
        (640, 480, "uint16", True),
        (1920, 1080, "uint16", False),
        (1920, 1080, "uint16", True),
        (1920, 1080, "float32", True),
        (3840, 2160, "uint16", True),
    ]:
        panels = ", every panel" if measured else ""
        name = f"matrixview 1920×1080 of {width}×{height} {dtype}{panels}"
        yield Case(name, pictures, width, height, dtype, measured)
