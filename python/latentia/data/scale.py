"""The range that ratings lie in."""

from typing import NamedTuple

import numpy as np

from latentia.data.feedback import Feedback
from latentia.data.levels import Levels, tally
from latentia.errors import Argument, DataError
from latentia.kernels.arrays import Doubles

_MANY_STRAYS, _STRAY_SHARE = 10, 0.1
"""If at least this many new ratings, and this share of them, are stray, their scale differs."""


class RatingScale(NamedTuple):
    low: float
    high: float
    mean: float
    """The mean of the ratings that the model was fitted on."""
    is_given: bool
    """A given scale refuses a rating outside it. A derived one widens, but not for a stray one."""
    levels: Levels | None = None

    @classmethod
    def of(
        cls, low: float, high: float, mean: float, given: tuple[float, float] | None
    ) -> "RatingScale":
        """For ratings from `low` to `high`."""
        # Ratings that were once 32-bit floats, such as 0.1, may have been rounded past the scale.
        if given and (
            (below := np.float32(low) < np.float32(given[0]))
            or np.float32(high) > np.float32(given[1])
        ):
            raise DataError(
                f"a rating of {low if below else high:g} is outside ",
                Argument(f"scale={given}"),
                ": fix it, or the scale",
            )
        return cls(*given or (low, high), mean, given is not None)

    @classmethod
    def fitted(
        cls, ratings: Feedback, given: tuple[float, float] | None
    ) -> tuple["RatingScale", Doubles]:
        """The scale of training ratings, and their values with the stray ones corrected."""
        values = ratings.values
        low, high = float(values.min()), float(values.max())
        levels = None if given else Levels.of(*tally(values, low, high))
        if levels and (low, high) != levels[:2]:
            values, low, high = _corrected(levels, ratings), levels.low, levels.high
        return cls.of(low, high, float(values.mean()), given)._replace(levels=levels), values

    def including(self, new: Feedback) -> tuple["RatingScale", Doubles]:
        """The scale widened for new ratings, and their values with the stray ones corrected."""
        values = new.values
        if self.low <= values.min() and values.max() <= self.high:
            return self, values
        strays = np.count_nonzero(self.levels.are_stray(values)) if self.levels else 0
        are_many = strays >= max(_MANY_STRAYS, _STRAY_SHARE * len(values))
        if self.levels and strays and not are_many:
            values = _corrected(self.levels, new)
        low, high = min(self.low, float(values.min())), max(self.high, float(values.max()))
        scale = self.of(low, high, self.mean, (self.low, self.high) if self.is_given else None)
        reach = 100 * (max(self.high - self.low, abs(self.high)) or 1)
        if are_many or low < self.low - reach or high > self.high + reach:
            raise DataError(
                f"ratings from {values.min():g} to {values.max():g} are on another scale than the "
                f"model's, {self.low:g} to {self.high:g}: check the column, or fit anew"
            )
        return scale._replace(levels=self.levels), values

    def check(self) -> None:
        if self.low > self.high:
            raise ValueError("the scale ends below its start")

    def clip(self, scores: Doubles) -> Doubles:
        """Clip the scores to the scale, in place."""
        np.minimum(np.maximum(scores, self.low, out=scores), self.high, out=scores)
        return scores


def _corrected(levels: Levels, ratings: Feedback) -> Doubles:
    strays = np.flatnonzero(levels.are_stray(ratings.values))
    first = ratings.take(strays[:1])
    whose = f" (user {first.users.tolist()[0]!r}, item {first.items.tolist()[0]!r})"
    levels.point_out(len(strays), first.values[0], whose)
    return levels.corrected(ratings.values)
