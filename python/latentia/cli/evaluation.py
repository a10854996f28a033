"""`latentia evaluate` and `latentia compare`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import latentia as lt
from latentia.cli.messages import say
from latentia.cli.options import DATA, ModelFile, Reader, Threads
from latentia.cli.output import Output
from latentia.cli.settings import NAMES, SettingOptions
from latentia.models import MODELS

_RANKING = ("precision", "recall", "ndcg", "coverage")


def evaluate(
    model_file: ModelFile,
    test: Annotated[Path, Argument(metavar="TEST", help="Ratings that it was not trained on.")],
    ranking: Annotated[
        bool, Option("--ranking", help="Also score its lists, beside the most popular items.")
    ] = False,
    n: Annotated[
        int | None,
        Option("-n", min=1, metavar="N", help="A list's length, by default 10. Implies --ranking."),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            metavar="X",
            help="The least relevant rating, by default the training mean. Implies --ranking.",
        ),
    ] = None,
    threads: Threads = None,
    *,
    output: Output,
    reader: Reader,
) -> None:
    """Measure a model's errors on test ratings.

    Example: latentia evaluate model.safetensors test.csv --ranking
    """
    import pyarrow as pa

    output.check(model_file, test)
    model, ratings = lt.load(model_file).set_params(threads=threads), reader.read(test)
    rows = [{"model": type(model).__name__} | asdict(lt.evaluate(model, ratings))]
    if ranking or n or threshold is not None:
        lists = lt.evaluate_ranking(model, ratings, n or 10, threshold)
        rows.append({"model": "most popular"})
        for row, figures in zip(rows, (lists, lists.popular), strict=True):
            row |= {name: getattr(figures, name) for name in _RANKING}
        relevant = f"a test rating of at least {lists.threshold:g}"
        say(f"lists of {lists.n:,}, for the {lists.users:,} users with {relevant}")
    output.write([pa.Table.from_pylist(rows)])


def compare(
    ratings: Annotated[Path, Argument(metavar="RATINGS", help=DATA)],
    names: Annotated[
        list[str] | None,
        Option("--model", "-m", metavar="NAME", help=f"Repeatable. By default, all: {NAMES}."),
    ] = None,
    folds: Annotated[int, Option(metavar="N", help="Each model is trained this often.")] = 5,
    *,
    settings: SettingOptions,
    output: Output,
    reader: Reader,
) -> None:
    """Cross-validate several models on the same folds.

    The best comes first, and the seconds are those of one fold. A setting applies to each model
    that has it.

    Example: latentia compare ratings.csv -m baseline -m biasedmf -m itemknn
    """
    models = settings.models(names or list(MODELS))
    output.check(ratings)
    output.write([lt.compare(models, reader.read(ratings), folds, settings.seed).to_arrow()])
