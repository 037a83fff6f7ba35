"""Tables of results, read from their bytes as the manual lays them out."""

import numpy as np

_TYPES = ["int64", "uint64", "float64", "text", "int64[]", "float64[]"]
_GTYPES = {"int64": "gint64", "uint64": "guint64", "float64": "gdouble", "text": "gchararray"}


class Record(dict):
    """A row without its absent values, like the Structure of a message."""

    def __init__(self, name):
        super().__init__()
        self.name = name
        self.types = {}


def _column(data, n_rows, kind, entry):
    """A list with None where a value is absent."""
    _, count, validity, values, offsets, text = entry
    bits = np.frombuffer(data, np.uint8, (n_rows + 7) // 8, validity)
    present = np.unpackbits(bits, bitorder="little")[:n_rows].tolist()
    if kind == "text":
        edges = (np.frombuffer(data, np.int64, count + 1, offsets) + text).tolist()
        indices = np.frombuffer(data, np.int32, n_rows, values).tolist()
        return [
            data[edges[i] : edges[i + 1] - 1].decode() if has else None
            for i, has in zip(indices, present)
        ]
    cells = np.frombuffer(data, kind.removesuffix("[]"), count, values)
    if kind.endswith("[]"):
        edges = np.frombuffer(data, np.int64, n_rows + 1, offsets).tolist()
        cells = [cells[edges[row] : edges[row + 1]] for row in range(n_rows)]
    else:
        cells = cells.tolist()
    return [cell if has else None for cell, has in zip(cells, present)]


def records_of(declaration, data):
    """The rows of one element's table."""
    n_rows, n_columns = np.frombuffer(data, np.int64, 2).tolist()
    entries = np.frombuffer(data, np.int64, 6 * n_columns, 16).reshape(-1, 6).tolist()
    assert [_TYPES[entry[0]] for entry in entries] == declaration["types"]
    records = [Record(declaration.name) for _ in range(n_rows)]
    for name, kind, entry in zip(declaration["fields"], declaration["types"], entries):
        for record, value in zip(records, _column(data, n_rows, kind, entry)):
            if value is not None:
                record[name] = value
                record.types[name] = _GTYPES.get(kind, "GstSample")
    return records
