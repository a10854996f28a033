"""The settings of gradient descent as the user gave them, and as a fit runs with them."""

from dataclasses import dataclass

from latentia import kernels
from latentia.checks.settings import Amounts, ByCount, Penalties
from latentia.training.sgd.defaults import LAST_RATE, SUMMED_DAMPING, SgdDefaults
from latentia.training.sgd.settings import (
    EpochSettings,
    ImplicitSettings,
    NeighborSettings,
    StepSettings,
)
from latentia.training.start import Adjustments


@dataclass
class SgdSettings(NeighborSettings, ImplicitSettings, StepSettings, EpochSettings):
    """The settings of any SGD model, as given. One that the model lacks is at its default."""

    seed: int = 0
    loss: str = "squared"


@dataclass(frozen=True)
class SgdConfig:
    """What a fit runs with. The settings that are never derived are in `given`."""

    given: SgdSettings
    defaults: SgdDefaults
    retry_scale: float
    """Multiplies the derived learning rates. It is below 1 after training has diverged."""
    adjustments: Adjustments
    offset: float
    error_cap: float
    summed_rate_scale: float
    """Multiplies the derived learning rate of a row that moves by a summed gradient."""
    full_fit_ratio: float
    """The sum of the learning rates of a fit from scratch, over that of this (warm) fit."""
    factors: int
    epochs: int
    learning_rate: float
    regularization: Penalties
    bias_learning_rate: float
    bias_regularization: Penalties
    implicit_learning_rate: float
    implicit_regularization: float
    neighbors: int
    neighbor_learning_rate: Amounts
    neighbor_regularization: Amounts
    decay: float | str
    init: str
    init_scale: float
    momentum: float

    @property
    def is_logistic(self) -> bool:
        return self.given.loss == "logistic"

    def is_summed(self, side: int) -> bool:
        """Whether the users or the items move by a gradient that is summed over their ratings."""
        return self.given.step in ("user", "batch")[side:]

    def by_count(self, penalties: Penalties, side: int) -> ByCount:
        """A penalty of the users or the items, as an epoch charges it."""
        penalty = penalties[side] if isinstance(penalties, tuple) else penalties
        if isinstance(penalty, ByCount):
            return penalty
        once = self.defaults.penalty_once or self.is_summed(side)
        return ByCount(0, penalty) if once else ByCount(penalty, 0)

    def decayed(self, rate: float, as_given: object, epoch: int) -> float:
        """A rate in some epoch. One that was given decays only if `decay` was given too."""
        if as_given is not None and self.given.decay is None:
            return rate
        if isinstance(self.decay, str):
            return rate * (1 - (1 - LAST_RATE) * epoch / max(self.epochs - 1, 1))
        return rate * self.decay**epoch

    def stopping_penalty(self, rate: float, as_given: object, epochs: int, side: int) -> ByCount:
        """What folding in adds to a penalty, so that it overfits no more than training did.

        Descent that stops after a total rate of `t` acts like a ridge penalty of `1 / t`.
        """
        if self.defaults.penalty_once and self.given.regularization is None:
            return ByCount(0, 0)  # A derived prior is strong enough to need no help.
        ratio = self.decayed(1, as_given, 1)
        if isinstance(self.decay, str) or ratio == 1:
            total = rate * epochs * (1 + self.decayed(1, as_given, epochs - 1)) / 2
        else:
            total = rate * (1 - ratio**epochs) / (1 - ratio)
        total *= self.full_fit_ratio
        scale = min(self.adjustments.penalty_scale, 1)
        penalty = scale * (1 - self.momentum) / total if total > 1e-30 else 0.0
        if self.is_summed(side) and self.given.learning_rate is None:
            return ByCount(1, SUMMED_DAMPING) * (penalty / self.summed_rate_scale)
        return ByCount(0, penalty)

    def rates(self, epoch: int) -> kernels.Rates:
        factor = self.decayed(self.learning_rate, self.given.learning_rate, epoch)
        bias = self.decayed(self.bias_learning_rate, self.given.bias_learning_rate, epoch)
        logistic = self.offset if self.is_logistic else None
        return kernels.Rates(factor, bias, self.error_cap, logistic, self.defaults.non_negative)
