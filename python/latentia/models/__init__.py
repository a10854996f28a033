"""The models. Files, the command line and the contract tests take in every one that is listed."""

from latentia.models.base.list_model import ListModel
from latentia.models.base.rating_model import RatingModel
from latentia.models.baseline import Baseline
from latentia.models.bayesian import BayesianMF
from latentia.models.ease import EASE
from latentia.models.factorization import NMF, PMF, BasicMF, BiasedMF, RegularizedMF
from latentia.models.implicit_mf import ImplicitMF
from latentia.models.knn import ItemKNN, UserKNN
from latentia.models.koren import IntegratedModel, NeighborhoodModel, SVDpp
from latentia.models.popular import Popular
from latentia.models.recommender import Recommender

__all__ = [  # noqa: RUF022
    "Baseline",
    "BasicMF",
    "RegularizedMF",
    "BiasedMF",
    "SVDpp",
    "PMF",
    "NMF",
    "BayesianMF",
    "UserKNN",
    "ItemKNN",
    "NeighborhoodModel",
    "IntegratedModel",
    "ImplicitMF",
    "EASE",
    "Popular",
    "Recommender",
]

MODELS: dict[str, type[RatingModel | ListModel]] = {name: globals()[name] for name in __all__}
