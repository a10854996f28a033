"""Rows that a model is scored on, and the signs that their score would mislead."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from latentia import kernels
from latentia.checks.record import Record
from latentia.data.feedback import Feedback, Side
from latentia.data.ids import Ids
from latentia.data.leading_zeros import warn_of_lost_zeros
from latentia.data.scale import RatingScale
from latentia.data.sparse import Sparse, count
from latentia.data.table import Table
from latentia.errors import Argument, DataError, warn
from latentia.kernels.arrays import UNKNOWN, Array, Codes
from latentia.scoring.scorer import Scorer

LARGE_SHARE = 0.2
"""There is a warning if at least this share of the test rows has an unknown id."""
_SWAP_SHARE, _SWAP_IDS = 0.25, 20
"""Columns count as swapped if a swap would make this share of one column's ids known. If the other
column would gain none, the first must also gain at least `_SWAP_IDS`."""


def figure_columns(rows: list[dict[str, float | None]]) -> dict[str, Array]:
    """Results as the columns of a table, with NaN for None."""
    return {
        name: np.array([np.nan if row[name] is None else row[name] for row in rows])
        for name in rows[0]
    }


@dataclass(frozen=True)
class Evaluation(Record, Table):
    """Errors over all `count` test rows, by their weights. Some had an unknown user or item."""

    rmse: float
    mae: float
    mse: float
    count: int
    unknown_users: int
    unknown_items: int
    known_rmse: float | None
    """Over the rows whose user and item the model both knows. None if there are none."""
    trained_on: int | None
    """How many of the rows' pairs the model was given. None if it has no histories to tell by."""
    timed_rmse: float | None = None
    """Of predictions for each row's time. None unless both the model and the rows have times."""

    def arrays(self) -> dict[str, Array]:
        return figure_columns([self])


class HeldOut:
    """Test rows in the codes of one model.

    Swapped columns are refused, and the first `measure` warns of rows that were trained on or that
    have unknown ids. With `checked=False` both are left to the caller.
    """

    def __init__(self, test: Feedback, users: Ids, items: Ids, *, checked: bool = True) -> None:
        if not len(test):
            raise DataError("there are no test rows")
        if checked:
            refuse_swapped(test, users, items)
        self.users, self.items = _codes(test.user_side, users), _codes(test.item_side, items)
        self.values, self.weights = test.values, test.rating_weights
        self.known = np.flatnonzero((self.users != UNKNOWN) & (self.items != UNKNOWN))
        """The rows that have no unknown id."""
        self._checked, self._measured, self._catalogue = checked, False, len(items)
        self._trained_on: int | None = None

    def seen(self, by_user: Sparse, threads: int) -> Array:
        """The rows whose pair is in the histories."""
        users, items, size = self.users[self.known], self.items[self.known], by_user.size
        asked, counts = count(users, size) > 0, by_user.counts()
        owners = np.arange(size, dtype=np.uint32).repeat(counts * asked)
        # Row numbers, from 1, travel through the grouping as the bits of the values.
        numbers = np.concatenate((np.zeros_like(owners), self.known.astype(np.uint32) + 1))
        both = Sparse.group(
            np.concatenate((owners, users)),
            np.concatenate((by_user.columns[asked.repeat(counts)], items)),
            numbers.view(np.float32),
            size,
            threads,
        )
        repeated = both.values.view(np.uint32)[both.repeated(self._catalogue)]
        rows: Array = repeated[repeated > 0] - 1
        return rows

    def errors(self, predicted: Array, rows: Array | slice = slice(None)) -> kernels.Errors:
        """Of some rows, with their weights scaled to a mean of 1."""
        values, predicted = self.values[rows], predicted[rows]
        if self.weights is None or not len(values):
            return kernels.errors(values, predicted)
        errors, weights = np.abs(values - predicted), self.weights[rows] / self.weights[rows].mean()
        return float((weights * errors**2).sum()), float((weights * errors).sum())

    def measure(self, scorer: Scorer, scale: RatingScale, threads: int) -> Evaluation:
        """Every scorer that is measured must have the same histories, as those of one fit do."""
        n, known = len(self.values), self.known
        if not self._measured:
            if (log := scorer.histories.log) is not None:
                self._trained_on = len(self.seen(log.whole.rated().rows, threads))
            if self._checked:
                warn_of_training_rows(self._trained_on, n)
                warn_of_unknown_ids(n - len(known), n)
            self._measured = True
        predicted = scale.clip(scorer.ratings.score(self.users, self.items, threads))
        squared, absolute = self.errors(predicted)
        of_known = self.errors(predicted, known)[0]
        return Evaluation(
            rmse=sqrt(squared / n),
            mae=absolute / n,
            mse=squared / n,
            count=n,
            unknown_users=int(np.count_nonzero(self.users == UNKNOWN)),
            unknown_items=int(np.count_nonzero(self.items == UNKNOWN)),
            known_rmse=sqrt(of_known / len(known)) if len(known) else None,
            trained_on=self._trained_on,
        )


def _codes(side: Side, known: Ids) -> Codes:
    warn_of_lost_zeros(known, side.ids, codes := known.translate(side.ids))
    return codes[side.codes]


def refuse_swapped(test: Feedback, users: Ids, items: Ids) -> None:
    """Refuse rows whose users are the model's items, and whose items are its users.

    Users and items are often both numbered from 1, so new ids on one side may well match the
    other. A swap leaves neither column with fewer known ids, and one with many more.
    """

    def gain(asked: Ids, own: Ids, other: Ids) -> int:
        unknown = [np.count_nonzero(ids.translate(asked) == UNKNOWN) for ids in (own, other)]
        return int(unknown[0] - unknown[1])

    asked = test.user_side.ids, test.item_side.ids
    gains = gain(asked[0], users, items), gain(asked[1], items, users)
    clear = any(each >= _SWAP_SHARE * len(ids) for each, ids in zip(gains, asked, strict=True))
    if clear and (min(gains) > 0 or (min(gains) == 0 and max(gains) >= _SWAP_IDS)):
        raise DataError(
            "the test rows' users match the model's items, and their items match its users, so ",
            *("the columns are swapped: name them with ", Argument("user="), " and "),
            Argument("item="),
        )


def warn_of_training_rows(trained_on: int | None, total: int) -> None:
    if trained_on:
        warn(
            f"the model was trained on {trained_on:,} of these {total:,} (user, item) pairs. On "
            "those this is training error, which is too low: split the rows before the fit, with "
            "each pair on one side, and check that the columns are not swapped"
        )


def warn_of_unknown_ids(unknown: int, total: int) -> None:
    if unknown >= LARGE_SHARE * total:
        warn(
            f"{unknown / total:.0%} of the test rows ({unknown:,} of {total:,}) have a user or an "
            "item that the model has not seen, and get its fallback prediction: an evaluation's "
            "known_rmse is the error on the other rows"
        )
