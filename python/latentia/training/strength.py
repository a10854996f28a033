"""On little data, how strong the penalty should be is found by trial on held-out ratings."""

from collections.abc import Callable
from math import inf

import numpy as np

from latentia.scoring.scorer import Scorer
from latentia.training.data import TrainingData
from latentia.training.trials import Trial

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
    folds = np.random.default_rng(seed).permutation(count) % _FOLDS
    used = range(min(_FOLDS, -(-_HELD_OUT * _FOLDS // count)))
    trials = [Trial.holding_out(data, folds == fold) for fold in used]
    best, least = 1.0, inf
    for strength in _STRENGTHS:
        error = 0.0
        for part, users, items, values in trials:
            predicted = fit(part, strength).score(users, items, data.threads)
            error += float(
                np.square((data.scale.clip(predicted) if data.scale else predicted) - values).sum()
            )
        if error < _CLEARLY * least:
            best, least = strength, error
        elif error > least / _CLEARLY:
            break
    return best
