"""The error of predicted ratings: on a test set, across folds, and between models."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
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
from latentia.models.base import Model
from latentia.models.rating import RatingModel, errors_on, require_rating_model
from latentia.models.settings import unfitted_copy
from latentia.training.validation import Evaluation


@within_memory
def evaluate(model: Model, test: Source) -> Evaluation:
    """Score every test rating, those of unknown users and items too.

    Args:
        model: A fitted model of ratings.
        test: Ratings that it was not trained on, in any form that `fit` takes.

    Returns:
        The errors of its clipped predictions, and how many rows had an unknown id.

    Raises:
        DataError: Nearly all users or items are unknown to the model.
    """
    return errors_on(require_rating_model(model), as_ratings(test))


@dataclass(frozen=True)
class CrossValidation:
    """Means over the folds."""

    rmse: float
    mae: float
    rmse_std: float
    """The standard deviation of the folds' RMSE."""
    seconds: float
    """To fit and score one fold."""
    folds: tuple[Evaluation, ...]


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
        DataError: There are no models, or the ratings are too few for the folds.
    """
    if isinstance(models, Mapping):
        named = {str(name): require_rating_model(model) for name, model in models.items()}
    else:
        named = {}
        for n, model in enumerate(cast(Any, [models] if is_single(models) else models), 1):
            name = repr(require_rating_model(model)).removesuffix("()")
            named[f"{name} #{n}" if name in named else name] = model
    if not named:
        raise DataError("models is empty")
    scores: dict[str, list[Evaluation]] = {name: [] for name in named}
    seconds = dict.fromkeys(named, 0.0)
    for train, test in k_folds(as_ratings(ratings), folds, seed):
        for name, model in named.items():
            started = perf_counter()
            scores[name].append(evaluate(unfitted_copy(model).fit(train), test))
            seconds[name] += perf_counter() - started
    results = {}
    for name, each in scores.items():
        rmse, mae = np.array([(fold.rmse, fold.mae) for fold in each]).T
        means = float(rmse.mean()), float(mae.mean()), float(rmse.std(ddof=1))
        results[name] = CrossValidation(*means, seconds[name] / len(each), tuple(each))
    return Comparison(dict(sorted(results.items(), key=lambda entry: entry[1].rmse)))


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
        DataError: The ratings are too few for the folds.
    """
    return compare({"": model}, ratings, folds, seed)[""]
