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
from latentia.kernels.arrays import Counts, Doubles
from latentia.scoring import defaults
from latentia.scoring.ascent import ascend

_QUANTILES, _MOST_USERS = 1 << 14, 50_000
_ENOUGH_GAIN = 1e-3


class Activity(NamedTuple):
    expected: Doubles
    """In proportion to the new pairs that each user is expected to have."""
    boosts: Doubles
    """`expected` over its prediction from the number of events alone, to `ACTIVITY_POWER`."""


class _Runs(NamedTuple):
    """Consecutive events of one user at one time, such as a basket's, which are counted at once."""

    users: Counts
    times: Doubles
    sizes: Counts

    @classmethod
    def of(cls, rows: Sparse, times: Doubles) -> "_Runs":
        begins = np.ones(len(times) + 1, np.bool_)
        begins[1:-1] = times[1:] != times[:-1]
        begins[rows.starts] = True
        starts = np.flatnonzero(begins)
        users = np.arange(rows.size).repeat(np.diff(starts.searchsorted(rows.starts)))
        return cls(users, times[starts[:-1]], np.diff(starts))


def activity_of(histories: Histories) -> Activity:
    """Without times, or with too few users who came back, it goes by the counts alone."""
    counts = histories.user_counts
    by_counts = Activity(counts / max(counts.mean(), 1), np.ones(len(counts)))
    if histories.log is None or (times := histories.log.whole.times) is None:
        return by_counts
    rows = histories.log.whole.rows
    # An age is the share of all events that came later, so no unit or outlier of time matters.
    sample = np.sort(times[:: 1 + len(times) // _QUANTILES])
    runs = _Runs.of(rows, times)
    ages = 1 - sample.searchsorted(runs.times, "right") / len(sample)
    share = defaults.ACTIVITY_HELD_OUT
    is_early = ages >= share
    oldest = kernels.latest_of_pairs(rows, ages.repeat(runs.sizes), None, 1)
    late = np.flatnonzero((~is_early).repeat(runs.sizes))
    later = np.diff(late[oldest[late] == late].searchsorted(rows.starts))
    earlier = _Runs(runs.users[is_early], runs.times[is_early], runs.sizes[is_early])
    users = np.flatnonzero(np.bincount(earlier.users))
    users = users[:: 1 + len(users) // _MOST_USERS]
    if np.count_nonzero(later := later[users]) < defaults.ACTIVITY_LEAST_USERS:
        return by_counts
    targets = np.minimum(later, np.quantile(later[later > 0], 0.99))  # Limits crawlers' weight.
    known = _inputs(earlier, (ages[is_early] - share) / (1 - share), rows.size)[users]
    inputs = _inputs(runs, ages, rows.size)
    full, plain = (
        (inputs[:, :width] * _poisson(known[:, :width], targets)).sum(1)
        for width in (inputs.shape[1], 2)
    )
    limit = np.log(defaults.ACTIVITY_MOST_BOOST)
    boosts = np.where(counts > 0, (full - plain).clip(-limit, limit), 0)
    expected = np.exp(plain + boosts)
    return Activity(expected / expected.mean(), np.exp(defaults.ACTIVITY_POWER * boosts))


def _inputs(runs: _Runs, ages: Doubles, size: int) -> Doubles:
    """A constant, and the logarithms of each user's events and visits, whole and decayed."""
    (users, times, sizes), is_visit = runs, np.ones(len(ages), np.bool_)
    is_visit[1:] = (times[1:] != times[:-1]) | (users[1:] != users[:-1])
    decays = [np.exp2(-ages / half_life) for half_life in (np.inf, *defaults.ACTIVITY_HALF_LIVES)]
    sums = [
        np.bincount(users, decay * each, size) for decay in decays for each in (sizes, is_visit)
    ]
    return np.column_stack((np.ones(size), *map(np.log1p, sums)))


def _poisson(inputs: Doubles, targets: Doubles) -> Doubles:
    """The coefficients, under a ridge penalty of 1. They predict shares of the mean target."""

    def likelihood(weights: Doubles) -> tuple[float, Doubles, Doubles]:
        means = targets.mean() * np.exp(logs := (inputs * weights).sum(1))
        slope = np.einsum("ui,u->i", inputs, targets - means)
        information = np.einsum("ui,uj->ij", inputs * means[:, None], inputs)
        return (targets * logs - means).sum(), slope, information

    size = inputs.shape[1]
    return ascend(likelihood, np.ones(size), np.tile((-5.0, 5.0), (size, 1)), _ENOUGH_GAIN)[1]
