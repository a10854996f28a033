"""Turns samples of the Gibbs chain into one factor model.

Factors drift by rotation, so they are averaged only within a few stretches of the chain. The mean
of the stretches' products is then cut to twice the rank, and the priors are carried into its basis.
A row is a bias and then factors.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from latentia import kernels
from latentia.data.histories import ITEMS, USERS
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import Counts, Doubles, Floats
from latentia.scoring.factors import Factors
from latentia.scoring.priors import LearnedPrior
from latentia.scoring.rows import FactorRows
from latentia.training.data import TrainingData


def _product(*matrices: Doubles) -> Doubles:
    return reduce(kernels.product, matrices)


def _root(covariance: Doubles) -> Doubles:
    """`R` with `R R' = covariance`. Units differ, so it goes by correlations."""
    sizes = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
    values, vectors = kernels.eigh(covariance / sizes / sizes[:, None])
    root: Doubles = sizes[:, None] * vectors * np.sqrt(np.maximum(values, 0))
    return root


@dataclass
class Stretch:
    """The sums of one side over some consecutive samples."""

    rows: Floats
    implicit: Floats
    covariance: Doubles
    count: int = 1

    def add(self, sample: "Stretch") -> None:
        self.rows += sample.rows
        self.implicit += sample.implicit
        self.covariance += sample.covariance
        self.count += 1


class _Stack:
    """One side's stretches side by side, each centred on the row of the average rating."""

    def __init__(self, stretches: list[Stretch], counts: Counts, threads: int) -> None:
        self.stretches, self.threads, size = stretches, threads, len(stretches[0].covariance)
        lengths = np.array([stretch.count for stretch in stretches])
        self.shares = lengths / lengths.sum()
        self.weights = (counts / counts.sum()).astype(np.float32)
        self.centres = []
        self.rows = np.empty((len(counts), len(stretches) * size), np.float32)
        for n, stretch in enumerate(stretches):
            mean = stretch.rows / np.float32(stretch.count)
            self.centres.append(np.einsum("i,ij->j", self.weights, mean, dtype=np.float64))
            self.rows[:, n * size : (n + 1) * size] = mean - self.centres[n].astype(np.float32)
        self.scales = np.outer(np.sqrt(self.shares), np.arange(size) > 0).ravel()
        """Picks out the factors, weighted so that the product of two stacks is the mean."""
        values, vectors = kernels.eigh(self.moments(self.rows) * np.outer(*[self.scales] * 2))
        self.root = _product(vectors * np.sqrt(np.maximum(values, 0)), vectors.T)

    def moments(self, rows: Floats) -> Doubles:
        """The second moments over ratings."""
        return kernels.gram(rows * np.sqrt(self.weights)[:, None], self.threads)

    def spectrum(self, rows: Floats, root: Doubles) -> Doubles:
        """The variances, by direction, that the other side's prior gives these rows' ratings."""
        design = rows.copy()
        design[:, 0] = 1  # This is what the other side's bias is multiplied by.
        return kernels.eigh(_product(root.T, self.moments(design), root))[0].clip(0)

    def cut(self, other: "_Stack", basis: Doubles, unit: float) -> Stretch:
        """The mean of the stretches in a new basis, and in the ratings' unit."""
        # A bias takes up its row's product with the centre of the other side.
        to_bias = [s * np.append(1, c[1:]) for s, c in zip(self.shares, other.centres, strict=True)]
        mapping = np.column_stack(
            (np.concatenate(to_bias) * unit, basis * self.scales[:, None] * unit**0.5)
        )
        width = mapping.shape[1]
        implicit, covariance = (
            np.zeros((len(other.rows), width), np.float32),
            np.zeros((width, width)),
        )
        parts = np.split(mapping, len(self.stretches))
        for stretch, share, part in zip(self.stretches, self.shares, parts, strict=True):
            implicit += kernels.multiply(stretch.implicit, part / stretch.count, self.threads)
            covariance += _product(part.T, stretch.covariance, part) / (stretch.count * share)
        return Stretch(kernels.multiply(self.rows, mapping, self.threads), implicit, covariance)


def posterior_mean(
    data: TrainingData,
    by_item: Sparse,
    stretches: list[list[Stretch]],
    sample: list[Stretch],
    noise_variance: float,
) -> Factors:
    """Each stretch, and the chain's last `sample`, has the users and then the items."""
    unit, threads, rank = data.rating_std, data.threads, 2 * (len(sample[USERS].covariance) - 1)
    users, items = stacks = [
        _Stack([pair[side] for pair in stretches], data.histories.counts(side), threads)
        for side in (USERS, ITEMS)
    ]
    left, values, right = kernels.svd(_product(users.root, items.root))
    kept = values[:rank]
    inverse = np.where(kept > 1e-6 * values[0], np.maximum(kept, 1e-30) ** -0.5, 0)
    cuts = (
        users.cut(items, _product(items.root, right[:rank].T) * inverse, unit),
        items.cut(users, _product(users.root, left[:, :rank]) * inverse, unit),
    )
    # What the two centres predict is nearly zero, and goes to the users.
    centres = zip(users.shares, users.centres, items.centres, strict=True)
    cuts[USERS].rows[:, 0] += unit * sum(
        s * (u[0] + i[0] + sum(u[1:] * i[1:])) for s, u, i in centres
    )

    def rows(side: int, ratings: Sparse) -> FactorRows:
        own, other, opposite = cuts[side], cuts[1 - side], stacks[1 - side]
        root = _root(own.covariance)
        # Doubt about a row, against the other side's posterior mean and against a sample. The
        # first leaves out where the sides' doubts multiply, and the second counts that twice.
        spectra = (
            opposite.spectrum(other.rows, root),
            opposite.spectrum(sample[1 - side].rows, unit * _root(sample[side].covariance)),
        )
        mean = (own.rows - kernels.implicit_terms(ratings, own.implicit, threads)).mean(
            0, np.float64
        )
        prior = LearnedPrior(mean, root, np.concatenate(spectra), unit * noise_variance**0.5)
        biases, factors = own.rows[:, 0].copy(), own.rows[:, 1:].copy()
        return FactorRows(biases, factors, np.zeros(len(kept), np.float32), prior, other.implicit)

    sides = rows(USERS, data.by_user), rows(ITEMS, by_item)
    return Factors(data.histories, *sides, data.mean, data.mean)
