"""What is bought together: `EASE` with each basket as a user."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from latentia.blend import defaults
from latentia.blend.scorer import FADES, Fitting
from latentia.blend.terms.recent import RecentWeights
from latentia.data.entries import Entries
from latentia.data.histories import Histories
from latentia.io.schema import stored
from latentia.scoring.item_weights import WeightMatrix
from latentia.training.data import TrainingData
from latentia.training.ease.regressions import derive_config, fit_item_weights
from latentia.training.loop import Loop


@stored("together_term", fades=FADES, weights=WeightMatrix)
@dataclass(frozen=True, eq=False)
class TogetherTerm(RecentWeights):
    @classmethod
    def fit(cls, data: TrainingData, fitting: Fitting) -> Self | None:
        if (events := fitting.sequences(data)) is None or events.baskets is None:
            return None
        rows = events.baskets.holding(np.ones(len(events.rows.columns)))
        baskets = Histories(()).with_events(Entries(rows), data.sizes[1], data.threads)
        own = TrainingData(baskets, 1, 1, None, data.threads)
        config, votes = derive_config(own), events.votes[events.rows.rows_at(rows.starts[:-1])]
        config = replace(
            config,
            regularization=defaults.BASKET_PENALTY_SHARE * config.regularization,
            user_weights=config.user_weights * votes,
            neighbor_limits=np.minimum(config.neighbor_limits, defaults.BASKET_NEIGHBORS),
        )
        return cls(defaults.TOGETHER, fit_item_weights(own, config, None, Loop()).matrix)
