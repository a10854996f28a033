"""Lists and explanations, as callers get them."""

from dataclasses import dataclass

import numpy as np

from latentia.data.ids import Ids
from latentia.data.table import IterableTable
from latentia.kernels import Lists
from latentia.kernels.arrays import UNKNOWN, Array, Doubles

SIMILAR_NAMES = {"item": ("query", "item"), "user": ("user", "similar_user")}
"""The first two columns of lists of similar items and users. `item` is always what `items` has."""


@dataclass(frozen=True, eq=False, repr=False)
class Recommendations(IterableTable):
    """Lists as flat arrays, one list after the other, best first.

    Iterating gives named rows of `user`, `item`, `score` and `rank`. For similar items the first
    two are `query` and `item`, and for similar users `user` and `similar_user`.

    Attributes:
        users: Whose list each row belongs to. For similar items or users, the query.
        items: What is listed. For similar items or users, those like the query.
        scores: Higher is better.
        ranks: The place in the list, from 1.
        names: The names of the first two columns in a table.

    Example:
        >>> model = lt.Baseline().fit(lt.Ratings(["ann", "bo"], ["Heat", "Up"], [5, 3]))
        >>> model.recommend("ann").items.tolist()
        ['Up']
    """

    users: Array
    items: Array
    scores: Doubles
    ranks: Array
    names: tuple[str, str] = ("user", "item")

    def arrays(self) -> dict[str, Array]:
        first, second = self.names
        return {first: self.users, second: self.items, "score": self.scores, "rank": self.ranks}


def flatten(
    lists: Lists, owners: Array, ids: Ids, names: tuple[str, str] = ("user", "item")
) -> Recommendations:
    """`owners` has the id of each list's user, and `ids` are those of the codes in the lists."""
    codes, scores = lists
    count, length = codes.shape
    ranks = np.arange(1, length + 1)
    if count == 1 and length and codes.item(-1) != UNKNOWN:  # The call that a service makes most.
        users, items = owners.repeat(length), ids.take(codes[0])
        return Recommendations(users, items, scores[0], ranks, names)
    filled = codes != UNKNOWN
    rows, places = filled.nonzero()
    users, items = owners[rows], ids.take(codes[filled])
    return Recommendations(users, items, scores[filled], ranks[places], names)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(IterableTable):
    """The items of a user's history behind a score. The largest contributions come first.

    Attributes:
        base: The part of the prediction that none of them accounts for.
        items: Items in the user's history.
        ratings: What the user gave each, or the weight of their interaction.
        contributions: What each adds to `base`.
    """

    base: float
    items: Array
    ratings: Doubles
    contributions: Doubles
    _value_name: str = "rating"

    @property
    def prediction(self) -> float:
        """The base plus all contributions. It is not clipped."""
        return self.base + float(np.sum(self.contributions))

    def _caption(self) -> str:
        return f"{self.prediction:.4f}, from a base of {self.base:.4f}"

    def arrays(self) -> dict[str, Array]:
        values = {self._value_name: self.ratings}
        return {"item": self.items, **values, "contribution": self.contributions}
