"""The overlay of small updates: a table that can have a few rows changed without being copied."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from latentia.data.entries import Entries
from latentia.data.immutable import Immutable
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import UNKNOWN, Array, Codes, plain

T = TypeVar("T", Array, Entries)

NO_CODES: Codes = np.empty(0, np.uint32)
_NO_ENTRIES = Entries(Sparse.pattern(np.zeros(1, np.int64), NO_CODES))
_ENTRIES_IN_A_ROW = 8
"""This many entries of a history cost as much to copy as one row of factors."""
_QUICK_TO_COPY = 1 << 17
"""An array of up to this many bytes is copied in less time than a search of its patch takes."""


@dataclass(frozen=True, eq=False)
class Patched(Immutable, Generic[T]):
    """`base`, with `values` in place of the ascending `rows`, which may also extend it."""

    base: T
    rows: Codes
    values: T
    shared: Immutable
    """A cache shared by all tables with this base, so that its values outlive small updates."""

    @classmethod
    def of(cls, table: T) -> "Patched[T]":
        if isinstance(table, Entries):
            return cls(table, NO_CODES, _NO_ENTRIES, Immutable())
        return cls(table := plain(table, table.dtype), NO_CODES, table[:0], Immutable())

    def __reduce__(self) -> tuple[Any, ...]:
        return Patched.of, (self.whole,)

    def __len__(self) -> int:
        size = self.base.size if isinstance(self.base, Entries) else len(self.base)
        return max(size, self.rows.item(-1) + 1) if len(self.rows) else size

    @property
    def whole(self) -> T:
        """All of it, which takes a copy if there is a patch."""
        if not len(self.rows):
            return self.base
        return self.cached("whole", lambda: spliced(self.base, self.values, self.rows))

    def take(self, codes: Codes, fill: Array | float = 0) -> T:
        """Some rows. A row past the end is empty for entries, and `fill` for an array."""
        if len(self.rows) and len(codes) == 1:  # Fast path for one row.
            place = self.rows.searchsorted(codes)
            if place.item() < len(self.rows) and self.rows.item(place.item()) == codes.item():
                return take_or_fill(self.values, place, fill)
        elif len(self.rows):
            if isinstance(self.base, np.ndarray) and self.base.nbytes <= _QUICK_TO_COPY:
                return take_or_fill(self.whole, codes, fill)
            places, found = find(self.rows, codes)
            if len(at := found.nonzero()[0]):
                changed = take_or_fill(self.values, places[at], fill)
                if len(at) == len(codes):
                    return changed
                return spliced(take_or_fill(self.base, codes, fill), changed, at.astype(np.uint32))
        return take_or_fill(self.base, codes, fill)

    def of_ascending(self, rows: Codes) -> T:
        """As `take` for ascending rows, but without a copy if they are all the rows."""
        return self.whole if len(rows) == len(self) == rows.item(-1) + 1 else self.take(rows)

    def grown(self, size: int) -> "Patched[T]":
        """With zeros, or empty rows, up to that length."""
        added = np.arange(len(self), size, dtype=np.uint32)
        return self.with_rows(added, self.take(added))

    def with_rows(self, rows: Codes, values: T, threads: int = 1) -> "Patched[T]":
        """`rows` ascend, and leave no gap past the end."""
        if not len(rows):
            return self
        if len(rows) == rows.item(-1) + 1 >= len(self) and isinstance(values, Entries):
            return Patched.of(values)
        if len(self.rows) and len(rows) == 1 and not isinstance(values, Entries):
            start = self.rows.searchsorted(rows).item()  # Fast path for one changed row.
            end = start + (self.rows[start : start + 1].tolist() == rows.tolist())
            rows = np.concatenate((self.rows[:start], rows, self.rows[end:]))
            dtype = object if values.dtype == object else self.values.dtype
            parts = self.values[:start], values, self.values[end:]
            values = np.concatenate(parts, dtype=dtype, casting="unsafe")
        elif len(self.rows):
            both = np.sort(np.concatenate((self.rows, rows[~find(self.rows, rows)[1]])))
            own, new = (both.searchsorted(each).astype(np.uint32) for each in (self.rows, rows))
            rows, values = both, spliced(self.values, values, new, own, threads)
        if isinstance(values, Entries):
            patch, base = len(values.rows.values) // _ENTRIES_IN_A_ROW, len(self.base.rows.values)
            fits = [each is None for each in values] == [each is None for each in self.base]
        else:
            patch, base, fits = len(rows), len(self.base), True
        # Each change copies the patch, and a merge copies the base, so merge at about sqrt(base).
        if fits and max(patch, len(rows)) ** 2 <= 16 * base:
            return Patched(self.base, rows, values, self.shared)
        return Patched.of(spliced(self.base, values, rows, None, threads))


def spliced(old: T, new: T, rows: Codes, own: Codes | None = None, threads: int = 1) -> T:
    """A copy of `old` with `new` at the ascending `rows`. Old rows move to `own`, if given."""
    if not len(rows):
        return old
    length = old.size if isinstance(old, Entries) else len(old)
    size = max(length if own is None else own.item(-1) + 1, rows.item(-1) + 1)
    if isinstance(old, Entries):
        sources = np.full((2, size), UNKNOWN, np.uint32)
        sources[0, slice(length) if own is None else own] = np.arange(length)
        sources[0, rows], sources[1, rows] = UNKNOWN, np.arange(len(rows))
        return old.joined(sources[0], new, sources[1], threads)
    result = np.empty((size, *old.shape[1:]), object if new.dtype == object else old.dtype)
    result[slice(len(old)) if own is None else own] = old
    result[rows] = new
    return result


def find(ascending: Codes, codes: Codes) -> tuple[Array, Array]:
    """Where each of some codes stands among others, and whether it is there at all."""
    places = ascending.searchsorted(codes)
    return places, ascending.take(places, mode="clip") == codes


def take_or_fill(table: T, codes: Array, fill: Array | float) -> T:
    """As `Patched.take`."""
    if isinstance(table, Entries):
        return table.take(codes)
    if len(codes) == 1 and (code := codes.item()) < len(table):  # Fast path for one row.
        return table[code : code + 1].copy()
    if not len(table):
        return np.full((len(codes), *table.shape[1:]), fill, table.dtype)
    result = table.take(codes, 0, mode="clip")
    if np.count_nonzero(past := codes >= len(table)):
        result[past] = fill
    return result
