"""Ratings grouped by user or by item."""

from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Counts, Floats, plain


def count(codes: Codes, size: int) -> Counts:
    """How often each code occurs."""
    counts = np.zeros(size, np.int64)
    kernels.count(codes, counts)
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
        kernels.group(rows, columns, plain(values, np.float32), grouped, threads)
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

    def take_columns(self, columns: Codes, width: int, threads: int) -> "Sparse":
        """Some distinct columns, as the rows of a new matrix."""
        slots = np.full(width, UNKNOWN, np.uint32)
        slots[columns] = np.arange(len(columns))
        found = kernels.positions(self.columns, slots != UNKNOWN, threads)
        rows = (np.searchsorted(self.starts, found, "right") - 1).astype(np.uint32)
        keys = slots[self.columns[found]]
        return Sparse.group(keys, rows, self.values[found], len(columns), threads)

    def patched(self, patch: "Sparse", threads: int) -> "Sparse":
        """With the patch's rows where it has any entries. It may have more rows."""
        counts = patch.counts()
        np.copyto(counts[: self.size], self.counts(), where=counts[: self.size] == 0)
        starts = np.concatenate(([0], np.cumsum(counts)))
        out = Sparse(starts, np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32))
        kernels.patch(self, patch, out, threads)
        return out

    def holding(self, values: Array) -> "Sparse":
        """The same pairs with other values."""
        return self._replace(values=plain(values, np.float32))

    def repeated(self, width: int) -> Array:
        """Which entries share their row and column with another."""
        flags = np.zeros(len(self.columns), np.bool_)
        kernels.mark_repeats(self, width, flags)
        return flags


EMPTY = Sparse(np.zeros(1, np.int64), np.zeros(0, np.uint32), np.zeros(0, np.float32))
