"""Results: tables of records, and the frames that came with them."""

import operator
import textwrap
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np

from ._batch import Batch, Segment, frames_of, join
from ._native import Library

ROWS_SHOWN, COLUMNS_WIDTH = 10, 100
SHOWN_LAST = ("running_time", "pts", "height", "width", "y", "x")


class Table:
    """Records by column. A row is what one element found in one region or object of one frame.

    `table["mean"]` is a NumPy array with an item for each row. Where a value does not exist, it is
    NaN among floats, masked among integers, and None among texts. A field that is an array, such as
    `row_sums`, gives a 2-D column; or a column of arrays if their lengths differ.

    `table[3]` is a row as a dict. A slice, a mask or a list of rows gives another Table.
    """

    __module__ = "cudamatrix"

    def __init__(self, batches: Sequence[Batch] = ()) -> None:
        self._batches = batches
        self._segments = [
            Segment(batch, index, position)
            for position, batch in enumerate(batches)
            for index in range(batch.native.n_tables)
        ]
        self._rows: np.ndarray | slice | None = None  # those that were chosen
        self._cache: dict[str, np.ndarray] = {}

    @cached_property
    def _order(self) -> np.ndarray | None:
        """From the segments' rows, one after another, to each frame's rows together."""
        if len({each.position for each in self._segments}) == len(self._segments):
            return None
        arrivals = [(each.position << 40) + each.arrivals for each in self._segments]
        return np.argsort(np.concatenate(arrivals), kind="stable")

    def _derived(self, segments: list[Segment], rows: np.ndarray | slice | None) -> "Table":
        table = Table()
        table._segments, table._rows = segments, rows
        return table

    def _all_rows(self) -> np.ndarray:
        rows = np.arange(sum(each.n_rows for each in self._segments))
        return rows if self._rows is None else rows[self._rows]

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self._derived(self._segments, self._rows))
        return state if self.frames is None else state | {"frames": self.frames}

    @property
    def columns(self) -> list[str]:
        """The fields' names."""
        return list(dict.fromkeys(name for each in self._segments for name in each.names))

    @property
    def elements(self) -> list[str]:
        """The names of the elements that measured, in their order in the pipeline."""
        return list(dict.fromkeys(each.element for each in self._segments))

    @cached_property
    def frames(self) -> Any:
        """With `keep_frames`, the frames that left the last element, as transform() gives them for
        a stack; else None."""
        return frames_of(self._batches)

    def keys(self) -> list[str]:
        """The fields' names, so that dict(table) has the columns."""
        return self.columns

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __contains__(self, name: object) -> bool:
        return any(name in each.names for each in self._segments)

    def __len__(self) -> int:
        if self._rows is None:
            return sum(each.n_rows for each in self._segments)
        return len(self._all_rows())

    def _column(self, name: str) -> np.ndarray:
        segments = self._segments
        if not segments:
            return np.empty(0)  # no frame has told the fields
        if name not in self:
            raise KeyError(f"There is no field {name}; there are {', '.join(self.columns)}")
        column = segments[0].column(name) if len(segments) == 1 else join(segments, name)
        column = column if self._order is None else column[self._order]
        return column if self._rows is None else column[self._rows]

    @overload
    def __getitem__(self, key: str) -> np.ndarray: ...
    @overload
    def __getitem__(self, key: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, key: slice | np.ndarray | Sequence[int]) -> "Table": ...
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            segments = self._segments
            if len(segments) == 1 and self._rows is None and key in segments[0].names:
                return segments[0].column(key)
            if (column := self._cache.get(key)) is None:
                column = self._cache[key] = self._column(key)
            return column
        if isinstance(key, int | np.integer):
            row = range(len(self))[operator.index(key)]
            return {name: _plain(self[name][row : row + 1])[0] for name in self.columns}
        if isinstance(key, slice) and self._rows is None:
            return self._derived(self._segments, key)
        if isinstance(key, np.ma.MaskedArray) and key.dtype == bool:
            key = key.filled(False)  # a missing value meets no condition
        return self._derived(self._segments, self._all_rows()[key])

    def of(self, element: str) -> "Table":
        """One element's rows and fields. It is given by its name, or else by its factory."""
        segments = [each for each in self._segments if each.element == element]
        segments = segments or [each for each in self._segments if each.factory == element]
        if self._segments and not segments:
            raise KeyError(f"{element} measured nothing; {', '.join(self.elements)} did")
        if self._rows is None:
            return self._derived(segments, None)
        whole = self._derived(self._segments, None)
        is_own = np.isin(whole["element"], list({each.element for each in segments}))
        rows = self._all_rows()
        return self._derived(segments, (np.cumsum(is_own) - 1)[rows[is_own[rows]]])

    def having(self, name: str) -> "Table":
        """The rows in which a field has a value: `having("object")` leaves out the summaries."""
        column = self[name]
        if column.dtype == object:
            return self[np.array([each is not None for each in column], bool)]
        is_float = column.dtype.kind == "f" and column.ndim == 1
        absent = np.isnan(column) if is_float else np.ma.getmask(column)
        return self[np.broadcast_to(~absent, len(self))]

    def records(self) -> Iterator[dict[str, Any]]:
        """Each row as a dict of Python's own values, with None where one does not exist."""
        names = self.columns
        for start in range(0, len(self), 4096):
            columns = (_plain(self[name][start : start + 4096]) for name in names)
            yield from (dict(zip(names, row)) for row in zip(*columns))

    def to_pandas(self) -> Any:
        """A DataFrame. Integers of which some are missing have pandas' nullable type."""
        import pandas

        def converted(column: np.ndarray) -> Any:
            if isinstance(column, np.ma.MaskedArray):
                return pandas.arrays.IntegerArray(column.data, np.ma.getmaskarray(column))
            return pandas.Series(list(column), dtype=object) if column.ndim > 1 else column

        return pandas.DataFrame({name: converted(self[name]) for name in self}, copy=False)

    def __repr__(self) -> str:
        count, half = len(self), ROWS_SHOWN // 2
        shown = self if count <= ROWS_SHOWN else self[np.r_[:half, count - half : count]]
        columns = {name: [name, *map(_shown, _plain(shown[name]))] for name in self.columns}
        widths = {name: max(map(len, cells)) + 2 for name, cells in columns.items()}
        spare = [*SHOWN_LAST, *["element"] * (len(self.elements) == 1), *self.columns[:0:-1]]
        while spare and sum(widths.values()) > COLUMNS_WIDTH:
            widths.pop(spare.pop(0), None)
        rows = zip(*([cell.rjust(width) for cell in columns[n]] for n, width in widths.items()))
        lines = ["".join(row)[2:] for row in rows]
        lines[1 + half : 1 + half] = ["  ..."] * (count > ROWS_SHOWN)
        left_out = ", ".join(name for name in columns if name not in widths)
        summary = f"[{count:,} row{'s' * (count != 1)}{left_out and '; also '}{left_out}]"
        return "\n".join([*lines, textwrap.fill(summary, COLUMNS_WIDTH)])


def _plain(column: np.ndarray) -> list[Any]:
    if column.dtype == object:
        return [_plain(each) if isinstance(each, np.ndarray) else each for each in column]
    if column.dtype.kind == "f" and (absent := np.isnan(column)).any():
        column = np.ma.MaskedArray(column, absent)
    return list(column.tolist())


def _shown(value: object) -> str:
    if isinstance(value, list):
        return f"[{len(value)} values]"
    return "-" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


class Frame:
    """A frame that a Stream holds, wherever it lies. It can be given in place of an array."""

    __module__ = "cudamatrix"

    def __init__(self, library: Library, sample: int, index: int) -> None:
        self._library, self._sample = library, sample
        self.index = index
        """How many frames left the stream's elements before it."""

    @cached_property
    def table(self) -> Table:
        """Its records."""
        library = self._library
        return Table([Batch.take(library, library.checked(library.batch_of, self._sample))])

    def __reduce__(self) -> str:
        raise TypeError("A Frame cannot be copied; transform(frame, '') gives its cells.")

    def __del__(self) -> None:
        self._library.gst_mini_object_unref(self._sample)
