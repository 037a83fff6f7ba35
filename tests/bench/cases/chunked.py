"""From cached HDF5 and TIFF files to a table of stats, counted in decoded bytes."""

import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from rig import Bench, Case, Row, at_least, bandwidth, rate, require, share, times, wall_seconds
from rig.encoded import EIGER_16M, bslz4, photons
from rig.inputs import Array
from rig.peers import load

N_PLAIN, N_LAPS = 16, 8


def measure(bench: Bench, path: Path, frames: Sequence[Array], count: int, backend: str) -> float:
    """The seconds for a frame in the middle half of a run, which repeats the frames."""
    words = f"! cudareduce backend={backend} ! metricssink fields=time,sum wall-clock=true"
    text = bench.command(
        "gst-launch-1.0", "-q", "matrixfilesrc", f"location={path}", *words.split()
    )
    records = [json.loads(line) for line in text.splitlines()]
    sums = [int(frame.sum(dtype=np.uint64)) for frame in frames]
    require([each["sum"] for each in records] == list(islice(cycle(sums), count)), "sums differ")
    first, last = (datetime.fromisoformat(records[count * at // 4]["time"]) for at in (1, 3))
    return (last - first).total_seconds() / (count * 3 // 4 - count // 4)


def write_run(folder: Path, write: Callable[..., object], laps: int) -> Path:
    """A master whose parts are all one file, as the page cache could not hold a long run."""
    h5py = load("h5py")
    with h5py.File(folder / "part.h5", "w") as file:
        write(partial(file.create_dataset, "data"))
    with h5py.File(folder / "run_master.h5", "w") as file:
        for lap in range(laps):
            file[f"entry/data/data_{lap + 1:06}"] = h5py.ExternalLink("part.h5", "data")
    return folder / "run_master.h5"


def write_chunks(
    folder: Path, chunks: Sequence[bytes], count: int, laps: int, **filters: object
) -> Path:
    """The same of a frame to a chunk."""

    def write(create: Callable[..., object]) -> None:
        shape = (count, *EIGER_16M)
        dataset = create(shape, "u2", chunks=(1, *EIGER_16M), allow_unknown_filter=True, **filters)
        for index, chunk in zip(range(count), cycle(chunks)):
            dataset.id.write_direct_chunk((index, 0, 0), chunk)  # type: ignore[attr-defined]

    return write_run(folder, write, laps)


def h5py_seconds(path: Path) -> float:
    """For a frame's least, greatest and sum, which is less than cudareduce finds."""
    with load("h5py").File(path) as file:
        dataset = file["data"]

        def work(turn: int) -> object:
            frame = dataset[turn % len(dataset)]
            return frame.min(), frame.max(), frame.sum()

        return wall_seconds(work, 0.2)


def bitshuffled(bench: Bench, mean: float, backend: str) -> Iterator[Row]:
    """Without the filter's plugin the peer reads the frames uncompressed, which is faster."""
    if backend == "cuda":
        bench.gpu()
    h5py, folder, count = load("h5py"), bench.folder(), 64
    frames = [photons(mean, seed=seed) for seed in range(2)]
    chunks, laps = [bslz4(bench, frame) for frame in frames], 16 if backend == "cuda" else 3
    has_plugin = h5py.h5z.filter_avail(32008)  # which adds the first three parameters
    parameters = (0, 2) if has_plugin else (0, 3, 2, 0, 2)
    path = write_chunks(folder, chunks, count, laps, compression=32008, compression_opts=parameters)
    size = frames[0].nbytes
    ours = bandwidth(size, measure(bench, path, frames, count * laps, backend))
    detail = f"ratio {size / len(chunks[0]):.1f}"
    if (mean, backend) != (1, "cuda"):
        yield Row(ours, detail=detail)
        return
    yield Row(ours, target=at_least(rate(100, 1, "GB/s")), detail=detail)
    if not has_plugin:
        write_run(folder, lambda create: create(data=frames), 1)
    peer = "h5py and NumPy" + ("" if has_plugin else ", uncompressed")
    yield Row(ours, peer, bandwidth(size, h5py_seconds(folder / "part.h5")), times(25), detail)


def gzipped(bench: Bench, shuffle: bool) -> Iterator[Row]:
    """A frame to a chunk, so that the threads must work on many frames at once."""
    frame, folder, count, laps = photons(1.0), bench.folder(), 16, 8
    cells = frame.view(np.uint8).reshape(-1, 2)
    chunk = zlib.compress((cells.T if shuffle else cells).tobytes(), 1)
    path = write_chunks(folder, [chunk], count, laps, compression="gzip", shuffle=shuffle)
    ours = bandwidth(frame.nbytes, measure(bench, path, [frame], count * laps, "auto"))
    detail = f"ratio {frame.nbytes / len(chunk):.1f}"
    yield Row(ours, target=at_least(rate(6, 1, "GB/s")), detail=detail)


def gzipped_in_blocks(bench: Bench) -> Iterator[Row]:
    """Chunks as h5py shapes them by itself: small, and across frames."""
    frames, laps = [photons(1.0, shape=(1024, 1024), seed=seed % 2) for seed in range(16)], 64
    options = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
    path = write_run(bench.folder(), lambda create: create(data=frames, **options), laps)
    size = frames[0].nbytes
    ours = bandwidth(size, measure(bench, path, frames, len(frames) * laps, "auto"))
    yield Row(ours, "h5py and NumPy", bandwidth(size, h5py_seconds(path.with_name("part.h5"))))


def repeat(path: Path, laps: int) -> Path:
    """A glob of so many names for a file."""
    for lap in range(laps):
        path.with_name(f"{lap}_{path.name}").hardlink_to(path)
    return path.with_name(f"*_{path.name}")


def compressed_tiff(bench: Bench) -> Iterator[Row]:
    """In tifffile's strips."""
    tifffile, frame, path, laps = load("tifffile"), photons(1.0), bench.folder() / "a.tif", 64
    tifffile.imwrite(path, frame, compression="zlib", compressionargs={"level": 1})
    ours = measure(bench, repeat(path, laps), [frame], laps, "auto")
    peer = wall_seconds(lambda _: tifffile.imread(path).sum(), 0.2)
    yield Row(bandwidth(frame.nbytes, ours), "tifffile and sum", bandwidth(frame.nbytes, peer))


def plain(bench: Bench) -> Iterator[Row]:
    """Each beside the same frames in .npy."""
    h5py, tifffile, folder = load("h5py"), load("tifffile"), bench.folder()
    frames = [photons(1.0, seed=seed) for seed in range(2)]
    stack = np.stack(frames * (N_PLAIN // 2))

    def write_hdf5(path: Path, **options: object) -> None:
        with h5py.File(path, "w") as file:
            file.create_dataset("data", data=stack, **options)

    def speed(name: str, write: Callable[[Path], object]) -> float:
        write(folder / name)
        seconds = measure(bench, repeat(folder / name, N_LAPS), frames, N_PLAIN * N_LAPS, "auto")
        for path in folder.iterdir():
            path.unlink()
        return seconds

    size = frames[0].nbytes
    peer = bandwidth(size, speed("a.npy", lambda path: np.save(path, stack)))
    for detail, name, write in (
        ("HDF5", "a.h5", write_hdf5),
        ("HDF5 in chunks", "a.h5", partial(write_hdf5, chunks=(1, *EIGER_16M))),
        ("TIFF", "a.tif", lambda path: tifffile.imwrite(path, stack)),
    ):
        yield Row(bandwidth(size, speed(name, write)), ".npy", peer, share(0.85), detail)


def cases() -> Iterator[Case]:
    """The cases of this area."""
    frames = "4148×4362 uint16"
    for mean in (0.1, 1, 10):
        yield Case(f"cached bslz4 HDF5, {frames}, mean {mean}", bitshuffled, mean, "cuda")
    yield Case(f"cached bslz4 HDF5 on the CPU, {frames}, mean 1", bitshuffled, 1, "cpu")
    yield Case(f"cached gzip HDF5, {frames}", gzipped, False)
    yield Case(f"cached gzip HDF5 with shuffle, {frames}", gzipped, True)
    yield Case("cached gzip HDF5 in h5py's chunks, 1024² uint16", gzipped_in_blocks)
    yield Case(f"cached deflate TIFF, {frames}", compressed_tiff)
    yield Case(f"cached plain files, {frames}", plain)
