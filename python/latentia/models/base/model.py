"""The calls that make and change every model, and what it tells of itself."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from latentia.checks.arguments import flag, refusal
from latentia.checks.memory import within_memory
from latentia.data.export import exported
from latentia.data.feedback import Feedback, described
from latentia.data.histories import ITEMS, USERS
from latentia.data.ids import Ids
from latentia.data.interactions import Interactions
from latentia.data.parsing.sources import as_interactions
from latentia.data.ratings import Ratings
from latentia.data.table import html_table
from latentia.errors import Argument, DataError, ModelFileError
from latentia.io import model_file, schema
from latentia.kernels.arrays import Array
from latentia.lifecycle import forgetting, rules, side_features, starts, upkeep
from latentia.lifecycle.arguments import ManyIds, OneId, Pairs, Source
from latentia.lifecycle.feature_sources import FeatureSource
from latentia.lifecycle.fitted import Fitted, Settings
from latentia.lifecycle.settings import (
    checked_copy,
    given_settings,
    own_class,
    thread_count,
    with_settings_of,
)
from latentia.lifecycle.turns import in_turn
from latentia.models.base.serving import Serving, install, state
from latentia.training.data import TrainingData
from latentia.training.history import History
from latentia.training.loop import Callback, Loop, Trained
from latentia.training.trials.validation import HeldOut

if TYPE_CHECKING:
    import pyarrow


@dataclass(kw_only=True, eq=False, repr=False)
class Model(Serving, ABC):
    """What every model has: lists, updates and files.

    Settings that you do not give are derived from the data.

    Args:
        seed: The same data and seed give the same model, on any number of threads.
        threads: By default, all that the process may use.
        progress: Whether to show a bar. By default, for a long fit in a terminal or a notebook.

    Example:
        >>> isinstance(lt.BiasedMF(), lt.Model)
        True
    """

    scores_from_histories: ClassVar[bool] = False
    """Whether scores are worked out from the training data, which a file must then hold."""
    takes_features: ClassVar[bool] = False
    takes_interactions: ClassVar[bool] = False
    """Whether it learns from them beside ratings."""
    takes_weights: ClassVar[bool] = False
    """Whether it learns from the weights of ratings."""

    @abstractmethod
    def _train(self, data: TrainingData, loop: Loop) -> Trained:
        """Resolve the settings, which have been checked, and make a scorer."""

    @in_turn
    def _fit(
        self,
        data: Feedback,
        callback: Callback | None,
        start: "Model | None",
        features: tuple[FeatureSource | None, FeatureSource | None],
        interactions: Source | None = None,
        validation: Ratings | None = None,
    ) -> Self:
        """`features` are those of the users and of the items."""
        _refuse_what_it_lacks(self, start, features, interactions)
        self._refuse_weights(data)
        earlier = None if start is None else state(start)
        carried = starts.carried_settings(earlier, validation is not None) if earlier else {}
        checked, threads = checked_copy(with_settings_of(self, carried)), thread_count(self)
        columns = data.columns or (earlier.columns if earlier else None)
        data = starts.with_carried_weights(earlier, data) if earlier else data
        training, validate = checked._training_data(data, threads), None
        ids = data.user_side.ids, data.item_side.ids
        if (are_carried := interactions is None) and earlier:
            interactions = starts.carried_interactions(earlier, data)
        if interactions is not None:
            training, ids = upkeep.with_interactions(
                training, ids, as_interactions(interactions), are_carried
            )
        own_features = [
            side_features.for_fit(features[s], ids[s], s, earlier) for s in (USERS, ITEMS)
        ]
        if earlier:
            begun = starts.warm_start(earlier, given_settings(checked), training, ids)
            training = replace(training, start=begun)
        if validation is not None and training.scale:
            held_out = HeldOut(validation, *ids)
            validate = partial(held_out.measure, scale=training.scale, threads=threads)
        loop = Loop(type(self).__name__, checked.progress, callback, validate)
        fitted = as_fitted(checked, ids, training, checked._train(training, loop))
        fitted = replace(fitted, columns=columns)
        if earlier:
            fitted = replace(fitted, metadata=earlier.metadata, attributes=earlier.attributes)
        if loop.was_stopped and fitted.choices:
            fitted = replace(fitted, choices=replace(fitted.choices, is_finished=False))
        for side, own in enumerate(own_features):
            if own is not None:
                fitted = side_features.learned(fitted, side, own, not self.ranks_by_rating, threads)
        install(self, checked._with_time_term(fitted, training))
        return self

    def _with_time_term(self, fitted: Fitted, data: TrainingData) -> Fitted:
        """Add the time term. Only rating models have one, so by default this does nothing."""
        return fitted

    def _refuse_weights(self, data: Feedback) -> None:
        if data.rating_weights is not None and not self.takes_weights:
            raise DataError(
                f"{own_class(self).__name__} takes no weights of ratings: leave them out, or use "
                "Baseline, BiasedMF or another factorization of ratings, SVDpp or BayesianMF"
            )

    def _training_data(self, data: Feedback, threads: int) -> TrainingData:
        return TrainingData.of(data, threads)

    @within_memory
    def update(self, ratings: Source) -> Self:
        """Take in new rows, users and items without a refit.

        Of two ratings of one pair the later counts, and the weights of interactions add up. The
        users with new rows are folded in again, and so is an item whenever its history has grown
        by 5%. The update is atomic for other threads, and concurrent updates run one at a time.

        Args:
            ratings: Anything that `fit` takes, of the kind that the model was fitted on.
                `SVDpp` and `Recommender` also take `Interactions` beside their ratings.

        Returns:
            The model itself.

        Raises:
            DataError: The rows cannot be used, or the model has no histories. It is unchanged.
        """
        return self._change(upkeep.updated, ratings, self.takes_interactions, self._refuse_weights)

    @in_turn
    def _change(self, change: Callable[..., Fitted], *arguments: object) -> Self:
        install(self, change(state(self), *arguments, thread_count(self)))
        return self

    @within_memory
    def add_items(self, features: FeatureSource) -> Self:
        """Take in items that have only features, without a refit.

        Args:
            features: A frame or a file with the columns of the fit's `item_features`. An item
                that the model has already gets these in place of its old ones.

        Returns:
            The model itself.

        Raises:
            DataError: The fit had no such features, or a column is missing. The model is unchanged.
        """
        return self._change(side_features.added, ITEMS, features)

    @within_memory
    def add_users(self, features: FeatureSource) -> Self:
        """Take in users who have only features, as `add_items` does items.

        Args:
            features: A frame or a file with the columns of the fit's `user_features`.

        Returns:
            The model itself.
        """
        return self._change(side_features.added, USERS, features)

    @within_memory
    def set_item_attributes(self, table: FeatureSource | None) -> Self:
        """Replace the table that `where` and `max_per` go by. No score changes.

        It is saved with the model, and kept by `update` and by a fit with `start`.

        Args:
            table: A frame or a file with a row for each item: its id, and any numbers, text, flags,
                dates or lists of those. An item that the model does not know counts once it
                arrives. None removes the table.

        Returns:
            The model itself.

        Raises:
            DataError: The table cannot be read, or repeats an item. The model is unchanged.
        """
        return self._change(rules.with_attributes, table)

    @within_memory
    def forget(
        self,
        *,
        users: OneId | ManyIds | None = None,
        items: OneId | ManyIds | None = None,
        pairs: Pairs | None = None,
    ) -> Self:
        """Remove users, items or pairs atomically, with any feature values that only they had.

        Their influence on other users and items remains until a fit without `start`.

        Args:
            users, items: One id, or a sequence of them. Unknown ones get a warning.
            pairs: A sequence or a table of (user, item) pairs, all of whose events are removed.
                Their users are solved for again.

        Returns:
            The model itself.

        Raises:
            DataError: None is given, or nothing would be left. The model is unchanged.
        """
        return self._change(forgetting.without, users, items, pairs)

    @within_memory
    def save(
        self,
        path: str | os.PathLike[str],
        with_ratings: bool = True,
        *,
        metadata: dict[str, object] | None = None,
    ) -> None:
        """Write the model to one file, atomically. A subclass is saved as its parent in Latentia.

        Args:
            path: The file's name.
            with_ratings: Whether the file holds the training data, and is as private as that is.
                Without it, the calls that need it say so.
            metadata: JSON values of your own, which the loaded model has as `metadata_`. By
                default, this model's `metadata_`.

        Raises:
            ModelFileError: The file cannot be written or is being served, or the model subclasses
                only a base class, such as `RatingModel`. An existing file is left intact.
            DataError: The model scores from the training data, and was to be saved without it; or
                the metadata is no JSON.
        """
        from latentia.models import MODELS  # The models import this module.

        fitted, name = state(self), own_class(self).__name__
        if name not in MODELS:
            raise ModelFileError(
                f"a {type(self).__name__} cannot be saved, since load knows only Latentia's own "
                "models and their subclasses: use pickle"
            )
        with_ratings = flag("with_ratings", with_ratings) or not fitted.histories.has_rows
        if not with_ratings and self.scores_from_histories:
            needed = Argument("with_ratings=True")
            raise DataError(f"{name} scores from its training data: it needs ", needed)
        histories = fitted.histories if with_ratings else fitted.histories.without_rows()
        fitted = fitted if with_ratings else forgetting.without_rows(fitted)
        fitted = fitted if metadata is None else fitted.with_metadata(metadata)
        if fitted.time_term:
            fitted = replace(fitted, time_term=fitted.time_term.chosen(thread_count(self)))
        tensors: model_file.Tensors = {}
        others = schema.describe({"model": name, "histories": histories}, "", tensors)
        model_file.write(path, schema.describe(fitted, "", tensors) | others, tensors)

    @property
    def settings_(self) -> Settings:
        """Every setting, as the fit resolved it, and the kind of each column of features."""
        fitted, local = state(self), {"threads": thread_count(self), "progress": self.progress}
        scale = {"scale": fitted.scale[:2]} if fitted.scale and "scale" in fitted.settings else {}
        kinds = {
            f"{ids.kind}_features": {column.name: column.kind for column in columns}
            for ids, columns in zip((fitted.users, fitted.items), fitted.schemas, strict=True)
            if columns
        }
        return fitted.settings | scale | local | kinds

    @property
    @within_memory
    def data_(self) -> Ratings | Interactions:
        """All rows that the model has been given, updates included, user by user.

        Interactions have their `events`, so a fit on them equals a fit on their source.
        """
        fitted = state(self)
        data = exported(fitted.histories, fitted.users, fitted.items, fitted.scale is not None)
        if data is None:
            raise DataError("all ratings of this model were forgotten: it has only interactions_")
        return data

    @property
    @within_memory
    def interactions_(self) -> Interactions | None:
        """A rating model's `interactions=`, updates included, or None. Refit with `data_`."""
        fitted = state(self)
        data = exported(fitted.histories, fitted.users, fitted.items, ratings=False)
        return data if fitted.scale and isinstance(data, Interactions) else None

    @property
    def item_attributes_(self) -> "pyarrow.Table | None":
        """The table of `set_item_attributes`, with the ids in the column `item`. None without."""
        attributes = state(self).attributes
        return attributes.table if attributes else None

    @property
    def metadata_(self) -> dict[str, object]:
        """The `metadata` of the file that this model, or its `start`, was loaded from."""
        return dict(json.loads(state(self).metadata or "{}"))

    @property
    def history_(self) -> History:
        """The loss and the errors of the fit, by epoch."""
        return state(self).history

    @property
    def user_ids_(self) -> Array:
        """The users that the model knows. Those that came by `update` are at the end."""
        return state(self).users.labels

    @property
    def item_ids_(self) -> Array:
        """The items that the model knows. Those that came by `update` are at the end."""
        return state(self).items.labels

    def _repr_html_(self) -> str:
        caption, settings = "not fitted", self.get_params()
        if (fitted := self._state) is not None:
            caption, settings = fitted.summary, self.settings_
            caption += f", from {described(fitted.columns)}" if fitted.columns else ""
        values = [f"{x:.4g}" if isinstance(x, float) else x for x in settings.values()]
        return html_table(
            f"{type(self).__name__}: {caption}", {"setting": settings, "value": values}
        )

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None


def require_model(model: object) -> Model:
    if not isinstance(model, Model):
        raise DataError(f"expected a model such as BiasedMF(), not {model!r:.80}")
    return model


def as_fitted(checked: Model, ids: tuple[Ids, Ids], data: TrainingData, trained: Trained) -> Fitted:
    """`checked` is the copy of a model whose settings the training had."""
    given, (scorer, history, config, choices) = given_settings(checked), trained
    resolved = {name: getattr(config, name, value) for name, value in given.items()}
    typical = (
        None if data.scale else float(np.quantile(data.sample_of_values(), 0.5, method="lower"))
    )
    return Fitted(
        *ids, scorer, data.scale, history, resolved, given, None, choices, typical_weight=typical
    )


def _refuse_what_it_lacks(
    model: Model, start: object, features: tuple[object, object], interactions: object
) -> None:
    name = own_class(model).__name__
    if start is not None and (
        not isinstance(start, Model) or own_class(start) is not own_class(model)
    ):
        raise refusal("start", f"a fitted {name}", start)
    for kind, given in zip(("user", "item"), features, strict=True):
        if given is not None and not model.takes_features:
            those = ": Recommender, ImplicitMF, BiasedMF and the other factor models do"
            raise DataError(f"{name} takes no ", Argument(f"{kind}_features="), those)
    if interactions is not None and not model.takes_interactions:
        raise DataError(
            f"{name} takes no ", Argument("interactions="), ": SVDpp and Recommender do"
        )
