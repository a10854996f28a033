"""What each user has rated or interacted with, as a fitted model keeps it."""

from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.feedback import Feedback
from latentia.data.sparse import Sparse, count, starts_of
from latentia.errors import Argument, DataError
from latentia.kernels.arrays import Array, Codes, Counts, Doubles

USERS, ITEMS = 0, 1
"""The two sides. The one opposite `side` is `1 - side`."""
_UNIX_SECONDS = 1e8, 1e10
"""From 1973 to 2286. Numbers in this range can be compared with dates."""


class NewRows(NamedTuple):
    """Rows for an update, in the model's codes. No pair repeats."""

    users: Codes
    items: Codes
    values: Doubles
    source: Feedback
    """The same rows as they were given, with their times."""


class Histories(NamedTuple):
    """An id may have a count of zero."""

    user_counts: Counts
    item_counts: Counts
    by_user: Sparse | None = None
    """None if the model was saved or trained without them."""
    times: Doubles | None = None
    """For each entry of `by_user`, with minus infinity for one that is not known."""
    are_dates: bool = False
    """Whether the times were dates, which are kept as Unix seconds."""

    @classmethod
    def of(cls, data: Feedback, values: Doubles, threads: int) -> "Histories":
        """`values` stands in for the data's own."""
        users, items = data.user_side.codes, data.item_side.codes
        by_user = Sparse.group(users, items, values, data.n_users, threads)
        times, are_dates = data.sortable_times() or (None, False)
        if times is not None:
            times = times.take(kernels.order_by_key(users, data.n_users, threads)[1])
        return cls(by_user.counts(), count(items, data.n_items), by_user, times, are_dates)

    def counts(self, side: int) -> Counts:
        return (self.user_counts, self.item_counts)[side]

    def require(self, *purpose: str) -> Sparse:
        """`by_user`, or an error that says what needed it."""
        if self.by_user is None:
            raise DataError(
                *purpose,
                " needs the training data, and this model has none: it was saved with ",
                Argument("with_ratings=False"),
                " or trained on a cluster",
            )
        return self.by_user

    def merged(
        self, new: NewRows, sizes: tuple[int, int], threads: int, *, adding: bool
    ) -> tuple["Histories", Array]:
        """The histories with new rows, and which of those rows changed a value.

        Args:
            sizes: The numbers of users and of items, the new ones included.
            adding: Whether the values of a repeated pair add up. Otherwise the later one counts.
        """
        old = self.require("update")
        touched, slots = np.unique(new.users, return_inverse=True)
        starts, positions = old.locate(touched)
        before = Sparse(starts, old.columns[positions], old.values[positions])
        repeated, stored = _matches(slots, new.items, before)
        values, changed = new.values.astype(np.float32), np.ones(len(slots), np.bool_)
        times, are_dates = self._times_of(new.source)
        if times is not None:
            earlier = (
                np.full(len(positions), -np.inf) if self.times is None else self.times[positions]
            )
            if not adding:
                # Only the choice between two different ratings cannot do without a readable time.
                in_doubt = (values[repeated] != before.values[stored]) & (earlier[stored] > -np.inf)
                _ = new.source.take(repeated[in_doubt]).times
                is_older = times[repeated] < earlier[stored]
                values[repeated[is_older]] = before.values[stored[is_older]]
            earlier[stored] = np.maximum(earlier[stored], times[repeated])
        if adding:
            values[repeated] += before.values[stored]
        else:
            changed[repeated] = values[repeated] != before.values[stored]
        before.values[stored] = values[repeated]

        fresh = np.delete(np.arange(len(slots)), repeated)
        keys = np.concatenate((before.rows(), slots[fresh].astype(np.uint32)))
        new_starts, order = kernels.order_by_key(keys, len(touched), threads)
        user_counts, item_counts = (
            np.pad(self.counts(side), (0, size - len(self.counts(side))))
            for side, size in enumerate(sizes)
        )
        user_counts[touched] = np.diff(new_starts)
        np.add.at(item_counts, new.items[fresh], 1)
        starts = starts_of(user_counts)

        def spliced(whole: Array, own: Array, added: Array) -> Array:
            rows = np.concatenate((own, added[fresh]))[order]
            return kernels.splice_rows(
                old.starts, whole, new_starts, rows, touched, starts, threads
            )

        columns = spliced(old.columns, before.columns, new.items)
        by_user = Sparse(starts, columns, spliced(old.values, before.values, values))
        if times is not None:
            whole = np.full(len(old.values), -np.inf) if self.times is None else self.times
            times = spliced(whole, earlier, times)
        return Histories(user_counts, item_counts, by_user, times, are_dates), changed

    def _times_of(self, new: Feedback) -> tuple[Doubles | None, bool]:
        """The times to store for new rows. One that has no time counts as the latest so far."""
        given, are_dates = new.sortable_times() or (None, False)
        if self.times is None and given is None:
            return None, False
        times = np.full(len(new), -np.inf) if given is None else given.copy()
        stored = np.empty(0) if self.times is None else self.times
        if (unknown := times == -np.inf).any():
            times[unknown] = max(stored.max(initial=-np.inf), times.max())
        if unknown.all() or are_dates == self.are_dates:
            return times, self.are_dates
        latest = stored.max(initial=-np.inf)
        if (
            latest > -np.inf
            and not _UNIX_SECONDS[0] < (latest if are_dates else times.max()) < _UNIX_SECONDS[1]
        ):
            kinds = ("numbers", "dates") if are_dates else ("dates", "numbers")
            raise DataError(
                f"the model's times are {kinds[0]} and the new ones are {kinds[1]}, so they cannot "
                "be put in order: convert the new ones, or read them with ",
                Argument("time=False"),
            )
        return times, self.are_dates if latest > -np.inf else are_dates


def _matches(rows: Array, columns: Codes, matrix: Sparse) -> tuple[Array, Array]:
    """Which of some distinct pairs are in a matrix, and the position of each there."""
    pairs = (rows.astype(np.int64) << 32) + columns
    order = np.argsort(pairs)
    stored = (matrix.rows().astype(np.int64) << 32) + matrix.columns
    nearest = order.take(np.searchsorted(pairs[order], stored), mode="clip")
    found = np.flatnonzero(pairs[nearest] == stored)
    return nearest[found], found
