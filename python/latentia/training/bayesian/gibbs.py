"""Runs the Gibbs sampler of `BayesianMF`, in memory that does not grow with the chain's length."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from latentia import kernels
from latentia.checks.memory import require_memory
from latentia.data.histories import ITEMS, USERS
from latentia.kernels.arrays import Doubles, Floats
from latentia.scoring.factors import Factors
from latentia.scoring.fold_in.priors import LearnedPrior, row_variances
from latentia.scoring.rows import FactorRows
from latentia.training.bayesian import defaults, posterior
from latentia.training.bayesian.posterior import Average, SideParameters
from latentia.training.bayesian.standardization import standardized
from latentia.training.data import TrainingData
from latentia.training.loop import Totals

_SIDES = USERS, ITEMS


@dataclass
class _Window:
    """The means over some consecutive samples."""

    sides: list[SideParameters]
    noise: Doubles
    """The variance of the noise, and then what each user and each item multiplies it by."""
    count: int = 1

    def add(self, sample: "_Window") -> None:
        self.count += 1
        self.noise += (sample.noise - self.noise) / self.count
        for side, new in zip(self.sides, sample.sides, strict=True):
            side.add_to_mean(new, 1 / self.count)


@dataclass(frozen=True)
class _Kept:
    """All the windows so far."""

    averages: list[Average]
    noise: Doubles | float
    """The weighted sum of the windows' `noise`."""

    def plus(self, window: _Window, weight: float) -> "_Kept":
        averages = [*self.averages, Average(window.sides, weight)]
        return _Kept(averages, self.noise + weight * window.noise)


class GibbsTrainer:
    def __init__(self, data: TrainingData, config: defaults.GibbsConfig) -> None:
        self.data, self.epochs, self.factors = data, config.epochs, config.factors
        stacked = (defaults.WORKING_RANK + defaults.PENDING_WINDOWS) * (self.factors + 1)
        size = 24 * sum(data.sizes) * stacked + 100 * stacked**2
        require_memory(size, f"a fit with {self.factors} factors")
        start = standardized(data)
        self.unit, self.ratings, self.offsets = start.unit, start.ratings, start.offsets
        weights = data.weights, data.weights_by_item()
        self.sampler = kernels.GibbsSampler(
            *start.ratings, self.factors, *start.biases, config.seed, data.threads, weights
        )
        self.least_noise, self.sweeps = start.least_noise, 0
        if self.least_noise >= defaults.COARSE_ROUNDING:
            self.sampler.fix_weights()
        self.tempering = data.count / (data.count + defaults.TEMPERING * sum(data.sizes))
        self.counts = [data.histories.counts(side) for side in _SIDES]
        self.kept = _Kept([], 0.0)
        self.window: _Window | None = None
        self.earlier = None
        """A mean to add to. The chain starts afresh, since at a mean its priors would collapse."""
        if data.start:
            old = cast(Factors, data.start.scorer)
            self.earlier = self._as_window(data.start.factors(old, data.histories, data.threads))

    def _units(self, width: int) -> Doubles:
        """What a row's bias and factors are multiplied by, to be in the ratings' unit."""
        return np.where(np.arange(width) > 0, self.unit**0.5, self.unit)

    def _as_window(self, model: Factors) -> _Window:
        """The inverse of `scorer`."""
        units, sides, noise = self._units(1 + len(model.users.cold_start)), [], []
        for side in _SIDES:
            own, other = model.sides(side)
            prior = cast(LearnedPrior, own.solver)
            rows = np.column_stack((own.biases, own.factors)) / units
            implicit, root = cast(Floats, other.implicit) / units, prior.root / units[:, None]
            covariance = kernels.product(root, root.T)
            sides.append(
                SideParameters(rows.astype(np.float32), implicit.astype(np.float32), covariance)
            )
            noise.append(1 / prior.weights(own.size))
        return _Window(sides, np.concatenate([[(prior.noise_std / self.unit) ** 2], *noise]))

    def _sample(self) -> _Window:
        sampler = self.sampler
        sides = [
            SideParameters(sampler.rows(s), sampler.implicit(s), sampler.covariance(s))
            for s in _SIDES
        ]
        for side, offsets in zip(sides, self.offsets, strict=True):
            side.rows[:, 0] += offsets
            side.covariance[0, 0] += offsets.var()
        precisions = np.concatenate(
            [[sampler.alpha / self.tempering], *map(sampler.weights, _SIDES)]
        )
        return _Window(sides, 1 / precisions)

    def _noise(self, noise: Doubles) -> tuple[float, list[Doubles]]:
        """The variance for two unknown ids, and what each user and each item multiplies it by."""
        sides = np.split(noise[1:], [len(self.counts[USERS])])
        variance = noise[0] * sides[USERS].mean() * sides[ITEMS].mean()
        return float(variance), [side / side.mean() for side in sides]

    def _spectrum(self, sides: list[SideParameters], side: int) -> Doubles:
        root, other = posterior.square_root(sides[side].covariance), 1 - side
        return posterior.spectrum(root, sides[other].rows, self.counts[other], self.data.threads)

    def _kept_with(self, window: _Window) -> _Kept:
        expected = variance = self._noise(window.noise)[0]
        for side in _SIDES:
            counts = self.data.histories.weight_sums(side)
            left = row_variances(self._spectrum(window.sides, side), variance, counts)
            expected += float(np.average(left, weights=counts))
        ramp = min(max(self.sweeps, 1), defaults.RAMP_UP)
        return self.kept.plus(window, window.count * ramp * expected**-defaults.WEIGHT_POWER)

    def _merged(self, kept: _Kept, ranks: int) -> Average:
        return posterior.merged(kept.averages, self.counts, ranks * self.factors, self.data.threads)

    def epoch(self, number: int) -> Totals:
        squared, absolute = self.sampler.sweep()
        self.sweeps += 1
        self.sampler.alpha *= self.tempering
        if self.sampler.alpha * self.least_noise > 1:
            self.sampler.alpha = 1 / self.least_noise
        if number >= min(defaults.BURN_IN, self.epochs // 3):
            if self.window is None:
                self.window = self._sample()
            elif self.window.count < defaults.WINDOW:
                self.window.add(self._sample())
            else:
                self.kept, self.window = self._kept_with(self.window), self._sample()
                if len(self.kept.averages) > defaults.PENDING_WINDOWS:
                    mean = self._merged(self.kept, defaults.WORKING_RANK)
                    self.kept = replace(self.kept, averages=[mean])
        return squared * self.unit**2, absolute * self.unit, 0.0

    def scorer(self) -> Factors:
        """The posterior mean so far, in the ratings' unit."""
        data, unit, sample = self.data, self.unit, self._sample()
        kept = self._kept_with(self.window or sample)
        if self.earlier and data.start and data.start.work_share < 1:
            # The samples get the share that the change calls for, and the earlier mean the rest.
            weight = sum(each.weight for each in kept.averages) * (1 / data.start.work_share - 1)
            kept = kept.plus(self.earlier, weight)
        mean = self._merged(kept, defaults.STORED_RANK)
        if self.earlier:
            mean = posterior.rotated(
                mean, self.earlier.sides[ITEMS], self.counts[ITEMS], data.threads
            )
        variance, multiples = self._noise(np.asarray(kept.noise) / mean.weight)
        width = len(mean.sides[USERS].covariance)
        units = self._units(width)

        def rows(side: int) -> FactorRows:
            own, other = mean.sides[side], mean.sides[1 - side]
            # A row's variance, against the other side's posterior mean and against a sample. The
            # first omits the product of the two sides' variances, and the second counts it twice.
            spectra = [self._spectrum(sides, side) for sides in (mean.sides, sample.sides)]
            terms = kernels.implicit_terms(self.ratings[side], own.implicit, data.threads)
            prior = LearnedPrior(
                (own.rows - terms).mean(0, np.float64) * units,
                posterior.square_root(own.covariance) * units[:, None],
                np.concatenate(spectra) * unit**2,
                unit * variance**0.5,
                (1 / multiples[side]).astype(np.float32),
            )
            values, implicit = (t * units.astype(np.float32) for t in (own.rows, other.implicit))
            biases, factors = values[:, 0].copy(), values[:, 1:].copy()
            return FactorRows.of(biases, factors, np.zeros(width - 1, np.float32), prior, implicit)

        return Factors(data.histories, rows(USERS), rows(ITEMS), data.mean, data.mean)
