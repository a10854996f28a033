"""EASE's item-to-item weights, summed over a history in which recent entries count more."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from latentia.blend import defaults
from latentia.blend.scorer import Blend, Fitting, Mix, Shard, Term
from latentia.io.schema import stored
from latentia.kernels import Forms, Lists
from latentia.kernels.arrays import Codes, Doubles
from latentia.scoring.item_weights import Discount, ItemWeights
from latentia.scoring.lists import Request
from latentia.training.data import TrainingData
from latentia.training.ease.defaults import DISCOUNT, MOST_NEIGHBORS
from latentia.training.ease.regressions import Regressions, derive_config


def _regressions(shard: Shard, is_timed: bool) -> Regressions:
    config = derive_config(shard.data)
    limits, penalty = config.neighbor_limits, defaults.PENALTY_SHARE * config.regularization
    if not is_timed and len(limits) <= defaults.SMALL_CATALOGUE:
        limits = np.full_like(limits, MOST_NEIGHBORS)
    config = replace(config, regularization=penalty, neighbor_limits=limits)
    return Regressions(shard.data.by_user, config)


@stored("neighbor_term", scorer=ItemWeights)
@dataclass(frozen=True, eq=False)
class NeighborTerm(Term):
    scorer: ItemWeights

    settings: ClassVar = {"recency": defaults.RECENCY}

    @classmethod
    def fit(cls, data: TrainingData, fitting: Fitting) -> Self:
        pose = partial(_regressions, is_timed=fitting.has_times)
        old = fitting.earlier(cls)
        matrix = fitting.regressions("neighbors", pose, old.scorer.matrix if old else None)
        discount = None if fitting.has_times else Discount.of(data.histories, DISCOUNT)
        return cls(ItemWeights(data.histories, matrix, data.weighting(), discount=discount))

    def with_mix(self, blend: Blend, threads: int) -> Self:
        return replace(self, scorer=replace(self.scorer, recency=blend.mix["recency"]))

    def weight(self, mix: Mix) -> float:
        return 1 - mix["factor_share"]

    def add_forms(
        self, forms: Forms, blend: Blend, users: Codes, weight: float, threads: int
    ) -> None:
        histories = self.scorer.weighted_histories(users, threads)
        forms.sums.append((weight, self.scorer.matrix.packed, *histories))

    def contributions(self, blend: Blend, user: Codes, item: Codes) -> Doubles:
        return self.scorer.contributions(user, item)

    def similar(
        self, blend: Blend, side: int, request: Request, found: Lists | None, threads: int
    ) -> Lists | None:
        return self.scorer.similar(side, request, threads)
