"""Checking the derived penalty of `ImplicitMF`, and whether trends help it, on held-out rows."""

from dataclasses import replace
from functools import cache

from latentia.scoring.factors import Factors
from latentia.training.als import defaults
from latentia.training.als.trainer import AlsConfig, AlsTrainer, als_config
from latentia.training.data import TrainingData
from latentia.training.start import Adjustments
from latentia.training.trials.adjustments import Fit, Ladder, choose_adjustments
from latentia.training.trials.lists import has_times


def adjusted(config: AlsConfig, adjustments: Adjustments) -> AlsConfig:
    return replace(config, regularization=adjustments.penalty_scale * config.regularization)


def tune(
    data: TrainingData, factors: int | None, confidence: float | None, seed: int
) -> Adjustments:
    def prepare(part: TrainingData, first: Adjustments) -> Fit:
        config = als_config(part, factors=factors, confidence=confidence, seed=seed)
        config = replace(config, factors=min(config.factors, defaults.TRIAL_FACTORS))
        trainer = AlsTrainer(part, adjusted(config, first))
        for number in range(defaults.TRIAL_EPOCHS):
            trainer.epoch(number)
        begun = trainer.scorer()

        @cache
        def one_more_epoch(scale: float) -> Factors:
            trainer.restart(begun.users.factors, begun.items.factors, scale * config.regularization)
            trainer.epoch(defaults.TRIAL_EPOCHS)
            return trainer.scorer()

        return lambda each: trainer.with_trend(one_more_epoch(each.penalty_scale), each.trend)

    ladders = {"penalty_scale": Ladder(defaults.PENALTY_SCALES, defaults.TRIAL_CAUTION)}
    if has_times(data):
        ladders = {"trend": Ladder(defaults.TRENDS, defaults.TREND_CAUTION)} | ladders
    return choose_adjustments(data, prepare, ladders, seed)
