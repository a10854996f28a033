"""The model's calls that only read, with JSON for their arguments and their results."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from msgspec import NODEFAULT, Meta, Struct, defstruct

from latentia.data.parsing.column_names import is_name_of
from latentia.data.parsing.sources import as_pairs
from latentia.errors import DataError
from latentia.lifecycle.arguments import Unknown
from latentia.models.base.rating_model import RatingModel
from latentia.scoring.results import SIMILAR_NAMES
from latentia.server.changes import Id
from latentia.server.limits import MAX_LISTS, MAX_N, MAX_ROWS

Arguments = dict[str, Any]
Rows = list[dict[str, Any]]

_Ids = Id | list[Id]
_Cell = int | float | str | bool | None
_Filter = _Ids | dict[str, _Ids]
_TYPES: dict[str, Any] = {
    "users": _Ids,
    "items": _Ids,
    "item": _Ids,
    "n": Annotated[int, Meta(le=MAX_N)],
    "after": _Ids | dict[str, str | list[_Cell]],
    "ratings": _Ids | dict[str, float],
    "candidates": _Filter,
    "exclude": _Filter,
    "where": list[list[_Cell | list[_Cell | list[_Cell]]]],
    "max_per": dict[str, int],
    "min_ratings": int,
    "unknown": Unknown,
    "diversity": float,
    "times": int | float | str | list[int | float | str | None],
    **dict.fromkeys(("include_seen", "only_seen", "clip", "fill"), bool),
}
"""The JSON form of each argument; the call itself checks the values. An argument that is not here
cannot be given, and none that may be the name of a file belongs here."""


def _arguments_of(call: Callable[..., object], **own_types: Any) -> type[Struct]:
    """With the names and the defaults that the call has."""
    types, fields = _TYPES | own_types, []
    for name, each in inspect.signature(call).parameters.items():
        if name in types:
            kind = types[name] | None if each.default is None else types[name]
            fields.append((name, kind, NODEFAULT if each.default is each.empty else each.default))
    title = call.__name__.title().replace("_", "")
    summary = {"__doc__": str(call.__doc__).partition("\n")[0]}
    return defstruct(title, fields, namespace=summary, kw_only=True, forbid_unknown_fields=True)


_LISTS = "recommend", "recommend_next", "recommend_for", "recommend_users", "similar_items"
ARGUMENTS = {name: _arguments_of(getattr(RatingModel, name)) for name in _LISTS}
ARGUMENTS["predict"] = _arguments_of(RatingModel.predict, users=Id | list[Id | tuple[Id, Id]])


def row_of(call: str) -> type[Struct]:
    """The columns of a call's result, for the schema."""
    if call == "predict":
        return defstruct("Prediction", [("user", Id), ("item", Id), ("prediction", float)])
    is_similar = call == "similar_items"
    first, second = SIMILAR_NAMES["item"] if is_similar else ("user", "item")
    columns: Any = [(first, Id | None), (second, Id), ("score", float), ("rank", int)]
    return defstruct(f"{ARGUMENTS[call].__name__}Row", columns)


def _count_lists(arguments: Arguments) -> int:
    if isinstance(after := arguments.get("after"), dict):  # Either {user: items}, or columns.
        users = [len(set(cells)) for name, cells in after.items() if is_name_of(name, "user")]
        return max([len(after), *users])
    owners = arguments.get("users") or arguments.get("items") or arguments.get("item")
    return len(owners) if isinstance(owners, list) else 1


def is_quick(call: str, arguments: Arguments) -> bool:
    """Whether it is one short list, which takes less time than handing it to a thread would."""
    return (
        call in ("recommend", "recommend_next", "recommend_for")
        and arguments["n"] <= 100
        and not arguments["diversity"]
        and _count_lists(arguments) == 1
    )


def answer(model: Any, call: str, arguments: Arguments) -> Rows:
    if call == "predict":
        columns = _predictions(model, arguments)
    elif (lists := _count_lists(arguments)) > MAX_LISTS or lists * arguments["n"] > MAX_ROWS:
        raise DataError(
            f"a request may ask for {MAX_LISTS:,} lists and {MAX_ROWS:,} rows, and this is for "
            f"{lists:,} lists of {arguments['n']:,}: split it"
        )
    else:
        columns = getattr(model, call)(**arguments).arrays()
    rows = zip(*[values.tolist() for values in columns.values()], strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _predictions(model: Any, arguments: Arguments) -> dict[str, Any]:
    predictions = np.atleast_1d(model.predict(**arguments))
    pairs = arguments["users"], arguments["items"]
    users, items = (
        np.broadcast_to(np.array(ids, object), predictions.shape)
        for ids in (as_pairs(pairs[0]) if pairs[1] is None else pairs)
    )
    return {"user": users, "item": items, "prediction": predictions}
