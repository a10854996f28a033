"""Checks of single arguments. Each gives the value back as a plain Python one."""

from numbers import Real
from typing import Any

import numpy as np

from latentia.errors import Argument, DataError


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """An argument that must be an integer in a range."""
    whole = type(value) is int or isinstance(value, np.integer)
    if not whole or not low <= value <= high:
        raise DataError(
            Argument(name), f" must be a whole number from {low:,} to {high:,}, not {value!r}"
        )
    return int(value)


def real_number(name: str, value: Any, low: float = -1e30, high: float = 1e30) -> float:
    """An argument that must be a finite number in a range."""
    number: Any = value
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= number <= high:
        raise DataError(
            Argument(name), f" must be a number from {low:g} to {high:g}, not {value!r}"
        )
    return float(value)


def one_of(name: str, value: Any, *choices: str) -> str:
    """An argument that must be one of some words."""
    if not isinstance(value, str) or value not in choices:
        raise DataError(
            Argument(name), f" must be one of {', '.join(map(repr, choices))}, not {value!r}"
        )
    return value


def flag(name: str, value: Any) -> bool:
    """An argument that must be True or False."""
    if not isinstance(value, (bool, np.bool_)):
        raise DataError(Argument(name), f" must be True or False, not {value!r}")
    return bool(value)
