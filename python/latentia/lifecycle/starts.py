"""How an earlier model relates to the data of a new fit."""

from dataclasses import replace
from math import log1p, sqrt

import numpy as np

from latentia.data.export import exported
from latentia.data.feedback import Feedback
from latentia.data.histories import ITEMS, USERS, Histories
from latentia.data.ids import Ids
from latentia.data.interactions import Interactions
from latentia.data.parsing.kind_names import kind_key
from latentia.errors import Argument, DataError, warn
from latentia.kernels.arrays import UNKNOWN, Codes
from latentia.lifecycle.fitted import Fitted, Settings
from latentia.training.data import TrainingData
from latentia.training.start import Choices, WarmStart

_SAMPLE = 30_000
_LEAST_WORK, _WORK_BY_CHANGE = 0.01, 1.7
"""A warm fit does `_WORK_BY_CHANGE * sqrt(changed share)` of a full fit, or `_LEAST_WORK`."""
_OUTGROWN = 3
"""Settings are chosen anew once the data has shrunk by this factor, or once as many rows have
changed as would have grown it by this factor."""
_CHECK_EVERY = 0.03
"""The list models check their choices whenever this share of the rows has changed."""
_REWEIGHTED = 0.1
"""A rating has changed if its scaled weight has, by about this share."""
_MUCH = 0.1
"""Data that lacks this share of the start's pairs, or half of its updates, gets a warning."""


def warm_start(old: Fitted, given: Settings, data: TrainingData, ids: tuple[Ids, Ids]) -> WarmStart:
    if (old.scale is None) != (data.scale is None):
        kind = "ratings" if old.scale else "interactions"
        raise DataError(Argument("start"), f" was fitted on {kind}, and these data are none")
    users, items = old.users.translate(ids[0]), old.items.translate(ids[1])
    if (users == UNKNOWN).all() and (items == UNKNOWN).all():
        raise DataError(Argument("start"), " knows none of these users and items: check the ids")
    total = old.histories.total
    choices = old.choices or Choices(total, total)
    before, now = old.histories.patched_counts[USERS].take(users), data.histories.user_counts
    lacking = total - int(np.minimum(before, now).sum())
    if lacking > _MUCH * total or lacking > (total - choices.rows) / 2 > 0:
        warn(
            f"the data lacks at least {lacking:,} of the {total:,} pairs that ",
            *(Argument("start"), " has, so the new model will not have them: to keep its updates "),
            *("and deletions, ", Argument("fit on its data_")),
        )
    changed = abs(total - choices.rows) + _changed_rows(old.histories, data, users, items)
    earlier, base = choices.changed_rows or 0, choices.rows_when_chosen
    holds = (
        given | {"seed": 0} == old.given | {"seed": 0}
        and base / _OUTGROWN < data.count
        and earlier + changed < (_OUTGROWN - 1) * base
        and changed < 0.5 * data.count
        and choices.is_finished
    )
    if not holds:
        return WarmStart(old.scorer, users, items, 1, None, True)
    # The distance to the new optimum grows with the root of the share of rows that are new.
    work_share = min(max(_WORK_BY_CHANGE * sqrt(changed / data.count), _LEAST_WORK), 1)
    checks = [log1p(rows / base) // log1p(_CHECK_EVERY) for rows in (earlier, earlier + changed)]
    choices = replace(choices, changed_rows=earlier + changed)
    return WarmStart(old.scorer, users, items, work_share, choices, checks[0] != checks[1])


def carried_settings(old: Fitted, has_validation: bool) -> Settings:
    """The settings that a fit takes from its start. With `patience`, `epochs` was only a limit."""
    if old.given.get("patience") and not has_validation:
        return old.given | {"patience": None, "epochs": None}
    return old.given


def with_carried_weights(old: Fitted, data: Feedback) -> Feedback:
    """With the start's weights for the kinds of events that the caller gave none."""
    if (kinds := data.log.kinds) is None:
        return data
    known = tuple(
        each for each in old.histories.kind_weights if kind_key(each[0]) not in kinds.given
    )
    return data.log_under(known) or data


def carried_interactions(old: Fitted, data: Feedback) -> Interactions | None:
    """The start's interactions, without the ids that had ratings there and have none now."""
    if not old.histories.has_unrated or data.role != "rating":
        return None
    rows, rated = (
        exported(old.histories, old.users, old.items, ratings=False),
        old.histories.rated(),
    )
    if not isinstance(rows, Interactions):
        return None
    kept = np.ones(len(rows), np.bool_)
    for side, own, new in (
        (USERS, rows.user_side, data.user_side),
        (ITEMS, rows.item_side, data.item_side),
    ):
        had_none = rated.counts(side)[own.codes_in(old.ids(side))] == 0
        kept &= had_none | (own.codes_in(new.ids) != UNKNOWN)
    return rows if kept.all() else rows.take(np.flatnonzero(kept)) if kept.any() else None


def _changed_rows(old: Histories, data: TrainingData, users: Codes, items: Codes) -> float:
    """About how many rows have come, gone or got another value or weight."""
    before, now = old.patched_counts[USERS].take(users), data.histories.user_counts
    by_counts = float(np.abs(now - before).sum() + old.total - before.sum())
    if not old.has_rows:
        return by_counts
    some = np.arange(0, len(users), 1 + data.count // _SAMPLE)
    new, _, _, weights = data.histories.scaled(data.histories.pairs.take(some))
    known, _, _, old_weights = old.scaled(old.of_users(users[some]))
    here, there = known.find(new.rows(), items[new.columns])
    same = new.values[here].view(np.uint32) == known.values[there].view(np.uint32)
    ratios = (1 if weights is None else weights[here]) / (
        1 if old_weights is None else old_weights[there]
    )
    same &= np.abs(np.log(ratios)) < _REWEIGHTED
    return max(by_counts, data.count * (1 - np.count_nonzero(same) / max(len(new.values), 1)))
