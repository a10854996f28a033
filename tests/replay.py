"""Translates between the product's internals and the reference. No test knows the layout itself.

Users and items must have the ids 0, 1, 2 and so on, which are the reference's numbers.
"""

from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from unittest.mock import patch

import numpy as np

import latentia as lt
from latentia import kernels
from latentia.lifecycle import upkeep
from latentia.models.base.serving import state
from latentia.scoring import defaults
from latentia.scoring.fold_in.logistic import LogisticFactors
from latentia.scoring.sum import Sum
from latentia.training.sgd import fit as sgd
from latentia.training.sgd import grid
from latentia.training.sgd.user_major import UserMajorTrainer
from reference.parameters import Parameters

LEVELS = kernels.simd_levels()
FACTORS = [1, 3, 8, 13, 21, 27, 37, 61, 67, 125]
"""Rows of each length that kernels unroll, and two that they do not (37 and 67)."""
SUPPORT = defaults.SUPPORT
THIN = round(1 / upkeep.GROWTH)


@contextmanager
def simd_level(name):
    kernels.set_simd_level(name)
    try:
        yield
    finally:
        kernels.set_simd_level(LEVELS[0])


def as_ratings(ratings, weights=None):
    return lt.Ratings(*zip(*ratings, strict=True), weights=weights)


def _by_id(array, ids):
    return np.asarray(array, np.float64)[np.argsort(ids)].tolist()


# Gradient descent


@dataclass
class Recording:
    start: Parameters = None
    orders: list = field(default_factory=list)
    """For each epoch, the (user, item) pairs as they were visited. Empty for batch steps."""


def record(model, ratings, stripes=None, **arguments):
    """Fit the model, and note what only the trainer knows. `stripes` forces a grid's size."""
    recording, make = Recording(), sgd.new_trainer

    def watched(data, config):
        trainer = make(data, config)
        recording.orders.clear()
        recording.start, run = _start(trainer), trainer.epoch
        assert stripes is None or len(trainer.plan.starts) == stripes

        def epoch(number):
            totals = run(number)
            recording.orders.append([(int(u), int(i)) for u, i in _order(trainer, number)])
            return totals

        trainer.epoch = epoch
        return trainer

    sized = patch.object(grid, "grid_size", lambda *_: stripes) if stripes else nullcontext()
    with patch.object(sgd, "new_trainer", watched), sized:
        model.fit(as_ratings(ratings), **arguments)
    return recording


def _start(trainer):
    start = _parameters(trainer.scorer(), *map(np.arange, trainer.data.sizes))
    if isinstance(trainer, UserMajorTrainer):
        assert not np.any(start.y)  # So the users' factors are `p` as well as `z`.
    return start


def _order(trainer, number):
    """In codes, for the epoch that has just run."""
    if isinstance(trainer, grid.GridTrainer):
        plan, size = trainer.plan, trainer.size
        visits = [(stripe, turn) for turn in range(size) for stripe in range(size)]
        # Without rounds, a lone thread finishes one stripe before it takes the next.
        for stripe, turn in sorted(visits) if trainer.config.given.hogwild else visits:
            block = stripe ^ turn ^ trainer.salt(number)
            entries = plan.entries[plan.starts[stripe, block] : plan.starts[stripe, block + 1]]
            users = trainer.user_bands.order[plan.row_bounds[stripe] + entries[:, 0] % 2**31]
            items = trainer.item_bands.order[plan.column_bounds[block] + entries[:, 1]]
            yield from zip(users, items, strict=True)
    elif hasattr(trainer, "order"):
        rated = trainer.data.by_user
        for user in trainer.order:
            for item in rated.columns[rated.starts[user] : rated.starts[user + 1]]:
                yield user, item


# Fitted models


def _parameters(scorer, users, items):
    factors = scorer.factors if isinstance(scorer, Sum) else scorer
    result = Parameters(
        factors.offset,
        _by_id(factors.users.biases, users),
        _by_id(factors.items.biases, items),
        _by_id(factors.users.factors, users),
        _by_id(factors.items.factors, items),
    )
    result.logistic, implicit = isinstance(factors, LogisticFactors), factors.items.implicit
    result.y = _by_id(np.empty((len(items), 0)) if implicit is None else implicit, items)
    if isinstance(scorer, Sum):
        links, dense = scorer.term.links, np.zeros((2, len(items), len(items)))
        cells = items[links.weights.rows()], items[links.weights.columns]
        dense[0][cells], dense[1][cells] = links.weights.values, links.offsets
        result.w, result.c = dense.tolist()
    return result


def parameters(model):
    """As the reference has them, except that `p` is `z` where there is an implicit term."""
    return _parameters(state(model).scorer, model.user_ids_, model.item_ids_)


def neighbor_sets(model):
    """`S(i)`, for each item."""
    ids, scorer = model.item_ids_, state(model).scorer
    if not isinstance(scorer, Sum):
        return [[] for _ in ids]
    weights = scorer.term.links.weights
    return [ids[weights.take(row).columns].tolist() for row in np.argsort(ids)[:, None]]


def learned_prior(model):
    """BayesianMF's users' mean, root of the covariance and noise, and the items' noise weights."""
    scorer = state(model).scorer
    prior, weights = scorer.users.solver, scorer.items.solver.noise_weights
    return prior.mean, prior.root, prior.noise_std, _by_id(weights, model.item_ids_)


def plant(model, side, biases, factors):
    """Overwrite the "users" or the "items" of a fitted model."""
    scorer = state(model).scorer
    rows = getattr(scorer, side).holding(biases.astype(np.float32), factors.astype(np.float32))
    model._state = replace(state(model), scorer=replace(scorer, **{side: rows}))
