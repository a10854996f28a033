"""The same scores for everyone: how often each item is chosen, or is being chosen of late."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from latentia import kernels
from latentia.data.histories import ITEMS, USERS, Histories
from latentia.data.immutable import Immutable
from latentia.data.patched import take_or_fill
from latentia.data.sparse import Sparse, count
from latentia.data.votes import Voting
from latentia.io.schema import CONSTANT, FLOATS, expect, optional, stored, whole
from latentia.kernels import Lists
from latentia.kernels.arrays import Array, Codes, Doubles, Floats
from latentia.scoring import defaults
from latentia.scoring.lists import Request
from latentia.scoring.scorer import Scorer
from latentia.scoring.similarity import nearest

_LAG = 0.001
"""Working out the trend takes a pass over all rows, so it waits for this share of new ones."""


@stored("trend", ratios=FLOATS, credible=optional(FLOATS))
@dataclass(frozen=True, eq=False)
class Trend(Immutable):
    ratios: Floats
    """For each item, its recent count over its whole count. One that has come since has 1."""
    credible: Floats | None = None
    """The share of each item's count left after `Voting` caps short histories. None if all is."""

    def boosts(self, power: float) -> Floats:
        def make() -> Floats:
            boosts: Floats = self.ratios ** np.float32(power)
            return boosts if self.credible is None else boosts * self.credible

        return self.cached(power, make)

    def check(self) -> None:
        expect(self.ratios.shape, self.credible)
        for factors in self.ratios, self.boosts(0):
            if not 1e-10 < factors.min() <= factors.max() < 1e10:
                raise ValueError("a trend is out of range")


@stored(
    "popularity",
    trend=Trend,
    missed=whole(),
    half_life=CONSTANT,
    damping=CONSTANT,
    shrinkage=CONSTANT,
    voting=Voting | None,
)
@dataclass(frozen=True, eq=False)
class Popularity(Scorer):
    """`count * trend`: about the count that an item would have at its recent rate of events."""

    trend: Trend
    missed: int = 0
    """About how many rows have come since the trend was worked out."""
    half_life: float = defaults.TREND_HALF_LIFE
    damping: float = defaults.TREND_DAMPING
    shrinkage: float = defaults.SHRINKAGE
    voting: Voting | None = None
    """None counts all users alike."""

    @classmethod
    def blank(cls, histories: Histories) -> Self:
        return cls(histories, Trend(np.empty(0, np.float32)), voting=Voting())

    @classmethod
    def of(cls, histories: Histories) -> Self:
        return cls.blank(histories)._refreshed(histories)

    def _refreshed(self, histories: Histories) -> Self:
        """With the trend of these histories, which is flat unless they have times."""
        return (own := replace(self, histories=histories)).with_trend(own.tallies())

    def tallies(self) -> Doubles:
        """Counts by item that add up over shards of users.

        The first row is of short histories. With times, those of `kernels.decayed_counts` follow.
        """
        histories, size = self.histories, self.histories.size(ITEMS)
        votes = np.ones(histories.size(USERS), np.float32)
        votes = self.voting.votes(histories.user_counts) if self.voting else votes
        short = histories.of_users(np.flatnonzero(votes == 0).astype(np.uint32)).rows.columns
        rows = [count(short, size).astype(np.float64)]
        if (times := histories.pairs.times) is not None:
            rows += list(
                kernels.decayed_counts(histories.pairs.rows, times, votes, size, self.half_life)
            )
        return np.stack(rows)

    def with_trend(self, tallies: Doubles) -> Self:
        counts, voting, credible = self.histories.item_counts, self.voting, None
        recent = believed = counts.astype(np.float64)
        short, *decayed = tallies
        if voting:
            recent = believed = voting.total(counts - short, short)
            if (believed < counts).any():
                credible = (np.maximum(believed, 1) / np.maximum(counts, 1)).astype(np.float32)
        if decayed:
            recent = voting.total(*decayed) if voting else decayed[0]
            recent = recent * (believed.sum() / recent.sum())
        ratios = ((recent + self.damping) / (believed + self.damping)).astype(np.float32)
        return replace(self, trend=Trend(ratios, credible), missed=0)

    def score(self, users: Codes, items: Codes, threads: int) -> Doubles:
        counts = self.histories.patched_counts[ITEMS].take(items).astype(np.float32)
        return (counts * take_or_fill(self.trend.boosts(1), items, 1)).astype(np.float64)

    def rank_catalogue(self, request: Request, threads: int) -> Lists:
        counts = self.histories.patched_counts[ITEMS]

        def biases_alone(scores: Array) -> kernels.Side:
            return kernels.Side(scores.astype(np.float32), np.empty((len(scores), 0), np.float32))

        def pack() -> tuple[kernels.Side, kernels.Catalogue]:
            ratios = take_or_fill(
                self.trend.boosts(1), np.arange(len(counts.base), dtype=np.uint32), 1
            )
            items = biases_alone(counts.base.astype(np.float32) * ratios)
            return items, kernels.Catalogue(items, None, 0)

        def patched() -> tuple[kernels.Side, kernels.Catalogue]:
            items, whole = self.trend.cached("catalogue", pack, counts.base)
            late = biases_alone(self.score(counts.rows, counts.rows, 1))
            return items._replace(patch=kernels.Patch(counts.rows, *late[:2])), whole

        items, whole = self.cached("patched", patched)
        catalogue = request.catalogue(
            self, lambda chosen: whole if chosen is None else kernels.Catalogue(items, chosen, 0)
        )
        form = kernels.FactorForm(0, biases_alone(np.zeros(len(request.users))), items)
        return kernels.top(form, catalogue, request.filter, request.length, threads)

    def similar(self, side: int, request: Request, threads: int) -> Lists:
        """By the number of users, or of items, that two have in common, from two on."""

        def matrices() -> tuple[Sparse, Sparse]:
            by_user = self.histories.by_user("comparing users or items")
            ones = by_user.holding(np.ones(len(by_user.values), np.float32))
            return ones, ones.transposed(len(self.histories.item_counts), threads)

        own, other = (self.cached("matrices", matrices)[each] for each in (side, 1 - side))
        return nearest(kernels.Similarity(own, own, other, False, self.shrinkage), request, threads)

    def contributions(self, user: Codes, item: Codes) -> Doubles:
        return np.zeros(self.histories.patched_counts[USERS].take(user))

    def updated(self, histories: Histories, users: Codes, items: Codes, threads: int) -> Self:
        missed = self.missed + max(histories.total - self.histories.total, len(users))
        if missed >= _LAG * histories.total:
            return self._refreshed(histories)
        return replace(self, histories=histories, missed=missed)

    def selected(self, histories: Histories, users: Codes, items: Codes) -> Self:
        if histories.has_rows:
            return self._refreshed(histories)
        trend = Trend(take_or_fill(self.trend.boosts(1), items, 1))
        return replace(self, histories=histories, trend=trend)

    def check(self) -> None:
        if len(self.trend.ratios) > self.histories.size(ITEMS):
            raise ValueError("the trend has more items than the model")
