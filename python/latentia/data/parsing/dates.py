"""The one parser of times that are written as text: numbers, or dates in the usual spellings."""

import numpy as np

from latentia.data.parsing import arrow
from latentia.data.parsing.numbers import GAP, NUMBER
from latentia.kernels.arrays import Array

MISSING, UNREADABLE, AMBIGUOUS = 1, 2, 3
FAULTS = {
    MISSING: "is missing",
    UNREADABLE: "cannot be read as the others are",
    AMBIGUOUS: "is ambiguous (the column does not show whether the day or the month comes first)",
}

DATE_SHAPE = (
    r".{0,30}(\w[-/]\w+[-/]\d|\d[. ]+\d+[., ]+\d{4}|\d\d\.\d\d\.\d\d|\d{4}\.\d\d?\.\d"
    r"|[A-Za-z]{3}\W+(\d+\w*\W+)?\d{4}|:\d\d .*\d{4}).{0,40}"
)
"""Text that is worth parsing as a date. It leaves out 1.2.10, which is more likely a version."""

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_PART = r"\d{1,4}|" + "|".join(_MONTHS)
_AFTER = r"(?:[a-z]*)"  # The rest of a month's name, or the "nd" of 2nd.
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
    rf"(?P<a>{_PART}){_AFTER}(?P<mark>[-/., ]+)(?P<b>{_PART}){_AFTER}[-/., ]+(?P<c>\d{{1,4}})\.?"
    r"(?:(?:t|[, ]+(?:at )?)(?P<hour>\d\d?)[:.](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)?)?"
    r"[\s\x{a0}\x{202f}]*(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt)? ?"
    r"(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?$"
)
_GROUP = r"(?:[,. '\x{a0}\x{202f}](\d{3}))"
_GROUPED = rf"^(\d{{1,3}}){_GROUP}{_GROUP}{_GROUP}?{_GROUP}?$"  # As in 964,982,703.
_YEAR_LAST = r"^(.*\d) (\d\d:\d\d:\d\d.*) (\d{4})$"  # As in Tue Nov 17 11:37:35 -0800 2020.
_SLICE = 2**18  # Cells for one call of pyarrow, which Ctrl-C cannot interrupt.


def read_times(text: arrow.ArrowArray) -> tuple[Array, Array]:
    """The time in each cell of Arrow text, in UTC, and its code in `FAULTS`, or 0 if it is fine."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if text.null_count or not arrow.matching(text[:100], r"\d+").all():  # Digits need no trimming.
        text = arrow.trimmed(text)
    for kind in pa.int64(), pa.timestamp("us"), pa.timestamp("us", "UTC"):
        try:
            text[:100].cast(kind)  # A cast goes through all cells before it fails.
            ticks = arrow.to_numpy(text.cast(kind).cast(pa.int64()))
        except pa.ArrowInvalid:
            continue
        return ticks if kind == pa.int64() else ticks.view("M8[us]"), np.zeros(len(text), np.uint8)

    text, positions = arrow.factorized(text)
    text = pc.replace_substring_regex(arrow.trimmed(text), _GROUPED, r"\1\2\3\4\5")
    missing, numeric = arrow.matching(text, GAP), arrow.matching(text, NUMBER)
    mostly_numbers = 2 * numeric[positions].sum() > (~missing)[positions].sum()
    times, faults = _numbers(text, numeric) if mostly_numbers else _dates(text)
    faults[missing] = MISSING
    return times[positions], faults[positions]


def _numbers(text: arrow.ArrowArray, numeric: Array) -> tuple[Array, Array]:
    import pyarrow as pa
    import pyarrow.compute as pc

    written = pc.replace_substring(text.take(arrow.from_numpy(np.flatnonzero(numeric))), ",", ".")
    written = pc.replace_substring_regex(written, r"\.0*$", "")
    try:
        numbers = arrow.to_numpy(written.cast(pa.int64()))
    except pa.ArrowInvalid:
        numbers = arrow.to_numpy(written.cast(pa.float64()))
    times = np.zeros(len(text), numbers.dtype)
    times[numeric] = numbers
    return times, np.where(numeric, 0, UNREADABLE).astype(np.uint8)


def _fields(text: arrow.ArrowArray) -> dict[str, Array]:
    """The parts of each date as numbers, with -1 for one that is absent."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if arrow.matching(text[:100], _YEAR_LAST).any():
        text = pc.replace_substring_regex(text, _YEAR_LAST, r"\1 \3 \2")
    found = pc.extract_regex(pc.utf8_lower(text), _DATE)
    fields: dict[str, Array] = {}
    for field, column in zip(found.type, found.flatten(), strict=True):
        distinct, positions = arrow.factorized(pa.chunked_array([column]))
        words = [word or "" for word in distinct.to_pylist()]
        if field.name == "fraction":
            words = [word.ljust(6, "0") for word in words]
        codes = {"p": 12, "a": 0, "+": 1, "-": 0} | {m: n + 1 for n, m in enumerate(_MONTHS)}
        numbers = [int(word) if word.isdigit() else codes.get(word, -1) for word in words]
        fields[field.name] = np.array(numbers, np.int32)[positions]
        if field.name in ("a", "b", "c"):
            digits = [len(word) if word.isdigit() else 0 for word in words]
            fields[f"{field.name}_digits"] = np.array(digits, np.int8)[positions]
    return fields


def _days(year: Array, month: Array, day: Array) -> Array:
    """NaT where there is no such day."""
    year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
    start = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = start.astype("M8[D]") + (day - 1).astype("m8[D]")
    real = (month >= 1) & (month <= 12) & (days.astype("M8[M]") == start)
    return np.where(real, days, np.datetime64("NaT", "D"))


def _dates(text: arrow.ArrowArray) -> tuple[Array, Array]:
    parts = [_fields(text[start : start + _SLICE]) for start in range(0, len(text), _SLICE)]
    f = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    a, b, c = f["a"], f["b"], f["c"]
    year_first, day_first, month_first = _days(a, b, c), _days(c, b, a), _days(c, a, b)
    plain = [f["a_digits"] == 4, f["a_digits"] == 0, f["b_digits"] == 0]
    days = np.select(plain, [year_first, month_first, day_first], day_first)

    # Of dates that are only numbers, take the order that all of them allow.
    undecided = ~np.any(plain, axis=0) & ~(np.isnat(day_first) & np.isnat(month_first))
    orders = [day_first, month_first]
    if ((f["c_digits"] == 2) & (f["mark"] == 0))[undecided].all():  # As in 24-01-31.
        orders.append(year_first)
        undecided |= ~np.any(plain, axis=0) & ~np.isnat(year_first) & (f["c_digits"] == 2)
    orders = [order for order in orders if not np.isnat(order[undecided]).any()] or orders
    days = np.where(undecided, orders[0], days)
    ambiguous = undecided & np.any([order != orders[0] for order in orders], axis=0)

    hour, minute, second, zone_hour, zone_minute = (
        np.maximum(f[name], 0).astype(np.int64)
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    unreadable = np.isnat(days) | (hour > 24) | (minute > 59) | (second > 60)
    hour = np.where((f["half"] < 0) | (hour > 12), hour, hour % 12 + f["half"])
    zone = (zone_hour * 60 + zone_minute) * np.where(f["sign"] == 0, -1, 1)
    ticks = ((hour * 60 + minute - zone) * 60 + second) * 10**6 + np.maximum(f["fraction"], 0)
    faults = np.select([ambiguous, unreadable], [AMBIGUOUS, UNREADABLE], 0).astype(np.uint8)
    return days.astype("M8[us]") + ticks.astype("m8[us]"), faults
