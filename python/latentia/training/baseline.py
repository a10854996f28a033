"""Biases as damped means, alternated until they stop moving."""

import numpy as np

from latentia import kernels
from latentia.checks.settings import Amounts, ByCount, both
from latentia.data.histories import ITEMS
from latentia.scoring.factors import Factors
from latentia.scoring.fold_in.priors import RidgePrior
from latentia.scoring.rows import FactorRows
from latentia.training.data import TrainingData
from latentia.training.loop import Loop, Totals

DAMPING = (3.0, 3.0)
"""The default damping of the users' biases and of the items'."""
_EPOCHS, ROUGH_EPOCHS = 200, 12
"""The most epochs of a fit, and the number that is enough for a trial or for initial biases."""


class BaselineTrainer:
    def __init__(self, data: TrainingData, damping: Amounts, epochs: int = _EPOCHS) -> None:
        self.data, self.damping, self.epochs = data, both(damping), epochs
        self.users, self.items = map(np.zeros, data.sizes)

    def epoch(self, number: int) -> Totals:
        data, before, (for_users, for_items) = self.data, self.items, self.damping
        self.users, sums, errors = kernels.alternate_biases(
            data.by_user, data.mean, for_users, before, data.weights
        )
        self.items = sums / (for_items + data.histories.weight_sums(ITEMS))
        # Moving a constant from the items to the users changes no error, so alternation is slow to
        # find the constant with the least penalty. It has a closed form.
        weight = for_users * len(self.users) + for_items * len(self.items)
        shift = (for_items * self.items.sum() - for_users * self.users.sum()) / (weight or 1)
        self.users += shift
        self.items -= shift
        if np.abs(self.items - before).max() < 1e-6 * data.rating_std:
            self.epochs = number + 1
        penalty = for_users * np.square(self.users).sum() + for_items * np.square(self.items).sum()
        return *errors, float(penalty)

    def scorer(self) -> Factors:
        sides = []
        for biases, damping in zip((self.users, self.items), self.damping, strict=True):
            prior = RidgePrior(ByCount(0, 1), ByCount(0, damping), self.data.rating_std)
            factors = np.empty((len(biases), 0), np.float32)
            sides.append(FactorRows.of(biases.astype(np.float32), factors, factors.ravel(), prior))
        return Factors(self.data.histories, sides[0], sides[1], self.data.mean, self.data.mean)


def fit_baseline(data: TrainingData, damping: Amounts = DAMPING, epochs: int = _EPOCHS) -> Factors:
    """For a model that builds on the baseline."""
    Loop().run(trainer := BaselineTrainer(data, damping, epochs), data.count)
    return trainer.scorer()
