"""The chance that a user likes an item, from the rating that `BiasedMF` predicts."""

from dataclasses import dataclass
from typing import ClassVar, Self, cast

from latentia.blend import defaults
from latentia.blend.scorer import Blend, Fitting, Term
from latentia.io.schema import CONSTANT, POSITIVE, stored
from latentia.kernels import Forms
from latentia.kernels.arrays import Codes
from latentia.scoring.factors import Factors
from latentia.training.data import TrainingData


@stored("liking_term", scorer=Factors, rating_std=POSITIVE, odds_unit=CONSTANT)
@dataclass(frozen=True, eq=False)
class LikingTerm(Term):
    """`logistic((prediction - mean) / (odds_unit * rating_std)) ^ liking`."""

    scorer: Factors
    rating_std: float
    odds_unit: float = defaults.ODDS_UNIT

    settings: ClassVar = {"liking": defaults.LIKING}
    predicts_ratings = True

    @classmethod
    def fit(cls, data: TrainingData, fitting: Fitting) -> Self | None:
        if data.scale is None or not data.rated().count:
            return None
        trained = fitting.rating_factors(data)
        fitting.choices = trained.choices
        return cls(cast(Factors, trained.scorer), data.rating_std)

    def add_forms(
        self, forms: Forms, blend: Blend, users: Codes, weight: float, threads: int
    ) -> None:
        if power := blend.mix["liking"]:
            scorer, unit = self.scorer, self.odds_unit * self.rating_std
            forms.likings.append((scorer.listing_form(users), scorer.mean, unit, power))
