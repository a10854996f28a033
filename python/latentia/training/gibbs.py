"""Runs the Gibbs sampler of `BayesianMF`, in memory that does not grow with the chain's length."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from latentia import kernels
from latentia.checks.memory import require_memory
from latentia.data.histories import ITEMS, USERS
from latentia.scoring.factors import Factors
from latentia.training.baseline import fit_baseline
from latentia.training.data import TrainingData
from latentia.training.loop import Totals
from latentia.training.posterior import Stretch, posterior_mean

_STRETCHES = 4
_BURN_IN = 6
"""Sweeps. The start is near enough that dropping more only loses samples."""
_UNSETTLED = 1.5
"""A stretch whose noise has this many times the variance of the last one's is dropped."""
_GRID = 4096


@dataclass(frozen=True)
class GibbsConfig:
    factors: int
    epochs: int
    seed: int


class GibbsTrainer:
    def __init__(self, data: TrainingData, config: GibbsConfig) -> None:
        self.data, self.epochs, factors = data, config.epochs, config.factors
        stacked = _STRETCHES * (factors + 1)
        size = 24 * sum(data.sizes) * stacked + 100 * stacked**2
        require_memory(size, f"a fit with {factors} factors")
        # The chain is chaotic. On a grid, ratings on another scale give the very same input.
        values = np.rint((data.by_user.values - data.mean) * (_GRID / data.rating_std)) / _GRID
        histories = data.histories._replace(by_user=data.by_user.holding(values))
        standard = replace(data, histories=histories, mean=0, deviation=1)
        # The priors follow the rows slowly, so biases of the right size save many sweeps.
        baseline, self.by_item = fit_baseline(standard), standard.by_item()
        start = baseline.users.biases, baseline.items.biases
        self.sampler = kernels.GibbsSampler(
            standard.by_user, self.by_item, factors, *start, config.seed, data.threads
        )
        self.stretches: list[list[Stretch]] = []
        self.noise_variances: list[list[float]] = []

    def _sample(self) -> list[Stretch]:
        parts = self.sampler.rows, self.sampler.implicit, self.sampler.covariance
        return [Stretch(parts[0](side), parts[1](side), parts[2](side)) for side in (USERS, ITEMS)]

    def epoch(self, number: int) -> Totals:
        squared, absolute = self.sampler.sweep()
        dropped = min(_BURN_IN, self.epochs // 3)
        if number >= dropped:
            stretches = min(_STRETCHES, self.epochs - dropped)
            if (number - dropped) * stretches // (self.epochs - dropped) == len(self.stretches):
                self.stretches.append(self._sample())
                self.noise_variances.append([])
            else:
                for stretch, sample in zip(self.stretches[-1], self._sample(), strict=True):
                    stretch.add(sample)
            self.noise_variances[-1].append(1 / self.sampler.alpha)
        return squared * self.data.rating_std**2, absolute * self.data.rating_std, 0.0

    def scorer(self) -> Factors:
        """From the stretches since the chain found the structure."""
        sample = self._sample()
        variances = np.array(
            [sum(each) / len(each) for each in self.noise_variances] or [1 / self.sampler.alpha]
        )
        kept = variances <= _UNSETTLED * variances[-1]
        stretches = list(compress(self.stretches or [sample], kept))
        noise_variance = float(variances[kept].mean())
        return posterior_mean(self.data, self.by_item, stretches, sample, noise_variance)
