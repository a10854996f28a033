"""The same scores for everyone: how often each item is chosen, or is being chosen of late."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from latentia import kernels
from latentia.data.histories import ITEMS, USERS, Histories
from latentia.data.immutable import Immutable
from latentia.data.patched import take_or_fill
from latentia.data.sparse import Sparse
from latentia.io.schema import (
    CONSTANT,
    FLOATS,
    stored,
    whole,
)
from latentia.kernels import Lists
from latentia.kernels.arrays import Array, Codes, Doubles, Floats
from latentia.scoring import defaults
from latentia.scoring.lists import Request
from latentia.scoring.scorer import Scorer
from latentia.scoring.similarity import nearest

_LAG = 0.001
"""Working out the trend takes a pass over all rows, so it waits for this share of new ones."""


@stored("trend", ratios=FLOATS)
@dataclass(frozen=True, eq=False)
class Trend(Immutable):
    ratios: Floats
    """For each item, its recent count over its whole count. One that has come since has 1."""


@stored(
    "popularity",
    trend=Trend,
    missed=whole(),
    half_life=CONSTANT,
    damping=CONSTANT,
    shrinkage=CONSTANT,
)
@dataclass(frozen=True, eq=False)
class Popularity(Scorer):
    """`count * trend`, which is about the count that an item would have if it always did as now."""

    trend: Trend
    missed: int = 0
    """About how many rows have come since the trend was worked out."""
    half_life: float = defaults.TREND_HALF_LIFE
    damping: float = defaults.TREND_DAMPING
    shrinkage: float = defaults.SHRINKAGE

    @classmethod
    def of(cls, histories: Histories) -> Self:
        return cls(histories, Trend(np.empty(0, np.float32)))._refreshed(histories)

    def _refreshed(self, histories: Histories) -> Self:
        """With the trend of these histories, which is flat unless they have times."""
        counts = histories.item_counts
        recent = counts.astype(np.float64)
        if histories.has_rows and (times := histories.pairs.times) is not None:
            items = histories.pairs.rows.columns
            decayed = kernels.decayed_counts(items, times, len(counts), self.half_life)
            recent = decayed * (len(items) / decayed.sum())
        ratios = ((recent + self.damping) / (counts + self.damping)).astype(np.float32)
        return replace(self, histories=histories, trend=Trend(ratios), missed=0)

    def score(self, users: Codes, items: Codes, threads: int) -> Doubles:
        counts = self.histories.patched_counts[ITEMS].take(items).astype(np.float32)
        return (counts * take_or_fill(self.trend.ratios, items, 1)).astype(np.float64)

    def rank_catalogue(self, request: Request, threads: int) -> Lists:
        counts, candidates = self.histories.patched_counts[ITEMS], request.candidates

        def biases_alone(scores: Array) -> kernels.Side:
            return kernels.Side(scores.astype(np.float32), np.empty((len(scores), 0), np.float32))

        def pack() -> tuple[kernels.Side, kernels.Catalogue]:
            ratios = take_or_fill(
                self.trend.ratios, np.arange(len(counts.base), dtype=np.uint32), 1
            )
            items = biases_alone(counts.base.astype(np.float32) * ratios)
            return items, kernels.Catalogue(items, None, 0)

        items, catalogue = self.trend.cached("catalogue", pack, counts.base)
        late = biases_alone(self.score(counts.rows, counts.rows, 1))
        items = items._replace(patch=kernels.Patch(counts.rows, *late[:2]))
        if candidates is not None:
            catalogue = kernels.Catalogue(items, candidates, 0)
        form = kernels.FactorForm(0, biases_alone(np.zeros(len(request.users))), items)
        return kernels.top(form, catalogue, request.filter, request.length, threads)

    def similar(self, side: int, request: Request, threads: int) -> Lists:
        """By the number of users, or of items, that two have in common, from two on."""

        def matrices() -> tuple[Sparse, Sparse]:
            by_user = self.histories.by_user("comparing users or items")
            ones = by_user.holding(np.ones(len(by_user.values), np.float32))
            return ones, ones.transposed(len(self.histories.item_counts), threads)

        own, other = (self.cached("matrices", matrices)[each] for each in (side, 1 - side))
        return nearest(
            kernels.Similarity(own, other, own.size, False, self.shrinkage), request, threads
        )

    def contributions(self, user: Codes, item: Codes) -> Doubles:
        return np.zeros(self.histories.patched_counts[USERS].take(user))

    def updated(self, histories: Histories, users: Codes, items: Codes, threads: int) -> Self:
        missed = self.missed + max(histories.total - self.histories.total, len(users))
        if histories.has_times and missed >= _LAG * histories.total:
            return self._refreshed(histories)
        return replace(self, histories=histories, missed=missed)

    def selected(self, histories: Histories, users: Codes, items: Codes) -> Self:
        if histories.has_rows:
            return self._refreshed(histories)
        trend = Trend(take_or_fill(self.trend.ratios, items, 1))
        return replace(self, histories=histories, trend=trend)

    def check(self) -> None:
        ratios = self.trend.ratios
        if (
            len(ratios) > self.histories.size(ITEMS)
            or not 1e-10 < ratios.min() <= ratios.max() < 1e10
        ):
            raise ValueError("a trend is out of range")
