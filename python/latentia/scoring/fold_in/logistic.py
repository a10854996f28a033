"""Factors whose sum is the log-odds of a 1: their scores, and how their rows are folded in."""

from dataclasses import dataclass

import numpy as np

from latentia import kernels
from latentia.data.sparse import Sparse
from latentia.errors import DataError
from latentia.io.schema import stored
from latentia.kernels import Lists
from latentia.kernels.arrays import Codes, Doubles, Floats
from latentia.scoring.factors import KEYS, Factors
from latentia.scoring.fold_in.priors import RIDGE_KEYS, Normal, RidgePrior, predictions
from latentia.scoring.lists import Request
from latentia.scoring.rows import FactorRows

_NEWTON_STEPS, _SETTLED = 30, 1e-4
_LEAST_SLOPE = 1e-3
"""Far out on the sigmoid, a true Newton step would overshoot."""
_ENTRIES_AT_ONCE = 1 << 17


def sigmoid(sums: Doubles) -> Doubles:
    """Never exactly 0 or 1."""
    return np.asarray(1 / (1 + np.exp(-sums.clip(-30, 30))))


def not_binary() -> DataError:
    return DataError(
        "the logistic loss needs ratings that are each 0 or 1, and some of both: convert them, as "
        "with ratings >= 4"
    )


@stored("logistic_factors", **KEYS)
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

    def contributions(self, user: Codes, item: Codes) -> Doubles:
        """The parts of the log-odds, times the sigmoid's mean slope between the base and them."""
        parts, whole = super().contributions(user, item), self.log_odds(user, item, 1).item()
        span = parts.sum() or 1e-6
        score, base = sigmoid(np.array([whole, whole - span]))
        parts *= (score - base) / span
        return parts


@stored("logistic_prior", **RIDGE_KEYS)
@dataclass(frozen=True, eq=False)
class LogisticPrior(RidgePrior):
    """By Newton's method, each step of which is a weighted ridge regression."""

    def posterior(
        self, prior: Normal, entries: Sparse, offset: float, other: FactorRows, threads: int
    ) -> tuple[Floats, Floats]:
        if not np.isin(entries.values, (0, 1)).all():
            raise not_binary()
        biases, factors = prior.mean.biases.copy(), prior.mean.factors.copy()
        cuts = np.flatnonzero(np.diff(entries.starts[:-1] // _ENTRIES_AT_ONCE)) + 1
        for rows in np.split(np.arange(entries.size), cuts):
            for _ in range(_NEWTON_STEPS):
                if not len(rows):
                    break
                # The kernel weighs by column, so each entry gets a column of its own.
                part, used = other.gathered(entries.take(rows))
                mean = kernels.Side(prior.mean.biases[rows], prior.mean.factors[rows])
                at = kernels.Side(biases[rows], factors[rows])
                weights = None if prior.weights is None else prior.weights[entries.locate(rows)[1]]
                own = Normal(mean, prior.stds[rows], weights=weights)
                step = _newton_regression(own, part, offset, at, used)
                biases[rows], factors[rows] = super().posterior(*step, offset, used, threads)
                moves = np.abs(biases[rows] - at.biases) + np.abs(factors[rows] - at.factors).max(1)
                rows = rows[moves > _SETTLED]
        return biases, factors

    def linearized(
        self, prior: Normal, entries: Sparse, offset: float, own: FactorRows, other: FactorRows
    ) -> tuple[Normal, Sparse]:
        return _newton_regression(prior, entries, offset, own.side, other)


def _newton_regression(
    prior: Normal, entries: Sparse, offset: float, at: kernels.Side, other: FactorRows
) -> tuple[Normal, Sparse]:
    """The weights and the responses of the regression that matches the loss around `at`."""
    chances = sigmoid(sums := predictions(at, offset, entries, other))
    errors = entries.values - chances
    # A confident mistake asks for no longer a step than two units of log-odds.
    slopes = np.maximum(np.maximum(chances * (1 - chances), np.abs(errors) / 2), _LEAST_SLOPE)
    responses = entries.holding(sums + errors / slopes)
    return prior._replace(precisions=slopes.astype(np.float32)), responses
