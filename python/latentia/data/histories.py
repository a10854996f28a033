"""The events that a fitted model keeps, by user, and the view of them as pairs."""

from dataclasses import dataclass, replace

import numpy as np

from latentia import kernels
from latentia.data.clock import Clock
from latentia.data.entries import Entries, Pairs
from latentia.data.feedback import Feedback
from latentia.data.immutable import Immutable
from latentia.data.kinds import KindWeights, weighted
from latentia.data.patched import Patched, find
from latentia.data.sparse import Sparse, count
from latentia.data.weights import scaled_weights, unit_of
from latentia.errors import Argument, DataError
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Counts, Doubles, Floats

USERS, ITEMS = 0, 1
"""The two sides. The one opposite `side` is `1 - side`."""


@dataclass(frozen=True, eq=False)
class Histories(Immutable):
    """Events and counts. After a small update, whole arrays cost a copy, and lookups do not."""

    patched_counts: tuple[Patched[Array], ...]
    """The number of pairs of each user and of each item. It may be zero."""
    log: Patched[Entries] | None = None
    """Each user's events in the order that they came. A rating that was replaced is gone. None if
    the model was saved or trained without its data."""
    are_ratings: bool = False
    """Whether the events without a kind are ratings."""
    are_dates: bool = False
    """Whether the times were dates, which are kept as Unix seconds."""
    kind_weights: KindWeights = ()
    features: tuple[Sparse | None, Sparse | None] = None, None
    """Of the users and of the items. A row past the end has none."""
    weight_unit: float | None = None
    """The weight of a rating that counts as 1. It is set by a fit on ratings that have weights."""

    @classmethod
    def of_counts(cls, users: Counts, items: Counts) -> "Histories":
        return cls((Patched.of(users), Patched.of(items)))

    @classmethod
    def of(cls, data: Feedback, values: Doubles, threads: int) -> "Histories":
        """`data` has a row for each event, and `values` stands in for its own."""
        users, items, kinds = data.user_side.codes, data.item_side.codes, data.kinds
        times, are_dates = data.sortable_times() or (None, False)
        weights = data.rating_weights
        if times is None and kinds is None and weights is None:
            events = Entries(Sparse.group(users, items, values, data.n_users, threads))
        else:
            starts, order = kernels.order_by_key(users, data.n_users, threads)
            rows = Sparse(starts, items, values.astype(np.float32))
            events = Entries(rows, times, kinds and kinds.codes, weights)
            events = events.reordered(starts, order, threads)
        empty = cls((), None, data.role == "rating", are_dates, kinds.weights if kinds else ())
        empty = empty if weights is None else replace(empty, weight_unit=unit_of(weights))
        return empty.with_events(events, data.n_items, threads, data.are_pairs)

    def with_events(
        self, events: Entries, items: int, threads: int = 1, are_pairs: bool = False
    ) -> "Histories":
        """Histories of other events, over `items` items. `are_pairs` skips the repeat search."""
        pairs, merged, _ = Pairs(events) if are_pairs else self.pairs_of(events, threads)
        counts = Patched.of(pairs.rows.counts()), Patched.of(count(pairs.rows.columns, items))
        result = replace(self, patched_counts=counts, log=(log := Patched.of(events)))
        return result.knowing(pairs=log if merged is None else Patched.of(pairs))

    def pairs_of(self, events: Entries, threads: int) -> Pairs:
        """As `Entries.pairs`."""
        weights = weighted(events.rows.values, events.kinds, self.kind_weights)
        return events.pairs(weights, self.are_ratings, threads)

    @property
    def patched_pairs(self) -> Patched[Entries]:
        """What scorers read. Where no pair repeats, it is the log itself."""

        def make() -> Patched[Entries]:
            pairs, merged, _ = self.pairs_of((log := self.require("this")).whole, 1)
            return log if merged is None else Patched.of(pairs)

        return self.cached("pairs", make)

    @property
    def are_pairs(self) -> bool:
        """Whether each event is a distinct pair, so that the log and the pairs are one object."""
        return self.patched_pairs is self.log

    @property
    def pairs(self) -> Entries:
        return self.patched_pairs.whole

    @property
    def user_counts(self) -> Counts:
        return self.patched_counts[USERS].whole

    @property
    def item_counts(self) -> Counts:
        return self.patched_counts[ITEMS].whole

    def counts(self, side: int) -> Counts:
        return self.patched_counts[side].whole

    def scaled(self, entries: Entries) -> Entries:
        """The entries with their weights, if any, scaled as trainers and solvers take them."""
        if entries.weights is None:
            return entries
        return entries._replace(weights=scaled_weights(entries.weights, self.weight_unit or 1))

    @property
    def weights(self) -> Floats | None:
        """The scaled weight of each pair. None if they are all 1."""

        def make() -> Floats | None:
            weights = self.scaled(self.pairs).weights
            return None if weights is None or (weights == 1).all() else weights

        has_weights = self.log is not None and self.log.base.weights is not None
        return self.cached("weights", make) if has_weights else None

    def weight_sums(self, side: int) -> Array:
        """The sum of `weights` of each user or item, which without any is its count."""
        if (weights := self.weights) is None:
            return self.counts(side)

        def make() -> Array:
            rows = self.pairs.rows
            return np.bincount(rows.columns if side else rows.rows(), weights, self.size(side))

        return self.cached(("weight sums", side), make)

    def size(self, side: int) -> int:
        """The number of users or of items."""
        return len(self.patched_counts[side])

    @property
    def total(self) -> int:
        """The number of pairs, which the items' counts add up to."""
        return self.cached("total", lambda: int(self.user_counts.sum()))

    @property
    def has_rows(self) -> bool:
        return self.log is not None

    @property
    def has_times(self) -> bool:
        return self.log is not None and self.log.base.times is not None

    @property
    def has_unrated(self) -> bool:
        """Whether there are interactions among ratings."""
        return self.are_ratings and self.log is not None and self.log.base.kinds is not None

    @property
    def clock(self) -> Clock:
        def make() -> Clock:
            times = self.require("this").whole.times
            return Clock.of(np.empty(0) if times is None else times)

        return self.cached("clock", make)

    def require(self, *purpose: str) -> Patched[Entries]:
        """The log, or else an error that says what needed it."""
        if self.log is None:
            raise DataError(
                *purpose,
                " needs the training data, and this model has none: it was saved with ",
                Argument("with_ratings=False"),
                " or trained on a cluster",
            )
        return self.log

    def by_user(self, *purpose: str) -> Sparse:
        """All pairs by user. Without the log, it raises the error of `require`."""
        self.require(*purpose)
        return self.pairs.rows

    def of_users(self, users: Codes, *purpose: str) -> Entries:
        """The pairs of some users. An unknown one has none."""
        self.require(*purpose)
        return self.patched_pairs.take(users)

    def of_items(self, items: Codes, threads: int) -> Entries:
        """The pairs of some ascending items, each by ascending user, without their times."""
        pairs, width = self.patched_pairs, self.size(ITEMS)
        if not len(pairs.rows):
            return pairs.base.by_column(lambda rows: rows.take_columns(items, width, threads))
        old = pairs.shared.cached(
            "by item", lambda: pairs.base.by_column(lambda rows: rows.transposed(width, threads))
        ).take(items)
        old, patch = old.where(~find(pairs.rows, old.rows.columns)[1]), pairs.values.rows
        at = np.flatnonzero(np.isin(patch.columns, items, kind="sort" if len(items) < 9 else None))
        new = pairs.values._replace(times=None).at(patch.starts, at, pairs.rows[patch.rows_at(at)])
        both = old.followed_by(items.searchsorted(patch.columns[at]).astype(np.uint32), new, 1)[0]
        keys = (both.rows.rows().astype(np.int64) << 32) + both.rows.columns
        return both.at(both.rows.starts, np.argsort(keys, kind="stable"))

    def left_out(self, users: Codes) -> list[tuple[kernels.SparseArrays, Codes]]:
        """The items that the users have events of, as a filter of lists takes them."""
        log = self.require("a list")
        if not len(log.rows):
            return [(log.base.rows, users)]
        places, found = find(log.rows, users)
        rows = np.where(found, places, UNKNOWN).astype(np.uint32)
        return [(log.base.rows, users), (log.values.rows, rows)]

    def without_rows(self) -> "Histories":
        """The histories without users' events or features. Only the counts of users remain."""
        features = None, self.features[ITEMS]
        return Histories(self.patched_counts, features=features, weight_unit=self.weight_unit)

    def of_newcomer(self, events: Entries, threads: int) -> "Histories":
        """With the same items and their counts, and other users, who have these events."""
        features, log = (None, self.features[ITEMS]), Patched.of(events)
        pairs, merged, _ = self.pairs_of(events, threads)
        counts = Patched.of(pairs.rows.counts()), self.patched_counts[ITEMS]
        notation = self.are_ratings, False, self.kind_weights, features, self.weight_unit
        alone = Histories(counts, log, *notation)
        return alone.knowing(pairs=log if merged is None else Patched.of(pairs), total=self.total)

    def rated(self) -> "Histories":
        """Without the interactions among ratings."""
        return self.with_events(self.require("this").whole.rated(), self.size(ITEMS))

    def selected(self, users: Codes, items: Codes, threads: int) -> "Histories":
        """The histories of some users and items, renumbered."""
        of_users, of_items = self.features
        features = of_users and of_users.take(users), of_items and of_items.take(items)
        if self.log is None:
            part = Histories.of_counts(self.user_counts[users], self.item_counts[items])
            return replace(part, features=features, weight_unit=self.weight_unit)
        rows, positions = self.log.whole.rows.selected(users, items)
        events = self.log.whole.at(rows.starts, positions, rows.columns)
        return replace(self, features=features).with_events(
            events, len(items), threads, self.are_pairs
        )

    def with_features(self, side: int, rows: Codes, matrix: Sparse) -> "Histories":
        """Set the features of some distinct users or items, which may be new."""
        counts, features = list(self.patched_counts), list(self.features)
        counts[side] = Patched.of(counts[side].grown(int(rows.max()) + 1).whole)
        old = features[side] or matrix.take(rows[:0])
        sources = np.full(len(counts[side]), UNKNOWN, np.uint32)
        sources[: old.size], sources[rows] = np.arange(old.size), old.size + np.arange(len(rows))
        features[side] = Sparse.stacked([old, matrix]).take(sources)
        result = replace(self, patched_counts=tuple(counts), features=(features[0], features[1]))
        if self.log is None:
            return result
        log = self.log.grown(len(counts[USERS]))
        pairs = log if self.are_pairs else self.patched_pairs.grown(len(counts[USERS]))
        return replace(result, log=log).knowing(pairs=pairs)

    def are_described(self, side: int, rows: Codes) -> Array:
        """Which of some users or items have features."""
        if (features := self.features[side]) is None:
            return np.zeros(len(rows), np.bool_)
        ends = features.starts.take(rows.astype(np.int64) + 1, mode="clip")
        return np.asarray(ends > features.starts.take(rows, mode="clip"))

    def check(self) -> None:
        counts = self.user_counts, self.item_counts
        if min(map(np.min, counts)) < 0 or max(map(np.max, counts)) >= 2**32:
            raise ValueError("a count is out of range")
        if self.log is not None:
            rows, others = self.log.whole.rows, self.log.whole[1:]
            rows.require_shape(*map(len, counts))
            if any(each is not None and len(each) != len(rows.values) for each in others):
                raise ValueError("the times, the kinds or the weights do not match the events")
            actual = self.pairs.rows.counts(), count(self.pairs.rows.columns, self.size(ITEMS))
            if not all(map(np.array_equal, actual, counts)):
                raise ValueError("the histories do not match their counts")
