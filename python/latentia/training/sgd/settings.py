"""The settings of gradient descent, in groups. A model inherits those of the terms that it has.

None means that the setting is derived from the data. The models' docstrings describe each one.
"""

from dataclasses import dataclass

from latentia.checks import settings as checks
from latentia.checks.arguments import flag
from latentia.checks.settings import Amounts, Penalties, setting
from latentia.scoring.defaults import SHRINKAGE
from latentia.training.baseline import DAMPING


@dataclass(kw_only=True, eq=False, repr=False)
class EpochSettings:
    epochs: int | None = setting(checks.epochs)
    learning_rate: float | None = setting(checks.amount)
    decay: float | str | None = setting(checks.decay)
    tol: float | None = setting(checks.amount)
    patience: int | None = setting(checks.epochs)
    hogwild: bool = setting(flag, False)


@dataclass(kw_only=True, eq=False, repr=False)
class FactorSettings:
    factors: int | None = setting(checks.factors)
    init: str | None = setting(checks.init)
    init_scale: float | None = setting(checks.amount)


@dataclass(kw_only=True, eq=False, repr=False)
class StepSettings:
    step: str = setting(checks.step, "rating")
    momentum: float | None = setting(checks.momentum)


@dataclass(kw_only=True, eq=False, repr=False)
class PenaltySettings:
    regularization: Penalties | None = setting(checks.penalties)


@dataclass(kw_only=True, eq=False, repr=False)
class BiasSettings(PenaltySettings):
    bias_learning_rate: float | None = setting(checks.amount)
    bias_regularization: Penalties | None = setting(checks.penalties)


@dataclass(kw_only=True, eq=False, repr=False)
class ImplicitSettings(BiasSettings, FactorSettings):
    implicit_learning_rate: float | None = setting(checks.amount)
    implicit_regularization: float | None = setting(checks.amount)


@dataclass(kw_only=True, eq=False, repr=False)
class NeighborSettings(BiasSettings):
    neighbors: int | None = setting(checks.neighbors)
    neighbor_learning_rate: Amounts | None = setting(checks.amounts)
    neighbor_regularization: Amounts | None = setting(checks.amounts)
    similarity: str = setting(checks.similarity, "baseline")
    shrinkage: float = setting(checks.amount, SHRINKAGE)
    baseline_damping: Amounts = setting(checks.amounts, DAMPING)
