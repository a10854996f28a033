"""The stored form of a model, which is independent of the names of its classes and fields.

Each class that a file may hold declares a tag and its keys with `stored`. Those are the format, so
they never change. A key that is added later must be optional, or come with a migration.
"""

from collections.abc import Callable
from functools import partial
from inspect import Parameter, signature
from types import UnionType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from latentia.checks.arguments import flag, real_number, whole_number
from latentia.checks.settings import ByCount, Check, amount, choice
from latentia.data.attributes import Attributes
from latentia.data.entries import Entries
from latentia.data.histories import Histories
from latentia.data.ids import Ids
from latentia.data.levels import Levels
from latentia.data.parsing.feature_columns import FeatureColumn
from latentia.data.patched import Patched
from latentia.data.scale import RatingScale
from latentia.data.sparse import Sparse
from latentia.data.votes import Voting
from latentia.errors import ModelFileError
from latentia.io.model_file import NewerFileError, Tensors
from latentia.kernels.arrays import Array

C = TypeVar("C", bound=type)
Rule = Check | type | UnionType
"""What a key may hold: an instance of some classes, or whatever a check accepts."""


class Form(NamedTuple):
    tag: str
    keys: dict[str, tuple[Parameter, Rule]]
    """For each key, the argument of the class that it fills, and what it may hold."""
    shared: list[str]
    """The argument, if there is one, that takes the model's histories. Those are stored once."""


FORMS: dict[Any, Form] = {}


def stored(tag: str, /, **rules: Rule) -> Callable[[C], C]:
    """Declare a class's tag and keys. The keys fill its arguments in order, whatever their names.

    If the class has a method `check`, that runs once it has been read, and raises a `ValueError`
    unless the fields fit together.
    """

    def declare(kind: C) -> C:
        arguments = signature(kind).parameters.values()
        shared = [each.name for each in arguments if each.annotation is Histories]
        own = [each for each in arguments if each.name not in shared][: len(rules)]
        keys = {key: (each, rules[key]) for key, each in zip(rules, own, strict=True)}
        FORMS[kind] = Form(tag, keys, shared)
        return kind

    return declare


def describe(value: Any, path: str, tensors: Tensors) -> Any:
    """A value as JSON. Its arrays go into `tensors`, each named by the keys that lead to it."""
    value = value.whole if isinstance(value, Patched) else value
    if (form := FORMS.get(type(value))) is not None:
        own = {key: getattr(value, argument.name) for key, (argument, _) in form.keys.items()}
        return {"type": form.tag} | dict(describe(own, path, tensors))
    if isinstance(value, np.ndarray | list | Ids):
        tensors[path[1:]] = value.packed() if isinstance(value, Ids) else np.asarray(value)
        return {"tensor": path[1:]}
    if isinstance(value, dict):
        return {key: describe(each, f"{path}.{key}", tensors) for key, each in value.items()}
    if type(value) is tuple:
        return [describe(each, f"{path}.{n}", tensors) for n, each in enumerate(value)]
    if not isinstance(value, str | int | float | None):
        raise ModelFileError(f"a model file has no form for a {type(value).__name__}")
    return value


def restore(value: Any, histories: Histories | None = None) -> Any:
    """The inverse of `describe`, for JSON that has its arrays in place of their names."""
    if isinstance(value, list):
        return tuple(restore(each, histories) for each in value)
    if not isinstance(value, dict):
        return value
    if "type" not in value:
        return {key: restore(each, histories) for key, each in value.items()}
    if (kind := next((k for k, form in FORMS.items() if form.tag == value["type"]), None)) is None:
        raise NewerFileError(f"a part of the type {value['type']!r:.40}")
    _, keys, shared = FORMS[kind]
    if unknown := sorted(value.keys() - keys.keys() - {"type"}):
        raise NewerFileError(f"the field {unknown[0]!r:.40}")
    arguments = dict.fromkeys(shared, histories)
    for key, (argument, rule) in keys.items():
        # No other default is taken, since a later release may have tuned it anew.
        if key in value or argument.default is not None:
            arguments[argument.name] = _checked(rule, key, restore(value[key], histories))
    if hasattr(result := kind(**arguments), "check"):
        result.check()
    return result


def _checked(rule: Rule, key: str, value: Any) -> Any:
    if not isinstance(rule, type | UnionType):
        result = rule(key, value)
        return value if type(value) is int else result  # So that saving again gives the same bytes.
    if not isinstance(value, rule):
        raise ValueError(f"{key} is of the wrong type")
    return value


def number(low: float = -1e30, high: float = 1e30) -> Check:
    return partial(real_number, low=low, high=high)


def whole(low: int = 0, high: int = 2**62) -> Check:
    return partial(whole_number, low=low, high=high)


def optional(rule: Rule) -> Check:
    return lambda key, value: None if value is None else _checked(rule, key, value)


def several(rule: Rule) -> Check:
    return lambda key, values: tuple(_checked(rule, key, value) for value in values)


def patched(rule: Rule) -> Check:
    return lambda key, value: Patched.of(_checked(rule, key, value))


def tensor(dtype: Any, dimensions: int = 1) -> Check:
    def check(key: str, array: Array) -> Array:
        if array.dtype != dtype or array.ndim != dimensions or not np.isfinite(array).all():
            raise ValueError(f"{key} is no finite {np.dtype(dtype)} array of the right shape")
        return array

    return check


def expect(shape: tuple[int, ...], *arrays: Array | None) -> None:
    """For a `check`: each of the arrays that is present has this shape."""
    if any(array is not None and array.shape != shape for array in arrays):
        raise ValueError(f"an array does not have the shape {shape}")


POSITIVE = number(1e-30)
CONSTANT = number(1e-6, 1e6)
"""The range of a tuned constant."""
FLOATS, DOUBLES, COUNTS = tensor(np.float32), tensor(np.float64), tensor(np.int64)


def _times(key: str, array: Array) -> Array:
    DOUBLES(key, np.where(array == -np.inf, np.zeros_like(array), array))
    return array


# The layers below this one cannot import it, so their values are declared here.
stored(
    "voting", outsized=CONSTANT, short_share=CONSTANT, longest_short=CONSTANT, allowance=CONSTANT
)(Voting)
stored("attributes", table=tensor(np.uint8))(Attributes)
stored("by_count", constant=amount, inverse=amount)(ByCount)
stored("sparse", starts=COUNTS, columns=tensor(np.uint32), values=FLOATS)(Sparse)
stored("levels", low=number(), high=number(), floor=optional(number()), ceiling=optional(number()))(
    Levels
)
stored(
    "rating_scale", low=number(), high=number(), mean=number(), is_given=flag, levels=Levels | None
)(RatingScale)
stored(
    "feature_column",
    name=str,
    kind=choice("categories", "tags", "numbers", "vectors"),
    levels=np.ndarray,
    weights=FLOATS,
    separator=str,
    id_name=str,
)(FeatureColumn)
stored(
    "entries",
    rows=Sparse,
    times=optional(_times),
    kinds=optional(tensor(np.uint32)),
    weights=optional(DOUBLES),
)(Entries)
stored(
    "histories",
    counts=several(patched(COUNTS)),
    events=optional(patched(Entries)),
    are_ratings=flag,
    are_dates=flag,
    kinds=several(lambda key, kind: (_checked(str, key, kind[0]), real_number(key, kind[1]))),
    features=several(Sparse | None),
    weight_unit=optional(number(0)),
)(Histories)
