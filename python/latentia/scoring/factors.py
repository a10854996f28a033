"""The scorer of every factor model: `offset + b_u + b_i + p_u . q_i`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from latentia import kernels
from latentia.checks.arguments import real_number
from latentia.data.histories import USERS, Histories
from latentia.data.sparse import Sparse
from latentia.kernels import Lists
from latentia.kernels.arrays import UNKNOWN, Codes, Doubles, Floats
from latentia.scoring.lists import Request
from latentia.scoring.rows import FactorRows
from latentia.scoring.scorer import Scorer
from latentia.scoring.similarity import SHRINKAGE, Comparer

SUPPORT = 10
"""A row with this many ratings keeps half of its similarity to others."""


def _lengths(rows: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return lengths


@dataclass(frozen=True, eq=False)
class Factors(Scorer):
    """With no factors at all, it is the baseline."""

    users: FactorRows
    items: FactorRows
    offset: float = 0.0
    mean: float = 0.0
    """A pair with an unknown side scores this, plus the bias of its known side."""

    def sides(self, side: int) -> tuple[FactorRows, FactorRows]:
        """The rows of one side, and then those opposite."""
        return (self.users, self.items) if side == USERS else (self.items, self.users)

    def _form(self, user_biases: Floats, user_factors: Floats) -> kernels.FactorForm:
        items = self.items
        return kernels.FactorForm(
            self.offset, user_biases, user_factors, items.biases, items.factors
        )

    def score(self, users: Codes, items: Codes, threads: int) -> Doubles:
        form = self._form(self.users.biases, self.users.factors)
        return kernels.predict(form, self.mean, users, items, threads)

    def _user_length(self) -> float:
        """A typical one, by which the catalogue puts its most promising items first."""
        return self.items.cached(
            "user length", lambda: 0.5 * float(_lengths(self.users.factors[:256]).mean())
        )

    def listing_form(self, codes: Codes) -> kernels.FactorForm:
        """With a row for each of some users. An unknown one has the cold start."""
        biases = self.users.biases.take(codes, mode="clip")
        factors = self.users.factors.take(codes, 0, mode="clip")
        if np.count_nonzero(unknown := codes == UNKNOWN):
            biases[unknown], factors[unknown] = 0, self.users.cold_start
        return self._form(biases, factors)

    def score_candidates(self, users: Codes, candidates: Sparse, threads: int) -> Doubles:
        return kernels.predict(
            self.listing_form(users), 0, candidates.rows(), candidates.columns, threads
        )

    def rank_catalogue(self, request: Request, threads: int) -> Lists:
        items = self.items

        def pack() -> kernels.Catalogue:
            length = self._user_length()
            return kernels.Catalogue(items.biases, items.factors, request.candidates, length)

        catalogue = items.cached("catalogue", pack) if request.candidates is None else pack()
        form = self.listing_form(request.users)
        return kernels.top(form, catalogue, request.filter, request.length, threads)

    def comparer(self, similarity: str = "baseline", shrinkage: float = SHRINKAGE) -> Comparer:
        """Compares users or items by their ratings, with these biases as the baseline."""
        baseline = self.histories, self.mean, self.users.biases, self.items.biases
        return self.cached(
            (similarity, shrinkage), lambda: Comparer(*baseline, similarity, shrinkage)
        )

    def similar(self, side: int, rows: Codes, length: int, threads: int) -> Lists:
        """By the cosine of the factors around the cold start, shrunk for rows with few ratings."""
        own, counts = self.sides(side)[0], self.histories.counts(side)
        if not len(own.cold_start):
            return self.comparer().nearest(side, rows, length, threads)

        def directions(codes: Codes | slice) -> Floats:
            factors: Floats = own.factors[codes] - own.cold_start
            lengths = _lengths(factors)
            factors /= np.where(lengths > 0, lengths, 1)[:, None]
            return factors

        def pack() -> tuple[Floats, Floats, kernels.Catalogue]:
            zeros, shrunk = np.zeros(len(counts), np.float32), directions(slice(None))
            shrunk *= (counts / (counts + SUPPORT)).astype(np.float32)[:, None]
            return zeros, shrunk, kernels.Catalogue(zeros, shrunk, None, 1)

        zeros, shrunk, catalogue = self.cached(("directions", side), pack)
        form = kernels.FactorForm(0, zeros[rows], directions(rows), zeros, shrunk)
        itself = Sparse(np.arange(len(rows) + 1), rows, zeros[rows])
        others = kernels.Filter(None, [(itself, itself.rows())])
        return kernels.top(form, catalogue, others, length, threads)

    def fold_in(
        self, histories: Histories, side: int, rows: Codes, entries: Sparse, threads: int
    ) -> Self:
        own, other = self.sides(side)
        if len(other.biases) != (size := len(histories.counts(1 - side))):
            other = other.resized(size)
        own = own.resized(len(histories.counts(side)))  # Nobody else sees this copy yet.
        solved = own.solver.solve(entries, self.offset, own, other, threads)
        own.biases[rows], own.factors[rows] = solved
        users, items = (own, other) if side == USERS else (other, own)
        return replace(self, histories=histories, users=users, items=items)

    def of_users(self, rows: Codes | slice) -> Self:
        """Only some users, and no histories: what a worker on a cluster is sent."""
        counts = Histories(self.histories.user_counts[rows], self.histories.item_counts)
        return replace(self, histories=counts, users=self.users.take(rows))

    def for_newcomer(self, history: Sparse, threads: int) -> Self:
        self._user_length()  # The newcomer shares the catalogue, and may not be typical.
        return super().for_newcomer(history, threads)

    def check(self) -> None:
        real_number("offset", self.offset), real_number("mean", self.mean)
        self.users.check(len(self.histories.user_counts), self.items)
        self.items.check(len(self.histories.item_counts), self.users)
