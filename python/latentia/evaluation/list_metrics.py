"""The metrics of lists, for every kind of evaluation: by user, by length of history and overall."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil
from typing import Any, Self, TypeVar

import numpy as np

from latentia.checks.record import Record
from latentia.data.sparse import Sparse
from latentia.data.table import IterableTable, Table
from latentia.evaluation.intervals import Interval, intervals
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Counts, Doubles
from latentia.training.trials import list_quality
from latentia.training.trials.validation import figure_columns

METRICS = "ndcg", "precision", "recall", "hit_rate", "mrr"
NEW = -1
"""In place of the length of a history, for a user who is new in the test rows."""
_GROUP_STARTS = NEW, 0, 1, 2, 5, 10, 20, 50, 100
_GROUPS = "new", "0", "1", "2-4", "5-9", "10-19", "20-49", "50-99", "100+"
_TOP = 10
"""`top_share` counts the most popular 1/_TOP of the items."""


def metrics_of(lists: Codes, relevant: Sparse, n: int) -> Doubles:
    """A row for each of `METRICS`, with a column for each list."""
    hits, result = list_quality.hits(lists, relevant), np.zeros((len(METRICS), len(lists)))
    if len(with_hits := np.flatnonzero(hits.any(1))):
        hits, relevant = hits[with_hits], relevant.take(with_hits)
        ndcg, count = list_quality.ndcg(lists[with_hits], relevant, n), hits.sum(1)
        first = hits.argmax(1) + 1
        result[:, with_hits] = ndcg, count / n, count / relevant.counts(), count > 0, 1 / first
    return result


def table_row(figures: Mapping[str, Any]) -> dict[str, Any]:
    """The numbers of a result as the cells of a row. An interval takes two."""
    cells = {}
    for name, value in figures.items():
        if name.endswith("_interval"):
            cells[name.replace("interval", "low")], cells[name.replace("interval", "high")] = value
        elif name not in ("popular", "by_history"):
            cells[name] = value
    return cells


def named_rows(title: str, rows: Mapping[str, Mapping[str, Any]]) -> dict[str, Array]:
    """The columns of a table with a row for each result, whose name is under `title`."""
    return {title: np.array(list(rows), object)} | figure_columns(
        list(map(table_row, rows.values()))
    )


@dataclass(frozen=True, eq=False, repr=False)
class PerUser(IterableTable):
    """A row for each user. Indexing by a column's name gives its array."""

    columns: dict[str, Array]

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def arrays(self) -> dict[str, Array]:
        return dict(self.columns)


@dataclass(frozen=True, eq=False, repr=False)
class ByHistory(Record, Table):
    """The figures of each group of users by its name, such as "new" or "5-9"."""

    groups: dict[str, dict[str, Any]]

    __repr__ = Table.__repr__

    def __post_init__(self) -> None:
        dict.update(self, self.groups)

    def arrays(self) -> dict[str, Array]:
        return named_rows("history", self)


@dataclass(frozen=True)
class ListQuality(Record, Table):
    """As a table it has one row for the lists that were scored, and one for `Popular`'s."""

    precision: float
    recall: float
    ndcg: float
    coverage: float
    """The share of the catalogue that is in some list."""
    hit_rate: float
    """The share of the lists that have a relevant item."""
    mrr: float
    """The mean reciprocal rank of the first relevant item. A list without one counts as 0."""
    top_share: float
    """The share of the lists' entries that go to the 10% of items with the most users."""
    ndcg_interval: Interval
    """The 95% interval of `ndcg`."""
    gain: float
    """`ndcg` minus that of `popular`."""
    gain_interval: Interval
    """The 95% interval of `gain`, paired by user."""
    users: int
    n: int
    by_history: ByHistory = field(repr=False)
    per_user: PerUser = field(repr=False, compare=False)
    """Each user's metrics. It may have millions of rows, so it is an attribute but not a key."""
    popular: Self | None
    """The same for the lists of `Popular`, fitted on the same rows and under the same filters."""

    def __post_init__(self) -> None:
        super().__post_init__()
        dict.__delitem__(self, "per_user")

    def arrays(self) -> dict[str, Array]:
        rows = {"model": self} | ({"popular": self.popular} if self.popular else {})
        return named_rows("lists", rows)


Quality = TypeVar("Quality", bound=ListQuality)


class Tally:
    """Each user's sums over their cases, for the lists to score and for those of `Popular`.

    Args:
        users: Their ids.
        history: How many items each has in the training rows, or NEW.
        counted: Flags for those who count overall. The others are only in `by_history`.
        item_counts: The number of users of each item of the catalogue.
        n: The length of a list.
    """

    def __init__(
        self, users: Array, history: Counts, counted: Array, item_counts: Counts, n: int
    ) -> None:
        self._users, self._history, self._counted = users, history, counted
        self._item_counts, self._n = item_counts, n
        self._differs = np.zeros(len(users), np.bool_)
        """Whether some list of the user is not the one of `Popular`."""
        self._cases = np.zeros(len(users), np.int64)
        self._sums = np.zeros((2, len(METRICS), len(users)))
        self._entries = np.zeros((2, len(item_counts) + 1), np.int64)
        """How often each item is listed. The last stands for all that the catalogue lacks."""

    def add(self, owners: Array, lists: Codes, popular: Codes, relevant: Sparse) -> None:
        """Add some cases. `owners` has the index of each one's user, and the others a row each."""
        np.add.at(self._cases, owners, 1)
        width = min(lists.shape[1], popular.shape[1])
        differs = (lists[:, :width] != popular[:, :width]).any(1)
        differs |= (np.hstack((lists[:, width:], popular[:, width:])) != UNKNOWN).any(1)
        self._differs[owners[differs]] = True
        for sums, entries, codes in zip(self._sums, self._entries, (lists, popular), strict=True):
            for total, values in zip(sums, metrics_of(codes, relevant, self._n), strict=True):
                np.add.at(total, owners, values)
            codes = codes[(codes != UNKNOWN) & self._counted[owners, None]]
            entries += np.bincount(codes.clip(max=len(entries) - 1), minlength=len(entries))

    def result(self, kind: type[Quality], **details: Any) -> Quality:
        """`details` are the fields that `kind` adds to those of every `ListQuality`."""
        popular = kind(**self._fields(1), **details, popular=None)
        return kind(**self._fields(0), **details, popular=popular)

    def _fields(self, side: int) -> dict[str, Any]:
        tested, means = self._cases > 0, self._sums / self._cases.clip(1)
        columns = dict(zip(METRICS, means[side], strict=True), gain=means[side, 0] - means[1, 0])

        def figures(users: Array) -> dict[str, Any]:
            own, cases = {name: each[users] for name, each in columns.items()}, self._cases[users]
            differ = side == 0 and bool(self._differs[users].any())
            found = {name: float(np.average(each, weights=cases)) for name, each in own.items()}
            return (
                {"users": len(users)} | found | intervals(own["ndcg"], own["gain"], cases, differ)
            )

        groups = np.searchsorted(_GROUP_STARTS, self._history, "right") - 1
        members = (np.flatnonzero(tested & (groups == n)) for n in range(len(_GROUPS)))
        by_history = {k: figures(v) for k, v in zip(_GROUPS, members, strict=True) if len(v)}
        users, entries = np.flatnonzero(tested & self._counted), self._entries[side]
        about = {"user": self._users, "history": self._history.clip(0), "cases": self._cases}
        top = np.argsort(-self._item_counts, kind="stable")[: ceil(len(self._item_counts) / _TOP)]
        return figures(users) | {
            "coverage": float((entries[:-1] > 0).mean()),
            "top_share": float(entries[top].sum() / max(entries.sum(), 1)),
            "n": self._n,
            "by_history": ByHistory(by_history),
            "per_user": PerUser({name: each[users] for name, each in (about | columns).items()}),
        }
