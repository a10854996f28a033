"""Weighted alternating least squares: the derived settings and the trainer of `ImplicitMF`."""

from dataclasses import dataclass, replace
from math import ceil, exp, sqrt
from typing import cast

import numpy as np

from latentia import kernels
from latentia.checks.memory import require_memory
from latentia.data.histories import ITEMS, USERS, Histories
from latentia.kernels.arrays import Counts, Floats
from latentia.scoring.factors import Factors
from latentia.scoring.fold_in.confidence import ConfidenceSolver
from latentia.scoring.popularity import Popularity
from latentia.scoring.rows import FactorRows
from latentia.scoring.weighting import Weighting
from latentia.training.als import defaults
from latentia.training.data import TrainingData
from latentia.training.loop import Totals
from latentia.training.start import overlay


@dataclass(frozen=True)
class AlsConfig:
    factors: int
    epochs: int
    regularization: float
    confidence: float
    seed: int
    weighting: Weighting

    @property
    def solver(self) -> ConfidenceSolver:
        return ConfidenceSolver(self.regularization, self.confidence, self.weighting)


def als_config(
    data: TrainingData,
    *,
    factors: int | None = None,
    epochs: int | None = None,
    regularization: float | None = None,
    confidence: float | None = None,
    seed: int = 0,
) -> AlsConfig:
    """Derive the settings that are not given."""
    literal = confidence is not None and data.scale is None
    weighting = Weighting("literal") if literal else data.weighting()
    counts = data.histories.user_counts, data.histories.item_counts
    users, items = (max(1, int(np.count_nonzero(each))) for each in counts)
    count, side = max(1, data.count), sqrt(users * items)
    density = count / (users * items)
    if (start := data.start) and start.choices:
        factors = len(cast(Factors, start.scorer).items.cold_start)
        epochs = epochs or start.epochs(defaults.EPOCHS)
    if factors is None:
        by_size = defaults.FACTORS_PER_ROOT_SIDE * sqrt(side)
        by_entries = defaults.FACTORS_PER_ENTRY * count / (users + items)
        factors = 8 * ceil(min(defaults.MOST_FACTORS, by_size, by_entries) / 8)
    if confidence is None:
        confidence = defaults.CONFIDENCE / sqrt(density)
    if regularization is None:
        usual = _usual_confidence(data, weighting, confidence)
        scale = defaults.NOISE_PENALTY * usual**defaults.CONFIDENCE_POWER
        noise = scale * sqrt(count / side) / (1 + density)
        length = (count / users / defaults.SHORT_HISTORY) ** defaults.SHORT_HISTORY_POWER
        shortness = 1 + defaults.SHORT_HISTORY_BOOST / (1 + length)
        # The largest singular value is at least this. A penalty above it would leave only zeros.
        largest = usual * max(count / side, *(sqrt(each.max()) for each in counts))
        regularization = min(noise * shortness, largest / 2)
    return AlsConfig(
        factors, epochs or defaults.EPOCHS, regularization, confidence, seed, weighting
    )


def _usual_confidence(data: TrainingData, weighting: Weighting, confidence: float) -> float:
    """The geometric mean of `1 + confidence * weight`, over a sample of the entries."""
    logs = np.log1p(confidence * data.sample_of_weights(weighting).astype(np.float64))
    return exp(logs.sum() / max(1, len(logs)))


def random_start(counts: Counts, config: AlsConfig, threads: int) -> Floats:
    """Random rows with about the norm that training gives them, which saves about an epoch."""
    rows = np.empty((len(counts), config.factors), np.float32)
    key = int(np.random.SeedSequence(config.seed).generate_state(1, np.uint64)[0])
    kernels.fill_normal(rows, sqrt(config.regularization), key, threads)
    rows *= np.sqrt(counts / max(1, counts.sum())).astype(np.float32)[:, None]
    return rows


class AlsTrainer:
    """An epoch solves for the items and then the users, whose factors so agree with a fold-in."""

    def __init__(self, data: TrainingData, config: AlsConfig) -> None:
        self.epochs, self.histories, width = config.epochs, data.histories, config.factors
        size = 8 * sum(data.sizes) * (width + 8) + (64 + 32 * data.threads) * width**2
        require_memory(size + 16 * data.count, f"a fit with {width} factors")
        self.solver, self.threads = config.solver, data.threads
        self.by_user = self.solver.weights(data.histories.pairs)
        self.by_item = self.by_user.transposed(data.sizes[ITEMS], data.threads)
        users = random_start(data.histories.user_counts, config, data.threads)
        items = np.zeros((data.sizes[ITEMS], width), np.float32)
        if start := data.start:
            earlier = start.factors(cast(Factors, start.scorer), data.histories, data.threads)
            overlay(users, earlier.users.factors)
            overlay(items, earlier.items.factors)
        self.restart(users, items, config.regularization)

    def restart(self, users: Floats, items: Floats, regularization: float) -> None:
        self.solver = replace(self.solver, regularization=regularization)
        self.tables = kernels.Als(users, items, regularization, self.threads)

    def epoch(self, number: int) -> Totals:
        """The kernel's loss includes the penalty, so the other totals are zero."""
        self.tables.half_epoch(ITEMS, self.by_item, defaults.STEPS)
        return self.tables.half_epoch(USERS, self.by_user, defaults.STEPS), 0.0, 0.0

    def scorer(self) -> Factors:
        return als_scorer(self.histories, self.solver, *map(self.tables.factors, (USERS, ITEMS)))

    def with_trend(self, model: Factors, power: float | None) -> Factors:
        """Scale each item's factors by a power of its trend, and solve for the users again."""
        if not power or self.histories.pairs.times is None:
            return model
        boosts = Popularity.of(self.histories).trend.boosts(power)
        penalty = cast(ConfidenceSolver, model.users.solver).regularization
        self.restart(model.users.factors, model.items.factors * boosts[:, None], penalty)
        self.tables.half_epoch(USERS, self.by_user, defaults.STEPS)
        model = self.scorer()
        solver = replace(cast(ConfidenceSolver, model.items.solver), boosts=boosts)
        return model.with_side(ITEMS, replace(model.items, solver=solver))


def als_scorer(
    histories: Histories, solver: ConfidenceSolver, users: Floats, items: Floats
) -> Factors:
    def rows(side: int, factors: Floats, solver: ConfidenceSolver) -> FactorRows:
        biases = solver.biases(histories.counts(side))
        return FactorRows.of(biases, factors, np.zeros(factors.shape[1], np.float32), solver)

    of_items = replace(solver, popularity=defaults.TIE_BREAK)
    return Factors(histories, rows(USERS, users, solver), rows(ITEMS, items, of_items))
