"""The users or the items of a factor model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from latentia.data.sparse import Sparse
from latentia.kernels.arrays import Codes, Floats
from latentia.scoring.parts import Part, expect


@dataclass(frozen=True, eq=False)
class RowSolver(Part, ABC):
    """How a row is found from its ratings, while the other side stays fixed."""

    @abstractmethod
    def solve(
        self, entries: Sparse, offset: float, own: "FactorRows", other: "FactorRows", threads: int
    ) -> tuple[Floats, Floats]:
        """A bias and factors for each row of `entries`, whose columns are rows of `other`."""

    @abstractmethod
    def check(self, other: "FactorRows") -> None:
        """As `Scorer.check`."""


@dataclass(frozen=True, eq=False)
class FactorRows(Part):
    biases: Floats
    factors: Floats
    cold_start: Floats
    """The factors of a user or an item of whom nothing is known."""
    solver: RowSolver
    implicit: Floats | None = None
    """SVD++'s `y`: what each row adds to the rows of the other side that rated it."""

    def take(self, rows: Codes | slice) -> "FactorRows":
        return replace(self, biases=self.biases[rows], factors=self.factors[rows], implicit=None)

    def resized(self, size: int) -> "FactorRows":
        """A copy with so many rows. Those that are added start cold."""

        def resize(array: Floats, fill: Floats | float) -> Floats:
            result = np.empty((size, *array.shape[1:]), np.float32)
            result[: len(array)], result[len(array) :] = array[:size], fill
            return result

        biases, factors = resize(self.biases, 0), resize(self.factors, self.cold_start)
        implicit = None if self.implicit is None else resize(self.implicit, 0)
        return replace(self, biases=biases, factors=factors, implicit=implicit)

    def check(self, size: int, other: "FactorRows") -> None:
        width = len(other.cold_start)
        expect(self.biases, np.float32, size)
        expect(self.factors, np.float32, size, width)
        expect(self.cold_start, np.float32, width)
        self.solver.check(other)
