"""Events that come with one call, and follow what the model has stored of their users."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.entries import Entries
from latentia.data.histories import Histories
from latentia.data.kinds import KindWeights
from latentia.data.scale import RatingScale
from latentia.errors import Argument
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Doubles
from latentia.lifecycle.fitted import Fitted
from latentia.scoring.scorer import Scorer

_BEFORE_ALL = -1e30
"""Earlier than any real time. Unlike minus infinity, it has moments just after it."""


class Sessions(NamedTuple):
    users: Codes
    """The user of each session. UNKNOWN stands for someone new."""
    events: Entries
    """A row for each, oldest first. Among ratings, an item without one has the value NaN."""
    kind_weights: KindWeights
    """The model's, and then those of any kinds that only these events have."""

    def take(self, rows: Array) -> "Sessions":
        return Sessions(self.users[rows], self.events.take(rows), self.kind_weights)


def continued(fitted: Fitted, sessions: Sessions, in_order: bool, threads: int) -> Scorer:
    """A scorer with a user for each session, who has the stored events and then the session's.

    The sessions' users ascend, and none is empty. They get times only if they are `in_order`.
    """
    scorer, histories, (users, events, weights) = fitted.scorer, fitted.histories, sessions
    stored = None
    if users.item(0) != UNKNOWN:
        stored = histories.require(Argument("after"), " for a known user").take(users)
    # A model without its rows may have been fitted with times. If it was not, they do no harm.
    is_timed = in_order and (histories.has_times or not histories.has_rows)
    times = _times(histories, stored, events) if is_timed else None
    events = events._replace(times=times)
    if stored is not None:
        rows = np.arange(len(users), dtype=np.uint32)
        events = stored.joined(rows, events, rows, threads)
    if are_ratings := fitted.scale is not None:
        events = _with_one_rating_a_pair(events, fitted.rating_scale, threads)
    # A model saved without its rows does not record whether they were ratings.
    if weights != histories.kind_weights or are_ratings != histories.are_ratings:
        noted = replace(histories, are_ratings=are_ratings, kind_weights=weights)
        scorer = replace(scorer, histories=noted.knowing(total=histories.total))
    return scorer.for_newcomer(events, threads, None if stored is None else users)


def steps_of(events: Entries) -> Array:
    """For each event, how many steps of its row come before it. Events of one time are one step."""
    rows, times = events.rows, events.times
    if times is None:
        numbers = np.arange(len(rows.columns))
        if rows.size == 1:  # Fast path for one session.
            return numbers
    else:
        numbers = np.cumsum(np.append(False, times[1:] != times[:-1]))
    return np.asarray(numbers - numbers.take(rows.starts[:-1], mode="clip").repeat(rows.counts()))


def latest_times(events: Entries) -> Doubles:
    """The latest time of each row, or `_BEFORE_ALL` for a row without times."""
    latest = np.full(events.size, _BEFORE_ALL)
    if events.times is not None and len(filled := events.rows.counts().nonzero()[0]):
        latest[filled] = np.maximum.reduceat(events.times, events.rows.starts[filled])
    return latest.clip(_BEFORE_ALL)


def _times(histories: Histories, stored: Entries | None, events: Entries) -> Doubles:
    """Each step is later than the one before, and than its user's stored events.

    A step keeps its own time if that allows it. Steps without times follow the model's present.
    """
    start: Any = _BEFORE_ALL
    if events.times is None:
        start = histories.clock.now if histories.has_rows and histories.clock.latest else 0.0
    if stored is not None:
        start = np.maximum(latest_times(stored), start).repeat(events.rows.counts())
    # Four units in the last place stay apart even where the sum passes a power of two.
    earliest: Doubles = start + (steps_of(events) + 1) * (4 * np.spacing(abs(start) + 1))
    return earliest if events.times is None else np.maximum(events.times, earliest)


def _with_one_rating_a_pair(events: Entries, scale: RatingScale, threads: int) -> Entries:
    """Keep each pair's last event, with its last rating, or else one between mean and maximum."""
    rows, unrated = events.rows, events.unrated
    if unrated is not None:  # An interaction never replaces a rating of the same item.
        rows = rows._replace(columns=2 * rows.columns + unrated)
    last = kernels.latest_of_pairs(rows, None, None, threads)
    kept, values = last == np.arange(len(last)), rows.values
    if bare := np.count_nonzero(is_bare := np.isnan(values)):
        if bare < len(values):
            rated = kernels.latest_of_pairs(rows, 1.0 - is_bare, None, threads)
            values = np.where(is_bare, values[rated], values)
            if events.weights is not None:
                events = events._replace(weights=events.weights[rated])
        events = events.holding(np.where(np.isnan(values), (scale.mean + scale.high) / 2, values))
    return events if kept.all() else events.where(kept if unrated is None else kept | unrated)
