"""Scores that are sums of item-to-item weights over a user's history."""

from dataclasses import dataclass, replace
from math import exp
from typing import Any, Self

import numpy as np

from latentia import kernels
from latentia.data.entries import Entries
from latentia.data.histories import ITEMS, USERS, Histories
from latentia.data.immutable import Immutable, derived
from latentia.data.sparse import Sparse, distinct
from latentia.io.schema import CONSTANT, number, stored
from latentia.kernels import Lists
from latentia.kernels.arrays import UNKNOWN, Codes, Doubles, Floats
from latentia.scoring import defaults
from latentia.scoring.lists import Request, only_positive
from latentia.scoring.scorer import Scorer
from latentia.scoring.weighting import Weighting

_TIE_BREAK = 2.0**-100
"""What each of an item's users adds to its scores. Any weight swallows that in rounding, so it only
puts the items that a history says nothing about in order of popularity."""


@stored("weight_matrix", by_source=Sparse)
@dataclass(frozen=True, eq=False)
class WeightMatrix(Immutable):
    """`B`. It is a part of its own so that its packed form outlives updates of the histories."""

    by_source: Sparse
    """Row `j` has `B[j, i]` for ascending `i`. Items that came after the fit have no row."""

    @derived
    def packed(self) -> kernels.ItemWeights:
        return kernels.ItemWeights(self.by_source, self.by_source.size)


@stored("discount", power=number(0, 1), usual_count=number(1))
@dataclass(frozen=True)
class Discount:
    """A popular item says less of a user's taste, so it counts `(n_j / usual_count) ^ -power`."""

    power: float
    usual_count: float

    @classmethod
    def of(cls, histories: Histories, power: float) -> Self:
        """The weights of these histories keep their geometric mean."""
        counts = histories.item_counts
        return cls(power, exp((counts * np.log(np.maximum(counts, 1))).sum() / counts.sum()))

    def applied(self, rows: Sparse, histories: Histories) -> Sparse:
        counts = np.maximum(histories.patched_counts[ITEMS].take(rows.columns), 1)
        weights = rows.values * (counts / self.usual_count) ** -self.power
        return rows.holding(weights.astype(np.float32))


@stored(
    "item_weights",
    matrix=WeightMatrix,
    weighting=Weighting | None,
    recency=number(0, 4),
    recency_scale=CONSTANT,
    count_damping=CONSTANT,
    discount=Discount | None,
)
@dataclass(frozen=True, eq=False)
class ItemWeights(Scorer):
    """`score(u, i) = sum(h_uj B[j, i])`. For an unknown user, it is the share of users with `i`."""

    matrix: WeightMatrix
    weighting: Weighting | None
    """Gives `h` from a history's values. None counts every entry as 1."""
    recency: float = 0.0
    """`h` is multiplied by `(1 + k / recency_scale) ^ -recency`, where `k` entries are later."""
    recency_scale: float = defaults.RECENCY_SCALE
    count_damping: float = defaults.COUNT_DAMPING
    discount: Discount | None = None

    def weighted_histories(self, users: Codes, threads: int) -> tuple[Sparse, Codes]:
        """Histories with `h` as their values, and each user's row in them.

        Once enough users have been asked for, at once or one by one, all are weighted and kept.
        """
        histories, cache = self.histories, self._kept
        if "weighted" not in cache:
            cache["asked"] = asked = cache.get("asked", 0) + len(users)
            if 8 * asked <= histories.size(USERS):
                users, rows = distinct(users)
                return self._weighted(histories.of_users(users), threads), rows
            cache["weighted"] = self._weighted(histories.pairs, threads)
        return cache["weighted"], users

    @derived
    def _kept(self) -> dict[str, Any]:
        """How many users have been asked for, and in time all weighted histories."""
        return {}

    def _weighted(self, entries: Entries, threads: int) -> Sparse:
        if self.weighting is None:
            rows = entries.rows.holding(np.ones_like(entries.rows.values))
        else:
            rows = self.weighting.of(entries)
        if self.discount:
            rows = self.discount.applied(rows, self.histories)
        if not self.recency or entries.times is None:
            return rows
        return rows.holding(
            kernels.faded(rows, entries.times, self.recency, self.recency_scale, threads)
        )

    @derived
    def _base(self) -> Floats:
        return self.histories.item_counts.astype(np.float32) * np.float32(_TIE_BREAK)

    def _with_shares(self, users: Codes, scores: Doubles) -> Doubles:
        """An unknown user's scores are the tie-breaks alone. This scales them up, in place."""
        if np.count_nonzero(unknown := users == UNKNOWN):
            scores[unknown] /= _TIE_BREAK * self.histories.size(USERS)
        return scores

    def score(self, users: Codes, items: Codes, threads: int) -> Doubles:
        histories, rows = self.weighted_histories(users, threads)
        scores = self.matrix.packed.pairs(histories, self._base, rows, items, threads)
        return self._with_shares(users, scores)

    def rank_catalogue(self, request: Request, threads: int) -> Lists:
        eligible = request.filter_with_candidates(len(self._base))
        histories, rows = self.weighted_histories(request.users, threads)
        items, scores = self.matrix.packed.top(
            histories, self._base, rows, eligible, request.length, threads
        )
        return items, self._with_shares(request.users, scores)

    def contributions(self, user: Codes, item: Codes) -> Doubles:
        own = self._weighted(self.histories.of_users(user, "explain"), 1)
        # Each entry is scored as a history of its own.
        rows = np.arange(len(own.columns), dtype=np.uint32)
        singles, no_base = own._replace(starts=np.arange(len(rows) + 1)), np.zeros_like(self._base)
        return self.matrix.packed.pairs(singles, no_base, rows, item.repeat(len(rows)), 1)

    def similar(self, side: int, request: Request, threads: int) -> Lists:
        """Only those with a positive similarity are listed."""
        find = self._similar_items if side == ITEMS else self._similar_users
        return only_positive(find(request, threads))

    def _similar_items(self, request: Request, threads: int) -> Lists:
        """By `B[j, i] sqrt(n_j / n_i)` for the item j, which is much like a partial correlation.

        The weights alone would put the most popular items under everything.
        """
        items, counts = request.users, self.histories.item_counts
        neighbors = self.matrix.by_source.take(items)
        own_counts = counts[items].repeat(neighbors.counts())
        ratios = (own_counts + self.count_damping) / (
            counts[neighbors.columns] + self.count_damping
        )
        scores = neighbors.values.astype(np.float64) * np.sqrt(ratios)
        eligible = request.filter_with_candidates(len(counts))
        return kernels.top_of_pairs(
            neighbors, scores, len(counts), eligible, request.length, threads
        )

    def _similar_users(self, request: Request, threads: int) -> Lists:
        """By the cosine of their sets of items, which is a sum of item-to-user weights."""
        by_user, counts = self.histories.by_user("similar_users"), self.histories.user_counts

        def unit_rows(entries: Sparse) -> Sparse:
            lengths = entries.counts()
            return entries.holding(1 / np.sqrt(lengths.repeat(lengths)))

        def item_to_user_weights() -> kernels.ItemWeights:
            by_item = unit_rows(by_user).transposed(self.histories.size(ITEMS), threads)
            return kernels.ItemWeights(by_item, len(counts))

        own, rows = by_user.take(request.users), np.arange(len(request.users), dtype=np.uint32)
        others, no_base = request.filter_of_others(len(counts)), np.zeros_like(counts, "f4")
        weights = self.cached("item_to_user", item_to_user_weights)
        return weights.top(unit_rows(own), no_base, rows, others, request.length, threads)

    def updated(self, histories: Histories, users: Codes, items: Codes, threads: int) -> Self:
        """Nothing is solved: a user's scores follow from their history, and weights stay fixed."""
        return replace(self, histories=histories)

    def selected(self, histories: Histories, users: Codes, items: Codes) -> Self:
        matrix = WeightMatrix(self.matrix.by_source.selected(items, items)[0])
        return replace(self, histories=histories, matrix=matrix)

    def check(self) -> None:
        rows = self.matrix.by_source
        if rows.size > len(self.histories.item_counts):
            raise ValueError("the weights do not fit the histories")
        rows.require_shape(rows.size, rows.size)
        is_first = np.zeros(len(rows.columns) + 1, np.bool_)
        is_first[rows.starts] = True
        if not (is_first[1:-1] | (rows.columns[1:] > rows.columns[:-1])).all():
            raise ValueError("the weights of an item are out of order")
