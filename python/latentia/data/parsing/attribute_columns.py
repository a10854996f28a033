"""A column of attributes as numbers, text, flags or dates, or as lists of one of those."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from latentia.data.parsing import arrow
from latentia.data.parsing.arrow import ArrowArray
from latentia.data.parsing.cells import are_serial_days
from latentia.data.parsing.column_names import may_name_days
from latentia.data.parsing.dates import DATE_SHAPE
from latentia.data.parsing.feature_columns import (
    MISSING_WORD,
    TAGGED_SHARE,
    as_arrow,
    as_numbers,
    is_list,
    parsed_lists,
    tag_separator,
)
from latentia.data.parsing.numbers import ANY_NUMBER, GAP, SHORT_INTEGER
from latentia.data.parsing.table_columns import TableColumn
from latentia.data.sparse import starts_of
from latentia.errors import DataError, warn

_SERIAL_EPOCH = 25_569
"""How a spreadsheet numbers 1970-01-01."""


def kind_of(column: ArrowArray) -> str | None:
    """What the cells, or the entries of their lists, are. None if no rule can use them."""
    type_ = column.type.value_type if is_list(column) else column.type
    kinds = {"int64": "numbers", "double": "numbers", "large_string": "text", "bool": "flags"}
    kinds |= {"date32": "dates", "timestamp": "dates", "null": "nothing"}
    return kinds.get(str(type_).partition("[")[0])


def attribute_column(column: TableColumn) -> ArrowArray:
    """A frame's types are kept, and those of a text file are found from its cells."""
    values, notes = as_arrow(column.values), column.notes
    if arrow.is_text(values) and (notes.untyped or notes.kind in ("tags", "numbers")):
        values = _from_text(column.name, values, notes.kind, notes.decimal_commas)
    if kind_of(values := _normalized(values)) is None:
        raise DataError(f"its cells are of the type {values.type}")
    return values


def _normalized(column: ArrowArray) -> ArrowArray:
    """Cast to a type that `kind_of` knows. A dictionary would keep the values of deleted rows."""
    type_ = column.type
    if pa.types.is_dictionary(type_):
        return _normalized(column.dictionary_decode())
    if is_list(column):
        starts = starts_of(pc.list_value_length(column).fill_null(0).to_numpy())
        entries = _normalized(as_arrow(pc.list_flatten(column)))
        return pa.LargeListArray.from_arrays(starts, entries, mask=column.is_null())
    if arrow.is_text(column):
        return column.cast(pa.large_string())
    if pa.types.is_floating(type_) or pa.types.is_decimal(type_):
        # By way of text, a 32-bit 4.99 stays equal to 4.99.
        column = column if type_ == pa.float64() else column.cast("string").cast(pa.float64())
        return pc.if_else(pc.is_nan(column), None, column)
    if pa.types.is_integer(type_):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    return column.cast(pa.date32(), safe=False) if pa.types.is_date(type_) else column


def _without(text: ArrowArray, gaps: str) -> ArrowArray:
    return pc.if_else(pa.array(arrow.matching(text, gaps)), None, text)


def _from_text(name: str, column: ArrowArray, kind: str | None, decimal_commas: bool) -> ArrowArray:
    text = arrow.trimmed(column)
    words, cells = _without(text, MISSING_WORD), _without(text, GAP)
    if kind == "categories":
        return words
    if is_list(lists := parsed_lists(text)):
        if not arrow.is_text(entries := pc.list_flatten(lists)):
            return lists
        return lists.cast(pa.list_(pa.int64())) if _are_integers(entries) else lists
    if kind == "tags" or arrow.matching(text, r".*\S\|\S.*").mean() > TAGGED_SHARE:
        separator = tag_separator(text, 0) or "|"
        return pc.split_pattern_regex(words, rf"\s*[{separator}]\s*")
    if words.null_count == len(words):
        return pa.nulls(len(words))
    if arrow.matching(text, f"true|false|{MISSING_WORD}").all():
        return words.cast(pa.bool_())
    if not kind and arrow.matching(text, r"0\d+|\d{19,}").any():  # Codes, such as postcodes.
        return words
    if not kind and may_name_days(name) and _are_serial_days(cells):
        days = pc.replace_substring(cells, ",", ".").cast(pa.float64())
        seconds = pc.round(pc.multiply(pc.subtract(days, _SERIAL_EPOCH), 86_400))
        return seconds.cast(pa.int64()).cast(pa.timestamp("s"))
    if cells.null_count < len(cells) and _are_integers(cells.drop_null()):
        return cells.cast(pa.int64())
    if (numbers := as_numbers(text, decimal_commas)) is None or np.isnan(numbers).all():
        if kind:
            raise DataError("its cells are not all numbers, or all dates")
        filled = cells.drop_null()
        if len(filled) and (are_numbers := arrow.matching(filled, ANY_NUMBER)).mean() > 0.5:
            odd = filled[are_numbers.argmin()].as_py()
            warn(f"the attribute {name!r} is taken as text, since {odd!r:.80} is no number")
        return words
    values = pa.array(numbers, from_pandas=True)
    if arrow.matching(text, f"{DATE_SHAPE}|{GAP}").all():
        return values.cast(pa.int64()).cast(pa.timestamp("s"))
    return values


def _are_integers(text: ArrowArray) -> bool:
    return len(text) > 0 and bool(arrow.matching(text, SHORT_INTEGER).all())


def _are_serial_days(cells: ArrowArray) -> bool:
    """Whether the cells are a spreadsheet's dates. After five digits, a comma is a decimal mark."""
    distinct = cells.drop_null().unique()
    is_plain = bool(arrow.matching(distinct, r"\d{5}([.,]\d+)?").all())
    return is_plain and are_serial_days(distinct.to_pylist(), has_date_name=True)
