"""JSON lines, workbooks and MatrixMarket, each parsed by a library."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import IO

import pyarrow as pa

from latentia.data.parsing.columns import Choices, pick_columns, value_role
from latentia.data.parsing.frames import Rows, sample_of
from latentia.data.parsing.matrices import known_cells
from latentia.data.times import Times
from latentia.errors import Argument, DataError, import_optional, warn
from latentia.io.readers.delimited import LineError, check_text


def stacked(parts: Sequence[Rows]) -> Rows:
    """The Arrow columns of several parts, one below the other. One that a part lacks is null."""
    tables = []
    for part in parts:
        times = None if part.times is None else part.times.column.raw
        columns = zip(Rows._fields, (*part[:3], times), strict=True)
        tables.append(pa.table({name: data for name, data in columns if data is not None}))
    try:
        table = pa.concat_tables(tables, promote_options="permissive")
    except (pa.ArrowTypeError, pa.ArrowInvalid) as error:
        raise DataError(f"a column changes its type: {error}") from None
    whole = dict(zip(table.column_names, table.columns, strict=True))
    doubt = next((p.times.column.doubt for p in parts if p.times and p.times.column.doubt), None)
    times = Times(whole["times"], doubt) if "times" in whole else None
    return Rows(whole["users"], whole["items"], whole.get("values"), times)


def json_rows(texts: Iterator[bytes], choices: Choices) -> Rows:
    """From blocks of JSON lines. The first block's keys decide what the columns are."""
    from pyarrow import json

    parts, line = list[Rows](), 0
    for text in texts:
        try:
            check_text(text)
            options = json.ReadOptions(use_threads=False, block_size=len(text) + 1)
            table = json.read_json(pa.BufferReader(text), options)
        except LineError as error:
            raise LineError(line + error.args[0], *error.args[1:]) from None
        except pa.ArrowInvalid as error:
            problem = f"from here on, it is not one JSON object to a line, all alike ({error})"
            raise LineError(line, problem) from None
        if not parts:
            names = table.column_names
            columns = pick_columns(names, sample_of(lambda: table.columns, names), **choices)  # noqa: B023
        nulls, present = pa.chunked_array([pa.nulls(len(table))]), set(table.column_names)
        data = [table[names[n]] if names[n] in present else nulls for n in columns.used]
        # pyarrow takes text for times in a block where all of it looks like them.
        data = [c.cast(pa.string()) if pa.types.is_timestamp(c.type) else c for c in data]
        parts.append(Rows.of(columns, data))
        line += text.count(b"\n")
    return stacked(parts)


def sheet_as_text(file: IO[bytes]) -> IO[bytes]:
    """The first sheet with any cells as CSV, so that its header is found as a text file's is."""
    calamine = import_optional("python_calamine", "latentia[excel]")
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
        sheets = [sheet for sheet in sheets if sheet.height]
        rows = sheets[0].to_python(skip_empty_area=False) if sheets else []
    except calamine.CalamineError as error:
        raise DataError(f"it is no workbook that can be read: {error}") from None
    if len(sheets) > 1:
        warn(f"read only {sheets[0].name!r}, the first of the workbook's {len(sheets)} sheets")
    text = io.StringIO()
    # A sheet has only floats, and keeps 15 of their digits: longer ids show as rounded.
    csv.writer(text).writerows(
        [f"{x:.15g}" if isinstance(x, float) and x.is_integer() else x for x in row] for row in rows
    )
    return io.BytesIO(text.getvalue().encode())


def matrix_market_rows(texts: Iterator[bytes], choices: Choices, missing: float | None) -> Rows:
    """The cells of the matrix that `scipy.io.mmread` gives."""
    for role, choice in choices.items():
        if choice is not None and choice is not False:
            raise DataError(
                "it is a matrix, with no columns for ", Argument(f"{role}="), " to name"
            )
    mmread = import_optional("scipy.io", "latentia[scipy]").mmread
    try:
        matrix = mmread(io.BytesIO(b"".join(texts)))
    except (ValueError, OverflowError) as error:
        raise DataError(f"it is not valid MatrixMarket: {error}") from None
    rows = known_cells(matrix, missing, role := value_role(choices))
    return rows._replace(values=None) if choices[role] is False else rows
