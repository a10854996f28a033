"""On little data, how strong the penalty should be is found by trial on held-out ratings."""

from collections.abc import Callable
from math import inf

import numpy as np

from latentia.scoring.scorer import Scorer
from latentia.training.data import TrainingData

LITTLE = 60_000
"""Up to this many ratings, a trial takes some tens of milliseconds at most."""
_STRENGTHS = (1, 0.3, 0.1, 0.03, 0.005)
_HELD_OUT = 1500
_FOLDS = 5
_CLEARLY = 0.96
"""A weaker penalty must cut the squared error to this share, or it may just have been lucky."""


def choose_strength(
    data: TrainingData, fit: Callable[[TrainingData, float], Scorer], seed: int
) -> float:
    """`fit` takes part of the data, and a factor on the derived penalty."""
    if not 4 * _FOLDS <= (count := data.count) <= LITTLE:
        return 1
    users, (_, items, values) = data.by_user.rows(), data.by_user
    folds = np.random.default_rng(seed).permutation(count) % _FOLDS
    used = range(min(_FOLDS, -(-_HELD_OUT * _FOLDS // count)))
    trials = [(data.subset(folds != fold), folds == fold) for fold in used]
    best, least = 1.0, inf
    for strength in _STRENGTHS:
        error = 0.0
        for part, held in trials:
            predicted = fit(part, strength).score(users[held], items[held], data.threads)
            error += float(np.square(predicted.clip(data.low, data.high) - values[held]).sum())
        if error < _CLEARLY * least:
            best, least = strength, error
        elif error > least / _CLEARLY:
            break
    return best
