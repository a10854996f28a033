"""Matrix factorization of what people choose."""

from dataclasses import dataclass
from typing import cast

from latentia.checks import settings as checks
from latentia.checks.settings import setting
from latentia.lifecycle.settings import given_settings
from latentia.models.base.attributes import FactorAttributes
from latentia.models.base.list_model import ListModel
from latentia.scoring.factors import Factors
from latentia.scoring.fold_in.confidence import check_regularization
from latentia.training.als.trainer import AlsTrainer, als_config
from latentia.training.als.tuning import adjusted, tune
from latentia.training.data import TrainingData
from latentia.training.loop import Loop, Trained
from latentia.training.start import Adjustments


@dataclass(kw_only=True, eq=False, repr=False)
class ImplicitMF(ListModel, FactorAttributes):
    """Weighted alternating least squares over every pair (Hu, Koren and Volinsky 2008).

    A pair in the data has `x = 1` and `c = 1 + confidence * weight`. Any other has `x = 0, c = 1`.

        score = p_u . q_i
        loss  = sum(c_ui (x_ui - score)^2) + regularization (|P|^2 + |Q|^2)

    Among equal scores the more popular item comes first, by a bias of `1e-7 log(1 + n_i)`. So an
    unknown user gets the most popular items. A rating below the mean has a weight below 1, and one
    that is 1.4 standard deviations below it counts as unobserved.

    Args:
        factors: The length of `p` and `q`. By default it grows with the data, up to 256.
        epochs: Passes over the items and the users. By default 6.
        regularization: The penalty, which matters the most. By default it is derived from the
            counts, mostly as 10 to 200, and checked on held-out rows. On data with times, that
            trial also decides whether each `q_i` is multiplied by a power of the item's trend.
            With a given penalty there is no trial, and times do not count.
        confidence: Multiplies the raw weights, like `alpha` in the paper. By default the weights
            are log-scaled to a mean of 1, and the multiplier is higher for sparser data.
        seed, threads, progress: As for every `Model`.

    Example:
        >>> users, items = ["ann", "ann", "bo", "cy", "di"], ["tea", "jam", "tea", "rum", "rum"]
        >>> model = lt.ImplicitMF().fit(lt.Interactions(users, items))
        >>> model.recommend("bo", n=1).items.tolist()
        ['jam']
    """

    factors: int | None = setting(checks.factors)
    epochs: int | None = setting(checks.epochs)
    regularization: float | None = setting(check_regularization)
    confidence: float | None = setting(checks.amount)

    takes_features = True

    def _train(self, data: TrainingData, loop: Loop) -> Trained:
        config, chosen = als_config(data, **given_settings(self)), Adjustments()
        if self.regularization is None:
            chosen = tune(data, self.factors, self.confidence, self.seed)
            config = adjusted(config, chosen)
        model, history = loop.run(trainer := AlsTrainer(data, config), None)
        scorer = trainer.with_trend(cast(Factors, model), chosen.trend)
        return Trained(scorer, history, config, data.choices(chosen))
