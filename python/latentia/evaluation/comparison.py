"""Models side by side, on the same folds or on one test set."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from time import perf_counter
from typing import Any, cast

from latentia.checks.arguments import flag, whole_number
from latentia.checks.limits import MAX_LIST
from latentia.checks.memory import within_memory
from latentia.data.feedback import Feedback
from latentia.data.parsing.columns import NoRatingsError
from latentia.data.parsing.sequences import is_single
from latentia.data.parsing.sources import as_feedback, as_ratings
from latentia.errors import Argument, DataError, warn
from latentia.evaluation.accuracy import timed_rmse
from latentia.evaluation.folds import Fold, Timeline, folds_of
from latentia.evaluation.ranking import RankingEvaluation, checked_filters, score_lists
from latentia.evaluation.relevance import NothingRelevantError
from latentia.evaluation.results import Comparison, CrossValidation, RankingValidation
from latentia.evaluation.splits import By
from latentia.lifecycle.arguments import Source
from latentia.lifecycle.feature_sources import FeatureSource
from latentia.lifecycle.settings import thread_count, unfitted_copy
from latentia.models.base.list_model import ListModel
from latentia.models.base.model import Model, require_model
from latentia.models.base.rating_model import RatingModel, require_rating_model
from latentia.models.base.serving import state
from latentia.models.popular import Popular
from latentia.training.trials.validation import (
    LARGE_SHARE,
    Evaluation,
    HeldOut,
    warn_of_unknown_ids,
)

Models = Iterable[Model] | Mapping[str, Model]
Named = Mapping[str, RatingModel | ListModel]
_BY_LISTS = "compare by the quality of lists, with ", Argument("ranking=True")


@within_memory
def compare(
    models: Models,
    data: Source,
    folds: int | None = None,
    seed: int = 0,
    *,
    test: Source | None = None,
    ranking: bool = False,
    n: int | None = None,
    by: By | None = None,
    item_attributes: FeatureSource | None = None,
    **filters: object,
) -> Comparison:
    """Fit several models on the same rows, and score them on the same other rows.

    Args:
        models: A sequence of models, or a dict that names them. Copies of them are fitted.
        data: In any form that `fit` takes.
        folds: The number of folds, by default 5.
        seed: The seed for shuffling rows into folds.
        test: Rows to score in place of folds, such as the latest. All of `data` is then fitted.
        ranking: Whether to score lists, as `evaluate_ranking` does, and not predicted ratings.
            `Popular` is then always among the models.
        n: The length of those lists, by default 10.
        by: "rating" shuffles the rows into folds. "time" cuts the later half of them into
            successive folds, and fits on all rows before each. "per_user" and "latest" make one
            cut, as `train_test_split` does. By default "time" for lists if the rows have times,
            and otherwise "rating".
        item_attributes: The table for the filters `where` and `max_per`. By default that of the
            first model that has one.
        filters: With `ranking`, keyword arguments of `recommend`, as for `evaluate_ranking`.

    Returns:
        A table of the models, the best first, which can also be indexed by name and plotted. Its
        `by` and `cut` say how the rows were cut.

    Raises:
        DataError: There are no models, two share a name, one cannot be scored in this way, or the
            rows are too few for the folds.
    """
    named = named_models(models)
    for name, value in ("folds", folds), ("by", by):
        if test is not None and value is not None:
            raise DataError(Argument(name), " has no effect with ", Argument("test="))
    if not flag("ranking", ranking) and (n is not None or checked_filters(filters)):
        name = next(iter(filters), "n")
        raise DataError(Argument(name), " has no effect without ", Argument("ranking=True"))
    if not ranking and item_attributes is not None:
        raise DataError(Argument("item_attributes"), " has no effect without ", _BY_LISTS[1])
    rows = rows_for_lists(named, data) if ranking else _ratings(named, data)
    if test is not None:
        cut, parts = "test", cast(Iterable[Fold], [Fold(rows, cast(Feedback, test))])
    else:
        if by is None:
            by = "time" if ranking and Timeline(rows).has_order else "rating"
        cut, parts = by, folds_of(rows, by, folds, seed)
    if ranking:
        return compare_lists(named, parts, cut, 10 if n is None else n, filters, item_attributes)
    return _compare_errors(named, parts, cut)


def _compare_errors(named: Named, folds: Iterable[Fold], by: str) -> Comparison:
    scores: dict[str, list[Evaluation]] = {name: [] for name in named}
    seconds, periods, unknown, total = dict.fromkeys(named, 0.0), [], 0, 0
    for train, test, period in folds:
        ratings = as_ratings(test)
        for name, model in named.items():
            started, threads = perf_counter(), thread_count(model)
            fitted = state(unfitted_copy(model).fit(train))
            # Our own folds need no checks, and share one warning below.
            rows = HeldOut(ratings, fitted.users, fitted.items, checked=by == "test")
            result = rows.measure(fitted.scorer, fitted.rating_scale, threads)
            seconds[name] += perf_counter() - started  # The extra `timed_rmse` is not timed.
            timed = timed_rmse(fitted, ratings, rows, threads)
            scores[name].append(replace(result, timed_rmse=timed))
        unknown, total = unknown + len(ratings) - len(rows.known), total + len(ratings)
        periods.append(period)
    if by != "test":
        warn_of_unknown_ids(unknown, total)
    return Comparison.of(CrossValidation, scores, seconds, by, periods)


def compare_lists(
    named: Named,
    folds: Iterable[Fold],
    by: str,
    n: int,
    filters: Mapping[str, Any],
    attributes: FeatureSource | None,
) -> Comparison:
    n, filters = whole_number("n", n, 1, MAX_LIST), checked_filters(filters)
    if attributes is None:
        tables = (getattr(model, "item_attributes_", None) for model in named.values())
        attributes = next((table for table in tables if table is not None), None)
    if not any(isinstance(model, Popular) for model in named.values()):
        named = {**named, "Popular, for comparison" if "Popular" in named else "Popular": Popular()}
    scores: dict[str, list[RankingEvaluation]] = {name: [] for name in named}
    seconds, periods, skipped = dict.fromkeys(named, 0.0), [], []
    for train, test, period in folds:
        try:
            if period and not len(test):
                raise NothingRelevantError("it has no rows")
            for name, model in named.items():
                started, copy = perf_counter(), unfitted_copy(model).fit(train)
                copy.set_item_attributes(attributes)
                scores[name].append(score_lists(copy, test, n, filters, checked=by == "test"))
                seconds[name] += perf_counter() - started
            periods.append(period)
        except NothingRelevantError as error:  # The first model raises it, before any scores.
            if period is None:
                raise
            skipped.append((f"the period from {period[0]} cannot be scored, since ", *error.parts))
    if not periods:
        raise DataError("no period has a relevant pair: ", *skipped[-1])
    for problem in skipped:
        warn(*problem)
    if by != "test":
        _warn_of_new_users(next(iter(scores.values())))
    return Comparison.of(RankingValidation, scores, seconds, by, periods)


def _warn_of_new_users(folds: list[RankingEvaluation]) -> None:
    new = sum(fold.by_history.get("new", {"users": 0})["users"] for fold in folds)
    if (share := new / (new + sum(fold.users for fold in folds))) >= LARGE_SHARE:
        warn(f"{share:.0%} of the test users are new, and count only in each fold's by_history")


def rows_for_lists(named: Named, data: Source) -> Feedback:
    """The data in the form that the models need. A mismatch is refused before any is fitted."""
    for_ratings = any(model.ranks_by_rating for model in named.values())
    return as_ratings(data) if for_ratings else as_feedback(data)


def _ratings(named: Named, data: Source) -> Feedback:
    for name, model in named.items():
        if isinstance(model, ListModel):
            raise DataError(f"{name} predicts no ratings, as BiasedMF does: ", *_BY_LISTS)
    try:
        return as_ratings(data)
    except NoRatingsError as error:
        raise NoRatingsError(*error.parts, ", and ", *_BY_LISTS) from None


def named_models(models: Models) -> Named:
    named: dict[str, Any] = {}
    if isinstance(models, Mapping):
        for key, model in models.items():
            if (name := str(key)) in named:
                raise DataError(f"models has two named {name!r}: rename one")
            named[name] = require_model(model)
    else:
        for n, model in enumerate(cast(Any, [models] if is_single(models) else models), 1):
            name = repr(require_model(model)).removesuffix("()")
            named[f"{name} #{n}" if name in named else name] = model
    if not named:
        raise DataError("models is empty")
    return named


def cross_validate(
    model: RatingModel,
    ratings: Source,
    folds: int | None = None,
    seed: int = 0,
    *,
    by: By = "rating",
) -> CrossValidation:
    """Fit copies of a model on folds, which are shuffled unless `by` says otherwise.

    Args:
        model: A rating model, which is left unchanged.
        ratings: In any form that `fit` takes.
        folds, seed, by: As for `compare`.

    Returns:
        The mean errors, and those of each fold.

    Raises:
        DataError: The model predicts no ratings, or they are too few for the folds.
    """
    table = compare({"": require_rating_model(model)}, ratings, folds, seed, by=by)
    return cast(CrossValidation, table[""])
