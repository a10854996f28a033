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
from latentia.errors import Argument, DataError
from latentia.evaluation.accuracy import timed_rmse
from latentia.evaluation.ranking import evaluate_ranking
from latentia.evaluation.results import Comparison, CrossValidation, RankingValidation
from latentia.evaluation.splits import k_folds
from latentia.lifecycle.arguments import Source
from latentia.lifecycle.settings import thread_count, unfitted_copy
from latentia.models.base.list_model import ListModel
from latentia.models.base.model import Model, require_model
from latentia.models.base.rating_model import RatingModel, require_rating_model
from latentia.models.base.serving import state
from latentia.models.popular import Popular
from latentia.training.trials.validation import HeldOut, warn_of_unknown_ids

Models = Iterable[Model] | Mapping[str, Model]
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
) -> Comparison:
    """Fit several models on the same rows, and score them on the same other rows.

    Args:
        models: A sequence of models, or a dict that names them. Copies of them are fitted.
        data: In any form that `fit` takes.
        folds: How many shuffled parts the rows are cut into, by default 5. Each is tested once.
        seed: Decides the folds.
        test: Rows to score in place of folds, such as the latest. All of `data` is then fitted.
        ranking: Whether to score lists, as `evaluate_ranking` does, and not predicted ratings.
            `Popular` is then always among the models.
        n: The length of those lists, by default 10.

    Returns:
        A table of the models, the best first, which can also be indexed by name and plotted.

    Raises:
        DataError: There are no models, two share a name, one cannot be scored in this way, or the
            rows are too few for the folds.
    """
    named = _named(models)
    if test is not None and folds is not None:
        raise DataError(Argument("folds"), " has no effect with ", Argument("test="))
    if not flag("ranking", ranking) and n is not None:
        raise DataError(Argument("n"), " has no effect without ", Argument("ranking=True"))
    length = whole_number("n", 10 if n is None else n, 1, MAX_LIST)
    rows = _rows(named, data, ranking)
    if ranking and not any(isinstance(model, Popular) for model in named.values()):
        named["Popular, for comparison" if "Popular" in named else "Popular"] = Popular()
    parts = k_folds(rows, 5 if folds is None else folds, seed) if test is None else [(rows, test)]
    scores: dict[str, list[Any]] = {name: [] for name in named}
    seconds, unknown = dict.fromkeys(named, 0.0), 0
    for train, held in parts:
        for name, model in named.items():
            started, copy = perf_counter(), unfitted_copy(model).fit(train)
            if ranking:
                scores[name].append(evaluate_ranking(copy, held, length))
                seconds[name] += perf_counter() - started
                continue
            fitted, ratings, threads = state(copy), as_ratings(held), thread_count(model)
            # Folds need no checks, and share one warning below.
            fold = HeldOut(ratings, fitted.users, fitted.items, checked=test is not None)
            result = fold.measure(fitted.scorer, fitted.rating_scale, threads)
            seconds[name] += perf_counter() - started  # Models are compared without times.
            scores[name].append(
                replace(result, timed_rmse=timed_rmse(fitted, ratings, fold, threads))
            )
        if not ranking and test is None:
            unknown += len(fold.users) - len(fold.known)
    warn_of_unknown_ids(unknown, len(rows))
    kind = RankingValidation if ranking else CrossValidation
    results = {name: kind.of(each, seconds[name] / len(each)) for name, each in scores.items()}
    best_first = sorted(named, key=lambda name: results[name][kind.metrics[0]], reverse=ranking)
    return Comparison({name: results[name] for name in best_first})


def _rows(named: Mapping[str, Model], data: Source, ranking: bool) -> Feedback:
    """The data in the form that the models need. A mismatch is refused before any is fitted."""
    if ranking:
        for_ratings = any(model.ranks_by_rating for model in named.values())
        return as_ratings(data) if for_ratings else as_feedback(data)
    for name, model in named.items():
        if isinstance(model, ListModel):
            raise DataError(f"{name} predicts no ratings, as BiasedMF does: ", *_BY_LISTS)
    try:
        return as_ratings(data)
    except NoRatingsError as error:
        raise NoRatingsError(*error.parts, ", and ", *_BY_LISTS) from None


def _named(models: Models) -> dict[str, RatingModel | ListModel]:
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
    model: RatingModel, ratings: Source, folds: int = 5, seed: int = 0
) -> CrossValidation:
    """Fit copies of a model on shuffled folds.

    Args:
        model: It is not changed.
        ratings: In any form that `fit` takes.
        folds, seed: As for `compare`.

    Returns:
        The mean errors, and those of each fold.

    Raises:
        DataError: The model predicts no ratings, or they are too few for the folds.
    """
    result: CrossValidation = compare({"": require_rating_model(model)}, ratings, folds, seed)[""]
    return result
