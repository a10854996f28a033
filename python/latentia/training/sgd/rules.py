"""How the settings of gradient descent are derived from the ratings.

Defaults are written for ratings whose unit is 1, and are scaled to theirs. Factors have the root of
the ratings' unit, so their rate goes with `1 / unit` and their penalty with `unit`; a neighbour's
weight `w` multiplies a rating, so its own go with the square; biases and `c` need no scaling.
"""

from dataclasses import replace
from math import ceil, hypot, inf, log, sqrt
from typing import TypeVar

from latentia.checks.settings import ByCount, Penalties
from latentia.errors import Argument, DataError
from latentia.scoring.fold_in.logistic import not_binary
from latentia.scoring.fold_in.non_negative import require_non_negative
from latentia.training.data import TrainingData
from latentia.training.sgd import defaults as tuned
from latentia.training.sgd.config import SgdConfig, SgdSettings
from latentia.training.sgd.defaults import SgdDefaults
from latentia.training.start import Adjustments

T = TypeVar("T")


def _first(*given: T | None, default: T) -> T:
    return next((value for value in given if value is not None), default)


def derived_epochs(defaults: SgdDefaults, step: str, count: int) -> int:
    epochs = defaults.epochs if step == "rating" else defaults.summed_epochs
    return min(max(epochs, ceil(tuned.LEAST_UPDATES / count)), tuned.MOST_EPOCHS)


def _for_log_odds(own: SgdDefaults, data: TrainingData) -> SgdDefaults:
    """The sigmoid's slope at the mean is the ratings' variance, so log-odds have the unit 1 / std.

    For the factors' rate and penalty, the slope and that unit cancel to what other ratings have.
    """
    slope, scale = data.mean * (1 - data.mean), data.scale
    # No other numbers from 0 to 1 have so high a variance.
    if not scale or scale[:2] != (0, 1) or not 0 < slope < (1 + 1e-7) * data.deviation**2:
        raise not_binary()
    return replace(
        own,
        rate=tuned.LOGISTIC_RATE_SCALE * own.rate,
        bias_rate=own.bias_rate / max(slope, tuned.LEAST_LOGISTIC_SLOPE),
        bias_penalty=own.bias_penalty * slope,
        init_scale=own.init_scale / sqrt(slope),
    )


def resolve(
    defaults: SgdDefaults,
    given: SgdSettings,
    data: TrainingData,
    retry_scale: float = 1,
    adjustments: Adjustments = Adjustments(),
) -> SgdConfig:
    """Derive the settings that were not given. `SgdConfig` describes the arguments."""
    step, std, count, rate = given.step, data.rating_std, data.count, given.learning_rate
    if given.momentum and step != "batch":
        raise DataError(Argument("momentum"), f" applies to step='batch' only, not to {step!r}")
    if given.hogwild and step == "batch":
        raise DataError(
            Argument("hogwild"), " has no effect on step='batch', which uses all threads"
        )
    if given.init_scale == 0:
        raise DataError(
            Argument("init_scale"), " must be above 0: factors that start alike stay alike"
        )
    own, summed_rate_scale, momentum = defaults, 1 / defaults.rate, 0.0
    if step == "batch":
        batch_rate = tuned.BATCH_RATE if own.centred else tuned.UNCENTRED_BATCH_RATE
        summed_rate_scale, momentum = 1, tuned.BATCH_MOMENTUM if rate is None else 0.0
        own = replace(own, rate=batch_rate, bias_rate=own.bias_rate and batch_rate)
    offset = data.mean if own.centred else 0.0
    cap = tuned.ERROR_CAP if rate is None else inf
    if own.non_negative and data.scale:
        require_non_negative(data.scale.low)
    if given.loss == "logistic":
        own, offset, cap = _for_log_odds(own, data), log(data.mean / (1 - data.mean)), inf
    # Factors that carry the mean are longer, and need shorter steps.
    unit = std if own.centred else hypot(std, data.mean / 2)
    epochs = given.epochs or derived_epochs(defaults, step, count)
    epochs = max(round(epochs * adjustments.epoch_scale), 1)
    penalty_scale, rate_scale = adjustments.penalty_scale, retry_scale * adjustments.rate_scale
    usual_work = epochs * (rate_scale if rate is None else 1)
    if data.start:
        epochs = epochs if given.epochs else data.start.epochs(epochs)
        rate_scale *= data.start.work_share
    # Terms for what a user has rated are held back mostly by their low rates.
    term_rate_scale = rate_scale / max(penalty_scale, 1) ** 2
    bias_penalty: Penalties = own.bias_penalty
    if adjustments.damping:
        bias_penalty = ByCount(0, adjustments.damping[0]), ByCount(0, adjustments.damping[1])
    by_count = (own.penalty or ByCount(0, 0)) * (penalty_scale * std)
    users, items = (by_count.constant * count / size + by_count.inverse for size in data.sizes)
    # One penalty serves all `y`, and all `w` and `c`, which belong to items.
    shared = given.regularization
    shared = shared[1] if isinstance(shared, tuple) else shared
    if isinstance(shared, ByCount):  # As for an item with the average number of ratings.
        shared = shared.constant + shared.inverse * data.sizes[1] / count
    (w_rate, c_rate), (w_penalty, c_penalty) = own.neighbor_rates, own.neighbor_penalties
    return SgdConfig(
        given,
        defaults,
        retry_scale,
        adjustments,
        offset=offset,
        error_cap=cap * unit * max(penalty_scale, 1),
        summed_rate_scale=summed_rate_scale,
        full_fit_ratio=usual_work / (epochs * (rate_scale if rate is None else 1)),
        factors=given.factors or adjustments.factors or own.factors,
        epochs=epochs,
        learning_rate=_first(rate, default=rate_scale * own.rate / unit),
        regularization=_first(
            given.regularization, default=(users, items) if own.penalty_once else by_count
        ),
        bias_learning_rate=own.bias_rate
        and _first(given.bias_learning_rate, rate, default=rate_scale * own.bias_rate),
        bias_regularization=_first(
            given.bias_regularization, given.regularization, default=bias_penalty
        ),
        implicit_learning_rate=_first(
            given.implicit_learning_rate, rate, default=term_rate_scale * own.implicit_rate / unit
        ),
        implicit_regularization=_first(
            given.implicit_regularization, shared, default=own.implicit_penalty * unit
        ),
        neighbors=given.neighbors or own.neighbors,
        neighbor_learning_rate=_first(
            given.neighbor_learning_rate,
            rate,
            default=(term_rate_scale * w_rate / unit**2, term_rate_scale * c_rate),
        ),
        neighbor_regularization=_first(
            given.neighbor_regularization, shared, default=(w_penalty * unit**2, c_penalty)
        ),
        decay=_first(given.decay, default="linear" if rate is None and step != "batch" else 1.0),
        init=given.init or own.init,
        init_scale=_first(given.init_scale, default=own.init_scale * sqrt(std)),
        momentum=_first(given.momentum, default=momentum),
    )
