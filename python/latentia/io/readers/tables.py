"""A file with a row for each user or item: an id, and any other columns."""

import os
import re
from collections import Counter
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from latentia.data.ids import encode
from latentia.data.parsing import arrow
from latentia.data.parsing.arrow import ArrowTable
from latentia.data.parsing.column_names import is_name_of, may_be_item_id
from latentia.data.parsing.columns import is_number
from latentia.data.table import arrow_column
from latentia.errors import Argument, DataError
from latentia.io.readers.delimited import SPACES, Dialect, LineError, check_text, unclosed_quote
from latentia.io.readers.file_ids import encoded_ids, joined_ids, plain_integers
from latentia.io.readers.layout import SEPARATORS, end_of_lines
from latentia.io.readers.opening import (
    Path,
    as_text,
    file_name,
    is_parquet,
    naming_errors,
    separator,
)

_SAMPLE_LINES = 200
_Rows = list[tuple[int, list[str]]]


def read_table(path: Path, sep: str | None, encoding: str | None) -> tuple[ArrowTable, bool]:
    """Every column, and whether the file gave no types, so that all of them are text."""
    name, sep = file_name(path), separator(sep)
    with naming_errors(name), open(os.path.expanduser(name), "rb") as file:
        if is_parquet(file, name):
            import pyarrow.parquet as pq

            return pq.read_table(file), False
        with as_text(file, name, sep, encoding) as (head, texts, sep):
            check_text(text := b"".join(texts))
        if re.match(rb'\s*{\s*"', head):
            from pyarrow import json

            return json.read_json(pa.BufferReader(text)), False
        return _delimited(text, sep), True


def typed_ids(text: arrow.ArrowArray, kind: str) -> arrow.ArrowArray:
    """Integers or text, by the rules for a file of ratings."""
    parts = [encoded_ids([plain_integers(text.combine_chunks().cast(pa.string()))])]
    ids, codes = encode(joined_ids(parts, kind, ("\x1f", "\x1f"), gaps=False), kind)
    return arrow_column(ids.take(codes))


def _sample(text: bytes, dialect: Dialect) -> tuple[_Rows, int]:
    """The first rows that are not blank, and their usual width."""
    rows = islice(dialect.rows(dialect.respelled(text) or b"\n"), _SAMPLE_LINES)
    filled = [(line, [c.strip() for c in cells]) for line, cells in rows if "".join(cells).strip()]
    widths = Counter(len(cells) for _, cells in filled)
    return filled, max(widths, key=lambda width: (widths[width], width), default=0)


def _delimited(text: bytes, sep: str | None) -> ArrowTable:
    head = text[: end_of_lines(text, 5 * _SAMPLE_LINES)]

    def merit(dialect: Dialect) -> tuple[bool, ...]:
        rows, width = _sample(head, dialect)
        whole = [cells for _, cells in rows if len(cells) == width]
        # Tags have separators of their own, which the id before them does not.
        clean = not any(re.search(r"::|[\t;|,]", cells[0]) for cells in whole[:20])
        fits = width > 1 and len(whole) >= 0.75 * len(rows) - 1
        return fits and dialect.sep != SPACES, fits, fits and _names_ids(whole[0]), clean

    dialect = max(map(Dialect, [sep] if sep else SEPARATORS), key=merit)
    rows, width = _sample(head, dialect)
    if width < 2:
        raise DataError(
            "found no id and other columns: give their separator with ", Argument("sep=")
        )
    # A title above the table fills one cell, or fewer than the table has.
    rows = [row for row in rows if len(row[1]) == width]
    rows = rows[next((n for n, row in enumerate(rows[:5]) if _starts_table(row[1])), 0) :]
    names = [f"column_{n}" for n in range(width)]
    if _is_header([cells for _, cells in rows]):
        names = [given or name for given, name in zip(rows.pop(0)[1], names, strict=True)]
    if not rows:
        raise DataError("it has only a header")
    body = dialect.respelled(text[end_of_lines(text, skip := rows[0][0]) :]) + b"\r\n"
    table, ragged = dialect.parse(body, width)
    if row := next((row for row in ragged if row.text.strip()), None):
        found = f"{row.text!r:.120} has {row.actual_columns} cells where the table has {width}"
        raise LineError(skip + row.number - 1, found, ": mend the row, or give ", Argument("sep="))
    columns = [arrow.trimmed(column) for column in table.columns]
    filled = np.any([~arrow.matching(column, "") for column in columns], axis=0)
    if filled[-1]:  # The empty line that was added went into a cell.
        raise unclosed_quote(
            skip + len(filled) - 1, f'"{table.slice(len(filled) - 1).to_pylist()[0]}'
        )
    if dialect.stand_in != dialect.sep:
        import pyarrow.compute as pc

        columns = [pc.replace_substring(c, dialect.stand_in, dialect.sep) for c in columns]
    return pa.table(columns, names).take(arrow.from_numpy(np.flatnonzero(filled)))


def _starts_table(cells: list[str]) -> bool:
    return any(cells[1:]) or is_number(cells[0])


def _names_ids(cells: list[Any]) -> bool:
    return any(is_name_of(cell, "user", "item") or may_be_item_id(cell) for cell in cells)


def _is_header(rows: list[list[str]]) -> bool:
    """Names are no numbers, and do not come again in their columns."""
    first, *others = rows
    if not first[0] or (_names_ids(first[:1]) and not re.search(r"\d", first[0])):
        return True
    recurs = any(cell and cell == row[n] for row in others for n, cell in enumerate(first))
    return not (recurs or re.search(r"\d", first[0]) or any(map(is_number, first)))
