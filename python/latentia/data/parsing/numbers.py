"""Ratings and weights as numbers, from whatever a column holds."""

from numbers import Real

import numpy as np

from latentia.checks.limits import MAX_MAGNITUDE
from latentia.data.parsing import arrow
from latentia.data.parsing.sequences import Column, Values, as_column
from latentia.errors import Argument, DataError, RowError
from latentia.kernels.arrays import Array, Doubles, looked_up

GAP = r"|nan|na|n/a|#n/a|<na>|nat|null|none|\\n"
"""How NumPy, pandas, R, spreadsheets and databases write a missing value."""
NUMBER = r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?"


def rating_values(values: Values, missing: float | None = None, role: str = "rating") -> Doubles:
    """A new array of ratings or weights, with NaN for each gap and each value that is `missing`."""
    column = as_column(values, f"{role}s")
    numbers = _numbers(column, role)
    if missing is not None:
        if not isinstance(missing, Real) or isinstance(missing, bool):
            raise DataError(Argument("missing"), f" must be a number, not {missing!r:.80}")
        # Floats are compared in their own precision, and first, since infinity may mark the gaps.
        stored = str(column.dtype if isinstance(column, np.ndarray) else column.type)
        precision = {"float32": "f4", "float": "f4", "float16": "f2"}.get(stored, "f8")
        with np.errstate(over="ignore"):
            numbers[numbers == np.array(missing, precision)] = np.nan
    beyond = (numbers > MAX_MAGNITUDE) | (numbers < -MAX_MAGNITUDE)
    if beyond.any():
        row = int(np.argmax(beyond))
        problem = f"the {role} is {numbers[row]}; it must be finite and within {MAX_MAGNITUDE:g}"
        raise RowError(row, problem)
    return numbers


def _numbers(column: Column, role: str) -> Doubles:
    if arrow.is_text(column):
        return _from_text(*arrow.factorized(column), role)
    if not isinstance(column, np.ndarray):
        column = np.asarray(column.cast(getattr(column.type, "value_type", column.type)))
    if column.dtype.kind not in "biufOUT":
        raise DataError(f"{role}s must be numbers, not {column.dtype}")
    numbers: Doubles
    try:
        numbers = column.astype(np.float64)
    except OverflowError:
        row = int(np.argmax([isinstance(v, int) and v.bit_length() > 1000 for v in column]))
        raise RowError(row, f"the {role} is not within {MAX_MAGNITUDE:g}") from None
    except (TypeError, ValueError):
        numbers = _from_text(arrow.texts(list(map(str, column))), np.arange(len(column)), role)
    return numbers


def _from_text(text: arrow.ArrowArray, positions: Array, role: str) -> Doubles:
    import pyarrow.compute as pc

    def refuse(faulty: Array, problem: str) -> None:
        if faulty.any() and (rows := faulty[positions]).any():
            row = int(np.argmax(rows))
            raise RowError(row, f"the {role} {text[positions[row]].as_py()!r:.80} {problem}")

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
    return looked_up(numbers, positions)
