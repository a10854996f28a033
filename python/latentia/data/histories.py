"""What each user has rated or interacted with, as a fitted model keeps it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.feedback import Feedback
from latentia.data.immutable import Immutable
from latentia.data.patched import Patched
from latentia.data.sparse import Sparse, count, starts_of
from latentia.errors import Argument, DataError
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Counts, Doubles

USERS, ITEMS = 0, 1
"""The two sides. The one opposite `side` is `1 - side`."""


class Entries(NamedTuple):
    """The histories of some users."""

    rows: Sparse
    times: Doubles | None

    def take(self, users: Codes) -> "Entries":
        """A user past the end has none. The arrays may be views."""
        rows, times = self
        positions: Counts | slice
        if len(users) == 1 and (user := users.item()) < rows.size:  # A service's usual call.
            starts = rows.starts[user : user + 2]
            starts, positions = starts - starts[0], slice(*starts.tolist())
        else:
            starts, positions = rows.locate(users)
        rows = Sparse(starts, rows.columns[positions], rows.values[positions])
        return Entries(rows, None if times is None else times[positions])


@dataclass(frozen=True, eq=False)
class Histories(Immutable):
    """An id may have a count of zero.

    After a small update, reading a field copies all of it. The methods copy only what they give.
    """

    user_counts: Counts
    item_counts: Counts
    by_user: Sparse | None = None
    """None if the model was saved or trained without them. NaN marks an item that is not rated."""
    times: Doubles | None = None
    """For each entry of `by_user`, with minus infinity for one that is not known."""
    are_dates: bool = False
    """Whether the times were dates, which are kept as Unix seconds."""
    features: tuple[Sparse | None, Sparse | None] = None, None
    """Of the users and of the items. A row past the end has none."""

    @classmethod
    def of(cls, data: Feedback, values: Doubles, threads: int) -> "Histories":
        """`values` stands in for the data's own."""
        users, items = data.user_side.codes, data.item_side.codes
        by_user = Sparse.group(users, items, values, data.n_users, threads)
        times, are_dates = data.sortable_times() or (None, False)
        if times is not None:
            times = times.take(kernels.order_by_key(users, data.n_users, threads)[1])
        return cls(by_user.counts(), count(items, data.n_items), by_user, times, are_dates)

    def without_rows(self) -> "Histories":
        """Nothing of any user but a count."""
        return Histories(self.user_counts, self.item_counts, features=(None, self.features[ITEMS]))

    def grown(self, users: int, items: int) -> "Histories":
        """With so many ids. Those that are added have no entries."""
        whole: Histories = self.whole
        sizes = (0, users - self.size(USERS)), (0, items - self.size(ITEMS))
        counts = np.pad(whole.user_counts, sizes[USERS]), np.pad(whole.item_counts, sizes[ITEMS])
        by_user = whole.by_user and whole.by_user._replace(starts=starts_of(counts[USERS]))
        return Histories(*counts, by_user, whole.times, self.are_dates, self.features)

    def with_features(self, side: int, rows: Codes, matrix: Sparse) -> "Histories":
        """With those of some distinct users or items, who may be new."""
        sizes, features = [self.size(USERS), self.size(ITEMS)], list(self.features)
        sizes[side] = max(sizes[side], int(rows.max()) + 1)
        old = features[side] or matrix.take(rows[:0])
        sources = np.full(sizes[side], UNKNOWN, np.uint32)
        sources[: old.size], sources[rows] = np.arange(old.size), old.size + np.arange(len(rows))
        features[side] = Sparse.stacked([old, matrix]).take(sources)
        return replace(self.grown(*sizes), features=(features[USERS], features[ITEMS]))

    def are_described(self, side: int, rows: Codes) -> Array:
        """Which of some users or items have features."""
        if (features := self.features[side]) is None:
            return np.zeros(len(rows), np.bool_)
        ends = features.starts.take(rows.astype(np.int64) + 1, mode="clip")
        return np.asarray(ends > features.starts.take(rows, mode="clip"))

    def where(self, kept: Array) -> "Histories":
        """Only the flagged entries, with the same ids."""
        part = self.with_entries(self.require("this").where(kept), kept, self.size(ITEMS))
        return replace(part, features=self.features)

    def with_entries(self, by_user: Sparse, positions: Array, items: int) -> "Histories":
        """Those of the entries that were taken from `positions` here, without features."""
        times = None if self.times is None else self.times[positions]
        counts = by_user.counts(), count(by_user.columns, items)
        return Histories(*counts, by_user, times, self.are_dates)

    @property
    def has_unrated(self) -> bool:
        """Whether some entries are interactions among ratings."""
        if (rows := self.by_user) is None:
            return False
        return self.cached("unrated", lambda: bool(np.isnan(rows.values).any()))

    def rated(self) -> "Histories":
        """Without those entries."""
        return self.where(~np.isnan(self.require("this").values)) if self.has_unrated else self

    def selected(self, users: Codes, items: Codes) -> "Histories":
        """Those of some users and items, numbered anew."""
        of_users, of_items = self.features
        features = of_users and of_users.take(users), of_items and of_items.take(items)
        if self.by_user is None:
            return Histories(self.user_counts[users], self.item_counts[items], features=features)
        part = self.with_entries(*self.by_user.selected(users, items), len(items))
        return replace(part, features=features)

    def counts(self, side: int) -> Counts:
        return self.patched_counts(side).array

    def patched_counts(self, side: int) -> Patched:
        return self.cached(side, lambda: Patched.of((self.user_counts, self.item_counts)[side]))

    def size(self, side: int) -> int:
        """The number of users or of items."""
        return len(self.patched_counts(side))

    @property
    def total(self) -> int:
        """The number of entries."""
        return self.cached("total", lambda: int(self.user_counts.sum()))

    @property
    def latest(self) -> float | None:
        """The latest time, or None without times."""
        times = self.times
        return None if times is None else self.cached("latest", lambda: times.max(initial=-np.inf))

    @property
    def has_rows(self) -> bool:
        return self.by_user is not None

    def require_rows(self, *purpose: str) -> None:
        """Raise an error that says what needed the entries, if there are none."""
        if not self.has_rows:
            raise DataError(
                *purpose,
                " needs the training data, and this model has none: it was saved with ",
                Argument("with_ratings=False"),
                " or trained on a cluster",
            )

    def require(self, *purpose: str) -> Sparse:
        """`by_user`, or that error."""
        self.require_rows(*purpose)
        assert self.by_user is not None
        return self.by_user

    def of_users(self, users: Codes, *purpose: str) -> Entries:
        """An unknown user has an empty history."""
        return Entries(self.require(*purpose), self.times).take(users)

    def of_items(self, items: Codes, threads: int) -> Sparse:
        """The entries of some ascending items, each by ascending user."""
        return self.require("update").take_columns(items, self.size(ITEMS), threads)

    def check(self) -> None:
        counts = self.user_counts, self.item_counts
        if min(map(np.min, counts)) < 0 or max(map(np.max, counts)) >= 2**32:
            raise ValueError("a count is out of range")
        if (by_user := self.by_user) is not None:
            by_user.require_shape(*map(len, counts))
            if self.times is not None and self.times.shape != by_user.values.shape:
                raise ValueError("the times do not match the entries")
            actual = by_user.counts(), count(by_user.columns, len(self.item_counts))
            if not all(map(np.array_equal, actual, counts)):
                raise ValueError("the histories do not match their counts")

    def left_out(self, users: Codes) -> list[tuple[kernels.SparseArrays, Codes]]:
        """The users' own items, as a filter of lists takes them."""
        return [(self.require("a list"), users)]
