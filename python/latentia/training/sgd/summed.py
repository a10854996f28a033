"""Steps by a summed gradient: one for each user, or one for the whole batch."""

import numpy as np

from latentia import kernels
from latentia.training.loop import Totals
from latentia.training.sgd.trainer import SgdTrainer


class UserStepTrainer(SgdTrainer):
    def epoch(self, number: int) -> Totals:
        data, config = self.data, self.config
        self.order = self.random.permutation(len(self.users)).astype(np.uint32)
        how = config.rates(number), config.given.hogwild, data.threads
        errors = kernels.user_epoch(
            data.by_user, data.weights, config.offset, self.order, self.users, self.items, *how
        )
        return *errors, self.penalty()


class BatchTrainer(SgdTrainer):
    def prepare(self) -> None:
        super().prepare()
        self.by_user = self.data.by_user, self.data.weights
        self.by_item = self.data.by_item(), self.data.weights_by_item()
        self.velocities = np.zeros_like(self.users), np.zeros_like(self.items)

    def epoch(self, number: int) -> Totals:
        config, rates, threads = self.config, self.config.rates(number), self.data.threads
        for ratings, tables, velocity in (
            (self.by_user, (self.users, self.items), self.velocities[0]),
            (self.by_item, (self.items, self.users), self.velocities[1]),
        ):
            errors = kernels.accelerate(
                *ratings, config.offset, *tables, rates, config.momentum, velocity, threads
            )
        with np.errstate(all="ignore"):  # The loop reports a divergence.
            self.users += self.velocities[0]
            self.items += self.velocities[1]
        return *errors, self.penalty()
