"""Two scorers that were trained together on one error."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from latentia.data.histories import USERS, Histories
from latentia.data.sparse import Sparse
from latentia.kernels import Lists
from latentia.kernels.arrays import Codes, Doubles
from latentia.scoring.factors import Factors
from latentia.scoring.scorer import Scorer


@dataclass(frozen=True, eq=False)
class Sum(Scorer):
    """Biases and factors, which account for whatever another term leaves."""

    factors: Factors
    term: Scorer

    def score(self, users: Codes, items: Codes, threads: int) -> Doubles:
        return self.factors.score(users, items, threads) + self.term.score(users, items, threads)

    def similar(self, side: int, rows: Codes, length: int, threads: int) -> Lists:
        part = self.factors if len(self.factors.users.cold_start) else self.term
        return part.similar(side, rows, length, threads)

    def contributions(self, user: Codes, item: Codes) -> tuple[float, Doubles]:
        base, parts = self.term.contributions(user, item)
        return base + self.factors.score(user, item, 1).item(), parts

    def fold_in(
        self, histories: Histories, side: int, rows: Codes, entries: Sparse, threads: int
    ) -> Self:
        term = self.term.fold_in(histories, side, rows, entries, threads)
        own, other = np.repeat(rows, entries.counts()), entries.columns
        users, items = (own, other) if side == USERS else (other, own)
        residuals = entries.holding(entries.values - term.score(users, items, threads))
        factors = self.factors.fold_in(histories, side, rows, residuals, threads)
        return replace(self, histories=histories, factors=factors, term=term)

    def check(self) -> None:
        self.factors.check()
        self.term.check()
