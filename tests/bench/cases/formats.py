"""Reading the formats of detectors, telescopes and NumPy's archives from the page cache."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from rig import (
    Bench,
    Case,
    Row,
    bandwidth,
    duration,
    in_turns,
    noise,
    require,
    share,
    times,
    wall_seconds,
)
from rig.peers import optional

N_FRAMES, HEIGHT, WIDTH = 24, 2160, 3840
N_CBF_FILES, CBF_HEIGHT, CBF_WIDTH = 16, 2527, 2463
FITS_BLOCK, CBF_SECTION = 2880, "--CIF-BINARY-FORMAT-SECTION--"


def read_seconds(bench: Bench, path: Path, stack: np.ndarray, threads: int) -> float:
    """matrixfilesrc from its start to its end, once its frames are known to be right."""
    found, *rounds = bench.program("readstack", path, stack[0].nbytes, threads).splitlines()
    sums = [int(frame.view(np.uint16).sum(dtype=np.uint64)) for frame in stack]
    require([int(word) for word in found.split()] == sums, "the frames' sums differ from NumPy's")
    return float(np.median(np.loadtxt(rounds)[:, 0]))


def write_fits(path: Path, stack: np.ndarray) -> None:
    """Unsigned cells are stored signed, with an offset."""
    sizes = {f"NAXIS{axis}": size for axis, size in enumerate(reversed(stack.shape), 1)}
    keys = {"SIMPLE": "T", "BITPIX": 16, "NAXIS": 3, **sizes, "BZERO": 32768}
    cards = [f"{key:8}= {value:>20}".ljust(80) for key, value in keys.items()]
    with path.open("wb") as file:
        file.write("".join([*cards, "END"]).ljust(FITS_BLOCK).encode())
        (stack ^ np.uint16(32768)).astype(">u2").tofile(file)
        file.write(bytes(-stack.nbytes % FITS_BLOCK))


def write_mrc(path: Path, stack: np.ndarray) -> None:
    """In mode 6, which is uint16."""
    words = np.zeros(256, "<i4")
    words[:4], words[16:19] = (*reversed(stack.shape), 6), (1, 2, 3)
    words[52:54] = np.frombuffer(b"MAP DD\0\0", "<i4")
    with path.open("wb") as file:
        words.tofile(file)
        stack.tofile(file)


def write_edf(path: Path, stack: np.ndarray) -> None:
    """A block for each frame."""
    keys = {"HeaderID": "EH:000001:000000:000000", "ByteOrder": "LowByteFirst"}
    keys |= {"DataType": "UnsignedShort", "Dim_1": str(WIDTH), "Dim_2": str(HEIGHT)}
    keys |= {"Size": str(stack[0].nbytes)}
    header = "{\n" + "".join(f"{key} = {value} ;\n" for key, value in keys.items())
    with path.open("wb") as file:
        for frame in stack:
            file.write(f"{header:510}}}\n".encode())
            frame.tofile(file)


def write_cbf(path: Path, frame: np.ndarray) -> None:
    """Each difference takes the shortest of three forms, behind the escapes of those shorter."""
    steps = np.diff(frame.ravel(), prepend=0).astype("<i4")
    forms = np.zeros((steps.size, 7), np.uint8)
    lengths = np.select([abs(steps) < 1 << 7, abs(steps) < 1 << 15], [1, 3], 7)
    forms[:, 0] = np.where(lengths == 1, steps, -128).astype(np.uint8)
    forms[:, 1:3] = np.where(lengths == 3, steps, -32768).astype("<i2")[:, None].view(np.uint8)
    forms[:, 3:] = steps[:, None].view(np.uint8)
    data = forms[np.arange(7) < lengths[:, None]].tobytes()
    lines = [
        "###CBF: VERSION 1.5\r\ndata_frame",
        '_array_data.header_convention "PILATUS_1.2"',
        f"_array_data.data\r\n;\r\n{CBF_SECTION}",
        'Content-Type: application/octet-stream;\r\n     conversions="x-CBF_BYTE_OFFSET"',
        "Content-Transfer-Encoding: BINARY",
        f"X-Binary-Size: {len(data)}",
        'X-Binary-Element-Type: "signed 32-bit integer"',
        "X-Binary-Element-Byte-Order: LITTLE_ENDIAN",
        f"X-Binary-Number-of-Elements: {frame.size}",
        f"X-Binary-Size-Fastest-Dimension: {frame.shape[1]}",
        f"X-Binary-Size-Second-Dimension: {frame.shape[0]}\r\n\r\n",
    ]
    end = f"\r\n{CBF_SECTION}--\r\n;\r\n"
    path.write_bytes("\r\n".join(lines).encode() + b"\x0c\x1a\x04\xd5" + data + end.encode())


WRITERS: dict[str, Callable[[Path, np.ndarray], object]] = {
    "fits": write_fits,
    "mrc": write_mrc,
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
    folder, generator = bench.folder(), np.random.default_rng(0)
    frame = generator.poisson(3, (CBF_HEIGHT, CBF_WIDTH)).astype(np.int32)
    frame.flat[generator.integers(0, frame.size, 20_000)] = generator.integers(0, 100_000, 20_000)
    frame[np.arange(CBF_HEIGHT) % 212 >= 195] = frame[:, np.arange(CBF_WIDTH) % 494 >= 487] = -1
    paths = [folder / f"frame_{index}.cbf" for index in range(N_CBF_FILES)]
    write_cbf(paths[0], frame)
    for path in paths[1:]:
        shutil.copy(paths[0], path)
    stack = np.broadcast_to(frame, (N_CBF_FILES, *frame.shape))
    one, shared = (read_seconds(bench, folder, stack, threads) / N_CBF_FILES for threads in (1, 0))
    peer = None
    if fabio := optional("fabio"):
        require(np.array_equal(fabio.open(str(paths[0])).data, frame), "FabIO reads other values")
        peer = duration(wall_seconds(lambda turn: fabio.open(str(paths[turn % 2])).data, 0.5))
    yield Row(duration(one), "FabIO, beside one thread", peer, times(2))
    yield Row(duration(shared), "one thread, beside the default", duration(one), times(1))


def cases() -> Iterator[Case]:
    """The cases of this area."""
    for extension in WRITERS:
        yield Case(f"cached .{extension} stack, {WIDTH}×{HEIGHT} uint16", beside_npy, extension)
    yield Case(f"a frame of a folder of CBF files, {CBF_WIDTH}×{CBF_HEIGHT} int32", read_cbf)
