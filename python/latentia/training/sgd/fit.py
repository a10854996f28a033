"""A whole fit by gradient descent: the trials, the trainer, and the retry if training blows up."""

from collections.abc import Callable
from dataclasses import replace
from math import inf, sqrt

import numpy as np

from latentia.data.sparse import Sparse
from latentia.errors import DivergenceError, warn
from latentia.kernels.arrays import Floats
from latentia.scoring.scorer import Scorer
from latentia.training.data import TrainingData
from latentia.training.loop import Loop, Trained, diverged
from latentia.training.sgd.config import SgdConfig, SgdSettings
from latentia.training.sgd.defaults import LARGE_MEAN, SgdDefaults
from latentia.training.sgd.grid import GridTrainer
from latentia.training.sgd.rules import derived_epochs, resolve
from latentia.training.sgd.summed import BatchTrainer, UserStepTrainer
from latentia.training.sgd.trainer import SgdTrainer
from latentia.training.sgd.tuning import choose_adjustments
from latentia.training.sgd.user_major import UserMajorTrainer
from latentia.training.start import Adjustments

_BY_STEP: dict[str, type[SgdTrainer]] = {
    "rating": GridTrainer,
    "user": UserStepTrainer,
    "batch": BatchTrainer,
}


def new_trainer(data: TrainingData, config: SgdConfig) -> SgdTrainer:
    user_major = config.defaults.implicit_rate or config.defaults.neighbors
    return (UserMajorTrainer if user_major else _BY_STEP[config.given.step])(data, config)


def fit_sgd(defaults: SgdDefaults, given: SgdSettings, data: TrainingData, loop: Loop) -> Trained:
    tried, data = given, data.rated()
    if given.patience and given.epochs:  # Then `epochs` is only a limit, and may be huge.
        epochs = min(given.epochs, derived_epochs(defaults, given.step, data.count))
        tried = replace(given, epochs=epochs)

    def attempt(retry_scale: float) -> Trained:
        def trial(part: TrainingData, adjustments: Adjustments) -> Scorer:
            own = replace(tried, factors=adjustments.factors or tried.factors)
            trainer = new_trainer(part, resolve(defaults, own, part, retry_scale, adjustments))
            return Loop().run(trainer, part.count, given.tol)[0]

        adjustments = choose_adjustments(defaults, tried, data, trial)
        config = resolve(defaults, given, data, retry_scale, adjustments)
        scorer, history = loop.run(new_trainer(data, config), data.count, given.tol, given.patience)
        if has_blown_up(scorer, data.by_user, config, data.rating_std, data.weights):
            raise diverged(len(history))
        return Trained(scorer, history, config, data.choices(adjustments))

    warn_if_far_from_zero(defaults, data)
    try:
        return with_retries(attempt, given)
    except DivergenceError:
        if data.start is None or given.learning_rate:
            raise
    # No rate brings back a start whose factors dwarf the spread of these ratings.
    return fit_sgd(defaults, given, replace(data, start=None), loop)


def warn_if_far_from_zero(defaults: SgdDefaults, data: TrainingData) -> None:
    """Factors that carry a large mean are stable only at a rate too low to learn the rest."""
    size = abs(data.mean)
    if not defaults.centred and size > LARGE_MEAN * data.deviation > 1e-9 * size:
        warn(
            f"the ratings' mean of {data.mean:.6g} is far from zero, given their deviation of "
            f"{data.deviation:.3g}, and a model without a mean term learns little from such "
            "ratings: use BiasedMF, or subtract the mean"
        )


def with_retries(
    attempt: Callable[[float], Trained], given: SgdSettings, retry_scale: float = 1
) -> Trained:
    """Retry with ever lower derived learning rates, since extreme outliers can upset even those."""
    rates = given.bias_learning_rate, given.implicit_learning_rate, given.neighbor_learning_rate
    while True:
        try:
            return attempt(retry_scale)
        except DivergenceError:
            if retry_scale < 1e-3 or {given.learning_rate, *rates} != {None}:
                raise
            retry_scale /= 4


def has_blown_up(
    scorer: Scorer,
    by_user: Sparse,
    config: SgdConfig,
    rating_std: float,
    weights: Floats | None = None,
) -> bool:
    """Whether a model, though finite, is far worse on a sample of its ratings than it began."""
    sample = np.arange(0, len(by_user.values), max(1, len(by_user.values) // 2000))
    users, values = by_user.rows_at(sample), by_user.values[sample].astype(np.float64)
    weights = None if weights is None else weights[sample]
    with np.errstate(all="ignore"):
        scores = scorer.score(users, by_user.columns[sample], 1)
        error = sqrt(np.average(np.square(values - scores), weights=weights))
    if config.defaults.non_negative and config.given.learning_rate and values.any():
        error = error if scores[values > 0].any() else inf  # Steps that overshoot end at zero.
    from_offset = max(
        sqrt(np.average(np.square(values - config.offset), weights=weights)), rating_std
    )
    constant = 1 if config.is_logistic else from_offset
    growth = config.factors / 4 if config.init == "uniform" else sqrt(config.factors)
    return not error <= 1.5 * (constant + config.init_scale**2 * growth)
