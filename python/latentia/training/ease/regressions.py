"""EASE's derived settings, and its fit."""

from contextlib import closing
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple, cast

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
from latentia.training.ease.earlier import Earlier
from latentia.training.loop import Loop
from latentia.training.progress import counting

NO_FADE = np.empty(0, np.float32)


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
    is_exact: bool = False
    """Whether every item gets a regression of its own, however large the catalogue is."""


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
    is_exact = regularization is not None or neighbors is not None
    negligible = 0.0 if is_exact else defaults.NEGLIGIBLE_WEIGHT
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
    user_weights, most = weights.astype(np.float32), int(limits.max())
    return EaseConfig(regularization, share, user_weights, limits, most, negligible, is_exact)


class Regressions(NamedTuple):
    """One for each item, as `kernels.item_regressions` takes them."""

    histories: Sparse
    config: EaseConfig
    longest: int = defaults.LONGEST_HISTORY
    fade: Floats = NO_FADE

    def solve(self, loop: Loop, threads: int, earlier: Earlier | None = None) -> WeightMatrix:
        """With `earlier` weights, only the items that their data no longer suits are solved for."""
        self._require_memory()
        config, limits = self.config, self.config.neighbor_limits
        stale = (
            None if earlier is None or config.is_exact else earlier.stale(self.histories, threads)
        )
        steps = counting(kernels.REGRESSION_STEPS, loop.label, "step", loop.progress)
        with closing(steps):
            next(steps)
            weights = kernels.item_regressions(
                self.histories,
                config.user_weights,
                limits if stale is None else limits * stale,
                config.regularization,
                config.penalty_share,
                self.longest,
                config.negligible,
                len(limits) if config.is_exact else defaults.SOLVED_ITEMS,
                self.fade,
                lambda: next(steps, None),
                threads,
            )
        if earlier and stale is not None:
            return WeightMatrix(earlier.renewed(stale, Sparse(*weights), threads))
        return WeightMatrix(Sparse(*weights))

    def _require_memory(self) -> None:
        config, columns, lengths = self.config, self.histories.columns, self.histories.counts()
        items = len(config.neighbor_limits)
        limits = np.minimum(config.neighbor_limits, items - 1).astype(np.float64)
        if limits.min() < items - 1 and limits.sum() > 5e7:
            # Short of the closed form, an item's neighbours are among those that it has met.
            others = (np.minimum(lengths, self.longest) - 1.0).repeat(lengths)
            limits = np.minimum(limits, np.bincount(columns, others, items))
        size = 20 * (limits.sum() + len(columns)) + 2 * limits.max() ** 2
        require_memory(
            size, f"EASE with {items:,} items and up to {config.neighbors:,} neighbors each"
        )


def fit_item_weights(
    data: TrainingData, config: EaseConfig, weighting: Weighting | None, loop: Loop
) -> ItemWeights:
    """`weighting` is for the scores alone. The regressions count every entry as 1."""
    earlier = Earlier.of(data, cast(ItemWeights, data.start.scorer).matrix) if data.start else None
    matrix = Regressions(data.by_user, config).solve(loop, data.threads, earlier)
    return ItemWeights(data.histories, matrix, weighting)
