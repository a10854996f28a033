"""The cuts that models are compared on: shuffled folds, folds by time, and periods."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import pairwise
from math import floor
from typing import NamedTuple

import numpy as np

from latentia.checks.arguments import one_of, real_number, refusal, whole_number
from latentia.data.clock import Clock
from latentia.data.feedback import Feedback
from latentia.data.interactions import Interactions
from latentia.errors import Argument, DataError
from latentia.evaluation.splits import By, k_folds, train_test_split, units_per_second
from latentia.kernels.arrays import Doubles

Every = str | float | timedelta | np.timedelta64
Moment = str | float
"""A date in ISO form, or a number if the times are neither dates nor Unix times."""

FOLDS = 5
_DAY = 86_400
_SECONDS = {"W": 7 * _DAY, "D": _DAY, "h": 3600, "min": 60, "s": 1}
_MOST_PERIODS = 10_000


class Fold(NamedTuple):
    train: Feedback
    test: Feedback
    period: tuple[Moment, Moment] | None = None
    """The start of the test period, inclusive, and its end, exclusive."""


class Timeline:
    """The times of some data's events. An unknown time counts as the oldest, as in a fit."""

    def __init__(self, data: Feedback) -> None:
        self._take, events = data.take, data
        if isinstance(data, Interactions):
            self._take, events = data.take_events, data.events
        self._times, are_dates = events.sortable_times() or (np.empty(0), False)
        self._known = known = self._times[self._times > -np.inf]
        self.has_order = bool(len(known) and known.min() < known.max())
        self._units_per_second = 1 if are_dates else units_per_second(known) if len(known) else None
        self._are_dates = are_dates

    def require(self, purpose: str) -> "Timeline":
        if not self.has_order:
            needs = " needs rows with readable times that are not all the same: name their column"
            raise DataError(purpose, needs, " with ", Argument("time="))
        return self

    def latest(self, share: float, count: int) -> Iterator[Fold]:
        """The latest `share` of the rows in `count` parts, or in fewer if times tie."""
        known = np.sort(self._known)
        places = len(known) * (1 - share * np.arange(count, 0, -1) / count)
        starts = known[np.rint(places).astype(int).clip(max=len(known) - 1)]
        starts = starts.clip(known[known.searchsorted(known[0], "right")])
        return self._between(np.append(np.unique(starts), max(known[-1] + 1, _after(known[-1]))))

    def periods(self, every: Every, count: int) -> Iterator[Fold]:
        """Periods of one length. The last ends with the data's last day, hour, minute or second."""
        count, now = whole_number("periods", count, 1, _MOST_PERIODS), Clock.of(self._known).now
        length, unit = self._length(every)
        end = max((floor(now / unit) + 1) * unit, _after(now))
        if (most := -floor((self._known.min() - end) / length) - 1) < count:
            raise DataError(
                f"the times leave rows to train on before {most:,} such periods, not {count:,}: ",
                *("lower ", Argument("periods"), " or ", Argument("every")),
            )
        return self._between(end - length * np.arange(count, -1, -1))

    def _length(self, every: Every) -> tuple[float, float]:
        """A period's length in the unit of the times, and the step to round its bounds to."""
        if not isinstance(every, str | timedelta | np.timedelta64) and not self._are_dates:
            if length := real_number("every", every, 0):
                return length, 1 if length % 1 == 0 else length
            raise refusal("every", "above zero", every)
        seconds = 0.0
        if isinstance(every, timedelta | np.timedelta64):
            with suppress(TypeError):  # Months and years have no fixed length.
                seconds = float(np.timedelta64(every) / np.timedelta64(1, "s"))
        elif found := re.fullmatch(r"(\d{1,9}) ?([a-zA-Z]+)", str(every)):
            units = {name.lower(): each for name, each in _SECONDS.items()}
            seconds = int(found[1]) * units.get(found[2].lower(), 0)
        if not seconds > 0:
            raise refusal("every", "a length of time such as 2W, 7D, 12h, 30min or 10s", every)
        if self._units_per_second is None:
            problem = f"times such as {self._known[0]:g} are neither dates nor Unix times, so give "
            raise DataError(problem, Argument("every"), " as a number in their unit")
        unit = next((each for each in (_DAY, 3600, 60, 1) if seconds % each == 0), seconds)
        return seconds * self._units_per_second, unit * self._units_per_second

    def _between(self, bounds: Doubles) -> Iterator[Fold]:
        """Each part is tested after a fit on all that came before it. It may be empty."""
        for start, end in pairwise(bounds.tolist()):
            before = self._times < start
            rows = np.flatnonzero(~before & (self._times < end))
            train = self._take(np.flatnonzero(before))
            test = self._take(rows) if len(rows) else train.take(rows)
            yield Fold(train, test, (self._moment(start), self._moment(end)))

    def _moment(self, time: float) -> Moment:
        if self._units_per_second is None or abs(time / self._units_per_second) > 1e12:
            return time
        moment = np.datetime64(round(time / self._units_per_second * 1e6), "us")
        return str(np.datetime_as_string(moment, "auto"))


def _after(time: float) -> float:
    return float(np.nextafter(time, np.inf))


def folds_of(data: Feedback, by: By, folds: int | None, seed: int) -> Iterable[Fold]:
    count = FOLDS if folds is None else folds
    if one_of("by", by, "rating", "per_user", "time", "latest") == "rating":
        return (Fold(*parts) for parts in k_folds(data, count, seed))
    if by == "time":
        timeline = Timeline(data).require(Argument("by='time'"))
        return timeline.latest(0.5, whole_number("folds", count, 1, _MOST_PERIODS))
    if folds is not None:
        raise DataError(Argument("folds"), " has no effect with ", Argument(f"by={by!r}"))
    return [Fold(*train_test_split(data, by=by, seed=seed))]
