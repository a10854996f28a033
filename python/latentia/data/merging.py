"""New events, taken into the histories."""

from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.entries import Entries
from latentia.data.feedback import Feedback
from latentia.data.histories import ITEMS, USERS, Histories
from latentia.data.kinds import recoded
from latentia.data.patched import find
from latentia.data.sparse import Sparse
from latentia.data.times import UNIX_SECONDS
from latentia.errors import Argument, DataError
from latentia.kernels.arrays import Array, Codes, Doubles


class NewRows(NamedTuple):
    """Events for an update, in the model's codes. No two are ratings of one pair."""

    users: Codes
    items: Codes
    values: Doubles
    source: Feedback
    """The same events as they were given, with their times and kinds."""


def merged(old: Histories, new: NewRows, threads: int) -> tuple[Histories, Array]:
    """The histories with new events, and which of those changed what a scorer reads."""
    log, (users, owners) = old.require("update"), np.unique(new.users, return_inverse=True)
    given, are_dates = new.source.sortable_times() or (None, False)
    times, are_dates = _times(old, given, are_dates, len(owners))
    among_ratings = old.are_ratings and new.source.role != "rating"
    kinds, weights = recoded(new.source.kinds, len(owners), old.kind_weights, among_ratings)
    before, changed = log.take(users), np.ones(len(owners), np.bool_)
    added = Entries(Sparse(owners[:0], new.items, new.values.astype(np.float32)), times, kinds)
    events, order = before.followed_by(owners.astype(np.uint32), added, threads)
    earlier = before if old.are_pairs else old.of_users(users)
    if new.source.role == "rating":
        numbers = order.astype(np.int64) - len(before.rows.values)
        events = _without_replaced(events, numbers, given, new.source, changed, threads)
    elif among_ratings:  # Only a negative event can change a pair that is there already.
        changed[earlier.rows.find(owners, new.items)[0]] = min(w for _, w in weights) < 0
    notation = old.are_ratings, are_dates, weights, old.features
    pairs, merges = Histories((), None, *notation).pairs_of(events, threads)

    items, counts = np.unique(new.items), old.patched_counts
    gains = _tally(items, pairs.rows.columns) - _tally(items, earlier.rows.columns)
    counts = (
        counts[USERS].with_rows(users, pairs.rows.counts()),
        counts[ITEMS].with_rows(items, counts[ITEMS].take(items) + gains),
    )
    view = log = log.with_rows(users, events, threads)
    if merges is not None or not old.are_pairs:
        view = old.patched_pairs.with_rows(users, pairs, threads)
    latest = -np.inf if times is None else max(old.latest, times.max())
    result = Histories(counts, log, *notation)
    return result.knowing(pairs=view, total=old.total + int(gains.sum()), latest=latest), changed


def _tally(ascending: Codes, codes: Codes) -> Array:
    """How often each of some items occurs among others."""
    places, found = find(ascending, codes)
    return np.bincount(places[found], minlength=len(ascending))


def _without_replaced(
    events: Entries,
    numbers: Array,
    given: Doubles | None,
    source: Feedback,
    changed: Array,
    threads: int,
) -> Entries:
    """Of two ratings of a pair, only the later. One that is new and has no time is the later.

    `numbers` has each event's row of `source`, or less than zero. A row that does not change its
    pair's rating loses its flag in `changed`.
    """
    rows, times, is_new = events.rows, events.times, numbers >= 0
    if (unrated := events.unrated) is not None:  # An interaction is no rival of a rating.
        rows = rows._replace(columns=2 * rows.columns + unrated)
    if times is not None:
        untimed = (
            is_new if given is None else is_new & (given.take(numbers, mode="clip") == -np.inf)
        )
        times = np.where(untimed, np.inf, times)
    latest = kernels.latest_of_pairs(rows, times, threads)
    kept = latest == np.arange(len(latest), dtype=np.uint32)
    if (kept := kept if unrated is None else kept | unrated).all():
        return events
    losers, winners = np.flatnonzero(~kept), latest[~kept]
    differ = rows.values[losers] != rows.values[winners]
    rivals = np.maximum(numbers[losers], numbers[winners])
    changed[rivals] = differ & is_new[winners]
    if given is not None and times is not None:
        # Only the choice between two different ratings cannot do without a readable time.
        _ = source.take(rivals[differ & (times[losers] > -np.inf)]).times
    return events.where(kept)


def _times(
    old: Histories, given: Doubles | None, are_dates: bool, count: int
) -> tuple[Doubles | None, bool]:
    """The times to store for new events. One that has none comes just after all so far."""
    if not old.has_times and given is None:
        return None, False
    times, latest = np.full(count, -np.inf) if given is None else given.copy(), old.latest
    if (unknown := times == -np.inf).all():
        are_dates = old.are_dates
    elif are_dates != old.are_dates and latest > -np.inf:
        if not UNIX_SECONDS[0] < (latest if are_dates else times.max()) < UNIX_SECONDS[1]:
            kinds = ("numbers", "dates") if are_dates else ("dates", "numbers")
            raise DataError(
                f"the model's times are {kinds[0]} and the new ones are {kinds[1]}, so they cannot "
                "be put in order: convert the new ones, or read them with ",
                Argument("time=False"),
            )
        are_dates = old.are_dates
    if unknown.any() and (now := max(latest, times.max())) > -np.inf:
        # Dates are given back in whole microseconds.
        next_date = (np.rint(now * 1e6) + 1) / 1e6 if are_dates else now
        times[unknown] = max(next_date, np.nextafter(now, np.inf))
    return times, are_dates
