"""Whether the ids that a text file spells out are integers or text."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from latentia.data.parsing import arrow
from latentia.data.parsing.arrow import ArrowArray
from latentia.data.parsing.numbers import GAP
from latentia.data.parsing.sequences import Column, Factorized
from latentia.errors import RowError, warn

_INTEGER = r"0|-?[1-9]\d{0,999}"
# The second form is NumPy's `savetxt`, which keeps every digit.
_FLOAT = rf"({_INTEGER})[.,]0+|-?\d\.\d{{15,}}e\+\d+"
_GROUPED = r"[1-9]\d{0,2}([,. '\x{a0}\x{202f}]\d{3})*"
_ROUNDED = r"-?\d([.,]\d+)?e\+\d+"


def plain_integers(text: ArrowArray) -> ArrowArray:
    """Arrow text as 64-bit integers if it is all digits without leading zeros, else as it is."""
    if not len(text) or not text[0].as_py().isdigit():
        return text
    ends, data = arrow.text_buffers(text)
    if data.min() < ord("0") or data.max() > ord("9"):
        return text
    try:
        integers = text.cast(pa.int64())
    except pa.ArrowInvalid:  # An empty cell, or too many digits.
        return text
    zeros = np.flatnonzero(data.take(ends[:-1]) == ord("0"))
    return text if (ends[zeros + 1] - ends[zeros] > 1).any() else integers


def encoded_ids(parts: Sequence[ArrowArray]) -> ArrowArray:
    """Integers, or else dictionary-encoded text, from what `plain_integers` made of some blocks."""
    if all(pa.types.is_integer(part.type) for part in parts if len(part)):
        return pa.chunked_array([part for part in parts if len(part)], pa.int64())
    return _as_text(pa.chunked_array([part.cast(pa.string()) for part in parts]))


def _as_text(ids: ArrowArray) -> ArrowArray:
    """As one dictionary-encoded array."""
    if isinstance(ids, pa.DictionaryArray):
        return ids
    text, positions = arrow.factorized(ids.cast(pa.string()))
    return pa.DictionaryArray.from_arrays(arrow.from_numpy(positions), text, safe=False)


def joined_ids(parts: Sequence[ArrowArray], kind: str, swap: tuple[str, str], gaps: bool) -> Column:
    """One column from what `encoded_ids` made of each batch.

    `swap` is a `Dialect`'s stand-in and the separator that replaces it again in quoted ids. With
    `gaps`, words such as NULL among numeric ids count as missing.
    """
    if all(pa.types.is_integer(part.type) for part in parts):
        return arrow.to_numpy(pa.chunked_array([c for p in parts for c in p.chunks], pa.int64()))
    text, positions = arrow.factorized(pa.chunked_array([_as_text(p) for p in parts if len(p)]))
    text = pc.replace_substring(arrow.trimmed(text), *swap)
    if gaps and arrow.matching(text, f"{GAP}|{_INTEGER}|{_FLOAT}").all():
        text = pc.replace_substring_regex(text, f"(?i)^(?:{GAP})$", "")
    values = text.to_pylist()
    if arrow.matching(text, f"|{_INTEGER}").all():
        values = [int(value) if value else value for value in values]
    elif arrow.matching(text, f"|{_FLOAT}").all():
        values = [float(value.replace(",", ".")) if value else value for value in values]
    elif arrow.matching(text, f"|0|{_GROUPED}").all():
        warn(
            f"{kind} ids such as {max(values, key=len)!r} are kept as text: if they are integers, "
            "save them without thousands separators"
        )
    elif (rounded := arrow.matching(text, _ROUNDED)).any():
        row = int(np.argmax(rounded[positions]))
        raise RowError(
            row,
            f"the {kind} id {values[positions[row]]!r} may have been rounded by the program that "
            "saved it: save ids as text, with all their digits",
        )
    return Factorized(values, positions)
