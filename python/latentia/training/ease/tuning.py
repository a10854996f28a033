"""Checking EASE's derived penalty on held-out rows."""

from dataclasses import replace

import numpy as np

from latentia.scoring.weighting import Weighting
from latentia.training.data import TrainingData
from latentia.training.ease import defaults
from latentia.training.ease.regressions import EaseConfig, derive_config, fit_item_weights
from latentia.training.loop import Loop
from latentia.training.start import Adjustments
from latentia.training.trials.adjustments import Fit, Ladder, choose_adjustments


def adjusted(config: EaseConfig, adjustments: Adjustments) -> EaseConfig:
    """Both parts of the penalty are scaled, since either alone can be far too strong."""
    scale = adjustments.penalty_scale
    return replace(
        config,
        regularization=scale * config.regularization,
        penalty_share=scale * config.penalty_share,
    )


def tune(
    data: TrainingData, neighbors: int | None, weighting: Weighting | None, seed: int
) -> Adjustments:
    def prepare(part: TrainingData, first: Adjustments) -> Fit:
        config = derive_config(part, None, neighbors, part.histories.pairs.times)
        limits = np.minimum(config.neighbor_limits, defaults.TRIAL_NEIGHBORS)
        config = replace(config, neighbor_limits=limits)
        return lambda each: fit_item_weights(part, adjusted(config, each), weighting, Loop())

    ladders = {"penalty_scale": Ladder(defaults.PENALTY_SCALES, defaults.TRIAL_CAUTION)}
    return choose_adjustments(data, prepare, ladders, seed)
