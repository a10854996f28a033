"""The error of predicted ratings: on a test set, across folds, and between models."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from time import perf_counter
from typing import Any, cast

import numpy as np

from latentia.checks.memory import within_memory
from latentia.data.sequences import is_single
from latentia.data.sources import as_ratings
from latentia.data.table import Table
from latentia.errors import DataError
from latentia.evaluation.splits import k_folds
from latentia.kernels.arrays import Array
from latentia.models.arguments import Source
from latentia.models.base import Model, state
from latentia.models.rating import RatingModel, require_rating_model
from latentia.models.settings import thread_count, unfitted_copy
from latentia.training.validation import Evaluation, HeldOut, figure_columns, warn_of_unknown_ids


@within_memory
def evaluate(model: Model, test: Source) -> Evaluation:
    """Score every test rating, those of unknown users and items too.

    Args:
        model: A fitted model of ratings.
        test: Ratings that it was not trained on, in any form that `fit` takes.

    Returns:
        The errors of its clipped predictions, over all rows and over those with known ids, and how
        many rows had an unknown id or were trained on. A warning points out either kind.

    Raises:
        DataError: The model predicts no ratings, or the user and item columns are swapped.
    """
    fitted = state(require_rating_model(model))
    scale = fitted.rating_scale
    held_out = HeldOut(as_ratings(test), fitted.users, fitted.items)
    return held_out.measure(fitted.scorer, scale, thread_count(model))


@dataclass(frozen=True)
class CrossValidation(Table):
    """Means over the folds. As a table it has a row for each fold."""

    rmse: float
    mae: float
    rmse_std: float
    """The standard deviation of the folds' RMSE."""
    seconds: float
    """To fit and score one fold."""
    folds: tuple[Evaluation, ...]

    def columns(self) -> dict[str, Array]:
        return figure_columns([{"fold": n} | asdict(fold) for n, fold in enumerate(self.folds, 1)])


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Table):
    """Each model's `CrossValidation` by name, the lowest RMSE first. It prints as a table."""

    results: dict[str, CrossValidation]

    def __getitem__(self, name: str) -> CrossValidation:
        return self.results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def columns(self) -> dict[str, Array]:
        return {"model": np.array(list(self.results), object)} | {
            name: np.array([getattr(result, name) for result in self.results.values()])
            for name in ("rmse", "rmse_std", "mae", "seconds")
        }


@within_memory
def compare(
    models: Iterable[RatingModel] | Mapping[str, RatingModel],
    ratings: Source,
    folds: int = 5,
    seed: int = 0,
) -> Comparison:
    """Cross-validate several models on the same shuffled folds.

    Args:
        models: A sequence of models, or a dict that names them. Copies of them are fitted.
        ratings: In any form that `fit` takes.
        folds: How many parts the ratings are cut into. Each is the test set once.
        seed: Decides the folds.

    Returns:
        A table of the models, the best first, which can also be indexed by name.

    Raises:
        DataError: There are no models, one predicts no ratings, two share a name, or the ratings
            are too few for the folds.
    """
    named, data = _named(models), as_ratings(ratings)
    scores: dict[str, list[Evaluation]] = {name: [] for name in named}
    seconds, known = dict.fromkeys(named, 0.0), 0
    for train, test in k_folds(data, folds, seed):
        for name, model in named.items():
            started = perf_counter()
            fitted = state(unfitted_copy(model).fit(train))
            held_out = HeldOut(test, fitted.users, fitted.items, checked=False)
            result = held_out.measure(fitted.scorer, fitted.rating_scale, thread_count(model))
            scores[name].append(result)
            seconds[name] += perf_counter() - started
        known += len(held_out.known)
    warn_of_unknown_ids(len(data) - known, len(data))
    results = {}
    for name, each in scores.items():
        rmse, mae = np.array([(fold.rmse, fold.mae) for fold in each]).T
        means = float(rmse.mean()), float(mae.mean()), float(rmse.std(ddof=1))
        results[name] = CrossValidation(*means, seconds[name] / len(each), tuple(each))
    return Comparison(dict(sorted(results.items(), key=lambda entry: entry[1].rmse)))


def _named(models: Iterable[RatingModel] | Mapping[str, RatingModel]) -> dict[str, RatingModel]:
    named: dict[str, RatingModel] = {}
    if isinstance(models, Mapping):
        for key, model in models.items():
            if (name := str(key)) in named:
                raise DataError(f"models has two named {name!r}: rename one")
            named[name] = require_rating_model(model)
    else:
        for n, model in enumerate(cast(Any, [models] if is_single(models) else models), 1):
            name = repr(require_rating_model(model)).removesuffix("()")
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
        ratings, folds, seed: As for `compare`.

    Returns:
        The mean errors, and those of each fold.

    Raises:
        DataError: The model predicts no ratings, or they are too few for the folds.
    """
    return compare({"": model}, ratings, folds, seed)[""]
