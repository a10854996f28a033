"""`latentia predict`, `latentia recommend` and `latentia similar`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from typer import Argument, BadParameter, Option

import latentia as lt
from latentia.cli.options import Length, ModelFile, PairReader, Threads
from latentia.cli.output import ROWS, Output
from latentia.data.ids import Ids
from latentia.data.table import arrow_column
from latentia.errors import warn
from latentia.io.files import read_pairs
from latentia.kernels.arrays import UNKNOWN, Array
from latentia.models.base import state
from latentia.training.progress import counting

Unknown = Annotated[
    Literal["fallback", "error"],
    Option(help="Take an id that the model lacks for an average one, with a warning, or stop."),
]


def predict(
    model_file: ModelFile,
    first: Annotated[
        str, Argument(metavar="PAIRS|USER", help="A file of users and items, or one user.")
    ],
    item: Annotated[str | None, Argument(metavar="ITEM", help="One item, after a user.")] = None,
    std: Annotated[
        bool, Option("--std", help="Add the standard deviation. BayesianMF only.")
    ] = False,
    clip: Annotated[bool, Option(help="Keep predictions within the rating scale.")] = True,
    unknown: Unknown = "fallback",
    threads: Threads = None,
    *,
    output: Output,
    reader: PairReader,
) -> None:
    """Predict the rating of each pair in a file, or of one pair.

    \b
    Examples:
      latentia predict model.safetensors pairs.csv -o predictions.parquet
      latentia predict model.safetensors alice Heat
    """
    import pyarrow as pa

    output.check(model_file, Path(first) if item is None else None)
    model = lt.load(model_file).set_params(threads=threads)
    if std and not isinstance(model, lt.BayesianMF):
        raise BadParameter(f"it needs a BayesianMF, not {type(model).__name__}", param_hint="--std")
    if item is None:
        users, items = read_pairs(first, **reader.arguments())
    else:
        users, items = _typed([first], _ids(model, "user")), _typed([item], _ids(model, "item"))
    columns = {"user": arrow_column(users), "item": arrow_column(items)}
    # Encoded, so that each distinct id is looked up once, however many rows have it.
    pairs = [column.dictionary_encode() for column in columns.values()]
    for kind, coded in zip(columns, pairs, strict=True):
        _check_known(coded.dictionary.to_numpy(False), _ids(model, kind), unknown)
    if std and isinstance(model, lt.BayesianMF):
        columns["prediction"], columns["std"] = model.predict(*pairs, clip=clip, return_std=True)
    else:
        columns["prediction"] = model.predict(*pairs, clip=clip)
    table = pa.table(columns)
    output.write(table[rows] for rows in _chunks(len(table), ROWS, output))


def recommend(
    model_file: ModelFile,
    users: Annotated[list[str] | None, Argument(metavar="USER", help="Whose lists.")] = None,
    everyone: Annotated[bool, Option("--all", help="A list for every user.")] = False,
    rated: Annotated[
        list[str] | None,
        Option(metavar="ITEM=RATING", help="A list for someone new who rated so. Repeatable."),
    ] = None,
    n: Length = 10,
    candidate: Annotated[
        list[str] | None, Option(metavar="ITEM", help="Consider only these. Repeatable.")
    ] = None,
    candidates_file: Annotated[
        Path | None, Option(metavar="FILE", help="The same from a file, one id a line.")
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="ITEM", help="Leave these out. Repeatable.")
    ] = None,
    exclude_file: Annotated[
        Path | None, Option(metavar="FILE", help="The same from a file, one id a line.")
    ] = None,
    min_ratings: Annotated[int, Option(metavar="N", help="Leave out items with fewer.")] = 1,
    include_seen: Annotated[
        bool, Option("--include-seen", help="Allow items that the user has rated.")
    ] = False,
    unknown: Unknown = "fallback",
    threads: Threads = None,
    *,
    output: Output,
) -> None:
    """List the best items for some users, all, or someone new.

    \b
    Examples:
      latentia recommend model.safetensors alice bob -n 5
      latentia recommend model.safetensors --all -o lists.parquet
      latentia recommend model.safetensors --rated Heat=5 --rated Up=2
    """
    if bool(users) + everyone + bool(rated) != 1:
        raise BadParameter("give one of: some users, --all, or --rated")
    if rated and include_seen:
        raise BadParameter("it does not go with --rated", param_hint="--include-seen")
    output.check(model_file, candidates_file, exclude_file)
    model = lt.load(model_file).set_params(threads=threads)
    filters: dict[str, Any] = {
        "candidates": _listed(candidate, candidates_file),
        "exclude": _listed(exclude, exclude_file),
        "min_ratings": min_ratings,
    }
    if rated:
        found = model.recommend_for(dict(map(_rating, rated)), n, **filters)
        output.write([found.to_arrow().drop_columns("user")])
        return
    asked = model.user_ids_
    if users:
        asked = _typed(users, _ids(model, "user"))
        _check_known(asked, _ids(model, "user"), unknown)
    lists = partial(model.recommend, n=n, include_seen=include_seen, unknown=unknown, **filters)
    _stream(lists, asked, min(n, len(model.item_ids_)), output)


def similar(
    model_file: ModelFile,
    queries: Annotated[
        list[str] | None, Argument(metavar="ID", help="Items, or with --users, users.")
    ] = None,
    every: Annotated[bool, Option("--all", help="A list for every item, or user.")] = False,
    users: Annotated[bool, Option("--users", help="Compare users instead of items.")] = False,
    n: Length = 10,
    threads: Threads = None,
    *,
    output: Output,
) -> None:
    """List similar items, or similar users.

    \b
    Examples:
      latentia similar model.safetensors Heat
      latentia similar model.safetensors --users --all -o neighbours.csv
    """
    if bool(queries) == every:
        raise BadParameter("give either some ids or --all")
    output.check(model_file)
    model = lt.load(model_file).set_params(threads=threads)
    ids = _ids(model, "user" if users else "item")
    lists = partial(model.similar_users if users else model.similar_items, n=n)
    _stream(lists, _typed(queries, ids) if queries else ids.labels, min(n, len(ids)), output)


def _chunks(count: int, size: int, output: Output) -> Iterator[slice]:
    show = None if output.path else False  # A bar would get among the rows on the screen.
    for n in counting(-(-count // size), "writing", "chunk", show):
        yield slice(n * size, (n + 1) * size)


def _stream(
    lists: Callable[[Array], lt.Recommendations], ids: Array, length: int, output: Output
) -> None:
    chunks = _chunks(len(ids), max(ROWS // length, 1), output)
    output.write(lists(ids[chunk]).to_arrow() for chunk in chunks)


def _ids(model: lt.Model, kind: str) -> Ids:
    return state(model).ids(kind == "item")


def _typed(texts: list[str], ids: Ids) -> Array:
    """Arguments are always text. Those that the model knows go out in the type that it has."""
    codes = ids.find(texts)
    return np.array(texts, object) if (codes == UNKNOWN).any() else ids.labels[codes]


def _check_known(asked: Array, ids: Ids, unknown: str) -> None:
    """The API falls back in silence, but here an unknown id is most often a slip."""
    if len(lacking := asked[ids.find(asked) == UNKNOWN]):
        message = f"the model does not know the {ids.kind} {lacking[:1].tolist()[0]!r}"
        if len(lacking) > 1:
            message += f" ({len(lacking):,} of {len(asked):,} {ids.kind}s are unknown)"
        if unknown == "error":
            raise lt.DataError(message)
        warn(f"{message}, and takes an average {ids.kind} instead")


def _listed(given: list[str] | None, file: Path | None) -> list[str] | None:
    if file is None:
        return given or None
    try:
        lines = file.read_text("utf-8-sig").split("\n")
    except UnicodeError:
        raise lt.DataError(f"{file} is not UTF-8 text") from None
    return [*(given or []), *filter(str.strip, lines)]


def _rating(entry: str) -> tuple[str, float]:
    try:
        item, value = entry.rsplit("=", 1)
        return item, float(value)
    except ValueError:
        raise BadParameter(f"{entry!r} is not ITEM=RATING", param_hint="--rated") from None
