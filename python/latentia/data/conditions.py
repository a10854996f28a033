"""Which rows of the attributes meet conditions in the form of pyarrow's `filters`."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import reduce
from numbers import Real
from operator import and_, or_
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from latentia.checks.arguments import refusal
from latentia.data.attributes import Attributes
from latentia.data.parsing import arrow
from latentia.data.parsing.arrow import ArrowArray
from latentia.data.parsing.attribute_columns import kind_of
from latentia.data.parsing.dates import DATE_SHAPE, read_times
from latentia.data.parsing.feature_columns import is_list
from latentia.data.parsing.id_values import INT64
from latentia.data.parsing.sequences import is_single
from latentia.errors import Argument, DataError
from latentia.kernels.arrays import Array

_COMPARISONS = {"=": "equal", "==": "equal", "!=": "not_equal", "<": "less", "<=": "less_equal"}
_COMPARISONS |= {">": "greater", ">=": "greater_equal"}
_OPERATORS = *_COMPARISONS, "in", "not in"
_FORM = 'a list of conditions such as [("price", "<", 5)], or a list of such lists for "or"'
_EXAMPLES = {"numbers": "5", "text": "'mugs'", "flags": "True", "dates": "'2024-01-31'"}
_WHERE = Argument("where")


def matching_rows(attributes: Attributes, where: Any) -> Array:
    """A flag for each row, and a last one for an item that has no row."""

    def is_condition(each: Any) -> bool:
        return isinstance(each, list | tuple) and len(each) == 3 and isinstance(each[1], str)

    def are_conditions(each: Any) -> bool:
        return isinstance(each, list | tuple) and bool(each) and all(map(is_condition, each))

    options = [where] if are_conditions(where) else where
    if not isinstance(options, list | tuple) or not all(map(are_conditions, options)):
        raise refusal("where", _FORM, where)
    met = (reduce(and_, (_meets(attributes, *each) for each in option)) for option in options)
    return np.asarray(reduce(or_, met))


def entries_of(column: ArrowArray) -> tuple[Array, ArrowArray]:
    """The row numbers and the values of a column, with any lists flattened."""
    if not is_list(column):
        return np.arange(len(column)), column
    return arrow.to_numpy(pc.list_parent_indices(column)), pc.list_flatten(column)


def _meets(attributes: Attributes, name: str, operator: str, value: Any) -> Array:
    """A list meets a condition if any entry does, and a negated one if no entry is ruled out."""
    column, condition = attributes.column(name, "where"), f" has {(name, operator, value)!r:.120}"
    if operator not in _OPERATORS:
        raise DataError(_WHERE, f"{condition}, whose operator is none of {', '.join(_OPERATORS)}")
    takes_many = operator not in _COMPARISONS
    is_many = hasattr(value, "__len__") and not (is_single(value) or isinstance(value, Mapping))
    if takes_many != is_many:
        expected = "a list of values" if takes_many else "one value, and 'in' a list"
        raise DataError(_WHERE, f"{condition}, but {operator!r} takes {expected}")
    given = [_plain(each) for each in (value if takes_many else [value])]
    values = [each for each in given if each is not None]
    if not values and not takes_many:
        raise DataError(_WHERE, f"{condition}: find missing values with 'in' or 'not in' [None]")

    rows, entries = entries_of(column)
    is_present, met = arrow.to_numpy(column.is_valid()), np.zeros(len(column), np.bool_)
    # A column with no value at all has its type by chance, so it refuses none.
    if values and entries.null_count < len(entries) and (kind := kind_of(column)):
        if (pair := _comparable(entries, kind, values)) is None:
            problem = f"{name!r} holds {kind}: compare it with a value such as {_EXAMPLES[kind]}"
            raise DataError(_WHERE, f"{condition}, but {problem}")
        if takes_many or operator == "!=":
            hits = pc.is_in(*pair)
        else:
            hits = pc.call_function(_COMPARISONS[operator], [pair[0], pair[1][0]])
        met[rows[arrow.to_numpy(hits.fill_null(False))]] = True
    if len(values) < len(given):
        met |= ~is_present
    return ~met & is_present if operator == "!=" else ~met if operator == "not in" else met


def _plain(value: Any) -> Any:
    """A Python value, or None for a gap such as NaN."""
    if isinstance(value, pa.Scalar):
        value = value.as_py()
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]")
    if isinstance(value, np.floating | Decimal):
        value = float(str(value))  # Through text, as for columns, so float32 4.99 equals 4.99.
    value = value.item() if isinstance(value, np.generic) else value
    is_nan = isinstance(value, float | date) and value != value
    return None if is_nan or type(value).__name__ == "NAType" else value


def _comparable(
    entries: ArrowArray, kind: str, values: list[Any]
) -> tuple[ArrowArray, ArrowArray] | None:
    """The entries and the values cast to one type. None if a value is of another kind."""
    wanted: Any = {"numbers": Real, "text": str, "flags": bool, "dates": date | str}[kind]
    if not all(isinstance(v, wanted) and (type(v) is bool) == (kind == "flags") for v in values):
        return None
    if kind == "dates":  # A time without a zone is in UTC, as in the readers.
        text = arrow.texts([v if isinstance(v, str) else v.isoformat() for v in values])
        times, faults = read_times(pa.chunked_array([text]))
        if faults.any() or not arrow.matching(text, DATE_SHAPE).all():
            return None
        return entries.cast(pa.timestamp("us"), safe=False), pa.array(times)
    with suppress(OverflowError, UnicodeError):
        if kind != "numbers" or (
            entries.type == pa.int64() and all(isinstance(v, int) and v in INT64 for v in values)
        ):
            return entries, pa.array(values, entries.type)
        # Adding zero turns -0.0 into 0.0, which `is_in` would tell apart.
        floats = pc.add(entries.cast(pa.float64(), safe=False), 0.0)
        return floats, pa.array([float(v) + 0.0 for v in values])
    return None
