"""Prepares ratings for the Gibbs sampler, whose priors and first sample have fixed sizes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latentia.data.sparse import Sparse
from latentia.kernels.arrays import Array, Doubles, Floats
from latentia.training.baseline import DAMPING, BaselineTrainer
from latentia.training.bayesian import defaults
from latentia.training.data import TrainingData, sampled
from latentia.training.loop import Loop


class Standardized(NamedTuple):
    """A rating is the mean plus `unit` times the sum of its value here and its two offsets.

    Each pair has the users and then the items.
    """

    unit: float
    ratings: tuple[Sparse, Sparse]
    offsets: tuple[Floats, Floats]
    biases: tuple[Floats, Floats]
    least_noise: float
    """The least noise variance. Without one, a chain can fit only the commonest level, exactly."""


def _rounding_variance(values: Array) -> float:
    """What rounding to the values' levels adds, if they have levels."""
    sample = sampled(values, len(values))
    steps = np.diff(np.unique(sample))
    return float(np.median(steps)) ** 2 / 12 if 0 < 10 * len(steps) < len(sample) else 0.0


def _outlying(data: TrainingData, side: int, values: Array, rows: Array) -> Doubles:
    """How far each row's mean lies beyond what a normal prior of the biases could hold.

    The sampler would take such a row, say a price among percentages, for one with huge noise.
    """
    counts, sums = data.histories.counts(side), data.histories.weight_sums(side)
    weighted = values if data.weights is None else values * data.weights
    total = np.where(sums > 0, sums, 1)
    means = np.bincount(rows, weighted, len(counts)) / total
    squares = (np.bincount(rows, weighted * values, len(counts)) - total * means**2).clip(0)
    offsets = np.zeros(len(counts))
    # Outlying rows inflate the deviation that they are measured in, so it is found by rounds.
    for _ in range(defaults.OUTLIER_ROUNDS):
        centre = np.average(means - offsets, weights=sums)
        between = np.average(np.square(means - offsets - centre), weights=sums)
        variance = between + squares.sum() / len(values)
        errors = np.sqrt((squares + variance) / (total * np.maximum(counts - 1, 1)))
        excess = (np.abs(means - centre) - errors - defaults.OUTLIER_DISTANCE * variance**0.5).clip(
            0
        )
        offsets = np.where(counts > 1, np.sign(means - centre) * excess, 0)
    return offsets


def standardized(data: TrainingData) -> Standardized:
    """The unit is the error that biases leave: the size of what factors and noise must explain."""
    # The chain is chaotic. On a grid, ratings on another scale give the very same input.
    steps = defaults.GRID_STEPS
    values = np.rint((data.by_user.values - data.mean) * (steps / data.rating_std)) / steps
    rounding = _rounding_variance(values)
    codes = data.by_user.rows(), data.by_user.columns
    offsets = [
        _outlying(data, side, values, rows).astype(np.float32) for side, rows in enumerate(codes)
    ]
    values -= offsets[0][codes[0]] + offsets[1][codes[1]]
    standard = replace(data.with_events(data.histories.pairs.holding(values)), mean=0, deviation=1)
    baseline = BaselineTrainer(standard, DAMPING)
    left = max(Loop().run(baseline, data.count)[1].train_rmse[-1], defaults.LEAST_UNIT)
    by_user = data.by_user.holding(values / left)
    return Standardized(
        data.rating_std * left,
        (by_user, by_user.transposed(data.sizes[1], data.threads)),
        (offsets[0] / left, offsets[1] / left),
        ((baseline.users / left).astype(np.float32), (baseline.items / left).astype(np.float32)),
        min(rounding / left**2, defaults.MOST_ROUNDING),
    )
