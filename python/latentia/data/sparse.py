"""Sparse matrices, such as ratings grouped by user or by item."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.kernels import count as count
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Counts, Floats, plain


def starts_of(counts: Array) -> Counts:
    """Where rows with these numbers of entries begin, and where the last ends."""
    return np.concatenate(([0], np.cumsum(counts)))


def distinct(codes: Codes) -> tuple[Codes, Codes]:
    """The distinct codes in ascending order, and the position of each of `codes` among them."""
    if len(codes) == 1:  # Fast path for one code.
        return codes, np.zeros(1, np.uint32)
    values, positions = np.unique(codes, return_inverse=True)
    return values, positions.astype(np.uint32)


def sorted_distinct(keys: Array) -> Array:
    """For keys from 0. `np.unique` would hash them, which holds up Ctrl-C for seconds."""
    keys = np.sort(keys)
    return np.asarray(keys[np.diff(keys, prepend=-1) > 0])


class Sparse(NamedTuple):
    """Compressed sparse rows. A row keeps its entries in the order that they came in."""

    starts: Counts
    columns: Codes
    values: Floats

    @classmethod
    def group(cls, rows: Codes, columns: Codes, values: Array, size: int, threads: int) -> "Sparse":
        return cls(*kernels.group(rows, columns, plain(values, np.float32), size, threads))

    @classmethod
    def pattern(cls, starts: Counts, columns: Codes) -> "Sparse":
        """Pairs whose values do not matter."""
        return cls(starts, columns, np.zeros(len(columns), np.float32))

    @classmethod
    def of_lists(cls, lists: Codes) -> "Sparse":
        """The pattern of a matrix of codes, without those that are UNKNOWN."""
        kept = lists != UNKNOWN
        return cls.pattern(starts_of(kept.sum(1)), lists[kept])

    @classmethod
    def stacked(cls, parts: Sequence["Sparse"]) -> "Sparse":
        """The rows of several, one below the other."""
        _, columns, values = map(np.concatenate, zip(*parts, strict=True))
        return cls(starts_of(np.concatenate([part.counts() for part in parts])), columns, values)

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def counts(self) -> Counts:
        return self.starts[1:] - self.starts[:-1]

    def rows(self) -> Codes:
        """The row of each entry."""
        return np.repeat(np.arange(self.size, dtype=np.uint32), self.counts())

    def rows_at(self, positions: Array) -> Codes:
        """The rows of some entries."""
        return (self.starts.searchsorted(positions, "right") - 1).astype(np.uint32)

    def transposed(self, width: int, threads: int) -> "Sparse":
        return Sparse.group(self.columns, self.rows(), self.values, width, threads)

    def locate(self, rows: Array) -> tuple[Counts, Counts]:
        """The `starts` that some rows would have alone, and the positions of their entries."""
        rows = rows.astype(np.int64)
        first = self.starts[np.minimum(rows, self.size)]
        counts = self.starts[np.minimum(rows + 1, self.size)] - first
        starts = starts_of(counts)
        return starts, np.repeat(first - starts[:-1], counts) + np.arange(starts[-1])

    def take(self, rows: Array) -> "Sparse":
        """Some rows, in the order given. A row past the end is empty."""
        starts, positions = self.locate(rows)
        return Sparse(starts, self.columns[positions], self.values[positions])

    def take_columns(self, columns: Codes, width: int, threads: int) -> "Sparse":
        """Some distinct columns, as the rows of a new matrix."""
        slots = np.full(width, UNKNOWN, np.uint32)
        slots[columns] = np.arange(len(columns))
        found = kernels.positions(self.columns, slots != UNKNOWN, threads)
        rows, keys = self.rows_at(found), slots[self.columns[found]]
        return Sparse.group(keys, rows, self.values[found], len(columns), threads)

    def where(self, kept: Array) -> "Sparse":
        """The entries that are flagged."""
        starts, places = self.flagged(kept)
        return Sparse(starts, self.columns[places], self.values[places])

    def flagged(self, kept: Array) -> tuple[Counts, Array]:
        """The `starts` that the flagged entries would have alone, and an index that picks them."""
        if 4 * np.count_nonzero(kept) > 3 * len(
            kept
        ):  # Flags pick long runs faster than positions.
            return self.starts - np.flatnonzero(~kept).searchsorted(self.starts), kept
        places = np.flatnonzero(kept)
        return places.searchsorted(self.starts), places

    def selected(self, rows: Codes, columns: Codes) -> tuple["Sparse", Counts]:
        """Some rows and distinct columns, numbered anew, and the position that each entry had."""
        starts, positions = self.locate(rows)
        width = int(self.columns.max(initial=0)) + 1
        slots = np.full(width, UNKNOWN, np.uint32)
        slots[columns[columns < width]] = np.flatnonzero(columns < width)
        taken = Sparse(starts, slots[self.columns[positions]], self.values[positions])
        return taken.where(kept := taken.columns != UNKNOWN), positions[kept]

    def find(self, rows: Array, columns: Codes) -> tuple[Array, Array]:
        """Which of some distinct pairs are here, and the position of each."""
        pairs = (rows.astype(np.int64) << 32) + columns
        if not len(order := np.argsort(pairs)):
            return order, order
        stored = (self.rows().astype(np.int64) << 32) + self.columns
        nearest = order.take(np.searchsorted(pairs[order], stored), mode="clip")
        found = np.flatnonzero(pairs[nearest] == stored)
        return nearest[found], found

    def holding(self, values: Array) -> "Sparse":
        """The same pairs with other values."""
        return self._replace(values=plain(values, np.float32))

    def require_shape(self, height: int, width: int) -> None:
        """For the checks of what was read from a file."""
        lengths = {int(self.starts[-1]), len(self.columns), len(self.values)}
        ascends = self.starts[0] == 0 and (self.counts() >= 0).all() and len(lengths) == 1
        if not ascends or self.size != height or self.columns.max(initial=0) >= width:
            raise ValueError("a sparse matrix points outside itself")

    def repeated(self, width: int) -> Array:
        """Which entries share their row and column with another."""
        return kernels.mark_repeats(self, width)
