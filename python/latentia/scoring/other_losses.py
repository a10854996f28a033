"""Folding in where no single ridge regression does it: for NMF, and for the logistic loss."""

from dataclasses import dataclass

import numpy as np

from latentia import kernels
from latentia.data.sparse import Sparse
from latentia.errors import DataError
from latentia.kernels.arrays import Doubles, Floats
from latentia.scoring.priors import Normal, RidgePrior, predictions
from latentia.scoring.rows import FactorRows

_NEWTON_STEPS, _SETTLED = 30, 1e-4
_LEAST_SLOPE = 1e-3
"""Far out on the sigmoid, a true Newton step would overshoot."""
_ENTRIES_AT_ONCE = 1 << 17


def sigmoid(sums: Doubles) -> Doubles:
    """Never exactly 0 or 1."""
    return np.asarray(1 / (1 + np.exp(-sums.clip(-30, 30))))


def require_non_negative(lowest: float) -> None:
    if lowest < 0:
        raise DataError(
            f"NMF predicts no rating below zero, and one is {lowest:g}: shift them, or use BiasedMF"
        )


def not_binary() -> DataError:
    return DataError(
        "the logistic loss needs ratings that are each 0 or 1, and some of both: convert them, as "
        "with ratings >= 4"
    )


@dataclass(frozen=True, eq=False)
class NonNegativePrior(RidgePrior):
    """The most likely row among those with no factor below zero."""

    def posterior(
        self, prior: Normal, entries: Sparse, offset: float, other: FactorRows, threads: int
    ) -> tuple[Floats, Floats]:
        require_non_negative(entries.values.min(initial=0))
        penalties, (biases, centres, _) = (prior.stds[:, 1] ** -2).astype(np.float32), prior.mean
        factors = kernels.non_negative_ridge(entries, other.factors, penalties, centres, threads)
        return np.zeros_like(biases), factors

    def linearized(
        self, prior: Normal, entries: Sparse, offset: float, own: FactorRows, other: FactorRows
    ) -> tuple[Normal, Sparse]:
        """Factors that are zero stay so."""
        free = own.factors[0] > 0
        prior.mean.factors[0, ~free] = 0
        return prior._replace(root=np.diag(np.append(0.0, free))), entries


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
                part = entries.take(rows)
                used = other.take(part.columns)
                part = part._replace(columns=np.arange(len(part.columns), dtype=np.uint32))
                mean = kernels.Side(prior.mean.biases[rows], prior.mean.factors[rows])
                at = kernels.Side(biases[rows], factors[rows])
                step = _working(Normal(mean, prior.stds[rows]), part, offset, at, used)
                biases[rows], factors[rows] = super().posterior(*step, offset, used, threads)
                moves = np.abs(biases[rows] - at.biases) + np.abs(factors[rows] - at.factors).max(1)
                rows = rows[moves > _SETTLED]
        return biases, factors

    def linearized(
        self, prior: Normal, entries: Sparse, offset: float, own: FactorRows, other: FactorRows
    ) -> tuple[Normal, Sparse]:
        return _working(prior, entries, offset, own.side, other)


def _working(
    prior: Normal, entries: Sparse, offset: float, at: kernels.Side, other: FactorRows
) -> tuple[Normal, Sparse]:
    """The weights and the responses of the regression that matches the loss around `at`."""
    chances = sigmoid(sums := predictions(at, offset, entries, other))
    errors = entries.values - chances
    # A confident mistake asks for no longer a step than two units of log-odds.
    slopes = np.maximum(np.maximum(chances * (1 - chances), np.abs(errors) / 2), _LEAST_SLOPE)
    return prior._replace(precisions=slopes.astype(np.float32)), entries.holding(
        sums + errors / slopes
    )
