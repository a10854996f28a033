"""A model's events, as data that can be fitted again."""

import numpy as np

from latentia.data.feedback import Side
from latentia.data.histories import Histories
from latentia.data.ids import Ids, encode
from latentia.data.interactions import Events, Interactions
from latentia.data.kinds import Kinds
from latentia.data.ratings import Ratings
from latentia.data.sparse import count
from latentia.data.times import Times
from latentia.kernels.arrays import Array, Codes, Doubles, Floats, looked_up


def exported(
    histories: Histories, users: Ids, items: Ids, ratings: bool
) -> Ratings | Interactions | None:
    """The ratings or the interactions, if there are any, user by user."""
    events, weights = histories.require("data_").whole, histories.kind_weights
    if histories.are_ratings and events.unrated is not None:
        events = events.where(events.unrated != ratings)
    rows, times, kinds, given = events
    if not len(rows.values) or (histories.are_ratings and kinds is None and not ratings):
        return None
    sides = _side(users, rows.rows()), _side(items, rows.columns)
    when = None if times is None else Times(_times(times, histories.are_dates))
    if ratings:
        made = Ratings.from_sides(*sides, _widened(rows.values), when)
        if given is not None:
            made.rating_weights = np.where(given > 0, given, histories.weight_unit or 1)
        return made
    result = Events.from_sides(*sides, _widened(rows.values), when)
    if kinds is not None and any(name for name, _ in weights):
        result.kinds = Kinds(kinds, weights)
    return result.as_interactions()


def _side(ids: Ids, codes: Codes) -> Side:
    renumbered, used = np.zeros(len(ids), np.uint32), count(codes, len(ids)) > 0
    ids, renumbered[used] = encode(ids.labels[used], ids.kind)
    return Side(ids, looked_up(renumbered, codes))


def _widened(values: Floats) -> Doubles:
    """Convert to 64 bits, restoring short decimals: 0.1, and not 0.10000000149."""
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
