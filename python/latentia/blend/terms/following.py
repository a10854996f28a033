"""What comes after an item, and what comes before it."""

from dataclasses import dataclass
from math import sqrt
from typing import Self

import numpy as np

from latentia import kernels
from latentia.blend import defaults
from latentia.blend.scorer import FADES, Fitting
from latentia.blend.terms.recent import RecentWeights
from latentia.checks.memory import require_memory
from latentia.data.sparse import Sparse
from latentia.io.schema import stored
from latentia.kernels.arrays import Array
from latentia.scoring.item_weights import WeightMatrix
from latentia.training.data import TrainingData


def _penalty(data: TrainingData) -> float:
    return defaults.FORWARD_PENALTY * sqrt(sqrt((data.histories.item_counts**2.0).mean()))


@stored("forward_term", fades=FADES, weights=WeightMatrix)
@dataclass(frozen=True, eq=False)
class ForwardTerm(RecentWeights):
    """A ridge regression of each event on the faded events before it, or before its basket."""

    @classmethod
    def fit(cls, data: TrainingData, fitting: Fitting) -> Self | None:
        if (events := fitting.sequences(data)) is None:
            return None
        lengths, items = events.rows.counts(), data.sizes[1]
        wanted = defaults.FORWARD_NEIGHBORS * data.histories.item_counts**0.25
        limits = fitting.limited(np.minimum(wanted, defaults.MOST_FORWARD_NEIGHBORS))
        most = min(limits.sum(), defaults.FORWARD_REACH * lengths.sum())
        require_memory(20 * (most + lengths.sum()), f"what follows each of {items:,} items")
        within: Array = np.zeros(len(events.rows.columns))
        if baskets := events.baskets:
            within = np.arange(len(within)) - baskets.starts[:-1].repeat(baskets.counts())
        weights = kernels.item_regressions(
            events.rows.holding(within),
            events.votes,
            limits,
            _penalty(data),
            1.0,
            defaults.FORWARD_REACH,
            defaults.FORWARD_NEGLIGIBLE,
            (1 / np.arange(1, 1 + defaults.FORWARD_REACH)).astype(np.float32),
            lambda: None,
            data.threads,
        )
        fades = defaults.FORWARD_BY_BASKET if baskets else defaults.FORWARD
        return cls(fades, WeightMatrix(Sparse(*weights)))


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
