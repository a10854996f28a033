"""Training rows that are held out to judge lists by, in the way that later rows will judge them."""

from typing import NamedTuple

import numpy as np

from latentia.data.sparse import Sparse
from latentia.data.votes import Voting
from latentia.kernels.arrays import Array, Codes
from latentia.training.data import TrainingData
from latentia.training.trials.search import sample_of_users

_MOST_ROWS = 1_000_000
"""Larger data is tried on a sample of its users."""
_MOST_USERS, _ENOUGH_USERS, _FEWEST_USERS = 4000, 400, 30
_SHARE = 0.1
_LAST = 5
"""The most pairs that are held out of a user who does not come back."""


class ListTrial(NamedTuple):
    data: TrainingData
    users: Codes
    relevant: Sparse
    """For each of `users`, the held-out items that they chose and, on ratings, liked."""


def list_trial(data: TrainingData, random: "np.random.Generator") -> ListTrial | None:
    """None if too few users have anything to hold out."""
    lengths = data.histories.user_counts
    if (outsized := lengths > Voting().longest_usual(lengths)).any():
        data = data.of_users(np.flatnonzero(~outsized))  # A crawler could fill the held-out rows.
    data = sample_of_users(data, _MOST_ROWS, random)
    held, late = _latest(data, random) if has_times(data) else (_at_random(data, random), False)
    rest, pairs = data.without(np.flatnonzero(held), late), data.histories.pairs
    held &= (rest.histories.user_counts > 0).repeat(data.histories.user_counts)
    if data.scale:
        liked = pairs.rows.values >= np.float32(data.mean)
        held &= liked if pairs.unrated is None else liked | pairs.unrated
    by_user = pairs.rows.where(held)
    users = np.sort(random.permutation(np.flatnonzero(by_user.counts()))[:_MOST_USERS])
    if len(users) < _FEWEST_USERS:
        return None
    return ListTrial(rest, users.astype(np.uint32), by_user.take(users))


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
