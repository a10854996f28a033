"""Workbooks and MatrixMarket, each parsed by a library, and rows that come in several parts."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import IO

import pyarrow as pa

from latentia.data.parsing.columns import Choice, Choices, shared_columns
from latentia.data.parsing.frames import Rows
from latentia.data.parsing.matrices import known_cells
from latentia.data.times import Times
from latentia.errors import Argument, DataError, import_optional, warn


def stacked(parts: Sequence[Rows]) -> Rows:
    """The Arrow columns of several parts, one below the other. One that a part lacks is null."""
    tables = []
    for part in parts:
        times = None if part.times is None else part.times.column.raw
        columns = zip(Rows._fields, (*part[:3], times, part.kinds, part.weights), strict=False)
        tables.append(pa.table({name: data for name, data in columns if data is not None}))
    try:
        table = pa.concat_tables(tables, promote_options="permissive")
    except (pa.ArrowTypeError, pa.ArrowInvalid) as error:
        raise DataError(f"a column changes its type: {error}") from None
    whole = dict(zip(table.column_names, table.columns, strict=True))
    times = Times(whole.pop("times")) if "times" in whole else None
    return Rows(**whole, times=times, columns=shared_columns(part.columns for part in parts))


def sheet_as_text(file: IO[bytes], sheet: Choice) -> tuple[IO[bytes], tuple[str, ...]]:
    """A sheet as CSV, to be read as a text file is, and advice if another sheet could be meant.

    By default it is the first sheet with two columns or more, which a cover sheet rarely has.
    """
    calamine = import_optional("python_calamine", "latentia[excel]")
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
        every = names = book.sheet_names
        if sheet is not None:  # A number is a name, such as 2024, before it is a position.
            names = [name for name in every if name == str(sheet)]
            names = names or [name for n, name in enumerate(every) if str(n) == str(sheet)]
        if not names:
            raise DataError(Argument("sheet="), f"{sheet!r:.80} is none of its sheets {every}")
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        sheets = sorted((each for each in sheets if each.height), key=lambda each: each.width < 2)
        rows = sheets[0].to_python(skip_empty_area=False) if sheets else []
    except calamine.CalamineError as error:
        raise DataError(f"it is no workbook that can be read: {error}") from None
    advice: tuple[str, ...] = ()
    if len(sheets) > 1:
        advice = (
            f"read only {sheets[0].name!r} of the sheets {every}: choose one with ",
            Argument("sheet="),
        )
        warn(*advice)
    text = io.StringIO()
    # A sheet has only floats, and keeps 15 of their digits: longer ids show as rounded.
    csv.writer(text).writerows(
        [f"{x:.15g}" if isinstance(x, float) and x.is_integer() else x for x in row] for row in rows
    )
    return io.BytesIO(text.getvalue().encode()), advice


def matrix_market_rows(texts: Iterator[bytes], choices: Choices, missing: float | None) -> Rows:
    """The cells of the matrix that `scipy.io.mmread` gives."""
    for role, choice in choices.items():
        if choice is not None and choice is not False:
            name = Argument(f"{role.removeprefix('rating_')}=")
            raise DataError("it is a matrix, with no columns for ", name, " to name")
    mmread = import_optional("scipy.io", "latentia[scipy]").mmread
    try:
        matrix = mmread(io.BytesIO(b"".join(texts)), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise DataError(f"it is not valid MatrixMarket: {error}") from None
    role = "rating" if "rating" in choices else "weight"
    rows = known_cells(matrix, missing, role)
    return rows._replace(values=None) if choices[role] is False else rows
