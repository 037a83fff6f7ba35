"""From arrays of any kind to blocks of frames that the plugin reads where they lie."""

import ctypes
import math
import os
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from ._dlpack import Loan, borrow
from ._errors import ColourError
from ._native import CELL_TYPES, Frames
from ._table import Frame

# Python sees Ctrl+C between two blocks. One that has to be converted also stays in the cache.
MOST_FRAMES, MOST_BYTES, MOST_CONVERTED_BYTES = 1024, 256 << 20, 8 << 20
MOST_MODELS = 64
MOST_SIDE = 2**31 - 1
COLOURS = {name: name.encode() for name in ("RGB", "BGR", "RGBA", "BGRA")}  # these bytes last
_TYPES = {dtype: index for index, dtype in enumerate(CELL_TYPES)} | {np.dtype(bool): 0}

Colour: TypeAlias = str | bool | None


def is_array(frames: object) -> bool:
    return (
        hasattr(frames, "__dlpack__")
        or isinstance(frames, Frame)
        or any(hasattr(frames, each) for each in ("__array__", "__array_interface__"))
    )


def frame_count(frames: Any, colour: Colour) -> int | None:
    """Where it is known beforehand."""
    if is_array(frames):
        return math.prod(getattr(frames, "shape", ())[: -3 if colour else -2])
    if isinstance(frames, list | tuple):
        return sum(frame_count(each, colour) or 0 for each in frames)
    return None


def is_lone(frames: Any, colour: Colour) -> bool:
    """Whether it is one frame, and no stack."""
    return is_array(frames) and len(getattr(frames, "shape", ())) <= (3 if colour else 2)


def _check_colour(shape: tuple[int, ...], dtype: np.dtype, colour: Colour) -> bytes | None:
    """The video format of the frames, if they have one."""
    may_be_colour = len(shape) > 2 and shape[-1] in (3, 4)
    if colour is None and may_be_colour and dtype.kind == "u" and dtype.itemsize <= 2:
        raise ColourError(
            f'An array of shape {shape} may be in colour. Say so with colour="RGB" or "BGR"; or '
            f"with colour=False that its frames are {shape[-1]} pixels wide."
        )
    if not colour:
        return None
    name = "RGB" if colour is True else colour.upper()
    if name not in COLOURS:
        raise ValueError(f"colour is one of {', '.join(COLOURS)} or False, not {colour!r}.")
    if not may_be_colour or dtype != np.uint8 or shape[-1] < len(name):
        raise ColourError(
            f"{name} frames are uint8 with a last axis of {len(name)}, not {dtype} of shape "
            f"{shape}. Of another type, give one colour, as in frames[..., 1]."
        )
    return COLOURS[name.ljust(shape[-1], "A")]


def _check(shape: tuple[int, ...], dtype: np.dtype, colour: Colour) -> bytes | None:
    if dtype not in _TYPES and dtype.newbyteorder("=") not in _TYPES:
        raise TypeError(f"Frames hold integers, floats of up to 64 bits or booleans, not {dtype}.")
    if len(shape) < 2:
        raise ValueError(
            f"A frame has two axes, and this array has the shape {shape}. Make one row with "
            "array[None], and a frame of nested lists with numpy.array()."
        )
    colours = _check_colour(shape, dtype, colour)
    height, width = shape[-3:-1] if colours else shape[-2:]
    if not (0 < height <= MOST_SIDE and 0 < width <= MOST_SIDE):
        raise ValueError(f"A frame's sides are from 1 to {MOST_SIDE}, not {height} by {width}.")
    return colours


def _row_stride(array: np.ndarray, axes: int) -> int | None:
    """None unless the plugin can read the frames, whose own axes are the last so many, in place."""
    shape, strides, size = array.shape, array.strides, array.itemsize
    for axis in range(-1, -axes, -1):
        if shape[axis] > 1 and strides[axis] != size:
            return None
        size *= shape[axis]
    stride = strides[-axes] if shape[-axes] > 1 else size
    fits = stride == size or size < stride <= MOST_SIDE
    return stride if fits and array.dtype.isnative and array.flags.aligned else None


def _indices(array: Any, axes: int, most: int, in_place: bool) -> Iterator[tuple[Any, ...]]:
    """Cuts the leading axes into blocks of at most so many frames, which are evenly spaced."""
    shape = array.shape[:-axes]
    axis, inner = len(shape) - 1, 1
    while axis > 0 and inner * shape[axis] <= most:
        if in_place and array.strides[axis - 1] != array.strides[axis] * shape[axis]:
            break
        axis, inner = axis - 1, inner * shape[axis]
    step = most // inner
    for outer in np.ndindex(*shape[:axis]):
        yield from ((*outer, slice(at, at + step)) for at in range(0, shape[axis], step))


def _lend(block: np.ndarray, gpu: int, colours: bytes | None, row_stride: int | None) -> Frames:
    """Of one frame, or of a stack. It is converted unless it has a row stride."""
    axes, mask = 3 if colours else 2, None
    if isinstance(block, np.ma.MaskedArray):
        if not np.ma.is_masked(block):
            block = block.data
        elif block.dtype.kind == "f":
            block, row_stride = block.filled(np.nan), None
        else:
            cells = block.mask.any(-1) if colours else block.mask
            block, mask = block.data, np.packbits(cells, -1, "little").copy("C")
    if row_stride is None:
        block = np.require(block, block.dtype.newbyteorder("="), ["C", "A"])
        row_stride = block.itemsize * math.prod(block.shape[1 - axes :])
    shape = block.shape
    count, stride = (shape[0], block.strides[0]) if len(shape) > axes else (1, 0)
    address, kind = block.ctypes.data, _TYPES[block.dtype]
    height, width = shape[-axes], shape[1 - axes]
    frames = Frames(0, address, gpu, kind, count, height, width, stride, row_stride, colours)
    if mask is not None:
        frames.masks = mask.ctypes.data
    frames.owner = block, mask
    return frames


def _packed_on_gpu(array: Any) -> Any:
    """A contiguous copy, by PyTorch's method or by CuPy's."""
    pack = getattr(array, "contiguous", None) or getattr(array, "copy", None)
    return pack() if pack else array


def _open(given: Any, loan: Loan | None, axes: int) -> Any:
    """NumPy's view; but what is read from a file in slices stays as it is."""
    if isinstance(given, np.ndarray):
        return np.asarray(given) if isinstance(given, np.matrix) else given
    if loan:
        array = loan.view()
        is_strided = loan.gpu >= 0 and array.ndim >= axes and _row_stride(array, axes) is None
        return borrow(_packed_on_gpu(given)).view() if is_strided else array
    if isinstance(given, str | bytes | os.PathLike):
        raise TypeError(
            "That is a file's name. measure() and a Stream read a file, and several as a folder or "
            "as a pattern: 'run/img_*.tif'."
        )
    is_sliced = isinstance(getattr(given, "dtype", None), np.dtype) and len(given.shape) > axes
    return given if is_sliced else np.asanyarray(given)


_models: dict[tuple, Frames] = {}  # of lone frames that were read in place, by their layout


def blocks_of(given: Any, colour: Colour) -> list[Frames] | Iterator[Frames]:
    """An array's frames in C order; a list for a lone one. An empty stack gives a block of none."""
    loan, address = None, 0
    layout: tuple = ()
    if type(given) is np.ndarray:
        layout, address = (given.dtype, given.shape, given.strides, colour), given.ctypes.data
    elif isinstance(given, Frame):
        frames = Frames(gpu=-1, count=1, held=given._sample)
        frames.owner = given
        return [frames]
    elif not isinstance(given, np.ndarray) and hasattr(given, "__dlpack__"):
        loan = borrow(given)
        layout, address = (*loan[2:], colour), loan.address
    if (model := _models.get(layout)) and address % layout[0].itemsize == 0:
        frames = Frames.from_buffer_copy(model)
        frames.data, frames.owner = address, loan or given
        return [frames]
    blocks = _blocks_of(_open(given, loan, 3 if colour else 2), loan.gpu if loan else -1, colour)
    if isinstance(blocks, list) and blocks[0].data == address and blocks[0].count:
        if len(_models) >= MOST_MODELS:
            _models.clear()
        _models[layout] = Frames.from_buffer_copy(blocks[0])
    return blocks


def _blocks_of(array: Any, gpu: int, colour: Colour) -> list[Frames] | Iterator[Frames]:
    colours = _check(array.shape, array.dtype, colour)
    axes = 3 if colours else 2
    row_stride = _row_stride(array, axes) if isinstance(array, np.ndarray) else None
    if gpu >= 0 and row_stride is None:
        raise ValueError("The rows of an array on a GPU must be packed; make it contiguous first.")
    if len(array.shape) == axes:
        return [_lend(array, gpu, colours, row_stride)]
    if 0 in array.shape:
        return [_lend(np.empty((0, *array.shape[-axes:]), array.dtype), -1, colours, None)]
    return _cut(array, gpu, colours, row_stride)


def _cut(array: Any, gpu: int, colours: bytes | None, row_stride: int | None) -> Iterator[Frames]:
    axes = 3 if colours else 2
    leading, shape = array.shape[:-axes], array.shape[-axes:]
    most_bytes = MOST_CONVERTED_BYTES if row_stride is None else MOST_BYTES
    most = min(max(most_bytes // (math.prod(shape) * array.dtype.itemsize), 1), MOST_FRAMES)
    sizes, place = (ctypes.c_int64 * len(leading))(*leading), 0
    for index in _indices(array, axes, most, row_stride is not None):
        frames = _lend(np.asanyarray(array[index]).reshape(-1, *shape), gpu, colours, row_stride)
        if len(leading) > 1:
            frames.n_axes, frames.axes, frames.place = len(leading), sizes, place
        place += frames.count
        yield frames
