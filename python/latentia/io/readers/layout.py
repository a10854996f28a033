"""Where a file's table starts, what separates its cells, and what its columns are."""

import re
from collections import Counter
from itertools import islice
from typing import Any, NamedTuple

from latentia.data.parsing.cells import (
    SAMPLE_ROWS,
    are_dates,
    are_numbers,
    counts_rows,
    is_gap,
    is_number,
)
from latentia.data.parsing.column_names import ends_in_key, is_name_of, matches, may_be_item_id
from latentia.data.parsing.columns import (
    Choices,
    Columns,
    NoRatingsError,
    pick_columns,
)
from latentia.data.parsing.numbers import has_decimal_commas
from latentia.errors import Argument, DataError, warn
from latentia.io.readers.delimited import SPACES, Dialect, LineError, check_text, unclosed_quote
from latentia.io.readers.opening import Text

# The later a separator stands, the likelier it is to occur inside a value.
_SEPARATORS = ["::", "\t", ";", "|", ",", SPACES]
_SAMPLE_CELLS = 50_000


class Layout(NamedTuple):
    dialect: Dialect
    skip: int
    """Lines above the first row of data."""
    names: list[Any]
    decimal_commas: bool


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def has_rating(self) -> bool:
        return len(self.filled) > 2 and is_number(self.filled[2])


class _Sample:
    """The first lines, split at one candidate separator.

    `width` is the commonest number of cells in a row, and `whole` has the rows of that width.
    `header` is the position among `rows` of a header with usual column names, if there is one.
    """

    def __init__(self, text: bytes, sep: str, choices: Choices) -> None:
        self.dialect = Dialect(sep)
        self.rows: list[_Row] = []
        room = _SAMPLE_CELLS
        text = self.dialect.normalized(text) or b"\n"
        for line, cells in islice(self.dialect.rows(text), SAMPLE_ROWS):
            if (row := _Row(line, [cell.strip()[:200] for cell in cells])).filled:
                self.rows.append(row)
            if (room := room - len(cells)) < 0:
                break
        self.ends_in_quotes = cells[-1].endswith(("\r", "\n")) and text.count(b'"') % 2
        widths = Counter(len(row.cells) for row in self.rows if len(row.filled) > 1)
        self.regular_count, self.width = max(((n, w) for w, n in widths.items()), default=(0, 0))
        self.whole = [row for row in self.rows if len(row.cells) == self.width]
        self.header = self._named_header(choices)

    def _named_header(self, choices: Choices) -> int | None:
        """The last of the rows above the data that name the most columns, and at least two."""
        best, header = 2, None
        for n, row in enumerate(self.rows):
            if len(row.cells) < 2:
                continue
            named = {
                found[0]
                for role in choices.keys() & {"user", "item", "rating", "weight"}
                if (found := matches(row.cells, role, choices.get(role)))
            }
            if len(named) < 3 and row.has_rating and len(row.cells) == self.width:
                break
            if len(named) >= best + (header is not None and n > header + 3):
                best, header = len(named), n
        return header

    def fits(self, most: int) -> bool:
        """Whether the separator is plausible. `most` is the highest `regular_count` of any.

        Half of that is enough: a few ragged rows must lead to an error, not to another separator.
        """
        titled = self.header is not None and len(self.rows[self.header].cells) == self.width
        if self.dialect.sep == SPACES and not titled:
            others = sum(_has_separator("".join(row.cells[:2])) for row in self.whole)
            if 2 * others >= len(self.whole):
                return False
        return self.regular_count > 0 and 2 * self.regular_count >= most

    def signs_of_ratings(self) -> tuple[bool, bool]:
        rated = sum(row.has_rating for row in self.whole)
        return self.header is not None, 2 * rated >= len(self.whole)

    def signs_of_features(self) -> tuple[bool, bool]:
        """Whether ids are named, and free of separators, which only cells of tags should hold."""
        is_named = any(_names_ids(cell) for row in self.whole[:1] for cell in row.cells)
        return is_named, not any(_has_separator(row.cells[0]) for row in self.whole[:20])

    def layout(self, body: list[_Row], names: list[Any]) -> Layout:
        whole = [row.cells for row in body if len(row.cells) == len(names)]
        commas = has_decimal_commas(whole, self.dialect.sep)
        return Layout(self.dialect, body[0].line, names, commas)


def _has_separator(cell: str) -> bool:
    return bool(re.search(r"::|[;|,]", cell))


def _names_ids(cell: str) -> bool:
    return is_name_of(cell, "user", "item") or may_be_item_id(cell)


def end_of_lines(text: bytes, count: int) -> int:
    """The offset at which the first `count` lines end, found without a pass over the others."""
    return sum(len(line[0]) for line in islice(re.finditer(rb"[^\r\n]*\r?\n?", text), count))


def _best_sample(text: Text, choices: Choices) -> _Sample:
    """The sample of the separator that fits best. For a table of features, `choices` is empty."""
    check_text(text.head)
    head = text.head[: end_of_lines(text.head, 5 * SAMPLE_ROWS)]
    if not (shown := head.decode().strip()):
        lacking = (
            "there are no ratings or interactions" if choices else "found no id and other columns"
        )
        raise DataError(f"{lacking}: it is empty")
    tried = [text.sep] if text.sep else [s for s in _SEPARATORS if s in shown or s == SPACES]
    samples = [_Sample(head, separator, choices) for separator in tried]
    most = max(sample.regular_count for sample in samples)
    signs = _Sample.signs_of_ratings if choices else _Sample.signs_of_features
    sample = max(samples, key=lambda sample: (sample.fits(most), signs(sample)))
    if len(sample.rows) == 1 and sample.ends_in_quotes:
        raise unclosed_quote(sample.rows[0].line, shown)
    if not sample.regular_count:
        problem = f"found no columns in {shown.splitlines()[0]!r:.80}: give their separator with "
        raise DataError(problem, Argument("sep="))
    return sample


def feature_layout(text: Text) -> Layout:
    """The layout of a table of features. Its first row is a header unless it looks like data."""
    sample = _best_sample(text, {})
    rows = sample.whole
    # A title above the table fills only its first cell.
    starts = (n for n, (_, cells) in enumerate(rows[:5]) if any(cells[1:]) or is_number(cells[0]))
    rows = rows[next(starts, 0) :]
    if rows[1:] and _has_two_headers(*(row.cells for row in rows)):
        rows.pop(0)
    names = [f"column_{n}" for n in range(sample.width)]
    corner = (first := rows[0].cells)[0]
    recurs = any(cell and cell == row.cells[n] for row in rows[1:] for n, cell in enumerate(first))
    is_like_data = recurs or any(map(is_number, first))
    if not re.search(r"\d", corner) and (not corner or _names_ids(corner) or not is_like_data):
        names = [given or name for given, name in zip(rows.pop(0).cells, names, strict=True)]
    if not rows:
        raise DataError("it has only a header")
    return sample.layout(rows, names)


def _has_two_headers(upper: list[str], lower: list[str], *body: list[str]) -> bool:
    """Whether the second row names the columns, and the first only groups or labels them."""
    corner = lower[0]
    if may_be_item_id(corner) and not may_be_item_id(upper[0]):
        return True
    if any(map(is_number, upper + lower)):
        return False
    if corner.lower() in ("item", "user") or (_names_ids(corner) and ends_in_key(corner)):
        return True
    # An item may be called "book", so other names need words above each column of numbers too.
    above = [cell for cell, *below in zip(lower, *body, strict=True) if are_numbers(below)]
    is_worded = bool(above) and not any(map(is_gap, above)) and not any(map(_names_ids, upper))
    return is_worded and all(lower) and (not all(upper[1:]) or _names_ids(corner))


def feedback_layout(text: Text, choices: Choices) -> tuple[Layout, Columns]:
    """The layout of a file of ratings or interactions, and its columns for `choices`."""
    if film := re.match(rb"\s*(\d+:)[\r\n]+\d", text.head):
        raise DataError(
            f"it has the layout of the Netflix Prize, where a line such as {film[1].decode()!r} "
            "names the film of the rows below: put that id in front of each row, under the header "
            "movie,user,rating,date"
        )
    sample = _best_sample(text, choices)
    rows, width, at = sample.rows, sample.width, sample.header
    if at is None:
        rows = _without_titles(rows, width)
        at = 0 if _is_header(rows, width, sample.dialect, choices) else None
    if at is None:
        body, names = rows, list[Any](range(width))
    else:
        body = rows[at + 1 :]
        names = _aligned(rows[at].cells, body, width, sample.dialect)
        width = len(names)
    if not body:
        raise DataError("there are no ratings or interactions: it has only a header")
    whole = [row.cells for row in body if len(row.cells) == width]
    if names == ["", *map(str, range(width - 1))]:
        names = [0, *range(1, width)]  # pandas' index, before its numbered columns.
        whole = [["", *cells[1:]] for cells in whole]
    try:
        columns = pick_columns(names, list(zip(*whole, strict=True)), **choices)
    except DataError as error:
        if at is None or isinstance(error, NoRatingsError):
            raise
        raise LineError(rows[at].line, "taking this line for the header, ", *error.parts) from None
    return sample.layout(body, names), columns


def _without_titles(rows: list[_Row], width: int) -> list[_Row]:
    """Skip comments and captions, but nothing that could be a damaged row of data."""
    numbered = all(is_number(row.filled[0]) for row in rows[1:] if len(row.cells) == width)
    for n, row in enumerate(rows):
        first, *rest = row.filled
        comment = first.startswith("#") and not (row.has_rating and len(row.cells) == width)
        words = not is_number(first) and (not rest or (numbered and len(row.cells) != width))
        if not (comment or words):
            return rows[n:]
    return rows


def _is_header(rows: list[_Row], width: int, dialect: Dialect, choices: Choices) -> bool:
    """A first row without the usual names is a header if it is unlike the rows under it."""
    first, pairs = rows[0], choices.get("rating") is False
    below = list(zip(*(row.cells for row in rows[1:] if len(row.cells) == width), strict=True))
    worded = not any(map(is_number, first.cells))
    if not below:
        return worded and len(first.filled) > 2 and choices.get("rating", False) is not False
    if first.filled == [str(n) for n in range(len(first.filled))]:
        unlike = any(not any(c.isdigit() and len(c) < 9 for c in column) for column in below)
        if unlike or (below[0][0] and not first.cells[0]):
            return True
        return not pairs and _numbers_columns(first, rows[1], dialect)
    corner, *labels = first.cells
    if worded and any(is_name_of(x, "user") or x in choices.values() for x in first.cells):
        return True
    # The header of a wide table is a corner, and then the ids of the items.
    wide = len(labels) > 1 and len(set(labels)) == len(labels) and all(map(str.isdigit, labels))
    if wide and all(below[0]) and (not corner or is_name_of(corner, "user", "item")):
        return corner not in below[0]
    words_over_numbers = [
        not (is_number(name) or is_gap(name))
        and (
            2 * sum(map(is_number, column)) > sum(map(bool, column))
            or (not re.search(r"\d", name) and are_dates(column))
        )
        for name, column in zip(first.cells, below, strict=False)
    ]
    if not worded:
        # Words above both columns of ids are no data, even beside a number: "Ratings of 2024".
        return all(words_over_numbers[:2]) and len(below[0]) > 4
    return any(words_over_numbers)


def _numbers_columns(first: _Row, second: _Row, dialect: Dialect) -> bool:
    """Whether 0,1,2 above small integers is what pandas writes for columns without names.

    As data, 0,1,2 is plausible only at the start of a sorted file, so user 0 must have the next
    row too, with a later item.
    """
    shown = repr(dialect.sep.join(first.cells))
    user, item, *_ = *second.filled, ""
    if user != "0" or not item.isdigit() or int(item) <= 1:
        warn(f"skipped the line {shown}, as the header that pandas gives to columns without names")
        return True
    if dialect.sep in (SPACES, "::"):
        return False
    raise LineError(
        first.line,
        f"{shown} may be a row, or the header that pandas gives to columns without names: remove "
        "it if it is a header, or else put a line with the names of the columns above it",
    )


def _aligned(names: list[str], body: list[_Row], width: int, dialect: Dialect) -> list[Any]:
    """The header padded or cut to the width of the rows, if it is clear how they line up."""
    if names[0] == "#" and len(names) == width + 1 and dialect.sep == SPACES:
        return names[1:]
    whole = [row.cells for row in body if len(row.cells) == width]
    if not any(names[width:]) and not any(any(cells[len(names) :]) for cells in whole):
        return [*names, *[""] * width][:width]  # Separators at the ends of lines.
    # R gives its row numbers no header. But users 1, 2, 3 with unnamed times look the same.
    numbered = len(names) == width - 1 and len(whole) > 1 and counts_rows([c[0] for c in whole])
    if numbered and (matches(names, "time") or all(len(cells[-1]) < 8 for cells in whole)):
        return ["", *names]
    return names
