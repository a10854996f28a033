"""Scorers that go by a user's deviations from the baseline on neighbouring items or users."""

from abc import ABC
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from latentia import kernels
from latentia.checks import settings
from latentia.data.entries import Entries
from latentia.data.histories import ITEMS, USERS, Histories
from latentia.data.immutable import Immutable
from latentia.data.sparse import Sparse, count, distinct, starts_of
from latentia.io.schema import FLOATS, Rule, expect, stored, whole
from latentia.kernels import Lists
from latentia.kernels.arrays import UNKNOWN, Codes, Doubles, Floats
from latentia.scoring.factors import Factors
from latentia.scoring.lists import Request, best_of, stacked
from latentia.scoring.scorer import Scorer
from latentia.scoring.similarity import Comparer

_LARGEST_TABLE = 1 << 24
"""The most similarities that are ever held at once."""
_LISTS_AT_ONCE = 20_000
"""The lists in one batch: few enough that their votes on one item stay in the CPU cache."""
_KEYS: dict[str, Rule] = {
    "baseline": Factors,
    "similarity": settings.similarity,
    "shrinkage": settings.amount,
}


def _known_pairs(rows: Codes, columns: Codes, size: int, threads: int) -> tuple[Sparse, Codes]:
    """The pairs whose ids are known, grouped by row, and the position that each came from."""
    known = np.flatnonzero((rows != UNKNOWN) & (columns != UNKNOWN)).astype(np.uint32)
    # The positions travel through the sort as the bits of the values.
    grouped = Sparse.group(rows[known], columns[known], known.view(np.float32), size, threads)
    return grouped, grouped.values.view(np.uint32)


@dataclass(frozen=True, eq=False)
class _OnBaseline(Scorer, ABC):
    baseline: Factors
    similarity: str
    shrinkage: float

    @property
    def comparer(self) -> Comparer:
        return self.baseline.comparer(self.similarity, self.shrinkage)

    def similar(self, side: int, request: Request, threads: int) -> Lists:
        return self.comparer.nearest(side, request, threads)

    def with_parts(self, histories: Histories, change: Callable[[Any], Any]) -> Self:
        return replace(self, histories=histories, baseline=change(self.baseline))


@stored(
    "nearest_neighbors",
    **_KEYS,
    side=whole(USERS, ITEMS),
    neighbors=settings.neighbors,
    damping=settings.amount,
)
@dataclass(frozen=True, eq=False)
class NearestNeighbors(_OnBaseline):
    """The baseline, plus a weighted mean of the deviations of the nearest neighbours."""

    side: int
    """Whether users or items are compared."""
    neighbors: int
    damping: float
    population: Comparer | None = None
    """The full model's, when this scorer holds only newcomers, who are nobody's neighbours."""

    def _votes(self, asked: Sparse, threads: int) -> tuple[Floats | kernels.Similarity, Sparse]:
        """The similarities of the rows asked for, and who may vote in each column."""
        population = self.population or self.comparer
        similarity = population.similarity(self.side, threads)
        if self.side == USERS:
            own = self.comparer.similarity(USERS, threads).rows
            return similarity._replace(rows=own), population.matrix(ITEMS, "baseline", threads)
        voters = self.comparer.matrix(USERS, "baseline", threads)
        voting = np.flatnonzero(count(asked.columns, voters.size))
        if voters.counts()[voting].sum() < np.count_nonzero(asked.counts()):
            # Similarity is symmetric, and a few users have rated fewer items than they ask about.
            own, lengths = voters.take(voting), np.zeros(voters.size, np.int64)
            rated, slots = distinct(own.columns)
            if len(rated) * asked.size <= _LARGEST_TABLE:
                lengths[voting] = own.counts()
                table = population.item_similarities(rated, threads)
                return table, Sparse(starts_of(lengths), slots, own.values)
        return similarity, voters

    def score(self, users: Codes, items: Codes, threads: int) -> Doubles:
        rows, columns = (users, items) if self.side == USERS else (items, users)
        asked, positions = _known_pairs(rows, columns, self.histories.size(self.side), threads)
        scores, votes = self.baseline.score(users, items, threads), self._votes(asked, threads)
        scores[positions] += kernels.votes(*votes, self.neighbors, self.damping, asked, threads)
        return scores

    def rank_catalogue(self, request: Request, threads: int) -> Lists:
        """Many lists go through the items once, so that each item's similarities serve them all."""
        users, size, items = request.users, self.histories.size(ITEMS), request.candidates
        items = np.arange(size, dtype=np.uint32) if items is None else items
        entries = self.histories.patched_counts[USERS].take(users).sum()
        if self.side == USERS or (entries < len(items) and entries * size <= _LARGEST_TABLE):
            return super().rank_catalogue(request, threads)
        similarity = (self.population or self.comparer).similarity(ITEMS, threads)
        parts = []
        for part in request.in_batches(_LISTS_AT_ONCE):
            users, found = part.users, list[Lists]()
            voters = self.comparer.matrix(USERS, "baseline", threads).take(users)
            how = similarity, voters.transposed(size, threads), self.neighbors, self.damping
            for block in np.array_split(items, -(-len(items) * len(users) // _LARGEST_TABLE)):
                scores = self.baseline.score(
                    users.repeat(len(block)), np.tile(block, len(users)), threads
                )
                scores = scores.reshape(len(users), -1)
                scores += kernels.votes_of_all(*how, block, len(users), threads).T
                best = kernels.top_of_scores(scores, block, size, part.filter, part.length, threads)
                found = [best_of([*found, best], size, threads)]
            parts += found
        return stacked(parts)

    def contributions(self, user: Codes, item: Codes) -> Doubles:
        if self.side == USERS:
            return super().contributions(user, item)
        own = self.comparer.deviations_of(user)
        similarity = (self.population or self.comparer).similarity(ITEMS, 1)
        similarities = kernels.similarities(similarity, item, 1)
        weights = similarities[0, own.columns].astype(np.float64)
        weights[np.lexsort((own.columns, -weights))[self.neighbors :]] = 0
        return np.asarray(weights * own.values / (self.damping + weights.sum() or 1))

    def for_newcomer(self, history: Entries, threads: int, users: Codes | None = None) -> Self:
        return replace(super().for_newcomer(history, threads, users), population=self.comparer)


@stored("neighbor_weights", weights=Sparse, offsets=FLOATS)
@dataclass(frozen=True, eq=False)
class NeighborWeights(Immutable):
    weights: Sparse
    """For each item that was trained, its neighbours and their `w`."""
    offsets: Floats
    """The `c` of each entry of `weights`."""

    def selected(self, items: Codes) -> "NeighborWeights":
        weights, positions = self.weights.selected(items, items)
        return NeighborWeights(weights, self.offsets[positions])


@stored("learned_neighbors", **_KEYS, links=NeighborWeights)
@dataclass(frozen=True, eq=False)
class LearnedNeighbors(_OnBaseline):
    """Koren's term alone: `sum(d_uj w_ij + c_ij for j in K) / sqrt(|K|)`."""

    links: NeighborWeights

    def score(self, users: Codes, items: Codes, threads: int) -> Doubles:
        asked, positions = _known_pairs(users, items, len(self.histories.user_counts), threads)
        active = np.flatnonzero(asked.counts()).astype(np.uint32)
        asked = asked._replace(starts=np.append(asked.starts[active], len(positions)))
        links, scores = self.links, np.zeros(len(users))
        packed = links.cached("packed", lambda: kernels.Links(links.weights, links.offsets))
        scores[positions] = packed.terms(self.comparer.deviations_of(active), asked, threads)
        return scores

    def contributions(self, user: Codes, item: Codes) -> Doubles:
        own, weights = self.comparer.deviations_of(user), self.links.weights
        slots = weights.locate(item)[1]
        _, rated, found = np.intersect1d(own.columns, weights.columns[slots], return_indices=True)
        w, c = weights.values[slots[found]].astype(np.float64), self.links.offsets[slots[found]]
        parts = np.zeros(len(own.columns))
        parts[rated] = (own.values[rated] * w + c) / max(len(rated), 1) ** 0.5
        return parts

    def selected(self, histories: Histories, users: Codes, items: Codes) -> Self:
        return replace(super().selected(histories, users, items), links=self.links.selected(items))

    def check(self) -> None:
        weights = self.links.weights
        weights.require_shape(min(weights.size, self.histories.size(ITEMS)), weights.size)
        expect(weights.values.shape, self.links.offsets)
