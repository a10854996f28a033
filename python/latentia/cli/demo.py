"""`latentia demo`."""

from pathlib import Path
from time import perf_counter
from typing import Annotated

from typer import Argument, echo

import latentia as lt
from latentia.cli.messages import say
from latentia.cli.options import Reader, Threads
from latentia.cli.output import Output

_MODELS = lt.Baseline, lt.BasicMF, lt.RegularizedMF, lt.BiasedMF, lt.SVDpp, lt.BayesianMF


def demo(
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="Ratings. By default, generated ones.")
    ] = None,
    threads: Threads = None,
    *,
    reader: Reader,
) -> None:
    """Train six models, and show their errors and one list."""
    ratings = reader.read(file) if file else lt.datasets.synthetic()
    train, test = lt.train_test_split(ratings, test_size=0.1)
    say(
        f"{len(ratings):,} {'ratings' if file else 'generated ratings'} by {ratings.n_users:,} "
        f"users of {ratings.n_items:,} items; testing on {len(test):,} of them"
    )
    echo(f"{'model':13}  {'RMSE':>8}  {'MAE':>8}  {'seconds':>8}")
    scored = []
    for kind in _MODELS:
        started = perf_counter()
        model = kind(threads=threads).fit(train)
        seconds, errors = perf_counter() - started, lt.evaluate(model, test)
        echo(f"{kind.__name__:13}  {errors.rmse:8.4f}  {errors.mae:8.4f}  {seconds:8.2f}")
        scored.append((errors.rmse, model))
    _, best = min(scored, key=lambda entry: entry[0])
    echo(f"\nWhat {type(best).__name__} recommends to one user:")
    Output(format="table").write([best.recommend(train.users[:1]).to_arrow()])
