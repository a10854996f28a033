"""Steps by a summed gradient: one for each user, or one for the whole batch."""

import numpy as np

from latentia import kernels
from latentia.training.descent import Descent
from latentia.training.loop import Totals


class UserTrainer(Descent):
    def epoch(self, number: int) -> Totals:
        self.order = self.random.permutation(len(self.users)).astype(np.uint32)
        errors = kernels.user_epoch(
            self.job.by_user,
            self.offset,
            self.order,
            (self.users, self.items),
            self.rates(number),
            self.settings["hogwild"],
            self.job.threads,
        )
        return *errors, self.penalty()


class BatchTrainer(Descent):
    def prepare(self) -> None:
        super().prepare()
        self.by_item = self.job.by_item()
        self.velocities = np.zeros_like(self.users), np.zeros_like(self.items)

    def epoch(self, number: int) -> Totals:
        rates, momentum = self.rates(number), self.settings["momentum"]
        for ratings, tables, velocity in (
            (self.job.by_user, (self.users, self.items), self.velocities[0]),
            (self.by_item, (self.items, self.users), self.velocities[1]),
        ):
            errors = kernels.accelerate(
                ratings, self.offset, tables, rates, momentum, velocity, self.job.threads
            )
        with np.errstate(all="ignore"):  # The loop reports a divergence.
            self.users += self.velocities[0]
            self.items += self.velocities[1]
        return *errors, self.penalty()
