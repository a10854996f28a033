"""What each user has rated, as a fitted model keeps it."""

from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.sparse import Sparse, count, starts_of
from latentia.errors import Argument, DataError
from latentia.kernels.arrays import Array, Codes, Counts

USERS, ITEMS = 0, 1
"""The two sides. The one opposite `side` is `1 - side`."""


class Histories(NamedTuple):
    """An id may have a count of zero."""

    user_counts: Counts
    item_counts: Counts
    by_user: Sparse | None = None
    """None if the model was saved or trained without them."""

    def counts(self, side: int) -> Counts:
        return (self.user_counts, self.item_counts)[side]

    def require(self, *purpose: str) -> Sparse:
        """`by_user`, or an error that says what needed it."""
        if self.by_user is None:
            raise DataError(
                *purpose,
                " needs the training ratings, and this model has none: it was saved with ",
                Argument("with_ratings=False"),
                " or trained on a cluster",
            )
        return self.by_user

    def merged(
        self, users: Codes, items: Codes, values: Array, sizes: tuple[int, int], threads: int
    ) -> "Histories":
        """With new rows, each of which replaces the old one of its pair.

        Args:
            sizes: The numbers of users and of items, the new ones included.
        """
        old = self.require("update")
        touched, slots = np.unique(users, return_inverse=True)
        before = old.take(touched)
        pairs = np.sort(slots.astype(np.int64) * sizes[ITEMS] + items)
        old_slots = before.rows()
        old_pairs = old_slots.astype(np.int64) * sizes[ITEMS] + before.columns
        kept = pairs.take(np.searchsorted(pairs, old_pairs), mode="clip") != old_pairs
        after = Sparse.group(
            np.concatenate((old_slots[kept], slots.astype(np.uint32))),
            np.concatenate((before.columns[kept], items)),
            np.concatenate((before.values[kept], values)),
            len(touched),
            threads,
        )
        user_counts, item_counts = (
            np.pad(self.counts(side), (0, size - len(self.counts(side))))
            for side, size in enumerate(sizes)
        )
        user_counts[touched] = after.counts()
        item_counts += count(items, sizes[ITEMS]) - count(before.columns[~kept], sizes[ITEMS])
        starts = starts_of(user_counts)
        entries = (
            kernels.splice_rows(old.starts, stored, after.starts, new, touched, starts, threads)
            for stored, new in zip(old[1:], after[1:], strict=True)
        )
        return Histories(user_counts, item_counts, Sparse(starts, *entries))
