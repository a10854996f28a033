"""Fits the derived settings of gradient descent to the data, by trial on held-out ratings.

The rules in `sgd_rules` suit people's ratings. One cheap pilot fit shows whether they suit these
data too, and only if they do not is there a search.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from math import inf, log, sqrt
from typing import Any

import numpy as np

from latentia.errors import DivergenceError
from latentia.kernels.arrays import Doubles
from latentia.scoring.scorer import Scorer
from latentia.training.baseline import DAMPING, ROUGH_EPOCHS, fit_baseline
from latentia.training.data import TrainingData
from latentia.training.sgd.config import SgdDefaults, SgdSettings
from latentia.training.sgd.diagnosis import HeldOutFit
from latentia.training.sgd.rules import derived_epochs
from latentia.training.start import Tuning
from latentia.training.trials.search import Trial, climb, sample_of_users

FEWEST_RATINGS = 20
"""With fewer, nothing is tried."""
_MOST_RATINGS, _MOST_WITH_NEIGHBORS = 4_000_000, 200_000
"""Trials take a sample of larger data. Each trial has to find its own neighbours."""
_PARTS, _MOST_FOLDS, _HELD_OUT = 8, 3, (1500, 30_000)
"""One part is held out, or several in turn, for a number of ratings in this range if possible."""
_PILOT_UPDATES, _PILOT_SHARE = 3_400_000, 0.13
"""The pilot runs so many updates, but no more than all the epochs and no less than this share."""
_MOST_UPDATES, _MOST_EPOCHS, _MOST_FACTORS = 100_000_000, 1000, 256
_STRENGTHS = 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.55, 1, 2, 5, 30
_EFFORTS = 1, 3, 9, 27
_SPEEDS = 0.01, 0.1, 0.3, 1
_DAMPINGS = 0.03, 0.3, 1, 3, 10, 30, 300
_MATERIAL = 0.01
"""The share of the squared error that is worth a search, or three times the epochs."""
_CAUTION = 1.5
"""In standard errors, for a step that lets the model fit more. Other steps need only gain."""
_ROUNDS = 3

Fit = Callable[[TrainingData, Tuning], Scorer]


def choose_tuning(
    defaults: SgdDefaults, given: SgdSettings, data: TrainingData, fit: Fit
) -> Tuning:
    """`fit` trains on a part of the data, unwatched."""
    if data.start and data.start.choices:
        return data.start.choices.tuning
    # Without a penalty, it is the number of epochs that limits the fit.
    limit = given.regularization if defaults.penalty else given.epochs
    if limit is not None or data.count < FEWEST_RATINGS or not data.deviation:
        return Tuning()
    trials = _trials(defaults, data, given.seed)
    if sum(len(trial.values) for trial in trials) < 2:
        return Tuning()
    search = _Search(defaults, given, data.count, trials, fit)
    return Tuning() if search.rules_suit() else search.run()


def _trials(defaults: SgdDefaults, data: TrainingData, seed: int) -> list[Trial]:
    random = np.random.default_rng(seed)
    data = sample_of_users(
        data, _MOST_WITH_NEIGHBORS if defaults.neighbors else _MOST_RATINGS, random
    )
    count = data.count
    parts = max(_PARTS, count // _HELD_OUT[1])
    used = min(_MOST_FOLDS, -(-_HELD_OUT[0] * parts // count))
    folds = np.array_split(random.choice(count, used * count // parts, replace=False), used)
    trials = [Trial.holding_out(data, np.sort(fold)) for fold in folds]
    if not defaults.bias_rate:
        trials = [_without_cold_rows(trial) for trial in trials]
    return [trial for trial in trials if len(trial.values)]


def _without_cold_rows(trial: Trial) -> Trial:
    """Without biases, an untrained row does not predict as an unknown id does in a real model."""
    histories = trial.data.histories
    kept = (histories.user_counts[trial.users] > 0) & (histories.item_counts[trial.items] > 0)
    return Trial(trial.data, trial.users[kept], trial.items[kept], trial.values[kept])


class _Search:
    """Changes one setting of `best` at a time, and keeps what the held-out ratings prefer."""

    def __init__(
        self, defaults: SgdDefaults, given: SgdSettings, count: int, trials: list[Trial], fit: Fit
    ) -> None:
        self.defaults, self.given, self.count = defaults, given, count
        self.trials, self.fit = trials, fit
        self.epochs = given.epochs or derived_epochs(defaults, given.step, count)
        self.known: dict[Tuning, HeldOutFit | None] = {}
        self.best = Tuning()

    def rules_suit(self) -> bool:
        share = min(1, max(_PILOT_SHARE, _PILOT_UPDATES / (self.epochs * self.count)))
        if self.given.step == "batch":  # Its momentum takes some epochs to build up.
            share = min(1, 2 * share)
        pilot = Tuning(effort=share, speed=share**-0.5)
        self.known[pilot] = fit = self._try(pilot)
        # A pilot that was cut short leaves more to gain, whatever the data.
        return not fit.has_little_noise() and fit.gain_by_rescaling() < _MATERIAL * (3 - 2 * share)

    def run(self) -> Tuning:
        defaults, given = self.defaults, self.given
        baseline_error = self._choose_damping()
        damping = self.best.damping
        updates = _MOST_UPDATES / (10 if defaults.neighbors else 1)  # Theirs are that much dearer.
        most = min(_MOST_EPOCHS, updates / self.count) / self.epochs
        efforts = [1] if given.epochs else [each for each in _EFFORTS if each <= max(most, 3)]
        strengths = [each for each in _STRENGTHS if defaults.factors or each >= 1]
        if defaults.penalty and defaults.factors:
            # Factors that have not begun to grow gain nothing from either change alone.
            self._consider([replace(self.best, strength=0.55, effort=efforts[:2][-1])])
        for _ in range(_ROUNDS):
            before = self.best
            if defaults.penalty:
                self._climb("strength", strengths, bolder=-1)
            if defaults.factors and given.factors is None:
                self._choose_factors()
            if not defaults.centred and given.learning_rate is None:
                # A penalty would shrink the mean too. Slow steps keep the fit near its start.
                self._climb("speed", _SPEEDS, bolder=1)
            self._climb("effort", efforts, bolder=1)
            if damping and (fit := self._measured(self.best)):
                # The best damping is the noise's variance over the biases', so it falls with it.
                share = max(float(fit.errors.mean()) / baseline_error, 1e-9)
                if share < 0.5:
                    weaker = damping[0] * share, damping[1] * share
                    self._consider([replace(self.best, damping=weaker)])
            if self.best == before:
                break
        if defaults.penalty and defaults.bias_rate:
            # With long-tailed errors, many steps gain by luck. Together they must beat the biases.
            found, self.best = self.best, Tuning(_STRENGTHS[-1], damping=damping)
            self._consider([found])
        return self.best

    def _choose_damping(self) -> float:
        """By trials of the baseline, whose squared error it returns."""
        given = self.given
        literal = given.bias_regularization, given.bias_learning_rate, given.learning_rate
        if not self.defaults.bias_rate or set(literal) != {None} or given.loss == "logistic":
            return inf

        def quality(sides: Mapping[str, float]) -> Doubles:
            damping = sides["users"], sides["items"]
            fits = [fit_baseline(trial.data, damping, ROUGH_EPOCHS) for trial in self.trials]
            return -HeldOutFit(self.trials, fits).errors

        start = {"items": DAMPING[1], "users": DAMPING[0]}
        found = climb(start, dict.fromkeys(start, _DAMPINGS), quality, _CAUTION / 2)
        self.best = Tuning(damping=(found["users"], found["items"]))
        return -float(quality(found).mean()) or inf

    def _choose_factors(self) -> None:
        if (fit := self._measured(self.best)) is None:
            return
        best, now = self.best, self.best.factors or self.defaults.factors
        if (rank := fit.useful_rank()) > 0.8 * now and now % self.defaults.factors == 0:
            self._consider([replace(best, factors=min(2 * now, _MOST_FACTORS))])
        elif rank < now:
            # With no factors to spare, less of a penalty is needed.
            weaker = _STRENGTHS[max(_STRENGTHS.index(best.strength) - 2, 0)]
            strengths = [best.strength, weaker] if self.defaults.penalty else [best.strength]
            self._consider(replace(best, factors=rank, strength=each) for each in strengths)
        else:
            self._consider([replace(best, factors=now + 1 + now // 4)])

    def _climb(self, name: str, ladder: Sequence[float], bolder: int) -> None:
        """`bolder` is the direction on the ladder in which the model fits more."""

        def quality(setting: Mapping[str, Any]) -> Doubles:
            return self._quality(replace(self.best, **setting))

        start = {name: getattr(self.best, name)}
        at = ladder.index(start[name])
        # The error can fall both ways: weak factors take over what the implicit term overfits.
        ends = [
            climb(start, {name: rungs}, quality, _CAUTION if direction == bolder else 0)
            for rungs, direction in ((ladder[: at + 1], -1), (ladder[at:], 1))
        ]
        found: dict[str, Any] = max(ends, key=lambda end: quality(end).mean())
        self.best = replace(self.best, **found)

    def _consider(self, candidates: Iterable[Tuning]) -> None:
        for candidate in candidates:
            gains = self._quality(candidate) - self._quality(self.best)
            if gains.mean() > _CAUTION * gains.std() / sqrt(len(gains)):
                self.best = candidate

    def _quality(self, tuning: Tuning) -> Doubles:
        """For each held-out rating. More epochs have to earn their time."""
        if (fit := self._measured(tuning)) is None:
            return np.full(sum(len(trial.values) for trial in self.trials), -1e100)
        return -fit.errors * (1 + _MATERIAL * log(tuning.effort, 3))

    def _measured(self, tuning: Tuning) -> HeldOutFit | None:
        """None if training blows up."""
        if tuning not in self.known:
            try:
                self.known[tuning] = self._try(tuning)
            except DivergenceError:
                if tuning == self.best:
                    raise
                self.known[tuning] = None
        return self.known[tuning]

    def _try(self, tuning: Tuning) -> HeldOutFit:
        return HeldOutFit(self.trials, [self.fit(trial.data, tuning) for trial in self.trials])
