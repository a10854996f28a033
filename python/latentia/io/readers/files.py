"""Ratings and interactions from a file."""

import contextlib
import os
from collections.abc import Iterator
from typing import NamedTuple

from latentia.checks.arguments import one_of
from latentia.checks.memory import within_memory
from latentia.data.feedback import Side
from latentia.data.ids import encode
from latentia.data.interactions import Interactions
from latentia.data.kinds import EventWeights
from latentia.data.parsing.columns import NO_VALUES, Choice, Choices
from latentia.data.parsing.frames import Rows
from latentia.data.ratings import Ratings
from latentia.data.times import Times
from latentia.errors import RowError
from latentia.io.readers.delimited import LineError
from latentia.io.readers.matrix_market import matrix_market_rows
from latentia.io.readers.opening import Path, Text, file_name, opened


@within_memory
def read_ratings(
    path: Path,
    *,
    user: Choice = None,
    item: Choice = None,
    rating: Choice = None,
    time: Choice = None,
    weight: Choice = None,
    sep: str | None = None,
    encoding: str | None = None,
    sheet: Choice = None,
    missing: float | None = None,
    duplicates: str = "latest",
) -> Ratings:
    """Read ratings from delimited text, JSON lines, Parquet, a workbook or MatrixMarket.

    Args:
        path: The file, which may be compressed, or a folder of Parquet files.
        user, item, rating, time: A column's name, or its position from 0. By default they are
            found by their names and values, and a file without a header is taken in this order.
            `time=False` ignores the times.
        weight: The column of the ratings' weights, as for `Ratings.from_frame`.
        sep: The separator, by default detected. " " means any run of spaces and tabs.
        encoding: The text encoding, by default UTF-8.
        sheet: A workbook's sheet, by name or position from 0. By default the first with a table.
        missing: A number that stands for no rating, such as -1.
        duplicates: "latest", "mean" or "error", as for `Ratings`.

    Returns:
        The ratings, in the order of the file.

    Raises:
        DataError: The file is missing, malformed or ambiguous. The message names a faulty line.
    """
    one_of("duplicates", duplicates, *Ratings.repeat_rules)
    choices = {"user": user, "item": item, "rating": rating, "time": time, "rating_weight": weight}
    with _reading(path, choices, sep, encoding, sheet, missing) as rows:
        return Ratings.from_rows(rows, duplicates)


@within_memory
def read_interactions(
    path: Path,
    *,
    user: Choice = None,
    item: Choice = None,
    weight: Choice = None,
    time: Choice = None,
    event: Choice = None,
    events: EventWeights | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    sheet: Choice = None,
    missing: float | None = None,
    duplicates: str = "sum",
) -> Interactions:
    """Read clicks, plays or purchases from any kind of file that `read_ratings` takes.

    Args:
        path: The file, which may be compressed, or a folder of Parquet files.
        user, item, weight, time: A column's name, or its position from 0. By default they are
            found by their names and values, and a file without a header is taken in this order.
            Weights and times are optional, and `weight=False` and `time=False` ignore them.
        event: The name or position of the column of event kinds, such as view and purchase.
        events: A dict from event kinds to their weights, as for `Interactions`.
        sep: The separator, by default detected. " " means any run of spaces and tabs.
        encoding: The text encoding, by default UTF-8.
        sheet: A workbook's sheet, by name or position from 0. By default the first with a table.
        missing: A number that stands for no weight.
        duplicates: "sum", "latest", "mean" or "error", as for `Interactions`.

    Returns:
        The interactions, with one row for each pair.

    Raises:
        DataError: The file is missing, malformed or ambiguous. The message names a faulty line.
    """
    one_of("duplicates", duplicates, *Interactions.repeat_rules)
    choices = {"user": user, "item": item, "weight": weight, "time": time, "event": event}
    with _reading(path, choices, sep, encoding, sheet, missing) as rows:
        return Interactions.from_rows(rows, duplicates, events)


@within_memory
def read_either(
    path: Path,
    *,
    sep: str | None,
    encoding: str | None,
    sheet: Choice = None,
    missing: float | None,
    events: EventWeights | None,
    duplicates: str | None = None,
    **choices: Choice,
) -> Ratings | Interactions:
    """Ratings if the file has a column of them, and else interactions. It is read only once."""
    with _reading(path, choices, sep, encoding, sheet, missing) as rows:
        if rows.role == "rating":
            return Ratings.from_rows(rows, duplicates or "latest")
        return Interactions.from_rows(rows, duplicates or "sum", events)


class Pairs(NamedTuple):
    """The user and the item of every row of a file, in its order and with its repeats."""

    users: Side
    items: Side
    times: Times | None
    columns: dict[str, str | int]
    """The column that was taken for each role."""


@within_memory
def read_pairs(
    path: Path,
    *,
    user: Choice = None,
    item: Choice = None,
    time: Choice = False,
    sep: str | None = None,
    encoding: str | None = None,
    sheet: Choice = None,
) -> Pairs:
    """Read only users and items, and their times too unless `time` is False."""
    # Times are found as for interactions, so that an unnamed column of ratings is not taken.
    others = NO_VALUES if time is False else {"weight": False, "time": time, "event": False}
    with _reading(path, {"user": user, "item": item} | others, sep, encoding, sheet) as rows:
        users, items = Side(*encode(rows.users, "user")), Side(*encode(rows.items, "item"))
        return Pairs(users, items, rows.times, rows.columns.names if rows.columns else {})


@contextlib.contextmanager
def _reading(
    path: Path,
    choices: Choices,
    sep: str | None,
    encoding: str | None,
    sheet: Choice,
    missing: float | None = None,
) -> Iterator[Rows]:
    """The chosen columns of a file. Errors within the `with` block name the file too."""
    if sheet is None and os.path.isdir(place := os.path.expanduser(file_name(path))):
        from latentia.io.readers.parquet import folder_rows

        with folder_rows(place, choices) as rows:
            yield rows.with_gaps(missing)
        return
    from latentia.io.readers import json_lines
    from latentia.io.readers.text_table import TextTable

    with opened(path, sep, encoding, sheet) as source:
        if not isinstance(source, Text):
            from latentia.io.readers.parquet import parquet_rows

            yield parquet_rows(source, choices).with_gaps(missing)
        elif source.head.startswith(b"%%MatrixMarket"):
            yield matrix_market_rows(source.blocks, choices, missing)
        elif json_lines.is_json_lines(source.head):
            yield json_lines.json_rows(source.blocks, choices).with_gaps(missing)
        else:
            table = TextTable(source, choices)
            try:
                yield table.read().with_gaps(missing)
            except RowError as error:
                raise LineError(table.line(error.row), *error.problem) from None
