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
        rows, columns = (self.matrix(each, self.measure, threads) for each in (side, 1 - side))
        return kernels.Similarity(
            rows, columns, rows.size, self.measure == "pearson", self.shrinkage
        )

    def nearest(self, side: int, request: Request, threads: int) -> Lists:
        return nearest(self.similarity(side, threads), request, threads)


def nearest(similarity: kernels.Similarity, request: Request, threads: int) -> Lists:
    eligible = request.filter_with_candidates(similarity.others)
    return kernels.nearest(similarity, request.users, eligible, request.length, threads)
