"""Who rated what, checked and encoded once."""

from typing import Self

import numpy as np

from latentia.checks.arguments import one_of
from latentia.checks.memory import within_memory
from latentia.data.feedback import Feedback
from latentia.data.parsing.columns import Choice
from latentia.data.parsing.frames import Frame, Rows, frame_rows
from latentia.data.parsing.matrices import Matrix, known_cells
from latentia.data.parsing.sequences import Values
from latentia.data.times import Times
from latentia.data.weights import checked_weights
from latentia.errors import Argument, DataError, warn
from latentia.kernels.arrays import Doubles, read_only


class Ratings(Feedback):
    """Rows of (user, item, rating), and optionally a time and a weight. Never changed once made.

    Ids are integers or text. Rows whose rating is NaN or None are skipped, with a warning.

    Args:
        users: The user id of each row.
        items: The item id of each row.
        values: The rating of each row.
        times: When each was given: numbers, dates or text.
        weights: How much each counts: it multiplies the rating's squared error. Only their ratios
            matter, and a row with the weight 0 is skipped.
        duplicates: How to merge ratings of the same pair. "latest" keeps the last by time, or else
            by row. "mean" takes their weighted mean, and "error" raises.

    Raises:
        DataError: The columns do not line up, hold no rating, or hold a value that is no id, no
            rating or no weight. The row is named.

    Example:
        >>> lt.Ratings(["ann", "ann", "bo"], ["Heat", "Up", "Up"], [5, 3, 4])
        <Ratings: 3 by 2 users of 2 items>
    """

    role = "rating"
    repeat_rules = "latest", "mean", "error"

    @within_memory
    def __init__(
        self,
        users: Values,
        items: Values,
        values: Values,
        times: Values | Times | None = None,
        *,
        weights: Values | None = None,
        duplicates: str = "latest",
    ) -> None:
        one_of("duplicates", duplicates, *self.repeat_rules)
        if values is None:
            raise DataError("there are no ", Argument("values"), ": see Interactions")
        rows = self._checked(users, items, values, times, weights=weights)
        rated = ~np.isnan(rows.values)
        if not rated.any():
            raise DataError("there are no ratings" + (": every one is empty" if len(rated) else ""))
        gaps = len(rated) - np.count_nonzero(rated)
        if weights is not None:
            numbers = checked_weights(rows.weights, rated)
            if not (rated := numbers > 0).any():
                raise DataError("there are no ratings: every weight is 0")
            self.rating_weights = numbers[rated]
        self._encode(rows, rated)
        if gaps:
            warn(f"skipped {gaps:,} of {len(rated):,} rows, which have no rating")
        self._warn_of_guests()
        merged = self._merged(duplicates, rated)[0]
        if repeats := len(self) - len(merged):
            warn(f"merged {repeats:,} repeated ratings of a pair, keeping the {duplicates} of each")
            vars(self).update(vars(merged))

    @property
    def weights(self) -> Doubles | None:
        """The weight of each rating, or None without weights."""
        return None if self.rating_weights is None else read_only(self.rating_weights)

    def with_weights(self, weights: Values) -> Self:
        """The same ratings with other weights.

        Args:
            weights: One for each row, as for `Ratings`.

        Returns:
            The rows whose weight is above 0.
        """
        made = type(self)(self.users, self.items, self.values, self._times, weights=weights)
        made._columns = self._columns
        return made

    @classmethod
    def from_rows(cls, rows: Rows, duplicates: str) -> Self:
        """From the columns that a reader has picked.

        Args:
            rows: Their data, and which they are.
            duplicates: As for `Ratings`.

        Returns:
            Ratings that know their `columns`.
        """
        made = cls(*rows[:4], weights=rows.weights, duplicates=duplicates)
        made._columns = rows.columns and rows.columns.names
        if rows.columns:
            rows.columns.warn_of_opinions()
        return made

    @classmethod
    def from_frame(
        cls,
        frame: Frame,
        *,
        user: Choice = None,
        item: Choice = None,
        rating: Choice = None,
        time: Choice = None,
        weight: Choice = None,
        missing: float | None = None,
        duplicates: str = "latest",
    ) -> Self:
        """From a table with a row for each rating.

        Args:
            frame: A pandas, Polars or Arrow table, or a dict of columns.
            user, item, rating, time: A column's name, or its position from 0. By default they
                are found by their names and values. `time=False` ignores the times.
            weight: The column of the ratings' `weights`, which is never guessed. One that is named
                "weight" and not chosen gets a warning, which `weight=False` turns off.
            missing: A number that stands for no rating, such as -1.
            duplicates: "latest", "mean" or "error", as for `Ratings`.

        Returns:
            The ratings, in the order of the frame.

        Raises:
            DataError: A column is not found or is ambiguous, or a row cannot be used.
        """
        rows = frame_rows(
            frame, user=user, item=item, rating=rating, time=time, rating_weight=weight
        )
        return cls.from_rows(rows.with_gaps(missing), duplicates)

    @classmethod
    @within_memory
    def from_matrix(cls, matrix: Matrix, missing: float | None = None) -> Self:
        """From a users x items matrix. Its labels, or else its positions, become the ids.

        Args:
            matrix: A dense, masked or SciPy sparse matrix, a pivoted frame, or
                `{user: {item: rating}}`. A gap is NaN, a masked cell or an absent entry.
            missing: Another value that marks a gap. A dense matrix with zeros and no NaN must
                say which it means: `missing=0`, or `missing=np.nan`.

        Returns:
            A rating for each cell that is no gap.

        Raises:
            DataError: It is no matrix, a cell is no number, or its zeros could be gaps or ratings.
        """
        return cls(*known_cells(matrix, missing)[:3])
