"""A fitted form with room for new ratings, whose rows a model then solves for."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latentia.data.ids import Ids
from latentia.data.ratings import Ratings
from latentia.data.sparse import Sparse, count
from latentia.fitted import Fitted, Rows
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Counts, Floats

THIN = 20
"""An item with fewer ratings than this is solved again when it gets more."""


class Prior(NamedTuple):
    """What is believed of some rows before their ratings are seen."""

    spreads: Array
    """For each row, `1 / sqrt(penalty)` of the bias and of the factors."""
    biases: Floats | float = 0.0
    factors: Floats | float = 0.0
    root: Array | None = None
    """A square root of the covariance, if that is not diagonal."""


def _grown(rows: Rows, ids: Ids, counts: Counts, kept: int, start: Floats | float) -> Rows:
    """Copies of the first `kept` rows, then fresh ones up to the number of ids."""

    def grow(array: Array, fill: Floats | float) -> Array:
        out = np.empty((len(ids), *array.shape[1:]), array.dtype)
        out[:kept], out[kept:] = array[:kept], fill
        return out

    extras = {
        name: grow(array, UNKNOWN if array.dtype == np.uint32 else 0)
        for name, array in rows.extras.items()
    }
    return Rows(ids, counts, grow(rows.biases, 0), grow(rows.factors, start), extras)


_GUEST = Ids(np.array([None]), "user")


def with_guest(fitted: Fitted, items: Codes, values: Array) -> Fitted:
    """The same items, and one user who has given these ratings."""
    counts = np.array([len(items)])
    seen = Sparse(np.array([0, len(items)]), items, values.astype(np.float32))
    return replace(fitted, users=_grown(fitted.users, _GUEST, counts, 0, 0), seen=seen, host=fitted)


def with_ratings(
    fitted: Fitted, new: Ratings, starts: tuple[Floats | float, Floats | float], threads: int
) -> tuple[Fitted, Codes, Codes]:
    """A copy that has the new ratings, with the users touched, and the thin items touched.

    `starts` are the factors that new users and new items begin with.
    """
    old = fitted.ratings("update")
    user_ids, touched = fitted.users.ids.extended(new.user_side.ids)
    item_ids, rated = fitted.items.ids.extended(new.item_side.ids)
    users, items = touched[new.user_side.codes], rated[new.item_side.codes]

    before = old.take(touched)
    before_users = touched[before.rows()]
    pairs = users.astype(np.int64) * len(item_ids) + items
    pairs.sort()
    before_pairs = before_users.astype(np.int64) * len(item_ids) + before.columns
    kept = pairs.take(np.searchsorted(pairs, before_pairs), mode="clip") != before_pairs
    patch = Sparse.group(
        np.concatenate((before_users[kept], users)),
        np.concatenate((before.columns[kept], items)),
        np.concatenate((before.values[kept], new.values)),
        len(user_ids),
        threads,
    )
    seen = old.patched(patch, threads)

    item_counts = np.pad(fitted.items.counts, (0, len(item_ids) - len(fitted.items.ids)))
    thin = rated[item_counts[rated] < THIN]
    item_counts += count(items, len(item_ids)) - count(before.columns[~kept], len(item_ids))
    grown = replace(
        fitted,
        users=_grown(fitted.users, user_ids, seen.counts(), len(fitted.users.ids), starts[0]),
        items=_grown(fitted.items, item_ids, item_counts, len(fitted.items.ids), starts[1]),
        seen=seen,
    )
    return grown, touched, thin
