"""Bayesian matrix factorization, which has nothing to tune."""

from dataclasses import dataclass
from typing import Literal, Unpack, cast, overload

import numpy as np

from latentia.checks import settings as checks
from latentia.checks.arguments import flag
from latentia.checks.memory import within_memory
from latentia.checks.settings import setting
from latentia.data.histories import ITEMS, USERS
from latentia.kernels.arrays import Codes, Doubles
from latentia.lifecycle import arguments
from latentia.lifecycle.arguments import (
    ItemsOrNone,
    OneId,
    OneOrManyTimes,
    PredictOptions,
    Unknown,
    UsersOrPairs,
)
from latentia.lifecycle.times import given_times
from latentia.models.base.attributes import FactorAttributes
from latentia.models.base.rating_model import RatingModel
from latentia.models.base.serving import state
from latentia.scoring.factors import Factors
from latentia.scoring.fold_in.priors import LearnedPrior
from latentia.scoring.scorer import Scorer
from latentia.training.bayesian.defaults import gibbs_config
from latentia.training.bayesian.gibbs import GibbsTrainer
from latentia.training.data import TrainingData
from latentia.training.loop import Loop, Trained

TRIAL_SWEEPS = 30
"""Enough for the fit that only chooses the weights of the time term."""
MOST_REMOVED = 0.95
"""Nearby ratings remove at most this share of a prediction's variance."""


class _WithStd(PredictOptions):
    return_std: Literal[True]


@dataclass(kw_only=True, eq=False, repr=False)
class BayesianMF(RatingModel, FactorAttributes):
    """Bayesian PMF by Gibbs sampling, with an implicit term in both priors. The most accurate.

    On standardized ratings, with a row `w = (bias, factors)`, and likewise for items:

        r_ui ~ Normal(b_u + b_i + p_u . q_i, 1 / (alpha s_u s_i weight_ui))
        w_u  ~ Normal(m + sum(y_j for j in R(u)) / sqrt(n_u), inv(Lambda))
        y_j  ~ Normal(0, inv(beta Lambda))
        s_u  ~ Gamma(a, a)

    Args:
        factors: The length of `p` and `q` in a sample. The posterior mean keeps twice as many.
        epochs: Sweeps of the sampler. Accuracy improves slowly with more of them.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.BayesianMF(epochs=20).fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    factors: int | None = setting(checks.factors)
    epochs: int | None = setting(checks.epochs)

    takes_features = takes_weights = True

    def _train(self, data: TrainingData, loop: Loop) -> Trained:
        config = gibbs_config(data, self.factors, self.epochs, self.seed)
        return Trained(*loop.run(GibbsTrainer(data, config), data.count), config, data.choices())

    def _trial_scorer(self, data: TrainingData) -> Scorer:
        sweeps = min(self.epochs or TRIAL_SWEEPS, TRIAL_SWEEPS)
        config = gibbs_config(data, self.factors, sweeps, self.seed)
        return Loop().run(GibbsTrainer(data, config), data.count)[0]

    @overload
    def predict(  # type: ignore[overload-overlap]
        self, users: OneId, items: OneId, **options: Unpack[PredictOptions]
    ) -> float: ...
    @overload
    def predict(
        self, users: UsersOrPairs, items: ItemsOrNone = ..., **options: Unpack[PredictOptions]
    ) -> Doubles: ...
    @overload
    def predict(  # type: ignore[overload-overlap]
        self, users: OneId, items: OneId, **options: Unpack[_WithStd]
    ) -> tuple[float, float]: ...
    @overload
    def predict(
        self, users: UsersOrPairs, items: ItemsOrNone = ..., **options: Unpack[_WithStd]
    ) -> tuple[Doubles, Doubles]: ...
    @within_memory
    def predict(
        self,
        users: UsersOrPairs,
        items: ItemsOrNone = None,
        *,
        times: OneOrManyTimes | None = None,
        clip: bool = True,
        unknown: Unknown = "fallback",
        return_std: bool = False,
    ) -> float | Doubles | tuple[float | Doubles, float | Doubles]:
        """The rating of one pair or of many, and optionally its predictive standard deviation.

        Args:
            users, items, times, clip, unknown: As for `RatingModel.predict`.
            return_std: Whether to add the standard deviation of a new rating, which combines the
                noise of this user and this item with the posterior variance of their parameters.
                With `times`, it is smaller where the user has ratings nearby.

        Returns:
            The predictions or, with `return_std`, a pair of them and their deviations.

        Raises:
            DataError: As for `RatingModel.predict`.
        """
        fitted = state(self)
        *codes, single = arguments.pairs(fitted, users, items, unknown)
        at = given_times(fitted, times, len(codes[USERS]), users, items)
        predictions, removed = self._predictions(
            fitted, codes[USERS], codes[ITEMS], single, at, clip
        )
        if not flag("return_std", return_std):
            return predictions
        scorer = cast(Factors, fitted.scorer)
        users_part, items_part = (
            _uncertainty(scorer, side, codes[side]) for side in (USERS, ITEMS)
        )
        stds = np.sqrt(users_part[0] * items_part[0] + users_part[1] + items_part[1])
        stds *= np.sqrt(1 - np.minimum(removed, MOST_REMOVED))
        return predictions, float(stds[0]) if single else stds


def _uncertainty(scorer: Factors, side: int, codes: Codes) -> Doubles:
    """For each id, its factor in the variance of the noise, and its row's posterior variance."""
    prior = cast(LearnedPrior, scorer.sides(side)[0].solver)

    def by_row() -> Doubles:
        counts = np.append(scorer.histories.weight_sums(side), 0)  # The last is for unknown ids.
        weights = prior.weights(len(counts)).astype(np.float64)
        return np.stack((prior.noise_std / weights, prior.variances(counts)))

    return scorer.cached(("uncertainty", side), by_row).take(codes, 1, mode="clip")
