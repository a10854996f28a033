"""How an earlier model relates to the data of a new fit."""

from math import sqrt

import numpy as np

from latentia.data.histories import USERS, Histories
from latentia.data.ids import Ids
from latentia.errors import Argument, DataError, warn
from latentia.kernels.arrays import UNKNOWN, Codes
from latentia.lifecycle.fitted import Fitted, Settings
from latentia.training.data import TrainingData
from latentia.training.start import Choices, WarmStart

_SAMPLE = 30_000
_LEAST_WORK, _WORK_BY_CHANGE = 0.01, 1.7
"""The share of a whole fit's work is the second times the root of the share of changed rows."""
_OUTGROWN = 3
"""Settings are chosen anew once the data has grown or shrunk by this factor."""


def warm_start(old: Fitted, given: Settings, data: TrainingData, ids: tuple[Ids, Ids]) -> WarmStart:
    if (old.scale is None) != (data.scale is None):
        kind = "ratings" if old.scale else "interactions"
        raise DataError(Argument("start"), f" was fitted on {kind}, and these data are none")
    users, items = old.users.translate(ids[0]), old.items.translate(ids[1])
    if (users == UNKNOWN).all() and (items == UNKNOWN).all():
        raise DataError(Argument("start"), " knows none of these users and items: check the ids")
    if old.histories.has_unrated and not data.histories.has_unrated:
        warn(
            Argument("start"),
            " has interactions beside its ratings, and this fit has no ",
            Argument("interactions="),
        )
    total = old.histories.total
    choices = old.choices or Choices(total, total)
    change = (
        abs(total - choices.rows) + _changed_rows(old.histories, data, users, items)
    ) / data.count
    holds = (
        given | {"seed": 0} == old.given | {"seed": 0}
        and 1 / _OUTGROWN < data.count / choices.rows_when_chosen < _OUTGROWN
        and change < 0.5
        and choices.is_finished
    )
    # The distance to the new optimum grows with the root of the share of rows that are new.
    work_share = min(max(_WORK_BY_CHANGE * sqrt(change), _LEAST_WORK), 1) if holds else 1
    return WarmStart(old.scorer, users, items, work_share, choices if holds else None)


def _changed_rows(old: Histories, data: TrainingData, users: Codes, items: Codes) -> float:
    """About how many rows have come, gone or got another value."""
    before, now = old.patched_counts[USERS].take(users), data.histories.user_counts
    by_counts = float(np.abs(now - before).sum() + old.total - before.sum())
    if not old.has_rows:
        return by_counts
    some = np.arange(0, len(users), 1 + data.count // _SAMPLE)
    new, known = data.by_user.take(some), old.of_users(users[some]).rows
    here, there = known.find(new.rows(), items[new.columns])
    same = np.count_nonzero(new.values[here].view(np.uint32) == known.values[there].view(np.uint32))
    return max(by_counts, data.count * (1 - same / max(len(new.values), 1)))
