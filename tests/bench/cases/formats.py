"""Reading the formats of detectors, telescopes and NumPy's archives from the page cache."""

import importlib
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rig import (
    Bench,
    Case,
    Row,
    Skip,
    bandwidth,
    duration,
    in_turns,
    noise,
    require,
    share,
    times,
    wall_seconds,
)

N_FRAMES, HEIGHT, WIDTH = 24, 2160, 3840
N_CBF_FILES, CBF_HEIGHT, CBF_WIDTH = 16, 2527, 2463


def library(name: str) -> Any:
    """A format's usual reader and writer."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise Skip(f"{name} is not installed") from error


def read_seconds(bench: Bench, path: Path, stack: np.ndarray, threads: int) -> float:
    """matrixfilesrc from its start to its end, once its frames are known to be right."""
    found, *rounds = bench.program("readstack", path, stack[0].nbytes, threads).splitlines()
    sums = [int(frame.view(np.uint16).sum(dtype=np.uint64)) for frame in stack]
    require([int(word) for word in found.split()] == sums, "the frames' sums differ from NumPy's")
    return float(np.median(np.loadtxt(rounds)[:, 0]))


def write_edf(path: Path, stack: np.ndarray) -> None:
    """A block for each frame."""
    image = library("fabio.edfimage").EdfImage(data=stack[0])
    for frame in stack[1:]:
        image.append_frame(data=frame)
    image.write(str(path))


WRITERS: dict[str, Callable[[Path, np.ndarray], object]] = {
    "fits": lambda path, stack: library("astropy.io.fits").writeto(path, stack),
    "mrc": lambda path, stack: library("mrcfile").write(path, stack),
    "edf": write_edf,
    "npz": np.savez,
}


def beside_npy(bench: Bench, extension: str) -> Iterator[Row]:
    """The same uint16 stack in both formats, which FITS stores swapped and signed."""
    folder = bench.folder()
    stack = noise((HEIGHT, WIDTH), np.uint16) ^ np.arange(N_FRAMES, dtype=np.uint16)[:, None, None]
    WRITERS[extension](folder / f"stack.{extension}", stack)
    np.save(folder / "stack.npy", stack)
    paths = [folder / f"stack.{each}" for each in (extension, "npy")]
    ours, plain = in_turns(*(partial(read_seconds, bench, p, stack, 0) for p in paths), rounds=3)
    yield Row(bandwidth(stack.nbytes, ours), ".npy", bandwidth(stack.nbytes, plain), share(0.7))


def read_cbf(bench: Bench) -> Iterator[Row]:
    """A folder of PILATUS 6M frames: a weak background, spots, and gaps between the modules."""
    fabio, folder, generator = library("fabio"), bench.folder(), np.random.default_rng(0)
    frame = generator.poisson(3, (CBF_HEIGHT, CBF_WIDTH)).astype(np.int32)
    frame.flat[generator.integers(0, frame.size, 20_000)] = generator.integers(0, 100_000, 20_000)
    frame[np.arange(CBF_HEIGHT) % 212 >= 195] = frame[:, np.arange(CBF_WIDTH) % 494 >= 487] = -1
    paths = [folder / f"frame_{index}.cbf" for index in range(N_CBF_FILES)]
    header = {"_array_data.header_convention": "PILATUS_1.2"}
    library("fabio.cbfimage").CbfImage(data=frame, header=header).write(str(paths[0]))
    for path in paths[1:]:
        shutil.copy(paths[0], path)
    stack = np.broadcast_to(frame, (N_CBF_FILES, *frame.shape))
    one, shared = (read_seconds(bench, folder, stack, threads) / N_CBF_FILES for threads in (1, 0))
    peer = wall_seconds(lambda turn: fabio.open(str(paths[turn % N_CBF_FILES])).data, 0.5)
    yield Row(duration(one), "FabIO, beside one thread", duration(peer), times(2))
    yield Row(duration(shared), "one thread, beside the default", duration(one), times(1))


def cases() -> Iterator[Case]:
    """The cases of this area."""
    for extension in WRITERS:
        yield Case(f"cached .{extension} stack, {WIDTH}×{HEIGHT} uint16", beside_npy, extension)
    yield Case(f"a frame of a folder of CBF files, {CBF_WIDTH}×{CBF_HEIGHT} int32", read_cbf)
