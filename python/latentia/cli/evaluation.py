"""`latentia split`, `evaluate`, `compare` and `backtest`."""

from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import latentia as lt
from latentia.checks.record import Record
from latentia.cli.filters import Filters
from latentia.cli.messages import say
from latentia.cli.options import Length, Threads
from latentia.cli.output import Output, check_output
from latentia.cli.reading import DATA, PairReader, Reader, side_table
from latentia.cli.rules import Rules
from latentia.cli.settings import RATING_MODELS, SettingOptions
from latentia.cli.stdin import local
from latentia.data.feedback import Feedback
from latentia.errors import import_optional, warn
from latentia.evaluation.list_metrics import table_row
from latentia.evaluation.next_items import MAX_STEPS
from latentia.evaluation.ranking import RankingEvaluation
from latentia.evaluation.results import Comparison
from latentia.evaluation.splits import By
from latentia.io.atomic import replacing
from latentia.models.base.serving import state

_LIST_MODELS = ["Recommender", "EASE", "ImplicitMF"]
_NAMES = (
    f"Repeatable. By default {', '.join(RATING_MODELS)}; or with --ranking, "
    f"{', '.join(_LIST_MODELS)}."
)
_METRICS = "precision", "recall", "ndcg", "coverage", "hit_rate", "mrr", "top_share"
_INTERVALS = "ndcg_interval", "gain", "gain_interval"
_LIST_NAMES = f"Repeatable. By default {', '.join(_LIST_MODELS)}."
_BY = "How to split. By default time with --ranking if there are times, else rating (at random)."
_SCORED = "A model's file. Or, with --train, a file of lists with the columns user, item and rank."
_LENGTH = "The length of a list, by default 10. Implies --ranking."
RankingLength = Annotated[int | None, Option("-n", min=1, metavar="N", help=_LENGTH)]
Scores = list[dict[str, Any]]
"""The rows that `evaluate` writes."""
Plot = Annotated[Path | None, "Also draw the result, as .png, .svg or .pdf."]


@dataclass
class ListFilters(Filters):
    include_seen: Annotated[bool, "List items from a user's history too, and count repeats."] = (
        False
    )
    only_seen: Annotated[bool, "List only items from the history, and count only repeats."] = False
    diversity: Annotated[float, "From 0 to 1: trade score for variety. It needs factors."] = 0

    def arguments(self, rows: Feedback, reader: Reader, rules: Rules) -> dict[str, Any]:
        """The filters and rules that were given, as keyword arguments of `recommend`."""
        if self == (default := ListFilters()) and rules == Rules():
            return {}
        conditions = rules.read(model := lt.Popular().fit(rows), reader.encoding)
        fitted = state(model)
        pairs = PairReader(*(getattr(reader, each.name) for each in fields(PairReader)))
        candidates, shared, own = self.read(fitted, fitted.users, pairs)
        if own and shared is not None:
            raise BadParameter("exclude items either for each user or for everyone, not both")
        names = "min_ratings", "include_seen", "only_seen", "diversity"
        given = {k: v for k, v in vars(self).items() if k in names and v != getattr(default, k)}
        items = {"candidates": candidates, "exclude": own or shared}
        items |= {k: v for k, v in conditions.items() if v}
        items["item_attributes"] = model.item_attributes_
        return given | {name: each for name, each in items.items() if each is not None}


def evaluate(
    source: Annotated[Path, Argument(metavar="MODEL", help=_SCORED)],
    test: Annotated[Path, Argument(metavar="TEST", help="Rows held out from training.")],
    train: Annotated[
        Path | None, "With a file of lists: the rows that they were made from."
    ] = None,
    ranking: Annotated[bool, "Also score the lists of a rating model."] = False,
    next: Annotated[bool, "Score what comes next instead, step by step."] = False,
    n: RankingLength = None,
    threshold: Annotated[
        float | None, "The lowest relevant rating, by default the training mean. Implies --ranking."
    ] = None,
    include_seen: Annotated[
        bool | None, "With --next: whether repeats count. By default, if the data has them."
    ] = None,
    max_steps: Annotated[
        int | None, f"With --next: the most steps to replay of each user, by default {MAX_STEPS}."
    ] = None,
    threads: Threads = None,
    *,
    output: Output,
    reader: Reader,
) -> None:
    """Measure a model's errors, and the quality of its lists.

    Errors need ratings in both the model and the test file. Lists are compared with Popular's. A
    rating model's lists are scored only with --ranking, or if the test rows are interactions.
    --next replays each test user's events, and scores the list made before each event.

    \b
    Examples:
      latentia evaluate model.safetensors test.csv --ranking
      latentia evaluate lists.csv test.csv --train train.csv
    """
    import pyarrow as pa

    if next and (ranking or threshold is not None):
        raise BadParameter("it does not go with --ranking or --threshold", param_hint="--next")
    if not next and (include_seen, max_steps) != (None, None):
        raise BadParameter("--include-seen and --max-steps go with --next")
    if train and (next or threads is not None):
        raise BadParameter("it does not go with --next or --threads", param_hint="--train")
    output.check(source, test, train)
    if train:
        rows = _score_file_of_lists(source, test, train, n or 10, threshold, reader)
    else:
        model = lt.load(source).set_params(threads=threads)
        weighs_ratings = model.ranks_by_rating and reader.weight_column is not None
        data = reader.either(test, state(model).scale is None and threshold is None, weighs_ratings)
        if next:
            rows = _score_next(model, data, n or 10, include_seen, max_steps)
        else:
            rows = _score_model(model, data, ranking or n is not None, n or 10, threshold)
    output.write([pa.Table.from_pylist(rows)])


def _score_model(
    model: lt.Model, data: Feedback, ranking: bool, n: int, threshold: float | None
) -> Scores:
    row: dict[str, Any] = {"model": type(model).__name__}
    has_ratings = state(model).scale is not None and isinstance(data, lt.Ratings)
    if predicts := has_ratings and isinstance(model, lt.RatingModel):
        row |= lt.evaluate(model, data)
    required = not predicts or ranking or threshold is not None
    if required or not model.ranks_by_rating:
        try:
            return _with_lists(row, lt.evaluate_ranking(model, data, n, threshold))
        except lt.DataError as error:
            if required:
                raise
            warn("the lists were not scored: ", *error.parts)
    return [row]


def _score_next(
    model: lt.Model, data: Feedback, n: int, include_seen: bool | None, max_steps: int | None
) -> Scores:
    most = MAX_STEPS if max_steps is None else max_steps
    steps = lt.evaluate_next(model, data, n, include_seen=include_seen, max_steps=most)
    seen = "with" if steps.include_seen else "without"
    say(f"lists of {n:,} {seen} seen items, for {steps.cases:,} steps of {steps.users:,} users")
    return _beside_popular({"model": type(model).__name__}, steps, "cases")


def _score_file_of_lists(
    path: Path, test: Path, train: Path, n: int, threshold: float | None, reader: Reader
) -> Scores:
    """Of the reader's options, only the encoding applies to the lists."""
    lists = side_table(path, "lists", reader.encoding)
    known = reader.for_lists(local(train, "train"))
    held_out = reader.either(test, isinstance(known, lt.Interactions) and threshold is None)
    result = lt.evaluate_ranking(lists, held_out, n, threshold, train=known)
    return _with_lists({"model": path.name}, result)


def _beside_popular(row: dict[str, Any], lists: Record, *others: str) -> Scores:
    names = *_METRICS, *_INTERVALS, *others
    own, popular = (table_row({k: each[k] for k in names}) for each in (lists, lists["popular"]))
    return [row | own, {"model": "most popular"} | popular]


def _with_lists(row: dict[str, Any], lists: RankingEvaluation) -> Scores:
    relevant = "a new item in the test rows"
    if lists.threshold is not None:
        relevant = f"a test rating of at least {lists.threshold:g}"
    say(f"lists of {lists.n:,}, for the {lists.users:,} users with {relevant}")
    rows = _beside_popular(row, lists)
    rows[0].setdefault("trained_on", lists.trained_on)
    return rows


def compare(
    data: Annotated[Path, Argument(metavar="DATA", help=DATA)],
    names: Annotated[list[str] | None, Option("--model", "-m", metavar="NAME", help=_NAMES)] = None,
    folds: Annotated[int | None, "The number of cross-validation folds, by default 5."] = None,
    test: Annotated[Path | None, "Score on this test set, in place of folds."] = None,
    ranking: Annotated[bool, "Score lists, beside Popular's, instead of ratings."] = False,
    n: RankingLength = None,
    by: Annotated[By | None, _BY] = None,
    plot: Plot = None,
    *,
    settings: SettingOptions,
    filters: ListFilters,
    rules: Rules,
    output: Output,
    reader: Reader,
) -> None:
    """Compare models on the same folds, or on one test set.

    The best model comes first, and times are per fold. A setting applies to each model that has
    it. On data with times, lists are tested on later rows. Filters need --ranking.

    \b
    Examples:
      latentia compare ratings.csv -m baseline -m biasedmf -m itemknn
      latentia compare train.csv --test test.csv --ranking --plot lists.png
    """
    ranking = ranking or n is not None
    models = settings.models(names or (_LIST_MODELS if ranking else RATING_MODELS))
    remedy = "compare the lists of Recommender, ImplicitMF or EASE with --ranking"
    for name, model in models.items():
        if not ranking and not isinstance(model, lt.RatingModel):
            raise BadParameter(f"{name} predicts no ratings: {remedy}", param_hint="--model")
    _check_outputs(output, plot, data, test, rules.attributes, *filters.files)
    for_ratings = not ranking or any(model.ranks_by_rating for model in models.values())
    rows = reader.ratings(data, remedy) if for_ratings else reader.for_lists(data)
    if not names and for_ratings and rows.values.min() < 0:
        del models["NMF"]  # It predicts no rating below zero.
    if not names and rows.rating_weights is not None and for_ratings:
        models = {name: model for name, model in models.items() if model.takes_weights}
    held = reader.either(test, isinstance(rows, lt.Interactions), for_ratings) if test else None
    given, seed = filters.arguments(rows, reader, rules), settings.seed or 0
    table = lt.compare(models, rows, folds, seed, test=held, ranking=ranking, n=n, by=by, **given)
    _write(table, output, plot)


def backtest(
    data: Annotated[Path, Argument(metavar="DATA", help=DATA)],
    names: Annotated[
        list[str] | None, Option("--model", "-m", metavar="NAME", help=_LIST_NAMES)
    ] = None,
    every: Annotated[
        str,
        Option(metavar="LENGTH", help="A period's length: 2W, 7D, 12h, or a plain number."),
    ] = "7D",
    periods: Annotated[int, "How many of the latest periods to test."] = 6,
    n: Length = 10,
    plot: Plot = None,
    *,
    settings: SettingOptions,
    filters: ListFilters,
    rules: Rules,
    output: Output,
    reader: Reader,
) -> None:
    """Score models' lists on each of the latest periods.

    Each model is fitted anew on all rows before each period. The result has a row for each model
    and period, with 95% intervals for NDCG and for the gain over Popular.

    Example: latentia backtest orders.csv --every 7D --periods 6 --plot weeks.png
    """
    models = settings.models(names or _LIST_MODELS)
    _check_outputs(output, plot, data, rules.attributes, *filters.files)
    for_ratings = any(model.ranks_by_rating for model in models.values())
    remedy = "test Recommender, ImplicitMF or EASE"
    rows = reader.ratings(data, remedy) if for_ratings else reader.for_lists(data)
    length: float | str = every
    with suppress(ValueError):
        length = float(every)
    given = filters.arguments(rows, reader, rules)
    _write(lt.backtest(models, rows, length, periods, n=n, **given), output, plot)


def _check_outputs(output: Output, plot: Path | None, *inputs: Path | None) -> None:
    output.check(*inputs)
    if plot:
        if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise BadParameter(f"end {plot} in .png, .svg or .pdf", param_hint="--plot")
        check_output(plot, *inputs)
        import_optional("matplotlib", "latentia[plot]").use("agg")


def _write(table: Comparison, output: Output, plot: Path | None) -> None:
    say(table.cut)
    output.write([table.to_arrow()])
    if plot:
        with replacing(plot) as temporary, open(temporary, "wb") as file:
            table.plot().savefig(file, format=plot.suffix[1:].lower(), dpi=150)


def split(
    data: Annotated[Path, Argument(metavar="DATA", help=DATA)],
    train: Annotated[Path, Argument(metavar="TRAIN", help="A .csv, .jsonl or .parquet to write.")],
    test: Annotated[Path, Argument(metavar="TEST", help="The file for the test rows.")],
    test_size: Annotated[
        str, Option(metavar="X", help="A fraction, a number of rows or, with --by time, a date.")
    ] = "0.2",
    by: Annotated[By, "Hold out random rows or the latest ones, overall or per user."] = "rating",
    seed: Annotated[int, "The same seed gives the same split."] = 0,
    *,
    reader: Reader,
) -> None:
    """Split a file into rows to train on and rows to test on.

    \b
    Examples:
      latentia split ratings.csv train.csv test.csv --by latest --test-size 5
      latentia split orders.csv train.parquet test.parquet --by time --test-size 2024-06-01
    """
    if train.resolve() == test.resolve():
        raise BadParameter("the two parts need two files")
    for output in (outputs := [Output(train), Output(test)]):
        output.check(data)
    size: float | str = test_size
    with suppress(ValueError):
        size = int(test_size) if test_size.isdecimal() else float(test_size)
    parts = lt.train_test_split(reader.either(data), size, by, seed)
    for output, part in zip(outputs, parts, strict=True):
        table = part.log.to_arrow()  # Of interactions, the events: pairs would lose their kinds.
        output.write_in_chunks(table)
        say(f"wrote {len(table):,} rows to {output.path}")
