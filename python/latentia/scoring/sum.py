"""Two scorers that were trained together on one error."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from latentia.data.entries import Entries
from latentia.data.histories import USERS, Histories
from latentia.io.schema import stored
from latentia.kernels import Lists
from latentia.kernels.arrays import Codes, Doubles
from latentia.scoring.factors import Factors
from latentia.scoring.lists import Request
from latentia.scoring.rows import FactorRows
from latentia.scoring.scorer import Scorer


@stored("sum", factors=Factors, term=Scorer)
@dataclass(frozen=True, eq=False)
class Sum(Scorer):
    """Biases and factors, which account for whatever another term leaves."""

    factors: Factors
    term: Scorer

    @property
    def item_factors(self) -> FactorRows | None:
        return self.factors.item_factors

    def with_factors(self, change: Callable[[Factors], Factors]) -> Self:
        return replace(self, factors=change(self.factors))

    def score(self, users: Codes, items: Codes, threads: int) -> Doubles:
        return self.factors.score(users, items, threads) + self.term.score(users, items, threads)

    def similar(self, side: int, request: Request, threads: int) -> Lists:
        return (self.factors if self.item_factors else self.term).similar(side, request, threads)

    def contributions(self, user: Codes, item: Codes) -> Doubles:
        parts = self.term.contributions(user, item)
        if self.item_factors is None:
            return parts
        history = self.histories.of_users(user, "explain")
        _, items, ratings = history.rows
        residuals = history.holding(ratings - self.term.score(user.repeat(len(items)), items, 1))
        return parts + self.factors.contributions_of(residuals, user, item)

    def fold_in(
        self, histories: Histories, side: int, rows: Codes, entries: Entries, threads: int
    ) -> Self:
        term = self.term.fold_in(histories, side, rows, entries, threads)
        own, other = np.repeat(rows, entries.rows.counts()), entries.rows.columns
        users, items = (own, other) if side == USERS else (other, own)
        residuals = entries.holding(entries.rows.values - term.score(users, items, threads))
        factors = self.factors.fold_in(histories, side, rows, residuals, threads)
        return replace(self, histories=histories, factors=factors, term=term)

    def with_parts(self, histories: Histories, change: Callable[[Any], Any]) -> Self:
        return type(self)(histories, change(self.factors), change(self.term))


def factors_of(scorer: Scorer) -> Factors:
    """Of a model that was trained by gradient descent."""
    factors = scorer.factors if isinstance(scorer, Sum) else scorer
    assert isinstance(factors, Factors)
    return factors
