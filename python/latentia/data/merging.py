"""New rows, taken into the histories."""

from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.feedback import Feedback
from latentia.data.histories import ITEMS, Entries, Histories
from latentia.data.patched_histories import with_users
from latentia.data.sparse import Sparse
from latentia.data.times import UNIX_SECONDS
from latentia.errors import Argument, DataError
from latentia.kernels.arrays import Array, Codes, Doubles


class NewRows(NamedTuple):
    """Rows for an update, in the model's codes. No pair repeats."""

    users: Codes
    items: Codes
    values: Doubles
    source: Feedback
    """The same rows as they were given, with their times."""


def merged(old: Histories, new: NewRows, threads: int, *, adding: bool) -> tuple[Histories, Array]:
    """The histories with new rows, and which of those rows changed a value.

    With `adding`, the values of a repeated pair add up. Otherwise the later one counts, but
    NaN, which is an interaction among ratings, never takes the place of a rating.
    """
    touched, slots = np.unique(new.users, return_inverse=True)
    before, earlier = old.of_users(touched, "update")
    repeated, stored = before.find(slots, new.items)
    values, changed = new.values.astype(np.float32), np.ones(len(slots), np.bool_)
    times, are_dates = _times_of(old, new.source)
    either_unrated = np.isnan(values[repeated]) | np.isnan(before.values[stored])
    if times is not None:
        earlier = np.full(len(before.values), -np.inf) if earlier is None else earlier.copy()
        if not adding:
            # Only the choice between two different ratings cannot do without a readable time.
            in_doubt = (values[repeated] != before.values[stored]) & (earlier[stored] > -np.inf)
            _ = new.source.take(repeated[in_doubt & ~either_unrated]).times
            is_older = (times[repeated] < earlier[stored]) & ~either_unrated
            values[repeated[is_older]] = before.values[stored[is_older]]
        earlier[stored] = np.maximum(earlier[stored], times[repeated])
    if adding:
        values[repeated] += before.values[stored]
    else:
        unrated = np.isnan(values[repeated])
        values[repeated[unrated]] = before.values[stored[unrated]]
        changed[repeated] = (values[repeated] != before.values[stored]) & ~unrated
    kept_values = before.values.copy()
    kept_values[stored] = values[repeated]

    fresh = np.delete(np.arange(len(slots)), repeated)
    keys = np.concatenate((before.rows(), slots[fresh].astype(np.uint32)))
    starts, order = kernels.order_by_key(keys, len(touched), threads)

    def joined(own: Array, added: Array) -> Array:
        return np.concatenate((own, added[fresh]))[order]

    rows = Sparse(starts, joined(before.columns, new.items), joined(kept_values, values))
    after = Entries(rows, None if times is None or earlier is None else joined(earlier, times))
    items, gains = np.unique(new.items[fresh], return_counts=True)
    counts = old.patched_counts(ITEMS)
    counts = counts.with_rows(items, counts.take(items) + gains)
    return with_users(old, touched, after, counts, are_dates, threads), changed


def _times_of(old: Histories, new: Feedback) -> tuple[Doubles | None, bool]:
    """The times to store for new rows. One that has no time counts as the latest so far."""
    given, are_dates = new.sortable_times() or (None, False)
    if old.latest is None and given is None:
        return None, False
    times = np.full(len(new), -np.inf) if given is None else given.copy()
    latest = -np.inf if old.latest is None else old.latest
    if (unknown := times == -np.inf).any():
        times[unknown] = max(latest, times.max())
    if unknown.all() or are_dates == old.are_dates:
        return times, old.are_dates
    if latest == -np.inf:
        return times, are_dates
    if not UNIX_SECONDS[0] < (latest if are_dates else times.max()) < UNIX_SECONDS[1]:
        kinds = ("numbers", "dates") if are_dates else ("dates", "numbers")
        raise DataError(
            f"the model's times are {kinds[0]} and the new ones are {kinds[1]}, so they cannot "
            "be put in order: convert the new ones, or read them with ",
            Argument("time=False"),
        )
    return times, old.are_dates
