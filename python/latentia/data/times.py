"""When each rating was given."""

import copy
from typing import Any

import numpy as np

from latentia.data import arrow
from latentia.data.dates import FAULTS, MISSING, read_times
from latentia.data.sequences import Values, as_column
from latentia.errors import Argument, DataError, RowError
from latentia.kernels.arrays import Array

_BY_ROW = Argument("time=False"), " to go by row"


class _Column:
    """A whole time column. Its parts share it, so that all of it decides how dates read."""

    def __init__(self, values: Values, doubt: tuple[str, ...] | None) -> None:
        self.raw = as_column(values, "times")
        if isinstance(self.raw, np.ndarray):
            self.raw = self.raw.copy()  # The caller may change theirs before we look.
        self.doubt = doubt
        self._known: tuple[Array, Array] | None = None

    def read(self) -> tuple[Array, Array]:
        """Each row's time, and its fault or 0."""
        self._known = self._known or _interpret(self.raw)
        return self._known


def _interpret(column: Any) -> tuple[Array, Array]:
    if str(getattr(column, "type", "")).startswith(("timestamp", "date")):
        column = column.to_numpy()
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "iufMm":
            return column, np.isnan(column).view(np.uint8) * np.uint8(MISSING)
        # Dates and numbers that are Python objects print in a spelling that we read.
        return read_times(arrow.texts(list(map(str, column.tolist()))))
    try:
        text = column.cast("large_string")
    except (ValueError, NotImplementedError):
        raise DataError(f"times must be numbers, dates or text, not {column.type}") from None
    return read_times(text.combine_chunks())


class Times:
    """Rows of a time column, interpreted only once something needs their order."""

    def __init__(self, column: Values, doubt: tuple[str, ...] | None = None) -> None:
        self.column = _Column(column, doubt)
        self._rows: Array | None = None

    def __len__(self) -> int:
        return len(self.column.raw if self._rows is None else self._rows)

    def take(self, rows: Array) -> "Times":
        part = copy.copy(self)
        own = np.arange(len(self), dtype=np.uint32) if self._rows is None else self._rows
        part._rows = own[rows]
        return part

    def values(self) -> Array:
        """Numbers or `datetime64`, which sort by time. A row that has none is an error."""
        if self.column.doubt:
            raise DataError(*self.column.doubt, ", or ", *_BY_ROW)
        times, faults = self.column.read()
        if self._rows is not None:
            times, faults = times[self._rows], faults[self._rows]
        if faults.any():
            at = int(np.argmax(faults > 0))
            row = at if self._rows is None else int(self._rows[at])
            problem = f"the time {str(self.column.raw[row])!r:.80} {FAULTS[faults[at]]}, and the "
            remedy = "order of rows is needed: give times as numbers or like 2024-01-31 13:05"
            raise RowError(row, f"{problem}{remedy}, or read with ", *_BY_ROW)
        return times
