"""A sheet of a workbook, as calamine parses it."""

import csv
import io
from typing import IO

from latentia.data.parsing.columns import Choice
from latentia.errors import Argument, DataError, import_optional, warn


def sheet_as_text(file: IO[bytes], sheet: Choice) -> tuple[IO[bytes], tuple[str, ...]]:
    """A sheet as CSV, for the text reader, and advice to add to errors if there are other sheets.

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
