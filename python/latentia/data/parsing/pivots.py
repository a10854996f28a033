"""A frame that is a matrix: a row for each user and a column for each item, or the reverse."""

import re
from typing import Any, NamedTuple

from latentia.data.parsing.cells import is_gap, is_number
from latentia.data.parsing.column_names import are_unnamed, is_name_of, is_nameless, plain
from latentia.data.parsing.frames import named_columns
from latentia.data.parsing.id_values import canonical
from latentia.data.parsing.sequences import as_column, is_pandas, listed
from latentia.errors import DataError


class Pivot(NamedTuple):
    row_labels: Any
    """None if the first column may be either labels or cells."""
    column_labels: list[Any]
    positions: list[int]
    """The positions of the frame's columns that hold cells."""
    cells: list[Any]
    """The columns at those positions."""
    transposed: bool
    """Whether the frame's names say that its rows are the items."""


def split_pivot(frame: Any) -> Pivot:
    """Tell the labels of a pandas, Polars or Arrow frame from its cells."""
    names, data = named_columns(frame)
    if all(any(is_name_of(name, role) for name in names) for role in ("user", "item")):
        raise DataError("it has a user and an item column, so it is no matrix: use from_frame")
    if is_pandas(frame):
        names, data = _innermost(frame.columns), data[: frame.shape[1]]
        labels, row_name, column_name = frame.index, frame.index.name, frame.columns.names[-1]
        indexed = row_name is not None or labels.dtype.kind not in "iu"
    else:
        labels, row_name, column_name = range(len(data[0]) if data else 0), None, None
        # An Arrow table that was made from pandas has the index as a column or in its metadata.
        metadata = getattr(getattr(frame, "schema", None), "pandas_metadata", None) or {}
        index = next(iter(metadata.get("index_columns", ())), None)
        if isinstance(index, dict) and index["name"] is not None:
            labels, row_name = range(index["start"], index["stop"], index["step"]), index["name"]
        elif index in names:
            labels, row_name = data[names.index(index)], index
        indexed = row_name is not None
    positions = [n for n, name in enumerate(names) if row_name is None or name != row_name]
    if not indexed and names:
        # pandas keeps labels in its index, so a few distinct integers in a column are just cells.
        may_be_labels = not is_pandas(frame) or column_name is not None or len(labels) > 10
        may_be_labels = may_be_labels and not are_unnamed(names)
        if (holds := _holds_labels(names, data, may_be_labels)) is None:
            labels = None
        elif holds:
            labels, row_name, positions = data[0], names[0], positions[1:]
    column_labels = [names[n] for n in positions]
    if not is_pandas(frame) and all(re.fullmatch(r"0|-?[1-9]\d{0,99}", x) for x in column_labels):
        column_labels = list(map(int, column_labels))  # Such frames can only have text for names.
    if not is_pandas(frame) and are_unnamed(names) and len(positions) == len(names):
        column_labels = positions
    transposed = is_name_of(row_name, "item") or is_name_of(column_name, "user")
    return Pivot(labels, column_labels, positions, [data[n] for n in positions], transposed)


def _innermost(columns: Any) -> list[Any]:
    """The column labels, without the levels that `unstack` and `pivot_table` add."""
    if columns.nlevels > 1 and len(set(columns.droplevel(-1))) == 1:
        return list(columns.get_level_values(-1))
    return list(columns)


def _holds_labels(names: list[Any], data: list[Any], may_be_labels: bool) -> bool | None:
    """Whether the first column labels the rows, or None if nothing shows it for sure."""
    first = listed(as_column(data[0], "a column"))
    ids = [canonical(value) for value in first]
    if not isinstance(names[0], str) or None in ids:
        return False
    numbered = [str(name).isdigit() for name in names]
    is_index = is_nameless(names[0]) and not are_unnamed(names)
    if is_index or is_name_of(names[0], "user", "item") or plain(names[0]) == "id":
        return True
    if any(not (is_number(id_) or is_gap(id_)) for id_ in map(str, ids)):
        return True
    if numbered[0] or len(set(ids)) < len(ids) or isinstance(first[0] if first else 0.0, float):
        return False
    return (len(names) > 1 and all(numbered[1:])) or (None if may_be_labels else False)
