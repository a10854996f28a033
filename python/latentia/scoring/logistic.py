"""Factors whose sum is the log-odds of a 1."""

from dataclasses import dataclass

import numpy as np

from latentia.data.sparse import Sparse
from latentia.kernels import Lists
from latentia.kernels.arrays import Codes, Doubles
from latentia.scoring.factors import Factors
from latentia.scoring.lists import Request
from latentia.scoring.other_losses import sigmoid


@dataclass(frozen=True, eq=False)
class LogisticFactors(Factors):
    """Scores are chances. `offset`, `mean` and the vectors are in log-odds."""

    def log_odds(self, users: Codes, items: Codes, threads: int) -> Doubles:
        return super().score(users, items, threads)

    def score(self, users: Codes, items: Codes, threads: int) -> Doubles:
        return sigmoid(self.log_odds(users, items, threads))

    def score_candidates(self, users: Codes, candidates: Sparse, threads: int) -> Doubles:
        return sigmoid(super().score_candidates(users, candidates, threads))

    def rank_catalogue(self, request: Request, threads: int) -> Lists:
        items, sums = super().rank_catalogue(request, threads)
        return items, sigmoid(sums)

    def contributions(self, user: Codes, item: Codes) -> tuple[float, Doubles]:
        """The parts of the log-odds, times the sigmoid's mean slope between the base and them."""
        parts, whole = super().contributions(user, item)[1], self.log_odds(user, item, 1).item()
        span = parts.sum() or 1e-6
        score, base = sigmoid(np.array([whole, whole - span]))
        parts *= (score - base) / span
        return float(score - parts.sum()), parts
