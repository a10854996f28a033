"""The kinds of value that a model's setting may have. Each check takes a name and a value."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np

from latentia.checks import limits
from latentia.checks.arguments import one_of, real_number, refusal, whole_number
from latentia.checks.record import Record

T = TypeVar("T")
Check = Callable[[str, Any], Any]


@dataclass(frozen=True)
class ByCount(Record):
    """A penalty of `constant + inverse / n` for each rating of a user or an item that has `n`.

    Args:
        constant: The part that is charged for every rating.
        inverse: The part that is charged once for the user or the item.

    Example:
        >>> lt.BiasedMF(regularization=lt.ByCount(0.04, 3))
        BiasedMF(regularization=ByCount(constant=0.04, inverse=3))
    """

    constant: float
    inverse: float

    def __add__(self, other: "ByCount") -> "ByCount":
        return ByCount(self.constant + other.constant, self.inverse + other.inverse)

    def __mul__(self, factor: float) -> "ByCount":
        return ByCount(self.constant * factor, self.inverse * factor)


Penalty = float | ByCount
Penalties = Penalty | tuple[Penalty, Penalty]
"""One for users and items alike, or one for each."""
Amounts = float | tuple[float, float]


def setting(check: Check, default: Any = None, *, local: bool = False) -> Any:
    """Declare a field. A `local` one is the machine's: it changes no result, and is not saved."""
    return field(default=default, metadata={"check": check, "local": local})


def both(value: T | tuple[T, T]) -> tuple[T, T]:
    """A setting that is one value or a pair, as a pair."""
    return value if isinstance(value, tuple) else (value, value)


def amount(name: str, value: Any) -> float:
    return real_number(name, value, 0, 1e36)


def penalty(name: str, value: Any) -> Penalty:
    if isinstance(value, dict) and value.keys() == {"constant", "inverse"}:  # Also out of JSON.
        return ByCount(amount(name, value["constant"]), amount(name, value["inverse"]))
    return amount(name, value)


def _is_pair(value: Any) -> bool:
    is_sequence = isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim)
    return bool(is_sequence) and len(value) == 2


def _one_or_two(check: Check, name: str, value: Any) -> Any:
    return tuple(check(name, part) for part in value) if _is_pair(value) else check(name, value)


def scale(name: str, value: Any) -> tuple[float, float]:
    if not _is_pair(value) or real_number(name, value[0]) > real_number(name, value[1]):
        raise refusal(name, "(lowest, highest)", value)
    return float(value[0]), float(value[1])


def decay(name: str, value: Any) -> str | float:
    if isinstance(value, str):
        return one_of(name, value, "linear")
    return real_number(name, value, 0, 1)


def choice(*words: str) -> Check:
    return lambda name, value: one_of(name, value, *words)


amounts, penalties = partial(_one_or_two, amount), partial(_one_or_two, penalty)
factors = partial(whole_number, low=1, high=limits.MAX_FACTORS)
epochs = partial(whole_number, low=1, high=limits.MAX_EPOCHS)
neighbors = partial(whole_number, low=1, high=limits.MAX_NEIGHBORS)
threads = partial(whole_number, low=1, high=limits.MAX_THREADS)
seed = partial(whole_number, low=0, high=2**64 - 1)
momentum = partial(real_number, low=0, high=0.9999)
init = choice("normal", "uniform", "mean", "biases")
step = choice("rating", "user", "batch")
loss = choice("squared", "logistic")
similarity = choice("baseline", "pearson", "cosine")
