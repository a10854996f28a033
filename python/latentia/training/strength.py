"""On little data, how strong the penalty should be is found by trial on held-out ratings."""

from collections.abc import Callable
from dataclasses import replace
from math import inf

import numpy as np

from latentia.data.sparse import Sparse, count
from latentia.fitted import Fitted
from latentia.kernels.arrays import Codes, Doubles
from latentia.training.job import Job
from latentia.training.loop import Trainer, train

LITTLE = 60_000
"""Up to this many ratings, a trial takes some tens of milliseconds at most."""
_STRENGTHS = (1, 0.3, 0.1, 0.03, 0.005)
_HELD_OUT = 1500
_FOLDS = 5
_CLEARLY = 0.96
"""A weaker penalty must cut the squared error to this share, or it may just have been lucky."""


def choose_strength(
    job: Job,
    make: Callable[[Job, float], Trainer],
    score: Callable[[Fitted, Codes, Codes, int], Doubles],
    seed: int,
) -> float:
    summary = job.summary
    if not 4 * _FOLDS <= summary.count <= LITTLE:
        return 1
    users, (_, items, values) = job.by_user.rows(), job.by_user
    folds = np.random.default_rng(seed).permutation(summary.count) % _FOLDS
    trials = []
    for fold in range(min(_FOLDS, -(-_HELD_OUT * _FOLDS // summary.count))):
        kept = folds != fold
        by_user = Sparse.group(users[kept], items[kept], values[kept], len(summary.users), 1)
        part = replace(
            summary,
            user_counts=np.maximum(by_user.counts(), 1),
            item_counts=np.maximum(count(by_user.columns, len(summary.items)), 1),
            count=len(by_user.values),
        )
        trials.append((Job(part, by_user, job.threads), ~kept))

    best, least = 1.0, inf
    for strength in _STRENGTHS:
        error = 0.0
        for trial, held in trials:
            trainer = make(trial, strength)
            trainer.settings["patience"] = None
            fitted = train(trainer, trial.summary.count)
            predicted = fitted.clip(score(fitted, users[held], items[held], job.threads))
            error += float(np.square(predicted - values[held]).sum())
        if error < _CLEARLY * least:
            best, least = strength, error
        elif error > least / _CLEARLY:
            break
    return best
