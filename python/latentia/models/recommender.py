"""The front door for lists."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from latentia.blend.fit import fit_blend
from latentia.blend.scorer import Fitting
from latentia.blend.terms import SETTINGS
from latentia.checks.arguments import real_number
from latentia.checks.settings import setting
from latentia.errors import Argument, DataError
from latentia.lifecycle.settings import given_settings
from latentia.models.base.list_model import count_unusable_times, point_out_unusable_times
from latentia.models.base.rating_model import RatingModel
from latentia.scoring.scorer import Scorer
from latentia.training.data import TrainingData
from latentia.training.history import History
from latentia.training.loop import Loop, Trained
from latentia.training.sgd.config import SgdSettings
from latentia.training.sgd.defaults import BIASED_MF
from latentia.training.sgd.fit import fit_sgd


def _weight(name: str, value: Any) -> float:
    return real_number(name, value, *SETTINGS[name].limits)


@dataclass(kw_only=True, eq=False, repr=False)
class Recommender(RatingModel):
    """A self-tuning blend of `EASE`, `ImplicitMF` and popularity. The first choice for lists.

        choice = max(0, (1 - f) EASE + f ImplicitMF) + popularity * n_i / n
        score  = choice * (n_i + 3) ^ -novelty * trend_i ^ trend * like ^ liking

    `n_i` is an item's count and `trend_i` is `Popular`'s. `like` is a logistic function of the
    rating that `BiasedMF` predicts. Each weight that is left alone is chosen on held-out training
    rows, and `settings_` shows it. On ratings, `predict` gives what `BiasedMF()` would.

    `recommend_next`, `recommend_for` and lists with seen items each have weights of their own, and
    more terms: what follows an item, what is bought with it, and what the user comes back to. A
    weight that is given holds for all of them.

    Args:
        factor_share: `f`, from 0 to 1. The two models' scores are first brought to the same scale.
        popularity: Weight of the popularity term, in units of one history entry. It dominates
            when the history is shorter than this.
        novelty: From -1 to 1. Above 0 it favours rarer items, and below 0 more popular ones.
        liking: The exponent of `like`, from 0 to 4. It needs ratings.
        recency: An item `k` places from the user's latest counts `(1 + k / 3) ^ -recency` in
            `EASE`. From 0 to 4. It needs times.
        trend: The exponent of `trend_i`, from 0 to 2. It needs times.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> orders = lt.Interactions([1, 1, 2, 2, 3], ["tea", "milk", "tea", "milk", "jam"])
        >>> lt.Recommender().fit(orders).recommend_for(["tea"], n=1).items.tolist()
        ['milk']
    """

    factor_share: float | None = setting(_weight)
    popularity: float | None = setting(_weight)
    novelty: float | None = setting(_weight)
    liking: float | None = setting(_weight)
    recency: float | None = setting(_weight)
    trend: float | None = setting(_weight)

    scores_from_histories = True
    ranks_by_rating = False
    takes_features = takes_interactions = True

    def _trial_scorer(self, data: TrainingData) -> Scorer:
        return fit_sgd(BIASED_MF, SgdSettings(self.seed), data, Loop()).scorer

    def _train(self, data: TrainingData, loop: Loop) -> Trained:
        return train_blend(self, Fitting(data, self.seed, loop))


def train_blend(model: Recommender, fitting: Fitting) -> Trained:
    """`fitting` has the data, on one machine or on a cluster."""
    given = {name: value for name, value in given_settings(model).items() if value is not None}
    data = fitting.data
    point_out_unusable_times(data, fitting.total(lambda shard: count_unusable_times(shard.data)))
    has = {
        "": True,
        "times": fitting.has_times,
        "ratings": data.scale is not None,
        "ratings that differ": data.scale is not None and data.scale.low < data.scale.high,
    }
    needs = {name: each.needs for name, each in SETTINGS.items()} | {"scale": "ratings"}
    for name, need in needs.items():
        if given.get(name) and not has[need]:
            raise DataError(Argument(name), f" has no effect, since the data has no {need}")
    fixed = {n: given.get(n, 0.0) for n in SETTINGS if n in given or not has[needs[n]]}
    blend = fit_blend(fixed, fitting)
    choices = fitting.choices or data.choices()
    return Trained(blend, fitting.history or History(), SimpleNamespace(**blend.mix), choices)
