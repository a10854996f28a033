"""Training rows that are held out to judge lists by, in the way that later rows will judge them."""

from typing import NamedTuple

import numpy as np

from latentia.data.entries import Entries, Pairs
from latentia.data.sequences import sequences, step_flags
from latentia.data.sparse import Sparse
from latentia.data.votes import Voting
from latentia.kernels.arrays import Array, Codes
from latentia.training.data import TrainingData
from latentia.training.trials.search import sample_of_users

_MOST_ROWS = 1_000_000
"""Larger data is tried on a sample of its users."""
_MOST_USERS, _ENOUGH_USERS, _FEWEST_USERS = 4000, 400, 30
_SHARE, _STEP_SHARE = 0.1, 0.03
_LAST = 5
"""The most pairs that are held out of a user who does not come back."""


class ListTrial(NamedTuple):
    data: TrainingData
    users: Codes
    relevant: Sparse
    """For each of `users`, the held-out items that they chose and, on ratings, liked."""
    events: Entries
    """The sequences that `data` was cut from."""
    held: Array
    late: Array
    """These two flag the events that `data` lacks, and those of them that end their sequence."""


def list_trial(
    data: TrainingData, random: "np.random.Generator", steps: int = 0
) -> ListTrial | None:
    """None if too few users have anything to hold out.

    On data with times, the last steps of users who do not come back are held out too, up to half
    of `steps`.
    """
    lengths = data.histories.user_counts
    if (outsized := lengths > Voting().longest_usual(lengths)).any():
        data = data.of_users(np.flatnonzero(~outsized))  # A crawler could fill the held-out rows.
    data = sample_of_users(data, _MOST_ROWS, random)
    events = sequences(data.histories, data.threads)
    if not data.histories.are_pairs or events.times is not None:
        data = data.with_events(events)
    late = np.zeros(len(events.rows.columns), np.bool_)
    if has_times(data):
        held, late = _latest(data, random)
        late |= _last_steps(events, late, steps, random) if steps else False
    else:
        held = _at_random(data, random)
    rest, pairs = data.without(np.flatnonzero(held), late), data.histories.pairs
    _, latest, kept = (
        Pairs(events) if data.histories.are_pairs else data.histories.pairs_of(events, data.threads)
    )
    gone = held.copy() if kept is None else held[kept.cumsum()[latest] - 1]
    held &= (rest.histories.user_counts > 0).repeat(data.histories.user_counts)
    if data.scale:
        liked = pairs.rows.values >= np.float32(data.mean)
        held &= liked if pairs.unrated is None else liked | pairs.unrated
    by_user = pairs.rows.where(held)
    users = np.sort(random.permutation(np.flatnonzero(by_user.counts()))[:_MOST_USERS])
    if len(users) < _FEWEST_USERS:
        return None
    return ListTrial(rest, users.astype(np.uint32), by_user.take(users), events, gone | late, late)


def _last_steps(events: Entries, late: Array, wanted: int, random: "np.random.Generator") -> Array:
    """Flags the last steps of random users who have no late events, and keep an earlier step."""
    firsts, starts = np.flatnonzero(step_flags(events)), events.rows.starts
    bounds = firsts.searchsorted(starts)
    counts = np.diff(bounds)
    users = random.permutation(np.flatnonzero((counts > 1) & ~late[starts[1:] - 1]))[:wanted]
    steps = np.clip(counts[users] // 4, 1, min(_LAST, wanted // max(len(users), 1)))
    cuts, ends = firsts[bounds[users + 1] - steps], starts[users + 1]
    taken = (ends - cuts).cumsum() <= _STEP_SHARE * len(late)
    edges = np.zeros(len(late) + 1, np.int8)
    edges[cuts[taken]], edges[ends[taken]] = 1, -1
    return edges.cumsum(dtype=np.int8)[:-1] > 0


def has_times(data: TrainingData) -> bool:
    """Whether some rows are later than others."""
    times = data.histories.pairs.times
    return times is not None and bool(times.min() < times.max())


def _at_random(data: TrainingData, random: "np.random.Generator") -> Array:
    """Rows of only as many users as are needed, so that the trial has nearly all the data."""
    counts = data.histories.user_counts
    chosen = np.zeros(len(counts), np.bool_)
    chosen[random.permutation(np.flatnonzero(counts > 1))[: 2 * _MOST_USERS]] = True
    held: Array = chosen.repeat(counts) & (random.random(data.count) < 1.5 * _SHARE)
    return held


def _latest(data: TrainingData, random: "np.random.Generator") -> tuple[Array, Array]:
    """Flags the 10% of pairs whose first event is latest, and all events from that moment on.

    That is how lists are used where people return. Where few users come back after the moment, its
    trend says little about what follows in a history, so other users' last pairs are held out too.
    """
    histories, counts, owners = data.histories, data.histories.user_counts, data.by_user.rows()
    log = histories.require("training").whole
    assert log.times is not None
    times, (_, latest, kept) = log.times, histories.pairs_of(log, data.threads)
    if latest is not None:
        np.minimum.at(times := log.times.copy(), latest, log.times)
        times = times[kept]
    moment = np.quantile(times, 1 - _SHARE, method="lower")
    held: Array = times > moment
    late = np.bincount(owners[held], minlength=len(counts))
    lacking = _ENOUGH_USERS - np.count_nonzero((late > 0) & (late < counts))
    dormant = random.permutation(np.flatnonzero((late == 0) & (counts > 1)))[: max(lacking, 0)]
    starts, positions = data.by_user.locate(dormant)
    lengths = np.diff(starts)
    keys = random.random(len(positions)), -times[positions], np.arange(len(lengths)).repeat(lengths)
    places = np.arange(len(positions)) - starts[:-1].repeat(lengths)
    held[positions[np.lexsort(keys)]] = places < np.clip(lengths // 4, 1, _LAST).repeat(lengths)
    return held, log.times > moment
