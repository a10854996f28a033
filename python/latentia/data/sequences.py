"""Each user's events in the order of their times. The events of one time are a step."""

from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.entries import Entries
from latentia.data.histories import Histories
from latentia.data.kinds import weighted
from latentia.data.sparse import Sparse
from latentia.data.votes import Voting
from latentia.kernels.arrays import Array, Codes, Floats

_LEAST_BASKET = 3
"""If steps have at least this many events on average, they are baskets, with no inner order."""
_MOST_REPEATS = 4
"""A user with more events per distinct item than this is weighted down to this many."""


def sequences(histories: Histories, threads: int, users: Codes | None = None) -> Entries:
    """The events of some or all users in time order, without refunds and what they cancel."""
    log = histories.require("a list")
    events = log.whole if users is None else log.take(users)
    if not histories.are_pairs and (pairs := histories.pairs_of(events, threads)).kept is not None:
        counts = pairs.kept[pairs.latest]
        if not histories.are_ratings:
            counts &= weighted(events.rows.values, events.kinds, histories.kind_weights) > 0
        events = events if counts.all() else events.where(counts)
    if events.times is None:
        return events
    order = kernels.time_order(events.rows, events.times, threads)
    return events.reordered(events.rows.starts, order, threads)


def step_flags(events: Entries) -> Array:
    """Which events of sequences begin a step. One whose time is not known is a step by itself."""
    times = events.times
    assert times is not None
    flags = np.ones(len(times) + 1, np.bool_)
    flags[1:-1] = (times[1:] != times[:-1]) | (times[1:] == -np.inf)
    flags[events.rows.starts] = True
    return flags[:-1]


class Sequences(NamedTuple):
    """All users' sequences, to learn from."""

    rows: Sparse
    votes: Floats
    """What each user's events count: less for a crawler, and for one who repeats a few items."""
    baskets: Sparse | None
    """The same events with a row for each step, if the steps are baskets."""

    @classmethod
    def of(cls, histories: Histories, threads: int, has_baskets: bool | None = None) -> "Sequences":
        """Unless told, it judges by these histories whether steps are baskets."""
        rows = (events := sequences(histories, threads)).rows
        lengths, firsts = np.maximum(rows.counts(), 1), np.flatnonzero(step_flags(events))
        usual = Voting().unless_outsized(rows.counts())
        votes = usual * np.minimum(
            _MOST_REPEATS * np.maximum(histories.user_counts, 1) / lengths, 1
        )
        if has_baskets is None:
            steps = np.diff(firsts.searchsorted(rows.starts))
            has_baskets = (votes * (rows.counts() - _LEAST_BASKET * steps)).sum() >= 0
        baskets = rows._replace(starts=np.append(firsts, rows.starts[-1])) if has_baskets else None
        return cls(rows, votes.astype(np.float32), baskets)
