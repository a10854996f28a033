"""What `compare` and `cross_validate` give: metrics over folds, as tables and as a plot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np

from latentia.checks.record import Record
from latentia.data.ids import encode
from latentia.data.table import Table
from latentia.errors import import_optional
from latentia.evaluation.folds import Moment
from latentia.evaluation.intervals import Interval, intervals
from latentia.evaluation.list_metrics import METRICS, named_rows, table_row
from latentia.evaluation.ranking import RankingEvaluation
from latentia.kernels.arrays import Array
from latentia.training.trials.validation import Evaluation, figure_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_CUTS = {
    "rating": "{count} shuffled folds",
    "time": "later rows: {count} period{s} from {start} on, each after a fit on all before it",
    "per_user": "a random fifth of each user's rows",
    "latest": "the latest fifth of each user's rows",
    "test": "the given test rows",
}


@dataclass(frozen=True)
class _OverFolds(Record, Table):
    """Means over the folds. As a table it has a row for each fold."""

    seconds: float
    """The mean time to fit and score one fold."""
    by: str
    """How the rows were cut, or "test" if the test rows were given."""
    periods: tuple[tuple[Moment, Moment], ...]
    """With a split by time, the start (inclusive) and end (exclusive) of each fold's test rows."""

    columns: ClassVar[tuple[str, ...]]
    """The figures that a comparison shows. Models are compared by the first."""

    @classmethod
    def of(cls, folds: Sequence[Any], **fields: Any) -> Self:
        means = {k: fmean(fold[k] for fold in folds) for k in cls.columns if k not in fields}
        main = [fold[cls.columns[0]] for fold in folds]
        fields[f"{cls.columns[0]}_std"] = stdev(main) if len(main) > 1 else None
        fields |= means | {"folds": tuple(folds)}
        return cls(**fields)

    def arrays(self) -> dict[str, Array]:
        rows = [{"fold": n} | table_row(each) for n, each in enumerate(self["folds"], 1)]
        return figure_columns(rows)


@dataclass(frozen=True)
class CrossValidation(_OverFolds):
    rmse: float
    mae: float
    rmse_std: float | None
    """The standard deviation of the folds' RMSE. None for a single test set."""
    folds: tuple[Evaluation, ...]

    columns = "rmse", "mae"


@dataclass(frozen=True)
class RankingValidation(_OverFolds):
    ndcg: float
    precision: float
    recall: float
    hit_rate: float
    mrr: float
    coverage: float
    top_share: float
    gain: float
    ndcg_std: float | None
    ndcg_interval: Interval
    gain_interval: Interval
    folds: tuple[RankingEvaluation, ...]

    columns = (
        "ndcg",
        "ndcg_interval",
        "gain",
        "gain_interval",
        *METRICS[1:],
        "coverage",
        "top_share",
    )

    @classmethod
    def of(cls, folds: Sequence[Any], **fields: Any) -> Self:
        """A user who is in several folds counts as one for the intervals."""
        owners = encode(np.concatenate([each.per_user["user"] for each in folds]), "user")[1]
        shares = np.concatenate([np.full(each.users, 1 / each.users) for each in folds])
        weights = np.bincount(owners, shares)
        ndcg, gain = (
            np.bincount(owners, shares * np.concatenate([each.per_user[name] for each in folds]))
            for name in ("ndcg", "gain")
        )
        differ = any(each.gain_interval != (0, 0) for each in folds)
        return super().of(
            folds, **fields, **intervals(ndcg / weights, gain / weights, weights, differ)
        )


def shortened(name: str) -> str:
    return name if len(name) <= 45 else f"{name[:42]}..."


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Record, Table):
    """Each model's metrics by its name, the best first. It prints as a table."""

    results: dict[str, Any]

    def __post_init__(self) -> None:
        dict.update(self, self.results)

    @classmethod
    def of(
        cls,
        kind: type[CrossValidation | RankingValidation],
        scores: Mapping[str, Sequence[Record]],
        seconds: Mapping[str, float],
        by: str,
        periods: Sequence[tuple[Moment, Moment] | None],
    ) -> Self:
        """Build the table from each model's result on each fold, and its seconds for all folds."""
        cut = {"by": by, "periods": tuple(filter(None, periods))}
        results = {k: kind.of(v, seconds=seconds[k] / len(v), **cut) for k, v in scores.items()}
        main = kind.columns[0]
        best_first = sorted(results, key=lambda name: results[name][main], reverse=main == "ndcg")
        return cls({name: results[name] for name in best_first})

    @property
    def by(self) -> str:
        """How the rows were cut, as `by=` names it, or "test" if the test rows were given."""
        return str(next(iter(self.values())).by)

    @property
    def cut(self) -> str:
        """How the rows were split, as a phrase to print."""
        first = next(iter(self.values()))
        count, start = len(first.folds), first.periods and first.periods[0][0]
        return "tested on " + _CUTS[self.by].format(count=count, s="s" * (count > 1), start=start)

    def __repr__(self) -> str:
        return f"{Table.__repr__(self)}\n({self.cut})"

    def _caption(self) -> str:
        return self.cut

    def arrays(self) -> dict[str, Array]:
        main, *others = next(iter(self.values())).columns
        names = main, f"{main}_std", *others, "seconds"
        rows = {k: {n: v[n] for n in names if v[n] is not None} for k, v in self.items()}
        return named_rows("model", rows)

    def plot(self) -> "Figure":
        """Draw each model's main metric, with its folds and their spread, and its time.

        Returns:
            The Matplotlib figure.

        Raises:
            ImportError: The extra `plot` is not installed.
        """
        pyplot = import_optional("matplotlib.pyplot", "latentia[plot]")
        size = 10, 1.6 + 0.38 * len(self)
        figure, (left, right) = pyplot.subplots(
            1, 2, figsize=size, sharey=True, width_ratios=(2, 1), layout="constrained"
        )
        for place, result in enumerate(self.values()):
            main, folds = result.columns[0], result.folds
            left.plot([fold[main] for fold in folds], [place] * len(folds), "|", color="0.6", ms=12)
            spread = result[f"{main}_std"]
            left.errorbar(result[main], place, xerr=spread, fmt="o", color="C0", capsize=3)
            right.bar_label(
                right.barh(place, result.seconds, 0.55, color="C0"), fmt="%.2g", padding=3
            )
        left.set_yticks(range(len(self)), map(shortened, self), parse_math=False)
        label = f"NDCG at {folds[0].n} (higher" if main == "ndcg" else "RMSE (lower"
        over = f": mean and deviation of {len(folds)} folds" * (len(folds) > 1)
        left.set(xlabel=f"{label} is better){over}", ylim=(len(self) - 0.5, -0.5))
        figure.suptitle(self.cut, fontsize="medium")
        left.grid(axis="x", color="0.9")
        right.set_xlabel("seconds to fit and score")
        right.margins(x=0.35)
        return cast("Figure", figure)
