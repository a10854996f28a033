"""The callers' ids, and the codes that stand for them inside."""

import json
from collections.abc import Callable, Iterable
from itertools import repeat
from operator import methodcaller
from typing import Any

import numpy as np

from latentia import kernels
from latentia.checks.limits import MAX_IDS
from latentia.data import arrow
from latentia.data.id_values import (
    INT64,
    as_integers,
    canonical,
    distinct_integers,
    labels_of,
    named_ids,
    why_no_id,
)
from latentia.data.patched import is_small_patch
from latentia.data.sequences import Values, as_column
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
        if type(value) is int and value in INT64 and self.integral:
            return self._by_integer.find(value)
        id_ = canonical(value[()] if isinstance(value, np.ndarray) else value)
        if id_ is None:
            raise DataError(why_no_id(value, self.kind))
        if self.integral and type(id_) is int and id_ in INT64:
            return self.find_one(id_)
        return self._by_text.get(str(id_), UNKNOWN)

    def find(self, values: Values) -> Codes:
        """The code of each id in a column, or UNKNOWN."""
        column = as_column(values, f"{self.kind}s")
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
        return self._followed_by(labels_of(other.labels[new].tolist())), codes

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
