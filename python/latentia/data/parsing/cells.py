"""What the first cells of a column show about it. They are text, and a gap is empty text."""

import re
from collections.abc import Sequence

from latentia.data.parsing import arrow
from latentia.data.parsing.dates import DATE_SHAPE, UNREADABLE, read_times
from latentia.data.parsing.kind_names import default_weight
from latentia.data.parsing.numbers import GAP, NUMBER

Cells = Sequence[str]

SAMPLE_ROWS = 200
"""How many of the first rows show what the columns are."""

_NUMBER = re.compile(f"\u2212?{NUMBER}", re.IGNORECASE)
_GAP = re.compile(GAP, re.IGNORECASE)
_ISO_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])-[0-3]\d([T ]\d\d:.*)?")
_MAY_BE_DATE = re.compile(DATE_SHAPE)
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{6})?")
_UNIX_YEARS = 8e8, 2.2e9
"""Seconds from 1995 to 2039. The range is narrow, so that few ids and amounts fall into it."""
_SERIAL_DAYS = 36_526, 51_136
"""How a spreadsheet numbers the days from 2000 to 2039."""
_FLAG = re.compile(r"(-?1|0)([.,]0+)?|true|false", re.IGNORECASE)


def is_gap(cell: str) -> bool:
    return bool(_GAP.fullmatch(cell))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def magnitude(cell: str) -> float:
    """The absolute value of the number in a cell, or infinity if it has none."""
    return float(cell.lstrip("-+\u2212").replace(",", ".")) if is_number(cell) else float("inf")


def are_numbers(cells: Cells) -> bool:
    return any(cells) and all(map(is_number, filter(None, cells)))


def are_flags(cells: Cells) -> bool:
    """Whether they are all 0, 1 or -1, or true and false."""
    return any(cells) and all(map(_FLAG.fullmatch, filter(None, cells)))


def are_dates(cells: Cells) -> bool:
    """Whether most are dates."""
    filled = list(filter(None, cells))
    if 2 * sum(map(bool, map(_MAY_BE_DATE.fullmatch, filled))) <= len(filled):
        return False
    if all(map(_ISO_DATE.fullmatch, filled)):  # Date objects print so, and need no pyarrow.
        return True
    import pyarrow as pa

    times, faults = read_times(pa.chunked_array([arrow.texts(filled)]))
    return times.dtype.kind == "M" and 2 * int((faults == UNREADABLE).sum()) < len(filled)


def are_numeric_times(cells: Cells) -> bool:
    """Whether all are like 20240131, or Unix times in seconds, ms, microseconds or nanoseconds."""
    filled, (first, last) = list(filter(None, cells)), _UNIX_YEARS
    return bool(filled) and (
        all(map(_COMPACT_DATE.fullmatch, filled))
        or any(
            all(first < magnitude(c) / unit < last for c in filled) for unit in (1, 1e3, 1e6, 1e9)
        )
    )


def are_serial_days(cells: Cells, has_date_name: bool) -> bool:
    """Whether all are a spreadsheet's dates. Only a name or a time of day tells them from ids."""
    first, last = _SERIAL_DAYS
    are_days = any(cells) and all(first <= magnitude(cell) < last for cell in cells if cell)
    return are_days and (has_date_name or any(re.search(r"[.,]\d{3}", cell) for cell in cells))


def share_of_kinds(cells: Cells) -> float:
    """The share of the distinct values that are usual kinds of events."""
    distinct = set(cells) - {""}
    return sum(default_weight(cell) is not None for cell in distinct) / max(len(distinct), 1)


def counts_rows(cells: Cells) -> bool:
    """Whether a column numbers the rows, from 0 or from 1."""
    return any(list(cells) == [str(n + first) for n in range(len(cells))] for first in (0, 1))


def has_repeats(cells: Cells) -> bool:
    """Whether some value comes twice."""
    return len(set(cells) - {""}) < sum(map(bool, cells))


def determines(cells: Cells, others: Cells) -> bool:
    """Whether rows that agree in `cells` agree in `others` too."""
    return len(set(zip(cells, others, strict=False))) == len(set(cells))
