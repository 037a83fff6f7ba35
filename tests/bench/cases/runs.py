"""Reading runs of many files that are in the page cache."""

import functools
import json
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rig import (
    Bench,
    Case,
    Figure,
    Row,
    at_most,
    duration,
    in_turns,
    noise,
    rate,
    require,
    share,
    times,
)
from rig.peers import load

N_TIFFS, SIDE = 2000, 512
TINY = (32, 32)
UNREAD_FRAMES = 100  # more than a pipe holds, so that the reader is still there to be weighed


def seconds(work: Callable[[], object]) -> float:
    """The time that one call takes."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def folder_of_tiffs(bench: Bench) -> Iterator[Row]:
    """From the folder to each frame's sum as text, less gst-launch's start, as the peer's is."""
    tifffile, folder, first = load("tifffile"), bench.folder(), noise((SIDE, SIDE), np.uint16)
    paths = [folder / f"img_{index}.tif" for index in range(N_TIFFS)]
    for index, path in enumerate(paths):
        tifffile.imwrite(path, first ^ np.uint16(index))

    def ours(location: Path = folder) -> list[int]:
        measure = ["!", "cudareduce", "backend=cpu", "!", "metricssink", "fields=sum"]
        text = bench.command(
            "gst-launch-1.0", "-q", "matrixfilesrc", f"location={location}", *measure
        )
        return [json.loads(line)["sum"] for line in text.splitlines()]

    def theirs() -> list[int]:
        return [int(tifffile.imread(path).sum()) for path in paths]

    require(ours() == theirs(), "the frames' sums differ from NumPy's")
    works = (ours, lambda: ours(paths[0]), theirs)
    whole, start, peer = in_turns(*(functools.partial(seconds, work) for work in works))
    yield Row(rate(N_TIFFS, whole - start), "tifffile and sum", rate(N_TIFFS, peer), times(4))


def tiny_frame(index: int) -> bytes:
    """A frame that holds its own number."""
    return np.full(TINY, index, np.uint32).tobytes()


def write_copies(template: Path, count: int) -> None:
    """Numbered files beside one that holds the frame 1, each with its own frame."""
    content = template.read_bytes()
    template.unlink()
    for index in range(count):
        path = template.with_stem(f"part_{index}")
        path.write_bytes(content.replace(tiny_frame(1), tiny_frame(index)))


def write_folder(folder: Path, count: int) -> Path:
    """A folder of .npy files."""
    np.save(folder / "one.npy", np.ones(TINY, np.uint32))
    write_copies(folder / "one.npy", count)
    return folder


def write_virtual(folder: Path, count: int) -> Path:
    """A virtual dataset with a source file for each frame."""
    h5py = load("h5py")
    with h5py.File(folder / "one.h5", "w") as file:
        file["data"] = np.ones(TINY, np.uint32)
    write_copies(folder / "one.h5", count)
    layout = h5py.VirtualLayout((count, *TINY), np.uint32)
    for index in range(count):
        layout[index] = h5py.VirtualSource(f"part_{index}.h5", "data", TINY)
    with h5py.File(folder / "all.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    return folder / "all.h5"


@dataclass
class Reading:
    """Seconds from the program's start, and its bytes of memory near the end."""

    first: float
    last: float
    held: int
    peak: int


def read_run(location: Path, count: int) -> Reading:
    """Reads and checks every frame, with at most 64 files open."""
    words = ["gst-launch-1.0", "-q", "matrixfilesrc", f"location={location}", "!", "fdsink"]
    size, start = len(tiny_frame(0)), time.perf_counter()
    limited = ["sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", *words]
    with subprocess.Popen(limited, stdout=subprocess.PIPE) as process:
        assert process.stdout
        pieces = [process.stdout.read(size)]
        first = time.perf_counter() - start
        pieces.append(process.stdout.read(size * (count - 1 - UNREAD_FRAMES)))
        status = Path(f"/proc/{process.pid}/status").read_text()
        pieces.append(process.stdout.read())
        last = time.perf_counter() - start
    require(b"".join(pieces) == b"".join(map(tiny_frame, range(count))), "the frames differ")
    memory = dict(re.findall(r"(VmRSS|VmHWM):\s*(\d+) kB", status))
    return Reading(first, last, 1024 * int(memory["VmRSS"]), 1024 * int(memory["VmHWM"]))


def size(count: float) -> Figure:
    """Bytes of memory."""
    return Figure(count, 1 / max(count, 1), f"{count:,.0f} bytes")


def many_files(bench: Bench, write: Callable[[Path, int], Path], count: int) -> Iterator[Row]:
    """Beside a run a tenth as long, whose memory is also taken off."""
    few = count // 10
    short, long = (read_run(write(bench.folder(), each), each) for each in (few, count))
    yield Row(duration(long.first), target=at_most(duration(2)), detail="first frame")
    speeds = rate(count, long.last, "files/s"), rate(few, short.last, "files/s")
    yield Row(speeds[0], "a tenth as many", speeds[1], share(0.8), "all frames")
    held, peak = long.held - short.held, long.peak - short.peak
    yield Row(size(held / (count - few)), target=at_most(size(300)), detail="held for each")
    yield Row(size(peak / (count - few)), detail="for each at the peak")


def cases() -> Iterator[Case]:
    """The cases of this area."""
    yield Case(f"a folder of {SIDE}² uint16 TIFFs", folder_of_tiffs)
    yield Case("100,000 files", many_files, write_folder, 100_000)
    yield Case("a virtual dataset of 10,000 sources", many_files, write_virtual, 10_000)
