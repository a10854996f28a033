"""The callers' ids, and the codes that stand for them inside."""

import json
from collections.abc import Callable, Iterable
from itertools import repeat
from operator import methodcaller
from typing import Any

import numpy as np

from latentia import kernels
from latentia.checks.limits import MAX_IDS
from latentia.data.parsing import arrow
from latentia.data.parsing.id_values import (
    INT64,
    as_integers,
    canonical,
    distinct_integers,
    labels_of,
    named_ids,
    why_no_id,
)
from latentia.data.parsing.sequences import Column, Values, as_column
from latentia.data.patched import Patched
from latentia.errors import DataError
from latentia.kernels.arrays import UNKNOWN, Array, Codes, looked_up, read_only


def encode(values: Values, kind: str, keep: Array | None = None) -> tuple["Ids", Codes]:
    """The distinct ids of a column, and the code of each row that `keep` selects.

    Ids are sorted, text by length first, so that 7 and "7" take the same place.
    """
    column = as_column(values, f"{kind}s")
    integers = as_integers(column)
    if integers is not None:
        labels, codes = distinct_integers(integers if keep is None else integers[keep])
        return Ids(labels, kind), codes

    named, positions = named_ids(column, kind, keep)
    types = set(map(type, named))
    if types == {int} and (labels := labels_of(named)).dtype == np.int64:
        ids, codes = encode(labels, kind)
        return ids, looked_up(codes, positions)
    if types == {str} and len(named) == 1:  # Fast path for one id.
        return Ids(np.array(named, object), kind), np.zeros(len(positions), np.uint32)
    texts = named if types == {str} else list(map(str, named))
    order = np.array(sorted(range(len(texts)), key=texts.__getitem__), np.intp)
    order = order[np.argsort(np.fromiter(map(len, texts), np.intp)[order], kind="stable")]
    ordered = np.fromiter(texts, object, len(texts))[order]
    first = np.ones(len(order), np.bool_)
    first[1:] = ordered[1:] != ordered[:-1]
    codes = np.empty(len(order), np.uint32)
    codes[order] = np.cumsum(first) - 1
    labels = np.fromiter(named, object, len(named))[order[first]]
    labels = labels if types == {str} else labels_of(labels.tolist())
    return Ids(labels, kind), looked_up(codes, positions)


class _Index:
    """Finds ids among some labels. Each of its tables is made on first use."""

    def __init__(self, labels: Array, kind: str) -> None:
        self.labels, self.kind, self.integral = labels, kind, bool(labels.dtype == np.int64)
        # `cached_property` has a lock, which a fork could copy while it is held.
        self._table: kernels.IdTable | None = None
        self._texts: dict[str, int] | None = None

    @property
    def _by_integer(self) -> kernels.IdTable:
        if self._table is None:
            self._table = kernels.IdTable(self.labels)
        return self._table

    @property
    def _by_text(self) -> dict[str, int]:
        if self._texts is None:
            texts = map(str, self.labels.tolist())
            self._texts = dict(zip(texts, range(len(self.labels)), strict=True))
        return self._texts

    def find_canonical(self, ids: Iterable[Any]) -> Codes:
        return np.fromiter(map(self._by_text.get, map(str, ids), repeat(UNKNOWN)), np.uint32)

    def find_one(self, value: Any) -> int:
        if type(value) is int and value in INT64 and self.integral:
            return self._by_integer.find(value)
        id_ = canonical(value[()] if isinstance(value, np.ndarray) else value)
        if id_ is None:
            raise DataError(why_no_id(value, self.kind))
        if self.integral and type(id_) is int and id_ in INT64:
            return self.find_one(id_)
        return self._by_text.get(str(id_), UNKNOWN)

    def find(self, column: Column) -> Codes:
        integers = as_integers(column) if self.integral else None
        if isinstance(column, np.ndarray) and column.dtype == object and integers is None:
            column = arrow.many_texts(column) or column
        if integers is None and isinstance(column, np.ndarray) and column.dtype.kind in "OT":
            listed = column.tolist()
            if set(map(type, listed)) == {str}:
                # Text that is found as it stands is canonical already, so only the rest is tidied.
                found = np.fromiter(map(self._by_text.get, listed, repeat(UNKNOWN)), np.uint32)
                if (rest := found == UNKNOWN).any():
                    named, positions = named_ids(column, self.kind, rest)
                    found[rest] = self.find_canonical(named).take(positions)
                return found
        if integers is None:
            named, positions = named_ids(column, self.kind)
            return looked_up(self.find_canonical(named), positions)
        codes = np.empty(len(integers), np.uint32)
        self._by_integer.find_all(integers, codes, kernels.all_threads())
        return codes


class Ids:
    """Distinct ids; an id's position is its code. Never changed once made."""

    def __init__(self, labels: Array | Patched[Array], kind: str) -> None:
        table = labels if isinstance(labels, Patched) else Patched.of(labels)
        self._labels, self._size, self.kind = table, len(table), kind
        if self._size > MAX_IDS:
            raise DataError(f"{self._size:,} {kind}s are more than the limit of {MAX_IDS:,}")
        self._index = table.shared.cached("index", lambda: _Index(table.base, kind))
        self._late = _Index(table.values, kind) if len(table.rows) else None
        """The index of the ids that small updates have added."""
        self.integral = self._index.integral and (self._late is None or self._late.integral)

    @property
    def labels(self) -> Array:
        """64-bit integers, or Python objects that are each text or an integer."""
        return read_only(self._labels.whole)

    def take(self, codes: Codes) -> Array:
        """The labels of some codes."""
        if self._late is None:
            return self._labels.base.take(codes)
        base = self._labels.base  # Updates only add ids after it.
        labels = (base if codes.max(initial=0) < len(base) else self._labels).take(codes)
        return labels.astype(np.int64 if self.integral else object, copy=False)

    def __len__(self) -> int:
        return self._size

    def __reduce__(self) -> tuple[Any, ...]:
        return Ids, (self.labels, self.kind)

    def packed(self) -> Array:
        """As a file holds them: 64-bit integers, or else the bytes of a JSON list."""
        if self.integral:
            return self.labels
        text = json.dumps(self.labels.tolist(), separators=(",", ":"))
        return np.frombuffer(text.encode(), np.uint8)

    @classmethod
    def unpacked(cls, packed: Array, kind: str) -> "Ids":
        if packed.dtype == np.uint8:
            ids = json.loads(packed.tobytes())
            valid = set(map(type, ids)) <= {int, str} and len(set(map(str, ids))) == len(ids)
            packed = np.fromiter(ids, object, len(ids))
        else:
            valid = packed.dtype == np.int64 and bool(np.diff(np.sort(packed)).all())
        if not valid or packed.ndim != 1 or not len(packed):
            raise ValueError(f"the {kind} ids are not distinct integers or text")
        return cls(packed, kind)

    def find_one(self, value: Any) -> int:
        """The code of one id, or UNKNOWN."""
        if (code := self._index.find_one(value)) != UNKNOWN or self._late is None:
            return code
        late = self._late.find_one(value)
        return code if late == UNKNOWN else len(self._labels.base) + late

    def _found(self, find: Callable[[_Index], Codes]) -> Codes:
        codes = find(self._index)
        if self._late is not None and (unknown := codes == UNKNOWN).any():
            unknown &= (late := find(self._late)) != UNKNOWN
            codes[unknown] = late[unknown] + np.uint32(len(self._labels.base))
        return codes

    def find(self, values: Values) -> Codes:
        """The code of each id in a column, or UNKNOWN."""
        return self._found(methodcaller("find", as_column(values, f"{self.kind}s")))

    def translate(self, other: "Ids") -> Codes:
        """The code here of each of the other's ids, or UNKNOWN."""
        if self.integral and other.integral:
            return self.find(other.labels)
        return self._found(methodcaller("find_canonical", other.labels.tolist()))

    def extended(self, other: "Ids") -> tuple["Ids", Codes]:
        """These ids followed by the other's new ones, and the code there of each of the other's."""
        codes = self.translate(other)
        if not (new := codes == UNKNOWN).any():
            return self, codes
        codes[new] = np.arange(len(self), len(self) + new.sum())
        labels = labels_of(other.labels[new].tolist())
        return Ids(self._labels.with_rows(codes[new], labels), self.kind), codes
