"""Frames of lists, from any system, as matrices of codes."""

from typing import NamedTuple

import numpy as np

from latentia.data.feedback import Side
from latentia.data.ids import Ids, encode
from latentia.data.leading_zeros import warn_of_lost_zeros
from latentia.data.parsing.column_names import matches
from latentia.data.parsing.frames import Frame, in_memory, named_columns
from latentia.data.parsing.numbers import rating_values
from latentia.data.parsing.sequences import Values, aligned_columns
from latentia.data.parsing.sources import as_pairs
from latentia.data.sparse import Sparse
from latentia.errors import DataError, RowError, warn
from latentia.kernels.arrays import UNKNOWN, Array, Codes
from latentia.scoring.results import Recommendations


class Listed(NamedTuple):
    users: Values
    items: Values
    ranks: Array


def columns_of(lists: Frame | Recommendations) -> Listed:
    if isinstance(lists, Recommendations):
        return Listed(lists.users, lists.items, lists.ranks)
    names, columns = named_columns(frame := in_memory(lists))
    if len(found := matches(names, "rank", "rank")) != 1:
        raise DataError(
            f"the lists need the columns user, item and rank, and these have {names!r:.200}: "
            "add a rank that is lowest for each user's best item"
        )
    users, items = as_pairs(frame)
    ranks = rating_values(
        aligned_columns({"users": users, "ranks": columns[found[0]]})[1], role="rank"
    )
    if np.isnan(ranks).any():
        raise RowError(int(np.isnan(ranks).argmax()), "the rank is missing")
    return Listed(users, items, ranks)


def as_matrix(listed: Listed, users: Ids, items: Ids, n: int, threads: int) -> Codes:
    """The first `n` entries of each of `users`, padded with UNKNOWN. Ranks only give the order.

    An item that is not among `items` gets a code beyond theirs.
    """
    if not len(listed.ranks):
        return np.empty((len(users), 0), np.uint32)
    owners, own = users.find(listed.users), Side(*encode(listed.items, "item"))
    warn_of_lost_zeros(items, own.ids)
    items, codes = items.extended(own.ids)
    kept = owners != UNKNOWN
    rows = Sparse.group(
        owners[kept], codes[own.codes[kept]], listed.ranks[kept], len(users), threads
    )
    owners, codes, ranks = rows.rows(), rows.columns, rows.values
    is_same_list = owners[1:] == owners[:-1]
    if (is_same_list & (ranks[1:] < ranks[:-1])).any():
        order = np.lexsort((ranks, owners))
        codes, ranks = codes[order], ranks[order]
    if (tied := is_same_list & (ranks[1:] == ranks[:-1])).any():
        user, rank = users.labels.item(owners[tied.argmax()]), ranks[tied.argmax()]
        raise DataError(
            f"user {user!r} has two entries of rank {rank:g}: give each user one list, with no ties"
        )
    counts = rows.counts()
    matrix = np.full((len(users), min(n, int(counts.max()))), UNKNOWN, np.uint32)
    if counts.max() > n:
        codes = codes[np.arange(len(codes)) - rows.starts[owners] < n]
    matrix[np.arange(matrix.shape[1]) < counts[:, None]] = codes
    return _without_repeats(matrix, len(items))


def _without_repeats(matrix: Codes, width: int) -> Codes:
    """Blank out repeats of an item within a list. They still take up a rank, as misses."""
    if Sparse.of_lists(matrix).repeated(width).any():
        order = matrix.argsort(1, kind="stable")
        ordered = np.take_along_axis(matrix, order, 1)
        rows, places = np.nonzero((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != UNKNOWN))
        matrix[rows, order[rows, places + 1]] = UNKNOWN
        warn(f"{len(rows):,} entries repeat an item of their list, and count as misses")
    return matrix
