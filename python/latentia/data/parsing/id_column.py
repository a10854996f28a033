"""Which column of a table of features or titles holds the ids: by its name, and by its values."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from latentia.data.ids import Ids, encode
from latentia.data.parsing import arrow
from latentia.data.parsing.cells import counts_rows
from latentia.data.parsing.column_names import (
    are_unnamed,
    is_name_of,
    is_nameless,
    matches,
    may_be_item_id,
    plain,
)
from latentia.data.parsing.feature_columns import FeatureColumn
from latentia.data.parsing.id_values import absent
from latentia.data.parsing.sequences import as_column
from latentia.data.parsing.table_columns import TableColumn
from latentia.errors import DataError
from latentia.kernels.arrays import UNKNOWN, Array

_TIE_RATIO = 0.9
"""Two columns tie if each has at least this fraction of the other's matches with known ids."""


class _Candidate(NamedTuple):
    position: int
    column: TableColumn
    codes: Array
    """Each row's code among the model's ids, or UNKNOWN."""
    matched: int
    """How many of the model's ids it has."""
    is_unique: bool
    is_grouped: bool
    """Whether the rows of each id stand together, as in a table with a row for each tag."""
    is_numeric: bool
    """Small integers, such as prices and row numbers, can match the model's ids by chance."""
    counts_rows: bool

    @property
    def is_default_index(self) -> bool:
        return self.column.notes.pandas_index == "default"

    def beats(self, other: "_Candidate") -> bool:
        """Whether it is so much likelier to have the ids that there is no need to ask."""
        if self.counts_rows and (is_nameless(self.column.name) or other.is_unique):
            return False  # Row numbers match any ids that count from 0 or 1.
        if other.matched < _TIE_RATIO * self.matched:
            return True
        if self.matched < _TIE_RATIO * other.matched:
            return False
        if other.is_default_index:
            return self.is_grouped
        return self.is_unique and not (other.is_unique or self.counts_rows)


def is_row_label(column: TableColumn) -> bool:
    """Whether a column that is not the ids only labels the rows, as an unnamed index does."""
    return is_nameless(column.name) and bool(
        column.notes.pandas_index or _counts_rows(_ids_of(column))
    )


def guess_ids(columns: Sequence[TableColumn], kind: str) -> tuple[int, bool]:
    """The likeliest position of the ids without a model to compare, and whether a name says so."""
    names = [column.name for column in columns]
    endings = "id", kind, "sku", "code"
    bare = [n for n, name in enumerate(names) if plain(name) == "id"]
    named = [n for n in matches(names, kind) if plain(names[n]).endswith(endings)]
    chosen = [n for n, column in enumerate(columns) if column.notes.kind == "id"]
    if found := chosen or [n for n in bare if n == 0] or named or bare:
        return found[0], True
    own = [n for n, column in enumerate(columns) if not column.notes.pandas_index]
    first = next((n for n in own[:-1] if not is_nameless(names[n])), 0)
    if are_unnamed([names[n] for n in own]):
        return 0, True
    if is_name_of(names[first], kind) or may_be_item_id(names[first]):
        return first, True
    labelled = [n for n, column in enumerate(columns) if column.notes.pandas_index == "labels"]
    return (labelled[0], True) if labelled else (0, False)


def find_ids(columns: Sequence[TableColumn], known: Ids) -> tuple[int, bool]:
    """The position of the column that has the model's ids, and whether that is beyond doubt."""
    guess, is_named = guess_ids(columns, known.kind)
    if _is_chosen(columns[guess], known.kind):
        return guess, True
    first = _candidate(columns, guess, known)
    rivals = [n for n in range(len(columns)) if n != guess]
    if is_named and first and 2 * first.matched >= len(known):  # Spare a look at every column.
        rivals = [n for n in rivals if _is_id_name(columns[n], known.kind)]
    others = filter(None, (_candidate(columns, n, known) for n in rivals))
    every = [first] if first else []
    every += [c for c in others if not is_named or _may_replace(c, first, known.kind)]

    likely = [c for c in every if 2 * c.matched >= min(len(known), len(c.codes))]
    if all(c.is_default_index for c in likely):
        # No column matches well. Take the best one, and the caller reports how few ids match.
        matching = [c for c in every if c.matched and not c.is_default_index]
        if not matching:
            return guess, is_named
        likely = [max(matching, key=lambda c: c.matched)]
    for c in likely:
        if all(np.array_equal(c.codes, other.codes) or c.beats(other) for other in likely):
            return c.position, is_named or not c.is_numeric
    names = ["the index" if c.column.notes.pandas_index else repr(c.column.name) for c in likely]
    raise DataError(
        f"the {known.kind} ids could be {' or '.join(names)}: name the column or the index that "
        f"has them {known.kind!r}, or choose it with read_features(..., id=)"
    )


def find_new_ids(columns: Sequence[TableColumn], kind: str, schema: Sequence[FeatureColumn]) -> int:
    """The position of the ids in a table of new users or items: as in the fit, or else a guess."""
    features = {column.name for column in schema}
    free = [n for n, c in enumerate(columns) if c.name not in features or c.notes.kind == "id"]
    if not (free := [n for n in free if columns[n].notes.pandas_index != "default"]):
        raise DataError(f"the features have no column of ids: add one that is named {kind!r}")
    at, is_named = guess_ids([columns[n] for n in free], kind)
    as_in_fit = [n for n in free if columns[n].name == schema[0].id_name]
    if as_in_fit and not _is_chosen(columns[free[at]], kind):
        return free[at] if is_named and is_nameless(schema[0].id_name) else as_in_fit[0]
    others = (n for n in free if not is_row_label(columns[n]))
    return free[at] if is_named else next(others, free[0])


def _is_chosen(column: TableColumn, kind: str) -> bool:
    return column.notes.kind == "id" or plain(column.name) == kind


def _is_id_name(column: TableColumn, kind: str) -> bool:
    named_index = column.notes.pandas_index == "labels"
    return named_index or is_name_of(column.name, kind) or may_be_item_id(column.name)


def _may_replace(rival: _Candidate, named: _Candidate | None, kind: str) -> bool:
    """Whether a column could have the ids, although another is named as if it had."""
    if named is None:  # Its cells are no ids at all.
        return not rival.is_numeric or rival.column.notes.pandas_index == "integers"
    if rival.is_numeric and not _is_id_name(rival.column, kind):
        return False
    if plain(named.column.name) == "id":  # It may be the key of the rows.
        return True
    if not named.matched:
        return rival.is_unique or not rival.is_numeric
    return rival.is_unique and not named.is_unique and not rival.counts_rows


def _ids_of(column: TableColumn) -> tuple[Ids, Array] | None:
    """The distinct ids and the code of each row that has one. None if the cells are no ids."""
    with suppress(DataError):
        values = as_column(column.values, "ids")
        if column.notes.untyped:
            import pyarrow.compute as pc

            values = pc.replace_substring_regex(arrow.trimmed(values), r"^(\d+)\.0+$", r"\1")
        encode(values[:100], "id", ~absent(values[:100]))  # Most columns fail here, and quickly.
        return encode(values, "id", ~absent(values))
    return None


def _counts_rows(found: tuple[Ids, Array] | None) -> bool:
    if found is None or not np.array_equal(found[1], np.arange(len(found[1]))):
        return False
    return counts_rows(list(map(str, found[0].labels.tolist())))


def _candidate(columns: Sequence[TableColumn], at: int, known: Ids) -> _Candidate | None:
    if (found := _ids_of(columns[at])) is None or not len(found[0]):
        return None
    ids, rows = found
    codes = known.translate(ids)
    matched = int(np.count_nonzero(codes != UNKNOWN))
    # The first id stands for all, since a closing "Total" sorts after the numbers.
    is_numeric = str(ids.labels[0]).lstrip("-").isdigit()
    is_unique = len(ids) == len(rows)
    is_grouped = len(ids) == 1 + np.count_nonzero(np.diff(rows))
    shape = is_unique, bool(is_grouped), is_numeric, _counts_rows(found)
    return _Candidate(at, columns[at], codes[rows], matched, *shape)
