"""The users or the items of a factor model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from latentia import kernels
from latentia.data.entries import Entries
from latentia.data.immutable import Immutable, derived
from latentia.data.patched import Patched, spliced, take_or_fill
from latentia.data.sparse import Sparse
from latentia.io.schema import FLOATS, expect, optional, patched, stored, tensor
from latentia.kernels.arrays import Array, Codes, Doubles, Floats
from latentia.scoring.feature_map import Centres, FeatureMap

T = TypeVar("T")


def row_lengths(rows: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return lengths


@dataclass(frozen=True, eq=False)
class RowSolver(Immutable, ABC):
    """How a row is found from its ratings, while the other side stays fixed."""

    needs_gram: ClassVar[bool] = False
    """Whether that takes the Gram matrix of the other side."""

    @abstractmethod
    def solve(
        self,
        entries: Entries,
        offset: float,
        own: "FactorRows",
        other: "FactorRows",
        threads: int,
        centres: Centres | None = None,
    ) -> tuple[Floats, Floats]:
        """A bias and factors for each row of `entries`, whose columns are rows of `other`."""

    @abstractmethod
    def contributions(
        self, history: Entries, offset: float, own: "FactorRows", other: "FactorRows", target: Codes
    ) -> Doubles:
        """What each entry adds to the score of `own`'s only row with a row of `other`."""

    @abstractmethod
    def check_against(self, other: "FactorRows") -> None:
        """Raise a `ValueError` unless it fits the other side, as what a file held may not."""

    def take(self, rows: Codes) -> Self:
        """The solver for a model that keeps only these rows."""
        return self

    def solving(self, rows: Codes) -> Self:
        """The solver whose `solve` takes the entries of these rows."""
        return self


@stored(
    "factor_rows",
    biases=patched(FLOATS),
    factors=patched(tensor(np.float32, 2)),
    cold_start=FLOATS,
    solver=RowSolver,
    implicit=optional(tensor(np.float32, 2)),
    gram=optional(tensor(np.float64, 2)),
    feature_map=FeatureMap | None,
)
@dataclass(frozen=True, eq=False)
class FactorRows(Immutable):
    """One side's rows. After a small update, whole arrays cost a copy, and lookups do not."""

    patched_biases: Patched[Array]
    patched_factors: Patched[Array]
    cold_start: Floats
    """The factors of a user or an item of whom nothing is known."""
    solver: RowSolver
    trained_implicit: Floats | None = None
    """`implicit`, without the rows that came after the fit."""
    gram: Doubles | None = None
    """The Gram matrix of the factors, if small updates have kept it current."""
    feature_map: FeatureMap | None = None

    @classmethod
    def of(cls, biases: Floats, factors: Floats, *others: Any) -> "FactorRows":
        return cls(Patched.of(biases), Patched.of(factors), *others)

    @property
    def biases(self) -> Floats:
        return self.patched_biases.whole

    @property
    def factors(self) -> Floats:
        return self.patched_factors.whole

    @property
    def implicit(self) -> Floats | None:
        """SVD++'s `y`: what each row adds to the rows of the other side that rated it."""
        if (known := self.trained_implicit) is None or len(known) == self.size:
            return known
        return self.cached("implicit", lambda: np.pad(known, ((0, self.size - len(known)), (0, 0))))

    @property
    def size(self) -> int:
        return len(self.patched_biases)

    @property
    def whole(self) -> "FactorRows":
        """With any patch worked in."""
        if not len(self.patched_biases.rows):
            return self
        return self.cached("whole", lambda: self.holding(self.biases, self.factors))

    def holding(self, biases: Floats, factors: Floats) -> "FactorRows":
        return replace(self, patched_biases=Patched.of(biases), patched_factors=Patched.of(factors))

    def of_base(self, key: str, make: Callable[[Floats, Floats], T], source: object = None) -> T:
        """A function of the unpatched biases and factors. Its result outlives small updates."""
        biases, factors = self.patched_biases, self.patched_factors
        return factors.shared.cached(key, lambda: make(biases.base, factors.base), source)

    @derived
    def side(self) -> kernels.Side:
        """As the kernels take it."""
        biases, factors = self.patched_biases, self.patched_factors
        patch = kernels.Patch(biases.rows, biases.values, factors.values)
        return kernels.Side(biases.base, factors.base, patch if len(biases.rows) else None)

    def at(self, codes: Codes) -> kernels.Side:
        """New arrays for some rows. An unknown one has the cold start."""
        factors = self.patched_factors.take(codes, self.cold_start)
        return kernels.Side(self.patched_biases.take(codes), factors)

    def take(self, rows: Codes) -> "FactorRows":
        implicit = self.trained_implicit
        implicit = None if implicit is None else take_or_fill(implicit, rows, 0)
        return FactorRows.of(*self.at(rows)[:2], self.cold_start, self.solver.take(rows), implicit)

    def gathered(self, entries: Sparse) -> tuple[Sparse, "FactorRows"]:
        """The entries with a column each, and the row that each of those columns stands for."""
        numbers = np.arange(len(entries.columns), dtype=np.uint32)
        return entries._replace(columns=numbers), self.take(entries.columns)

    def used_by(self, entries: Sparse) -> tuple[Sparse, "FactorRows"]:
        """Few entries get their rows gathered, so that the work does not grow with the model."""
        return self.gathered(entries) if len(entries.columns) < self.size else (entries, self)

    @derived
    def bounds(self) -> tuple[Floats, float]:
        """The length of each row's factors, and the largest of the biases."""
        lengths, largest = self.of_base("bounds", lambda b, f: (row_lengths(f), b.max()))
        if patch := self.side.patch:
            lengths = spliced(lengths, row_lengths(patch.factors), patch.codes)
        return lengths, float(self.patched_biases.values.max(initial=largest))

    def current_gram(self, threads: int) -> Doubles:
        if self.gram is not None:
            return self.gram
        return self.cached("gram", lambda: kernels.gram(self.factors, threads))

    def with_rows(self, rows: Codes, biases: Floats, factors: Floats, threads: int) -> "FactorRows":
        """With some ascending rows replaced or added."""
        gram = None
        if self.solver.needs_gram and 8 * len(rows) < self.size:
            change = kernels.gram(factors, threads) - kernels.gram(self.at(rows).factors, threads)
            gram = self.current_gram(threads) + change
        new_biases = self.patched_biases.with_rows(rows, biases)
        new_factors = self.patched_factors.with_rows(rows, factors)
        return replace(self, patched_biases=new_biases, patched_factors=new_factors, gram=gram)

    def grown(self, size: int) -> "FactorRows":
        """Extended to `size` rows. The added ones get the cold-start factors."""
        if size == self.size:
            return self
        added = np.arange(self.size, size, dtype=np.uint32)
        return self.with_rows(added, *self.at(added)[:2], 1)

    def check_against(self, other: "FactorRows", size: int, features: Sparse | None) -> None:
        width = len(other.cold_start)
        expect((size,), self.biases)
        expect((size, width), self.factors)
        expect((width,), self.cold_start)
        expect((width, width), self.gram)
        self.solver.check_against(other)
        if self.feature_map is not None:
            self.feature_map.check_against(width, features)
