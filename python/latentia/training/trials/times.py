"""Chooses the scales and the weights of a model's time term, on held-out training ratings.

The model's own errors will not do, even once rows are folded in again without the held-out
ratings: the other rows have seen those, and the weights would reward the overfit. So a small model
of the same kind is fitted without them. `benches/timed_ratings.py` checks the constants.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from latentia import kernels
from latentia.data.entries import Entries
from latentia.errors import DataError, DivergenceError
from latentia.kernels.arrays import UNKNOWN, Doubles
from latentia.scoring.scorer import Scorer
from latentia.scoring.time_term import INPUTS, NO_TERM, TimedPairs, TimeTerm
from latentia.training.data import TrainingData
from latentia.training.trials.search import Trial, is_significant, sample_of_users

TrialFit = Callable[[TrainingData], Scorer]

FEWEST_RATINGS, MOST_RATINGS = 200, 250_000
"""With fewer ratings there is no term. Of more, the trial takes a sample of the users."""
HELD_OUT_SHARE = 0.2
SCALES, GAP_QUANTILES = 7, (0.02, 0.995)
"""The scales rise by equal factors, from half of a short gap between ratings to a long one."""
HORIZON_QUANTILE = 0.95
"""The horizon is half of this quantile of all gaps, ties included: a long gap in a sitting."""
SHORTEST = 1e-30
"""The only scale where each user's times are all equal, so that only the very same time is near."""
PRIOR_STD = 0.2
"""The standard deviation of the normal prior on each weight, which sets the ridge penalty."""
FOLDS, CAUTION = 5, 2.0
"""The term is kept if its cross-validated gain is more than `CAUTION` standard errors."""


class PendingTimeTerm:
    """A term that is chosen when it is first needed, so that it adds nothing to a fit.

    It depends only on the data of the fit, so it is the same whenever that is, and threads may race
    to choose it. It then lets go of those data.
    """

    def __init__(self, data: TrainingData, fit: TrialFit, seed: int) -> None:
        self._known: TimeTerm | tuple[TrainingData, TrialFit, int] = data, fit, seed

    def chosen(self, threads: int) -> TimeTerm:
        if isinstance(known := self._known, tuple):
            data, fit, seed = known
            known = self._known = choose_time_term(replace(data, threads=threads), fit, seed)
        return known


def choose_time_term(data: TrainingData, fit: TrialFit, seed: int) -> TimeTerm:
    random, scale = np.random.default_rng(seed), data.scale
    data = sample_of_users(data.rated(), MOST_RATINGS, random)
    times = data.histories.pairs.times
    assert scale is not None and times is not None
    if len(timed := np.flatnonzero(times > -np.inf)) < FEWEST_RATINGS:
        return NO_TERM
    held = np.sort(random.choice(timed, int(HELD_OUT_SHARE * len(timed)), replace=False))
    part, users, items, ratings, held_weights = Trial.holding_out(data, held)
    try:
        scorer = fit(part)
    except (DataError, DivergenceError):  # Given settings may suit only the whole of the data.
        return NO_TERM
    # An id that has no rating left stands for one that the model does not know.
    users, items = (
        np.where(part.histories.counts(side)[codes] > 0, codes, np.uint32(UNKNOWN))
        for side, codes in enumerate((users, items))
    )
    scales, horizon = _scales_and_horizon(data.histories.pairs)
    untimed = scorer.score(users, items, data.threads)
    inputs = TimeTerm(scales, horizon, np.eye(INPUTS * len(scales))).outputs(
        scorer, TimedPairs(users, times[held], untimed), data.threads
    )
    # The supports predict how much the term gains, and the other inputs predict the rating.
    is_support = np.arange(inputs.shape[1]) % INPUTS == INPUTS - 1
    # Rows times the roots of their weights make each regression and each error a weighted one.
    roots, means, predicted = (
        np.sqrt(held_weights, dtype=np.float64),
        inputs[:, ~is_support],
        untimed.copy(),
    )
    design, errors = roots[:, None] * means, roots * (ratings - untimed)
    folds = random.integers(FOLDS, size=data.sizes[0] + 1).take(users, mode="clip")
    for rows in (folds == fold for fold in range(FOLDS)):
        predicted[rows] += np.einsum("ij,j->i", means[rows], _ridge(design[~rows], errors[~rows]))
    before, after = (np.square(ratings - scale.clip(each)) for each in (untimed, predicted))
    if not is_significant(held_weights * (before - after), CAUTION):
        return NO_TERM
    weights = np.zeros((inputs.shape[1], 2))
    weights[~is_support, 0] = _ridge(design, errors)
    shares = (before - after) / (held_weights * before).mean()  # Of a rating of weight 1.
    weights[is_support, 1] = _ridge(roots[:, None] * inputs[:, is_support], roots * shares)
    return TimeTerm(scales, horizon, weights)


def _scales_and_horizon(ratings: Entries) -> tuple[Doubles, float]:
    """From the gaps between each user's successive times, so that their unit does not matter."""
    assert ratings.times is not None
    known = ratings.times > -np.inf
    users, times = ratings.rows.rows()[known], ratings.times[known]
    gaps = np.diff(times[np.lexsort((times, users))])[users[1:] == users[:-1]]
    gaps = gaps[gaps < 1 / SHORTEST]
    if not len(distinct := gaps[gaps > 2 * SHORTEST]):
        return np.array([SHORTEST]), SHORTEST
    short, long = np.quantile(distinct, GAP_QUANTILES, method="lower")
    horizon = max(np.quantile(gaps, HORIZON_QUANTILE, method="lower"), short) / 2
    return np.geomspace(short / 2, long, SCALES), float(horizon)


def _ridge(inputs: Doubles, targets: Doubles) -> Doubles:
    penalty = np.square(targets).sum() / max(len(targets), 1) / PRIOR_STD**2
    values, axes = kernels.eigh(kernels.product(inputs.T, inputs))
    in_axes = np.einsum("i,ij->j", np.einsum("i,ij->j", targets, inputs), axes)
    weights: Doubles = np.einsum("ij,j->i", axes, in_axes / (values.clip(0) + (penalty or 1)))
    return weights
