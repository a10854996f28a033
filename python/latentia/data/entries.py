"""Sparse rows whose entries may have times, kinds and weights: a model's events, or its pairs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Counts, Doubles, Floats


class Entries(NamedTuple):
    rows: Sparse
    times: Doubles | None = None
    """The time of each entry, or minus infinity if it is not known."""
    kinds: Codes | None = None
    """Zero, the default, is the model's own kind of row, such as a rating in a model of ratings."""
    weights: Array | None = None
    """The unscaled weights of ratings. Zero for an entry that came without one."""

    @property
    def size(self) -> int:
        return self.rows.size

    @property
    def unrated(self) -> Array | None:
        """In a model of ratings, which entries are interactions. None if there can be none."""
        return None if self.kinds is None else self.kinds > 0

    def rated(self) -> "Entries":
        """Only the ratings, without the interactions among them."""
        return self if self.kinds is None else self.where(self.kinds == 0)._replace(kinds=None)

    def holding(self, values: Array) -> "Entries":
        return self._replace(rows=self.rows.holding(values))

    def at(self, starts: Counts, places: Array | slice, columns: Codes | None = None) -> "Entries":
        """Some of the entries, as rows that begin at `starts`. They may be given other columns."""
        rows, times, kinds, weights = self
        return Entries(
            Sparse(
                starts, rows.columns[places] if columns is None else columns, rows.values[places]
            ),
            None if times is None else times[places],
            None if kinds is None else kinds[places],
            None if weights is None else weights[places],
        )

    def reordered(self, starts: Counts, order: Codes, threads: int) -> "Entries":
        """As `at`, on several threads, for an order that a kernel has found."""
        columns, values, *rest = kernels.gathered(self, order, threads)
        return Entries(Sparse(starts, columns, values), *rest)  # type: ignore[arg-type]

    def take(self, rows: Array) -> "Entries":
        """Some rows. One that is past the end is empty. The arrays may be views."""
        if len(rows) == 1 and (row := rows.item()) < self.size:  # Fast path for one row.
            starts = self.rows.starts[row : row + 2]
            return self.at(starts - starts[0], slice(*starts.tolist()))
        return self.joined(rows.astype(np.uint32), self, np.full(len(rows), UNKNOWN, np.uint32))

    def where(self, kept: Array) -> "Entries":
        return self.at(*self.rows.flagged(kept))

    def by_column(self, transpose: Callable[[Sparse], Sparse]) -> "Entries":
        """As `transpose` rearranges the rows, and without the times."""
        if self.kinds is None and self.weights is None:
            return Entries(transpose(self.rows))
        # Positions travel through the transposition as the bits of the values.
        positions = np.arange(len(self.rows.values), dtype=np.uint32).view(np.float32)
        starts, columns, moved = transpose(self.rows._replace(values=positions))
        return self._replace(times=None).at(starts, moved.view(np.uint32), columns)

    def joined(self, rows: Codes, other: "Entries", others: Codes, threads: int = 1) -> "Entries":
        """Concatenate each of `rows` here with the matching row of `other`. UNKNOWN is empty.

        Where only one has times, kinds or weights, the other's are unknown, or the default kind.
        """
        starts, columns, values, *rest = kernels.joined_rows(self, rows, other, others, threads)
        return Entries(Sparse(starts, columns, values), *rest)  # type: ignore[arg-type]

    def followed_by(self, owners: Codes, more: "Entries", threads: int) -> tuple["Entries", Array]:
        """Append each entry of `more` to the row in `owners`. Also returns their new positions."""
        starts, order = kernels.order_by_key(owners, self.size, threads)
        rows, places = np.arange(self.size, dtype=np.uint32), self.rows.starts[1:].take(owners)
        places[order] += np.arange(len(order))
        return self.joined(rows, more.at(starts, order), rows, threads), places

    def pairs(self, weights: Floats, are_ratings: bool, threads: int) -> "Pairs":
        """Merge events into one entry per pair, with the time and position of its latest event.

        Its value is its rating, or else the sum of its `weights`. One without a rating or a sum
        above zero is left out.
        """
        if are_ratings and self.kinds is None:
            return Pairs(self)
        (starts, items, values), sums, kinds = self.rows, np.empty_like(weights), None
        latest = kernels.latest_of_pairs((starts, items, weights), self.times, sums, threads)
        if (kept := sums > 0).all() and self.kinds is None:
            return Pairs(self)
        times = self.times
        if are_ratings and self.kinds is not None:  # A rated pair takes the place of its rating.
            rated, kinds = np.flatnonzero(self.kinds == 0), np.minimum(self.kinds, 1)
            places = np.arange(len(latest), dtype=np.uint32)
            places[latest[rated]], kept[latest[rated]] = rated, False
            sums[rated], kept[rated] = values[rated], True
            times, latest = None if times is None else times[latest], places[latest]
        merged = Entries(Sparse(starts, items, sums), times, kinds, self.weights)
        return Pairs(merged.where(kept), latest, kept)


class Pairs(NamedTuple):
    """Events merged by pair. `latest` and `kept` are None if no event was merged or dropped."""

    entries: Entries
    latest: Codes | None = None
    """For each event, the position of the event that represents its pair."""
    kept: Array | None = None
    """A mask of the events that represent a pair in `entries`."""
