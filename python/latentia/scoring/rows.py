"""The users or the items of a factor model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from latentia import kernels
from latentia.data.immutable import Immutable
from latentia.data.patched import Patched, take_or_fill
from latentia.data.sparse import Sparse
from latentia.io.schema import (
    FLOATS,
    expect,
    optional,
    stored,
    tensor,
)
from latentia.kernels.arrays import Codes, Doubles, Floats
from latentia.scoring.feature_map import Centres, FeatureMap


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
        entries: Sparse,
        offset: float,
        own: "FactorRows",
        other: "FactorRows",
        threads: int,
        centres: Centres | None = None,
    ) -> tuple[Floats, Floats]:
        """A bias and factors for each row of `entries`, whose columns are rows of `other`."""

    @abstractmethod
    def contributions(
        self, history: Sparse, offset: float, own: "FactorRows", other: "FactorRows", target: Codes
    ) -> Doubles:
        """What each entry adds to the score of `own`'s only row with a row of `other`."""

    @abstractmethod
    def check_against(self, other: "FactorRows") -> None:
        """Raise a `ValueError` unless it fits the other side, as what a file held may not."""

    def take(self, rows: Codes) -> Self:
        """For some of its side's rows."""
        return self


@stored(
    "factor_rows",
    biases=FLOATS,
    factors=tensor(np.float32, 2),
    cold_start=FLOATS,
    solver=RowSolver,
    implicit=optional(tensor(np.float32, 2)),
    gram=optional(tensor(np.float64, 2)),
    feature_map=FeatureMap | None,
)
@dataclass(frozen=True, eq=False)
class FactorRows(Immutable):
    """After a small update, reading an array copies all of it. Methods copy only what they give."""

    biases: Floats
    factors: Floats
    cold_start: Floats
    """The factors of a user or an item of whom nothing is known."""
    solver: RowSolver
    implicit: Floats | None = None
    """SVD++'s `y`: what each row adds to the rows of the other side that rated it."""
    gram: Doubles | None = None
    """That of the factors, where small updates have kept it current."""
    feature_map: FeatureMap | None = None

    @property
    def base(self) -> "FactorRows":
        """The rows without their patch. What is cached there outlives small updates."""
        return self

    @property
    def patched(self) -> tuple[Patched, Patched]:
        """The biases and the factors."""
        return self.cached("patched", lambda: (Patched.of(self.biases), Patched.of(self.factors)))

    @property
    def size(self) -> int:
        return len(self.patched[0])

    @property
    def side(self) -> kernels.Side:
        """As the kernels take it."""

        def make() -> kernels.Side:
            biases, factors = self.patched
            patch = kernels.Patch(biases.rows, biases.values, factors.values)
            return kernels.Side(biases.base, factors.base, patch if len(biases.rows) else None)

        return self.cached("side", make)

    def at(self, codes: Codes) -> kernels.Side:
        """New arrays for some rows. An unknown one has the cold start."""
        biases, factors = self.patched
        return kernels.Side(biases.take(codes), factors.take(codes, self.cold_start))

    def take(self, rows: Codes) -> "FactorRows":
        implicit = self.base.implicit
        implicit = None if implicit is None else take_or_fill(implicit, rows, 0)
        biases, factors, _ = self.at(rows)
        return FactorRows(biases, factors, self.cold_start, self.solver.take(rows), implicit)

    def gathered(self, entries: Sparse) -> tuple[Sparse, "FactorRows"]:
        """The entries with a column each, and the row that each of those columns stands for."""
        numbers = np.arange(len(entries.columns), dtype=np.uint32)
        return entries._replace(columns=numbers), self.take(entries.columns)

    def used_by(self, entries: Sparse) -> tuple[Sparse, "FactorRows"]:
        """Few entries get their rows gathered, so that the work does not grow with the model."""
        return self.gathered(entries) if len(entries.columns) < self.size else (entries, self)

    @property
    def bounds(self) -> tuple[Floats, float]:
        """The length of each row's factors, and the largest of the biases."""

        def make() -> tuple[Floats, float]:
            if self.base is self:
                return row_lengths(self.factors), float(self.biases.max())
            (lengths, largest), (biases, factors) = self.base.bounds, self.patched
            lengths = Patched(lengths, factors.rows, row_lengths(factors.values)).array
            return lengths, float(biases.values.max(initial=largest))

        return self.cached("bounds", make)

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
        patched = self.patched[0].with_rows(rows, biases), self.patched[1].with_rows(rows, factors)
        result = _PatchedRows(self.base, patched, gram)
        return result if len(patched[0].rows) else result.whole

    def grown(self, size: int) -> "FactorRows":
        """With so many rows. Those that are added start cold."""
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


class _PatchedRows(FactorRows):
    _base: FactorRows
    _patched: tuple[Patched, Patched]

    def __init__(self, base: FactorRows, patched: tuple[Patched, Patched], gram: Doubles | None):
        vars(self).update(_base=base, _patched=patched, _cache={}, gram=gram)
        vars(self).update(
            cold_start=base.cold_start, solver=base.solver, feature_map=base.feature_map
        )

    @property
    def base(self) -> FactorRows:
        return self._base

    @property
    def patched(self) -> tuple[Patched, Patched]:
        return self._patched

    @property
    def biases(self) -> Floats:
        return self._patched[0].array

    @property
    def factors(self) -> Floats:
        return self._patched[1].array

    @property
    def implicit(self) -> Floats | None:
        if (known := self._base.implicit) is None or len(known) == self.size:
            return known
        return self.cached("implicit", lambda: np.pad(known, ((0, self.size - len(known)), (0, 0))))

    @property
    def whole(self) -> FactorRows:
        arrays = {name: getattr(self, name) for name in ("biases", "factors", "implicit", "gram")}
        return self.cached("whole", lambda: replace(self._base, **arrays))
