"""Choosing settings by trial, on training rows that are held out."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from math import sqrt
from typing import NamedTuple, TypeVar

import numpy as np

from latentia.kernels.arrays import Array, Codes, Doubles, Floats
from latentia.training.data import TrainingData

T = TypeVar("T", bound=Hashable)


class Trial(NamedTuple):
    """Data to fit on, and the rows that were held out of it, by user."""

    data: TrainingData
    users: Codes
    items: Codes
    values: Floats
    weights: Floats

    @classmethod
    def holding_out(cls, data: TrainingData, held: Array) -> "Trial":
        """`held` has the ascending positions of some pairs of the histories."""
        by_user = data.by_user
        rows = by_user.rows_at(held), by_user.columns[held], by_user.values[held]
        weights = np.ones(len(held), np.float32) if data.weights is None else data.weights[held]
        return cls(data.without(held), *rows, weights)

    def where(self, kept: Array) -> "Trial":
        """With only the flagged ones of the held-out rows."""
        return Trial(
            self.data, self.users[kept], self.items[kept], self.values[kept], self.weights[kept]
        )


def sample_of_users(data: TrainingData, rows: int, random: "np.random.Generator") -> TrainingData:
    """Random users with their whole histories, about `rows` rows in all."""
    if data.count <= rows:
        return data
    order = random.permutation(data.sizes[0])
    enough = np.searchsorted(np.cumsum(data.histories.user_counts[order]), rows) + 1
    return data.of_users(np.sort(order[:enough]))


def is_significant(gains: Doubles, caution: float) -> bool:
    """Whether the mean gain is more than `caution` standard errors."""
    return bool(gains.mean() > caution * gains.std() / sqrt(len(gains)))


def climb(
    start: Mapping[str, T],
    ladders: Mapping[str, Sequence[T]],
    quality: Callable[[Mapping[str, T]], Doubles],
    caution: float,
    rounds: int = 1,
) -> dict[str, T]:
    """Move one setting at a time up or down its ladder of values, for as long as that gains.

    Args:
        start: A value for each setting. One that has a ladder starts on a rung of it.
        quality: Scores some settings on each held-out row or user. Higher is better.
        caution: The gain, in standard errors, that a step needs so as not to count as chance.
    """
    known: dict[tuple[T, ...], Doubles] = {}

    def measured(settings: Mapping[str, T]) -> Doubles:
        if (key := tuple(settings.values())) not in known:
            known[key] = quality(settings)
        return known[key]

    best = dict(start)
    for name, ladder in [*ladders.items()] * rounds:
        at = ladder.index(best[name])
        for rungs in ladder[at + 1 :], ladder[:at][::-1]:
            for value in rungs:
                gains = measured(best | {name: value}) - measured(best)
                if is_significant(gains, caution):
                    best[name] = value
                elif not gains.mean() > 0:
                    break
            if best[name] != ladder[at]:
                break
    return best
