"""What the plugin has gathered, as NumPy arrays over its memory."""

import ctypes
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._dlpack import DeviceArray, like
from ._errors import Error

INT64, UINT64, FLOAT64, TEXT, INT64_ARRAY, FLOAT64_ARRAY = range(6)
VALUE_TYPES = [np.dtype(each) for each in ("i8", "u8", "f8", "i4", "i8", "f8")]
FLAG, END = np.dtype(bool), np.dtype("i8")


class Batch(_native.Memory):
    """The results of frames that are alike. It frees them once no array is left over them."""

    native: _native.Batch
    array_type: type | None  # of the frames that were pushed, if those were on a GPU

    @staticmethod
    def take(library: _native.Library, address: int, array_type: type | None = None) -> "Batch":
        batch: Batch = Batch.from_address(_native.START)
        batch.free, batch.address, batch.array_type = library.batch_free, address, array_type
        batch.native = _native.Batch.from_address(address)
        return batch

    def __del__(self) -> None:
        self.free(self.address)

    def __bool__(self) -> bool:
        native = self.native
        return bool(native.count or any(each.n_rows for each in native.tables[: native.n_tables]))

    def flags(self, address: int, size: int, count: int) -> np.ndarray:
        """The plugin leaves off the false ones at the end."""
        found = self.view(address, FLAG, (min(size, count),))
        return found if len(found) == count else np.pad(found, (0, count - len(found)))

    def frames(self) -> np.ndarray:
        native = self.native
        shape = (
            native.count,
            native.height,
            native.width,
            *[native.colours] * (native.colours > 1),
        )
        cells = self.view(native.cells, _native.CELL_TYPES[native.type], shape)
        if not self.view(native.invalid, FLAG, (native.invalid_size,)).any():
            return cells
        invalid = self.flags(native.invalid, native.invalid_size, cells.size)
        return np.ma.MaskedArray(cells, invalid.reshape(shape))


def frames_of(batches: Sequence[Batch], lone: bool = False) -> Any:
    """One stack, or None where frames were not kept. With `lone`, a stack of one is a frame."""
    kept = [each for each in batches if each.native.colours]
    kept = [each for each in kept if each.native.count] or kept[-1:]
    if not kept:
        return None
    stacks = [each.frames() for each in kept]
    kinds = [
        f"{stack.dtype} {stack.shape[1:]}{' on a GPU' * (each.native.gpu >= 0)}"
        for stack, each in zip(stacks, kept)
    ]
    if other := next((each for each in kinds if each != kinds[0]), None):
        raise Error(
            f"The frames change from {kinds[0]} to {other}, so they make no one array. A Stream "
            "gives them as they come."
        )
    gpu = kept[0].native.gpu
    if len(stacks) > 1 and gpu >= 0:
        raise Error("The fields change between frames on a GPU; a Stream gives them as they come.")
    masked = any(isinstance(each, np.ma.MaskedArray) for each in stacks)
    stack = stacks[0] if len(stacks) == 1 else (np.ma if masked else np).concatenate(stacks)
    stack = stack[0] if lone and len(stack) == 1 else stack
    return stack if gpu < 0 else like(kept[0].array_type, DeviceArray(stack, gpu))


@functools.lru_cache(256)
def _heading(text: bytes) -> tuple[str, str, dict[str, int]]:
    """The factory, the element, and each field's place."""
    factory, element, *names = text.decode(errors="replace").split("\r")
    return factory, element, {name: index for index, name in enumerate(names)}


def _objects(items: Sequence[object] | np.ndarray) -> np.ndarray:
    return np.fromiter(items, object, len(items))


class Segment:
    """One element's rows in one batch."""

    def __init__(self, batch: Batch, index: int, position: int) -> None:
        self.batch, self.position = batch, position
        self.native = batch.native.tables[index]
        self.n_rows: int = self.native.n_rows
        self.factory, self.element, self.names = _heading(self.native.heading)
        self.columns: dict[str, np.ndarray] = {}

    def __getstate__(self) -> dict[str, Any]:
        columns = {name: self.column(name) for name in self.names}
        state = vars(self) | {"columns": columns, "arrivals": self.arrivals}
        return {name: value for name, value in state.items() if name not in ("batch", "native")}

    @functools.cached_property
    def arrivals(self) -> np.ndarray:
        """For each row, which of the batch's frames it is of."""
        ends = self.batch.view(self.native.ends, END, (self.native.ends_size // END.itemsize,))
        return np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))

    def column(self, name: str) -> np.ndarray:
        if name in self.columns:
            return self.columns[name]
        column, rows = self.native.columns[self.names[name]], self.n_rows
        kind = column.type
        if kind == TEXT or column.is_ragged or (column.absent_size and kind != FLOAT64):
            return self.columns.setdefault(name, self._irregular(column))
        shape = (rows,) if kind < TEXT else (rows, column.length)
        return self.batch.view(column.values, VALUE_TYPES[kind], shape)

    def _irregular(self, column: _native.Column) -> np.ndarray:
        batch, rows, dtype = self.batch, self.n_rows, VALUE_TYPES[column.type]
        absent = batch.flags(column.absent, column.absent_size, rows)
        if column.type < TEXT:
            return np.ma.MaskedArray(batch.view(column.values, dtype, (rows,)), absent)
        if column.type == TEXT:
            texts = ctypes.string_at(column.text, column.text_size).decode(errors="replace")
            indices = batch.view(column.values, dtype, (rows,))
            items = _objects(texts.split("\0")).take(indices, mode="clip")
        else:
            ends = batch.view(column.ends, END, (rows,))
            items = _objects(np.split(batch.view(column.values, dtype, (ends[-1],)), ends[:-1]))
        items[absent] = None
        return items


def _holds_exactly(dtype: np.dtype, column: np.ndarray) -> bool:
    if dtype.kind != "f" or column.dtype.kind == "f" or not column.size:
        return True
    return bool(max(-int(np.asarray(column).min()), int(np.asarray(column).max())) <= 2**53)


def join(segments: Sequence[Segment], name: str) -> np.ndarray:
    """A field's values in all these segments, some of which may lack it."""
    filled = [each for each in segments if each.n_rows]
    pieces = [each.column(name) if name in each.names else None for each in filled]
    found = [each for each in pieces if each is not None]
    is_whole = len(found) == len(pieces)
    found = found or [each.column(name) for each in segments if name in each.names][:1]
    dtype, shapes = np.result_type(*found), {each.shape[1:] for each in found}
    is_regular = shapes == {()} or (len(shapes) == 1 and is_whole)
    if not is_regular or not all(_holds_exactly(dtype, each) for each in found):
        dtype, shapes = np.dtype(object), {()}
    shape = (sum(each.n_rows for each in filled), *shapes.pop())
    joined: np.ma.MaskedArray = np.ma.masked_all(shape, dtype)
    start = 0
    for segment, piece in zip(filled, pieces):
        if piece is not None:
            rows = slice(start, start + segment.n_rows)
            joined[rows] = _objects(piece) if piece.ndim > joined.ndim else piece
        start += segment.n_rows
    values: np.ndarray = joined.data
    values[joined.mask] = {"f": np.nan, "O": None}.get(dtype.kind, 0)
    return joined if dtype.kind in "iu" and joined.mask.any() else values
