"""How active each user is about to be, which makes scores of choices compare across users.

A score grows with the length of a history, however long ago that ended. Whether a silent user is
gone or is due differs from one shop to the next, so a Poisson regression learns it from the log:
it predicts each user's new pairs among the latest events from the events before those.
"""

from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.histories import Histories
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import Doubles
from latentia.scoring import defaults

_QUANTILES, _MOST_USERS = 1 << 14, 50_000
_MOST_STEPS, _LONGEST_STEP, _SETTLED = 50, 0.5, 1e-6


class Activity(NamedTuple):
    expected: Doubles
    """In proportion to the new pairs that each user is expected to have."""
    boosts: Doubles
    """A root of `expected` over what the user's number of events alone would lead one to expect."""


def activity_of(histories: Histories) -> Activity:
    """Without times, or with too few users who came back, it goes by the counts alone."""
    counts = histories.user_counts
    by_counts = Activity(counts / max(counts.mean(), 1), np.ones(len(counts)))
    if histories.log is None or (times := histories.log.whole.times) is None:
        return by_counts
    rows = histories.log.whole.rows
    # An age is the share of all events that came later, so no unit or outlier of time matters.
    sample = np.sort(times[:: 1 + len(times) // _QUANTILES])
    ages = 1 - sample.searchsorted(times, "right") / len(sample)
    share = defaults.ACTIVITY_HELD_OUT
    is_early = ages >= share
    is_first = kernels.latest_of_pairs(rows, ages, None, 1) == np.arange(len(ages))
    earlier, later = rows.where(is_early), rows.where(is_first & ~is_early).counts()
    users = np.flatnonzero(earlier.counts())
    users = users[:: 1 + len(users) // _MOST_USERS]
    if np.count_nonzero(later := later[users]) < defaults.ACTIVITY_LEAST_USERS:
        return by_counts
    targets = np.minimum(later, np.quantile(later[later > 0], 0.99))  # No crawler may decide.
    known = _inputs(earlier, times[is_early], (ages[is_early] - share) / (1 - share))[users]
    inputs = _inputs(rows, times, ages)
    full, plain = (
        (inputs[:, :width] * _poisson(known[:, :width], targets)).sum(1)
        for width in (inputs.shape[1], 2)
    )
    limit = np.log(defaults.ACTIVITY_MOST_BOOST)
    boosts = np.where(counts > 0, (full - plain).clip(-limit, limit), 0)
    expected = np.exp(plain + boosts)
    return Activity(expected / expected.mean(), np.exp(defaults.ACTIVITY_POWER * boosts))


def _inputs(rows: Sparse, times: Doubles, ages: Doubles) -> Doubles:
    """A constant, and the logarithms of each user's events and visits, whole and decayed."""
    users, is_visit = rows.rows(), np.ones(len(times), np.bool_)
    is_visit[1:] = (times[1:] != times[:-1]) | (users[1:] != users[:-1])
    sums = [rows.counts(), np.bincount(users, is_visit, rows.size)]
    for half_life in defaults.ACTIVITY_HALF_LIVES:
        decayed = np.exp2(-ages / half_life)
        sums += [np.bincount(users, each, rows.size) for each in (decayed, decayed * is_visit)]
    return np.column_stack((np.ones(rows.size), *map(np.log1p, sums)))


def _poisson(inputs: Doubles, targets: Doubles) -> Doubles:
    """The coefficients by Newton's method, under a ridge penalty of 1."""
    weights = np.zeros(inputs.shape[1])
    weights[0] = np.log(targets.mean())
    for _ in range(_MOST_STEPS):
        means = np.exp((inputs * weights).sum(1))
        slope = np.einsum("ui,u->i", inputs, targets - means) - weights
        values, vectors = kernels.eigh(np.einsum("ui,uj->ij", inputs * means[:, None], inputs))
        step = np.einsum("ik,k,jk,j->i", vectors, 1 / (values + 1), vectors, slope)
        if (length := np.abs(step).max()) < _SETTLED:
            break
        weights += step * min(1, _LONGEST_STEP / length)
    return weights
