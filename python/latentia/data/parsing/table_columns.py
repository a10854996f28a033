"""The columns of a table that describes users or items, with what a reader noted about each."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from latentia.data.ids import Ids
from latentia.data.parsing.feature_columns import as_arrow, as_numbers
from latentia.data.parsing.frames import Frame, in_memory, named_columns
from latentia.data.parsing.sequences import is_pandas, is_single
from latentia.errors import DataError, warn
from latentia.kernels.arrays import UNKNOWN

_NOTES = b"latentia"
_TOTAL = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)
_MIN_SUMMANDS = 4
"""A cell that equals the sum of fewer cells above it may do so by chance."""


class Notes(NamedTuple):
    """What `read_features` tells `fit` about a column, in the metadata of its Arrow field."""

    kind: str | None = None
    """The kind of feature that the caller chose, or "id"."""
    name: str | None = None
    """The column's original name, if `read_features` renamed it to "id" or away from "id"."""
    untyped: bool = False
    """Whether it is text only because its file has no types."""
    decimal_commas: bool = False
    """Whether its file seems to write numbers with decimal commas."""
    pandas_index: str | None = None
    """For an index: "default" if it only counts from 0, "labels" if it has a name or is not
    integers, and otherwise "integers", which may be left over from a selection of rows."""

    def field(self, name: str, type_: Any) -> Any:
        import pyarrow as pa

        return pa.field(name, type_, metadata={_NOTES: json.dumps(self._asdict())})


class TableColumn(NamedTuple):
    name: str
    values: Any
    """In the type of the frame that it came from."""
    notes: Notes = Notes()


def table_columns(frame: Frame, what: str) -> list[TableColumn]:
    """The columns, followed by a pandas index if there is one. `what` names the table in errors."""
    source: Any = in_memory(frame)
    names, data = named_columns(source)
    notes = [Notes()] * len(names)
    if isinstance(source, Mapping):
        if any(is_single(each) or isinstance(each, Mapping | set) for each in data):
            raise DataError(f"each column of the {what} must be a sequence")
        data = [each if hasattr(each, "__getitem__") else list(each) for each in data]
        if len(set(map(len, data))) > 1:
            raise DataError(f"the columns of the {what} differ in length")
    if hasattr(source, "replace_schema_metadata"):  # An Arrow table.
        stored = [(field.metadata or {}).get(_NOTES, b"{}") for field in source.schema]
        notes = [Notes(**json.loads(each)) for each in stored]
    elif is_pandas(source) and (index := source.index).nlevels == 1:
        if index.name is None:
            default = is_pandas(index, "RangeIndex") and (index.start, index.step) == (0, 1)
            form = "default" if default else "integers" if index.dtype.kind in "iu" else "labels"
            names, data = [*names, "index"], [*data, index]
            notes.append(Notes(pandas_index=form))
        elif len(names) > len(source.columns):
            notes[-1] = Notes(pandas_index="labels")
    if len(names) < 2:
        raise DataError(f"{what} need a column of ids, and at least one other")
    return [
        TableColumn(note.name or str(name), values, note)
        for name, values, note in zip(names, data, notes, strict=True)
    ]


def without_total(columns: list[TableColumn], at: int, known: Ids | None) -> list[TableColumn]:
    """Drop a last row of totals, as spreadsheets have. `at` is the position of the id column."""
    with suppress(DataError):  # A last row that is not even text or numbers is no total.
        if _ends_in_total(columns[at], columns[:at] + columns[at + 1 :], known):
            warn("skipped the last row of the table, which is a total")
            return [column._replace(values=column.values[:-1]) for column in columns]
    return columns


def _ends_in_total(ids: TableColumn, others: list[TableColumn], known: Ids | None) -> bool:
    label = _last_cell(ids)
    if re.search(r"\d", label) or (label and known and known.find_one(label) != UNKNOWN):
        return False
    others = [column for column in others if not column.notes.pandas_index]
    if any(map(_TOTAL.fullmatch, [label] if label else map(_last_cell, others))):
        return True
    return any(map(_ends_in_sum, others))  # In any other language, it shows by its sums.


def _ends_in_sum(column: TableColumn) -> bool:
    numbers = None
    if re.search(r"\d", _last_cell(column)):
        with suppress(DataError):
            numbers = as_numbers(as_arrow(column.values), column.notes.decimal_commas)
    if numbers is None or len(above := numbers[:-1][numbers[:-1] > 0]) < _MIN_SUMMANDS:
        return False
    return bool(np.isclose(above.sum(), numbers[-1], 1e-9))


def _last_cell(column: TableColumn) -> str:
    cells = as_arrow(column.values[-1:]).to_pylist()
    return str(cells[0]).strip() if cells and cells[0] is not None else ""
