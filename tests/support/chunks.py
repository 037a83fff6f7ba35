"""HDF5 files whose chunks are made without libhdf5's filters, so that no plugin is needed."""

import ctypes
import itertools
import struct

import h5py
import numpy as np

from .encoded import bslz4, chunk_of, lz4

BITSHUFFLE, LZ4, ZSTD, UNCLAIMED = 32008, 32004, 32015, 32999


def zstd(data):
    library, packed = ctypes.CDLL("libzstd.so.1"), ctypes.create_string_buffer(2 * len(data) + 99)
    size, length = ctypes.c_size_t(len(packed)), ctypes.c_size_t(len(data))
    return packed[: library.ZSTD_compress(packed, size, bytes(data), length, 1)]


def bit_planes(array, block_size=8192):
    """The shuffled blocks, and the cells that are left over."""
    cells = np.frombuffer(array.tobytes(), np.uint8).reshape(array.size, -1)
    count, step = array.size // 8 * 8, block_size // array.itemsize
    blocks = [cells[first : min(first + step, count)] for first in range(0, count, step)]
    bits = [np.unpackbits(block, axis=1, bitorder="little").T for block in blocks]
    planes = [np.packbits(each, axis=1, bitorder="little").tobytes() for each in bits]
    return planes, cells[count:].tobytes()


def bitshuffle(array):
    planes, rest = bit_planes(array)
    return b"".join(planes) + rest


def bszstd(array):
    planes, rest = bit_planes(array, 1024)
    return chunk_of(map(zstd, planes), array.nbytes, 1024, rest)


# The filter, bitshuffle's number for its compressor, and the encoder.
CODECS = {
    "bslz4": (BITSHUFFLE, 2, bslz4),
    "bszstd": (BITSHUFFLE, 3, bszstd),
    "bitshuffle": (BITSHUFFLE, 0, bitshuffle),
    "lz4": (LZ4, 0, lz4),
    "zstd": (ZSTD, 0, lambda array: zstd(array.tobytes())),
}


def write_stored(path, shape, dtype, chunks, stored, number, parameters, name="data"):
    """`stored` has each chunk's corner, bytes and mask. A plugin would change the parameters, so
    the filter gets its number once the file is closed."""
    options = {"compression": UNCLAIMED, "compression_opts": parameters, "chunks": chunks}
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset(name, shape, dtype, allow_unknown_filter=True, **options)
        for corner, content, mask in stored:
            dataset.id.write_direct_chunk(corner, content, mask)
    old, new = (struct.pack("<4H", each, 0, 1, len(parameters)) for each in (UNCLAIMED, number))
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    return path


def write_chunks(path, stack, codec, chunks=None, skipped=(), unwritten=(), name="data"):
    """`skipped` are the ordinals of chunks that are stored without the filter."""
    number, compressor, encode = CODECS[codec]
    chunks = chunks or (1, *stack.shape[1:])
    padded = np.pad(stack, [(0, size) for size in chunks])
    corners = itertools.product(*map(range, [0] * stack.ndim, stack.shape, chunks))
    stored = []
    for ordinal, corner in enumerate(corners):
        cells = padded[tuple(slice(at, at + size) for at, size in zip(corner, chunks))]
        if ordinal not in unwritten:
            content = cells.tobytes() if ordinal in skipped else encode(cells)
            stored.append((corner, content, int(ordinal in skipped)))
    parameters = (0, 3, stack.itemsize, 0, compressor) if number == BITSHUFFLE else (0,)
    return write_stored(path, stack.shape, stack.dtype, chunks, stored, number, parameters, name)


def stored_chunks(path, name="data"):
    """The bytes of each frame's chunk."""
    with h5py.File(path) as file:
        dataset = file[name]
        return [dataset.id.read_direct_chunk((index, 0, 0))[1] for index in range(len(dataset))]


def damage(path, frame, start, wrong, name="data"):
    """Overwrites bytes of the first chunk of a frame."""
    with h5py.File(path) as file:
        offset = file[name].id.get_chunk_info_by_coord((frame, 0, 0)).byte_offset
    with path.open("r+b") as file:
        file.seek(offset + start)
        file.write(wrong)


def counts(shape, dtype="uint16", seed=0):
    """Frames that compress, and yet use every byte of the type."""
    generator = np.random.default_rng(seed)
    stack = generator.poisson(1, shape).astype(dtype)
    stack.flat[::97] = generator.integers(0, 1 << 62, stack.flat[::97].shape).astype(dtype)
    return stack
