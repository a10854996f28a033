"""The item-to-item weights of a warm start, most of which a refit on much the same data keeps."""

from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.histories import ITEMS, USERS
from latentia.data.sparse import Sparse, count
from latentia.kernels.arrays import Array
from latentia.scoring.item_weights import WeightMatrix
from latentia.training.data import TrainingData
from latentia.training.ease import defaults


class Earlier(NamedTuple):
    weights: Sparse
    """With a row for each source, in the codes of the new data."""
    changed: Array
    """Flags the items that are new, or whose number of users has changed much."""

    @classmethod
    def of(cls, data: TrainingData, matrix: WeightMatrix) -> "Earlier | None":
        """None if all regressions are due, or are too quick to be worth skipping."""
        start = data.start
        if not start or not start.choices or start.is_check_due or data.count < defaults.KEPT_FROM:
            return None
        old = start.scorer.histories
        kept = np.minimum(old.patched_counts[USERS].take(start.users), data.histories.user_counts)
        # Updates hide how much an item has grown, and rows that have gone must leave no trace.
        if not kept.sum() == old.total == start.choices.rows:
            return None
        before, now = old.patched_counts[ITEMS].take(start.items), data.histories.item_counts
        changed = np.abs(now - before) > defaults.MATERIAL_CHANGE * before
        return cls(matrix.by_source.selected(start.items, start.items)[0], changed)

    def stale(self, histories: Sparse, threads: int) -> Array | None:
        """Flags the changed items, and those that may now have them as neighbours. None for all.

        The latter are the items that the users of changed items have more often than others do.
        """
        columns, size = histories.columns, len(self.changed)
        users = np.unique(histories.rows_at(kernels.positions(columns, self.changed, threads)))
        usual = histories.counts()[users].sum() / len(columns)
        if usual > defaults.MOST_TOUCHED:
            return None
        share = max(defaults.RELATED_SHARE, defaults.RELATED_LIFT * usual)
        shared = count(histories.take(users).columns, size)
        return np.asarray(self.changed | (shared > share * count(columns, size)))

    def renewed(self, stale: Array, new: Sparse, threads: int) -> Sparse:
        """With `new` in place of the weights that predict the stale items."""
        both = Sparse.stacked([self.weights.where(~stale[self.weights.columns]), new])
        sources = both.rows() % np.uint32(size := len(stale))
        by_target = Sparse.group(both.columns, sources, both.values, size, threads)
        return by_target.transposed(size, threads)
