"""The one parser of numbers: for ratings, weights and features."""

import re
from collections.abc import Sequence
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
SHORT_INTEGER = r"0|-?[1-9]\d{0,17}"
"""An integer without leading zeros that surely fits in 64 bits."""
_LEADING = r"[-+]?[1-9]\d{0,2}"
_COMMA_GROUPS = rf"{_LEADING}(,\d{{3}})+(\.\d+)?"
_POINT_GROUPS = rf"{_LEADING}(\.\d{{3}})+(,\d+)?"
_SPACE = "[ '\u2019\xa0\u202f]"
ANY_NUMBER = rf"{NUMBER}|{_COMMA_GROUPS}|{_POINT_GROUPS}|{_LEADING}({_SPACE}\d{{3}})+([.,]\d+)?"
"""Also with thousands separators, as in 1,250.50, 1.250,50 and 1 250."""
_AMBIGUOUS = rf"{_LEADING}[.,]\d{{3}}"
_DECIMAL_COMMA = re.compile(rf"(?!{_AMBIGUOUS}$)\W{{0,2}}\d+(\.\d{{3}})*,\d+\W{{0,2}}")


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
        return read_numbers(*arrow.factorized(column), role)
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
        numbers = read_numbers(arrow.texts(list(map(str, column))), np.arange(len(column)), role)
    return numbers


def has_decimal_commas(rows: Sequence[Sequence[str]], sep: str) -> bool:
    """Whether the first rows of a file suggest a locale in which 1.250 is a thousand and more.

    Spreadsheets separate by semicolons in such locales, but so do programs that write 2.000.
    """
    if any(_DECIMAL_COMMA.fullmatch(cell) for row in rows for cell in row):
        return True
    columns = zip(*rows, strict=True) if sep == ";" else ()
    return sep == ";" and not any(
        all(re.fullmatch(r"-?\d+\.\d+", cell) for cell in column if cell) and any(column)
        for column in columns
    )


def read_numbers(
    text: arrow.ArrowArray, positions: Array, role: str, decimal_commas: bool = False
) -> Doubles:
    """The number in each row, or NaN for a gap, from distinct texts and each row's place in them.

    `decimal_commas` says that other columns of the file have them, which makes 1.250 ambiguous.
    """
    import pyarrow.compute as pc

    def refuse(faulty: Array, problem: str) -> None:
        if faulty.any() and (rows := faulty[positions]).any():
            row = int(np.argmax(rows))
            raise RowError(row, f"the {role} {text[positions[row]].as_py()!r:.80} {problem}")

    text = pc.replace_substring(arrow.trimmed(text), "\u2212", "-")
    for word, digit in ("true", "1"), ("false", "0"):
        text = pc.replace_substring_regex(text, f"(?i)^{word}$", digit)
    written, numeric = text, arrow.matching(text, ANY_NUMBER + "|[-+]?inf(inity)?")
    if not numeric.all():
        refuse(~numeric & ~arrow.matching(text, GAP), "is not a number")
    if decimal_commas or arrow.matching(text, rf".*(,|\..*\.|{_SPACE}).*").any():
        by_commas, by_points, doubtful = _thousands(text, decimal_commas)
        refuse(doubtful, "may have decimals or thousands: save it in a form such as 1250 or 1.25")
        for mark, grouped in (",", by_commas), (".", by_points):
            bare = pc.replace_substring(written, mark, "")
            written = pc.if_else(
                arrow.from_numpy(grouped.view(np.uint8)).cast("bool"), bare, written
            )
        written = pc.replace_substring(pc.replace_substring_regex(written, _SPACE, ""), ",", ".")
    numbers = np.full(len(text), np.nan)
    written = written.take(arrow.from_numpy(np.flatnonzero(numeric)))
    numbers[numeric] = arrow.to_numpy(written.cast("float64"))
    return looked_up(numbers, positions)


def _thousands(text: arrow.ArrowArray, decimal_commas: bool) -> tuple[Array, Array, Array]:
    """Which numbers have commas between their thousands, which have points, and which are in doubt.

    1,250 and 1.250 can be read both ways, so the other numbers of the column must decide.
    """
    ambiguous = arrow.matching(text, _AMBIGUOUS)
    commas, points = arrow.matching(text, _COMMA_GROUPS), arrow.matching(text, _POINT_GROUPS)
    comma_groups, point_groups = (commas & ~ambiguous).any(), (points & ~ambiguous).any()
    comma_decimals = point_groups or (arrow.matching(text, r".*,[^.]*") & ~commas).any()
    point_decimals = comma_groups or (arrow.matching(text, r".*\.[^,]*") & ~points).any()
    comma_is_clear = comma_groups or comma_decimals
    point_is_clear = point_groups or point_decimals or not (comma_decimals or decimal_commas)
    is_clear = np.where(commas, comma_is_clear, point_is_clear) & ~(comma_decimals & point_decimals)
    doubtful = ambiguous & ~is_clear
    return commas & (~ambiguous | comma_groups), points & (~ambiguous | point_groups), doubtful
