"""`latentia predict`, `recommend`, `similar` and `explain`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, BadParameter, Option

import latentia as lt
from latentia.cli.filters import Filters
from latentia.cli.ids import check_known, history_of, parse_ids, split_ids
from latentia.cli.messages import say
from latentia.cli.options import Length, ModelFile, Threads
from latentia.cli.output import ROWS, Output
from latentia.cli.reading import PairReader
from latentia.cli.rules import Rules
from latentia.cli.titles import Titles, TitlesEncoding, titler
from latentia.data.feedback import Side
from latentia.data.histories import ITEMS, USERS
from latentia.data.ids import encode
from latentia.data.parsing.arrow import from_numpy
from latentia.data.table import arrow_column
from latentia.kernels.arrays import Array
from latentia.lifecycle import arguments, lists, newcomers
from latentia.lifecycle.settings import thread_count
from latentia.lifecycle.similar import similar as similar_lists
from latentia.lifecycle.times import has_time_term
from latentia.models.base.serving import state
from latentia.scoring.lists import Request
from latentia.scoring.scorer import Question
from latentia.training.progress import counting

Unknown = Annotated[
    arguments.Unknown, "Treat an unknown id as an average one, with a warning, or stop."
]
Clip = Annotated[bool, "Keep predicted ratings within the rating scale."]
_RATED = "The history of a new user, in place of USER. A rating model needs ratings. Repeatable."
_AFTER = "The latest items of a visitor or of one USER, oldest first. Implies --next. Repeatable."
Rated = Annotated[list[str] | None, Option(metavar="ITEM[=RATING]", help=_RATED)]
_TIMES = "The column of the times to predict for: a name, or a position from 0."


def predict(
    model_file: ModelFile,
    first: Annotated[str, Argument(metavar="PAIRS|USER", help="A file of pairs, or one user.")],
    item: Annotated[str | None, Argument(metavar="ITEM", help="One item, after a user.")] = None,
    std: Annotated[bool, "Add the standard deviation. BayesianMF only."] = False,
    time_column: Annotated[str | None, Option(metavar="COLUMN", help=_TIMES)] = None,
    no_time: Annotated[bool, "Ignore the times in the file."] = False,
    clip: Clip = True,
    unknown: Unknown = "fallback",
    threads: Threads = None,
    *,
    titles: Titles,
    output: Output,
    reader: PairReader,
) -> None:
    """Predict the rating of each user-item pair in a file, or of one pair.

    \b
    Examples:
      latentia predict model.safetensors pairs.csv -o predictions.parquet
      latentia predict model.safetensors alice Heat
    """
    import pyarrow as pa

    output.check(model_file, titles.path, Path(first) if item is None else None)
    model = lt.load(model_file).set_params(threads=threads)
    fitted = state(model)
    if not isinstance(model, lt.RatingModel) or fitted.scale is None:
        cause = "was trained on interactions" if fitted.scale is None else "only ranks items"
        raise lt.DataError(
            f"this {type(model).__name__} {cause}, and predicts no ratings: use latentia "
            "recommend, or train Recommender or BiasedMF on ratings"
        )
    if std and not isinstance(model, lt.BayesianMF):
        raise BadParameter(f"it needs a BayesianMF, not {type(model).__name__}", param_hint="--std")
    if time_column is not None and (no_time or item is not None):
        raise BadParameter("it needs a file, and no --no-time", param_hint="--time-column")
    if item is None:
        is_timed = not no_time and (time_column is not None or has_time_term(fitted))
        read = reader.timed_pairs(first, time_column) if is_timed else reader.pairs(first)
        sides, times = (read.users, read.items), read.times
    else:
        users, items = parse_ids([first], fitted.users), parse_ids([item], fitted.items)
        users, items = users.repeat(len(items)), np.tile(items, len(users))
        sides, times = (Side(*encode(users, "user")), Side(*encode(items, "item"))), None
    # The ids stay encoded, so that each is converted and looked up once, however many rows have it.
    pairs = [
        pa.DictionaryArray.from_arrays(from_numpy(codes), arrow_column(ids.labels))
        for ids, codes in sides
    ]
    for known, side, coded in zip((fitted.users, fitted.items), sides, pairs, strict=True):
        # In the order of the rows, so that a warning names the first id that is unknown.
        check_known(side.ids.labels[coded.indices.unique().to_pylist()], known, unknown)
    columns = {"user": pairs[0].dictionary_decode(), "item": pairs[1].dictionary_decode()}
    if std and isinstance(model, lt.BayesianMF):
        figures = model.predict(*pairs, times=times, clip=clip, return_std=True)
        columns["prediction"], columns["std"] = map(arrow_column, figures)
    else:
        columns["prediction"] = arrow_column(model.predict(*pairs, times=times, clip=clip))
    table = titler(titles, fitted.items, reader.encoding)(pa.table(columns))
    output.write(table[rows] for rows in _chunks(len(table), ROWS, output))


def recommend(
    model_file: ModelFile,
    users: Annotated[
        list[str] | None,
        Argument(metavar="USER", help="User ids, or - to read them from standard input."),
    ] = None,
    everyone: Annotated[bool, Option("--all", help="A list for every user.")] = False,
    rated: Rated = None,
    next: Annotated[bool, "List what comes right after each user's latest events."] = False,
    after: Annotated[list[str] | None, Option(metavar="ITEM[,ITEM]", help=_AFTER)] = None,
    n: Length = 10,
    include_seen: Annotated[bool, "Allow items that are in the user's history."] = False,
    only_seen: Annotated[
        bool, "List only items from the user's history, as for buy again."
    ] = False,
    diversity: Annotated[float, "From 0 to 1: trade score for variety within a list."] = 0,
    clip: Clip = True,
    unknown: Unknown = "fallback",
    threads: Threads = None,
    *,
    titles: Titles,
    filters: Filters,
    rules: Rules,
    output: Output,
    reader: PairReader,
) -> None:
    """List the best items for some users, for all users, or for a new user.

    \b
    Examples:
      latentia recommend model.safetensors alice bob -n 5
      latentia recommend model.safetensors --all -o lists.parquet
      latentia recommend model.safetensors --rated Heat=5 --rated Up=2
      latentia recommend model.safetensors --rated Heat,Up --exclude Alien
      latentia recommend model.safetensors --next --after Heat,Up
      latentia recommend model.safetensors alice --where 'year>=1990' --max-per genre=2
    """
    if bool(users) + everyone + bool(rated or (after and not users)) != 1:
        raise BadParameter("give one of: some users, --all, --rated, or --after")
    if rated and (next or after):
        raise BadParameter("it does not go with --next or --after", param_hint="--rated")
    output.check(model_file, titles.path, rules.attributes, *filters.files)
    model = lt.load(model_file).set_params(threads=threads)
    options = rules.read(model, reader.encoding)
    fitted = state(model)
    titled = titler(titles, fitted.items, reader.encoding)
    needs_ratings, threads = model.ranks_by_rating, thread_count(model)
    asked = model.user_ids_ if everyone else None
    if users:
        asked = parse_ids(users, fitted.users)
        if after and len(asked) > 1:
            raise BadParameter("it is for a visitor, or for one user", param_hint="--after")
        if not after or unknown == "error":  # With --after, a new user needs no fallback.
            check_known(asked, fitted.users, unknown)
    if not rated:
        items = split_ids(after, fitted.items) if after else None
        owners, sessions = newcomers.of_after(fitted, asked, items, unknown, needs_ratings)
    else:
        history = history_of(rated, fitted.items, needs_ratings)
        owners, sessions = None, newcomers.of_newcomer(fitted, history, needs_ratings, False)
    question: Question = "cart" if rated else "next" if next or after else "new"
    purpose = lists.Purpose.of(question, include_seen, only_seen)
    request = filters.request(
        fitted, owners, n, reader, unknown=unknown, diversity=diversity, **options
    )

    def table(part: Request, labels: Array) -> Any:
        found = lists.ranked(fitted, part, purpose, sessions, threads)
        rows = arguments.listed(fitted, found, labels, clip and needs_ratings).to_arrow()
        return titled(rows if owners else rows.drop_columns("user"))

    labels = owners.labels if owners else np.array([None])
    output.write(table(*batch) for batch in batches(request, labels, output))


def similar(
    model_file: ModelFile,
    queries: Annotated[list[str] | None, Argument(metavar="ID", help="Item or user ids.")] = None,
    every: Annotated[bool, Option("--all", help="A list for every item, or user.")] = False,
    users: Annotated[bool, "Compare users instead of items."] = False,
    fill: Annotated[bool, "Fill a list that runs out of similar items."] = False,
    n: Length = 10,
    threads: Threads = None,
    *,
    titles: Titles,
    filters: Filters,
    rules: Rules,
    output: Output,
    reader: PairReader,
) -> None:
    """List similar items, or similar users.

    \b
    Examples:
      latentia similar model.safetensors Heat
      latentia similar model.safetensors --users --all -o neighbours.csv
    """
    if bool(queries) == every:
        raise BadParameter("give either some ids or --all")
    if users and (titles.path or fill or filters != Filters() or rules != Rules()):
        raise BadParameter("titles, filters, rules and --fill are for items", param_hint="--users")
    output.check(model_file, titles.path, rules.attributes, *filters.files)
    model = lt.load(model_file).set_params(threads=threads)
    options = rules.read(model, reader.encoding)
    fitted, side = state(model), USERS if users else ITEMS
    ids, titled = fitted.ids(side), titler(titles, fitted.items, reader.encoding)
    owners = arguments.asked_for(ids, parse_ids(queries, ids) if queries else ids.labels, "error")
    if users:
        request = Request(owners.codes, min(n, len(ids)))
    else:
        request = filters.request(fitted, owners, n, reader, unknown="error", **options)
    names = [ids.kind, f"similar_{ids.kind}", "score", "rank"]
    output.write(
        titled(
            similar_lists(fitted, side, *batch, thread_count(model), fill)
            .to_arrow()
            .rename_columns(names)
        )
        for batch in batches(request, owners.labels, output)
    )


def explain(
    model_file: ModelFile,
    ids: Annotated[list[str], Argument(metavar="[USER] ITEM", help="With --rated, only the item.")],
    rated: Rated = None,
    next: Annotated[bool, "Explain recommend --next. --rated is then oldest first."] = False,
    n: Annotated[int | None, Option("-n", min=1, metavar="N", help="Show the first N.")] = None,
    encoding: TitlesEncoding = None,
    *,
    titles: Titles,
    output: Output,
) -> None:
    """Show what each item in a user's history adds to the score of an item.

    \b
    Examples:
      latentia explain model.safetensors alice Alien -n 3
      latentia explain model.safetensors Alien --rated Heat=5,Up=2
    """
    if len(ids) != (1 if rated else 2):
        raise BadParameter("give a user and an item, or --rated and an item")
    output.check(model_file, titles.path)
    fitted = state(model := lt.load(model_file))
    titled = titler(titles, fitted.items, encoding)
    user = history_of(rated, fitted.items, model.ranks_by_rating and not next) if rated else ids[0]
    why = model.explain(user, ids[-1], next=next)
    say(f"the score is {why.prediction:.4g}: a base of {why.base:.4g}, and {len(why):,} parts")
    output.write([titled(why.to_arrow()[:n])])


def _chunks(count: int, size: int, output: Output) -> Iterator[slice]:
    show = None if output.path else False  # On stdout, a progress bar would mix with the rows.
    for n in counting(-(-count // size), "writing", "chunk", show):
        yield slice(n * size, (n + 1) * size)


def batches(request: Request, owners: Array, output: Output) -> Iterator[tuple[Request, Array]]:
    """Parts of a request with their owners' ids, so that memory does not grow with their number."""
    for chunk in _chunks(len(owners), max(ROWS // max(request.length, 1), 1), output):
        yield request.take(chunk), owners[chunk]
