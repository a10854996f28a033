"""Keeps the mean of the Gibbs chain's predictions as one factor model of bounded rank.

Factors drift by rotation, so they are averaged only within short windows of the chain. Every few
windows, their products are added to the running mean, a truncated SVD cuts that sum back to its
rank, and the priors are carried into the new basis. A row is a bias and then factors.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from latentia import kernels
from latentia.data.histories import ITEMS, USERS
from latentia.kernels.arrays import Counts, Doubles, Floats


def _product(*matrices: Doubles) -> Doubles:
    return reduce(kernels.product, matrices)


def _moments(rows: Floats, counts: Counts, threads: int) -> Doubles:
    """The second moments of the rows, each weighted by its number of ratings."""
    return kernels.gram(rows * np.sqrt(counts / counts.sum(), dtype=np.float32)[:, None], threads)


def square_root(covariance: Doubles) -> Doubles:
    """`R` with `R R' = covariance`. Units differ, so it is found from the correlations."""
    sizes = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
    values, vectors = kernels.eigh(covariance / sizes / sizes[:, None])
    root: Doubles = sizes[:, None] * vectors * np.sqrt(np.maximum(values, 0))
    return root


def spectrum(root: Doubles, other_rows: Floats, other_counts: Counts, threads: int) -> Doubles:
    """The variances, by direction, that a prior with this root gives a typical rating."""
    design = other_rows.copy()
    design[:, 0] = 1  # This is what the row's own bias is multiplied by.
    moments = _moments(design, other_counts, threads)
    return kernels.eigh(_product(root.T, moments, root))[0].clip(0)


@dataclass
class SideParameters:
    """The users or the items, in one sample or averaged over several."""

    rows: Floats
    implicit: Floats
    """The `y` in this side's prior: one for each row of the other side."""
    covariance: Doubles

    def add_to_mean(self, sample: "SideParameters", share: float) -> None:
        """Adds a sample to this mean, in which it gets that share."""
        self.rows += share * (sample.rows - self.rows)
        self.implicit += share * (sample.implicit - self.implicit)
        self.covariance += share * (sample.covariance - self.covariance)


@dataclass
class Average:
    """A factor model that stands for some samples."""

    sides: list[SideParameters]
    """The users and then the items."""
    weight: float


class _Stack:
    """One side of several averages, side by side, each centred on the row of a newcomer."""

    def __init__(
        self, sides: list[SideParameters], shares: Doubles, counts: Counts, threads: int
    ) -> None:
        self.sides, self.shares, self.threads = sides, shares, threads
        # An unknown id is predicted by the centre, and is most like the rows with few ratings.
        rarities = (counts > 0) / np.maximum(counts, 1)
        self.rarity = rarities.sum()
        weights = (rarities / self.rarity).astype(np.float32)
        self.centres = [np.einsum("i,ij->j", weights, s.rows, dtype=np.float64) for s in sides]
        self.rows = np.hstack([side.rows for side in sides])
        self.rows -= np.concatenate(self.centres).astype(np.float32)
        factors = [np.arange(len(centre)) > 0 for centre in self.centres]
        self.scales = np.concatenate([f * s**0.5 for f, s in zip(factors, shares, strict=True)])
        """Picks out the factors, weighted so that the product of two stacks is the mean."""
        moments = _moments(self.rows, counts, threads) * np.outer(self.scales, self.scales)
        values, vectors = kernels.eigh(moments)
        self.root = _product(vectors * np.sqrt(np.maximum(values, 0)), vectors.T)

    def projected(self, other: "_Stack", basis: Doubles) -> SideParameters:
        """The mean of the averages, in a new basis."""
        # A bias takes up its row's product with the centre of the other side.
        to_bias = [s * np.append(1, c[1:]) for s, c in zip(self.shares, other.centres, strict=True)]
        mapping = np.column_stack((np.concatenate(to_bias), basis * self.scales[:, None]))
        width = mapping.shape[1]
        implicit = np.zeros((len(other.rows), width), np.float32)
        covariance = np.zeros((width, width))
        parts = np.split(mapping, np.cumsum([len(centre) for centre in self.centres[:-1]]))
        for side, share, part in zip(self.sides, self.shares, parts, strict=True):
            implicit += kernels.multiply(side.implicit, part, self.threads)
            covariance += _product(part.T, side.covariance, part) / share
        return SideParameters(
            kernels.multiply(self.rows, mapping, self.threads), implicit, covariance
        )


def merged(averages: list[Average], counts: list[Counts], rank: int, threads: int) -> Average:
    """The model of at most that rank whose predictions are closest to their weighted mean."""
    weights = np.array([average.weight for average in averages])
    shares = weights / weights.sum()
    users, items = (
        _Stack([average.sides[side] for average in averages], shares, counts[side], threads)
        for side in (USERS, ITEMS)
    )
    left, values, right = kernels.svd(_product(users.root, items.root))
    kept = values[:rank]
    inverse = np.where(kept > 1e-6 * values[0], np.maximum(kept, 1e-30) ** -0.5, 0)
    sides = [
        users.projected(items, _product(items.root, right[:rank].T) * inverse),
        items.projected(users, _product(users.root, left[:, :rank]) * inverse),
    ]
    # What the two centres predict must go into the biases. A user's bias is what predicts an
    # unknown item, so the users get more of it where newcomers are more often items.
    centres = zip(shares, users.centres, items.centres, strict=True)
    constant = sum(s * (u[0] + i[0] + sum(u[1:] * i[1:])) for s, u, i in centres)
    for side, other in zip(sides, (items, users), strict=True):
        side.rows[:, 0] += constant * other.rarity / (users.rarity + items.rarity)
    return Average(sides, float(weights.sum()))


def rotated(average: Average, toward: SideParameters, counts: Counts, threads: int) -> Average:
    """The same model, rotated so that its items' factors lie as near as can be to some others."""
    own, width = average.sides[ITEMS].rows[:, 1:], average.sides[ITEMS].rows.shape[1] - 1
    wanted = np.zeros_like(own)
    wanted[:, : toward.rows.shape[1] - 1] = toward.rows[:, 1 : 1 + width]
    left, _, right = kernels.svd(
        _moments(np.hstack((own, wanted)), counts, threads)[:width, width:]
    )
    rotation = np.eye(1 + width)
    rotation[1:, 1:] = _product(left, right)
    sides = [
        SideParameters(
            kernels.multiply(side.rows, rotation, threads),
            kernels.multiply(side.implicit, rotation, threads),
            _product(rotation.T, side.covariance, rotation),
        )
        for side in average.sides
    ]
    return Average(sides, average.weight)
