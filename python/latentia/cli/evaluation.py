"""`latentia evaluate` and `latentia compare`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import latentia as lt
from latentia.cli.messages import say
from latentia.cli.options import ModelFile, Threads
from latentia.cli.output import Output
from latentia.cli.reading import DATA, Reader
from latentia.cli.settings import RATING_MODELS, SettingOptions
from latentia.errors import warn
from latentia.evaluation.ranking import RankingEvaluation
from latentia.models.base import state

_RANKING = ("precision", "recall", "ndcg", "coverage")


def evaluate(
    model_file: ModelFile,
    test: Annotated[Path, Argument(metavar="TEST", help="Rows that it was not trained on.")],
    ranking: Annotated[
        bool, Option("--ranking", help="Also score the lists of a rating model.")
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
    """Measure a model's errors, and the quality of its lists.

    Errors need ratings, in the model and in the test file. Lists are scored beside the most
    popular items; those of a rating model only with --ranking, or on interactions.

    Example: latentia evaluate model.safetensors test.csv --ranking
    """
    import pyarrow as pa

    output.check(model_file, test)
    model = lt.load(model_file).set_params(threads=threads)
    has_ratings = state(model).scale is not None
    data = reader.either(test, likely_interactions=not has_ratings and threshold is None)
    rows: list[dict[str, Any]] = [{"model": type(model).__name__}]
    predicts = has_ratings and isinstance(model, lt.RatingModel) and isinstance(data, lt.Ratings)
    if predicts:
        rows[0] |= asdict(lt.evaluate(model, data))
    required = not predicts or ranking or n or threshold is not None
    if required or not model.ranks_by_rating:
        try:
            _add_lists(rows, lt.evaluate_ranking(model, data, n or 10, threshold))
        except lt.DataError as error:
            if required:
                raise
            warn("the lists were not scored: ", *error.parts)
    output.write([pa.Table.from_pylist(rows)])


def _add_lists(rows: list[dict[str, Any]], lists: RankingEvaluation) -> None:
    rows.append({"model": "most popular"})
    for row, figures in zip(rows, (lists, lists.popular), strict=True):
        row |= {name: getattr(figures, name) for name in _RANKING}
    rows[0].setdefault("trained_on", lists.trained_on)
    relevant = "a new item in the test rows"
    if lists.threshold is not None:
        relevant = f"a test rating of at least {lists.threshold:g}"
    say(f"lists of {lists.n:,}, for the {lists.users:,} users with {relevant}")


def compare(
    ratings: Annotated[Path, Argument(metavar="RATINGS", help=DATA)],
    names: Annotated[
        list[str] | None,
        Option(
            "--model",
            "-m",
            metavar="NAME",
            help=f"Repeatable. By default: {', '.join(RATING_MODELS)}.",
        ),
    ] = None,
    folds: Annotated[int, Option(metavar="N", help="Each model is trained this often.")] = 5,
    *,
    settings: SettingOptions,
    output: Output,
    reader: Reader,
) -> None:
    """Cross-validate rating models on the same folds.

    The best comes first, and the seconds are those of one fold. A setting applies to each model
    that has it.

    Example: latentia compare ratings.csv -m baseline -m biasedmf -m itemknn
    """
    models = settings.models(names or RATING_MODELS)
    remedy = "score lists with latentia train and latentia evaluate"
    for name, model in models.items():
        if not isinstance(model, lt.RatingModel):
            raise BadParameter(f"{name} predicts no ratings: {remedy}", param_hint="--model")
    output.check(ratings)
    table = lt.compare(models, reader.ratings(ratings, remedy), folds, settings.seed)
    output.write([table.to_arrow()])
