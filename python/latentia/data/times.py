"""When each rating or interaction took place."""

import copy
from typing import Any

import numpy as np

from latentia.data.parsing import arrow
from latentia.data.parsing.dates import FAULTS, MISSING, UNREADABLE, read_times
from latentia.data.parsing.sequences import Values, as_column, listed
from latentia.errors import Argument, DataError, RowError
from latentia.kernels.arrays import Array, Doubles

UNIX_SECONDS = 1e8, 1e10
"""From 1973 to 2286. Numbers in this range can be compared with dates."""
_BY_ROW = Argument("time=False"), " to go by row"


class _Column:
    """A whole time column. Subsets share it, so that all rows decide the order of day and month."""

    def __init__(self, values: Values) -> None:
        self.raw = as_column(values, "times")
        if isinstance(self.raw, np.ndarray):
            self.raw = self.raw.copy()  # The caller may change theirs before we look.
        self._known: tuple[Array, Array] | None = None

    def read(self) -> tuple[Array, Array]:
        """Each row's time, and its fault or 0."""
        self._known = self._known or _interpret(self.raw)
        return self._known


def _interpret(column: Any) -> tuple[Array, Array]:
    kind = str(getattr(column, "type", ""))
    if kind.startswith("dictionary"):
        found, positions = arrow.factorized(column)
        found = found.cast("large_string") if arrow.is_text(found) else found
        return _interpret(as_column(found.take(arrow.from_numpy(positions)), "times"))
    if kind.startswith(("timestamp", "date", "duration")):
        column = column.to_numpy()
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "iufMm":
            return column, np.isnan(column).view(np.uint8) * np.uint8(MISSING)
        # Dates and numbers that are Python objects print in a spelling that we read.
        return _interpret(as_column(arrow.texts(list(map(str, column.tolist()))), "times"))
    try:
        text = column if kind == "string" else column.cast("large_string")
    except (ValueError, NotImplementedError):
        raise DataError(f"times must be numbers, dates or text, not {column.type}") from None
    return read_times(text)


class Times:
    """Rows of a time column, interpreted only once something needs their order."""

    def __init__(self, column: Values) -> None:
        self.column = _Column(column)
        self._rows: Array | None = None

    def __len__(self) -> int:
        return len(self.column.raw if self._rows is None else self._rows)

    def take(self, rows: Array) -> "Times":
        part = copy.copy(self)
        own = np.arange(len(self), dtype=np.uint32) if self._rows is None else self._rows
        part._rows = own[rows]
        return part

    def _read(self) -> tuple[Array, Array]:
        times, faults = self.column.read()
        return (times, faults) if self._rows is None else (times[self._rows], faults[self._rows])

    def sortable(self) -> tuple[Doubles, bool]:
        """Floats, minus infinity for an unknown time, and whether they are Unix seconds."""
        try:
            times, faults = self._read()
        except DataError:
            times, faults = np.zeros(len(self)), np.full(len(self), UNREADABLE)
        dated = times.dtype.kind == "M"
        if times.dtype.kind in "Mm":
            spans = times.astype("M8[us]").view("m8[us]") if dated else times.astype("m8[us]")
            times = spans / np.timedelta64(1, "s")
        seconds = times.astype(np.float64)
        seconds[(faults > 0) | ~np.isfinite(seconds)] = -np.inf
        return seconds, dated

    def exported(self) -> Array:
        """For a frame: `values` with NaN or NaT at the gaps, or the text if not all of it reads."""
        times, faults = self._read()
        if (faults > MISSING).any():
            written = np.array([str(time) for time in listed(self.column.raw)], object)
            return written if self._rows is None else written[self._rows]
        gap = np.array("NaT", times.dtype) if times.dtype.kind in "Mm" else np.nan
        return np.where(faults, gap, times) if faults.any() else times

    def values(self) -> Array:
        """Numbers or `datetime64`, which sort by time. A row that has none is an error."""
        times, faults = self._read()
        if faults.any():
            at = int(np.argmax(faults > 0))
            row = at if self._rows is None else int(self._rows[at])
            problem = f"the time {str(self.column.raw[row])!r:.80} {FAULTS[faults[at]]}, and the "
            remedy = "order of rows is needed: give times as numbers or like 2024-01-31 13:05"
            raise RowError(row, f"{problem}{remedy}, or read with ", *_BY_ROW)
        return times
