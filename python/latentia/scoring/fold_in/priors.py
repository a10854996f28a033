"""Folding in ratings: a ridge regression on the other side's factors, under a normal prior."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from latentia import kernels
from latentia.checks.settings import ByCount
from latentia.data.entries import Entries
from latentia.data.patched import take_or_fill
from latentia.data.sparse import Sparse
from latentia.io.schema import (
    CONSTANT,
    DOUBLES,
    FLOATS,
    POSITIVE,
    Rule,
    expect,
    optional,
    stored,
    tensor,
)
from latentia.kernels.arrays import Array, Codes, Counts, Doubles, Floats
from latentia.scoring import defaults
from latentia.scoring.feature_map import Centres
from latentia.scoring.rows import FactorRows, RowSolver

RIDGE_KEYS: dict[str, Rule] = {
    "penalty": ByCount,
    "bias_penalty": ByCount | None,
    "unit": POSITIVE,
    "least_penalty": CONSTANT,
}


class Normal(NamedTuple):
    """The prior of some rows, as `kernels.ridge` takes it."""

    mean: kernels.Side
    stds: Doubles
    root: Doubles | None = None
    precisions: Floats | None = None
    weights: Floats | None = None
    """The precision of a rating's noise is its column's `precisions` times its own weight."""


def predictions(
    rows: kernels.Side, offset: float, entries: Sparse, other: FactorRows, threads: int = 1
) -> Doubles:
    """Of each entry, where `rows` has a row for each of those of `entries`."""
    form = kernels.FactorForm(offset, rows, other.side)
    return kernels.predict(form, 0, entries.rows(), entries.columns, threads)


@dataclass(frozen=True, eq=False)
class NormalPrior(RowSolver, ABC):
    """A row is its posterior mean. The weights of the entries that it is given are scaled."""

    @abstractmethod
    def prior(self, entries: Entries, own: FactorRows, other: FactorRows, threads: int) -> Normal:
        """The prior of each row of `entries`, in new arrays that the caller may change."""

    def centre(self, own: FactorRows) -> Doubles:
        """The prior's mean for a row without a history: a bias and then factors."""
        return np.concatenate(([0.0], own.cold_start))

    def solve(
        self,
        entries: Entries,
        offset: float,
        own: FactorRows,
        other: FactorRows,
        threads: int,
        centres: Centres | None = None,
    ) -> tuple[Floats, Floats]:
        rows, other = other.used_by(entries.rows)
        prior = self.prior(entries := Entries(rows, *entries[1:]), own, other, threads)
        if centres is not None:
            shifts = centres.trust[:, None] * (centres.rows - self.centre(own)) + centres.nudges
            prior.mean.biases[:] += shifts[:, 0]
            prior.mean.factors[:] += shifts[:, 1:]
            prior.stds[:] *= np.sqrt(1 - centres.trust[:, None] * centres.explained)
        rated = entries.rated()
        return self.posterior(
            prior._replace(weights=rated.weights), rated.rows, offset, other, threads
        )

    def posterior(
        self, prior: Normal, entries: Sparse, offset: float, other: FactorRows, threads: int
    ) -> tuple[Floats, Floats]:
        expected = predictions(prior.mean, offset, entries, other, threads)
        residuals = entries.holding(entries.values - expected)
        stds = prior.stds.astype(np.float32)
        step = kernels.ridge(
            residuals, other.factors, stds, prior.root, threads, prior.precisions, prior.weights
        )
        return prior.mean.biases + step[0], prior.mean.factors + step[1]

    def linearized(
        self, prior: Normal, entries: Sparse, offset: float, own: FactorRows, other: FactorRows
    ) -> tuple[Normal, Sparse]:
        """The ridge regression that has `own`'s only row as its solution."""
        return prior, entries

    def contributions(
        self, history: Entries, offset: float, own: FactorRows, other: FactorRows, target: Codes
    ) -> Doubles:
        """The posterior mean is linear in what the prior's mean leaves of each rating."""
        count, wanted = (
            len(history.rows.columns),
            np.concatenate(([1.0], other.at(target).factors[0])),
        )
        if not count:
            return np.zeros(0)
        entries, other = other.gathered(history.rows)
        prior = self.prior(history._replace(rows=entries), own, other, 1)
        prior, entries = self.linearized(prior, entries, offset, own, other)
        stds = np.append(prior.stds[0, 0], np.full(len(wanted) - 1, prior.stds[0, 1]))
        root = (np.eye(len(wanted)) if prior.root is None else prior.root) * stds
        sizes = np.sqrt(np.ones(count) if prior.precisions is None else prior.precisions)
        if history.weights is not None:
            sizes *= np.sqrt(history.weights)
        if history.unrated is not None:
            sizes[history.unrated] = 0
        rows = np.column_stack((np.ones(count), other.factors)) * sizes[:, None]
        design = kernels.product(rows, root)
        values, axes = kernels.eigh(kernels.product(design.T, design))
        in_axes = np.einsum("i,ij->j", np.einsum("i,ij->j", wanted, root), axes)
        solution = np.einsum("ij,j->i", axes, in_axes / (1 + values.clip(0)))
        residuals = entries.values - predictions(prior.mean, offset, entries, other)
        parts: Doubles = np.einsum("ij,j->i", design, solution) * sizes * residuals
        if (implicit := other.implicit) is not None:
            parts += np.einsum("ij,j->i", implicit, wanted[-implicit.shape[1] :]) / count**0.5
        return parts


@stored("ridge_prior", **RIDGE_KEYS)
@dataclass(frozen=True, eq=False)
class RidgePrior(NormalPrior):
    """The penalties of training, around the cold start plus the implicit term, if there is one."""

    penalty: ByCount
    bias_penalty: ByCount | None
    """None for a model without biases."""
    unit: float
    """The size of what the factors predict."""
    least_penalty: float = defaults.LEAST_PENALTY

    def prior(self, entries: Entries, own: FactorRows, other: FactorRows, threads: int) -> Normal:
        rated, prior_stds = entries.rated(), np.zeros((entries.size, 2))
        counts: Array = np.maximum(rated.rows.counts(), 1)
        if rated.weights is not None:
            sums = np.bincount(rated.rows.rows(), rated.weights, rated.size)
            counts = np.where(sums > 0, sums, 1)
        for column, penalty, unit in (0, self.bias_penalty, 1), (1, self.penalty, self.unit):
            if penalty is not None:
                total = penalty.constant * counts + penalty.inverse
                prior_stds[:, column] = (
                    np.maximum(total, self.least_penalty * unit * counts) ** -0.5
                )
        factors = own.cold_start[None].repeat(entries.size, 0)
        if other.implicit is not None:
            factors += kernels.implicit_terms(entries.rows, other.implicit, threads)
        return Normal(kernels.Side(np.zeros(entries.size, np.float32), factors), prior_stds)

    def check_against(self, other: FactorRows) -> None:
        expect(other.factors.shape, other.implicit)


def row_variances(spectrum: Doubles, noise_variance: float, counts: Counts) -> Doubles:
    """The variance that is left in a row's predictions after this many typical ratings."""
    distinct, positions = np.unique(counts, return_inverse=True)
    left: Doubles = (spectrum / (1 + distinct[:, None] * spectrum / noise_variance)).sum(1)
    return left[positions]


@stored(
    "learned_prior",
    mean=DOUBLES,
    root=tensor(np.float64, 2),
    spectrum=DOUBLES,
    noise_std=POSITIVE,
    noise_weights=optional(FLOATS),
)
@dataclass(frozen=True, eq=False)
class LearnedPrior(NormalPrior):
    """What `BayesianMF` has learned of one side's rows, each a bias and then factors."""

    mean: Doubles
    """The implicit term is added to it."""
    root: Doubles
    """A square root of the covariance."""
    spectrum: Doubles
    """Two estimates, end to end, of the variances that the prior gives a rating, by direction."""
    noise_std: float
    """The standard deviation of the noise, for an unknown user and an unknown item."""
    noise_weights: Floats | None = None
    """What each row of the fit multiplies the precision of its ratings' noise by."""

    def weights(self, size: int) -> Floats:
        """The noise weights of `size` rows. Those that came after the fit have 1."""
        known = np.empty(0, np.float32) if self.noise_weights is None else self.noise_weights
        if size <= len(known):
            return known[:size]
        return np.pad(known, (0, size - len(known)), constant_values=1)

    def prior(self, entries: Entries, own: FactorRows, other: FactorRows, threads: int) -> Normal:
        assert other.implicit is not None and isinstance(other.solver, LearnedPrior)
        rows = kernels.implicit_terms(entries.rows, other.implicit, threads)
        rows += self.mean.astype(np.float32)
        mean = kernels.Side(rows[:, 0].copy(), rows[:, 1:].copy())
        stds = np.full((len(rows), 2), 1 / self.noise_std)
        return Normal(mean, stds, self.root, other.solver.weights(other.size))

    def centre(self, own: FactorRows) -> Doubles:
        return self.mean

    def take(self, rows: Codes) -> Self:
        if self.noise_weights is None:
            return self
        return replace(self, noise_weights=take_or_fill(self.noise_weights, rows, 1))

    def variances(self, counts: Counts) -> Doubles:
        """The variance that is left in each row's predictions, given its number of ratings."""
        worth = np.rint(counts * self.weights(len(counts))).astype(counts.dtype)
        return row_variances(self.spectrum, self.noise_std**2, worth) / 2

    def check_against(self, other: FactorRows) -> None:
        width = len(other.cold_start) + 1
        expect((other.size, width), np.asarray(other.implicit))
        expect((width,), self.mean)
        expect((width, width), self.root)
        if not isinstance(other.solver, LearnedPrior):
            raise ValueError("only one side has a learned prior")
        if self.noise_weights is not None and (self.noise_weights <= 0).any():
            raise ValueError("a noise weight is not positive")
