"""`latentia demo`."""

from pathlib import Path
from time import perf_counter
from typing import Annotated

from typer import Argument, echo

import latentia as lt
from latentia.cli.messages import say
from latentia.cli.options import Threads
from latentia.cli.output import Output
from latentia.cli.reading import Reader
from latentia.data.feedback import Feedback
from latentia.errors import warn
from latentia.evaluation.folds import Timeline
from latentia.evaluation.splits import By

_MODELS = lt.Baseline, lt.BasicMF, lt.RegularizedMF, lt.BiasedMF, lt.SVDpp, lt.BayesianMF
_LENGTH, _TEST_SHARE = 10, 0.1
_CUTS = {
    "rating": "drawn at random",
    "per_user": "drawn from each user",
    "time": "the latest by time",
    "latest": "each user's latest",
}
_FILE = "Ratings or interactions. By default, generated ratings."


def demo(
    file: Annotated[Path | None, Argument(metavar="FILE", help=_FILE)] = None,
    by: Annotated[By | None, "How to split the rows. By default time, if they have times."] = None,
    threads: Threads = None,
    *,
    reader: Reader,
) -> None:
    """Show Recommender's lists, and the errors of six rating models."""
    data: Feedback = reader.for_lists(file) if file else lt.datasets.synthetic()
    if by is None and (timeline := Timeline(data)).has_order:
        [(train, test, _)], by = timeline.latest(_TEST_SHARE, 1), "time"
    else:
        train, test = lt.train_test_split(data, _TEST_SHARE, by := by or "rating")
    rows = type(data).__name__.lower() if file else "generated ratings"
    say(
        f"{len(data):,} {rows} by {data.n_users:,} users of {data.n_items:,} items; testing on "
        f"{len(test):,} of them, {_CUTS[by]}"
    )
    if isinstance(train, lt.Ratings):
        _show_errors(train, test, threads)
    _show_lists(lt.Recommender(threads=threads).fit(train), train, test)


def _show_errors(train: lt.Ratings, test: Feedback, threads: int | None) -> None:
    echo(f"{'model':13}  {'RMSE':>8}  {'MAE':>8}  {'seconds':>8}")
    for kind in _MODELS:
        started = perf_counter()
        model = kind(threads=threads).fit(train)
        seconds, errors = perf_counter() - started, lt.evaluate(model, test)
        echo(f"{kind.__name__:13}  {errors.rmse:8.4f}  {errors.mae:8.4f}  {seconds:8.2f}")
    echo()


def _show_lists(model: lt.Model, train: Feedback, test: Feedback) -> None:
    import pyarrow as pa

    names = type(model).__name__, "most popular"
    try:
        quality = lt.evaluate_ranking(model, test, _LENGTH)
    except lt.DataError:
        warn("no test row is a new item that a known user liked, so the lists cannot be scored")
    else:
        echo(f"{'lists':13}  {f'NDCG@{_LENGTH}':>8}")
        for name, ndcg in zip(names, quality.arrays()["ndcg"], strict=True):
            echo(f"{name:13}  {ndcg:8.4f}")
        echo()
    popular = lt.Popular(threads=model.threads).fit(train)
    lists = [each.recommend(train.users[:1], _LENGTH) for each in (model, popular)]
    items = [list(map(str, each.items)) for each in lists]
    echo("For one user:")
    if len(lists[0]):
        Output(format="table").write([pa.table([lists[0].ranks, *items], ["rank", *names])])
