"""Runs the Gibbs sampler of `BayesianMF`, in memory that does not grow with the chain's length."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from latentia import kernels
from latentia.checks.memory import require_memory
from latentia.data.histories import ITEMS, USERS
from latentia.kernels.arrays import Doubles, Floats
from latentia.scoring.factors import Factors
from latentia.scoring.fold_in.priors import LearnedPrior, doubt
from latentia.scoring.rows import FactorRows
from latentia.training.bayesian.posterior import (
    Average,
    Side,
    merged,
    spectrum,
    square_root,
    turned,
)
from latentia.training.bayesian.standardization import standardized
from latentia.training.data import TrainingData
from latentia.training.loop import Totals

_SIDES = USERS, ITEMS
_BURN_IN = 8
"""Sweeps. The start is near enough that dropping more only loses samples."""
_SETTLING = 60
"""Sweeps over which the samples' weights rise to the full one."""
_COARSE = 1 / 3
"""With so much noise from rounding, as 0 and 1 always have, a row's spread only follows its mean.
Noise weights would then let the rows that never vary decide everything."""
_TEMPERING = 0.1
"""The noise's precision is lowered as if each user and item used up this share of a rating.
Where rows have few, factors would otherwise soak up ever more noise as the chain runs."""
_STRETCH = 6
"""Sweeps over which the factors rotate too little to matter."""
_PENDING = 4
"""Stretches that are added to the running mean at once."""
_WORKING_RANK = 3
"""That of the running mean, over that of a sample."""
_STORED_RANK = 2
_POWER = 3
"""A stretch weighs as the variance that it expects of a new rating, to minus this power. So those
from before the chain found the structure vanish, and all others count about alike. The noise alone
would not do: it also falls when factors merely soak it up."""


@dataclass(frozen=True)
class GibbsConfig:
    factors: int
    epochs: int
    seed: int


@dataclass
class _Stretch:
    """The means over some consecutive samples."""

    sides: list[Side]
    noise: Doubles
    """The variance of the noise, and then what each user and each item multiplies it by."""
    count: int = 1

    def add(self, sample: "_Stretch") -> None:
        self.count += 1
        self.noise += (sample.noise - self.noise) / self.count
        for side, new in zip(self.sides, sample.sides, strict=True):
            side.approach(new, 1 / self.count)


@dataclass(frozen=True)
class _Kept:
    """All the stretches so far."""

    averages: list[Average]
    noise: Doubles | float
    """The sum of theirs, each times its weight."""


class GibbsTrainer:
    def __init__(self, data: TrainingData, config: GibbsConfig) -> None:
        self.data, self.epochs, self.factors = data, config.epochs, config.factors
        stacked = (_WORKING_RANK + _PENDING) * (self.factors + 1)
        size = 24 * sum(data.sizes) * stacked + 100 * stacked**2
        require_memory(size, f"a fit with {self.factors} factors")
        start = standardized(data)
        self.unit, self.ratings, self.offsets = start.unit, start.ratings, start.offsets
        self.sampler = kernels.GibbsSampler(
            *start.ratings, self.factors, *start.biases, config.seed, data.threads
        )
        self.least_noise, self.sweeps = start.least_noise, 0
        if self.least_noise >= _COARSE:
            self.sampler.fix_weights()
        self.tempering = data.count / (data.count + _TEMPERING * sum(data.sizes))
        self.counts = [data.histories.counts(side) for side in _SIDES]
        self.kept = _Kept([], 0.0)
        self.stretch: _Stretch | None = None
        self.earlier = None
        """A mean to add to. The chain starts afresh, since at a mean its priors would collapse."""
        if data.start:
            old = cast(Factors, data.start.scorer)
            self.earlier = self._as_stretch(data.start.factors(old, data.histories, data.threads))

    def _units(self, width: int) -> Doubles:
        """Of a row's bias and factors."""
        return np.where(np.arange(width) > 0, self.unit**0.5, self.unit)

    def _as_stretch(self, model: Factors) -> _Stretch:
        """The inverse of `scorer`."""
        units, sides, noise = self._units(1 + len(model.users.cold_start)), [], []
        for side in _SIDES:
            own, other = model.sides(side)
            prior = cast(LearnedPrior, own.solver)
            rows = np.column_stack((own.biases, own.factors)) / units
            implicit, root = cast(Floats, other.implicit) / units, prior.root / units[:, None]
            covariance = kernels.product(root, root.T)
            sides.append(Side(rows.astype(np.float32), implicit.astype(np.float32), covariance))
            noise.append(1 / prior.weights(own.size))
        return _Stretch(sides, np.concatenate([[(prior.noise_std / self.unit) ** 2], *noise]))

    def _sample(self) -> _Stretch:
        sampler = self.sampler
        sides = [Side(sampler.rows(s), sampler.implicit(s), sampler.covariance(s)) for s in _SIDES]
        for side, offsets in zip(sides, self.offsets, strict=True):
            side.rows[:, 0] += offsets
            side.covariance[0, 0] += offsets.var()
        precisions = np.concatenate(
            [[sampler.alpha / self.tempering], *map(sampler.weights, _SIDES)]
        )
        return _Stretch(sides, 1 / precisions)

    def _noise(self, noise: Doubles) -> tuple[float, list[Doubles]]:
        """The variance for two unknown ids, and what each user and each item multiplies it by."""
        sides = np.split(noise[1:], [len(self.counts[USERS])])
        variance = noise[0] * sides[USERS].mean() * sides[ITEMS].mean()
        return float(variance), [side / side.mean() for side in sides]

    def _spectrum(self, sides: list[Side], side: int) -> Doubles:
        root, other = square_root(sides[side].covariance), 1 - side
        return spectrum(root, sides[other].rows, self.counts[other], self.data.threads)

    def _with(self, stretch: _Stretch) -> _Kept:
        expected = variance = self._noise(stretch.noise)[0]
        for side, counts in enumerate(self.counts):
            left = doubt(self._spectrum(stretch.sides, side), variance, counts)
            expected += float(np.average(left, weights=counts))
        weight = stretch.count * min(max(self.sweeps, 1), _SETTLING) * expected**-_POWER
        averages = [*self.kept.averages, Average(stretch.sides, weight)]
        return _Kept(averages, self.kept.noise + weight * stretch.noise)

    def _merged(self, kept: _Kept, ranks: int) -> Average:
        return merged(kept.averages, self.counts, ranks * self.factors, self.data.threads)

    def epoch(self, number: int) -> Totals:
        squared, absolute = self.sampler.sweep()
        self.sweeps += 1
        self.sampler.alpha *= self.tempering
        if self.sampler.alpha * self.least_noise > 1:
            self.sampler.alpha = 1 / self.least_noise
        if number >= min(_BURN_IN, self.epochs // 3):
            if self.stretch is None:
                self.stretch = self._sample()
            elif self.stretch.count < _STRETCH:
                self.stretch.add(self._sample())
            else:
                self.kept, self.stretch = self._with(self.stretch), self._sample()
                if len(self.kept.averages) > _PENDING:
                    mean = self._merged(self.kept, _WORKING_RANK)
                    self.kept = replace(self.kept, averages=[mean])
        return squared * self.unit**2, absolute * self.unit, 0.0

    def scorer(self) -> Factors:
        """The posterior mean so far, in the ratings' unit."""
        data, unit, sample = self.data, self.unit, self._sample()
        kept = self._with(self.stretch or sample)
        if self.earlier and data.start and data.start.effort < 1:
            # The samples get the share that the change calls for, and the earlier mean the rest.
            weight = sum(each.weight for each in kept.averages) * (1 / data.start.effort - 1)
            averages = [*kept.averages, Average(self.earlier.sides, weight)]
            kept = _Kept(averages, kept.noise + weight * self.earlier.noise)
        mean = self._merged(kept, _STORED_RANK)
        if self.earlier:
            mean = turned(mean, self.earlier.sides[ITEMS], self.counts[ITEMS], data.threads)
        variance, multiples = self._noise(np.asarray(kept.noise) / mean.weight)
        width = len(mean.sides[USERS].covariance)
        units = self._units(width)

        def rows(side: int) -> FactorRows:
            own, other = mean.sides[side], mean.sides[1 - side]
            # Doubt about a row, against the other side's posterior mean and against a sample. The
            # first leaves out where the sides' doubts multiply, and the second counts that twice.
            spectra = [self._spectrum(sides, side) for sides in (mean.sides, sample.sides)]
            terms = kernels.implicit_terms(self.ratings[side], own.implicit, data.threads)
            prior = LearnedPrior(
                (own.rows - terms).mean(0, np.float64) * units,
                square_root(own.covariance) * units[:, None],
                np.concatenate(spectra) * unit**2,
                unit * variance**0.5,
                (1 / multiples[side]).astype(np.float32),
            )
            values, implicit = (t * units.astype(np.float32) for t in (own.rows, other.implicit))
            biases, factors = values[:, 0].copy(), values[:, 1:].copy()
            return FactorRows.of(biases, factors, np.zeros(width - 1, np.float32), prior, implicit)

        return Factors(data.histories, rows(USERS), rows(ITEMS), data.mean, data.mean)
