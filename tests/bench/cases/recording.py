"""Recording into the page cache: each format beside .npy, from a source that costs nothing."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rig import Bench, Case, Row, bandwidth, in_turns, require, share
from rig.peers import load

STREAM_BYTES, MOST_FRAMES = 256 << 20, 5000
MEAN_COUNT = 1.0


def seconds_to_record(bench: Bench, frame: Path, count: int, path: Path, options: str) -> float:
    """From the first frame to the end of the stream, into a new file."""
    path.unlink(missing_ok=True)
    frames = f"! video/x-raw ! imagefreeze num-buffers={count} ! matrixfilesink {options}"
    words = ["matrixfilesrc", f"location={frame}", *frames.split(), f"location={path}"]
    printed = bench.command("gst-launch-1.0", *words, env={"LC_ALL": "C"})
    return float(re.findall(r"ended after 0:00:([\d.]+)", printed)[0])


def frame_at(bench: Bench, path: Path, index: int) -> np.ndarray:
    """Through the format's usual reader, or through matrixfilesrc for bslz4."""
    if path.stem == "bslz4":
        copy, words = path.with_name("last.npy"), [f"location={path}", f"first-frame={index}"]
        sink = ["matrixfilesink", f"location={copy}"]
        bench.command("gst-launch-1.0", "matrixfilesrc", *words, "!", *sink)
        return np.asarray(np.load(copy)[0])
    library = load("h5py" if path.suffix == ".h5" else "tifffile")
    if path.suffix == ".tif":
        return np.asarray(library.imread(path, key=index))
    with library.File(path) as file:
        return np.asarray(file["entry/data/data"][index])


def save_frame(folder: Path, width: int, height: int) -> np.ndarray:
    """A frame of photon counts, as frame.npy."""
    frame = np.random.default_rng(0).poisson(MEAN_COUNT, (height, width)).astype(np.uint16)
    np.save(folder / "frame.npy", frame)
    return frame


def record(bench: Bench, width: int, height: int, suffix: str, compression: str) -> Iterator[Row]:
    """The two formats take turns."""
    folder = bench.folder()
    frame = save_frame(folder, width, height)
    count = min(STREAM_BYTES // frame.nbytes, MOST_FRAMES)
    path = folder / f"{compression}{suffix}"
    timed = functools.partial(seconds_to_record, bench, folder / "frame.npy", count)
    ours = functools.partial(timed, path, f"compression={compression}")
    ours()
    require(np.array_equal(frame_at(bench, path, count - 1), frame), "the last frame differs")
    seconds = in_turns(ours, functools.partial(timed, folder / "stack.npy", ""))
    figure, npy = (bandwidth(count * frame.nbytes, each) for each in seconds)
    yield Row(figure, ".npy", npy, share(0.7) if compression == "none" else None)


def record_big_tiff(bench: Bench) -> Iterator[Row]:
    """One run, in which the file turns from TIFF into BigTIFF."""
    folder, count = bench.folder(), 8300
    frame, path = save_frame(folder, 512, 512), folder / "big.tif"
    seconds = seconds_to_record(bench, folder / "frame.npy", count, path, "")
    require(path.stat().st_size > 1 << 32, "the file is under 4 GiB")
    for index in (0, count // 2, count - 1):
        require(np.array_equal(frame_at(bench, path, index), frame), f"frame {index} differs")
    yield Row(bandwidth(count * frame.nbytes, seconds))


def cases() -> Iterator[Case]:
    """The cases of this area."""
    for width, height in [(96, 96), (512, 512), (3840, 2160)]:
        for name, suffix in [("HDF5", ".h5"), ("TIFF", ".tif")]:
            title = f"matrixfilesink to {name}, {width}×{height} uint16"
            yield Case(title, record, width, height, suffix, "none")
    for compression in ("bslz4", "gzip"):
        title = f"matrixfilesink to HDF5 with {compression}, 3840×2160 uint16"
        yield Case(title, record, 3840, 2160, ".h5", compression)
    yield Case("matrixfilesink to TIFF past 4 GiB, 512×512 uint16", record_big_tiff)
