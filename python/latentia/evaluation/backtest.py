"""Models' lists over the latest periods, each after a fit on all that came before it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from latentia.checks.memory import within_memory
from latentia.errors import import_optional
from latentia.evaluation.comparison import Models, compare_lists, named_models, rows_for_lists
from latentia.evaluation.folds import Every, Timeline
from latentia.evaluation.list_metrics import table_row
from latentia.evaluation.results import Comparison, shortened
from latentia.kernels.arrays import Array
from latentia.lifecycle.arguments import Source
from latentia.lifecycle.feature_sources import FeatureSource
from latentia.training.trials.validation import figure_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Comparison):
    """As a table it has a row for each model and period. A model's `folds` are its periods."""

    @property
    def overall(self) -> Comparison:
        """A row for each model, over all periods."""
        return Comparison(self.results)

    def arrays(self) -> dict[str, Array]:
        rows = []
        for name, result in self.items():
            for (start, end), fold in zip(result.periods, result.folds, strict=True):
                about = {"model": name, "start": start, "end": end, "users": fold.users}
                rows.append(about | table_row({each: fold[each] for each in result.columns}))
        columns = figure_columns(rows).items()
        return {k: v.astype(object) if v.dtype.kind == "U" else v for k, v in columns}

    def _first_rows(self) -> tuple[dict[str, Array], int]:
        return self.arrays(), 0

    def plot(self) -> "Figure":
        """Draw each model's NDCG by period, and its gain over `Popular`, with 95% intervals.

        Returns:
            The Matplotlib figure.

        Raises:
            ImportError: The extra `plot` is not installed.
        """
        pyplot = import_optional("matplotlib.pyplot", "latentia[plot]")
        figure, (upper, lower) = pyplot.subplots(
            2, figsize=(9, 6), sharex=True, layout="constrained"
        )
        for n, result in enumerate(self.values()):
            places = np.arange(len(result.folds)) + 0.3 * ((n + 0.5) / len(self) - 0.5)
            for axes, metric in (upper, "ndcg"), (lower, "gain"):
                means = [fold[metric] for fold in result.folds]
                low, high = np.transpose([fold[f"{metric}_interval"] for fold in result.folds])
                axes.plot(places, means, "o-", color=f"C{n}")
                axes.vlines(places, low, high, color=f"C{n}")
                axes.grid(axis="y", color="0.9")
        for label in figure.legend(
            upper.lines, map(shortened, self), loc="outside upper center", ncols=3
        ).texts:
            label.set_parse_math(False)
        starts = [str(start) for start, _ in result.periods]
        step = 1 + len(starts) // 13
        lower.set_xticks(range(0, len(starts), step), starts[::step], rotation=20, ha="right")
        upper.set_ylabel(f"NDCG at {result.folds[0].n}")
        lower.set(ylabel="Gain over Popular", xlabel="Start of the period; bars are 95% intervals")
        return cast("Figure", figure)


@within_memory
def backtest(
    models: Models,
    data: Source,
    every: Every = "7D",
    periods: int = 6,
    *,
    n: int = 10,
    item_attributes: FeatureSource | None = None,
    **filters: object,
) -> Backtest:
    """Fit models at the start of each of the latest periods, and score their lists on its rows.

    Args:
        models: A sequence of models, or a dict that names them. Copies of them are fitted, and
            `Popular` is always among them.
        data: Rows with times, in any form that `fit` takes.
        every: The length of a period, such as "2W", "7D", "12h" or a `timedelta`. Where times are
            numbers, it may be a number in their unit.
        periods: The number of periods, of which the last has the latest rows. A period with
            nothing to score is left out, with a warning.
        n: The length of a list.
        item_attributes: As for `compare`.
        filters: Keyword arguments of `recommend`, as `evaluate_ranking` takes them.

    Returns:
        A table with a row for each model and period, which can be plotted. Its `overall` has a row
        for each model, and indexing by a model's name gives that model's results.

    Raises:
        DataError: The rows have no times, the periods leave none to train on, or no period has a
            relevant pair.
    """
    named = named_models(models)
    folds = Timeline(rows_for_lists(named, data)).require("backtest").periods(every, periods)
    return Backtest(compare_lists(named, folds, "time", n, filters, item_attributes).results)
