"""What is bought together: `EASE` with each basket as a user."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self, cast

import numpy as np

from latentia.blend import defaults
from latentia.blend.scorer import FADES, Fitting, Shard
from latentia.blend.terms.recent import RecentWeights
from latentia.data.entries import Entries
from latentia.data.histories import Histories
from latentia.data.sparse import Sparse, count
from latentia.io.schema import stored
from latentia.kernels.arrays import Counts
from latentia.scoring.item_weights import WeightMatrix
from latentia.training.data import TrainingData
from latentia.training.ease.regressions import Regressions, derive_config


def _baskets(shard: Shard) -> Sparse:
    """The distinct items of each."""

    def make() -> Sparse:
        rows = cast(Sparse, shard.sequences.baskets)
        events = Entries(rows.holding(np.ones(len(rows.columns))))
        return Histories(()).pairs_of(events, shard.data.threads).entries.rows

    return shard.cached("baskets", make)


def _regressions(shard: Shard, item_counts: Counts) -> Regressions:
    baskets, (events, votes, steps) = _baskets(shard), shard.sequences
    counts = Histories.of_counts(baskets.counts(), item_counts)
    config = derive_config(TrainingData(counts, 1, 1, None, 1))
    config = replace(
        config,
        regularization=defaults.BASKET_PENALTY_SHARE * config.regularization,
        user_weights=config.user_weights * votes[events.rows_at(cast(Sparse, steps).starts[:-1])],
        neighbor_limits=np.minimum(config.neighbor_limits, defaults.BASKET_NEIGHBORS),
    )
    return Regressions(baskets, config)


@stored("together_term", fades=FADES, weights=WeightMatrix)
@dataclass(frozen=True, eq=False)
class TogetherTerm(RecentWeights):
    @classmethod
    def fit(cls, data: TrainingData, fitting: Fitting) -> Self | None:
        if not fitting.has_baskets:
            return None
        counts = fitting.total(lambda shard: count(_baskets(shard).columns, shard.data.sizes[1]))
        pose, old = partial(_regressions, item_counts=counts), fitting.earlier(cls)
        weights = fitting.regressions("together", pose, old.weights if old else None)
        return cls(defaults.TOGETHER, weights)
