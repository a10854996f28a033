"""Ratings grouped by user or by item."""

from typing import NamedTuple

import numpy as np

from latentia import _core
from latentia.arrays import Array, Codes, Counts, Floats, plain


def count(codes: Codes, size: int) -> Counts:
    """How often each code occurs."""
    counts = np.zeros(size, np.int64)
    _core.count(codes, counts)
    return counts


class Sparse(NamedTuple):
    """Compressed sparse rows. A row keeps its entries in the order that they came in."""

    starts: Counts
    columns: Codes
    values: Floats

    @classmethod
    def group(cls, rows: Codes, columns: Codes, values: Array, size: int, threads: int) -> "Sparse":
        length = len(rows)
        grouped = cls(
            np.empty(size + 1, np.int64), np.empty(length, np.uint32), np.empty(length, np.float32)
        )
        _core.group(rows, columns, plain(values, np.float32), grouped, threads)
        return grouped

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def counts(self) -> Counts:
        return np.diff(self.starts)

    def rows(self) -> Codes:
        """The row of each entry."""
        return np.repeat(np.arange(self.size, dtype=np.uint32), self.counts())

    def transposed(self, width: int, threads: int) -> "Sparse":
        return Sparse.group(self.columns, self.rows(), self.values, width, threads)

    def take(self, rows: Array) -> "Sparse":
        """Some rows, in the order given. A row past the end is empty."""
        rows = rows.astype(np.int64)
        first = self.starts[np.minimum(rows, self.size)]
        counts = self.starts[np.minimum(rows + 1, self.size)] - first
        starts = np.concatenate(([0], np.cumsum(counts)))
        positions = np.repeat(first - starts[:-1], counts) + np.arange(starts[-1])
        return Sparse(starts, self.columns[positions], self.values[positions])

    def repeated(self, width: int) -> Array:
        """Which entries share their row and column with another."""
        flags = np.zeros(len(self.columns), np.bool_)
        _core.mark_repeats(self, width, flags)
        return flags
