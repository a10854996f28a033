"""What each setting may be. None always means derived from the data, or off."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from latentia.checks import limits
from latentia.checks.arguments import flag, one_of, real_number, whole_number
from latentia.errors import DataError

Settings = dict[str, Any]


@dataclass(frozen=True)
class ByCount:
    """A penalty of `constant + inverse / n` for each rating of a user or an item that has `n`."""

    constant: float
    inverse: float

    def __mul__(self, factor: float) -> "ByCount":
        return ByCount(self.constant * factor, self.inverse * factor)


Penalty = float | ByCount
Penalties = Penalty | tuple[Penalty, Penalty]


def both(value: Any) -> tuple[Any, Any]:
    """A setting that is one value or a pair, as a pair."""
    return value if isinstance(value, tuple) else (value, value)


def _amount(name: str, value: Any) -> float:
    return real_number(name, value, 0, 1e36)


def _penalty(name: str, value: Any) -> Penalty:
    if isinstance(value, ByCount):
        return ByCount(_amount(name, value.constant), _amount(name, value.inverse))
    return _amount(name, value)


def _is_pair(value: Any) -> bool:
    is_sequence = isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim)
    return bool(is_sequence) and len(value) == 2


def _one_or_two(check: Callable[[str, Any], Any], name: str, value: Any) -> Any:
    return tuple(check(name, part) for part in value) if _is_pair(value) else check(name, value)


def _scale(name: str, value: Any) -> tuple[float, float]:
    if not _is_pair(value) or real_number(name, value[0]) > real_number(name, value[1]):
        raise DataError(f"{name} must be (lowest, highest), not {value!r}")
    return float(value[0]), float(value[1])


def _decay(name: str, value: Any) -> str | float:
    if isinstance(value, str):
        return one_of(name, value, "linear")
    return real_number(name, value, 0, 1)


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "factors": partial(whole_number, low=1, high=limits.MAX_FACTORS),
    "epochs": partial(whole_number, low=1, high=limits.MAX_EPOCHS),
    "patience": partial(whole_number, low=1, high=limits.MAX_EPOCHS),
    "neighbors": partial(whole_number, low=1, high=limits.MAX_NEIGHBORS),
    "threads": partial(whole_number, low=1, high=limits.MAX_THREADS),
    "seed": partial(whole_number, low=0, high=2**64 - 1),
    "learning_rate": _amount,
    "bias_learning_rate": _amount,
    "implicit_learning_rate": _amount,
    "neighbor_learning_rate": partial(_one_or_two, _amount),
    "regularization": partial(_one_or_two, _penalty),
    "bias_regularization": partial(_one_or_two, _penalty),
    "implicit_regularization": _amount,
    "neighbor_regularization": partial(_one_or_two, _amount),
    "decay": _decay,
    "init": lambda name, value: one_of(name, value, "normal", "uniform", "mean", "biases"),
    "init_scale": _amount,
    "step": lambda name, value: one_of(name, value, "rating", "user", "batch"),
    "momentum": partial(real_number, low=0, high=0.9999),
    "tol": _amount,
    "similarity": lambda name, value: one_of(name, value, "baseline", "pearson", "cosine"),
    "shrinkage": _amount,
    "damping": _amount,
    "baseline_damping": partial(_one_or_two, _amount),
    "scale": _scale,
    "hogwild": flag,
    "progress": flag,
}


def check(name: str, value: Any) -> Any:
    """One setting as a plain Python value."""
    return _CHECKS[name](name, value)


def checked(given: Settings, defaults: Settings) -> Settings:
    return {
        name: defaults[name] if value is None else check(name, value)
        for name, value in given.items()
    }
