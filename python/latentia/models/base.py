"""The calls that every model has."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from latentia.checks.arguments import flag, whole_number
from latentia.checks.limits import MAX_LIST
from latentia.checks.memory import within_memory
from latentia.data.ratings import Ratings
from latentia.data.sources import as_ratings
from latentia.data.sparse import EMPTY
from latentia.errors import DataError, warn
from latentia.fitted import Fitted
from latentia.kernels.arrays import UNKNOWN, Codes
from latentia.metrics import Evaluation, HeldOut
from latentia.models import arguments
from latentia.models.estimator import Estimator
from latentia.models.method import Method
from latentia.serving import growth
from latentia.serving.lists import Request, flatten
from latentia.serving.results import Recommendations
from latentia.training.job import Job, resolved_scale
from latentia.training.loop import Callback, require_callback, train


@dataclass(kw_only=True, eq=False, repr=False)
class Model(Estimator, Method):
    """A model of ratings. Settings that are left alone are derived from the data.

    Args:
        scale: The lowest and the highest rating. By default, those of the training ratings.
        seed: The same data and seed give the same model, on any number of threads.
        threads: By default, all that the process may use.
        progress: Whether to show a bar. By default, for a long fit in a terminal or a notebook.
    """

    @within_memory
    def fit(
        self,
        ratings: Any,
        y: Any = None,
        *,
        validation: Any = None,
        callback: Callback | None = None,
    ) -> Self:
        """Train from scratch. A fit that fails or is interrupted leaves the model as it was.

        Args:
            ratings: A `Ratings`, a frame or a sparse matrix; or with `y`, (user, item) pairs.
            validation: Ratings to score after each epoch. With `patience`, the best epoch is kept.
            callback: Gets the history after each epoch, and stops the fit by returning True.
        """
        given, threads = self._given(), self._threads()
        if given.get("patience") and validation is None:
            raise DataError("patience needs ratings to watch: pass fit(..., validation=)")
        require_callback(callback)
        job = Job.of(as_ratings(ratings, y), threads)
        summary = job.summary
        scale = resolved_scale(given["scale"], summary.low, summary.high)
        validate = None
        if validation is not None:
            held_out = HeldOut(as_ratings(validation), summary.users, summary.items)

            def validate(fitted: Fitted) -> Evaluation:
                return self._measure(fitted, held_out)

        run = partial(
            train,
            count=summary.count,
            label=type(self).__name__,
            progress=self.progress,
            validate=validate,
            callback=callback,
        )
        self._state = replace(self._train(job, given | {"scale": scale}, run), given=given)
        return self

    @within_memory
    def predict(
        self, users: Any, items: Any = None, *, clip: bool = True, unknown: str = "fallback"
    ) -> Any:
        """The rating of one pair, as a float, or of many, as an array.

        Either side may be one id for all pairs. Without `items`, `users` is a table of pairs.

        Args:
            clip: Whether to keep predictions within the scale.
            unknown: An unknown id gets the mean plus the known side's bias; or "error".
        """
        fitted = self._fitted
        codes, single = arguments.pairs(fitted, users, items, unknown)
        return self._predictions(fitted, codes, single, clip)

    def _predictions(
        self, fitted: Fitted, codes: tuple[Codes, Codes], single: bool, clip: bool
    ) -> Any:
        scores = self._scores(fitted, *codes, self._threads())
        scores = fitted.clip(scores) if flag("clip", clip) else scores
        return float(scores[0]) if single else scores

    def _measure(self, fitted: Fitted, test: HeldOut) -> Evaluation:
        return test.measure(self._predictions(fitted, (test.users, test.items), False, True))

    def _evaluate(self, test: Ratings) -> Evaluation:
        fitted = self._fitted
        return self._measure(fitted, HeldOut(test, fitted.users.ids, fitted.items.ids))

    @within_memory
    def score(self, X: Any, y: Any = None) -> float:
        """The negative RMSE, so that more is better."""
        return -self._evaluate(as_ratings(X, y)).rmse

    @within_memory
    def recommend(
        self,
        users: Any,
        n: int = 10,
        *,
        candidates: Any = None,
        exclude: Any = None,
        min_ratings: int = 1,
        include_seen: bool = False,
        unknown: str = "fallback",
    ) -> Recommendations:
        """The `n` best items for one user or for many. A list is never padded.

        Scores are predictions; lists are ranked before those are clipped.

        Args:
            candidates: The only items to consider.
            exclude: Items to leave out of every list.
            min_ratings: Leave out items with fewer ratings than this.
            include_seen: Whether a list may have items that its user has rated.
            unknown: An unknown user gets the list of an average user; or "error".
        """
        fitted = self._fitted
        codes, labels = arguments.labelled(fitted.users.ids, users, unknown)
        request = arguments.request(fitted, codes, n, candidates, exclude, min_ratings, unknown)
        if not flag("include_seen", include_seen) and (
            fitted.seen is not None or (codes != UNKNOWN).any()
        ):
            purpose = "leaving out seen items (which include_seen=True turns off)"
            request = request._replace(seen=fitted.ratings(purpose))
        return self._recommendations(fitted, request, labels)

    def _recommendations(self, fitted: Fitted, request: Request, owners: Any) -> Recommendations:
        wanted = request.length and len(request.users)
        lists = self._lists(fitted, request, self._threads()) if wanted else request.room()
        found = flatten(lists, owners, fitted.items.ids.labels)
        fitted.clip(found.scores)
        return found

    @within_memory
    def recommend_for(
        self,
        ratings: Mapping[Any, float],
        n: int = 10,
        *,
        candidates: Any = None,
        exclude: Any = None,
        min_ratings: int = 1,
    ) -> Recommendations:
        """The best items for someone new, from their `{item: rating}`. The model is not changed."""
        fitted = self._fitted
        if not hasattr(ratings, "items") or not len(ratings):
            raise DataError("recommend_for takes a dict {item: rating} with at least one entry")
        items, values = zip(*ratings.items(), strict=True)
        given = Ratings(np.zeros(len(items), np.int64), items, values)
        self._widened(fitted, given)
        codes = fitted.items.ids.translate(given.item_side.ids)[given.item_side.codes]
        known = codes != UNKNOWN
        if not known.all():
            first = given.items[~known].tolist()[0]
            missing = f"{(~known).sum():,} of {len(codes):,} items, such as {first!r},"
            if not known.any():
                raise DataError(
                    f"{missing} are unknown to the model, which leaves nothing to go on"
                )
            warn(f"{missing} are unknown to the model and were left out")
        guest = growth.with_guest(fitted, codes[known], given.values[known])
        only, seen = np.zeros(1, np.uint32), guest.seen or EMPTY
        request = arguments.request(fitted, only, n, candidates, exclude, min_ratings, "fallback")
        self._solve(guest, "user", only, seen, self._threads())
        return self._recommendations(guest, request._replace(seen=seen), guest.users.ids.labels)

    def similar_items(self, item: Any, n: int = 10) -> Recommendations:
        """The `n` items most like one item, or like each of many. An unknown one is an error."""
        return self._similar("item", item, n)

    def similar_users(self, user: Any, n: int = 10) -> Recommendations:
        """The `n` users most like one user, or like each of many. They are the result's `items`."""
        return self._similar("user", user, n)

    @within_memory
    def _similar(self, kind: str, queries: Any, n: int) -> Recommendations:
        fitted = self._fitted
        ids = fitted.sides(kind)[0].ids
        codes, labels = arguments.labelled(ids, queries, "error")
        request = Request(codes, min(whole_number("n", n, 0, MAX_LIST), len(ids) - 1))
        wanted = request.length and len(codes)
        lists = self._alike(fitted, kind, request, self._threads()) if wanted else request.room()
        return flatten(lists, labels, ids.labels, (kind, f"similar_{kind}"))

    def _widened(self, fitted: Fitted, new: Ratings) -> tuple[float, float]:
        """The scale once it has the new ratings. One that was given is checked, not widened."""
        low, high = fitted.settings["scale"]
        extremes = min(low, float(new.values.min())), max(high, float(new.values.max()))
        scale = resolved_scale(fitted.given["scale"], *extremes)
        reach = 100 * (max(high - low, abs(high)) or 1)
        if scale[0] < low - reach or scale[1] > high + reach:
            raise DataError(
                f"ratings from {new.values.min():g} to {new.values.max():g} are on another scale "
                f"than the model's, {low:g} to {high:g}: check the column, or fit anew"
            )
        return scale

    @within_memory
    def update(self, ratings: Any) -> Self:
        """Take in new ratings, users and items without a refit. A repeated pair replaces the old.

        The users in `ratings`, and their new or thinly rated items, are solved for again on all
        their ratings. Other threads see the model as it was until the update is whole.
        """
        new, threads = as_ratings(ratings), self._threads()
        while True:
            old = self._fitted
            settings = old.settings | {"scale": self._widened(old, new)}
            starts = self._typical(old.users), self._typical(old.items)
            fitted, users, items = growth.with_ratings(old, new, starts, threads)
            seen = fitted.seen or EMPTY
            by_user = seen.take(users)
            self._solve(fitted, "user", users, by_user, threads)
            if len(items):
                by_item = seen.take_columns(items, len(fitted.items.ids), threads)
                self._solve(fitted, "item", items, by_item, threads)
                users = np.intersect1d(users, by_item.columns)
                self._solve(fitted, "user", users, seen.take(users), threads)
            fitted = replace(fitted, settings=settings)
            if self._state is old:  # Else another thread's update came first, and must not be lost.
                self._state = fitted
                return self

    @within_memory
    def save(self, path: str | os.PathLike[str], with_ratings: bool = True) -> None:
        """Write the model to one file, atomically.

        The file holds the training ratings, and is as private as they are. With
        `with_ratings=False` it does not, and calls that need them say so.
        """
        from latentia import modelfile

        fitted = self._fitted
        if not flag("with_ratings", with_ratings):
            if self._needs_ratings:
                name = type(self).__name__
                raise DataError(f"{name} predicts from the ratings: it needs with_ratings=True")
            fitted = replace(fitted, seen=None)
        modelfile.write(path, type(self).__name__, fitted.given, fitted)


def require_model(model: Any) -> Model:
    if not isinstance(model, Model):
        raise DataError(f"expected a model such as BiasedMF(), not {model!r:.80}")
    return model
