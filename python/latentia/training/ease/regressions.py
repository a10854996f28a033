"""EASE's derived settings, and its fit."""

from contextlib import closing
from dataclasses import dataclass
from math import sqrt

import numpy as np

from latentia import kernels
from latentia.checks.memory import require_memory
from latentia.data.histories import ITEMS, USERS
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import Codes, Doubles, Floats
from latentia.scoring.item_weights import ItemWeights, WeightMatrix
from latentia.scoring.weighting import Weighting
from latentia.training.data import TrainingData
from latentia.training.ease import defaults
from latentia.training.loop import Loop
from latentia.training.progress import counting


@dataclass(frozen=True)
class EaseConfig:
    """The penalty of neighbour `j` is `regularization + penalty_share * G[j, j]`."""

    regularization: float
    penalty_share: float
    user_weights: Floats
    neighbor_limits: Codes
    """The most neighbours that each item may have."""
    neighbors: int
    """The highest of those limits."""
    negligible: float
    """Smaller weights are dropped, unless they are among their item's largest."""


def derive_config(
    data: TrainingData,
    regularization: float | None = None,
    neighbors: int | None = None,
    times: Doubles | None = None,
) -> EaseConfig:
    """Settings that are given are literal, and the others follow from the counts.

    With the `times` of the entries, users whose histories are old count less.
    """
    lengths, counts = (np.maximum(side, 1.0) for side in map(data.histories.counts, (USERS, ITEMS)))
    negligible = defaults.NEGLIGIBLE_WEIGHT if regularization is None and neighbors is None else 0.0
    if neighbors is None:
        wanted = defaults.LEAST_NEIGHBORS * np.sqrt(np.sqrt(counts))
        limits = np.minimum(wanted, defaults.MOST_NEIGHBORS).astype(np.uint32)
    else:
        limits = np.full(len(counts), neighbors, np.uint32)
    if regularization is None:
        weights = lengths**defaults.LENGTH_POWER
        if times is not None:
            own, votes = (
                data.by_user._replace(columns=data.by_user.rows()),
                np.ones(len(lengths), np.float32),
            )
            weights *= (
                kernels.decayed_counts(own, times, votes, len(lengths), defaults.HALF_LIFE)[0]
                / lengths
            )
        weights *= lengths.sum() / (weights * lengths).sum()
        count = sqrt((counts * counts).mean())
        penalty = defaults.PENALTY_PER_USER * count / sqrt(1 + count / defaults.PENALTY_KNEE)
        regularization, share = penalty * float(1 + defaults.SHORT_HISTORY / lengths.mean()), 1.0
    else:
        weights, share = np.ones(len(lengths)), 0.0
    user_weights = weights.astype(np.float32)
    return EaseConfig(regularization, share, user_weights, limits, int(limits.max()), negligible)


def fit_item_weights(
    data: TrainingData, config: EaseConfig, weighting: Weighting | None, loop: Loop
) -> ItemWeights:
    """`weighting` is for the scores alone. The regressions count every entry as 1."""
    _require_memory(data, config)
    steps = counting(kernels.REGRESSION_STEPS, loop.label, "step", loop.progress)
    with closing(steps):
        next(steps)
        weights = kernels.item_regressions(
            data.by_user,
            config.user_weights,
            config.neighbor_limits,
            config.regularization,
            config.penalty_share,
            defaults.LONGEST_HISTORY,
            config.negligible,
            np.empty(0, np.float32),
            lambda: next(steps, None),
            data.threads,
        )
    return ItemWeights(data.histories, WeightMatrix(Sparse(*weights)), weighting)


def _require_memory(data: TrainingData, config: EaseConfig) -> None:
    items, lengths = data.sizes[1], data.histories.user_counts
    limits = np.minimum(config.neighbor_limits, items - 1).astype(np.float64)
    if limits.min() < items - 1 and limits.sum() > 5e7:
        # Short of the closed form, an item's neighbours are among those that it shares users with.
        others = (np.minimum(lengths, defaults.LONGEST_HISTORY) - 1.0).repeat(lengths)
        limits = np.minimum(limits, np.bincount(data.by_user.columns, others, items))
    size = 20 * (limits.sum() + data.count) + 2 * limits.max() ** 2
    require_memory(size, f"EASE with {items:,} items and up to {config.neighbors:,} neighbors each")
