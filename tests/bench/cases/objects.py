"""Finding and measuring objects, beside CuPy on the GPU and OpenCV on the CPU."""

import ctypes
import functools
import json
import math
import shlex
from collections.abc import Callable, Iterator
from ctypes import c_bool, c_double, c_int, c_int64, c_void_p
from datetime import datetime
from typing import Any

import numpy as np
from rig import (
    Bench,
    Case,
    Device,
    Figure,
    Job,
    Row,
    View,
    at_least,
    at_most,
    duration,
    in_bands,
    rate,
    require,
    share,
    times,
    uniform,
    wall_seconds,
)
from rig.encoded import EIGER_16M, bslz4, photons, play
from rig.inputs import Array
from rig.peers import load, optional
from rig.scenes import UHD

from cases.chunked import write_chunks
from cases.cpu import as_array, beside_peer

LEVEL = 50
HIT_FINDER = "cudaobjects method=dispersion min-count=3"
GATE = 'metricsgate condition="objects >= 20"'
THRESHOLD, OTSU, DISPERSION = range(3)
# What is checked of a CmObject.
OBJECT = np.dtype(
    {"names": ["sum", "count"], "formats": ["i8", "i8"], "offsets": [0, 232], "itemsize": 256}
)


class ObjectsJob(Job):
    """CmObjectsJob, with its test and its summary."""

    operation = "objects"
    _fields_ = (
        ("view", View),
        ("mask", View),
        ("valid_min", c_double),
        ("valid_max", c_double),
        ("method", c_int),
        ("threshold", c_double),
        ("window", c_int),
        *((name, c_double) for name in ("sigma_background", "sigma_strong", "gain")),
        ("min_count", c_int64),
        ("max_count", c_int64),
        *((name, c_bool) for name in ("dark", "diagonal", "exclude_edges", "lists", "weighs")),
        ("n_objects", c_int64),
        ("foreground", c_int64),
        ("level", c_double),
        ("objects", c_void_p),
    )


def ndimage() -> Any:
    """The reference."""
    return load("scipy.ndimage")


@functools.cache
def spots() -> Array:
    """2,000 spots of some 20 cells, on a photon in each cell."""
    frame = photons(1)
    spot = 400 * np.exp(-np.add.outer(*[np.arange(-4, 5) ** 2] * 2) / 3)
    random = np.random.default_rng(0)
    for y, x in random.integers(0, np.subtract(EIGER_16M, 9), (2000, 2)):
        frame[y : y + 9, x : x + 9] += random.poisson(spot).astype(np.uint16)
    return frame


def lit(marks: Array) -> Array:
    """Noise from 3,000 in these cells, and below LEVEL in the rest."""
    noise = uniform(marks.shape, np.uint16, 0, LEVEL)
    return np.where(marks, 3000 + 20 * noise, noise)


@functools.cache
def blobs() -> Array:
    """The upper half of noise that is blurred with a sigma of 4 cells."""
    field = ndimage().gaussian_filter(uniform(UHD, np.float32, -1, 1), 4)
    return lit(field > 0)


def spiral() -> Array:
    """One line that covers half of the frame."""
    ys, xs = (np.minimum(np.arange(size), np.arange(size)[::-1]).astype(np.int16) for size in UHD)
    marks = np.minimum.outer(ys, xs) % 2 == 0
    turns = np.arange(0, min(UHD) // 2 - 2, 2)
    marks[turns + 1, turns], marks[turns + 2, turns + 1] = False, True
    return lit(marks)


def checkerboard() -> Array:
    """Four million objects, where corners do not connect."""
    return lit(np.equal.outer(np.arange(UHD[0]) % 2, np.arange(UHD[1]) % 2))


def strong_cells(library: Any, frame: Any, kind: str) -> Any:
    """The dispersion test with SciPy's or CuPy's ndimage, in floats of a kind."""
    values = frame.astype(kind)
    m, x, y = (
        (49 * library.uniform_filter(terms, 7, mode="constant")).round()
        for terms in (values * 0 + 1, values, values * values)
    )
    varies = m * y - x * x > x * (m - 1 + 6 * (2 * (m - 1)) ** 0.5)
    return varies & (m * values - x > 3 * (x * m) ** 0.5)


@functools.cache
def strong_spots() -> Array:
    """The strong cells of spots(), by SciPy."""

    def of_band(rows: slice) -> Any:
        top = max(rows.start - 3, 0)
        marks = strong_cells(ndimage(), spots()[top : rows.stop + 3], "f8")
        return marks[rows.start - top : rows.stop - top]

    return np.concatenate(in_bands(EIGER_16M, of_band))


def checked_jobs(
    device: Device, frame: Array, method: int = THRESHOLD, lists: bool = True, diagonal: bool = True
) -> list[ObjectsJob]:
    """Jobs that take turns, once the first has found SciPy's objects."""
    level = -math.inf if method == DISPERSION else LEVEL
    settings = (-math.inf, math.inf, method, level, 7, 6, 3, 1, 1, frame.size)
    jobs = [
        ObjectsJob(copy.view, View(), *settings, diagonal=diagonal, lists=lists, weighs=lists)
        for copy in device.upload(frame)
    ]
    device.run(jobs[0])
    least = jobs[0].level + 1 if method == OTSU else LEVEL
    marks = strong_spots() if method == DISPERSION else frame >= least
    labels, count = ndimage().label(marks, np.ones((3, 3)) if diagonal else None)
    require(jobs[0].n_objects == count, f"there are {count} objects, not {jobs[0].n_objects}")
    if lists:
        found = np.frombuffer(ctypes.string_at(jobs[0].objects, count * OBJECT.itemsize), OBJECT)
        for name, weights in (("count", None), ("sum", frame[marks])):
            wanted = np.bincount(labels[marks], weights)[1:]
            require(np.array_equal(found[name], wanted), f"an object's {name} differs from SciPy's")
    return jobs


def cupy_duration(frame: Array, mark: Callable[[Any, Any], Any], sums: bool) -> Figure | None:
    """Of `mark(ndimage, frame)` and labelling, and perhaps of each object's count and sum."""
    cupy, library = optional("cupy"), optional("cupyx.scipy.ndimage")
    if not cupy:
        return None
    cells = cupy.asarray(frame)

    def work(_: int) -> None:
        marks = mark(library, cells)
        labels, _count = library.label(marks, np.ones((3, 3)))
        if sums:
            own = labels[marks]
            cupy.bincount(own)
            cupy.bincount(own, cells[marks])
        cupy.cuda.Device().synchronize()

    seconds = wall_seconds(work, budget=0.03)
    cupy.get_default_memory_pool().free_all_blocks()
    return duration(seconds)


def sparse(bench: Bench, method: int, most: float) -> Iterator[Row]:
    """Spots on a detector."""
    gpu = bench.gpu()
    jobs = checked_jobs(gpu, spots(), method)

    def mark(library: Any, cells: Any) -> Any:
        return strong_cells(library, cells, "f4") if method == DISPERSION else cells >= LEVEL

    peer = cupy_duration(spots(), mark, sums=True)
    yield Row(duration(gpu.time(jobs)), "CuPy's label and bincount", peer, at_most(duration(most)))
    yield Row(duration(gpu.time_whole(jobs)), detail="from the launch until the host has them")


def dense(bench: Bench) -> Iterator[Row]:
    """Blobs, and beside them the hardest shapes."""
    gpu = bench.gpu()
    usual = duration(gpu.time(checked_jobs(gpu, blobs())))
    peer = cupy_duration(blobs(), lambda _, cells: cells >= LEVEL, sums=False)
    yield Row(usual, "CuPy's label alone", peer, times(4), "blobs")
    otsu = duration(gpu.time(checked_jobs(gpu, blobs(), OTSU)))
    yield Row(otsu, detail="blobs by Otsu's level")
    winding = duration(gpu.time(checked_jobs(gpu, spiral())))
    yield Row(winding, "blobs", usual, share(0.2), "a spiral")
    board = duration(gpu.time(checked_jobs(gpu, checkerboard(), lists=False, diagonal=False)))
    yield Row(board, "blobs", usual, share(0.2), "a checkerboard's summary")


@functools.cache
def count_spots() -> int:
    """Those of HIT_FINDER."""
    labels, _ = ndimage().label(strong_spots(), np.ones((3, 3)))
    return int(np.count_nonzero(np.bincount(labels[labels > 0]) >= 3))


def hits(bench: Bench, records: str) -> Iterator[Row]:
    """Compressed frames that are all hits."""
    bench.gpu()
    played = play(bench, f"{HIT_FINDER} records={records} ! {GATE}", [spots()], "objects")
    require(played.totals == [count_spots()], f"{played.totals} spots are not SciPy's")
    yield Row(rate(1, played.seconds), target=at_least(rate(2500, 1)))


def hits_of_run(bench: Bench) -> Iterator[Row]:
    """From a cached run to a file of its hits, timed from the fourth hit to the last."""
    bench.gpu()
    h5py, folder, each, laps = load("h5py"), bench.folder(), 32, 24
    chunks = [bslz4(bench, spots())] + [bslz4(bench, photons(1))] * (each - 1)
    options = (0, 2) if h5py.h5z.filter_avail(32008) else (0, 3, 2, 0, 2)
    run = write_chunks(folder, chunks, each, laps, compression=32008, compression_opts=options)
    line = (
        f"gst-launch-1.0 -q matrixfilesrc location={run} ! {HIT_FINDER} ! {GATE} ! tee name=t ! "
        f"matrixfilesink location={folder}/hits.h5 t. ! queue ! "
        "metricssink fields=time,objects wall-clock=true"
    )
    rows = bench.command(*shlex.split(line)).splitlines()
    found = [json.loads(row) for row in rows[:: count_spots() + 1]]
    require([row["objects"] for row in found] == [count_spots()] * laps, "the hits differ")
    with h5py.File(folder / "hits.h5") as file:
        saved = file["entry/data/frame"][()].tolist()
    require(saved == list(range(0, each * laps, each)), f"the frames {saved} were saved")
    first, last = (datetime.fromisoformat(found[at]["time"]) for at in (3, -1))
    yield Row(
        rate((laps - 4) * each, (last - first).total_seconds()), target=at_least(rate(2500, 1))
    )


def on_cpu(bench: Bench, make: Callable[[], Array]) -> Iterator[Row]:
    """One thread, and then all."""
    cpu, frame = bench.cpu(1), make()
    jobs = checked_jobs(cpu, frame)
    copies = [as_array(copy) for copy in cpu.upload(frame)]
    marks, labels = np.empty(frame.shape, np.uint8), np.empty(frame.shape, np.int32)

    def opencv(cv2: Any, turn: int) -> None:
        cv2.compare(copies[turn % len(copies)], LEVEL, cv2.CMP_GE, marks)
        cv2.connectedComponentsWithStats(marks, labels)

    ours, peer = beside_peer(cpu, jobs, "cv2", opencv)
    yield Row(ours, "OpenCV's threshold and labels with stats", peer, times(2))
    yield Row(duration(bench.cpu().time(jobs)), "one thread", ours, detail="all threads")


def cases() -> Iterator[Case]:
    """The GPU, then the CPU."""
    yield Case("2,000 spots in 4148×4362 uint16, by a threshold", sparse, THRESHOLD, 80e-6)
    yield Case("2,000 spots in 4148×4362 uint16, by dispersion", sparse, DISPERSION, 200e-6)
    yield Case("4K uint16, half full", dense)
    for records in ("summary+objects", "summary"):
        yield Case(f"such frames as pinned chunks, by dispersion, with {records}", hits, records)
    yield Case("such frames from a cached run to hits.h5, one in 32 a hit", hits_of_run)
    yield Case("CPU, 2,000 spots in 4148×4362 uint16", on_cpu, spots)
    yield Case("CPU, 4K uint16, half full of blobs", on_cpu, blobs)
