"""What a model of ratings adds: a scale, predictions, and a score for scikit-learn."""

import copy
from abc import ABC
from dataclasses import dataclass, replace
from typing import Self, Unpack, overload

from latentia.checks import settings as checks
from latentia.checks.arguments import flag
from latentia.checks.memory import within_memory
from latentia.checks.settings import setting
from latentia.data.feedback import Feedback
from latentia.data.parsing.sequences import Values
from latentia.data.parsing.sources import as_feedback, as_ratings
from latentia.errors import Argument, DataError
from latentia.kernels.arrays import Codes, Doubles
from latentia.lifecycle import arguments
from latentia.lifecycle.arguments import (
    ItemsOrNone,
    OneId,
    OneOrManyTimes,
    Pairs,
    PredictOptions,
    Source,
    Unknown,
    UsersOrPairs,
)
from latentia.lifecycle.feature_sources import FeatureSource
from latentia.lifecycle.fitted import Fitted
from latentia.lifecycle.settings import thread_count
from latentia.lifecycle.times import given_times, timed
from latentia.models.base.list_model import ListModel, no_ratings
from latentia.models.base.model import Model
from latentia.models.base.scikit_learn import Regressor, refuse_unshuffled
from latentia.models.base.serving import state
from latentia.scoring.scorer import Scorer
from latentia.scoring.time_term import TimedPairs
from latentia.training.data import TrainingData
from latentia.training.loop import Callback, Loop
from latentia.training.trials.times import PendingTimeTerm
from latentia.training.trials.validation import (
    HeldOut,
    refuse_swapped,
    warn_of_training_rows,
    warn_of_unknown_ids,
)

MANY_EQUAL = 100
"""This many ratings that are all equal are implicit feedback, and a rating model refuses them."""


@dataclass(kw_only=True, eq=False, repr=False)
class RatingModel(Model, Regressor, ABC):
    """A model that predicts how much someone would like an item. It is a scikit-learn regressor.

    Args:
        scale: The lowest and the highest rating. By default, those of the training ratings.
        seed, threads, progress: As for every `Model`.

    Example:
        >>> isinstance(lt.BiasedMF(), lt.RatingModel)
        True
    """

    scale: tuple[float, float] | None = setting(checks.scale)

    ranks_by_rating = True

    @within_memory
    def fit(
        self,
        data: Source | Pairs,
        y: Values | None = None,
        *,
        sample_weight: Values | None = None,
        start: Model | None = None,
        item_features: FeatureSource | None = None,
        user_features: FeatureSource | None = None,
        interactions: Source | None = None,
        validation: Source | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Train. A fit that fails or is interrupted leaves the model as it was.

        Args:
            data: A `Ratings`, a frame or a sparse matrix; or with `y`, (user, item) pairs.
                `Recommender` also takes `Interactions`. It reads a sparse matrix, or a frame
                without a rating column, as interactions.
            y: The rating of each pair.
            sample_weight: How much each row counts, as the `weights` of `Ratings`.
            start: A fitted model of the same class to warm-start from, which is quicker and keeps
                lists and factors stable. It is not changed.
            item_features, user_features: A frame or a file with a column of ids, and any of
                categories, numbers, tags or embeddings. Ids that have only these are added.
            interactions: What users viewed or bought without rating it, for `SVDpp` and
                `Recommender`.
            validation: Ratings to score after each epoch. With `patience`, the best epoch is kept.
                `Recommender` takes none.
            callback: Gets the history after each epoch, and stops the fit by returning True.

        Returns:
            The model itself.

        Raises:
            DataError: The ratings or a setting cannot be used.
            DivergenceError: A given learning rate made training blow up.
        """
        if validation is not None and not self.ranks_by_rating:
            raise DataError(f"{type(self).__name__} takes no ", Argument("validation="))
        are_ratings = self.ranks_by_rating or sample_weight is not None
        rows = as_ratings(data, y, sample_weight) if are_ratings else as_feedback(data, y)
        held_out = None if validation is None else as_ratings(validation)
        features = user_features, item_features
        return self._fit(rows, callback, start, features, interactions, held_out)

    def _training_data(self, data: Feedback, threads: int) -> TrainingData:
        training = TrainingData.of(data, threads, self.scale)
        if self.ranks_by_rating:
            require_variation(training)
        return training

    def _with_time_term(self, fitted: Fitted, data: TrainingData) -> Fitted:
        if data.scale is None or not data.histories.has_times:
            return fitted
        trial = copy.copy(self)
        trial._state = None
        if fitted.given.get("epochs"):  # It may be a huge limit, which the fit stopped short of.
            vars(trial).update(epochs=len(fitted.history))
        if fitted.given.get("patience"):
            vars(trial).update(patience=None)
        term = PendingTimeTerm(replace(data, start=None), trial._trial_scorer, self.seed)
        return replace(fitted, time_term=term)

    def _trial_scorer(self, data: TrainingData) -> Scorer:
        """A model of a part of the data, whose errors are like those of this model's ratings."""
        return self._train(data, Loop()).scorer

    @overload
    def predict(  # type: ignore[overload-overlap]
        self, users: OneId, items: OneId, **options: Unpack[PredictOptions]
    ) -> float: ...
    @overload
    def predict(
        self, users: UsersOrPairs, items: ItemsOrNone = ..., **options: Unpack[PredictOptions]
    ) -> Doubles: ...
    @within_memory
    def predict(
        self,
        users: UsersOrPairs,
        items: ItemsOrNone = None,
        *,
        times: OneOrManyTimes | None = None,
        clip: bool = True,
        unknown: Unknown = "fallback",
    ) -> float | Doubles:
        """The rating of one pair, or of many.

        Args:
            users, items: Ids, or sequences of them. Either may be one id for all pairs. Without
                `items`, `users` is a table of (user, item) pairs.
            times: When the ratings are given: one time, or one for each pair, as numbers, dates or
                text. The user's ratings near that time then count more. It needs a fit on times.
            clip: Whether to keep predictions within the scale.
            unknown: For a pair with an unknown id, "fallback" predicts the mean plus the bias of
                the other id, and "error" raises.

        Returns:
            A float for one user and one item, and otherwise an array.

        Raises:
            DataError: The ids do not make pairs, or one is unknown and that is an error; or the
                times cannot be read, or are in another unit than the model's.
        """
        fitted = state(self)
        pairs = arguments.pairs(fitted, users, items, unknown)
        at = given_times(fitted, times, len(pairs[0]), users, items)
        return self._predictions(fitted, *pairs, at, clip)[0]

    def _predictions(
        self,
        fitted: Fitted,
        users: Codes,
        items: Codes,
        single: bool,
        times: Doubles | None,
        clip: bool,
    ) -> tuple[float | Doubles, float | Doubles]:
        """The predictions, and the share of their error variance that the times remove."""
        scale, threads = fitted.rating_scale, thread_count(self)
        scores = fitted.scorer.ratings.score(users, items, threads)
        removed: float | Doubles = 0.0
        if times is not None:
            scores, removed = timed(fitted, TimedPairs(users, times, scores), threads)
        if single:
            score: float = scores.item()
            score = float(min(max(score, scale.low), scale.high)) if flag("clip", clip) else score
            return score, removed
        return scale.clip(scores) if flag("clip", clip) else scores, removed

    @within_memory
    def score(
        self, X: Source | Pairs, y: Values | None = None, sample_weight: Values | None = None
    ) -> float:
        """How well the model predicts some ratings, as scikit-learn asks for it.

        Args:
            X, y, sample_weight: The ratings and their weights, as `fit` takes them.

        Returns:
            The negative RMSE, weighted if there are weights, so that more is better.

        Raises:
            DataError: The rows are a fold of sorted data, cut without a shuffle, or their user and
                item columns are swapped.
        """
        fitted = state(self)
        scale, ids = fitted.rating_scale, (fitted.users, fitted.items)
        test = as_ratings(X, y, sample_weight)
        refuse_unshuffled(test, *ids)
        refuse_swapped(test, *ids)
        held_out = HeldOut(test, *ids, checked=False)
        result = held_out.measure(fitted.scorer, scale, thread_count(self))
        # Exactly the training rows are scored on purpose, as by `return_train_score`.
        if not result.trained_on == len(test) == fitted.histories.user_counts.sum():
            warn_of_training_rows(result.trained_on, len(test))
        warn_of_unknown_ids(len(test) - len(held_out.known), len(test))
        return -result.rmse


def require_variation(data: TrainingData) -> None:
    """Many ratings that are all equal mark purchases or clicks, and leave nothing to predict."""
    if data.count >= MANY_EQUAL and data.deviation <= 1e-9 * abs(data.mean):
        raise DataError(
            f"all {data.count:,} ratings are {data.mean:g}, so there is nothing to predict: to "
            "learn what people choose from such rows, use Recommender"
        )


def require_rating_model(model: object) -> RatingModel:
    if isinstance(model, ListModel):
        raise no_ratings(model)
    if not isinstance(model, RatingModel):
        raise DataError(f"expected a model of ratings such as BiasedMF(), not {model!r:.80}")
    return model
