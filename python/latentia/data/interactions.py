"""Who clicked, played or bought what, checked and encoded once."""

from typing import Self

import numpy as np

from latentia.checks.arguments import one_of
from latentia.checks.memory import within_memory
from latentia.data.feedback import Feedback
from latentia.data.ids import encode
from latentia.data.kinds import Kinds, weighted
from latentia.data.parsing.columns import Choice
from latentia.data.parsing.frames import Frame, frame_rows
from latentia.data.parsing.id_values import absent
from latentia.data.parsing.matrices import Matrix, known_cells
from latentia.data.parsing.sequences import Values, aligned_columns
from latentia.data.times import Times
from latentia.errors import DataError, RowError, warn
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Doubles


class Events(Feedback):
    """Interactions as they came, with a row for each, however often a pair repeats.

    `to_arrow()`, `to_pandas()` and `to_polars()` give the columns `user`, `item` and `weight`, and
    `time` and `event`, the kind, if the rows have them.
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
    a warning, and so are rows without a weight above zero, such as returns.

    Args:
        users: The user id of each row.
        items: The item id of each row.
        weights: How much each row counts, such as plays or a quantity. By default 1.
        times: When each took place: numbers, dates or text.
        kinds: The kind of each row, such as "view" or "purchase".
        duplicates: What a repeated pair means. It becomes one row with the latest time, whose
            weight is the "sum", the "latest" or the "mean"; "error" refuses it.

    Raises:
        DataError: The columns do not line up, leave no row, or hold a value that is no id or no
            number. The row is named.

    Example:
        >>> lt.Interactions(["ann", "bo", "ann"], ["Heat", "Up", "Heat"]).weights
        array([1., 2.])
    """

    role = "weight"
    repeat_rules = "sum", "latest", "mean", "error"
    _rule: str = "sum"
    _events: Events | None = None
    """None if they are the same rows as the pairs."""
    _pair_of_event: Codes

    @within_memory
    def __init__(
        self,
        users: Values,
        items: Values,
        weights: Values | None = None,
        times: Values | Times | None = None,
        *,
        kinds: Values | None = None,
        duplicates: str = "sum",
    ) -> None:
        one_of("duplicates", duplicates, *self.repeat_rules)
        rows = self._checked(users, items, weights, times)
        lacking = {"weight above zero": ~(rows.values > 0)}
        try:
            self._encode(rows, keep := ~lacking["weight above zero"])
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
        events = Events.from_sides(self.user_side, self.item_side, self._values, self._times)
        if kinds is not None:
            names, codes = encode(
                aligned_columns({"users": rows.users, "kinds": kinds})[1], "kind", keep
            )
            events.kinds = Kinds(codes + 1, tuple((str(name), 1.0) for name in names.labels))
        self._view(events, duplicates, keep)

    def _view(self, events: Events, rule: str, kept: Array | None = None) -> None:
        """Become the pairs of some events."""
        weights = weighted(events._values, *events.kinds or (None, ()))
        rows = self.from_sides(events.user_side, events.item_side, weights, events._times)
        pairs, numbers = rows._merged(rule, kept)
        vars(self).update(vars(pairs), _rule=rule, are_pairs=bool(pairs._values.min() > 0))
        if numbers is not None or events.kinds is not None:
            self._events = events
            self._pair_of_event = (
                np.arange(len(events), dtype=np.uint32) if numbers is None else numbers
            )

    @classmethod
    def from_frame(
        cls,
        frame: Frame,
        *,
        user: Choice = None,
        item: Choice = None,
        weight: Choice = None,
        time: Choice = None,
        missing: float | None = None,
        duplicates: str = "sum",
    ) -> Self:
        """From a table with a row for each interaction.

        Args:
            frame: A pandas, Polars or Arrow table, or a dict of columns.
            user, item, weight, time: A column's name, or its position from 0. By default the
                usual names are matched. `weight=False` and `time=False` ignore those columns.
            missing: A number that stands for no weight. Such rows are skipped.
            duplicates: "sum", "latest", "mean" or "error", as for `Interactions`.

        Returns:
            The interactions, with one row for each pair.

        Raises:
            DataError: A column is not found or is in doubt, or a row cannot be used.
        """
        rows = frame_rows(frame, user=user, item=item, weight=weight, time=time)
        return cls(*rows.with_gaps(missing, cls.role), duplicates=duplicates)

    @classmethod
    @within_memory
    def from_matrix(cls, matrix: Matrix, missing: float | None = None) -> Self:
        """From a users x items matrix. Its labels, or else its positions, become the ids.

        Args:
            matrix: A dense, masked or SciPy sparse matrix, a pivoted frame, or
                `{user: {item: weight}}`. Zero, NaN and a masked cell are no interaction.
            missing: Another value that is no interaction.

        Returns:
            An interaction for each cell above zero, with that weight.

        Raises:
            DataError: It is no matrix, or a cell is no number.
        """
        return cls(*known_cells(matrix, missing, cls.role))

    @property
    def weights(self) -> Doubles:
        """The weight of each row. It is `values` by another name."""
        return self.values

    @property
    def weighted(self) -> bool:
        """Whether any weight differs from 1."""
        return bool((self._values != 1).any())

    @property
    def events(self) -> Events:
        """The rows as they came, as a table with `to_pandas()` and its kin."""
        if self._events is None:
            return Events.from_sides(self.user_side, self.item_side, self._values, self._times)
        return self._events

    @property
    def log(self) -> Feedback:
        """The rows that a model takes as its events. Unless repeats add up, those are the pairs."""
        return self._events if self._events is not None and self._rule == "sum" else self

    @within_memory
    def take(self, rows: Array) -> Self:
        """Some of the pairs.

        Args:
            rows: Their distinct numbers, from 0.

        Returns:
            Those pairs in that order, with all their events.
        """
        part = super().take(rows)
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
