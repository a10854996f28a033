"""The settings of gradient descent: a model's constants, as given, and as a fit runs with them."""

from dataclasses import dataclass

from latentia import kernels
from latentia.checks.settings import Amounts, ByCount, Penalties
from latentia.scoring.defaults import SHRINKAGE
from latentia.training.baseline import DAMPING
from latentia.training.start import Tuning

_LAST_RATE = 0.05
"""The share of the first rate that a linear decay ends on."""


@dataclass(frozen=True)
class SgdDefaults:
    """Which parameters a model has, and its constants. A count or a rate of zero means none."""

    centred: bool = True
    """Whether the mean is part of the prediction."""
    penalty_once: bool = False
    """Whether `regularization` is charged once for each vector, not for each rating."""
    non_negative: bool = False
    """Whether a factor that a step takes below zero is set to zero."""
    thin_rows: float = 0.0
    """With a derived penalty, the average row counts in each row as so many ratings."""
    factors: int = 64
    epochs: int = 30
    rate: float = 0.03
    penalty: ByCount | None = ByCount(0.04, 3)
    init: str = "normal"
    init_scale: float = 0.02
    bias_rate: float = 0.0
    bias_penalty: ByCount = ByCount(0, 3)
    implicit_rate: float = 0.0
    implicit_penalty: float = 0.005
    neighbors: int = 0
    neighbor_rates: tuple[float, float] = (0, 0)
    neighbor_penalties: tuple[float, float] = (0, 0)
    summed_epochs: int = 90
    """For steps by a summed gradient."""


BIASED_MF = SgdDefaults(bias_rate=0.03)


@dataclass(frozen=True)
class SgdSettings:
    """As the user gave them. None is to be derived, or is a setting that the model lacks."""

    seed: int = 0
    loss: str = "squared"
    factors: int | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    regularization: Penalties | None = None
    bias_learning_rate: float | None = None
    bias_regularization: Penalties | None = None
    implicit_learning_rate: float | None = None
    implicit_regularization: float | None = None
    neighbors: int | None = None
    neighbor_learning_rate: Amounts | None = None
    neighbor_regularization: Amounts | None = None
    similarity: str = "baseline"
    shrinkage: float = SHRINKAGE
    baseline_damping: Amounts = DAMPING
    decay: float | str | None = None
    init: str | None = None
    init_scale: float | None = None
    step: str = "rating"
    momentum: float | None = None
    tol: float | None = None
    patience: int | None = None
    hogwild: bool = False


@dataclass(frozen=True)
class SgdConfig:
    """What a fit runs with. The settings that are never derived are in `given`."""

    given: SgdSettings
    defaults: SgdDefaults
    pace: float
    """The share of the derived rates that this attempt takes."""
    tuning: Tuning
    offset: float
    error_cap: float
    summed_pace: float
    """Over `n + 10`, it multiplies a derived rate for a row that moves by a summed gradient."""
    earlier_work: float
    """The total rate of a fit from scratch over that of this one, which may go on from another."""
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
            return rate * (1 - (1 - _LAST_RATE) * epoch / max(self.epochs - 1, 1))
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
        total *= self.earlier_work
        strength = min(self.tuning.strength, 1)
        penalty = strength * (1 - self.momentum) / total if total > 1e-30 else 0.0
        if self.is_summed(side) and self.given.learning_rate is None:
            return ByCount(1, 10) * (penalty / self.summed_pace)
        return ByCount(0, penalty)

    def rates(self, epoch: int) -> kernels.Rates:
        factor = self.decayed(self.learning_rate, self.given.learning_rate, epoch)
        bias = self.decayed(self.bias_learning_rate, self.given.bias_learning_rate, epoch)
        logistic = self.offset if self.is_logistic else None
        return kernels.Rates(factor, bias, self.error_cap, logistic, self.defaults.non_negative)
