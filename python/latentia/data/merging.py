"""New events, taken into the histories."""

from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.entries import Entries
from latentia.data.feedback import Feedback
from latentia.data.histories import ITEMS, USERS, Histories
from latentia.data.kinds import recoded
from latentia.data.sparse import Sparse, distinct
from latentia.kernels.arrays import Array, Codes, Doubles


class NewRows(NamedTuple):
    """Events for an update, in the model's codes. No two are ratings of one pair."""

    users: Codes
    items: Codes
    values: Doubles
    source: Feedback
    """The same events as they were given, with their times, kinds and weights."""


def merged(old: Histories, new: NewRows, threads: int) -> tuple[Histories, Array]:
    """The histories with new events, and which of those changed what a scorer reads."""
    log, (users, owners) = old.require("update"), distinct(new.users)
    if len(users) > 1 and 2 * old.patched_counts[USERS].take(users).sum() > old.total:
        # Going through all users is then quicker than taking some out and putting them back.
        users, owners = np.arange(max(len(log), users.item(-1) + 1), dtype=np.uint32), new.users
    given, are_dates = new.source.sortable_times() or (None, False)
    times = None
    if old.has_times or given is not None:
        times = np.full(len(owners), -np.inf) if given is None else given
        old.clock.refuse_other_unit(old.are_dates, times, are_dates)
        are_dates = old.are_dates if old.clock.latest or given is None else are_dates
        times = old.clock.stamped(times, are_dates)
    among_ratings = old.are_ratings and new.source.role != "rating"
    kinds, weights = recoded(new.source.kinds, len(owners), old.kind_weights, among_ratings)
    before, changed = log.of_ascending(users), np.ones(len(owners), np.bool_)
    rows = Sparse(before.rows.starts, new.items, new.values.astype(np.float32))
    added = Entries(rows, times, kinds, new.source.rating_weights)
    events, places = before.followed_by(owners, added, threads)
    earlier = before if old.are_pairs else old.patched_pairs.of_ascending(users)
    if new.source.role == "rating":
        events = _without_replaced(events, places, given, new.source, changed, threads)
    elif among_ratings:  # Only a negative event can change a pair that is there already.
        is_negative = min(new.values.min(), *(w for _, w in weights)) < 0
        changed[earlier.rows.find(owners, new.items)[0]] = is_negative
    notation = old.are_ratings, are_dates, weights, old.features, old.weight_unit
    pairs, merges, _ = Histories((), None, *notation).pairs_of(events, threads)

    items, counts = distinct(new.items)[0], old.patched_counts
    gains = kernels.gains(items, earlier.rows.columns, pairs.rows.columns)
    of_items = counts[ITEMS]  # Repeats leave it as it is, with what lists have cached there.
    if gains.any() or items.item(-1) >= len(of_items):
        of_items = of_items.with_rows(items, of_items.take(items) + gains)
    counts = counts[USERS].with_rows(users, pairs.rows.counts()), of_items
    view = log = log.with_rows(users, events, threads)
    if merges is not None or not old.are_pairs:
        view = old.patched_pairs.with_rows(users, pairs, threads)
    clock = old.clock if times is None else old.clock.including(times)
    result = Histories(counts, log, *notation)
    return result.knowing(pairs=view, total=old.total + int(gains.sum()), clock=clock), changed


def _without_replaced(
    events: Entries,
    places: Array,
    given: Doubles | None,
    source: Feedback,
    changed: Array,
    threads: int,
) -> Entries:
    """Keep only the later of two ratings of a pair. A new one without a time counts as later.

    `places` has where each row of `source` stands among the events. A row that does not change its
    pair's rating or weight loses its flag in `changed`.
    """
    rows, times, unrated = events.rows, events.times, events.unrated
    if unrated is not None:  # An interaction never replaces a rating of the same item.
        rows = rows._replace(columns=2 * rows.columns + unrated)
    if times is not None and len(untimed := places if given is None else places[given == -np.inf]):
        times = times.copy()
        times[untimed] = np.inf
    latest = kernels.latest_of_pairs(rows, times, None, threads)
    kept = latest == np.arange(len(latest), dtype=np.uint32)
    if (kept := kept if unrated is None else kept | unrated).all():
        return events
    losers, winners, numbers = (
        np.flatnonzero(~kept),
        latest[~kept],
        np.full(len(kept), -1, np.int32),
    )
    numbers[places], differ = np.arange(len(places)), rows.values[losers] != rows.values[winners]
    if events.weights is not None:
        differ |= events.weights[losers] != events.weights[winners]
    rivals = np.maximum(numbers[losers], numbers[winners])
    changed[rivals] = differ & (numbers[winners] >= 0)
    if given is not None and times is not None:
        # Only the choice between two different ratings cannot do without a readable time.
        _ = source.take(rivals[differ & (times[losers] > -np.inf)]).times
    return events.where(kept)
