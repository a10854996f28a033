"""The options that filter lists, and the files of items that they name."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import BadParameter, Option

from latentia.cli.ids import describe_unknown, is_known, split_ids
from latentia.cli.reading import PairReader
from latentia.cli.stdin import local
from latentia.data.ids import Ids
from latentia.data.parsing.column_names import is_name_of, matches
from latentia.errors import DataError, warn
from latentia.io.readers.files import read_pairs
from latentia.kernels.arrays import UNKNOWN, Array
from latentia.lifecycle import filters
from latentia.lifecycle.arguments import Asked
from latentia.lifecycle.fitted import Fitted
from latentia.scoring.lists import Request

PerUser = dict[str, Array]
"""The columns `user` and `item`."""

_FILE = "The same from a file: one item per line, or user,item rows to filter by user. Repeatable."
_SAMPLE_LINES = 1000
_SEPARATOR = re.compile(r"::|[\t;|,]")
_QUOTED = re.compile(r'\s*"((?:[^"]|"")*)"\s*')


@dataclass
class Filters:
    candidate: Annotated[
        list[str] | None, Option(metavar="ITEM[,ITEM]", help="Consider only these. Repeatable.")
    ] = None
    candidates_file: Annotated[list[Path] | None, _FILE] = None
    exclude: Annotated[
        list[str] | None, Option(metavar="ITEM[,ITEM]", help="Leave these out. Repeatable.")
    ] = None
    exclude_file: Annotated[list[Path] | None, _FILE] = None
    min_ratings: Annotated[int, "Leave out items with fewer ratings or interactions."] = 1

    @property
    def files(self) -> list[Path]:
        return [*(self.candidates_file or []), *(self.exclude_file or [])]

    def read(
        self, fitted: Fitted, owners: Ids, reader: PairReader
    ) -> tuple[list[str] | PerUser | None, list[str] | None, PerUser | None]:
        """The candidates, what is excluded for everyone, and what is excluded for each user."""
        how = owners, fitted.items, reader
        shared, own = _read("candidates", self.candidate, self.candidates_file, *how)
        if own and shared is not None:
            raise BadParameter("give candidates either for each user or for everyone, not both")
        return own or shared, *_read("exclude", self.exclude, self.exclude_file, *how)

    def request(
        self, fitted: Fitted, owners: Asked | None, n: int, reader: PairReader, **options: Any
    ) -> Request:
        """One request for all lists, so that a filter is checked once and warns once."""
        candidates, shared, own = self.read(fitted, owners.ids if owners else fitted.users, reader)
        asked = fitted, owners, n
        request = filters.request(*asked, candidates, shared, self.min_ratings, **options)
        if own:
            request = request._replace(excluded=filters.request(*asked, None, own, 1).excluded)
        return request


def _read(
    name: str,
    texts: list[str] | None,
    files: list[Path] | None,
    users: Ids,
    items: Ids,
    reader: PairReader,
) -> tuple[list[str] | None, PerUser | None]:
    """The items of one filter that hold for everyone, and those for single users."""
    shared, tables = None, []
    if texts:
        shared = split_ids(texts, items)
        # If no item is known, the filter itself warns. Only typed ids are checked for typos, since
        # a file may well list items that are newer than the model.
        is_silent = files or (items.find(shared) != UNKNOWN).any()
        if is_silent and (message := describe_unknown(np.array(shared, object), items)):
            warn(message)
    for file in (local(each, name) for each in files or []):
        if (listed := _items_in(file, users, items, reader)) is not None:
            shared = (shared or []) + listed
        else:
            tables.append([side.labels for side in read_pairs(file, **reader.arguments())[:2]])
    columns = map(np.concatenate, zip(*tables, strict=True))
    return shared, dict(zip(("user", "item"), columns, strict=True)) if tables else None


def _items_in(file: Path, users: Ids, items: Ids, reader: PairReader) -> list[str] | None:
    """The items that a file lists. None if it has users too, or is no plain text."""
    if reader.user_column is not None or file.is_dir():
        return None
    try:
        lines = list(filter(str.strip, file.read_text(reader.encoding or "utf-8-sig").split("\n")))
    except (UnicodeError, LookupError):
        return None  # The reader of pairs either unpacks it, or says what is wrong.
    head = [_unquoted(line) for line in lines[:_SAMPLE_LINES]]
    if not lines or any(is_known(line, items) for line in head):
        return _one_a_line(lines, items)
    if "\0" in lines[0] or lines[0].startswith('{"'):
        return None
    found = _SEPARATOR.search(lines[0])
    sep = reader.sep.replace(r"\t", "\t") if reader.sep else found[0] if found else " "
    first, item_column = _cells(lines[:1], sep)[0], reader.arguments()["item"]
    named = [item_column] if isinstance(item_column, int) else matches(first, "item", item_column)
    is_header = isinstance(item_column, str) or any(is_name_of(name, "item") for name in first)
    if named and (is_header or item_column is not None) and not matches(first, "user"):
        cells = (row[named[0]] for row in _cells(lines[is_header:], sep) if len(row) > named[0])
        return list(filter(str.strip, cells))
    is_user = is_known(first[0], users) or is_name_of(first[0], "user")
    if len(first) == 1 or (sep == " " and not is_user):
        return _one_a_line(lines, items)
    if len(lines) == 1 and (not is_user or is_known(first[0], items)):
        if is_user and len(first) == 2:
            raise DataError(
                f"{file}: {lines[0]!r:.80} may be a user and an item, or two items: put the header "
                "user,item above it, or each item on its own line"
            )
        return split_ids(lines if sep == "," and '"' not in lines[0] else first, items)
    return None


def _one_a_line(lines: list[str], items: Ids) -> list[str]:
    for n in np.flatnonzero(items.find(lines) == UNKNOWN).tolist():
        lines[n] = _unquoted(lines[n])
    lines = list(filter(str.strip, lines))
    # Only integer ids are split at commas: half of an unknown title could be another item's id.
    return split_ids(lines, items) if items.integral else lines


def _unquoted(line: str) -> str:
    return found[1].replace('""', '"') if (found := _QUOTED.fullmatch(line)) else line


def _cells(lines: list[str], sep: str) -> list[list[str]]:
    if len(sep) > 1:
        return [line.split(sep) for line in lines]
    try:
        return list(csv.reader(lines, delimiter=sep, skipinitialspace=True))
    except csv.Error as error:
        raise DataError(f"a file of items cannot be read: {error}") from None
