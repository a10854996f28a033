"""Which id a value names, for one value and for a whole column."""

import unicodedata
from functools import partial
from itertools import compress
from typing import Any
from uuid import UUID

import numpy as np

from latentia import kernels
from latentia.data.parsing import arrow
from latentia.data.parsing.sequences import Column, Factorized
from latentia.data.sparse import count
from latentia.errors import DataError, RowError
from latentia.kernels.arrays import Array, Codes, plain

Id = int | str
INT64 = range(-(2**63), 2**63)
_LONGEST_INTEGER = 10**1000  # Python refuses to print integers of some thousand digits.
UNSET = frozenset({"(not set)", "(none)", "(other)", "(not provided)"})
"""What analytics tools write where they have no id."""
NO_IDS = UNSET | {"undefined", "null", "NULL", "None", "nan", "NaN", "<NA>", "N/A", "#N/A", r"\N"}
"""In a log of events, these are gaps as well: they are how programs print a missing value."""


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
    """Which floats are whole, and too small to be the result of rounding another integer."""
    exact: Array = (np.abs(floats) < 2.0 ** (np.finfo(floats.dtype).nmant + 1)) & (
        floats == np.trunc(floats)
    )
    return exact


def why_no_id(value: Any, kind: str) -> str:
    shown = value.item() if isinstance(value, np.generic) else value
    text = "a huge integer" if type(shown) is int else f"{shown!r:.80}"
    return (
        f"the {kind} id is {text}; an id is an integer or text that is not empty, and a float "
        "counts only if it is whole and small enough to be exact"
    )


def as_integers(column: Column) -> Array | None:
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


def distinct_integers(integers: Array) -> tuple[Array, Codes]:
    """The distinct integers in ascending order, and each row's position among them."""
    if len(integers) == 1:  # A fast path for requests about one user.
        return integers.copy(), np.zeros(1, np.uint32)
    values, positions = kernels.distinct(integers), np.empty(len(integers), np.uint32)
    kernels.IdTable(values).find_all(integers, positions, kernels.all_threads())
    return values, positions


def _distinct(column: Column, kind: str) -> tuple[list[Any], Array]:
    """The distinct values as they are, and the position of each row's among them."""
    if isinstance(column, Factorized):
        return column.values, column.positions
    if isinstance(column, np.ndarray):
        if (integers := as_integers(column)) is not None:
            values, codes = distinct_integers(integers)
            return values.tolist(), codes
        if column.dtype.kind in "fu":
            values, positions = np.unique(column, return_inverse=True)
            return list(values), positions
        if column.dtype.kind == "U" and column.nbytes > 2**20:  # Worth importing pyarrow for.
            values, positions = arrow.factorized_fixed(column)
            return values.tolist(), positions
        if column.dtype.kind not in "OUT":
            raise DataError(f"{kind} ids must be integers or text, not {column.dtype}")
        if column.dtype == object and (text := arrow.many_texts(column)) is not None:
            return _distinct(text, kind)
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


def labels_of(ids: list[Id]) -> Array:
    """As 64-bit integers if they all are such, and otherwise as Python objects."""
    if all(type(id_) is int and id_ in INT64 for id_ in ids):
        return np.array(ids, np.int64)
    return np.fromiter(ids, object, len(ids))


def named_ids(column: Column, kind: str, keep: Array | None = None) -> tuple[list[Any], Array]:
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
        raise RowError(row, why_no_id(column[row] if plain_array else raw[positions[at]], kind))
    return named, positions


def absent(column: Column) -> Array:
    """Which rows have no id at all: they are null, NaN, empty or one of `NO_IDS`."""
    if isinstance(column, np.ndarray) and column.dtype == object:
        values, positions = column.tolist(), np.arange(len(column))
    else:
        values, positions = _distinct(column, "user and item")
    empty = [not (text := str(value).strip()) or text in NO_IDS for value in values]
    return np.array(empty, np.bool_)[positions]
