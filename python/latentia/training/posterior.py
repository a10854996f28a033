"""Turns the Gibbs chain into one factor model, in memory that does not grow with its length.

Factors drift by rotation, so they are averaged only within a few stretches of the chain. The mean
of the stretches' products is then cut to twice the rank, and the priors are carried into its basis.
"""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from latentia.algebra import gram, implicit_terms, multiply, with_ones
from latentia.checks.memory import require_memory
from latentia.checks.settings import Settings
from latentia.fitted import Fitted
from latentia.kernels.arrays import Array, Counts, Doubles, Floats
from latentia.training.baseline import DAMPING, fit_baseline
from latentia.training.gibbs import Chain, Sampler
from latentia.training.job import Job
from latentia.training.loop import Totals

_STRETCHES = 4
_BURN_IN = 6
"""Sweeps. The start is near enough that dropping more only loses samples."""
_UNSETTLED = 1.5
"""A stretch whose noise has this many times the variance of the last one's is dropped."""
_GRID = 4096


@dataclass
class _Sums:
    """Of one side, over one stretch."""

    rows: Floats
    implicit: Floats
    covariance: Array
    count: int = 1

    @classmethod
    def of(cls, chain: Chain) -> "_Sums":
        return cls(chain.rows.copy(), chain.implicit.copy(), np.linalg.inv(chain.precision))

    def add(self, chain: Chain) -> None:
        self.rows += chain.rows
        self.implicit += chain.implicit
        self.covariance += np.linalg.inv(chain.precision)
        self.count += 1


class _Stack:
    """One side's stretches side by side, each centred on the row of the average rating."""

    def __init__(self, stretches: list[_Sums], counts: Counts, size: int, threads: int) -> None:
        self.stretches, self.size, self.threads = stretches, size, threads
        lengths = np.array([sums.count for sums in stretches])
        self.shares = lengths / lengths.sum()
        self.weights = (counts / counts.sum()).astype(np.float32)
        self.centres = []
        self.rows = np.empty((len(counts), len(stretches) * size), np.float32)
        for n, sums in enumerate(stretches):
            mean = sums.rows[:, :size] / np.float32(sums.count)
            self.centres.append(np.einsum("i,ij->j", self.weights, mean, dtype=np.float64))
            self.rows[:, n * size : (n + 1) * size] = mean - self.centres[n].astype(np.float32)
        self.scales = np.outer(np.sqrt(self.shares), np.arange(size) > 0).ravel()
        """Picks out the factors, weighted so that the product of two stacks is the mean."""
        values, vectors = np.linalg.eigh(self.moments(self.rows) * np.outer(*[self.scales] * 2))
        self.root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T

    def moments(self, rows: Floats) -> Doubles:
        """The second moments over ratings."""
        return gram(rows * np.sqrt(self.weights)[:, None], self.threads)

    def spectrum(self, rows: Floats, root: Doubles) -> Array:
        """The variances, by direction, that the other side's prior gives these rows' ratings."""
        design = self.moments(with_ones(rows[:, 1:]))[: len(root), : len(root)]
        return np.asarray(np.linalg.eigvalsh(root.T @ design @ root)).clip(0)

    def cut(self, other: "_Stack", basis: Doubles, unit: float) -> tuple[Floats, Floats, Doubles]:
        """The rows, each `y` and the prior's covariance in a new basis, in the ratings' unit."""
        # A bias takes up its row's product with the centre of the other side.
        to_bias = [s * np.append(1, c[1:]) for s, c in zip(self.shares, other.centres, strict=True)]
        mapping = np.column_stack(
            (np.concatenate(to_bias) * unit, basis * self.scales[:, None] * unit**0.5)
        )
        width = mapping.shape[1]
        rows = multiply(self.rows, mapping, self.threads)[:, :width]
        implicit = np.zeros((len(other.rows), width), np.float32)
        covariance = np.zeros((width, width))
        parts = np.split(mapping, len(self.stretches))
        for sums, share, part in zip(self.stretches, self.shares, parts, strict=True):
            implicit += multiply(sums.implicit, part / sums.count, self.threads)[:, :width]
            covariance += part.T @ sums.covariance @ part / (sums.count * share)
        return rows, implicit, covariance


class PosteriorTrainer:
    def __init__(self, job: Job, settings: Settings) -> None:
        self.job, self.settings, self.epochs = job, settings, settings["epochs"]
        summary, factors = job.summary, settings["factors"]
        rows, stacked = len(summary.users) + len(summary.items), _STRETCHES * (factors + 1)
        require_memory(24 * rows * stacked + 100 * stacked**2, f"a fit with {factors} factors")
        # The chain is chaotic. On a grid, ratings on another scale give the very same input.
        standard = np.rint((job.by_user.values - summary.mean) * (_GRID / summary.spread)) / _GRID
        job = Job(replace(summary, mean=0, deviation=1), job.by_user.holding(standard), job.threads)
        self.sampler = Sampler(job.by_user, job.by_item(), factors, settings["seed"], job.threads)
        baseline = fit_baseline(job, {"baseline_damping": DAMPING})
        self.sampler.start_from(baseline.users.biases, baseline.items.biases)
        self.stretches: list[tuple[_Sums, _Sums]] = []
        self.variances: list[list[float]] = []

    def _sample(self) -> tuple[_Sums, _Sums]:
        return _Sums.of(self.sampler.users), _Sums.of(self.sampler.items)

    def epoch(self, number: int) -> Totals:
        squared, absolute = self.sampler.sweep()
        dropped = min(_BURN_IN, self.epochs // 3)
        if number >= dropped:
            stretches = min(_STRETCHES, self.epochs - dropped)
            if (number - dropped) * stretches // (self.epochs - dropped) == len(self.stretches):
                self.stretches.append(self._sample())
                self.variances.append([])
            else:
                self.stretches[-1][0].add(self.sampler.users)
                self.stretches[-1][1].add(self.sampler.items)
            self.variances[-1].append(1 / self.sampler.alpha)
        unit = self.job.summary.spread
        return squared * unit**2, absolute * unit, 0.0

    def _settled(self) -> tuple[list[tuple[_Sums, _Sums]], float]:
        """The stretches since the chain found the structure, and their variance of the noise."""
        if not self.stretches:
            return [self._sample()], 1 / self.sampler.alpha
        variances = np.array([np.mean(each) for each in self.variances])
        kept = variances <= _UNSETTLED * variances[-1]
        return list(compress(self.stretches, kept)), float(variances[kept].mean())

    def fitted(self) -> Fitted:
        job, summary, factors = self.job, self.job.summary, self.settings["factors"]
        unit, (stretches, variance) = summary.spread, self._settled()
        users, items = (
            _Stack([pair[n] for pair in stretches], counts, factors + 1, job.threads)
            for n, counts in enumerate((summary.user_counts, summary.item_counts))
        )
        left, values, right = np.linalg.svd(users.root @ items.root)
        kept = values[: 2 * factors]
        inverse = np.where(kept > 1e-6 * values[0], np.maximum(kept, 1e-30) ** -0.5, 0)
        cuts = {
            "user": users.cut(items, items.root @ right[: len(kept)].T * inverse, unit),
            "item": items.cut(users, users.root @ left[:, : len(kept)] * inverse, unit),
        }
        # What the two centres predict is nearly zero, and goes to the users.
        centres = zip(users.shares, users.centres, items.centres, strict=True)
        cuts["user"][0][:, 0] += unit * sum(
            s * (u[0] + i[0] + u[1:] @ i[1:]) for s, u, i in centres
        )

        noise = unit * variance**0.5
        arrays: dict[str, Array] = {"noise": np.array([noise])}
        sides = []
        for kind, other, chain, opposite, stack in (
            ("user", "item", self.sampler.users, self.sampler.items, items),
            ("item", "user", self.sampler.items, self.sampler.users, users),
        ):
            (rows, implicit, covariance), (theirs, their_implicit, _) = cuts[kind], cuts[other]
            width = rows.shape[1]
            terms = implicit_terms(chain.ratings, implicit, job.threads)[:, :width]
            # The bias has another unit than the factors, so the root is taken of the correlations.
            sizes = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
            spectrum, vectors = np.linalg.eigh(covariance / sizes / sizes[:, None])
            root = sizes[:, None] * vectors * np.sqrt(np.maximum(spectrum, 0))
            # Doubt about a row, against the other side's posterior mean and against a sample. The
            # first leaves out where the sides' doubts multiply, and the second counts that twice.
            spectra = (
                stack.spectrum(theirs, root),
                stack.spectrum(opposite.rows[:, : chain.size], unit * chain.roots()[1].T),
            )
            arrays |= {
                f"{kind}_prior_mean": (rows - terms).mean(0, np.float64),
                f"{kind}_prior_root": root,
                f"{kind}_spectrum": np.concatenate(spectra),
            }
            sides.append(summary.rows(kind, rows[:, 0], rows[:, 1:], implicit=their_implicit))
        return job.fitted(sides[0], sides[1], summary.mean, self.settings, **arrays)
