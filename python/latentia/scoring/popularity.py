"""The same scores for everyone: how often each item is chosen, or is being chosen of late."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from latentia import kernels
from latentia.data.histories import Histories
from latentia.data.sparse import Sparse
from latentia.kernels import Lists
from latentia.kernels.arrays import Codes, Doubles, Floats
from latentia.scoring.lists import Request
from latentia.scoring.parts import Part, expect
from latentia.scoring.scorer import Scorer
from latentia.scoring.similarity import SHRINKAGE

_HALF_LIFE = 0.025
"""A row counts half once this share of all rows has come after it."""
_DAMPING = 3
"""Added to both counts of a trend, so that one row does not make one."""


@dataclass(frozen=True, eq=False)
class Trend(Part):
    """It is replaced whenever a count changes, so it keeps all that follows from the counts."""

    ratios: Floats
    """For each item, its recent count over its whole count."""


@dataclass(frozen=True, eq=False)
class Popularity(Scorer):
    """`count * trend`, which is about the count that an item would have if it always did as now."""

    trend: Trend

    @classmethod
    def of(cls, histories: Histories) -> Self:
        """It follows the trend if the histories have times."""
        counts = histories.item_counts
        recent = counts.astype(np.float64)
        if histories.times is not None:
            items = histories.require("the trend").columns
            decayed = kernels.decayed_counts(items, histories.times, len(counts), _HALF_LIFE)
            recent = decayed * (len(items) / decayed.sum())
        return cls(histories, Trend(((recent + _DAMPING) / (counts + _DAMPING)).astype(np.float32)))

    @property
    def _scores(self) -> Floats:
        counts, trend = self.histories.item_counts, self.trend
        return trend.cached("scores", lambda: counts.astype(np.float32) * trend.ratios)

    def score(self, users: Codes, items: Codes, threads: int) -> Doubles:
        return self._scores[items].astype(np.float64)

    def rank_catalogue(self, request: Request, threads: int) -> Lists:
        scores, zeros = self._scores, np.zeros(len(request.users), np.float32)
        form = kernels.FactorForm(0, zeros, zeros[:, None][:, :0], scores, scores[:, None][:, :0])

        def pack() -> kernels.Catalogue:
            return kernels.Catalogue(scores, form.item_factors, request.candidates, 0)

        catalogue = self.trend.cached("catalogue", pack) if request.candidates is None else pack()
        return kernels.top(form, catalogue, request.filter, request.length, threads)

    def similar(self, side: int, rows: Codes, length: int, threads: int) -> Lists:
        """By the number of users, or of items, that two have in common, from two on."""

        def matrices() -> tuple[Sparse, Sparse]:
            by_user = self.histories.require("comparing users or items")
            ones = by_user.holding(np.ones(len(by_user.values), np.float32))
            return ones, ones.transposed(len(self.histories.item_counts), threads)

        own, other = (self.cached("matrices", matrices)[each] for each in (side, 1 - side))
        similarity = kernels.Similarity(own, other, own.size, False, SHRINKAGE)
        return kernels.nearest(similarity, rows, length, threads)

    def contributions(self, user: Codes, item: Codes) -> tuple[float, Doubles]:
        return self.score(user, item, 1).item(), np.zeros(self.histories.user_counts[user[0]])

    def fold_in(
        self, histories: Histories, side: int, rows: Codes, entries: Sparse, threads: int
    ) -> Self:
        """Only for a newcomer, who changes no count."""
        return replace(self, histories=histories)

    def updated(self, histories: Histories, users: Codes, items: Codes, threads: int) -> Self:
        return self.of(histories)

    def check(self) -> None:
        expect(ratios := self.trend.ratios, np.float32, len(self.histories.item_counts))
        if not 1e-10 < ratios.min() <= ratios.max() < 1e10:
            raise ValueError("a trend is out of range")
