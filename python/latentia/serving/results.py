"""Lists and explanations, as callers get them."""

from dataclasses import dataclass

import numpy as np

from latentia.data.table import Table
from latentia.kernels.arrays import Array, Doubles


@dataclass(frozen=True, eq=False, repr=False)
class Recommendations(Table):
    """Lists as flat arrays, one list after the other, best first.

    In a list of similar items or users, `users` is the query and `items` are those like it.
    """

    users: Array
    items: Array
    scores: Doubles
    ranks: Array
    """From 1."""
    names: tuple[str, str] = ("user", "item")
    """Of the first two columns in a table."""

    def columns(self) -> dict[str, Array]:
        first, second = self.names
        return {first: self.users, second: self.items, "score": self.scores, "rank": self.ranks}


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Table):
    """The user's own ratings behind a prediction, those that moved it most first.

    `base + contributions.sum()` is `prediction`, which is not clipped.
    """

    base: float
    items: Array
    ratings: Doubles
    contributions: Doubles

    @property
    def prediction(self) -> float:
        return self.base + float(np.sum(self.contributions))

    def columns(self) -> dict[str, Array]:
        return {"item": self.items, "rating": self.ratings, "contribution": self.contributions}
