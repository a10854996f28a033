"""A model's events, as data that can be fitted again."""

from typing import TypeVar

import numpy as np

from latentia.data.entries import Entries
from latentia.data.feedback import Feedback, Side
from latentia.data.histories import Histories
from latentia.data.ids import Ids, encode
from latentia.data.kinds import Kinds
from latentia.data.sparse import count
from latentia.data.times import Times
from latentia.kernels.arrays import Array, Codes, Doubles, Floats, looked_up

F = TypeVar("F", bound=Feedback)


def exported(form: type[F], events: Entries, histories: Histories, users: Ids, items: Ids) -> F:
    """The rows come user by user, and the ids are encoded as those of any other data are."""
    (rows, times, kinds), weights = events, histories.kind_weights
    result = form.from_sides(
        _side(users, rows.rows()),
        _side(items, rows.columns),
        _widened(rows.values),
        None if times is None else Times(_times(times, histories.are_dates)),
    )
    if kinds is not None and any(name for name, _ in weights):
        result.kinds = Kinds(kinds, weights)
    return result


def _side(ids: Ids, codes: Codes) -> Side:
    renumbered, used = np.zeros(len(ids), np.uint32), count(codes, len(ids)) > 0
    ids, renumbered[used] = encode(ids.labels[used], ids.kind)
    return Side(ids, looked_up(renumbered, codes))


def _widened(values: Floats) -> Doubles:
    """With the short decimals that they were given as: 0.1, and not 0.10000000149."""
    wide = values.astype(np.float64)
    if len(odd := np.flatnonzero(4 * values != np.rint(4 * values))):
        unit = 10 ** (6 - np.floor(np.log10(np.abs(wide[odd]))))
        short = np.rint(wide[odd] * unit) / unit
        wide[odd] = np.where(short.astype(np.float32) == values[odd], short, wide[odd])
    return wide


def _times(seconds: Doubles, are_dates: bool) -> Array:
    times = np.where(seconds > -np.inf, seconds, np.nan)
    if are_dates:
        return np.rint(times * 1e6).astype("M8[us]")
    is_whole = (times == np.rint(times)).all() and np.abs(times).max() < 2**63
    return times.astype(np.int64) if is_whole else times
