"""What a trainer is given."""

from dataclasses import dataclass, replace
from math import sqrt

from latentia import kernels
from latentia.data.histories import Histories
from latentia.data.ratings import Ratings
from latentia.data.sparse import Sparse, count
from latentia.kernels.arrays import Array


@dataclass(frozen=True)
class TrainingData:
    """Derived settings depend on the counts and the moments alone, which a cluster has too."""

    histories: Histories
    mean: float
    deviation: float
    low: float
    high: float
    threads: int

    @classmethod
    def of(cls, ratings: Ratings, threads: int) -> "TrainingData":
        by_user, values = ratings.by_user(threads), ratings.values
        item_counts, mean = count(ratings.item_side.codes, ratings.n_items), float(values.mean())
        deviation = sqrt(kernels.errors_from(values, mean)[0] / len(values))
        histories = Histories(by_user.counts(), item_counts, by_user)
        return cls(histories, mean, deviation, float(values.min()), float(values.max()), threads)

    @property
    def sizes(self) -> tuple[int, int]:
        """The numbers of users and of items."""
        return len(self.histories.user_counts), len(self.histories.item_counts)

    @property
    def count(self) -> int:
        return int(self.histories.user_counts.sum())

    @property
    def rating_std(self) -> float:
        """The unit of errors around the mean. Ratings that are all equal still get one."""
        return max(self.deviation, 1e-6 * abs(self.mean), 1e-15)

    @property
    def by_user(self) -> Sparse:
        return self.histories.require("training")

    def by_item(self) -> Sparse:
        return self.by_user.transposed(self.sizes[1], self.threads)

    def subset(self, kept: Array) -> "TrainingData":
        """The entries of `by_user` that are flagged, with the same ids and moments."""
        (users, items), all_ = self.sizes, self.by_user
        by_user = Sparse.group(all_.rows()[kept], all_.columns[kept], all_.values[kept], users, 1)
        counts = by_user.counts(), count(by_user.columns, items)
        return replace(self, histories=Histories(*counts, by_user))
