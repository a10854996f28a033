"""Similarities of users or items, worked out from their ratings when they are needed."""

from dataclasses import dataclass

import numpy as np

from latentia import kernels
from latentia.data.histories import ITEMS, USERS, Histories
from latentia.data.immutable import Immutable
from latentia.data.sparse import Sparse
from latentia.kernels import Lists
from latentia.kernels.arrays import Codes, Floats
from latentia.scoring.lists import Request

_KEPT_PER_RATING = 2
"""The most similarities that are kept between calls, for each rating of the model."""


@dataclass(frozen=True, eq=False)
class Comparer(Immutable):
    """The matrices that similarities come from. Each is made on first use."""

    histories: Histories
    mean: float
    user_biases: Floats
    item_biases: Floats
    measure: str
    shrinkage: float

    def deviations_of(self, users: Codes | None) -> Sparse:
        """The ratings of some users, or of all, less their baseline estimates."""
        purpose = "comparing users or items"
        if users is None:
            ratings, biases = self.histories.by_user(purpose), self.user_biases
        else:
            ratings, biases = self.histories.of_users(users, purpose).rows, self.user_biases[users]
        estimates = np.repeat(biases, ratings.counts()) + self.item_biases[ratings.columns]
        return ratings.holding(ratings.values - np.float32(self.mean) - estimates)

    def matrix(self, side: int, measure: str, threads: int) -> Sparse:
        """What a measure compares, with a row for each user or item. "baseline" has deviations."""

        def make() -> Sparse:
            if side == ITEMS:
                by_user = self.matrix(USERS, measure, threads)
                return by_user.transposed(len(self.item_biases), threads)
            if measure == "baseline":
                return self.deviations_of(None)
            ratings = self.histories.by_user("comparing users or items")
            if measure == "cosine":
                return ratings
            # Pearson's ignores a shift. Less a middling rating, sums of stars are small and exact.
            middling = ratings.values[np.abs(ratings.values - self.mean).argmin()]
            return ratings.holding(ratings.values - middling)

        return self.cached((side, measure), make)

    def similarity(self, side: int, threads: int) -> kernels.Similarity:
        columns = self.matrix(1 - side, self.measure, threads)
        if side == ITEMS:
            rows = self.matrix(ITEMS, self.measure, threads)
        else:  # With ascending items, a sum has the same order whichever user it starts from.
            size = len(self.user_biases)
            rows = self.cached("sorted", lambda: columns.transposed(size, threads))
        return kernels.Similarity(rows, rows, columns, self.measure == "pearson", self.shrinkage)

    def item_similarities(self, items: Codes, threads: int) -> Floats:
        """A column for each of some items. Those of the most popular are kept.

        They take the most work, and most users have rated some of them.
        """
        counts = self.histories.item_counts
        room = min(_KEPT_PER_RATING * self.histories.total // len(counts), len(counts))
        popular = self.cached("popular", lambda: set(np.argsort(-counts)[:room].tolist()))
        kept: dict[int, Floats] = self.cached("kept", dict)
        missing = [item for item in items.tolist() if item not in kept]
        rows = kernels.similarities(
            self.similarity(ITEMS, threads), np.array(missing, np.uint32), threads
        )
        found = dict(zip(missing, rows, strict=True))
        kept.update({item: found[item].copy() for item in popular.intersection(missing)})
        rows = np.array([found.get(item, kept.get(item)) for item in items.tolist()], np.float32)
        return np.ascontiguousarray(rows.reshape(len(items), len(counts)).T)

    def nearest(self, side: int, request: Request, threads: int) -> Lists:
        return nearest(self.similarity(side, threads), request, threads)


def nearest(similarity: kernels.Similarity, request: Request, threads: int) -> Lists:
    eligible = request.filter_with_candidates(len(similarity.others[0]) - 1)
    return kernels.nearest(similarity, request.users, eligible, request.length, threads)
