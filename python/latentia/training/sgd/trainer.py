"""What all trainers by gradient descent share: the tables of parameters, and how they start."""

from abc import ABC, abstractmethod
from math import copysign, hypot, sqrt

import numpy as np

from latentia import kernels
from latentia.checks.memory import require_memory
from latentia.checks.settings import ByCount
from latentia.data.histories import ITEMS, USERS
from latentia.kernels.arrays import Codes, Floats
from latentia.scoring.factors import Factors
from latentia.scoring.fold_in.logistic import LogisticFactors, LogisticPrior
from latentia.scoring.fold_in.non_negative import NonNegativePrior
from latentia.scoring.fold_in.priors import RidgePrior
from latentia.scoring.rows import FactorRows
from latentia.scoring.scorer import Scorer
from latentia.scoring.sum import factors_of
from latentia.training.baseline import ROUGH_EPOCHS, fit_baseline
from latentia.training.data import TrainingData
from latentia.training.loop import Totals
from latentia.training.sgd import defaults as tuned
from latentia.training.sgd.config import SgdConfig
from latentia.training.start import faded, overlay


class SgdTrainer(ABC):
    """A table has a row for each user or item. Only the kernels know what a row looks like."""

    def __init__(self, data: TrainingData, config: SgdConfig) -> None:
        self.data, self.config, self.epochs = data, config, config.epochs
        self.done = 0
        """The number of epochs that have run."""
        self.random = np.random.default_rng(config.given.seed)
        size = 12 * sum(data.sizes) * (8 + config.factors)
        require_memory(size, f"a fit with {config.factors} factors")
        damping = config.adjustments.damping
        self.earlier: Factors | None = None
        """The model that a warm start continues from."""
        if start := data.start:
            earlier = start.factors(factors_of(start.scorer), data.everything, data.threads)
            share = min(tuned.FADING / config.full_fit_ratio, tuned.MOST_FADING)
            self.earlier = faded(
                earlier, share * min(config.adjustments.penalty_scale, 1), data.threads
            )
        self.first_biases = self.earlier or (
            fit_baseline(data, damping, ROUGH_EPOCHS) if damping else None
        )
        self.prepare()

    @abstractmethod
    def epoch(self, number: int) -> Totals: ...

    def prepare(self) -> None:
        """Make the tables, and whatever else epochs need."""
        self.users, self.items = self.table(USERS), self.table(ITEMS)

    def table(self, side: int, order: Codes | slice = slice(None)) -> Floats:
        """The initial table of the users or the items, with their rows in this order."""
        config, counts = self.config, np.maximum(self.data.histories.counts(side)[order], 1)
        # Penalties and the rates of summed gradients go by the sum of a row's weights.
        sums = self.data.histories.weight_sums(side)[order]
        sums = np.where(sums > 0, sums, 1)
        derived, summed = config.given.learning_rate is None, config.is_summed(side)
        ones = np.ones(len(counts), np.float32)
        charges = ones if summed else counts.astype(np.float32)
        rate_scales = ones
        if summed and derived:
            rate_scales = (config.summed_rate_scale / (sums + tuned.SUMMED_DAMPING)).astype(
                np.float32
            )

        def for_each_step(penalty: ByCount, rate: float) -> Floats:
            each = (penalty.constant * sums + penalty.inverse) / charges
            # A step may take a row to zero, and never past it.
            if (derived or self.data.weights is not None) and rate:
                each = np.minimum(each, 1 / (rate * rate_scales.astype(np.float64)))
            return np.asarray(each, np.float32)

        for_factors, for_biases = self._penalties(side)
        penalties = for_each_step(for_factors, config.learning_rate)
        bias_penalties = for_each_step(for_biases, config.bias_learning_rate)
        table = kernels.new_table(config.factors, penalties, bias_penalties, charges, rate_scales)
        biases, factors = kernels.table_parameters(table, config.factors)
        if self.first_biases:
            biases[:] = self.first_biases.sides(side)[0].biases[order]
        if config.factors:
            self._initialize(side, factors)
            if self.earlier:
                overlay(factors, self.earlier.sides(side)[0].factors[order])
            if config.defaults.non_negative:
                np.abs(factors, out=factors)
        return table

    def _penalties(self, side: int) -> tuple[ByCount, ByCount]:
        config = self.config
        for_factors = config.by_count(config.regularization, side)
        return for_factors, config.by_count(config.bias_regularization, side)

    def _initialize(self, side: int, factors: Floats) -> None:
        init, scale, width = self.config.init, self.config.init_scale, self.config.factors
        if init in ("normal", "biases"):
            key = int(self.random.integers(2**63))
            kernels.fill_normal(factors, scale, key, self.data.threads)
            if init == "biases" and side < width:
                # Start this factor at a constant, so that the other side's acts as a bias.
                factors[:, side] += tuned.BIAS_FACTOR * sqrt(self.data.rating_std)
            return
        noise = self.random.random(factors.shape, np.float32)
        if init == "uniform":
            factors[:] = noise * scale
        else:
            left = self.data.mean - self.config.offset
            constant = copysign(sqrt(abs(left) / width), left if side == ITEMS else 1)
            factors[:] = constant + (2 * noise - 1) * scale

    def penalty(self) -> float:
        """End the epoch, and return the penalty term of the loss."""
        threads, self.done = self.data.threads, self.done + 1
        return kernels.settle(self.users, threads) + kernels.settle(self.items, threads)

    def rows(self, side: int, positions: Codes | None = None) -> FactorRows:
        """A copy of one side. `positions` has each code's row of the table, if they differ."""
        config, data, defaults = self.config, self.data, self.config.defaults
        table = (self.users, self.items)[side]
        positions = np.arange(len(table), dtype=np.uint32) if positions is None else positions
        biases, factors = kernels.table_rows(table, config.factors, positions, data.threads)
        for_factors, for_biases = self._penalties(side)
        given, ran = config.given, (self.done, side)
        for_factors += config.stopping_penalty(config.learning_rate, given.learning_rate, *ran)
        # With a tuned damping, biases start at their optimum, so early stopping is no penalty.
        if not config.adjustments.damping:
            for_biases += config.stopping_penalty(
                config.bias_learning_rate, given.bias_learning_rate, *ran
            )
        kind = LogisticPrior if config.is_logistic else RidgePrior
        prior = (NonNegativePrior if defaults.non_negative else kind)(
            for_factors,
            for_biases if defaults.bias_rate else None,
            hypot(0 if defaults.centred else data.mean, data.rating_std),
        )
        # Without biases, factors of zero would lose what all rows have in common.
        cold_start = np.zeros(config.factors) if defaults.bias_rate else factors.mean(0, np.float64)
        if given.regularization is None and defaults.mean_row_weight:
            # A penalty pulls toward zero, which does not hold back a row with one high rating.
            scale = min(config.adjustments.penalty_scale, 1)
            weight = defaults.mean_row_weight * scale**2 / config.full_fit_ratio
            counts = data.histories.weight_sums(side)
            shares = weight / (weight + counts) * (1 - counts / tuned.UNSHRUNK_FROM).clip(0)
            factors += shares[:, None] * (cold_start - factors)
        return FactorRows.of(biases, factors, cold_start.astype(np.float32), prior)

    def factor_scorer(self, users: FactorRows, items: FactorRows) -> Factors:
        histories, offset = self.data.everything, self.config.offset
        if self.config.is_logistic:
            return LogisticFactors(histories, users, items, offset, offset)
        return Factors(histories, users, items, offset, self.data.mean)

    def scorer(self) -> Scorer:
        return self.factor_scorer(self.rows(USERS), self.rows(ITEMS))
