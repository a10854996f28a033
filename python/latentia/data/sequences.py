"""Each user's events in the order of their times. The events of one time are a step."""

import numpy as np

from latentia import kernels
from latentia.data.entries import Entries
from latentia.data.histories import Histories
from latentia.data.kinds import weighted
from latentia.kernels.arrays import Array, Codes


def sequences(histories: Histories, threads: int, users: Codes | None = None) -> Entries:
    """Of some users or of all, without refunds and what they cancel."""
    log = histories.require("a list")
    events = log.whole if users is None else log.take(users)
    if not histories.are_pairs and (pairs := histories.pairs_of(events, threads)).kept is not None:
        counts = pairs.kept[pairs.latest]
        if not histories.are_ratings:
            counts &= weighted(events.rows.values, events.kinds, histories.kind_weights) > 0
        events = events if counts.all() else events.where(counts)
    if events.times is None:
        return events
    return events.at(events.rows.starts, kernels.time_order(events.rows, events.times, threads))


def step_flags(events: Entries) -> Array:
    """Which events of sequences begin a step. One whose time is not known is a step by itself."""
    times = events.times
    assert times is not None
    flags = np.ones(len(times) + 1, np.bool_)
    flags[1:-1] = (times[1:] != times[:-1]) | (times[1:] == -np.inf)
    flags[events.rows.starts] = True
    return flags[:-1]
