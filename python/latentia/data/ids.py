"""The callers' ids, and the codes that stand for them inside."""

import unicodedata
from collections.abc import Callable, Iterable
from functools import partial
from itertools import compress, repeat
from operator import methodcaller
from typing import Any
from uuid import UUID

import numpy as np

from latentia import kernels
from latentia.checks.limits import MAX_IDS
from latentia.data import arrow
from latentia.data.patched import is_small_patch
from latentia.data.sequences import Column, Factorized, Values, as_column
from latentia.data.sparse import count
from latentia.errors import DataError, RowError
from latentia.kernels.arrays import UNKNOWN, Array, Codes, looked_up, plain, read_only

Id = int | str
_INT64 = range(-(2**63), 2**63)
_LONGEST_INTEGER = 10**1000  # Python refuses to print integers of some thousand digits.


def canonical(value: Any) -> Id | None:
    """The id that a value names, or None if it names none. Every entry point ends here."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", str(value).strip()) or None
    if isinstance(value, int | np.integer) and not isinstance(value, bool | np.timedelta64):
        return int(value) if abs(int(value)) < _LONGEST_INTEGER else None
    if isinstance(value, float | np.floating):
        return int(value) if _is_exact(np.asarray(value)) else None
    if isinstance(value, UUID):
        return str(value)
    if type(value).__name__ == "Decimal" and value.is_finite() and value.adjusted() < 1000:
        return int(value) if value == int(value) else None  # How databases hold long integers.
    return None


def _is_exact(floats: Array) -> Array:
    """Whole, and so small that no other integer would have been rounded to it."""
    exact: Array = (np.abs(floats) < 2.0 ** (np.finfo(floats.dtype).nmant + 1)) & (
        floats == np.trunc(floats)
    )
    return exact


def _no_id(value: Any, kind: str) -> str:
    shown = value.item() if isinstance(value, np.generic) else value
    text = "a huge integer" if type(shown) is int else f"{shown!r:.80}"
    return (
        f"the {kind} id is {text}; an id is an integer or text that is not empty, and a float "
        "counts only if it is whole and small enough to be exact"
    )


def _integers(column: Column) -> Array | None:
    """The column as 64-bit integers, if that changes no id."""
    if not isinstance(column, np.ndarray):
        return None
    kind = column.dtype.kind
    if kind == "O" and all(
        set(map(type, part)) <= {int, np.int64} for part in (column[:1], column)
    ):
        try:
            return column.astype(np.int64)
        except OverflowError:
            return None
    exact = (
        kind == "i"
        or (kind == "u" and column.max(initial=0) < 2**63)
        or (kind == "f" and _is_exact(column).all())
    )
    return plain(column, np.int64) if exact else None


def _distinct(column: Column, kind: str) -> tuple[list[Any], Array]:
    """The distinct values as they are, and the position of each row's among them."""
    if isinstance(column, Factorized):
        return column.values, column.positions
    if isinstance(column, np.ndarray):
        if (integers := _integers(column)) is not None:
            ids, codes = encode(integers, kind)
            return ids.labels.tolist(), codes
        if column.dtype.kind in "fu":
            values, positions = np.unique(column, return_inverse=True)
            return list(values), positions
        if column.dtype.kind == "U" and column.nbytes > 2**20:  # Worth importing pyarrow for.
            values, positions = arrow.factorized_fixed(column)
            return values.tolist(), positions
        if column.dtype.kind not in "OUT":
            raise DataError(f"{kind} ids must be integers or text, not {column.dtype}")
        listed = column.tolist()
        if set(map(type, listed)) != {str}:  # True equals 1, and a list cannot be hashed.
            listed = list(map(canonical, listed))
        first: dict[Any, int] = {}
        rows = np.fromiter(map(first.setdefault, listed, range(len(listed))), np.intp, len(listed))
        ranks = np.empty(len(listed), np.uint32)
        ranks[list(first.values())] = np.arange(len(first))
        return list(first), ranks.take(rows)

    import pyarrow as pa

    try:
        found, positions = arrow.factorized(column)
    except pa.ArrowNotImplementedError:
        raise DataError(f"{kind} ids must be integers or text, not {column.type}") from None
    if found.type == pa.binary(16):  # How Arrow and Parquet hold UUIDs.
        return [value and UUID(bytes=value) for value in found.to_pylist()], positions
    floats = pa.types.is_floating(found.type)  # As Python floats they would seem more exact.
    return list(found.to_numpy(False)) if floats else found.to_pylist(), positions


def _labels(ids: list[Id]) -> Array:
    if all(type(id_) is int and id_ in _INT64 for id_ in ids):
        return np.array(ids, np.int64)
    return np.fromiter(ids, object, len(ids))


def _named(column: Column, kind: str, keep: Array | None = None) -> tuple[list[Any], Array]:
    """The ids that a column's distinct values name, and each kept row's position among them."""
    plain_array = isinstance(column, np.ndarray)
    raw, positions = _distinct(column[keep] if plain_array and keep is not None else column, kind)
    positions = positions if plain_array or keep is None else positions[keep]
    positions = plain(positions, np.uint32)
    used = count(positions, len(raw)) > 0
    if not used.all():
        raw, positions = list(compress(raw, used.tolist())), (np.cumsum(used) - 1)[positions]
    named: list[Any]
    if set(map(type, raw)) == {str}:  # What `canonical` does, without a Python call for each.
        named = list(map(partial(unicodedata.normalize, "NFC"), map(str.strip, raw)))
    else:
        named = list(map(canonical, raw))
    if None in named or "" in named:
        at = int(np.argmax(np.array([id_ in (None, "") for id_ in named])[positions]))
        row = at if keep is None else int(np.flatnonzero(keep)[at])
        raise RowError(row, _no_id(column[row] if plain_array else raw[positions[at]], kind))
    return named, positions


def absent(column: Column) -> Array:
    """Which rows have no id at all: they are null, NaN or empty."""
    if isinstance(column, np.ndarray) and column.dtype == object:
        values, positions = column.tolist(), np.arange(len(column))
    else:
        values, positions = _distinct(column, "user and item")
    empty = [
        not v.strip() if isinstance(v, str) else v is None or str(v) in ("nan", "<NA>")
        for v in values
    ]
    return np.array(empty, np.bool_)[positions]


def encode(values: Values, kind: str, keep: Array | None = None) -> tuple["Ids", Codes]:
    """The distinct ids of a column, and the code of each row that `keep` selects.

    Ids are sorted, text by length first, so that 7 and "7" take the same place.
    """
    column = as_column(values, f"{kind}s")
    integers = _integers(column)
    if integers is not None:
        integers = integers if keep is None else integers[keep]
        ids = Ids(kernels.distinct(integers), kind)
        return ids, ids.find(integers)

    named, positions = _named(column, kind, keep)
    types = set(map(type, named))
    if types == {int} and (labels := _labels(named)).dtype == np.int64:
        ids, codes = encode(labels, kind)
        return ids, looked_up(codes, positions)
    texts = named if types == {str} else list(map(str, named))
    order = np.array(sorted(range(len(texts)), key=texts.__getitem__), np.intp)
    order = order[np.argsort(np.fromiter(map(len, texts), np.intp)[order], kind="stable")]
    ordered = np.fromiter(texts, object, len(texts))[order]
    first = np.ones(len(order), np.bool_)
    first[1:] = ordered[1:] != ordered[:-1]
    codes = np.empty(len(order), np.uint32)
    codes[order] = np.cumsum(first) - 1
    labels = np.fromiter(named, object, len(named))[order[first]]
    return Ids(labels if types == {str} else _labels(labels.tolist()), kind), looked_up(
        codes, positions
    )


class Ids:
    """Distinct ids; an id's position is its code. Never changed once made."""

    def __init__(self, labels: Array, kind: str) -> None:
        if len(labels) > MAX_IDS:
            raise DataError(f"{len(labels):,} {kind}s are more than the limit of {MAX_IDS:,}")
        self._labels, self.kind = read_only(labels), kind
        self.integral = bool(labels.dtype == np.int64)
        # Made on first use. `cached_property` has a lock, which a fork could copy while it is held.
        self._table: kernels.IdTable | None = None
        self._texts: dict[str, int] | None = None

    @property
    def labels(self) -> Array:
        """64-bit integers, or Python objects that are each text or an integer."""
        return self._labels

    def take(self, codes: Codes) -> Array:
        """The labels of some codes."""
        return self._labels.take(codes)

    def __len__(self) -> int:
        return len(self._labels)

    def __reduce__(self) -> tuple[Any, ...]:
        return Ids, (self.labels, self.kind)

    @property
    def _by_integer(self) -> kernels.IdTable:
        if self._table is None:
            self._table = kernels.IdTable(self._labels)
        return self._table

    @property
    def _by_text(self) -> dict[str, int]:
        if self._texts is None:
            texts = map(str, self._labels.tolist())
            self._texts = dict(zip(texts, range(len(self)), strict=True))
        return self._texts

    def find_canonical(self, ids: Iterable[Any]) -> Codes:
        return np.fromiter(map(self._by_text.get, map(str, ids), repeat(UNKNOWN)), np.uint32)

    def find_one(self, value: Any) -> int:
        """The code of one id, or UNKNOWN."""
        if type(value) is int and value in _INT64 and self.integral:
            return self._by_integer.find(value)
        id_ = canonical(value[()] if isinstance(value, np.ndarray) else value)
        if id_ is None:
            raise DataError(_no_id(value, self.kind))
        if self.integral and type(id_) is int and id_ in _INT64:
            return self.find_one(id_)
        return self._by_text.get(str(id_), UNKNOWN)

    def find(self, values: Values) -> Codes:
        """The code of each id in a column, or UNKNOWN."""
        column = as_column(values, f"{self.kind}s")
        integers = _integers(column) if self.integral else None
        if integers is None and isinstance(column, np.ndarray) and column.dtype.kind in "OT":
            listed = column.tolist()
            if set(map(type, listed)) == {str}:
                # Text that is found as it stands is canonical already, so only the rest is tidied.
                found = np.fromiter(map(self._by_text.get, listed, repeat(UNKNOWN)), np.uint32)
                if (rest := found == UNKNOWN).any():
                    named, positions = _named(column, self.kind, rest)
                    found[rest] = self.find_canonical(named).take(positions)
                return found
        if integers is None:
            named, positions = _named(column, self.kind)
            return looked_up(self.find_canonical(named), positions)
        codes = np.empty(len(integers), np.uint32)
        self._by_integer.find_all(integers, codes, kernels.all_threads())
        return codes

    def translate(self, other: "Ids") -> Codes:
        """The code here of each of the other's ids, or UNKNOWN."""
        if self.integral and other.integral:
            return self.find(other.labels)
        return self.find_canonical(other.labels.tolist())

    def extended(self, other: "Ids") -> tuple["Ids", Codes]:
        """These ids followed by the other's new ones, and the code there of each of the other's."""
        codes = self.translate(other)
        new = codes == UNKNOWN
        if not new.any():
            return self, codes
        codes[new] = np.arange(len(self), len(self) + new.sum())
        return self._followed_by(_labels(other.labels[new].tolist())), codes

    def _followed_by(self, labels: Array) -> "Ids":
        if is_small_patch(len(labels), len(self)):
            return _Extended(self, Ids(labels, self.kind))
        return Ids(np.concatenate((self.labels, labels)), self.kind)


class _Extended(Ids):
    """Many ids and then a few more, so that the many keep their arrays and their tables."""

    def __init__(self, many: Ids, few: Ids) -> None:
        self._many, self._few, self.kind = many, few, many.kind
        self.integral = many.integral and few.integral
        self._all: Array | None = None

    @property
    def labels(self) -> Array:
        if self._all is None:
            self._all = read_only(np.concatenate((self._many.labels, self._few.labels)))
        return self._all

    def take(self, codes: Codes) -> Array:
        labels = self._many.labels.take(codes, mode="clip").astype(
            np.int64 if self.integral else object
        )
        late = codes >= len(self._many)
        labels[late] = self._few.take(codes[late] - np.uint32(len(self._many)))
        return labels

    def __len__(self) -> int:
        return len(self._many) + len(self._few)

    def _either(self, find: Callable[[Ids], Codes]) -> Codes:
        if (unknown := (codes := find(self._many)) == UNKNOWN).any():
            late = find(self._few)
            unknown &= late != UNKNOWN
            codes[unknown] = late[unknown] + np.uint32(len(self._many))
        return codes

    def find_canonical(self, ids: Iterable[Any]) -> Codes:
        return self._either(methodcaller("find_canonical", list(ids)))

    def find_one(self, value: Any) -> int:
        if (code := self._many.find_one(value)) != UNKNOWN:
            return code
        return code if (late := self._few.find_one(value)) == UNKNOWN else len(self._many) + late

    def find(self, values: Values) -> Codes:
        return self._either(methodcaller("find", as_column(values, f"{self.kind}s")))

    def _followed_by(self, labels: Array) -> Ids:
        return self._many._followed_by(np.concatenate((self._few.labels, labels)))
