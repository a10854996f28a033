"""Ratings as numbers, from whatever a column holds."""

import numpy as np

from latentia.checks.limits import MAX_MAGNITUDE
from latentia.data import arrow
from latentia.data.sequences import Column, Values, as_column
from latentia.errors import DataError, RowError
from latentia.kernels.arrays import Array, Doubles

GAP = r"|nan|na|n/a|#n/a|<na>|nat|null|none|\\n"
"""How NumPy, pandas, R, spreadsheets and databases write a missing value."""
NUMBER = r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?"


def rating_values(values: Values) -> Doubles:
    """A new array of ratings, with NaN for each gap."""
    numbers = _numbers(as_column(values, "ratings"))
    beyond = (numbers > MAX_MAGNITUDE) | (numbers < -MAX_MAGNITUDE)
    if beyond.any():
        row = int(np.argmax(beyond))
        problem = f"the rating is {numbers[row]}; it must be finite and within {MAX_MAGNITUDE:g}"
        raise RowError(row, problem)
    return numbers


def _numbers(column: Column) -> Doubles:
    if arrow.is_text(column):
        return _from_text(*arrow.factorized(column))
    if not isinstance(column, np.ndarray):
        column = np.asarray(column.cast(getattr(column.type, "value_type", column.type)))
    if column.dtype.kind not in "biufOUT":
        raise DataError(f"ratings must be numbers, not {column.dtype}")
    numbers: Doubles
    try:
        numbers = column.astype(np.float64)
    except OverflowError:
        row = int(np.argmax([isinstance(v, int) and v.bit_length() > 1000 for v in column]))
        raise RowError(row, f"the rating is not within {MAX_MAGNITUDE:g}") from None
    except (TypeError, ValueError):
        numbers = _from_text(arrow.texts(list(map(str, column))), np.arange(len(column)))
    return numbers


def _from_text(text: arrow.ArrowArray, positions: Array) -> Doubles:
    import pyarrow.compute as pc

    def refuse(faulty: Array, problem: str) -> None:
        if faulty.any() and (rows := faulty[positions]).any():
            row = int(np.argmax(rows))
            raise RowError(row, f"the rating {text[positions[row]].as_py()!r:.80} {problem}")

    text = pc.replace_substring(arrow.trimmed(text), "\u2212", "-")
    numeric = arrow.matching(text, NUMBER + "|[-+]?inf(inity)?")
    if not numeric.all():
        refuse(~numeric & ~arrow.matching(text, GAP), "is not a number")
    commas = numeric & arrow.to_numpy(pc.match_substring(text, ","))
    if commas.any():
        # 1,250 is a fraction only where the other values show that commas mark decimals.
        points = numeric & arrow.to_numpy(pc.match_substring(text, "."))
        grouped = arrow.matching(text, r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
        if points.any() or not (commas & ~grouped).any():
            refuse(grouped, "may have decimals or thousands: save it as 1250 or as 1.25")
    numbers = np.full(len(text), np.nan)
    written = pc.replace_substring(text.take(arrow.from_numpy(np.flatnonzero(numeric))), ",", ".")
    numbers[numeric] = arrow.to_numpy(written.cast("float64"))
    result: Doubles = numbers.take(positions)
    return result
