"""`--titles`: names beside the ids of items."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import BadParameter, Option

from latentia.cli.stdin import local
from latentia.data.features import FeatureTable
from latentia.data.ids import Ids
from latentia.data.parsing.arrow import ArrowArray, ArrowTable, from_numpy, matching, texts, trimmed
from latentia.data.parsing.column_names import TITLE, plain
from latentia.data.parsing.feature_columns import as_arrow, as_numbers
from latentia.errors import DataError
from latentia.io.readers.feature_files import feature_table
from latentia.kernels.arrays import UNKNOWN

TitlesEncoding = Annotated[str | None, Option(metavar="NAME", help="The titles' text encoding.")]
_NAMES = f"{TITLE}|name", r"\w*(name|title)", r"\w*description", ".*"
"""The names of a column of titles, from the surest down."""
_CODE = r"\S*\d\S*|\S+://\S+"
"""One word with a digit in it, or a link."""


@dataclass
class Titles:
    titles: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of item ids and their names, to show both."),
    ] = None
    title_column: Annotated[
        str | None, Option(metavar="NAME", help="The column of titles in that table.")
    ] = None

    def __post_init__(self) -> None:
        if self.title_column is not None and self.titles is None:
            raise BadParameter("it needs --titles", param_hint="--title-column")

    @property
    def path(self) -> Path | None:
        return self.titles


def titler(titles: Titles, items: Ids, encoding: str | None) -> Callable[[ArrowTable], ArrowTable]:
    """A function that puts a column of titles after each column of items in a table."""
    if titles.path is None:
        return lambda table: table
    import pyarrow as pa

    listed = feature_table(local(titles.path, "titles"), items, encoding=encoding)
    if (items.translate(listed.ids) == UNKNOWN).all():
        raise DataError(
            f"{titles.path} needs a column of the model's items, and one of their titles"
        )
    column = _title_column(listed, titles)
    # An export repeats an item in each of its orders, and some of those may lack the title.
    filled = np.flatnonzero(~matching(column, ""))
    owners, first = np.unique(listed.owners[filled], return_index=True)
    row_of = np.full(len(listed.ids) + 1, len(column))  # The last is for unknown items.
    row_of[owners] = filled[first]
    names = pa.concat_arrays([column, texts([""])])

    def titled(table: ArrowTable) -> ArrowTable:
        for name in {"item", "similar_item"} & set(table.column_names):
            column = names.take(from_numpy(row_of.take(listed.ids.find(table[name]), mode="clip")))
            place = table.column_names.index(name) + 1
            table = table.add_column(place, name.replace("item", "title"), column)
        return table

    return titled


def _title_column(table: FeatureTable, titles: Titles) -> ArrowArray:
    """The column with a name such as `title`, or else the one with the most distinct texts."""
    import pyarrow as pa

    columns = {}
    for name, values, _ in table.columns.values():
        with suppress(pa.ArrowException):  # Lists are no titles.
            columns[name] = trimmed(as_arrow(values))
    if titles.title_column is not None:
        found = [name for name in columns if name == titles.title_column]
    elif not (found := [name for name in columns if re.fullmatch(_NAMES[0], plain(name))]):
        variety = {name: _distinct_texts(column) for name, column in columns.items()}
        varied = [name for name, n in variety.items() if 2 * n > max(variety.values())]
        for pattern in _NAMES[1:]:
            found = found or [name for name in varied if re.fullmatch(pattern, plain(name))]
    if len(found) != 1:
        names = " or ".join(map(repr, found or columns))
        raise DataError(f"the titles in {titles.path} could be {names}: choose with --title-column")
    return columns[found[0]]


def _distinct_texts(column: ArrowArray) -> int:
    """How many distinct cells have words, rather than numbers, dates, codes or links."""
    with suppress(DataError):
        if as_numbers(column, decimal_commas=False) is None:
            return int(np.count_nonzero(~matching(column.unique(), f"|{_CODE}")))
    return 0
