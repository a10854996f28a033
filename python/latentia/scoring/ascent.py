"""Fisher scoring, which climbs a log likelihood of a few variables in a handful of steps."""

from collections.abc import Callable

import numpy as np

from latentia import kernels
from latentia.kernels.arrays import Doubles

_MOST_STEPS, _LONGEST_STEP = 20, 2.0


def ascend(
    likelihood: Callable[[Doubles], tuple[float, Doubles, Doubles]],
    pull: Doubles,
    limits: Doubles,
    enough: float,
) -> tuple[float, Doubles]:
    """The highest value of `likelihood(x) - sum(pull * x^2) / 2`, and its `x`, starting from zeros.

    Args:
        likelihood: Gives the log likelihood, its gradient and Fisher's information.
        limits: A row for each variable, with its lowest and its highest value.
        enough: A step that gains less than this is the last.
    """

    def measured(x: Doubles) -> tuple[float, Doubles, Doubles]:
        value, slope, information = likelihood(x)
        return value - (pull * x * x).sum() / 2, slope - pull * x, information + np.diag(pull)

    (lows, highs), x, damping = limits.T, np.zeros(len(pull)), 1.0
    value, slope, information = measured(x)
    for _ in range(_MOST_STEPS):
        is_free = np.where(slope < 0, x > lows, x < highs)
        sizes, axes = kernels.eigh(information * np.outer(is_free, is_free))
        step = (axes * ((axes.T * (slope * is_free)).sum(1) / (sizes + damping))).sum(1)
        tried = np.clip(x + step / max(1, np.abs(step).max() / _LONGEST_STEP), lows, highs)
        gain = (result := measured(tried))[0] - value
        if gain > 0:
            x, (value, slope, information) = tried, result
        if abs(gain) < enough:
            break
        damping = damping / 3 if gain > 0 else 10 * damping + 1
    return value, x
