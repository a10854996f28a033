"""What a trainer is given."""

from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np

from latentia import kernels
from latentia.checks.settings import Settings
from latentia.data.ids import Ids
from latentia.data.ratings import Ratings
from latentia.data.sparse import Sparse, count
from latentia.errors import DataError
from latentia.fitted import Fitted, Rows
from latentia.kernels.arrays import Array, Counts, Floats


@dataclass(frozen=True)
class Summary:
    """All that derived settings may depend on."""

    users: Ids
    items: Ids
    user_counts: Counts
    item_counts: Counts
    count: int
    mean: float
    deviation: float
    low: float
    high: float

    @property
    def spread(self) -> float:
        """The unit of errors around the mean. Ratings that are all equal still get one."""
        return max(self.deviation, 1e-6 * abs(self.mean), 1e-15)

    def rows(self, kind: str, biases: Array, factors: Array, **extras: Array) -> Rows:
        """One side of a fitted form, in arrays that are no view of a table."""
        ids, counts = (
            (self.users, self.user_counts) if kind == "user" else (self.items, self.item_counts)
        )
        own: list[Floats] = [np.require(a, np.float32, ["C", "O"]) for a in (biases, factors)]
        return Rows(ids, counts, own[0], own[1], extras)


@dataclass(frozen=True)
class Job:
    summary: Summary
    by_user: Sparse
    threads: int

    @classmethod
    def of(cls, ratings: Ratings, threads: int) -> "Job":
        by_user, values = ratings.by_user(threads), ratings.values
        mean = float(values.mean())
        summary = Summary(
            ratings.user_side.ids,
            ratings.item_side.ids,
            by_user.counts(),
            count(ratings.item_side.codes, ratings.n_items),
            len(values),
            mean,
            sqrt(kernels.errors_from(values, mean)[0] / len(values)),
            float(values.min()),
            float(values.max()),
        )
        return cls(summary, by_user, threads)

    def by_item(self) -> Sparse:
        return self.by_user.transposed(len(self.summary.items), self.threads)

    def fitted(
        self, users: Rows, items: Rows, offset: float, settings: Settings, **arrays: Any
    ) -> Fitted:
        mean, spread = self.summary.mean, self.summary.spread
        return Fitted(users, items, offset, mean, spread, self.by_user, settings, arrays=arrays)


def resolved_scale(
    given: tuple[float, float] | None, low: float, high: float
) -> tuple[float, float]:
    """The range to clip to, for ratings from `low` to `high`."""
    if given is None:
        return low, high
    # Ratings that were once 32-bit floats, such as 0.1, may have been rounded past the scale.
    if np.float32(low) < np.float32(given[0]) or np.float32(high) > np.float32(given[1]):
        outside = low if np.float32(low) < np.float32(given[0]) else high
        raise DataError(f"a rating of {outside:g} is outside scale={given}: fix it, or the scale")
    return given
