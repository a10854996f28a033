"""The Gibbs sampler of `BayesianMF`, on standardized ratings.

A row is its bias and then its factors. Everything per rating runs in the kernels; the draws here
are of one small matrix or one number each.
"""

import numpy as np

from latentia import kernels
from latentia.algebra import gram, multiply
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import Doubles, Floats, aligned_zeros, padded

SHAPE, RATE = 1.0, 1.0
"""The Gamma prior of `alpha` and of `beta`."""
SCATTER = 1.0
DEGREES = 4
"""The Normal-Wishart prior: this times the identity, and so many degrees more than dimensions.
With fewer, a side that has only a few rows would draw wild ones."""
START = 0.55
"""The length of a first row's noise."""


class Chain:
    """The state of one side."""

    def __init__(self, ratings: Sparse, transposed: Sparse, size: int, threads: int) -> None:
        self.ratings, self.transposed, self.size, self.threads = ratings, transposed, size, threads
        self.rows = aligned_zeros(ratings.size, padded(size))
        self.implicit = aligned_zeros(transposed.size, padded(size))
        """A `y` for each row of the other side."""
        self.residuals = aligned_zeros(ratings.size, padded(size))
        """The rows less their prior means."""
        self.mean = np.zeros(size)
        self.precision: Doubles = np.eye(size)
        self.beta = 1.0
        self._implicit_gram = np.zeros((size, size))
        self._norms = (np.maximum(ratings.counts(), 1) ** -0.5).astype(np.float32)
        # Scratch space, with a row for each of ours and for each of theirs.
        self._ours, self._theirs = np.zeros_like(self.rows), np.zeros_like(self.implicit)
        self._design = np.zeros_like(self.implicit)

    def _gram(self, rows: Floats) -> Doubles:
        return gram(rows, self.threads)[: self.size, : self.size]

    def draw_prior(self, random: "np.random.Generator") -> None:
        """The precision and the mean, given the rows and every `y`."""
        count, size = len(self.rows), self.size
        shift = np.einsum("ij->j", self.residuals, dtype=np.float64)[:size] / count
        centre = self.mean + shift
        scatter = (
            SCATTER * np.eye(size)
            + self._gram(self.residuals)
            - count * np.outer(shift, shift)
            + count / (count + 1) * np.outer(centre, centre)
            + self.beta * self._implicit_gram
        )
        # Bartlett's decomposition of a Wishart draw.
        degrees = size + DEGREES + count + len(self.implicit)
        bartlett = np.tril(random.standard_normal((size, size)), -1)
        np.fill_diagonal(bartlett, np.sqrt(random.chisquare(degrees - np.arange(size))))
        root = np.linalg.solve(np.linalg.cholesky(scatter).T, bartlett)
        self.precision = root @ root.T
        noise = np.linalg.solve(root.T, random.standard_normal(size))
        mean = (count * centre + np.sqrt(count + 1) * noise) / (count + 1)
        self.residuals += np.pad(self.mean - mean, (0, padded(size) - size)).astype(np.float32)
        self.mean = mean

    def roots(self) -> tuple[Doubles, Doubles]:
        """`L` with `L L' = precision`, and its inverse."""
        root = np.asarray(np.linalg.cholesky(self.precision), np.float64)
        return root, np.asarray(np.linalg.inv(root), np.float64)

    def draw_implicit(self, random: "np.random.Generator") -> None:
        """Each `y` in turn."""
        threads = self.threads
        kernels.fill_normal(self._theirs, 0, self.size, 1, int(random.integers(2**63)), threads)
        noise = multiply(self._theirs, self.roots()[1], threads, self._design)
        kernels.draw_implicit(
            self.transposed, self._norms, self.beta, noise, self.implicit, self.residuals, threads
        )
        self._implicit_gram = self._gram(self.implicit)

    def draw_beta(self, random: "np.random.Generator") -> None:
        rate = RATE + np.sum(self.precision * self._implicit_gram) / 2
        self.beta = random.standard_gamma(SHAPE + len(self.implicit) * self.size / 2) / rate

    def draw_rows(
        self, other: Floats, alpha: float, random: "np.random.Generator", measure: bool
    ) -> tuple[float, float]:
        """Every row, in coordinates where its prior is white. Gives the errors, if measured."""
        threads, (root, inverse) = self.threads, self.roots()
        np.copyto(self._theirs, other)
        self._theirs[:, 0] = 1
        design = multiply(self._theirs, inverse.T, threads, self._design)
        means = np.subtract(self.rows, self.residuals, out=self.residuals)
        white = multiply(means, root, threads, self._ours)
        spreads = np.full((len(white), 2), alpha**0.5, np.float32)
        sample = alpha**-0.5, int(random.integers(2**63))
        shifts = other[:, 0].copy()
        errors = kernels.ridge(
            self.ratings, design, self.size, shifts, spreads, sample, white, measure, threads
        )
        multiply(white, inverse, threads, self.rows)
        np.subtract(self.rows, means, out=self.residuals)
        return errors


class Sampler:
    def __init__(
        self, by_user: Sparse, by_item: Sparse, factors: int, seed: int, threads: int
    ) -> None:
        self.random = np.random.default_rng(seed)
        self.users = Chain(by_user, by_item, factors + 1, threads)
        self.items = Chain(by_item, by_user, factors + 1, threads)
        self.alpha = 1.5
        for chain in self.users, self.items:
            key = int(self.random.integers(2**63))
            kernels.fill_normal(chain.rows, 0, chain.size, START / chain.size**0.5, key, threads)
            chain.residuals[:] = chain.rows

    def start_from(self, user_biases: Floats, item_biases: Floats) -> None:
        """The priors follow the rows slowly, so biases of the right size save many sweeps."""
        for chain, biases in (self.users, user_biases), (self.items, item_biases):
            chain.rows[:, 0] += biases
            chain.residuals[:, 0] += biases

    def sweep(self) -> tuple[float, float]:
        """Draw everything once. Gives the new sample's squared and absolute errors."""
        for chain, other in (self.users, self.items), (self.items, self.users):
            chain.draw_prior(self.random)
            chain.draw_implicit(self.random)
            chain.draw_beta(self.random)
            errors = chain.draw_rows(other.rows, self.alpha, self.random, chain is self.items)
        count = len(self.users.ratings.values)
        self.alpha = self.random.standard_gamma(SHAPE + count / 2) / (RATE + errors[0] / 2)
        return errors
