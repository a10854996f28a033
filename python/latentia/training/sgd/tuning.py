"""Fits the derived settings of gradient descent to the data, by trial on held-out ratings.

The rules in `rules.py` suit people's ratings. One cheap pilot fit shows whether they suit these
data too, and only if they do not is there a search.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import inf, log
from typing import Any

import numpy as np

from latentia.errors import DivergenceError
from latentia.kernels.arrays import Doubles
from latentia.scoring.scorer import Scorer
from latentia.training.baseline import DAMPING, ROUGH_EPOCHS, fit_baseline
from latentia.training.data import TrainingData
from latentia.training.sgd import defaults as tuned
from latentia.training.sgd.config import SgdSettings
from latentia.training.sgd.defaults import SgdDefaults
from latentia.training.sgd.diagnosis import HeldOutFit
from latentia.training.sgd.rules import derived_epochs
from latentia.training.start import Adjustments
from latentia.training.trials.search import Trial, climb, is_significant, sample_of_users

Fit = Callable[[TrainingData, Adjustments], Scorer]


def choose_adjustments(
    defaults: SgdDefaults, given: SgdSettings, data: TrainingData, fit: Fit
) -> Adjustments:
    """`fit` trains on a part of the data, with no callback and no progress bar."""
    if data.start and data.start.choices:
        return data.start.choices.adjustments
    # Without a penalty, it is the number of epochs that limits the fit.
    limit = given.regularization if defaults.penalty else given.epochs
    if limit is not None or data.count < tuned.FEWEST_RATINGS or not data.deviation:
        return Adjustments()
    trials = _trials(defaults, data, given.seed)
    if sum(len(trial.values) for trial in trials) < 2:
        return Adjustments()
    search = _Search(defaults, given, data.count, trials, fit)
    return Adjustments() if search.rules_suit() else search.run()


def _trials(defaults: SgdDefaults, data: TrainingData, seed: int) -> list[Trial]:
    random = np.random.default_rng(seed)
    most = tuned.MOST_RATINGS_WITH_NEIGHBORS if defaults.neighbors else tuned.MOST_RATINGS
    data = sample_of_users(data, most, random)
    count = data.count
    parts = max(tuned.PARTS, count // tuned.HELD_OUT[1])
    used = min(tuned.MOST_FOLDS, -(-tuned.HELD_OUT[0] * parts // count))
    folds = np.array_split(random.choice(count, used * count // parts, replace=False), used)
    trials = [Trial.holding_out(data, np.sort(fold)) for fold in folds]
    if not defaults.bias_rate:
        trials = [_without_cold_rows(trial) for trial in trials]
    return [trial for trial in trials if len(trial.values)]


def _without_cold_rows(trial: Trial) -> Trial:
    """Without biases, an untrained row does not predict as an unknown id does in a real model."""
    histories = trial.data.histories
    kept = (histories.user_counts[trial.users] > 0) & (histories.item_counts[trial.items] > 0)
    return trial.where(kept)


class _Search:
    """Changes one setting of `best` at a time, and keeps what the held-out ratings prefer."""

    def __init__(
        self, defaults: SgdDefaults, given: SgdSettings, count: int, trials: list[Trial], fit: Fit
    ) -> None:
        self.defaults, self.given, self.count = defaults, given, count
        self.trials, self.fit = trials, fit
        self.epochs = given.epochs or derived_epochs(defaults, given.step, count)
        self.known: dict[Adjustments, HeldOutFit | None] = {}
        self.best = Adjustments()

    def rules_suit(self) -> bool:
        share = min(1, max(tuned.PILOT_SHARE, tuned.PILOT_UPDATES / (self.epochs * self.count)))
        if self.given.step == "batch":  # Its momentum takes some epochs to build up.
            share = min(1, 2 * share)
        if share < 1:  # A pilot that was cut short leaves more to gain, whatever the data.
            return self._passes(share, 3 - 2 * share)
        # The implicit term makes epochs costly. Half of them do if they leave nothing to gain.
        return bool(self.defaults.implicit_rate and self._passes(0.5, 1)) or self._passes(1, 1)

    def _passes(self, share: float, tolerance: float) -> bool:
        """Whether a pilot with this share of the epochs looks like one of people's ratings."""
        pilot = Adjustments(epoch_scale=share, rate_scale=share**-0.5)
        if share < 1 and (self.given.factors or self.defaults.factors) > tuned.PILOT_FACTORS:
            pilot = replace(pilot, factors=tuned.PILOT_FACTORS)
        self.known[pilot] = fit = self._try(pilot)
        material = tolerance * tuned.MATERIAL_GAIN
        return not fit.errors.mean() < tuned.LITTLE_NOISE and fit.gain_by_rescaling() < material

    def run(self) -> Adjustments:
        defaults, given = self.defaults, self.given
        baseline_error = self._choose_damping()
        damping = self.best.damping
        updates = tuned.SEARCH_UPDATES / (tuned.NEIGHBOR_UPDATE_COST if defaults.neighbors else 1)
        most = min(tuned.SEARCH_EPOCHS, updates / self.count) / self.epochs
        epoch_scales = [1] if given.epochs else [s for s in tuned.EPOCH_SCALES if s <= max(most, 3)]
        penalty_scales = [s for s in tuned.PENALTY_SCALES if defaults.factors or s >= 1]
        if defaults.penalty and defaults.factors:
            longer = epoch_scales[:2][-1]
            self._consider(Adjustments(tuned.FIRST_PENALTY_SCALE, longer, damping=damping))
        for _ in range(tuned.SEARCH_ROUNDS):
            before = self.best
            if defaults.penalty:
                self._climb("penalty_scale", penalty_scales, bolder=-1)
            if defaults.factors and given.factors is None:
                self._choose_factors()
            if not defaults.centred and given.learning_rate is None:
                # A penalty would shrink the mean too. Slow steps keep the fit near its start.
                self._climb("rate_scale", tuned.RATE_SCALES, bolder=1)
            self._climb("epoch_scale", epoch_scales, bolder=1)
            if damping and (fit := self._measured(self.best)):
                # The best damping is the noise's variance over the biases', so it falls with it.
                share = max(float(fit.errors.mean()) / baseline_error, 1e-9)
                if share < 0.5:
                    weaker = damping[0] * share, damping[1] * share
                    self._consider(replace(self.best, damping=weaker))
            if self.best == before:
                break
        if defaults.penalty and defaults.bias_rate:
            # With long-tailed errors, many steps gain by luck. Together they must beat the biases.
            found, self.best = self.best, Adjustments(tuned.PENALTY_SCALES[-1], damping=damping)
            self._consider(found)
        return self.best

    def _choose_damping(self) -> float:
        """Choose the biases' damping by trials of the baseline, and return its squared error."""
        given = self.given
        literal = given.bias_regularization, given.bias_learning_rate, given.learning_rate
        if not self.defaults.bias_rate or set(literal) != {None} or given.loss == "logistic":
            return inf

        def quality(sides: Mapping[str, float]) -> Doubles:
            damping = sides["users"], sides["items"]
            fits = [fit_baseline(trial.data, damping, ROUGH_EPOCHS) for trial in self.trials]
            return -HeldOutFit(self.trials, fits).errors

        start = {"items": DAMPING[1], "users": DAMPING[0]}
        found = climb(start, dict.fromkeys(start, tuned.DAMPINGS), quality, tuned.CAUTION / 2)
        self.best = Adjustments(damping=(found["users"], found["items"]))
        return -float(quality(found).mean()) or inf

    def _choose_factors(self) -> None:
        if (fit := self._measured(self.best)) is None:
            return
        best, now = self.best, self.best.factors or self.defaults.factors
        rank = fit.useful_rank()
        if rank > tuned.FULL_RANK_SHARE * now and now % self.defaults.factors == 0:
            self._consider(replace(best, factors=min(2 * now, tuned.SEARCH_FACTORS)))
        elif rank < now:
            self._consider(replace(best, factors=rank))
            if self.defaults.penalty:  # With no factors to spare, less of a penalty is needed.
                rung = max(tuned.PENALTY_SCALES.index(best.penalty_scale) - 2, 0)
                weaker = tuned.PENALTY_SCALES[rung]
                self._consider(replace(best, factors=rank, penalty_scale=weaker))
        else:
            self._consider(replace(best, factors=now + 1 + now // 4))

    def _climb(self, name: str, ladder: Sequence[float], bolder: int) -> None:
        """`bolder` is the direction on the ladder in which the model fits more."""

        def quality(setting: Mapping[str, Any]) -> Doubles:
            return self._quality(replace(self.best, **setting))

        start = {name: getattr(self.best, name)}
        at = ladder.index(start[name])
        # The error can fall both ways: weak factors take over what the implicit term overfits.
        ends = [
            climb(start, {name: rungs}, quality, tuned.CAUTION if direction == bolder else 0)
            for rungs, direction in ((ladder[: at + 1], -1), (ladder[at:], 1))
        ]
        found: dict[str, Any] = max(ends, key=lambda end: quality(end).mean())
        self.best = replace(self.best, **found)

    def _consider(self, candidate: Adjustments) -> None:
        if is_significant(self._quality(candidate) - self._quality(self.best), tuned.CAUTION):
            self.best = candidate

    def _quality(self, adjustments: Adjustments) -> Doubles:
        """The negative squared error of each held-out rating, with a charge for more epochs."""
        if (fit := self._measured(adjustments)) is None:
            return np.full(sum(len(trial.values) for trial in self.trials), -1e100)
        return -fit.errors * (1 + tuned.MATERIAL_GAIN * log(adjustments.epoch_scale, 3))

    def _measured(self, adjustments: Adjustments) -> HeldOutFit | None:
        """None if training blows up."""
        if adjustments not in self.known:
            try:
                self.known[adjustments] = self._try(adjustments)
            except DivergenceError:
                if adjustments == self.best:
                    raise
                self.known[adjustments] = None
        return self.known[adjustments]

    def _try(self, adjustments: Adjustments) -> HeldOutFit:
        return HeldOutFit(self.trials, [self.fit(trial.data, adjustments) for trial in self.trials])
