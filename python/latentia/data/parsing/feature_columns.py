"""What kind of feature a column holds, and its cells as sparse numbers.

| Kind | Cells | Features |
|---|---|---|
| categories, tags | One word, a list, or `Action|Comedy` | One for each word, by TF-IDF |
| numbers | Numbers or dates | One for each quantile. A cell is shared by the two around it |
| vectors | Lists of floats, all of one length | One for each place, less its mean |
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from latentia.checks.limits import MAX_MAGNITUDE
from latentia.data.parsing import arrow
from latentia.data.parsing.arrow import ArrowArray
from latentia.data.parsing.column_names import matches, plain
from latentia.data.parsing.numbers import NUMBER, rating_values
from latentia.data.parsing.sequences import is_pandas
from latentia.errors import DataError
from latentia.kernels.arrays import UNKNOWN, Array, Doubles, Floats

_KNOTS, _FEW_NUMBERS = 12, 32
"""So many quantiles. Among few distinct numbers, which may be codes, each is a feature."""
_MANY_WORDS = 1000
"""From here on, a word that only one row has is dropped."""
_FEW_ROWS = 20
"""With fewer, it is no sign of free text that most words come once."""
_MISSING = r"|nan|n/a|#n/a|<na>|null|\\n"
"""Not "NA" or "none", which are a country and a colour."""


class Cells(NamedTuple):
    """The entries of a sparse matrix, in any order."""

    rows: Array
    features: Array
    values: Array


class FeatureColumn(NamedTuple):
    """How one column is encoded, as learned from the table of the fit."""

    name: str
    kind: str
    levels: Array
    """The words as JSON in bytes, the ascending quantiles, or the mean vector."""
    weights: Floats
    """One for each feature."""
    separator: str = ""
    """Of tags that come as text."""

    def cells(self, column: ArrowArray) -> Cells:
        """A gap, and a word that the fit did not have, give none."""
        if not len(column) - column.null_count:
            return Cells(*np.zeros((3, 0), np.intp))
        if self.kind == "vectors":
            rows, vectors = _vectors(column, len(self.levels))
            width = len(self.levels)
            values = ((vectors - self.levels) * self.weights).ravel()
            return Cells(rows.repeat(width), np.tile(np.arange(width), len(rows)), values)
        if self.kind == "numbers":
            if (numbers := _numbers(column)) is None:
                raise DataError("it had numbers in the fit, and now has none")
            rows = np.flatnonzero(~np.isnan(numbers))
            places = np.interp(numbers[rows], self.levels, np.arange(len(self.levels)))
            lower = np.minimum(places.astype(np.intp), len(self.levels) - 2)
            shares = np.concatenate((lower + 1 - places, places - lower))
            found = Cells(np.tile(rows, 2), np.concatenate((lower, lower + 1)), shares)
            kept = shares > 0
        else:
            rows, words, positions = _words(
                column, self.separator or _separator(column) * (self.kind == "tags")
            )
            known = {word: n for n, word in enumerate(json.loads(self.levels.tobytes()))}
            features = np.array([known.get(word, UNKNOWN) for word in words], np.int64)[positions]
            found, kept = Cells(rows, features, np.ones(len(rows))), features != UNKNOWN
        return Cells(
            found.rows[kept],
            found.features[kept],
            found.values[kept] * self.weights[found.features[kept]],
        )

    def check(self) -> None:
        """Raise a `ValueError` unless the fields fit together, as those from a file may not."""
        levels = self.levels
        if self.kind in ("categories", "tags"):
            valid = all(type(word) is str for word in json.loads(levels.tobytes()))
            valid &= len(json.loads(levels.tobytes())) == len(self.weights)
        else:
            valid = levels.shape == self.weights.shape and bool(np.isfinite(levels).all())
            valid &= self.kind == "vectors" or (self.kind == "numbers" and len(levels) > 1)
        if not (
            valid and np.isfinite(self.weights).all() and self.separator in ("", "|", ";", ",")
        ):
            raise ValueError("a column of features is not one of the known kinds")


def id_position(names: Sequence[object], kind: str) -> int:
    """The column whose name says that it has the ids, or else the first."""
    surely = [n for n, name in enumerate(names) if plain(name) == "id"]
    if not surely or surely[0]:
        endings = "id", kind, "sku", "code"
        surely = [n for n in matches(names, kind) if plain(names[n]).endswith(endings)] + surely
    return surely[0] if surely else 0


def as_arrow(values: Any) -> ArrowArray:
    """One Arrow array, with null for a gap."""
    import pyarrow as pa

    try:
        if isinstance(values, np.ndarray) and values.ndim == 2:
            column = pa.FixedSizeListArray.from_arrays(
                values.astype(float).ravel(), values.shape[1]
            )
        elif hasattr(values, "__arrow_c_stream__") and not is_pandas(values, "Series"):
            column = pa.chunked_array(values)
        else:
            column = pa.array(values, from_pandas=True)
    except (ValueError, TypeError, OverflowError, pa.ArrowException):
        if not all(isinstance(value, str | int | float | None) for value in values):
            raise DataError("its cells are not all of one kind") from None
        column = pa.array([None if value is None else str(value) for value in values])
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_dictionary(column.type):
        return as_arrow(column.dictionary.cast(pa.large_string()).take(column.indices))
    return column


def learned(name: str, column: ArrowArray, owners: Array) -> FeatureColumn:
    """`owners` numbers the id of each row. A `DataError` says why a column cannot be used."""
    import pyarrow as pa

    if column.null_count == len(column):
        raise DataError("it is empty")
    if _is_list(column) and pa.types.is_floating(column.type.value_type):
        vectors = _vectors(column, None)[1]
        if not len(vectors) or not (size := np.sqrt(vectors.var(0).sum())):
            raise DataError("its vectors are all the same")
        return FeatureColumn(
            name, "vectors", vectors.mean(0), np.full(vectors.shape[1], 1 / size, "f4")
        )
    if (numbers := _numbers(column)) is not None:
        if len(knots := np.unique(numbers := numbers[~np.isnan(numbers)])) > _FEW_NUMBERS:
            knots = np.unique(np.quantile(numbers, np.linspace(0, 1, _KNOTS), method="nearest"))
        if len(knots) < 2:
            raise DataError("all its cells are the same")
        return FeatureColumn(name, "numbers", knots, np.ones(len(knots), np.float32))
    rows, words, positions = _words(column, separator := _separator(column))
    pairs = np.sort(owners[rows].astype(np.int64) * len(words) + positions)
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    holders, positions = np.divmod(pairs, max(len(words), 1))
    counts = np.bincount(positions, minlength=len(words))
    filled, sharing = (
        np.count_nonzero(np.bincount(h)) for h in (holders, holders[counts[positions] > 1])
    )
    if not filled:
        raise DataError("it is empty")
    if not sharing or (filled >= _FEW_ROWS and 2 * sharing < filled):
        raise DataError("it looks like free text: most of its cells share nothing with another")
    if counts[counts > 0].min() > owners.max():
        raise DataError("all its cells are the same")
    used = np.flatnonzero(counts > (len(words) >= _MANY_WORDS))
    kept = np.array(sorted(used.tolist(), key=words.__getitem__), np.intp)
    text = json.dumps([words[n] for n in kept.tolist()]).encode()
    # The usual inverse frequency, steepened: rare tags say most about who wants an item.
    rarities = (np.log((filled + 1) / (counts[kept] + 1)) + 1) ** 1.5
    kind = "tags" if len(pairs) > filled or separator or _is_list(column) else "categories"
    return FeatureColumn(
        name, kind, np.frombuffer(text, np.uint8), rarities.astype("f4"), separator
    )


def _is_list(column: ArrowArray) -> bool:
    return "list" in str(column.type).partition("<")[0]


def _numbers(column: ArrowArray) -> Doubles | None:
    """With NaN for a gap. None if the cells are no numbers, as postcodes with zeros are not."""
    import pyarrow as pa

    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"), safe=False).cast(pa.int64())
    if arrow.is_text(column):
        distinct = arrow.trimmed(column).unique()
        if arrow.matching(distinct, rf"{_MISSING}|\d{{4}}-\d\d-\d\d").all():
            days = np.array(arrow.trimmed(column).to_pylist())
            try:
                dates = np.where(np.char.str_len(days) == 10, days, "NaT").astype("M8[s]")
            except ValueError:
                return None
            return np.asarray(dates.view("m8[s]") / np.timedelta64(1, "s"))
        if arrow.matching(distinct, r"0\d+").any():
            return None
        if (odd := ~arrow.matching(distinct, f"{_MISSING}|na|{NUMBER}")).any():
            if len(odd) > _FEW_NUMBERS and odd.mean() < 0.05:
                raise DataError(
                    f"its cells are numbers, but {distinct[odd.argmax()].as_py()!r:.80} is none"
                )
            return None
        return rating_values(arrow.trimmed(column), role="number")
    if not any(
        is_(column.type) for is_ in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    ):
        return None
    numbers: Doubles = column.cast(pa.float64(), safe=False).to_numpy(False)
    return np.where(np.isinf(numbers), np.nan, numbers.clip(-1e300, 1e300))


def _vectors(column: ArrowArray, width: int | None) -> tuple[Array, Doubles]:
    """The rows that have a whole vector, and those vectors."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if not _is_list(column):
        raise DataError("it had vectors in the fit, and now has none")
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    rows, width = np.flatnonzero(lengths), width or max(int(lengths.max()), 1)
    if (lengths[rows] != width).any():
        raise DataError(f"its vectors are not all of the length {width}")
    vectors = pc.list_flatten(column).cast(pa.float64()).to_numpy(False).reshape(-1, width)
    whole = (np.abs(vectors) <= MAX_MAGNITUDE).all(1)
    return rows[whole], vectors[whole]


def _separator(column: ArrowArray) -> str:
    """The first that more than the odd cell has."""
    import pyarrow.compute as pc

    for separator in "|;," if arrow.is_text(column) else ():
        if 50 * pc.match_substring(column.cast("large_string"), separator).true_count > len(column):
            return separator
    return ""


def _words(column: ArrowArray, separator: str) -> tuple[Array, list[str], Array]:
    """The row of each word, the distinct words in lower case, and each word's place among them."""
    import pyarrow as pa
    import pyarrow.compute as pc

    rows = np.arange(len(column))
    if separator and arrow.is_text(column):
        column = pc.split_pattern(column.cast(pa.large_string()), separator)
    if _is_list(column):
        rows = rows.repeat(pc.list_value_length(column).fill_null(0).to_numpy())
        column = pc.list_flatten(column)
    try:
        coded = pc.utf8_lower(pc.utf8_normalize(arrow.trimmed(column), "NFKC")).dictionary_encode()
    except pa.ArrowException:
        raise DataError(f"its cells are of the type {column.type}") from None
    positions = arrow.to_numpy(coded.indices)
    kept = ~arrow.matching(coded.dictionary, _MISSING)[positions]
    return rows[kept], coded.dictionary.to_pylist(), positions[kept]
