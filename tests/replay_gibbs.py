"""Translates between the Gibbs sampler's state and the reference's."""

from collections import namedtuple

import numpy as np

from latentia.kernels import GibbsSampler
from reference import bayesian
from reference.ratings import by_item, by_user

USERS, ITEMS = 0, 1
State = namedtuple("State", "rows implicit residuals mean precision beta weights shape")


def hyperprior(size, rows):
    """For so many users and items together, in rows of that size."""
    return bayesian.Hyperprior(*GibbsSampler.hyperprior(size, rows))


def _sparse(rows):
    columns, values = zip(*(entry for row in rows for entry in row), strict=True)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int64)
    return starts, np.array(columns, np.uint32), np.array(values, np.float32)


class Gibbs:
    """The product's sampler, read and written as the reference's two sides and `alpha`.

    The single draws are those of the users' side, and give only what they drew.
    """

    def __init__(self, ratings, size, seed, threads=1, weights=None):
        self.ratings = _sparse(by_user(ratings)), _sparse(by_item(ratings))
        biases = (np.zeros(len(starts) - 1, np.float32) for starts, _, _ in self.ratings)
        both = None, None
        if weights:
            weighted = [(u, i, w) for (u, i, _), w in zip(ratings, weights, strict=True)]
            both = _sparse(by_user(weighted))[2], _sparse(by_item(weighted))[2]
        self.sampler = GibbsSampler(*self.ratings, size - 1, *biases, seed, threads, both)

    def observe(self, ratings):
        """Other values for the same pairs."""
        for (_, _, values), grouped in zip(self.ratings, (by_user, by_item), strict=True):
            values[:] = _sparse(grouped(ratings))[2]

    def load(self, users, items, alpha):
        self.sampler.alpha, self.sides, self.loaded = alpha, (users, items), []
        for side in self.sides:
            residuals = [bayesian.residual(side, u) for u in range(len(side.w))]
            tables = (np.array(table, np.float32) for table in (side.w, side.y, residuals))
            prior = side.m, np.array(side.precision), side.beta
            self.loaded.append(State(*tables, *prior, np.array(side.s, np.float32), side.a))
        self.rewind()

    def rewind(self):
        """Back to the sides that were loaded."""
        for side, state in enumerate(self.loaded):
            self.sampler.load(side, state)

    def _states(self):
        return [State(*self.sampler.state(side)) for side in (USERS, ITEMS)]

    def read(self):
        users, items = (
            bayesian.Side(
                side.rated,
                state.precision.tolist(),
                state.mean,
                state.beta,
                state.implicit.tolist(),
                state.rows.tolist(),
                state.weights.tolist(),
                state.shape,
            )
            for state, side in zip(self._states(), self.sides, strict=True)
        )
        return users, items, self.sampler.alpha

    def residuals(self):
        """Of each side, as the sampler carries them along."""
        return [state.residuals.tolist() for state in self._states()]

    def sweep(self):
        return self.sampler.sweep()

    def _draw(self, name):
        self.sampler.draw(USERS, name)
        return State(*self.sampler.state(USERS))

    def draw_prior(self):
        state = self._draw("prior")
        return state.mean, state.precision

    def draw_implicit(self):
        return self._draw("implicit").implicit.tolist()

    def draw_beta(self):
        return self._draw("beta").beta

    def draw_rows(self):
        return self._draw("rows").rows

    def draw_noise(self):
        state = self._draw("noise")
        return state.weights, state.shape
