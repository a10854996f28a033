"""What ratings and interactions share: rows of a user, an item, a value and maybe a time."""

import copy
from typing import ClassVar, NamedTuple, Self

import numpy as np

from latentia import kernels
from latentia.checks.limits import MAX_RATINGS
from latentia.checks.memory import within_memory
from latentia.data.ids import Ids, encode
from latentia.data.kinds import Kinds, KindWeights
from latentia.data.parsing.frames import Rows
from latentia.data.parsing.id_values import UNSET
from latentia.data.parsing.numbers import rating_values
from latentia.data.parsing.sequences import Values, aligned_columns
from latentia.data.sparse import Sparse, count
from latentia.data.table import SHOWN, Table
from latentia.data.times import Times
from latentia.errors import Argument, DataError, RowError, warn
from latentia.kernels.arrays import Array, Codes, Counts, Doubles, read_only

_FEWEST_GUEST_ROWS, _GUEST_RATIO = 10, 5
"""To warn of a user with most rows: their fewest rows, and least multiple of the others' mean."""


def warn_of_guests(users: Ids, counts: Counts) -> None:
    """Point out one user who has most of the rows, as all guests do that share an id."""
    most, total, others = int(counts.max()), int(counts.sum()), len(users) - 1
    stands_out = others > 1 and most * others >= _GUEST_RATIO * (total - most)
    if stands_out and 2 * most > total and most >= _FEWEST_GUEST_ROWS:
        warn(
            f"user {users.labels.item(counts.argmax())!r} has {most:,} of the {total:,} rows: if "
            "that id stands for guests, remove their rows or give each guest an id"
        )


def described(columns: dict[str, str | int]) -> str:
    """The columns of the roles, as in "user='customer', item=1"."""
    return ", ".join(f"{role}={name!r}" for role, name in columns.items())


class Side(NamedTuple):
    """The user column or the item column."""

    ids: Ids
    codes: Codes

    @property
    def labels(self) -> Array:
        """The id of each row."""
        return self.ids.labels[self.codes]

    def codes_in(self, ids: Ids) -> Codes:
        """For each row, the code that its id has among others, or UNKNOWN."""
        return ids.translate(self.ids)[self.codes]

    def take(self, rows: Array) -> "Side":
        """Some rows, without the ids that none of them has."""
        codes = self.codes[rows]
        used = count(codes, len(self.ids)) > 0
        if used.all():
            return Side(self.ids, codes)
        renumbered = (np.cumsum(used) - 1).astype(np.uint32)
        return Side(Ids(self.ids.labels[used], self.ids.kind), renumbered[codes])


class Feedback(Table):
    """The base of `Ratings` and `Interactions`. Never changed once made.

    `to_arrow()`, `to_pandas()` and `to_polars()` give the columns `user`, `item`, `rating` or
    `weight` (ratings with weights have both), and `time` if there are times.
    """

    role: ClassVar[str]
    """What a value is: "rating" or "weight"."""
    repeat_rules: ClassVar[tuple[str, ...]]
    """What `duplicates` may be. The first is the default."""
    no_ids: ClassVar[frozenset[str]] = UNSET
    """Text that stands for a missing id."""
    user_side: Side
    item_side: Side
    _values: Doubles
    _times: Times | None
    kinds: Kinds | None = None
    """The kind of each row, if the rows are events that have kinds."""
    rating_weights: Doubles | None = None
    """The weight of each row, all above zero, if the rows are ratings that have weights."""
    are_pairs: bool = True
    """Whether the rows are sure to repeat no pair, and to have no weight of zero or less."""
    _columns: dict[str, str | int] | None = None

    @classmethod
    def from_sides(cls, users: Side, items: Side, values: Doubles, times: Times | None) -> Self:
        """From rows that are encoded already. Nothing is checked.

        Args:
            users, items: The distinct ids, and each row's code among them.
            values: The rating or the weight of each row.
            times: The time of each row, if there are times.

        Returns:
            Data that shares these arrays.
        """
        made = object.__new__(cls)
        made.user_side, made.item_side, made._values, made._times = users, items, values, times
        return made

    def _checked(
        self,
        users: Values,
        items: Values,
        values: Values | None,
        times: Values | Times | None,
        kinds: Values | None = None,
        weights: Values | None = None,
    ) -> Rows:
        """The arguments as columns of one length, with the values as numbers, by default ones."""
        given = {"users": users, "items": items, f"{self.role}s": values, "times": times}
        last = {"kinds": kinds} if weights is None else {"weights": weights}
        who, what, numbers, when, other = aligned_columns(given | last, Times)
        if len(who) > MAX_RATINGS:
            raise DataError(f"{len(who):,} rows are more than the limit of {MAX_RATINGS:,}")
        numbers = np.ones(len(who)) if numbers is None else rating_values(numbers, role=self.role)
        when = when if isinstance(when, Times | None) else Times(when)
        return Rows(who, what, numbers, when, **dict.fromkeys(last, other))

    def _encode(self, rows: Rows, keep: Array) -> None:
        """Hold the rows that `keep` selects."""
        some = None if keep.all() else keep
        self.user_side = Side(*encode(rows.users, "user", some))
        self.item_side = Side(*encode(rows.items, "item", some))
        for ids, codes in self.user_side, self.item_side:
            if not ids.integral and (gaps := self.no_ids.intersection(ids.labels.tolist())):
                row = np.flatnonzero(keep)[np.argmax(codes == ids.find_one(gap := min(gaps)))]
                raise RowError(int(row), f"the {ids.kind} id is {gap!r}, which stands for none")
        self._values, self._times = rows.values, rows.times
        if some is not None:
            self._values = rows.values[keep]
            self._times = None if rows.times is None else rows.times.take(np.flatnonzero(keep))

    def _warn_of_guests(self) -> None:
        if len(self) >= _FEWEST_GUEST_ROWS:
            warn_of_guests(self.user_side.ids, count(self.user_side.codes, self.n_users))

    def _merged(self, rule: str, kept: Array | None = None) -> tuple[Self, Codes | None]:
        """One row per pair, with its value by `rule`, and the index of each original row's pair.

        If no pair repeats, it gives itself and None. `kept` marks these rows among the caller's,
        for the row number in an error.
        """
        users, items, threads = self.user_side.codes, self.item_side.codes, kernels.all_threads()
        # Row numbers travel through the sort as the bits of the values.
        rows = np.arange(len(self), dtype=np.uint32)
        by_user = Sparse.group(users, items, rows.view(np.float32), self.n_users, threads)
        if not by_user.repeated(self.n_items).any():
            return self, None
        order, latest = by_user.values.view(np.uint32), np.empty_like(rows)
        timed = (-rows.astype(np.float64), False) if rule == "error" else self.sortable_times()
        times = None if timed is None else timed[0].take(order)
        latest[order] = order.take(kernels.latest_of_pairs(by_user, times, None, threads))
        if rule == "error":  # Time ran backwards, so `latest` has the first row of each pair.
            row = np.flatnonzero(latest != rows)[:1]
            user, item = self.users[row].tolist()[0], self.items[row].tolist()[0]
            verb = "rated" if self.role == "rating" else "has"
            raise RowError(
                int((row if kept is None else np.flatnonzero(kept)[row])[0]),
                f"user {user!r} {verb} item {item!r} more than once: pass ",
                *(Argument("duplicates='latest'"), " or ", Argument("duplicates='mean'")),
                " to merge repeated pairs",
            )
        result = Feedback.take(self, np.flatnonzero(is_latest := latest == rows))
        pairs: Codes = (np.cumsum(is_latest, dtype=np.uint32) - np.uint32(1)).take(latest)
        if rule != "latest" and (weights := self.rating_weights) is not None:
            sums = np.bincount(pairs, weights)
            result._values = np.bincount(pairs, weights * self._values) / sums
            result.rating_weights = sums / np.bincount(pairs)
        elif rule != "latest":
            totals: Array = np.bincount(pairs, self._values)
            result._values = totals if rule == "sum" else totals / np.bincount(pairs)
        elif self._times is not None:
            # Only the choice among different values cannot do without readable times.
            in_doubt = np.bincount(pairs, self._values != self._values[latest]) > 0
            self._times.take(np.flatnonzero(in_doubt[pairs])).values()
        return result, pairs

    @within_memory
    def take(self, rows: Array) -> Self:
        """Some of the rows.

        Args:
            rows: Their distinct numbers, from 0.

        Returns:
            Those rows in that order, without the ids that none of them has.
        """
        part = copy.copy(self)
        part.user_side, part.item_side = self.user_side.take(rows), self.item_side.take(rows)
        part._values = self._values[rows]
        part._times = None if self._times is None else self._times.take(rows)
        part.kinds = self.kinds and self.kinds._replace(codes=self.kinds.codes[rows])
        part.rating_weights = None if self.rating_weights is None else self.rating_weights[rows]
        return part

    @property
    def log(self) -> "Feedback":
        """The rows that a model takes as its events."""
        return self

    def log_under(self, known: KindWeights) -> "Feedback | None":
        """`log`, with a model's weights for the kinds of events. None if all rows then weigh 0."""
        return self.log

    @property
    def columns(self) -> dict[str, str | int]:
        """The name or the position of the source's column for each role that has one.

        The roles are "user", "item", "rating" or "weight", "time" and "event". It is empty for data
        that came from separate columns or from a matrix.
        """
        return dict(self._columns or {})

    def without_times(self) -> Self:
        untimed = copy.copy(self)
        untimed._times = None
        return untimed

    def sortable_times(self) -> tuple[Doubles, bool] | None:
        """The times as numbers to sort by. A faulty time is never an error here.

        Returns:
            None without times. Else a float for each row, and whether the times are dates. Dates
            are Unix seconds, and a time that is missing, unreadable or ambiguous is minus infinity.
        """
        return None if self._times is None else self._times.sortable()

    def arrays(self) -> dict[str, Array]:
        columns = {"user": self.users, "item": self.items, self.role: self.values}
        if self.rating_weights is not None:
            columns["weight"] = read_only(self.rating_weights)
        if self._times is not None:
            columns["time"] = self._times.exported()
        if self.kinds is not None:
            names = np.array(["", *(name for name, _ in self.kinds.weights)], object)
            columns["event"] = names.take(self.kinds.codes)
            if not self.kinds.are_default():
                columns["event_weight"] = self.kinds.factors()
        return columns

    def __len__(self) -> int:
        return len(self._values)

    def _first_rows(self) -> tuple[dict[str, Array], int]:
        return Feedback.take(self, np.arange(min(len(self), SHOWN // 2))).arrays(), len(self)

    def _caption(self) -> str:
        sizes = f"{len(self):,} by {self.n_users:,} users of {self.n_items:,} items"
        source = f", from {described(self._columns)}" if self._columns else ""
        return f"{type(self).__name__}: {sizes}{source}"

    def __repr__(self) -> str:
        return f"<{self._caption()}>"

    @property
    def n_users(self) -> int:
        """The number of distinct users."""
        return len(self.user_side.ids)

    @property
    def n_items(self) -> int:
        """The number of distinct items."""
        return len(self.item_side.ids)

    @property
    def users(self) -> Array:
        """The user id of each row."""
        return self.user_side.labels

    @property
    def items(self) -> Array:
        """The item id of each row."""
        return self.item_side.labels

    @property
    def values(self) -> Doubles:
        """The rating or the weight of each row."""
        if self._values.flags.writeable:
            self._values = read_only(self._values)
        return self._values

    @property
    def times(self) -> Array | None:
        """The time of each row, as numbers or `datetime64`, or None without times.

        Raises:
            DataError: A time is missing, unreadable or ambiguous.
        """
        return None if self._times is None else read_only(self._times.values())
