"""95% intervals for a mean over users."""

from math import sqrt

import numpy as np

from latentia.kernels.arrays import Array

Interval = tuple[float, float]
_NORMAL_QUANTILE = 1.96


def interval(means: Array, weights: Array, low: float, high: float) -> Interval:
    """The interval of the weighted mean of per-user means, each between `low` and `high`.

    Users are independent, and a user's cases are not, so the variance is that of a ratio of sums
    over users. Most users score zero, which makes the plain normal interval too short on few of
    them, and empty if none has a hit. As in the Agresti-Coull interval, half a pseudo-observation
    at each bound corrects that.
    """
    shares = np.append(np.ones(len(means)), (0.5, 0.5))
    means, weights = np.append(means, (low, high)), np.append(weights / weights.mean(), (1, 1))
    mean, count = float(np.average(means, weights=shares * weights)), shares.sum()
    variance = (shares * np.square(weights * (means - mean))).sum() / (count * (count - 1))
    margin = _NORMAL_QUANTILE * sqrt(variance)
    return max(mean - margin, low), min(mean + margin, high)


def intervals(ndcg: Array, gain: Array, weights: Array, differ: bool) -> dict[str, Interval]:
    """The intervals of NDCG and of the gain. Unless the lists `differ` from Popular's, it is 0."""
    most = float(differ)
    return {
        "ndcg_interval": interval(ndcg, weights, 0.0, 1.0),
        "gain_interval": interval(gain, weights, 0 - most, most),
    }
