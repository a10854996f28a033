"""What a trainer is given."""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from latentia import kernels
from latentia.data.entries import Entries, Pairs
from latentia.data.feedback import Feedback
from latentia.data.histories import Histories
from latentia.data.interactions import NO_INTEREST
from latentia.data.ratings import Ratings
from latentia.data.scale import RatingScale
from latentia.data.sparse import Sparse
from latentia.errors import DataError
from latentia.kernels.arrays import Array, Floats
from latentia.scoring.weighting import Weighting
from latentia.training.start import Adjustments, Choices, WarmStart


def sampled(values: Array, count: int) -> Array:
    """An evenly spaced sample of `values`, at the stride that suits `count` values in all."""
    return values[:: 1 + count // 100_000]


@dataclass(frozen=True)
class TrainingData:
    """Derived settings depend on counts, moments and a sample alone, which a cluster has too."""

    histories: Histories
    mean: float
    deviation: float
    """Both are those of the ratings, by their weights. Interactions have no use for them."""
    scale: RatingScale | None
    """None if the values are the weights of interactions."""
    threads: int
    sample: Floats | None = None
    """Some of the values, where a cluster keeps the histories."""
    start: WarmStart | None = None
    """The warm start. Trials get none, since its model has seen the rows that they hold out."""
    with_interactions: Histories | None = None
    """In the result of `rated`: the histories with their interactions too."""

    @classmethod
    def of(
        cls, data: Feedback, threads: int, given_scale: tuple[float, float] | None = None
    ) -> "TrainingData":
        if not isinstance(data, Ratings):
            if not (histories := Histories.of(data.log, data.log.values, threads)).total:
                raise DataError(NO_INTEREST)
            return cls(histories, 1, 1, None, threads)
        scale, values = RatingScale.fitted(data, given_scale)
        histories = Histories.of(data, values, threads)
        if (weights := histories.weights) is None:
            variance = kernels.errors_from(values, scale.mean)[0] / len(values)
        else:
            values = histories.pairs.rows.values.astype(np.float64)
            scale = scale._replace(mean=float(np.average(values, weights=weights)))
            variance = np.average(np.square(values - scale.mean), weights=weights)
        return cls(histories, scale.mean, sqrt(variance), scale, threads)

    @property
    def sizes(self) -> tuple[int, int]:
        """The numbers of users and of items."""
        return len(self.histories.user_counts), len(self.histories.item_counts)

    @property
    def count(self) -> int:
        return self.histories.total

    @property
    def rating_std(self) -> float:
        """The unit of errors around the mean. Ratings that are all equal still get one."""
        if self.deviation <= 1e-12 * abs(self.mean):  # A tiny one would let updates blow up.
            return max(0.1 * abs(self.mean), 1e-15) if self.mean else 0.1
        return max(self.deviation, 1e-6 * abs(self.mean), 1e-15)

    @property
    def by_user(self) -> Sparse:
        return self.histories.by_user("training")

    @property
    def weights(self) -> Floats | None:
        """Those of the ratings in `by_user`, with a mean of about 1. None if they are all 1."""
        return self.histories.weights

    def by_item(self) -> Sparse:
        return self.by_user.transposed(self.sizes[1], self.threads)

    def weights_by_item(self) -> Floats | None:
        """In the order of `by_item`."""
        if (weights := self.weights) is None:
            return None
        return self.by_user.holding(weights).transposed(self.sizes[1], self.threads).values

    def sample_of_values(self) -> Floats:
        return sampled(self.by_user.values, self.count) if self.sample is None else self.sample

    def sample_of_weights(self, weighting: Weighting) -> Floats:
        unrated = self.histories.pairs.unrated if self.sample is None else None
        flags = None if unrated is None else sampled(unrated, self.count)
        return weighting.weights(self.sample_of_values(), flags)

    def weighting(self) -> Weighting:
        """The default weighting. It does not depend on the unit of the ratings or weights."""
        if self.scale:
            return Weighting("liking", self.mean, self.rating_std)
        sample = self.sample_of_values()
        # Counts start at one. A low quantile stands for that in any unit, and no one row moves it.
        least = max(float(np.quantile(sample, 0.01, method="lower")), 1e-30)
        return Weighting("log", least, float(np.log1p(sample.astype(np.float64) / least).mean()))

    def rated(self) -> "TrainingData":
        """For a trainer of ratings, where the histories may have interactions among them."""
        if not (whole := self.histories).has_unrated:
            return self
        return replace(self, histories=whole.rated(), with_interactions=whole)

    @property
    def everything(self) -> Histories:
        """What the fitted model keeps."""
        return self.with_interactions or self.histories

    def choices(self, adjustments: Adjustments = Adjustments()) -> Choices:
        """What a fit on these data leaves for the next."""
        count = self.everything.total
        earlier = (self.start and self.start.choices) or Choices(count, count)
        return replace(earlier, rows=count, adjustments=adjustments)

    def of_users(self, users: Array) -> "TrainingData":
        """Some users, numbered anew in this order, with the same items and moments."""
        return self.with_events(self.histories.require("training").whole.take(users))

    def without(self, pairs: Array, events: Array | bool = False) -> "TrainingData":
        """All but the pairs at some positions and the flagged events, with the same ids."""
        histories, log = self.histories, self.histories.require("training").whole
        gone = np.zeros(len(log.rows.values), np.bool_)
        _, latest, kept = (
            Pairs(log) if histories.are_pairs else histories.pairs_of(log, self.threads)
        )
        gone[pairs if kept is None else np.flatnonzero(kept)[pairs]] = True
        return self.with_events(log.where(~((gone if latest is None else gone[latest]) | events)))

    def with_events(self, events: Entries) -> "TrainingData":
        old = self.histories
        histories = old.with_events(events, self.sizes[1], self.threads, old.are_pairs)
        return replace(self, histories=histories, start=None, with_interactions=None)
