"""k nearest neighbours, on what the baseline leaves."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from latentia import kernels
from latentia.data.sparse import Sparse
from latentia.fitted import Fitted
from latentia.kernels.arrays import Codes, Doubles, Floats
from latentia.models.baseline import DampedMeans
from latentia.models.explaining import Explaining
from latentia.neighbors import SHRINKAGE, Comparer, Similarity, queries, scatter

_LARGEST_TABLE = 1 << 24
"""The most similarities that are ever held at once."""


@dataclass(kw_only=True, eq=False, repr=False)
class _KNN(DampedMeans):
    neighbors: int = 40
    similarity: str = "baseline"
    shrinkage: float = SHRINKAGE
    damping: float = 0.1

    _kind: ClassVar[str]
    """Who is compared."""
    _needs_ratings = True

    def _explained(self, fitted: Fitted, users: Codes, items: Codes, threads: int) -> Doubles:
        return fitted.predict(users, items, threads)

    def _source(self, comparer: Comparer, asked: Sparse) -> tuple[Floats | Similarity, Sparse]:
        """The similarities of the rows asked for, and who may vote in each column."""
        return comparer.similarity("user"), comparer.among().deviations("item")

    def _scores(self, fitted: Fitted, users: Codes, items: Codes, threads: int) -> Doubles:
        rows, columns = (users, items) if self._kind == "user" else (items, users)
        asked, positions = queries(rows, columns, len(fitted.sides(self._kind)[0].ids), threads)
        source, voters = self._source(Comparer(fitted, threads), asked)
        votes = np.empty(len(positions))
        neighbors, damping = fitted.settings["neighbors"], fitted.settings["damping"]
        kernels.votes(source, voters, neighbors, damping, asked, votes, threads)
        return fitted.predict(users, items, threads) + scatter(votes, positions, len(users))


@dataclass(kw_only=True, eq=False, repr=False)
class UserKNN(_KNN):
    """`ItemKNN` transposed: the users most like u who rated i have the vote."""

    _kind = "user"


@dataclass(kw_only=True, eq=False, repr=False)
class ItemKNN(_KNN, Explaining):
    """The baseline, plus a weighted mean of the user's deviations on the most similar items.

        prediction = baseline + sum(sim_ij d_uj) / (damping + sum(sim_ij))

    The sums are over the `neighbors` items most like i that u rated, with positive similarity.

    Args:
        similarity: The correlation of the deviations from the "baseline"; "pearson"; or "cosine".
        shrinkage: With `c` common raters, a similarity keeps `(c - 1) / (c - 1 + shrinkage)`.
        damping: Holds back items with only weak neighbours. The textbook's is 0.
        baseline_damping: As in `Baseline`.
    """

    _kind = "item"

    def _source(self, comparer: Comparer, asked: Sparse) -> tuple[Floats | Similarity, Sparse]:
        voters = comparer.deviations("user")
        voting = np.zeros(voters.size, np.bool_)
        voting[asked.columns] = True
        targets = np.count_nonzero(asked.counts())
        if voters.counts()[voting].sum() < targets:
            # Similarity is symmetric, and a few users have rated fewer items than they ask about.
            rated = np.unique(voters.take(np.flatnonzero(voting)).columns)
            if len(rated) * asked.size <= _LARGEST_TABLE:
                slots = np.zeros(asked.size, np.uint32)
                slots[rated] = np.arange(len(rated))
                table = np.ascontiguousarray(comparer.table("item", rated).T)
                return table, voters._replace(columns=slots[voters.columns])
        return comparer.similarity("item"), voters

    def _contributions(self, fitted: Fitted, item: int, own: Sparse) -> Doubles:
        row = Comparer(fitted, 1).table("item", np.array([item], np.uint32))[0]
        weights = row[own.columns].astype(np.float64)
        weights[np.lexsort((own.columns, -weights))[fitted.settings["neighbors"] :]] = 0
        parts: Doubles = weights * own.values / (fitted.settings["damping"] + weights.sum() or 1)
        return parts
