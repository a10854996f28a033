"""Biases as damped means, alternated until they stop moving."""

import numpy as np

from latentia import kernels
from latentia.checks.settings import Settings, both
from latentia.fitted import Fitted
from latentia.training.job import Job
from latentia.training.loop import Totals, train

DAMPING = (3.0, 3.0)
"""For users and for items."""


class BaselineTrainer:
    def __init__(self, job: Job, settings: Settings) -> None:
        self.job, self.settings, self.epochs = job, settings, 200
        self.users = np.zeros(len(job.summary.users))
        self.items = np.zeros(len(job.summary.items))

    def epoch(self, number: int) -> Totals:
        summary = self.job.summary
        for_users, for_items = both(self.settings["baseline_damping"])
        before, sums = self.items, np.empty_like(self.items)
        errors = kernels.alternate_biases(
            self.job.by_user, summary.mean, for_users, before, self.users, sums
        )
        self.items = sums / (for_items + summary.item_counts)
        # Moving a constant from the items to the users changes no error, so alternation is slow to
        # find the constant with the least penalty. It has a closed form.
        weight = for_users * len(self.users) + for_items * len(self.items)
        shift = (for_items * self.items.sum() - for_users * self.users.sum()) / (weight or 1)
        self.users += shift
        self.items -= shift
        if np.abs(self.items - before).max() < 1e-6 * summary.spread:
            self.epochs = number + 1
        penalty = for_users * np.square(self.users).sum() + for_items * np.square(self.items).sum()
        return *errors, float(penalty)

    def fitted(self) -> Fitted:
        summary = self.job.summary
        users = summary.rows("user", self.users, np.empty((len(self.users), 0)))
        items = summary.rows("item", self.items, np.empty((len(self.items), 0)))
        return self.job.fitted(users, items, summary.mean, self.settings)


def fit_baseline(job: Job, settings: Settings) -> Fitted:
    """For a model that builds on the baseline. Its own rules for stopping do not apply."""
    unstopped = settings | {"tol": None, "patience": None}
    return train(BaselineTrainer(job, unstopped), job.summary.count)
