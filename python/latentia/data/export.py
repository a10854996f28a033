"""A model's histories, as data that can be fitted again."""

from typing import TypeVar

import numpy as np

from latentia.data.feedback import Feedback, Side
from latentia.data.histories import Histories
from latentia.data.ids import Ids, encode
from latentia.data.times import Times
from latentia.kernels.arrays import Array, Codes, Doubles, Floats, looked_up

F = TypeVar("F", bound=Feedback)


def exported(kind: type[F], histories: Histories, users: Ids, items: Ids) -> F:
    """The rows come user by user, and the ids are encoded as those of any other data are."""
    by_user, times = histories.require("data_"), histories.times
    return kind.from_sides(
        _side(users, by_user.rows(), histories.user_counts > 0),
        _side(items, by_user.columns, histories.item_counts > 0),
        _widened(np.nan_to_num(by_user.values, nan=1)),
        None if times is None else Times(_times(times, histories.are_dates)),
    )


def _side(ids: Ids, codes: Codes, used: Array) -> Side:
    renumbered = np.zeros(len(ids), np.uint32)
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
