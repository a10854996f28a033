"""What comes after an item, and what comes before it."""

from dataclasses import dataclass
from math import sqrt
from typing import Self

import numpy as np

from latentia.blend import defaults
from latentia.blend.scorer import FADES, Fitting, Shard
from latentia.blend.terms.recent import RecentWeights
from latentia.io.schema import stored
from latentia.kernels.arrays import Array
from latentia.scoring.item_weights import WeightMatrix
from latentia.training.data import TrainingData
from latentia.training.ease.regressions import EaseConfig, Regressions


def _penalty(data: TrainingData) -> float:
    return defaults.FORWARD_PENALTY * sqrt(sqrt((data.histories.item_counts**2.0).mean()))


def _regressions(shard: Shard) -> Regressions:
    data, (events, votes, baskets), reach = shard.data, shard.sequences, defaults.FORWARD_REACH
    wanted = defaults.FORWARD_NEIGHBORS * data.histories.item_counts**0.25
    limits = np.minimum(wanted, most := defaults.MOST_FORWARD_NEIGHBORS).astype(np.uint32)
    within: Array = np.zeros(len(events.columns), np.float32)
    if baskets:
        within = np.arange(len(within)) - baskets.starts[:-1].repeat(baskets.counts())
    config = EaseConfig(_penalty(data), 1.0, votes, limits, most, defaults.FORWARD_NEGLIGIBLE)
    fade = (1 / np.arange(1, 1 + reach)).astype(np.float32)
    return Regressions(events.holding(within), config, reach, fade)


@stored("forward_term", fades=FADES, weights=WeightMatrix)
@dataclass(frozen=True, eq=False)
class ForwardTerm(RecentWeights):
    """A ridge regression of each event on the faded events before it, or before its basket."""

    @classmethod
    def fit(cls, data: TrainingData, fitting: Fitting) -> Self | None:
        if not fitting.has_times:
            return None
        fades = defaults.FORWARD_BY_BASKET if fitting.has_baskets else defaults.FORWARD
        old = fitting.earlier(cls)
        return cls(
            fades, fitting.regressions("forward", _regressions, old.weights if old else None)
        )


@stored("backward_term", fades=FADES, weights=WeightMatrix)
@dataclass(frozen=True, eq=False)
class BackwardTerm(RecentWeights):
    """The forward weights turned round by Bayes' rule, since people also go back."""

    @classmethod
    def fit(cls, data: TrainingData, fitting: Fitting) -> Self | None:
        if (forward := fitting.term(ForwardTerm)) is None:
            return None
        turned = forward.weights.by_source.transposed(data.sizes[1], data.threads)
        counts = (data.histories.item_counts + _penalty(data) / 3).astype(np.float32)
        weights = turned.values * counts[turned.columns] / counts.repeat(turned.counts())
        return cls(defaults.BACKWARD, WeightMatrix(turned.holding(weights)))
