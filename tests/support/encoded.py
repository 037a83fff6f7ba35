"""Encoded frames, made by NumPy and liblz4's own compressor."""

import ctypes
import struct

import numpy as np

from .buffers import Buffer

PACKINGS = ("mono10p", "mono12p", "mono10packed", "mono12packed", "y10p", "y12p")


def lz4_block(data):
    packed = ctypes.create_string_buffer(len(data) + len(data) // 255 + 16)
    size = ctypes.CDLL("liblz4.so.1").LZ4_compress_default(data, packed, len(data), len(packed))
    return packed.raw[:size]


def chunk_of(blocks, size, block_size, rest=b""):
    framed = b"".join(struct.pack(">I", len(block)) + block for block in blocks)
    return struct.pack(">QI", size, block_size) + framed + rest


def bslz4(array, block_size=8192):
    """A chunk of HDF5's filter 32008."""
    cells = np.frombuffer(array.tobytes(), np.uint8).reshape(array.size, -1)
    count, step = array.size // 8 * 8, block_size // array.itemsize
    blocks = []
    for first in range(0, count, step):
        bits = np.unpackbits(cells[first : min(first + step, count)], axis=1, bitorder="little")
        blocks.append(lz4_block(np.packbits(bits.T, axis=1, bitorder="little").tobytes()))
    return chunk_of(blocks, array.nbytes, block_size, cells[count:].tobytes())


def lz4(array, block_size=1 << 30):
    """A chunk of its filter 32004, which keeps a block as it is where that is no longer."""
    data = array.tobytes()
    parts = [data[first : first + block_size] for first in range(0, len(data), block_size)]
    return chunk_of([min(part, lz4_block(part), key=len) for part in parts], len(data), block_size)


def pack(encoding, pixels):
    """One row of pixels."""
    depth = 10 if "10" in encoding else 12
    low, group = depth - 8, 4 if encoding == "y10p" else 2
    if encoding in ("mono10p", "mono12p"):
        bits = pixels.reshape(-1, 1) >> np.arange(depth) & 1
        return np.packbits(bits.astype(np.uint8), bitorder="little").tobytes()
    groups = np.pad(pixels.ravel(), (0, -pixels.size % group)).reshape(-1, group)
    lows = ((groups & (1 << low) - 1) << np.arange(group) * (8 // group)).sum(axis=1)
    packed = np.insert(groups >> low, group if encoding[0] == "y" else 1, lows, axis=1)
    size = packed.size if encoding[0] == "y" else (3 * pixels.size + 1) // 2
    return packed.astype(np.uint8).tobytes()[:size]


def encoded_caps(encoding, array, more=""):
    height, width = array.shape
    size = f"type={array.dtype.name},width={width},height={height}"
    return f"application/x-matrix-encoded,encoding={encoding},{size}{more}"


def encoded(array, encoding="bslz4", block_size=8192, **fields):
    """A Buffer for matrixdecode."""
    chunk = (bslz4 if encoding == "bslz4" else lz4)(array, block_size)
    return Buffer(chunk, encoded_caps(encoding, array), **fields)
