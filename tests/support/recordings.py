"""Recordings as docs/recording.md lays them out, through each format's usual library."""

import json
import re
import struct
import time
from typing import NamedTuple

import h5py
import numpy as np
import tifffile

from .pipeline import SOURCE, Pipeline, quote

SUFFIXES = [".npy", ".h5", ".tif"]
MASK_TAG = 65123


class Invalid(NamedTuple):
    """Of one frame. `mask` is an array of bool."""

    valid_min: float
    valid_max: float
    mask: np.ndarray

    def of(self, frame):
        return self.mask | (frame < self.valid_min) | (frame > self.valid_max)

    @property
    def bits(self):
        return np.packbits(self.mask, axis=-1, bitorder="little")


def all_valid(shape):
    return Invalid(-np.inf, np.inf, np.zeros(shape, bool))


def record(path, items, options=""):
    """Saves Buffers or arrays, and returns what the file then holds."""
    with Pipeline(f"{SOURCE} ! matrixfilesink location={quote(path)} {options}") as pipeline:
        for item in items:
            pipeline.push(item)
        pipeline.finish()
    return load(path)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def load(path):
    """The frames."""
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            return file["entry/data/data"][()]
    if path.suffix == ".tif":
        with tifffile.TiffFile(path) as file:
            return np.array([page.asarray() for page in file.pages])
    return np.load(path)


def load_stamps(path):
    """The number and the time of each frame."""
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            pairs = zip(file["entry/data/frame"], file["entry/data/pts"], strict=True)
            return [(number, None if pts == -1 else pts) for number, pts in pairs]
    with tifffile.TiffFile(path) as file:
        stamps = [json.loads(page.description) for page in file.pages]
    return [(stamp["frame"], stamp.get("pts")) for stamp in stamps]


def _change_type(height, width):
    bounds = [("valid_min", "<f8"), ("valid_max", "<f8")]
    return np.dtype([("first", "<i8"), *bounds, ("mask", "u1", (height, (width + 7) // 8))])


def _unpack(bits, height, width):
    rows = np.frombuffer(bits, "u1", height * ((width + 7) // 8)).reshape(height, -1)
    return np.unpackbits(rows, axis=-1, count=width, bitorder="little").astype(bool)


def load_changes(path):
    """Of .npy or HDF5: rows of first, valid_min, valid_max and the mask's bytes."""
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            group = file["entry/invalid"]
            names = _change_type(1, 1).names
            return list(zip(*(group[name][()] for name in names), strict=True))
    content = path.read_bytes()
    offset = int(re.search(rb"\} # cudamatrix 1 (\d+) *\n$", content[:128])[1])
    (count,) = struct.unpack_from("<q", content, offset)
    return list(np.frombuffer(content, _change_type(*np.load(path).shape[1:]), count, offset + 8))


def load_invalid(path):
    """An Invalid for each frame."""
    count, *shape = load(path).shape
    result = [all_valid(shape)] * count
    if path.suffix != ".tif":
        for first, least, greatest, bits in load_changes(path):
            result[first:] = [Invalid(least, greatest, _unpack(bits, *shape))] * (count - first)
        return result
    with tifffile.TiffFile(path) as file:
        for index, page in enumerate(file.pages):
            stamp = json.loads(page.description)
            bounds = {name: stamp[name] for name in ("valid_min", "valid_max") if name in stamp}
            result[index] = result[index]._replace(**bounds)
            if stamp.get("mask"):
                mask = _unpack(page.tags[MASK_TAG].value, *shape)
                result[index] = result[index]._replace(mask=mask)
    return result


def _build_npy(path, stack, changes, version):
    header = f"{{'descr': '{stack.dtype.str}', 'fortran_order': False, 'shape': {stack.shape}, }}"
    header += f" # cudamatrix {version} {128 + stack.nbytes}"
    header = b"\x93NUMPY\1\0v\0" + header.ljust(117).encode() + b"\n"
    path.write_bytes(header + stack.tobytes() + struct.pack("<q", len(changes)) + changes.tobytes())


def _build_hdf5(path, stack, changes, stamps, version):
    with h5py.File(path, "w") as file:
        file.attrs.update(default="entry", creator="gst-cudamatrix", cudamatrix_layout=version)
        file.create_group("entry").attrs.update(NX_class="NXentry", default="data")
        file.create_group("entry/data").attrs.update(NX_class="NXdata", signal="data")
        file["entry/data/data"] = stack
        file["entry/data/frame"] = [number for number, _ in stamps]
        file["entry/data/pts"] = [-1 if pts is None else pts for _, pts in stamps]
        file.create_group("entry/invalid").attrs.update(NX_class="NXcollection")
        for name in changes.dtype.names:
            file[f"entry/invalid/{name}"] = changes[name]


def _build_tiff(path, stack, invalids, stamps, version):
    with tifffile.TiffWriter(path) as file:
        for frame, invalid, (number, pts) in zip(stack, invalids, stamps, strict=True):
            stamp = {"cudamatrix": version, "frame": number, "pts": pts, **invalid._asdict()}
            stamp["mask"] = bool(invalid.mask.any()) or None
            stamp = {k: v for k, v in stamp.items() if v is not None and np.isfinite(v)}
            bits = invalid.bits.tobytes() + bytes(-invalid.bits.size % 16)
            tags = [(MASK_TAG, 7, len(bits), bits)] if "mask" in stamp else []
            file.write(frame, description=json.dumps(stamp), metadata=None, extratags=tags)


def build(path, stack, invalids, stamps=(), version=1):
    """Writes a recording without the plugin, with a change wherever `invalids` has a new object."""
    firsts = [i for i, each in enumerate(invalids) if i == 0 or each is not invalids[i - 1]]
    rows = [(i, *invalids[i][:2], invalids[i].bits) for i in firsts]
    changes = np.array(rows, _change_type(*stack.shape[1:]))
    if path.suffix == ".h5":
        _build_hdf5(path, stack, changes, stamps, version)
    elif path.suffix == ".tif":
        _build_tiff(path, stack, invalids, stamps, version)
    else:
        _build_npy(path, stack, changes, version)
    return path
