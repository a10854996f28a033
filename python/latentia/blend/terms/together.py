"""What is bought together: `EASE` with each basket as a user."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from latentia.blend import defaults
from latentia.blend.scorer import FADES, Fitting
from latentia.blend.terms.recent import RecentWeights
from latentia.data.entries import Entries
from latentia.data.histories import Histories
from latentia.data.sequences import step_flags
from latentia.data.sparse import Sparse
from latentia.io.schema import stored
from latentia.scoring.item_weights import ItemWeights
from latentia.training.data import TrainingData
from latentia.training.ease.regressions import derive_config, fit_item_weights
from latentia.training.loop import Loop


@stored("together_term", fades=FADES, scorer=ItemWeights)
@dataclass(frozen=True, eq=False)
class TogetherTerm(RecentWeights):
    @classmethod
    def fit(cls, data: TrainingData, fitting: Fitting) -> Self | None:
        if (events := fitting.sequences(data)) is None:
            return None
        firsts, items = np.flatnonzero(step_flags(events)), events.rows.columns
        if len(items) < defaults.LEAST_BASKET * len(firsts):
            return None
        rows = Sparse(np.append(firsts, len(items)), items, np.ones(len(items), np.float32))
        baskets = Histories(()).with_events(Entries(rows), data.sizes[1], data.threads)
        own = TrainingData(baskets, 1, 1, None, data.threads)
        config = derive_config(own)
        config = replace(
            config,
            regularization=defaults.BASKET_PENALTY_SHARE * config.regularization,
            neighbor_limits=np.minimum(config.neighbor_limits, defaults.BASKET_NEIGHBORS),
        )
        scorer = fit_item_weights(own, config, None, Loop())
        return cls(defaults.TOGETHER, replace(scorer, histories=data.histories))
