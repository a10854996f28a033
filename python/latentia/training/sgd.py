"""A whole fit by gradient descent: the choice of a trainer, and the retry if training blows up."""

from collections.abc import Callable
from math import sqrt

import numpy as np

from latentia.data.sparse import Sparse
from latentia.errors import DivergenceError
from latentia.scoring.scorer import Scorer
from latentia.training.data import TrainingData
from latentia.training.descent import SgdTrainer
from latentia.training.grid import GridTrainer
from latentia.training.loop import Loop, Trained, diverged
from latentia.training.sgd_config import SgdConfig, SgdDefaults, SgdSettings, resolve
from latentia.training.strength import choose_strength
from latentia.training.summed import BatchTrainer, UserStepTrainer
from latentia.training.user_major import UserMajorTrainer

_BY_STEP: dict[str, type[SgdTrainer]] = {
    "rating": GridTrainer,
    "user": UserStepTrainer,
    "batch": BatchTrainer,
}


def new_trainer(data: TrainingData, config: SgdConfig) -> SgdTrainer:
    user_major = config.defaults.implicit_rate or config.defaults.neighbors
    return (UserMajorTrainer if user_major else _BY_STEP[config.given.step])(data, config)


def fit_sgd(defaults: SgdDefaults, given: SgdSettings, data: TrainingData, loop: Loop) -> Trained:
    def attempt(pace: float) -> Trained:
        def trial(part: TrainingData, strength: float) -> Scorer:
            trainer = new_trainer(part, resolve(defaults, given, part, pace, strength))
            return Loop().run(trainer, part.count, given.tol)[0]

        # Without a penalty, it is the number of epochs that the strength decides.
        left_alone = (given.regularization if defaults.penalty else given.epochs) is None
        strength = (
            choose_strength(data, trial, given.seed) if left_alone and defaults.factors else 1
        )
        config = resolve(defaults, given, data, pace, strength)
        scorer, history = loop.run(new_trainer(data, config), data.count, given.tol, given.patience)
        if has_blown_up(scorer, data.by_user, config, data.rating_std):
            raise diverged(len(history))
        return Trained(scorer, history, config)

    return with_retries(attempt, given)


def with_retries(
    attempt: Callable[[float], Trained], given: SgdSettings, pace: float = 1
) -> Trained:
    """Try ever smaller shares of the derived rates, where wild outliers upset even those."""
    rates = given.bias_learning_rate, given.implicit_learning_rate, given.neighbor_learning_rate
    while True:
        try:
            return attempt(pace)
        except DivergenceError:
            if pace < 1e-3 or {given.learning_rate, *rates} != {None}:
                raise
            pace /= 4


def has_blown_up(scorer: Scorer, by_user: Sparse, config: SgdConfig, rating_std: float) -> bool:
    """Whether a model, though finite, is far worse on a sample of its ratings than it began."""
    sample = np.arange(0, len(by_user.values), max(1, len(by_user.values) // 2000))
    users = (np.searchsorted(by_user.starts, sample, "right") - 1).astype(np.uint32)
    values = by_user.values[sample].astype(np.float64)
    with np.errstate(all="ignore"):
        error = sqrt(np.mean(np.square(values - scorer.score(users, by_user.columns[sample], 1))))
    constant = max(sqrt(np.mean(np.square(values - config.offset))), rating_std)
    growth = config.factors / 4 if config.init == "uniform" else sqrt(config.factors)
    return not error <= 1.5 * (constant + config.init_scale**2 * growth)
