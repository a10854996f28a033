"""An array that can have a few rows changed without being copied."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.data.immutable import Immutable
from latentia.kernels.arrays import Array, Codes

NO_CODES: Codes = np.empty(0, np.uint32)


def is_small_patch(rows: int, base: int) -> bool:
    """Each change copies the patch, and working it in copies the base. A root balances them."""
    return rows * rows <= 16 * base


@dataclass(frozen=True, eq=False)
class Patched(Immutable):
    """`base`, with `values` in place of the ascending `rows`. Any past its end are such."""

    base: Array
    rows: Codes
    values: Array

    @classmethod
    def of(cls, array: Array) -> "Patched":
        return cls(array, NO_CODES, array[:0])

    def __len__(self) -> int:
        return max(len(self.base), self.rows.item(-1) + 1 if len(self.rows) else 0)

    @property
    def array(self) -> Array:
        """All of it, which takes a copy if there is a patch."""

        def work_in() -> Array:
            result = np.empty((len(self), *self.base.shape[1:]), self.base.dtype)
            result[: len(self.base)], result[self.rows] = self.base, self.values
            return result

        return self.cached("array", work_in) if len(self.rows) else self.base

    @property
    def whole(self) -> Array:
        return self.array

    def __reduce__(self) -> tuple[Any, ...]:
        return Patched.of, (self.array,)

    def take(self, codes: Codes, fill: Array | float = 0) -> Array:
        """A new array of some rows, with `fill` for each that is past the end."""
        result = take_or_fill(self.base, codes, fill)
        if len(self.rows):
            places, found = find(self.rows, codes)
            result[found] = self.values[places[found]]
        return result

    def grown(self, size: int) -> "Patched":
        """With zeros up to that length."""
        added = np.arange(len(self), size, dtype=np.uint32)
        return self.with_rows(added, self.take(added))

    def with_rows(self, rows: Codes, values: Array) -> "Patched":
        """`rows` ascend, and leave no gap past the end."""
        if len(self.rows) and len(rows):
            merged = np.sort(np.concatenate((self.rows, rows[~find(self.rows, rows)[1]])))
            both = np.empty((len(merged), *values.shape[1:]), self.base.dtype)
            both[merged.searchsorted(self.rows)] = self.values
            both[merged.searchsorted(rows)] = values
            rows, values = merged, both
        result = Patched(self.base, rows, values) if len(rows) else self
        return result if is_small_patch(len(rows), len(self.base)) else Patched.of(result.array)


def find(ascending: Codes, codes: Codes) -> tuple[Array, Array]:
    """Where each of some codes stands among others, and whether it is there at all."""
    places = ascending.searchsorted(codes)
    return places, ascending.take(places, mode="clip") == codes


def take_or_fill(array: Array, codes: Codes, fill: Array | float) -> Array:
    """A new array of some rows, with `fill` for each that is past the end."""
    if len(codes) == 1 and (code := codes.item()) < len(array):  # A service's usual call.
        return array[code : code + 1].copy()
    if not len(array):
        return np.full((len(codes), *array.shape[1:]), fill, array.dtype)
    result = array.take(codes, 0, mode="clip")
    if np.count_nonzero(past := codes >= len(array)):
        result[past] = fill
    return result
