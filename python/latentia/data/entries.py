"""Sparse rows whose entries may each have a time and a kind: a model's events, or its pairs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.sparse import Sparse, starts_of
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Counts, Doubles, Floats

_ROUNDING = 1e-6
"""Weights have netted out if their sum is at most this share of the sum of their sizes."""


class Entries(NamedTuple):
    rows: Sparse
    times: Doubles | None = None
    """Minus infinity for one that is not known."""
    kinds: Codes | None = None
    """Zero, the default, is the model's own kind of row, such as a rating in a model of ratings."""

    @property
    def size(self) -> int:
        return self.rows.size

    @property
    def unrated(self) -> Array | None:
        """In a model of ratings, which entries are interactions. None if there can be none."""
        return None if self.kinds is None else self.kinds > 0

    def rated(self) -> "Entries":
        """Without those entries."""
        return self if self.kinds is None else self.where(self.kinds == 0)._replace(kinds=None)

    def holding(self, values: Array) -> "Entries":
        return self._replace(rows=self.rows.holding(values))

    def at(self, starts: Counts, places: Array | slice, columns: Codes | None = None) -> "Entries":
        """Some of the entries, as rows that begin at `starts`. They may be given other columns."""
        rows, times, kinds = self
        return Entries(
            Sparse(
                starts, rows.columns[places] if columns is None else columns, rows.values[places]
            ),
            None if times is None else times[places],
            None if kinds is None else kinds[places],
        )

    def take(self, rows: Array) -> "Entries":
        """Some rows. One that is past the end is empty. The arrays may be views."""
        if len(rows) == 1 and (row := rows.item()) < self.size:  # A service's usual call.
            starts = self.rows.starts[row : row + 2]
            return self.at(starts - starts[0], slice(*starts.tolist()))
        return self.at(*self.rows.locate(rows))

    def where(self, kept: Array) -> "Entries":
        places = np.flatnonzero(kept)
        return self.at(places.searchsorted(self.rows.starts), places)

    def by_column(self, transpose: Callable[[Sparse], Sparse]) -> "Entries":
        """As `transpose` rearranges the rows, and without the times."""
        if self.kinds is None:
            return Entries(transpose(self.rows))
        kinds = transpose(self.rows._replace(values=self.kinds.view(np.float32))).values
        return Entries(transpose(self.rows), None, kinds.view(np.uint32))

    def followed_by(self, owners: Codes, more: "Entries", threads: int) -> tuple["Entries", Codes]:
        """With more entries at the ends of the rows that `owners` names.

        The second result has the position that each entry had, in these and then in the others.
        """
        keys = np.concatenate((self.rows.rows(), owners))
        starts, order = kernels.order_by_key(keys, self.size, threads)
        return _combined(starts, self, more, lambda *both: np.concatenate(both).take(order)), order

    def spliced(self, new: "Entries", rows: Codes, own: Codes | None, threads: int) -> "Entries":
        """With `new` as some ascending rows. Its own go to the ascending `own`, or stay put."""
        size = max(self.size if own is None else own.item(-1) + 1, rows.item(-1) + 1)
        counts = np.zeros(size, np.int64)
        counts[slice(self.size) if own is None else own] = self.rows.counts()
        before = self.rows.starts if own is None else starts_of(counts)
        counts[rows] = new.rows.counts()
        starts = starts_of(counts)

        def splice(old: Array, added: Array) -> Array:
            return kernels.splice_rows(before, old, new.rows.starts, added, rows, starts, threads)

        return _combined(starts, self, new, splice)

    def pairs(
        self, weights: Floats, of_ratings: bool, threads: int
    ) -> tuple["Entries", Codes | None]:
        """Of events, an entry for each user and item, with the time and the place of its latest.

        Its value is its rating, or else the sum of its `weights`. One without a rating or a sum
        above zero is left out. The second result has each event's pair, or UNKNOWN. It is None if
        the events are their own pairs.
        """
        if of_ratings and self.kinds is None:
            return self, None
        latest = kernels.latest_of_pairs(self.rows, self.times, threads)
        kept = latest == np.arange(len(latest), dtype=np.uint32)
        are_positive = weights.min(initial=1) > 0
        if self.kinds is None and are_positive and kept.all():
            return self, None
        totals, kinds = np.bincount(latest, weights, len(latest)), None
        if not are_positive:
            kept &= totals > _ROUNDING * np.bincount(latest, np.abs(weights), len(latest))
        if of_ratings:
            rated, kinds = latest[self.kinds == 0], np.ones(len(latest), np.uint32)
            totals[rated], kinds[rated], kept[rated] = self.rows.values[self.kinds == 0], 0, True
        numbers = np.full(len(latest), UNKNOWN, np.uint32)
        numbers[kept] = np.arange(np.count_nonzero(kept), dtype=np.uint32)
        pairs = Entries(self.rows.holding(totals), self.times, kinds).where(kept)
        return pairs, numbers.take(latest)


def _combined(starts: Counts, a: Entries, b: Entries, combine: Callable[..., Array]) -> Entries:
    """Where only one has times or kinds, the other's are unknown times and the default kind."""

    def both(arrays: tuple[Array | None, ...], fill: np.generic) -> Array | None:
        if arrays[0] is None and arrays[1] is None:
            return None
        sizes = zip(arrays, (len(a.rows.values), len(b.rows.values)), strict=True)
        return combine(*(np.full(size, fill) if each is None else each for each, size in sizes))

    rows = Sparse(starts, *map(combine, a.rows[1:], b.rows[1:]))
    times = both((a.times, b.times), np.float64(-np.inf))
    return Entries(rows, times, both((a.kinds, b.kinds), np.uint32(0)))
