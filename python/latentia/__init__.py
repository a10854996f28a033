"""Recommendations and matrix factorization, from ratings, clicks or purchases."""

from importlib import import_module

from latentia import datasets, models
from latentia.checks.settings import ByCount
from latentia.completion import complete
from latentia.data.interactions import Interactions
from latentia.data.ratings import Ratings
from latentia.errors import (
    DataError,
    DataWarning,
    DivergenceError,
    LatentiaError,
    ModelFileError,
    NotFittedError,
)
from latentia.evaluation.accuracy import evaluate
from latentia.evaluation.backtest import backtest
from latentia.evaluation.comparison import compare, cross_validate
from latentia.evaluation.metrics import mae, mse, rmse
from latentia.evaluation.next_items import evaluate_next
from latentia.evaluation.ranking import evaluate_ranking
from latentia.evaluation.splits import train_test_split
from latentia.io.readers.feature_files import read_features
from latentia.io.readers.files import read_interactions, read_ratings
from latentia.kernels import VERSION as __version__
from latentia.loading import load
from latentia.models import *  # noqa: F403
from latentia.models.base.list_model import ListModel
from latentia.models.base.model import Model
from latentia.models.base.rating_model import RatingModel
from latentia.scoring.results import Recommendations
from latentia.training.history import History

__all__ = [
    "ByCount",
    "DataError",
    "DataWarning",
    "DivergenceError",
    "History",
    "Interactions",
    "LatentiaError",
    "ListModel",
    "Model",
    "ModelFileError",
    "NotFittedError",
    "RatingModel",
    "Ratings",
    "Recommendations",
    "__version__",
    "backtest",
    "compare",
    "complete",
    "cross_validate",
    "datasets",
    "evaluate",
    "evaluate_next",
    "evaluate_ranking",
    "load",
    "mae",
    "mse",
    "read_features",
    "read_interactions",
    "read_ratings",
    "rmse",
    "train_test_split",
]
__all__ += models.__all__


def __getattr__(name: str) -> object:
    if name == "distributed":  # It imports Dask, which is slow and optional.
        return import_module("latentia.distributed")
    raise AttributeError(f"module 'latentia' has no attribute {name!r}")
