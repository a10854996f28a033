"""Who rated what, checked and encoded once."""

from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.checks.arguments import one_of
from latentia.checks.limits import MAX_RATINGS
from latentia.checks.memory import within_memory
from latentia.data.columns import Choice
from latentia.data.frames import Frame, frame_rows
from latentia.data.ids import Ids, encode
from latentia.data.matrices import Matrix, known_cells
from latentia.data.sequences import Values, as_column
from latentia.data.sparse import Sparse, count
from latentia.data.times import Times
from latentia.data.values import rating_values
from latentia.errors import Argument, DataError, RowError, warn
from latentia.kernels.arrays import Array, Codes, Doubles, read_only


class Side(NamedTuple):
    """The user column or the item column."""

    ids: Ids
    codes: Codes

    def take(self, rows: Array) -> "Side":
        """Some rows, without the ids that none of them has."""
        codes = self.codes[rows]
        used = count(codes, len(self.ids)) > 0
        if used.all():
            return Side(self.ids, codes)
        renumbered = (np.cumsum(used) - 1).astype(np.uint32)
        return Side(Ids(self.ids.labels[used], self.ids.kind), renumbered[codes])


class Ratings:
    """Rows of (user, item, rating), and optionally a time. Never changed once made.

    Ids are integers or text. Rows whose rating is NaN or None are skipped, with a warning.

    Args:
        users: The user id of each row.
        items: The item id of each row.
        values: The rating of each row.
        times: When each was given: numbers, dates or text.
        duplicates: What a repeated pair means. "latest" keeps the last by time, or else by row;
            "mean" averages them; "error" refuses them.

    Raises:
        DataError: The columns differ in length, hold no rating, or hold a value that is no id or
            no rating. The row is named.

    Example:
        >>> lt.Ratings(["ann", "ann", "bo"], ["Heat", "Up", "Up"], [5, 3, 4])
        <Ratings: 3 by 2 users of 2 items>
    """

    user_side: Side
    item_side: Side
    _values: Doubles
    _times: Times | None

    @within_memory
    def __init__(
        self,
        users: Values,
        items: Values,
        values: Values,
        times: Values | Times | None = None,
        *,
        duplicates: str = "latest",
    ) -> None:
        one_of("duplicates", duplicates, "latest", "mean", "error")
        who, what = as_column(users, "users"), as_column(items, "items")
        if len(who) > MAX_RATINGS:
            raise DataError(f"{len(who):,} ratings are more than the limit of {MAX_RATINGS:,}")
        numbers = rating_values(values)
        if times is not None and not isinstance(times, Times):
            times = Times(times)
        columns = {"users": who, "items": what, "ratings": numbers, "times": times}
        lengths = {name: len(column) for name, column in columns.items() if column is not None}
        if len(set(lengths.values())) > 1:
            listed = ", ".join(f"{length:,} {name}" for name, length in lengths.items())
            raise DataError(f"the columns differ in length: {listed}")

        gaps = np.isnan(numbers)
        keep = ~gaps if gaps.any() else None
        if gaps.all():
            raise DataError("there are no ratings" + (": every one is empty" if len(gaps) else ""))
        self.user_side = Side(*encode(who, "user", keep))
        self.item_side = Side(*encode(what, "item", keep))
        self._values, self._times = numbers, times
        if keep is not None:
            self._values = numbers[keep]
            self._times = None if times is None else times.take(np.flatnonzero(keep))
            warn(f"skipped {len(gaps) - len(self):,} of {len(gaps):,} rows, which have no rating")
        self._merge_repeats(duplicates, keep)

    def _merge_repeats(self, rule: str, given: Array | None) -> None:
        users, items = self.user_side.codes, self.item_side.codes
        # Row numbers travel through the sort as the bits of the values.
        numbers = np.arange(len(self), dtype=np.uint32).view(np.float32)
        by_user = Sparse.group(users, items, numbers, self.n_users, kernels.all_threads())
        rows = by_user.values.view(np.uint32)[by_user.repeated(self.n_items)]
        if not len(rows):
            return
        pairs = users[rows].astype(np.int64) * self.n_items + items[rows]
        order = np.argsort(pairs, kind="stable")
        if rule == "error":
            row = rows[order][1:][np.diff(pairs[order]) == 0].min(keepdims=True)
            user, item = self.users[row].tolist()[0], self.items[row].tolist()[0]
            raise RowError(
                int((row if given is None else np.flatnonzero(given)[row])[0]),
                f"user {user!r} rated item {item!r} more than once: pass ",
                *(Argument("duplicates='latest'"), " or ", Argument("duplicates='mean'")),
                " to merge repeated pairs",
            )
        if self._times is not None:
            try:
                order = np.lexsort((self._times.take(rows).values(), pairs))
            except DataError:
                # Only a pair whose ratings differ cannot do without its times.
                differs = (np.diff(pairs[order]) == 0) & (np.diff(self._values[rows[order]]) != 0)
                if rule == "latest" and differs.any():
                    needed = np.isin(pairs[order], pairs[order][1:][differs])
                    part = order[needed]
                    times = self._times.take(rows[part]).values()
                    order[needed] = part[np.lexsort((times, pairs[part]))]
        rows, pairs = rows[order], pairs[order]
        last = np.append(pairs[1:] != pairs[:-1], True)
        if rule == "mean":
            group = np.cumsum(last) - last
            self._values[rows[last]] = np.bincount(group, self._values[rows]) / np.bincount(group)
        keep = np.ones(len(self), np.bool_)
        keep[rows[~last]] = False
        vars(self).update(vars(self.take(np.flatnonzero(keep))))
        warn(f"merged {(~last).sum():,} repeated ratings of a pair, keeping the {rule} of each")

    @classmethod
    def from_frame(
        cls,
        frame: Frame,
        *,
        user: Choice = None,
        item: Choice = None,
        rating: Choice = None,
        time: Choice = None,
        duplicates: str = "latest",
    ) -> "Ratings":
        """From a pandas, Polars or Arrow table, whose columns are matched by name.

        The arguments are those of `read_ratings`.
        """
        rows = frame_rows(frame, user=user, item=item, rating=rating, time=time)
        return cls(*rows, duplicates=duplicates)

    @classmethod
    @within_memory
    def from_matrix(cls, matrix: Matrix, missing: float | None = None) -> "Ratings":
        """From a users x items matrix, whose row and column numbers become the ids.

        A gap is NaN, a masked cell, an absent sparse entry, or the value `missing`. A dense matrix
        with zeros and no NaN must say which it means: `missing=0`, or `missing=np.nan`.
        """
        return cls(*known_cells(matrix, missing))

    def take(self, rows: Array) -> "Ratings":
        """The rows with the given distinct numbers."""
        part = object.__new__(Ratings)
        part.user_side, part.item_side = self.user_side.take(rows), self.item_side.take(rows)
        part._values = self._values[rows]
        part._times = None if self._times is None else self._times.take(rows)
        return part

    def by_user(self, threads: int) -> Sparse:
        users, items = self.user_side.codes, self.item_side.codes
        return Sparse.group(users, items, self._values, self.n_users, threads)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"<Ratings: {len(self):,} by {self.n_users:,} users of {self.n_items:,} items>"

    @property
    def n_users(self) -> int:
        return len(self.user_side.ids)

    @property
    def n_items(self) -> int:
        return len(self.item_side.ids)

    @property
    def users(self) -> Array:
        return self.user_side.ids.labels[self.user_side.codes]

    @property
    def items(self) -> Array:
        return self.item_side.ids.labels[self.item_side.codes]

    @property
    def values(self) -> Doubles:
        return read_only(self._values)

    @property
    def times(self) -> Array | None:
        return None if self._times is None else read_only(self._times.values())
