"""Who clicked, played or bought what, checked and encoded once."""

import copy
from typing import Self

import numpy as np

from latentia import kernels
from latentia.checks.arguments import one_of
from latentia.checks.limits import LEAST_WEIGHT
from latentia.checks.memory import within_memory
from latentia.data.feedback import Feedback
from latentia.data.kinds import (
    EventWeights,
    KindWeights,
    read_kinds,
    warn_of_kinds,
    weighted,
    with_stated,
)
from latentia.data.parsing.columns import Choice
from latentia.data.parsing.frames import Frame, Rows, frame_rows
from latentia.data.parsing.id_values import NO_IDS, absent
from latentia.data.parsing.matrices import Matrix, known_cells
from latentia.data.parsing.sequences import Values
from latentia.data.times import Times
from latentia.errors import Argument, DataError, RowError, warn
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Doubles

NO_INTEREST = (
    "the weights of every pair net out to zero or less, so there is nothing to learn from: check "
    "the signs of the weights, and that purchases come with their refunds"
)


class Events(Feedback):
    """Interactions as they came, with a row for each, however often a pair repeats.

    `to_arrow()`, `to_pandas()` and `to_polars()` give the columns `user`, `item` and `weight`, and
    `time` and `event`, the kind, if the rows have them. `weight` is the row's own, such as a
    quantity. If some kind has another weight than its default, `event_weight` has the kind's.
    """

    role, are_pairs = "weight", False

    def as_interactions(self, duplicates: str = "sum") -> "Interactions":
        result = object.__new__(Interactions)
        result._view(self, duplicates)
        return result


class Interactions(Feedback):
    """A log of events: rows of (user, item), each optionally with a weight, a time and a kind.

    It is never changed once made. `events` has the rows as they came. Its length, its other
    attributes and its tables show one row for each pair.

    Ids are integers or text. Rows without a user or an item, such as a guest's, are skipped with
    a warning, and so are rows that weigh zero. Negative weights, such as those of returns, net
    out. A pair whose sum is zero or less counts as seen, and affects no score.

    Args:
        users: The user id of each row.
        items: The item id of each row.
        weights: How much each row counts, such as plays or a quantity. By default 1.
        times: When each took place: numbers, dates or text.
        kinds: The kind of each row, such as "view" or "purchase". Its weight multiplies the row's,
            and a row that has no weight of its own then has 1.
        events: The weights of some kinds, such as `{"view": 1, "purchase": 5, "refund": -5}`.
            The usual names have defaults, and any other kind counts as a view, with a warning.
        duplicates: How to merge a repeated user-item pair: the "sum", the "latest" or the "mean"
            of its weights, with its latest time. "error" raises instead.

    Raises:
        DataError: The columns do not line up, leave no row, or hold a value that is no id or no
            number. The row is named.

    Example:
        >>> lt.Interactions(["ann", "bo", "ann"], ["Heat", "Up", "Heat"]).weights
        array([1., 2.])
    """

    role = "weight"
    repeat_rules = "sum", "latest", "mean", "error"
    no_ids = NO_IDS
    _rule: str = "sum"
    _events: Events | None = None
    """The unmerged events. None if they are the same rows as the pairs."""
    _pair_of_event: Codes
    _unfiltered: Events | None = None
    """The events with those whose kind weighs zero, if any does: a model may weigh it otherwise."""

    @within_memory
    def __init__(
        self,
        users: Values,
        items: Values,
        weights: Values | None = None,
        times: Values | Times | None = None,
        *,
        kinds: Values | None = None,
        events: EventWeights | None = None,
        duplicates: str = "sum",
    ) -> None:
        one_of("duplicates", duplicates, *self.repeat_rules)
        rows = self._checked(users, items, weights, times, kinds)
        if kinds is not None:
            rows.values[np.isnan(rows.values)] = 1
        lacking = {"weight other than zero": ~(keep := np.abs(rows.values) > 0)}
        tiny = (rows.values > -LEAST_WEIGHT) & (rows.values < LEAST_WEIGHT)
        rows.values[tiny] = np.sign(rows.values[tiny]) * LEAST_WEIGHT
        try:
            self._encode(rows, keep)
        except RowError:  # Only now is it worth looking for empty ids.
            lacking = {"user": absent(rows.users), "item": absent(rows.items)} | lacking
            self._encode(rows, keep := ~np.any(list(lacking.values()), axis=0))
        skipped, counts = np.zeros(len(keep), np.bool_), {}
        for what, marked in lacking.items():
            if count := np.count_nonzero(marked & ~skipped):
                counts[what], skipped = count, skipped | marked
        if not len(self):
            cause = f": every row has no {' or no '.join(counts)}" if counts else ""
            raise DataError(f"there are no interactions{cause}")
        for what, count in counts.items():
            warn(f"skipped {count:,} of {len(keep):,} rows, which have no {what}")
        self._warn_of_guests()
        log = Events.from_sides(self.user_side, self.item_side, self._values, self._times)
        log.kinds = read_kinds(rows.kinds, events, keep)
        if log.kinds is not None:
            if not log.kinds.factors().any():
                problem = "there are no interactions: every row has a kind that weighs 0, such as "
                first = next(iter(log.kinds.in_use()))
                raise DataError(problem, f"{first!r}: give it a weight with ", Argument("events="))
            warn_of_kinds(log.kinds.in_use(), log.kinds.given)
        self._view(log, duplicates, keep)

    def _view(self, events: Events, rule: str, kept: Array | None = None) -> None:
        """Initialize by merging events into pairs. `kept` marks them among the caller's rows."""
        if events.kinds is not None and not (factors := events.kinds.factors()).all():
            self._unfiltered, events = events, events.take(np.flatnonzero(factors))
            if kept is not None:
                kept[kept] = factors != 0
        kinds = events.kinds
        weights = weighted(events._values, kinds.codes, kinds.weights) if kinds else events._values
        rows = self.from_sides(events.user_side, events.item_side, weights, events._times)
        pairs, numbers = rows._merged(rule, kept)
        if numbers is not None and rule != "latest" and weights.min() < 0:
            totals, sizes = np.bincount(numbers, weights), np.bincount(numbers, np.abs(weights))
            pairs._values[np.abs(totals) <= kernels.ROUNDING * sizes] = 0
        vars(self).update(vars(pairs), _rule=rule, are_pairs=bool(pairs._values.min() > 0))
        self._columns = events._columns
        if numbers is not None or kinds is not None:
            self._events = events
            self._pair_of_event = (
                np.arange(len(events), dtype=np.uint32) if numbers is None else numbers
            )

    @classmethod
    def from_rows(cls, rows: Rows, duplicates: str, events: EventWeights | None) -> Self:
        """From the columns that a reader has picked.

        Args:
            rows: Their data, and which they are.
            duplicates, events: As for `Interactions`.

        Returns:
            Interactions that know their `columns`.
        """
        events = with_stated(rows.kinds, rows.weights, events)
        made = cls(*rows[:4], kinds=rows.kinds, events=events, duplicates=duplicates)
        if rows.columns is not None:
            made._columns = rows.columns.names
            rows.columns.warn_of_opinions()
        return made

    @classmethod
    def from_frame(
        cls,
        frame: Frame,
        *,
        user: Choice = None,
        item: Choice = None,
        weight: Choice = None,
        time: Choice = None,
        event: Choice = None,
        events: EventWeights | None = None,
        missing: float | None = None,
        duplicates: str = "sum",
    ) -> Self:
        """From a table with a row for each interaction.

        Args:
            frame: A pandas, Polars or Arrow table, or a dict of columns.
            user, item, weight, time, event: A column's name, or its position from 0. By default
                they are found by their names and values. `event` has the kinds of events. False
                for one of the last three ignores that column.
            events: The weights of some kinds, as for `Interactions`.
            missing: A number that stands for no weight.
            duplicates: "sum", "latest", "mean" or "error", as for `Interactions`.

        Returns:
            The interactions, with one row for each pair.

        Raises:
            DataError: A column is not found or is ambiguous, or a row cannot be used.
        """
        rows = frame_rows(frame, user=user, item=item, weight=weight, time=time, event=event)
        return cls.from_rows(rows.with_gaps(missing), duplicates, events)

    @classmethod
    @within_memory
    def from_matrix(cls, matrix: Matrix, missing: float | None = None) -> Self:
        """From a users x items matrix. Its labels, or else its positions, become the ids.

        Args:
            matrix: A dense, masked or SciPy sparse matrix, a pivoted frame, or
                `{user: {item: weight}}`. Zero, NaN and a masked cell are no interaction.
            missing: Another value that is no interaction.

        Returns:
            An interaction for each other cell, with that weight. A negative one is a dislike.

        Raises:
            DataError: It is no matrix, or a cell is no number.
        """
        return cls(*known_cells(matrix, missing, cls.role)[:3])

    @property
    def weights(self) -> Doubles:
        """The net weight of each pair. It is `values` by another name."""
        return self.values

    @property
    def weighted(self) -> bool:
        """Whether any weight differs from 1."""
        return bool((self._values != 1).any())

    @property
    def events(self) -> Events:
        """The original rows, as a table with `to_arrow()`, `to_pandas()` and `to_polars()`."""
        if self._events is None:
            events = Events.from_sides(self.user_side, self.item_side, self._values, self._times)
        else:
            events = copy.copy(self._events)
        events._columns = self._columns
        return events

    @property
    def log(self) -> Feedback:
        """The rows that a model takes as its events. Unless repeats add up, those are the pairs."""
        return self._events if self._events is not None and self._rule == "sum" else self

    def log_under(self, known: KindWeights) -> Feedback | None:
        events = self._unfiltered or self._events
        if events is None or events.kinds is None:
            return self.log
        if (kinds := events.kinds.under(known)).weights == events.kinds.weights:
            return self.log
        (events := copy.copy(events)).kinds = kinds
        return events.as_interactions(self._rule).log if kinds.factors().any() else None

    @within_memory
    def take(self, rows: Array) -> Self:
        """Some of the pairs.

        Args:
            rows: Their distinct numbers, from 0.

        Returns:
            Those pairs in that order, with all their events.
        """
        part = super().take(rows)
        part._unfiltered = None
        if self._events is not None:
            numbers = np.full(len(self), UNKNOWN, np.uint32)
            numbers[rows] = np.arange(len(part))
            kept = np.flatnonzero((numbers := numbers.take(self._pair_of_event)) != UNKNOWN)
            part._events, part._pair_of_event = self._events.take(kept), numbers[kept]
        return part

    def take_events(self, rows: Array) -> "Interactions":
        """Some of the events.

        Args:
            rows: Their distinct numbers in `events`, from 0.

        Returns:
            The interactions that those alone make.
        """
        return self.events.take(rows).as_interactions(self._rule)
