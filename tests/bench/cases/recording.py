"""Recording into the page cache: each format beside .npy, from a source that costs nothing."""

import functools
import importlib
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rig import Bench, Case, Row, Skip, bandwidth, in_turns, require, share

STREAM_BYTES = 256 << 20
MEAN_COUNT = 1.0


def seconds_to_record(bench: Bench, frame: Path, count: int, path: Path, options: str) -> float:
    """From the first frame to the end of the stream, into a new file."""
    path.unlink(missing_ok=True)
    frames = f"! video/x-raw ! imagefreeze num-buffers={count} ! matrixfilesink {options}"
    words = ["matrixfilesrc", f"location={frame}", *frames.split(), f"location={path}"]
    printed = bench.command("gst-launch-1.0", *words, env={"LC_ALL": "C"})
    return float(re.findall(r"ended after 0:00:([\d.]+)", printed)[0])


def last_frame(bench: Bench, path: Path, count: int) -> np.ndarray:
    """Through the format's usual reader, or through matrixfilesrc for bslz4."""
    if path.stem == "bslz4":
        copy, words = path.with_name("last.npy"), [f"location={path}", f"first-frame={count - 1}"]
        sink = ["matrixfilesink", f"location={copy}"]
        bench.command("gst-launch-1.0", "matrixfilesrc", *words, "!", *sink)
        return np.asarray(np.load(copy)[0])
    try:
        library = importlib.import_module("h5py" if path.suffix == ".h5" else "tifffile")
    except ImportError as error:
        raise Skip(str(error)) from error
    if path.suffix == ".tif":
        return np.asarray(library.imread(path, key=count - 1))
    with library.File(path) as file:
        return np.asarray(file["entry/data/data"][count - 1])


def record(bench: Bench, width: int, height: int, suffix: str, compression: str) -> Iterator[Row]:
    """Frames of photon counts."""
    folder = bench.folder()
    frame = np.random.default_rng(0).poisson(MEAN_COUNT, (height, width)).astype(np.uint16)
    np.save(folder / "frame.npy", frame)
    count, path = STREAM_BYTES // frame.nbytes, folder / f"{compression}{suffix}"
    timed = functools.partial(seconds_to_record, bench, folder / "frame.npy", count)
    ours = functools.partial(timed, path, f"compression={compression}")
    ours()
    require(np.array_equal(last_frame(bench, path, count), frame), "the last frame differs")
    seconds = in_turns(ours, functools.partial(timed, folder / "stack.npy", ""))
    figure, npy = (bandwidth(count * frame.nbytes, each) for each in seconds)
    yield Row(figure, ".npy", npy, share(0.7) if compression == "none" else None)


def cases() -> Iterator[Case]:
    """The cases of this area."""
    for width, height in [(96, 96), (512, 512), (3840, 2160)]:
        for name, suffix in [("HDF5", ".h5"), ("TIFF", ".tif")]:
            title = f"matrixfilesink to {name}, {width}×{height} uint16"
            yield Case(title, record, width, height, suffix, "none")
    for compression in ("bslz4", "gzip"):
        title = f"matrixfilesink to HDF5 with {compression}, 3840×2160 uint16"
        yield Case(title, record, 3840, 2160, ".h5", compression)
