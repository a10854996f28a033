"""Translates between the product's internals and the reference. No test knows the layout itself.

Users and items must have the ids 0, 1, 2 and so on, which are the reference's numbers.
"""

from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from unittest.mock import patch

import numpy as np

import latentia as lt
from latentia import kernels
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import LANES, UNKNOWN
from latentia.serving import growth, lists
from latentia.training import descent, gibbs, grid
from reference import bayesian
from reference.parameters import Parameters
from reference.ratings import by_item, by_user

LEVELS = kernels.simd_levels()
FACTORS = [1, 3, 8, 13, 21, 27, 37, 61, 67, 125]
"""Rows of each length that kernels unroll, and two that they do not (37 and 67)."""
SUPPORT = lists._SUPPORT
THIN = growth.THIN


@contextmanager
def simd_level(name):
    kernels.set_simd_level(name)
    try:
        yield
    finally:
        kernels.set_simd_level(LEVELS[0])


def as_ratings(ratings):
    return lt.Ratings(*zip(*ratings, strict=True))


def _by_id(array, ids):
    return np.asarray(array, np.float64)[np.argsort(ids)].tolist()


# Gradient descent


@dataclass
class Recording:
    start: Parameters = None
    orders: list = field(default_factory=list)
    """For each epoch, the (user, item) pairs as they were visited. Empty for batch steps."""


def record(model, ratings, stripes=None):
    """Fit the model, and note what only the trainer knows. `stripes` forces a grid's size."""
    recording, make = Recording(), type(model)._trainer

    def watched(self, job, *others):
        trainer = make(self, job, *others)
        recording.orders.clear()
        recording.start, run = _start(trainer), trainer.epoch
        assert stripes is None or len(trainer.plan.starts) == stripes
        users, items = job.summary.users.labels.tolist(), job.summary.items.labels.tolist()

        def epoch(number):
            totals = run(number)
            recording.orders.append([(users[u], items[i]) for u, i in _order(trainer, number)])
            return totals

        trainer.epoch = epoch
        return trainer

    sized = patch.object(grid, "grid_size", lambda *_: stripes) if stripes else nullcontext()
    with patch.object(type(model), "_trainer", watched), sized:
        model.fit(as_ratings(ratings))
    return recording


def _start(trainer):
    summary = trainer.job.summary
    sides = [summary.users.labels, summary.items.labels]
    if isinstance(trainer, grid.GridTrainer):
        sides = [sides[0][trainer.user_bands.order], sides[1][trainer.item_bands.order]]
    tables = list(zip((trainer.users, trainer.items), sides, strict=True))
    start = Parameters(
        trainer.offset,
        *(_by_id(table[:, descent.BIAS], ids) for table, ids in tables),
        *(_by_id(table[:, LANES : LANES + trainer.factors], ids) for table, ids in tables),
    )
    if hasattr(trainer, "implicit"):
        start.y = _by_id(trainer.implicit[:, : trainer.factors], sides[1])
    if hasattr(trainer, "weights"):
        start.w, start.c = _weights(trainer.neighbors, trainer.weights, sides[1])
    return start


def _order(trainer, number):
    """In codes, for the epoch that has just run."""
    if isinstance(trainer, grid.GridTrainer):
        plan, size = trainer.plan, trainer.size
        visits = [(stripe, turn) for turn in range(size) for stripe in range(size)]
        # Without rounds, a lone thread finishes one stripe before it takes the next.
        for stripe, turn in sorted(visits) if trainer.settings["hogwild"] else visits:
            block = stripe ^ turn ^ trainer.salt(number)
            entries = plan.entries[plan.starts[stripe, block] : plan.starts[stripe, block + 1]]
            users = trainer.user_bands.order[plan.row_bounds[stripe] + entries[:, 0] % 2**31]
            items = trainer.item_bands.order[plan.column_bounds[block] + entries[:, 1]]
            yield from zip(users, items, strict=True)
    elif hasattr(trainer, "order"):
        rated = trainer.job.by_user
        for user in trainer.order:
            for item in rated.columns[rated.starts[user] : rated.starts[user + 1]]:
                yield user, item


# Fitted models


def _weights(neighbors, weights, ids):
    dense = np.zeros((2, len(ids), len(ids)))
    rows, slots = np.nonzero(neighbors != UNKNOWN)
    for square, half in zip(dense, np.hsplit(weights, 2), strict=True):
        square[ids[rows], ids[neighbors[rows, slots]]] = half[rows, slots]
    return dense.tolist()


def parameters(model):
    """As the reference has them, except that `p` is `z` where there is an implicit term."""
    fitted, users, items = model._fitted, model.user_ids_, model.item_ids_
    result = Parameters(
        fitted.offset,
        _by_id(fitted.users.biases, users),
        _by_id(fitted.items.biases, items),
        _by_id(fitted.users.factors, users),
        _by_id(fitted.items.factors, items),
    )
    extras = fitted.items.extras
    result.y = _by_id(extras.get("implicit", np.empty((len(items), 0))), items)
    if "weights" in extras:
        result.w, result.c = _weights(extras["neighbors"], extras["weights"], items)
    return result


def neighbor_sets(model):
    """`S(i)`, for each item."""
    ids = model.item_ids_
    table = model._fitted.items.extras.get("neighbors", np.empty((len(ids), 0), np.uint32))
    return [ids[row[row != UNKNOWN]].tolist() for row in table[np.argsort(ids)]]


def learned_prior(model):
    """Of BayesianMF's users: the mean, a root of the covariance, and the noise's deviation."""
    arrays = model._fitted.arrays
    return arrays["user_prior_mean"], arrays["user_prior_root"], float(arrays["noise"][0])


def plant(model, kind, biases, factors):
    """Overwrite the "users" or the "items" of a fitted model."""
    arrays = {"biases": biases.astype(np.float32), "factors": factors.astype(np.float32)}
    rows = replace(getattr(model._fitted, kind), **arrays)
    model._state = replace(model._fitted, **{kind: rows})


# The Gibbs sampler


def hyperprior():
    return bayesian.Hyperprior(gibbs.SHAPE, gibbs.RATE, gibbs.SCATTER, gibbs.DEGREES)


def _sparse(rows):
    columns, values = zip(*(entry for row in rows for entry in row), strict=True)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int64)
    return Sparse(starts, np.array(columns, np.uint32), np.array(values, np.float32))


class Gibbs:
    """The product's sampler, read and written as the reference's two sides and `alpha`.

    The single draws are those of the users' side, and give only what they drew.
    """

    def __init__(self, ratings, size, seed):
        self.sampler = gibbs.Sampler(
            _sparse(by_user(ratings)), _sparse(by_item(ratings)), size - 1, seed, 1
        )
        self.chain, self.random, self.size = self.sampler.users, self.sampler.random, size

    def observe(self, ratings):
        """Other values for the same pairs."""
        self.chain.ratings.values[:] = _sparse(by_user(ratings)).values
        self.chain.transposed.values[:] = _sparse(by_item(ratings)).values

    def load(self, users, items, alpha):
        self.sampler.alpha, self.sides, self.saved = alpha, (users, items), []
        for chain, side in zip((self.chain, self.sampler.items), self.sides, strict=True):
            residuals = [bayesian.residual(side, u) for u in range(len(side.w))]
            chain.rows[:, : self.size], chain.implicit[:, : self.size] = side.w, side.y
            chain.residuals[:, : self.size] = residuals
            chain.mean, chain.precision = np.array(side.m), np.array(side.precision)
            chain.beta, chain._implicit_gram = side.beta, np.transpose(side.y) @ side.y
            state = {n: v for n, v in vars(chain).items() if isinstance(v, np.ndarray | float)}
            self.saved.append((chain, {name: np.copy(value) for name, value in state.items()}))

    def rewind(self):
        """Back to the sides that were loaded."""
        for chain, state in self.saved:
            vars(chain).update({name: np.copy(value)[()] for name, value in state.items()})

    def _lists(self, array):
        return array[:, : self.size].tolist()

    def read(self):
        users, items = (
            bayesian.Side(
                side.rated,
                chain.precision.tolist(),
                chain.mean.tolist(),
                float(chain.beta),
                self._lists(chain.implicit),
                self._lists(chain.rows),
            )
            for chain, side in zip((self.chain, self.sampler.items), self.sides, strict=True)
        )
        return users, items, float(self.sampler.alpha)

    def residuals(self):
        """Of each side, as the sampler carries them along."""
        return self._lists(self.chain.residuals), self._lists(self.sampler.items.residuals)

    def sweep(self):
        return self.sampler.sweep()

    def draw_prior(self):
        self.chain.draw_prior(self.random)
        return self.chain.mean, self.chain.precision

    def draw_implicit(self):
        self.chain.draw_implicit(self.random)
        return self._lists(self.chain.implicit)

    def draw_beta(self):
        self.chain.draw_beta(self.random)
        return self.chain.beta

    def draw_rows(self):
        self.chain.draw_rows(self.sampler.items.rows, self.sampler.alpha, self.random, False)
        return self.chain.rows[:, : self.size].copy()
