"""The present as a model's events show it, and the times of the events that an update brings."""

from typing import NamedTuple

import numpy as np

from latentia.data.times import UNIX_SECONDS
from latentia.errors import Argument, DataError
from latentia.kernels.arrays import Doubles

_SAMPLE, _LATEST = 4096, 16
_FAR = 2
"""The latest times are outliers if the gap before them is this many times the earlier span."""
_UNITS = {"seconds": 1.0, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}


class Clock(NamedTuple):
    start: float
    """A low quantile of the times."""
    latest: list[float]
    """The highest distinct times, in ascending order. It is empty if no time is known."""

    @classmethod
    def of(cls, times: Doubles) -> "Clock":
        sample = np.sort(times[:: 1 + len(times) // _SAMPLE])
        if not len(sample := sample[sample > -np.inf]):
            return cls(-np.inf, np.unique(times[times > -np.inf])[-_LATEST:].tolist())
        highest = np.unique(times[times >= np.unique(sample)[-_LATEST:][0]])
        return cls(float(sample[len(sample) // 20]), highest[-_LATEST:].tolist())

    def including(self, times: Doubles) -> "Clock":
        if not self.latest:
            return self.of(times)
        new = times.tolist() if len(times) < _LATEST else self.of(times).latest
        return Clock(self.start, sorted({*self.latest, *new} - {-np.inf})[-_LATEST:])

    @property
    def now(self) -> float:
        """The latest time, but for a few that lie far beyond all others, such as a year 2099."""
        times = self.latest
        for at in range((len(times) + 1) // 2, len(times)):
            if times[at] - times[at - 1] > _FAR * (times[at - 1] - self.start) > 0:
                return times[at - 1]
        return times[-1] if times else -np.inf

    def stamped(self, times: Doubles, are_dates: bool) -> Doubles:
        """The new times, with each unknown one replaced by a moment just after `now`."""
        if not (unknown := times == -np.inf).any() or (now := self.including(times).now) == -np.inf:
            return times
        # Dates are given back in whole microseconds.
        next_date = (np.rint(now * 1e6) + 1) / 1e6 if are_dates else now
        return np.where(unknown, max(next_date, np.nextafter(now, np.inf)), times)

    def refuse_other_unit(self, has_dates: bool, times: Doubles, are_dates: bool) -> None:
        """Refuse new times that cannot be put in order with these. Only dates may be any year."""
        if not self.latest or (has_dates and are_dates) or not len(known := times[times > -np.inf]):
            return
        middle = known.item() if len(known) == 1 else float(np.median(known))
        old, new = unix_unit(self.now), unix_unit(middle)
        if has_dates or are_dates:
            fits = (old if are_dates else new) == "seconds"
        else:  # A large number that fits no unit is a typo. After non-Unix times, anything goes.
            fits = old is None or new == old or (new is None and middle > UNIX_SECONDS[0])
        if not fits:
            ours, theirs = (
                "dates" if dated else f"Unix {unit}" if unit else f"numbers such as {time:g}"
                for dated, unit, time in ((has_dates, old, self.now), (are_dates, new, middle))
            )
            raise DataError(
                f"the model's times are {ours} and the new ones are {theirs}, so they cannot be "
                "put in order: convert the new ones, or read them with ",
                Argument("time=False"),
            )


def unix_unit(time: float) -> str | None:
    """The unit in which a number is a Unix time between 1973 and 2286, if there is one."""
    low, high = UNIX_SECONDS
    return next((name for name, unit in _UNITS.items() if low < time / unit < high), None)
