"""`latentia demo`."""

from pathlib import Path
from time import perf_counter
from typing import Annotated

import numpy as np
from typer import Argument, echo

import latentia as lt
from latentia.cli.messages import say
from latentia.cli.options import Threads
from latentia.cli.output import Output
from latentia.cli.reading import Reader
from latentia.data.feedback import Feedback
from latentia.errors import warn
from latentia.kernels.arrays import Array
from latentia.models.base.serving import state

_MODELS = lt.Baseline, lt.BasicMF, lt.RegularizedMF, lt.BiasedMF, lt.SVDpp, lt.BayesianMF
_LENGTH = 10


def demo(
    file: Annotated[
        Path | None,
        Argument(metavar="FILE", help="Ratings or interactions. By default, generated ratings."),
    ] = None,
    threads: Threads = None,
    *,
    reader: Reader,
) -> None:
    """Show Recommender's lists, and the errors of six rating models."""
    data: Feedback = reader.choices(file) if file else lt.datasets.synthetic()
    train, test = lt.train_test_split(data, test_size=0.1)
    rows = type(data).__name__.lower() if file else "generated ratings"
    say(
        f"{len(data):,} {rows} by {data.n_users:,} users of {data.n_items:,} items; testing on "
        f"{len(test):,} of them"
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
    user = train.users[:1]
    lists = model.recommend(user, _LENGTH).items, _most_popular(model, train)
    echo("For one user:")
    rows = [
        {"rank": rank} | dict(zip(names, map(str, items), strict=True))
        for rank, items in enumerate(zip(*lists, strict=True), 1)
    ]
    if rows:
        Output(format="table").write([pa.Table.from_pylist(rows)])


def _most_popular(model: lt.Model, train: Feedback) -> Array:
    """Of the items that the first row's user does not have."""
    users = train.user_side.codes
    order = np.argsort(-state(model).histories.item_counts, stable=True)
    unseen = order[~np.isin(order, train.item_side.codes[users == users[0]])]
    return model.item_ids_[unseen[:_LENGTH]]
