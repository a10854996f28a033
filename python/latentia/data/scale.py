"""The range that ratings lie in."""

from typing import NamedTuple

import numpy as np

from latentia.errors import Argument, DataError
from latentia.kernels.arrays import Doubles


class RatingScale(NamedTuple):
    low: float
    high: float
    mean: float
    """Of the ratings that the model was fitted on."""
    is_given: bool
    """A given scale refuses a rating outside it. A derived one widens."""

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

    def including(self, values: Doubles) -> "RatingScale":
        """The scale once it has these new ratings."""
        low, high = min(self.low, float(values.min())), max(self.high, float(values.max()))
        scale = self.of(low, high, self.mean, (self.low, self.high) if self.is_given else None)
        reach = 100 * (max(self.high - self.low, abs(self.high)) or 1)
        if low < self.low - reach or high > self.high + reach:
            raise DataError(
                f"ratings from {values.min():g} to {values.max():g} are on another scale than the "
                f"model's, {self.low:g} to {self.high:g}: check the column, or fit anew"
            )
        return scale

    def clip(self, scores: Doubles) -> Doubles:
        """In place."""
        np.minimum(np.maximum(scores, self.low, out=scores), self.high, out=scores)
        return scores
