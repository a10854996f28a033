"""The base of the models that learn what people choose, and predict no ratings."""

from abc import ABC
from typing import NoReturn, Self

import numpy as np

from latentia.checks.memory import within_memory
from latentia.data.parsing.sources import as_feedback
from latentia.errors import Argument, DataError, warn
from latentia.kernels.arrays import Array
from latentia.lifecycle.arguments import Source
from latentia.lifecycle.feature_sources import FeatureSource
from latentia.models.base.model import Model
from latentia.training.data import TrainingData
from latentia.training.loop import Callback


class ListModel(Model, ABC):
    """A model of what people choose. Its scores rank items, and are not predicted ratings.

    Args:
        seed, threads, progress: As for every `Model`.

    Example:
        >>> isinstance(lt.BiasedMF(), lt.ListModel)
        False
    """

    @within_memory
    def fit(
        self,
        data: Source,
        *,
        start: Model | None = None,
        item_features: FeatureSource | None = None,
        user_features: FeatureSource | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Train. A fit that fails or is interrupted leaves the model as it was.

        Args:
            data: `Interactions` or `Ratings`; a frame, which is ratings if it has a column of
                them; or a sparse matrix of interactions.
            start: A fitted model of the same class to warm-start from, which is quicker and keeps
                lists and factors stable. It is not changed.
            item_features, user_features: A frame or a file with a column of ids, and any of
                categories, numbers, tags or embeddings. Ids that have only these are added.
            callback: Gets the history after each epoch, and stops the fit by returning True.

        Returns:
            The model itself.

        Raises:
            DataError: The data or a setting cannot be used.
        """
        return self._fit(as_feedback(data), callback, start, (user_features, item_features))

    def predict(self, *arguments: object, **options: object) -> NoReturn:
        """Refuse, and name the models that predict ratings.

        Args:
            arguments, options: Those of `RatingModel.predict`.

        Raises:
            DataError: Always.
        """
        raise no_ratings(self)

    score = predict


def no_ratings(model: Model) -> DataError:
    return DataError(
        f"{type(model).__name__} ranks items and predicts no ratings: use recommend and "
        "evaluate_ranking, or a model of ratings such as BiasedMF"
    )


def count_unusable_times(data: TrainingData) -> Array:
    """How many pairs have a time that cannot be used, and how many have one at all."""
    times = data.histories.pairs.times
    return np.array([0, 0] if times is None else [np.count_nonzero(times == -np.inf), len(times)])


def point_out_unusable_times(data: TrainingData, counts: Array | None = None) -> None:
    """For a model that goes by the times. A cluster gives the `counts`, summed over its shards."""
    count, total = count_unusable_times(data) if counts is None else counts
    if count:
        warn(
            f"{count:,} of {total:,} rows have a time that is missing, unreadable or ",
            "ambiguous, and count as the oldest: the data's .times says why, and ",
            *(Argument("time=False"), " leaves times out"),
        )
