"""What `compare` and `cross_validate` give: metrics over folds, as tables and as a plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np

from latentia.checks.record import Record
from latentia.data.table import Table
from latentia.errors import import_optional
from latentia.evaluation.ranking import RankingEvaluation
from latentia.kernels.arrays import Array
from latentia.training.trials.validation import Evaluation, figure_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _OverFolds(Record, Table):
    """Means over the folds. As a table it has a row for each fold."""

    metrics: ClassVar[tuple[str, ...]]
    """Models are compared by the first."""

    @classmethod
    def of(cls, folds: Sequence[Record], seconds: float) -> Self:
        fields: dict[str, Any] = {name: fmean(fold[name] for fold in folds) for name in cls.metrics}
        main = [fold[cls.metrics[0]] for fold in folds]
        fields[f"{cls.metrics[0]}_std"] = stdev(main) if len(main) > 1 else None
        return cls(**fields | {"seconds": seconds, "folds": tuple(folds)})

    def arrays(self) -> dict[str, Array]:
        rows = [{"fold": n} | fold for n, fold in enumerate(self["folds"], 1)]
        return figure_columns([{k: v for k, v in row.items() if k != "popular"} for row in rows])


@dataclass(frozen=True)
class CrossValidation(_OverFolds):
    rmse: float
    mae: float
    rmse_std: float | None
    """The standard deviation of the folds' RMSE. None for a single test set."""
    seconds: float
    """The mean time to fit and score one fold."""
    folds: tuple[Evaluation, ...]

    metrics = "rmse", "mae"


@dataclass(frozen=True)
class RankingValidation(_OverFolds):
    ndcg: float
    precision: float
    recall: float
    coverage: float
    ndcg_std: float | None
    seconds: float
    folds: tuple[RankingEvaluation, ...]

    metrics = "ndcg", "precision", "recall", "coverage"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Record, Table):
    """Each model's metrics by its name, the best first. It prints as a table."""

    results: dict[str, Any]

    __repr__ = Table.__repr__

    def __post_init__(self) -> None:
        dict.update(self, self.results)

    def arrays(self) -> dict[str, Array]:
        main, *others = next(iter(self.values())).metrics
        names = main, f"{main}_std", *others, "seconds"
        rows = [{k: each[k] for k in names if each[k] is not None} for each in self.values()]
        return {"model": np.array(list(self), object)} | figure_columns(rows)

    def plot(self) -> "Figure":
        """Draw each model's main metric, with its folds and their spread, and its time.

        Returns:
            The Matplotlib figure.

        Raises:
            ImportError: The extra `plot` is not installed.
        """
        pyplot = import_optional("matplotlib.pyplot", "latentia[plot]")
        size = 10, 1.3 + 0.38 * len(self)
        figure, (left, right) = pyplot.subplots(
            1, 2, figsize=size, sharey=True, width_ratios=(2, 1), layout="constrained"
        )
        for place, result in enumerate(self.values()):
            main, folds = result.metrics[0], result.folds
            left.plot([fold[main] for fold in folds], [place] * len(folds), "|", color="0.6", ms=12)
            spread = result[f"{main}_std"]
            left.errorbar(result[main], place, xerr=spread, fmt="o", color="C0", capsize=3)
            right.bar_label(
                right.barh(place, result.seconds, 0.55, color="C0"), fmt="%.2g", padding=3
            )
        names = [name if len(name) <= 45 else f"{name[:42]}..." for name in self]
        left.set_yticks(range(len(self)), names, parse_math=False)
        label = f"NDCG at {folds[0].n} (higher" if main == "ndcg" else "RMSE (lower"
        over = f": mean and deviation of {len(folds)} folds" * (len(folds) > 1)
        left.set(xlabel=f"{label} is better){over}", ylim=(len(self) - 0.5, -0.5))
        left.grid(axis="x", color="0.9")
        right.set_xlabel("seconds to fit and score")
        right.margins(x=0.35)
        return cast("Figure", figure)
