"""Folding in and explanations for `ImplicitMF`, whose scorer is `Factors`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from latentia import kernels
from latentia.checks.arguments import real_number
from latentia.checks.settings import amount
from latentia.data.entries import Entries
from latentia.data.patched import take_or_fill
from latentia.data.sparse import Sparse
from latentia.errors import Argument, DataError
from latentia.io.schema import (
    FLOATS,
    number,
    optional,
    stored,
)
from latentia.kernels.arrays import Codes, Counts, Doubles, Floats
from latentia.scoring.feature_map import Centres
from latentia.scoring.rows import FactorRows, RowSolver
from latentia.scoring.weighting import Weighting

MAX_CONFIDENCE = 1e8
"""The highest confidence of one entry. Above it, all other cells vanish in 32-bit rounding."""


def check_regularization(name: str, value: object) -> float:
    """With no penalty, the equations may have no single solution."""
    return real_number(name, value, 1e-6, 1e12)


@stored(
    "confidence",
    regularization=check_regularization,
    confidence=amount,
    weighting=Weighting,
    popularity=number(0, 1),
    boosts=optional(FLOATS),
)
@dataclass(frozen=True, eq=False)
class ConfidenceSolver(RowSolver):
    """Finds the exact minimum of weighted ALS's loss for a row: see `ImplicitMF`."""

    regularization: float
    confidence: float
    weighting: Weighting
    popularity: float = 0.0
    """A row's bias is this times `log1p` of its count. It is tiny, and only breaks ties."""
    boosts: Floats | None = None
    """What each row's solution is multiplied by. A row that came after the fit has 1."""

    needs_gram = True

    def take(self, rows: Codes) -> Self:
        if self.boosts is None:
            return self
        return replace(self, boosts=take_or_fill(self.boosts, rows, 1))

    solving = take

    def weights(self, entries: Entries) -> Sparse:
        """Each entry's confidence, less the one that every cell has. A dislike is no entry."""
        weights = self.weighting.of(entries).values
        if (most := self.confidence * float(weights.max(initial=0))) > MAX_CONFIDENCE:
            raise DataError(
                f"confidence times weight reaches {most:.3g}, past {MAX_CONFIDENCE:g}: lower ",
                Argument("confidence"),
                ", or leave it out to have the weights compressed",
            )
        scaled = weights * np.float32(self.confidence)
        if self.weighting.kind != "liking" or (kept := weights > 0).all():
            return entries.rows.holding(scaled)
        return entries.rows.holding(scaled).where(kept)

    def biases(self, counts: Counts) -> Floats:
        return (self.popularity * np.log1p(counts)).astype(np.float32)

    def _solutions(
        self, weights: Sparse, other: FactorRows, right: Floats | None, threads: int
    ) -> Floats:
        def whiten() -> Doubles:
            return kernels.als_whitening(other.current_gram(threads), self.regularization)

        whitening = other.cached(("whitening", self.regularization), whiten)
        if other.side.patch:  # Reading all factors would copy them.
            weights, other = other.used_by(weights)
        return kernels.als_solve(weights, other.factors, whitening, right, threads)

    def solve(
        self,
        entries: Entries,
        offset: float,
        own: FactorRows,
        other: FactorRows,
        threads: int,
        centres: Centres | None = None,
    ) -> tuple[Floats, Floats]:
        if len(entries.rows.columns):
            factors = self._solutions(self.weights(entries), other, None, threads)
        else:
            factors = np.zeros((entries.size, len(own.cold_start)), np.float32)
        if self.boosts is not None:
            factors *= self.boosts[:, None]
        if centres is not None:
            # A centre in the penalty would be outweighed by the cells that are still empty.
            factors += centres.trust[:, None] * (centres.rows[:, 1:] - factors)
        return self.biases(entries.rows.counts()), factors

    def contributions(
        self, history: Entries, offset: float, own: FactorRows, other: FactorRows, target: Codes
    ) -> Doubles:
        """With `A` the matrix of the row's equations, entry `j` adds `c_j q_j' inv(A) q_target`."""
        weights = self.weights(history)
        [solution] = self._solutions(weights, other, other.at(target).factors, 1).astype(np.float64)
        parts = np.zeros(len(kept := np.isin(history.rows.columns, weights.columns)))
        parts[kept] = np.einsum("jd,d->j", other.at(weights.columns).factors, solution)
        parts[kept] *= 1 + weights.values
        return parts

    def check_against(self, other: FactorRows) -> None:
        if other.implicit is not None:
            raise ValueError("these factors have no implicit term")
