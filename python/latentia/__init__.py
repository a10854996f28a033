"""Matrix factorization for ratings: predict the missing ones, and recommend items."""

from importlib import import_module

from latentia import datasets
from latentia.checks.settings import ByCount
from latentia.completion import complete
from latentia.data.ratings import Ratings
from latentia.errors import (
    DataError,
    DataWarning,
    DivergenceError,
    LatentiaError,
    ModelFileError,
    NotFittedError,
)
from latentia.evaluation.accuracy import compare, cross_validate, evaluate
from latentia.evaluation.ranking import evaluate_ranking
from latentia.evaluation.splits import train_test_split
from latentia.history import History
from latentia.io.files import read_ratings
from latentia.kernels import VERSION as __version__
from latentia.metrics import mae, mse, rmse
from latentia.models.base import Model
from latentia.models.baseline import Baseline
from latentia.models.bayesian import BayesianMF
from latentia.models.factorization import PMF, BasicMF, BiasedMF, RegularizedMF, SVDpp
from latentia.models.knn import ItemKNN, UserKNN
from latentia.models.koren import IntegratedModel, NeighborhoodModel
from latentia.models.loading import load
from latentia.serving.results import Recommendations

__all__ = [
    "PMF",
    "Baseline",
    "BasicMF",
    "BayesianMF",
    "BiasedMF",
    "ByCount",
    "DataError",
    "DataWarning",
    "DivergenceError",
    "History",
    "IntegratedModel",
    "ItemKNN",
    "LatentiaError",
    "Model",
    "ModelFileError",
    "NeighborhoodModel",
    "NotFittedError",
    "Ratings",
    "Recommendations",
    "RegularizedMF",
    "SVDpp",
    "UserKNN",
    "__version__",
    "compare",
    "complete",
    "cross_validate",
    "datasets",
    "evaluate",
    "evaluate_ranking",
    "load",
    "mae",
    "mse",
    "read_ratings",
    "rmse",
    "train_test_split",
]


def __getattr__(name: str) -> object:
    if name == "distributed":  # It imports Dask, which is slow and optional.
        return import_module("latentia.distributed")
    raise AttributeError(f"module 'latentia' has no attribute {name!r}")
