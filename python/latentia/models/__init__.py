"""The models. `Model` is the contract that they share."""

from latentia.models.base import Model
from latentia.models.baseline import Baseline
from latentia.models.bayesian import BayesianMF
from latentia.models.factorization import PMF, BasicMF, BiasedMF, RegularizedMF, SVDpp
from latentia.models.knn import ItemKNN, UserKNN
from latentia.models.koren import IntegratedModel, NeighborhoodModel

MODELS: dict[str, type[Model]] = {
    model.__name__: model
    for model in (
        Baseline,
        BasicMF,
        RegularizedMF,
        BiasedMF,
        SVDpp,
        PMF,
        BayesianMF,
        UserKNN,
        ItemKNN,
        NeighborhoodModel,
        IntegratedModel,
    )
}
