"""Folding in ratings: a ridge regression on the other side's factors, under a normal prior."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from latentia import kernels
from latentia.checks.settings import ByCount, amount
from latentia.data.patched import take_or_fill
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import Codes, Counts, Doubles, Floats
from latentia.scoring.parts import expect
from latentia.scoring.rows import FactorRows, RowSolver

_LEAST_PENALTY = 1e-5
"""For each rating. With no penalty at all, a few ratings would not determine a row."""


def _posterior_mean(
    ratings: Sparse,
    offset: float,
    other: FactorRows,
    prior_mean: tuple[Floats, Floats],
    prior_stds: Doubles,
    root: Doubles | None,
    threads: int,
    precisions: Floats | None = None,
) -> tuple[Floats, Floats]:
    biases, factors = map(np.ascontiguousarray, prior_mean)
    form = kernels.FactorForm(offset, kernels.Side(biases, factors), other.side)
    expected = kernels.predict(form, 0, ratings.rows(), ratings.columns, threads)
    residuals = ratings.holding(ratings.values - expected)
    stds = prior_stds.astype(np.float32)
    step = kernels.ridge(residuals, other.factors, stds, root, threads, precisions)
    return biases + step[0], factors + step[1]


@dataclass(frozen=True, eq=False)
class RidgePrior(RowSolver):
    """The penalties of training, around the cold start plus the implicit term, if there is one."""

    penalty: ByCount
    bias_penalty: ByCount | None
    """None for a model without biases."""
    unit: float
    """The size of what the factors predict."""

    def solve(
        self, entries: Sparse, offset: float, own: FactorRows, other: FactorRows, threads: int
    ) -> tuple[Floats, Floats]:
        entries, other = other.used_by(entries)
        counts, prior_stds = entries.counts(), np.zeros((entries.size, 2))
        for column, (penalty, unit) in enumerate(
            [(self.bias_penalty, 1), (self.penalty, self.unit)]
        ):
            if penalty is not None:
                total = penalty.constant * counts + penalty.inverse
                prior_stds[:, column] = np.maximum(total, _LEAST_PENALTY * unit * counts) ** -0.5
        factors = own.cold_start[None].repeat(entries.size, 0)
        if other.implicit is not None:
            factors += kernels.implicit_terms(entries, other.implicit, threads)
        mean = np.zeros(entries.size, np.float32), factors
        return _posterior_mean(entries, offset, other, mean, prior_stds, None, threads)

    def check(self, other: FactorRows) -> None:
        for penalty in self.penalty, self.bias_penalty or self.penalty:
            amount("a penalty", penalty.constant), amount("a penalty", penalty.inverse)
        amount("1 / unit", 1 / self.unit)
        if other.implicit is not None:
            expect(other.implicit, np.float32, *other.factors.shape)


def doubt(spectrum: Doubles, noise_variance: float, counts: Counts) -> Doubles:
    """The variance that is left in a row's predictions after so many typical ratings."""
    distinct, positions = np.unique(counts, return_inverse=True)
    left: Doubles = (spectrum / (1 + distinct[:, None] * spectrum / noise_variance)).sum(1)
    return left[positions]


@dataclass(frozen=True, eq=False)
class LearnedPrior(RowSolver):
    """What `BayesianMF` has learned of one side's rows, each a bias and then factors."""

    mean: Doubles
    """The implicit term is added to it."""
    root: Doubles
    """A square root of the covariance."""
    spectrum: Doubles
    """Two estimates, end to end, of the variances that the prior gives a rating, by direction."""
    noise_std: float
    """Between a user and an item of whom nothing is known."""
    noise_weights: Floats | None = None
    """What each row of the fit multiplies the precision of its ratings' noise by."""

    def weights(self, size: int) -> Floats:
        """The noise weights of so many rows. Those that came after the fit have 1."""
        known = np.empty(0, np.float32) if self.noise_weights is None else self.noise_weights
        return (
            known[:size]
            if size <= len(known)
            else np.pad(known, (0, size - len(known)), constant_values=1)
        )

    def solve(
        self, entries: Sparse, offset: float, own: FactorRows, other: FactorRows, threads: int
    ) -> tuple[Floats, Floats]:
        entries, other = other.used_by(entries)
        assert other.implicit is not None and isinstance(other.solver, LearnedPrior)
        rows = kernels.implicit_terms(entries, other.implicit, threads)
        rows += self.mean.astype(np.float32)
        mean, prior_stds = (rows[:, 0], rows[:, 1:]), np.full((len(rows), 2), 1 / self.noise_std)
        weights = other.solver.weights(other.size)
        return _posterior_mean(
            entries, offset, other, mean, prior_stds, self.root, threads, weights
        )

    def take(self, rows: Codes) -> Self:
        if self.noise_weights is None:
            return self
        return replace(self, noise_weights=take_or_fill(self.noise_weights, rows, 1))

    def variances(self, counts: Counts) -> Doubles:
        """The doubt about each row, given its number of ratings."""
        worth = np.rint(counts * self.weights(len(counts))).astype(counts.dtype)
        return doubt(self.spectrum, self.noise_std**2, worth) / 2

    def check(self, other: FactorRows) -> None:
        size, width = len(other.biases), len(other.cold_start) + 1
        expect(np.asarray(other.implicit), np.float32, size, width)
        expect(self.mean, np.float64, width)
        expect(self.root, np.float64, width, width)
        expect(self.spectrum, np.float64, len(self.spectrum))
        amount("1 / noise_std", 1 / self.noise_std)
        if not isinstance(other.solver, LearnedPrior):
            raise ValueError("only one side has a learned prior")
        if self.noise_weights is not None:
            expect(self.noise_weights, np.float32, len(self.noise_weights))
            if (self.noise_weights <= 0).any():
                raise ValueError("a noise weight is not positive")
