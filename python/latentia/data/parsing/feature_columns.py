"""What kind of feature a column holds, and its cells as sparse numbers.

| Kind | Cells | Features |
|---|---|---|
| categories, tags | One word or code, a list, or `Action|Comedy` | One for each word, by TF-IDF |
| numbers | Numbers or dates | One for each quantile, by linear interpolation between them |
| vectors | Lists of floats, all of one length | One for each dimension, centred on its mean |
"""

import json
import re
from ast import literal_eval
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from latentia.checks.limits import MAX_MAGNITUDE
from latentia.data.parsing import arrow
from latentia.data.parsing.arrow import ArrowArray
from latentia.data.parsing.dates import DATE_SHAPE, FAULTS, UNREADABLE, read_times
from latentia.data.parsing.numbers import ANY_NUMBER, GAP, NUMBER, read_numbers
from latentia.data.parsing.sequences import is_pandas
from latentia.errors import DataError
from latentia.kernels.arrays import UNKNOWN, Array, Doubles, Floats

KINDS = "categories", "tags", "numbers", "vectors"

_KNOTS = 12
"""How many quantiles of a column of numbers become features."""
_FEW_NUMBERS = 32
"""If a column has at most this many distinct numbers, which may be codes, each is a feature."""
_STRAY_SHARE = 0.05
"""If a smaller share of the distinct cells cannot be parsed, they are errors, not categories."""
_MANY_WORDS = 1000
"""In a vocabulary of this size or more, a word that only one id has is dropped."""
_FEW_ROWS = 20
"""The test for free text needs this many ids, since in a small table most words occur once."""
TAGGED_SHARE = 0.02
"""A character separates tags if more than this share of the cells has it."""
_RARITY_POWER = 1.5
"""Steepens the inverse document frequency: rare tags say most about who wants an item."""
MISSING_WORD = r"|nan|n/a|#n/a|<na>|null|\\n"
"""Missing values among words. "NA" and "none" are left out: they may be a country and a colour."""
_NAME_OF_CODES = re.compile(r"(.*[\W_])?(?i:ids?)|.*[a-z]I[dD]s?|(?i:[a-z]{4,}(?<!pa)id|.*codes?)")
"""A name such as `category_id`, `brandid` or `postcode`, whose numbers are labels, not amounts."""
_UNIT = r"^\p{Sc} ?|[ \x{a0}]?[\p{Sc}%]$|[ \x{a0}]\pL{1,3}$"
"""What stands beside an amount, as in $5, 5 % or 5 kg."""
_INTERVAL = r"\([^,]+, [^,]+\]|\[[^,]+, [^,]+\)"
"""A bin such as (0, 10], whose comma separates no tags."""
_WHOLE_FLOAT = r"^(\d+)\.0$"
"""How pandas writes the code 7 in a column that has a gap."""
_QUOTED = re.compile(r"'(?:[^'\\]|\\.)*'" + r'|"(?:[^"\\]|\\.)*"')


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
    """The separator of tags in text. For numbers, "," if the fit's file had decimal commas."""
    id_name: str = ""
    """The column that had the ids in the table of the fit, where later tables have them too."""

    def cells(self, column: ArrowArray) -> Cells:
        """Encode a column. A missing value, or a word that the fit did not have, gives no entry."""
        if not len(column) - column.null_count:
            return Cells(*np.zeros((3, 0), np.intp))
        if self.kind == "vectors":
            rows, vectors = _vectors(parsed_lists(column), len(self.levels))
            width = len(self.levels)
            values = ((vectors - self.levels) * self.weights).ravel()
            return Cells(rows.repeat(width), np.tile(np.arange(width), len(rows)), values)
        if self.kind == "numbers":
            if (numbers := as_numbers(column, self.separator == ",")) is None:
                raise DataError("it had numbers in the fit, and now has none")
            rows = np.flatnonzero(~np.isnan(numbers))
            places = np.interp(numbers[rows], self.levels, np.arange(len(self.levels)))
            lower = np.minimum(places.astype(np.intp), len(self.levels) - 2)
            shares = np.concatenate((lower + 1 - places, places - lower))
            found = Cells(np.tile(rows, 2), np.concatenate((lower, lower + 1)), shares)
            kept = shares > 0
        else:
            separator = self.separator
            if self.kind == "tags" and not separator:
                separator = tag_separator(column := parsed_lists(column), TAGGED_SHARE)
            rows, words, positions = _words(column, separator)
            levels = json.loads(self.levels.tobytes())
            known = {re.sub(_WHOLE_FLOAT, r"\1", word): n for n, word in enumerate(levels)}
            known |= {word: n for n, word in enumerate(levels)}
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


def as_arrow(values: Any) -> ArrowArray:
    """One Arrow array, with null for a gap. A categorical stays dictionary-encoded."""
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
    stored = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_dictionary(column.type) and stored == pa.string_view():
        # A categorical of Polars, which Arrow cannot decode as it is.
        return pa.DictionaryArray.from_arrays(
            column.indices, column.dictionary.cast("large_string")
        )
    if getattr(stored, "extension_name", "") == "pandas.interval":  # The bins of `pd.cut`.
        spelling = "[{left}, {right})" if stored.closed == "left" else "({left}, {right}]"
        return pa.array([ends and spelling.format(**ends) for ends in column.to_pylist()])
    return column


def learned(
    name: str, column: ArrowArray, owners: Array, kind: str | None, decimal_commas: bool
) -> FeatureColumn:
    """Learn how to encode a column, or raise a `DataError` that says why it cannot be used.

    `owners` has the code of each row's id, and `kind` is the caller's choice, if there is one.
    """
    import pyarrow as pa

    if column.null_count == len(column):
        raise DataError("it is empty")
    column = column if kind == "categories" else parsed_lists(column)
    has_floats = is_list(column) and pa.types.is_floating(column.type.value_type)
    if kind == "vectors" or (has_floats and not kind):
        vectors = _vectors(column, None)[1]
        if not len(vectors) or not (size := np.sqrt(vectors.var(0).sum())):
            raise DataError("its vectors are all the same")
        return FeatureColumn(
            name, "vectors", vectors.mean(0), np.full(vectors.shape[1], 1 / size, "f4")
        )
    if kind == "numbers" or not (kind or _has_codes(name, column)):
        if (numbers := as_numbers(column, decimal_commas)) is not None:
            if len(knots := np.unique(numbers := numbers[~np.isnan(numbers)])) > _FEW_NUMBERS:
                knots = np.unique(np.quantile(numbers, np.linspace(0, 1, _KNOTS), method="nearest"))
            if len(knots) < 2:
                raise DataError("all its cells are the same" if len(knots) else "it is empty")
            weights = np.ones(len(knots), np.float32)
            return FeatureColumn(name, "numbers", knots, weights, "," if decimal_commas else "")
        if kind:
            raise DataError("its cells are not all numbers, or all dates")
    return _learned_words(name, column, owners, kind)


def _learned_words(name: str, column: ArrowArray, owners: Array, kind: str | None) -> FeatureColumn:
    separator = "" if kind == "categories" else tag_separator(column, 0 if kind else TAGGED_SHARE)
    rows, words, positions = _words(column, separator)
    pairs = np.sort(owners[rows].astype(np.int64) * len(words) + positions)
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    holders, positions = np.divmod(pairs, max(len(words), 1))
    counts = np.bincount(positions, minlength=len(words))
    filled, sharing = (
        np.count_nonzero(np.bincount(h)) for h in (holders, holders[counts[positions] > 1])
    )
    if not filled:
        raise DataError("it is empty")
    if not kind and (not sharing or (filled >= _FEW_ROWS and 2 * sharing < filled)):
        raise DataError("it looks like free text: most of its cells share nothing with another")
    if counts[counts > 0].min() > owners.max():
        raise DataError("all its cells are the same")
    used = np.flatnonzero(counts > (len(words) >= _MANY_WORDS))
    kept = np.array(sorted(used.tolist(), key=words.__getitem__), np.intp)
    text = json.dumps([words[n] for n in kept.tolist()]).encode()
    rarities = (np.log((filled + 1) / (counts[kept] + 1)) + 1) ** _RARITY_POWER
    kind = kind or ("tags" if len(pairs) > filled or separator or is_list(column) else "categories")
    return FeatureColumn(
        name, kind, np.frombuffer(text, np.uint8), rarities.astype("f4"), separator
    )


def is_list(column: ArrowArray) -> bool:
    return "list" in str(column.type).partition("<")[0]


def _has_codes(name: str, column: ArrowArray) -> bool:
    """Whether the name, the type or a leading zero says that any numbers in a column are labels."""
    import pyarrow as pa

    if _NAME_OF_CODES.fullmatch(name):
        return True
    if arrow.is_text(column) and arrow.matching(arrow.trimmed(column).unique(), r"0\d+").any():
        return True
    return pa.types.is_dictionary(column.type) and bool(
        pa.types.is_integer(column.type.value_type) and not column.type.ordered
    )


def parsed_lists(column: ArrowArray) -> ArrowArray:
    """Lists from text such as `[0.12, -0.45]` or `['hot', 'drink']`, or else the column as it is.

    JSON, Python and NumPy write them with brackets or parentheses, and PostgreSQL with braces.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    if not arrow.is_text(column):
        return column
    text = arrow.trimmed(column)
    gaps = arrow.matching(text, GAP)
    listed = arrow.matching(text, r"(?s)\[.*\]|\{[^:]*\}|\(([-'\".\d].*,.*)?\)")
    if not listed.any() or not (listed | gaps).all():
        return column
    if arrow.matching(text, r"(?s).*\s\.\.\.[\s,].*").any():
        raise DataError(
            "its lists were cut short with '...' as they were saved: save it as Parquet"
        )
    if not (gaps | arrow.matching(text, r".([-+.,\de\s]|nan|inf)*.")).all():
        cells = zip(text.to_pylist(), gaps, strict=True)
        return pa.array([None if gap else _list_items(cell) for cell, gap in cells])
    inner = pc.utf8_trim(text, "[](){}, \r\n")
    inner = pc.if_else(pa.array(gaps | arrow.matching(inner, "")), None, inner)
    lists = pc.ascii_split_whitespace(pc.replace_substring(inner, ",", " "))
    are_codes = arrow.matching(pc.list_flatten(lists), r"-?\d+").all()
    with suppress(pa.ArrowInvalid):
        return lists if are_codes else lists.cast(pa.list_(pa.float64()))
    return lists


def _list_items(cell: str) -> list[str]:
    if "'" in cell[1:3] or '"' in cell[1:3]:
        with suppress(ValueError, SyntaxError):  # Quoted words may hold commas and escapes.
            return [str(literal_eval(item)) for item in _QUOTED.findall(cell)]
    items = cell[1:-1].split(",")
    return [item.strip(" \n\"'") for item in items]


def _written_numbers(column: ArrowArray, decimal_commas: bool) -> Doubles | None:
    """Text as the readers of ratings and interactions understand it: numbers, or else dates."""
    import pyarrow as pa
    import pyarrow.compute as pc

    text, positions = arrow.factorized(pa.chunked_array([arrow.trimmed(column)]))
    amounts = pc.replace_substring_regex(text, "(?i)^[-+]?inf(inity)?$", "")
    filled = ~arrow.matching(amounts, GAP)
    units = pc.extract_regex(amounts, f"(?P<unit>{_UNIT})").drop_null().field(0)
    # Only a unit that all amounts share can go: 5 kg is not 5 g, and 5 k is not 5.
    has_all = len(units) >= np.count_nonzero(filled & ~arrow.matching(text, "0"))
    if has_all and len(pc.utf8_trim_whitespace(units).unique()) == 1:
        amounts = pc.replace_substring_regex(amounts, _UNIT, "")
    faults = np.where(arrow.matching(amounts, f"\u2212?(?:{ANY_NUMBER})") | ~filled, 0, UNREADABLE)
    if not faults.any():
        return read_numbers(amounts, positions, "number", decimal_commas)
    cells, problem = "numbers", "is none"
    if 2 * arrow.matching(text, DATE_SHAPE).sum() > filled.sum():
        times, date_faults = read_times(pa.chunked_array([text]))
        if times.dtype.kind == "M":
            cells, faults = "dates", np.where(filled, date_faults, 0)
            if not faults.any():
                seconds = times.astype("M8[s]").astype(np.int64)
                return np.asarray(np.where(filled, seconds, np.nan)[positions])
            problem = f"{FAULTS[faults.max()]}: write dates like 2024-01-31"
    unreadable = np.count_nonzero(faults == UNREADABLE)
    if unreadable and (len(text) <= _FEW_NUMBERS or unreadable >= _STRAY_SHARE * len(text)):
        return None
    raise DataError(f"its cells are {cells}, but {text[faults.argmax()].as_py()!r:.80} {problem}")


def as_numbers(column: ArrowArray, decimal_commas: bool) -> Doubles | None:
    """Numbers, or dates as Unix seconds, with NaN for a gap. None if the cells are neither."""
    import pyarrow as pa

    if arrow.is_text(column):
        return _written_numbers(column, decimal_commas)
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"), safe=False).cast(pa.int64())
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

    if not is_list(column) or (
        arrow.is_text(pc.list_flatten(column))
        and not arrow.matching(arrow.trimmed(pc.list_flatten(column)), NUMBER).all()
    ):
        raise DataError("its cells are not lists of numbers, as vectors must be")
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    rows, width = np.flatnonzero(lengths), width or max(int(lengths.max()), 1)
    if (lengths[rows] != width).any():
        raise DataError(f"its vectors are not all of the length {width}")
    vectors = pc.list_flatten(column).cast(pa.float64()).to_numpy(False).reshape(-1, width)
    whole = (np.abs(vectors) <= MAX_MAGNITUDE).all(1)
    return rows[whole], vectors[whole]


def tag_separator(column: ArrowArray, share: float) -> str:
    """The first of the separators of tags that more than this share of the cells has."""
    import pyarrow.compute as pc

    if not arrow.is_text(column):
        return ""
    text = arrow.trimmed(column)
    for separator in "|;" if arrow.matching(text, f"{MISSING_WORD}|{_INTERVAL}").all() else "|;,":
        if pc.match_substring(text, separator).true_count > share * len(column):
            return separator
    return ""


def _words(column: ArrowArray, separator: str) -> tuple[Array, list[str], Array]:
    """The row of each word, the distinct words in lower case, and each word's place among them."""
    import pyarrow as pa
    import pyarrow.compute as pc

    rows = np.arange(len(column))
    if separator and arrow.is_text(column):
        column = pc.split_pattern(column.cast(pa.large_string()), separator)
    if is_list(column):
        rows = rows.repeat(pc.list_value_length(column).fill_null(0).to_numpy())
        column = as_arrow(pc.list_flatten(column))
    try:
        if pa.types.is_floating(column.type):  # Codes that a gap has turned into floats.
            with suppress(pa.ArrowInvalid):
                column = column.cast(pa.int64())
        words = pc.utf8_lower(pc.utf8_normalize(arrow.trimmed(column), "NFKC"))
        coded = pc.replace_substring_regex(words, _WHOLE_FLOAT, r"\1").dictionary_encode()
    except pa.ArrowException:
        raise DataError(f"its cells are of the type {column.type}") from None
    positions = arrow.to_numpy(coded.indices)
    kept = ~arrow.matching(coded.dictionary, MISSING_WORD)[positions]
    return rows[kept], coded.dictionary.to_pylist(), positions[kept]
