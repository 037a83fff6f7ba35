"""Reading a stack that is in the page cache."""

from collections.abc import Iterator

import numpy as np
from rig import Bench, Case, Row, bandwidth, noise, require, share

N_FRAMES, HEIGHT, WIDTH = 48, 2160, 3840


def read_npy(bench: Bench, threads: int) -> Iterator[Row]:
    """matrixfilesrc, with its start and its pool, beside read() into one warm buffer."""
    path, first, sums = bench.folder() / "stack.npy", noise((HEIGHT, WIDTH), np.uint16), []
    with path.open("wb") as file:
        header = {
            "descr": first.dtype.str,
            "fortran_order": False,
            "shape": (N_FRAMES, HEIGHT, WIDTH),
        }
        np.lib.format.write_array_header_1_0(file, header)
        for index in range(N_FRAMES):
            frame = first ^ np.uint16(index)
            sums.append(int(frame.sum(dtype=np.uint64)))
            file.write(frame.data)
    found, *rounds = bench.program("readstack", path, first.nbytes, threads).splitlines()
    require([int(word) for word in found.split()] == sums, "the frames' sums differ from NumPy's")
    ours, plain = np.median(np.loadtxt(rounds), axis=0)
    size = N_FRAMES * first.nbytes
    yield Row(bandwidth(size, ours), "read()", bandwidth(size, plain), share(0.8))


def cases() -> Iterator[Case]:
    """The cases of this area."""
    for threads, name in [(1, "one thread"), (0, "default threads")]:
        yield Case(f"cached .npy stack, {WIDTH}×{HEIGHT} uint16, {name}", read_npy, threads)
