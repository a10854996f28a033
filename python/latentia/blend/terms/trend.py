"""A boost for the items that are chosen more of late than they used to be."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from latentia.blend import defaults
from latentia.blend.scorer import Blend, Fitting, Term
from latentia.io.schema import stored
from latentia.kernels import Forms
from latentia.scoring.popularity import Popularity
from latentia.training.data import TrainingData


@stored("trend_term", scorer=Popularity)
@dataclass(frozen=True, eq=False)
class TrendTerm(Term):
    """`trend_i ^ trend`, where `trend_i` is `Popular`'s."""

    scorer: Popularity

    settings: ClassVar = {"trend": defaults.TREND}

    @classmethod
    def fit(cls, data: TrainingData, fitting: Fitting) -> Self:
        tallies = fitting.total(lambda shard: Popularity.blank(shard.data.histories).tallies())
        return cls(Popularity.blank(data.histories).with_trend(tallies))

    def add_general_forms(self, forms: Forms, blend: Blend) -> None:
        trend, power = self.scorer.trend, blend.mix["trend"]
        if power or trend.credible is not None:
            boosts, late = trend.boosts(power), np.ones(forms.size - len(trend.ratios), np.float32)
            forms.boosts.append(np.concatenate((boosts, late)) if len(late) else boosts)
