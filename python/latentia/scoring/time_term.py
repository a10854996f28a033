"""What a user's ratings near some time add to a prediction for that time, for any rating model."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from latentia import kernels
from latentia.data.sparse import distinct
from latentia.io.schema import CONSTANT, DOUBLES, POSITIVE, expect, stored, tensor
from latentia.kernels.arrays import Codes, Doubles
from latentia.scoring.neighbors import NearestNeighbors
from latentia.scoring.scorer import Scorer
from latentia.scoring.sum import Sum

INPUTS = 4
"""At each scale: the weighted means of the nearby residuals and of the nearby centred ratings, the
centred prediction times the support, and the support, which is `sum(K) / (sum(K) + damping)`."""
DAMPING = 3.0
"""Shrinks those means toward zero, as an equivalent number of ratings at the very same time."""


class TimedPairs(NamedTuple):
    """A time that is not known is minus infinity."""

    users: Codes
    times: Doubles
    predictions: Doubles
    """What the model predicts without times."""


@stored(
    "time_term", scales=DOUBLES, horizon=POSITIVE, weights=tensor(np.float64, 2), damping=CONSTANT
)
@dataclass(frozen=True, eq=False)
class TimeTerm:
    """A rating at `t_j` of weight `w` counts as `K = w exp(-|t - t_j| / s)` at a scale `s`.

    It holds nothing of any user. Residuals are worked out from the histories at each call, so they
    follow every update and deletion.
    """

    scales: Doubles
    """In the unit of the times. There are none if times did not help on held-out ratings."""
    horizon: float
    """The scale at which the whole term fades after a user's last rating. The weights are fitted
    between ratings, and do not extrapolate beyond them."""
    weights: Doubles
    """A row for each scale and input, and a column for each output. A model's term has two: the
    shift of the prediction, and the share of the error's variance that this shift removes."""
    damping: float = DAMPING

    def chosen(self, threads: int) -> Self:
        """Itself, so that callers need not tell it from a `PendingTimeTerm`."""
        return self

    def outputs(self, scorer: Scorer, pairs: TimedPairs, threads: int) -> Doubles:
        """A row for each pair. It is zero for an unknown user, and far from all of their times."""
        result = np.zeros((len(pairs.users), self.weights.shape[1]))
        if not len(self.scales) or not len(result):
            return result
        users, slots = distinct(pairs.users)
        histories = scorer.histories
        rows, times, _, weights = histories.scaled(histories.require("a time").take(users).rated())
        assert times is not None
        owners, model = users.repeat(rows.counts()), _without_neighbors(scorer.ratings)
        rated = rows, times, rows.values - model.score(owners, rows.columns, threads), weights
        starts, order = kernels.order_by_key(slots, len(users), threads)
        asked = starts, pairs.times[order], pairs.predictions[order]
        how = self.scales, self.horizon, self.damping, self.weights, threads
        result[order] = kernels.nearby_terms(rated, asked, *how)
        return result

    def check(self) -> None:
        expect((INPUTS * len(self.scales), 2), self.weights)
        if (self.scales <= 0).any():
            raise ValueError("a scale of time is not positive")


NO_TERM = TimeTerm(np.zeros(0), 1.0, np.zeros((0, 2)))


def _without_neighbors(scorer: Scorer) -> Scorer:
    """Scoring a whole history by its neighbours would cost the square of its length."""
    if isinstance(scorer, NearestNeighbors):
        return scorer.baseline
    return scorer.factors if isinstance(scorer, Sum) else scorer
