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
from latentia.metrics import Evaluation
from latentia.models.base import Model, require_model


@within_memory
def evaluate(model: Model, test: Any) -> Evaluation:
    """Score every test rating, those of unknown users and items too.

    If nearly all users or items are unknown, the test set is refused.
    """
    return require_model(model)._evaluate(as_ratings(test))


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
    models: Iterable[Model] | Mapping[str, Model], ratings: Any, folds: int = 5, seed: int = 0
) -> Comparison:
    """Cross-validate several models on the same shuffled folds. The models are not changed."""
    if isinstance(models, Mapping):
        named = {str(name): require_model(model) for name, model in models.items()}
    else:
        named = {}
        for n, model in enumerate(cast(Any, [models] if is_single(models) else models), 1):
            name = repr(require_model(model)).removesuffix("()")
            named[f"{name} #{n}" if name in named else name] = model
    if not named:
        raise DataError("models is empty")
    scores: dict[str, list[Evaluation]] = {name: [] for name in named}
    seconds = dict.fromkeys(named, 0.0)
    for train, test in k_folds(as_ratings(ratings), folds, seed):
        for name, model in named.items():
            started = perf_counter()
            scores[name].append(evaluate(model._unfitted().fit(train), test))
            seconds[name] += perf_counter() - started
    results = {}
    for name, each in scores.items():
        rmse, mae = np.array([(fold.rmse, fold.mae) for fold in each]).T
        means = float(rmse.mean()), float(mae.mean()), float(rmse.std(ddof=1))
        results[name] = CrossValidation(*means, seconds[name] / len(each), tuple(each))
    return Comparison(dict(sorted(results.items(), key=lambda entry: entry[1].rmse)))


def cross_validate(model: Model, ratings: Any, folds: int = 5, seed: int = 0) -> CrossValidation:
    """Fit copies of a model on shuffled folds. The model is not changed."""
    return compare({"": model}, ratings, folds, seed)[""]
