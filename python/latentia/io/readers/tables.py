"""A file with a row for each user or item: an id, and any other columns."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from latentia.data.parsing import arrow
from latentia.data.parsing.arrow import ArrowTable
from latentia.data.parsing.column_names import is_name_of, may_be_item_id
from latentia.data.parsing.columns import Choice, is_number
from latentia.data.parsing.numbers import has_decimal_commas
from latentia.data.parsing.table_columns import Notes
from latentia.errors import Argument, DataError
from latentia.io.readers.delimited import SPACES, Dialect
from latentia.io.readers.json_lines import flattened, is_json_lines, json_table
from latentia.io.readers.layout import SEPARATORS
from latentia.io.readers.opening import (
    Path,
    as_text,
    check_sheet,
    file_name,
    is_parquet,
    naming_errors,
    separator,
)
from latentia.io.readers.text_table import Pool, TextColumns, head_of


def read_table(path: Path, sep: str | None, encoding: str | None, sheet: Choice) -> ArrowTable:
    """Every column. Those of delimited text and of workbooks are text."""
    name, sep = file_name(path), separator(sep)
    check_sheet(name, sheet)
    with naming_errors(name), open(os.path.expanduser(name), "rb") as file:
        if is_parquet(file, name):
            import pyarrow.parquet as pq

            return flattened(pq.read_table(file))
        with as_text(file, name, sep, encoding, sheet) as (head, texts, sep):
            return json_table(texts) if is_json_lines(head) else _delimited(texts, sep)


def _sample(head: bytes, dialect: Dialect) -> tuple[list[tuple[int, list[str]]], tuple[bool, ...]]:
    """The first rows that have the usual width, and how well the separator fits."""
    rows = dialect.sample(head)
    widths = Counter(len(cells) for _, cells in rows)
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    whole = [row for row in rows if len(row[1]) == width > 1]
    fits = bool(whole) and len(whole) >= 0.75 * len(rows) - 1
    # Tags have separators of their own, which the id before them does not.
    clean = not any(re.search(r"::|[\t;|,]", cells[0]) for _, cells in whole[:20])
    return whole, (fits and dialect.sep != SPACES, fits, fits and _names_ids(whole[0][1]), clean)


def _delimited(texts: Iterator[bytes], sep: str | None) -> ArrowTable:
    head = head_of(texts)
    dialect = max(map(Dialect, [sep] if sep else SEPARATORS), key=lambda d: _sample(head, d)[1])
    if not (rows := _sample(head, dialect)[0]):
        raise DataError(
            "found no id and other columns: give their separator with ", Argument("sep=")
        )
    # A title above the table fills one cell, or fewer than the table has.
    rows = rows[next((n for n, row in enumerate(rows[:5]) if _starts_table(row[1])), 0) :]
    if rows[1:] and may_be_item_id(rows[1][1][0]) and not may_be_item_id(rows[0][1][0]):
        rows.pop(0)  # The upper row of a header that has two.
    names = [f"column_{n}" for n in range(len(rows[0][1]))]
    if _is_header([cells for _, cells in rows]):
        names = [given or name for given, name in zip(rows.pop(0)[1], names, strict=True)]
    if not rows:
        raise DataError("it has only a header")
    types = dict.fromkeys(range(len(names)), pa.string())
    text = TextColumns(chain([head], texts), dialect, rows[0][0], len(names), types)
    with Pool() as pool:
        blocks = [[arrow.trimmed(column) for column in block] for block in text.blocks(pool)]
    columns = [
        pc.replace_substring(pa.chunked_array(parts), dialect.stand_in, dialect.sep)
        for parts in zip(*blocks, strict=True)
    ]
    commas = has_decimal_commas([cells for _, cells in rows], dialect.sep)
    notes = Notes(untyped=True, decimal_commas=commas)
    return pa.table(columns, schema=pa.schema(notes.field(n, pa.large_string()) for n in names))


def _starts_table(cells: list[str]) -> bool:
    return any(cells[1:]) or is_number(cells[0])


def _names_ids(cells: list[str]) -> bool:
    return any(is_name_of(cell, "user", "item") or may_be_item_id(cell) for cell in cells)


def _is_header(rows: list[list[str]]) -> bool:
    """Names are no numbers, and do not come again in their columns."""
    first, *others = rows
    if not first[0] or (_names_ids(first[:1]) and not re.search(r"\d", first[0])):
        return True
    recurs = any(cell and cell == row[n] for row in others for n, cell in enumerate(first))
    return not (recurs or re.search(r"\d", first[0]) or any(map(is_number, first)))
