"""What Latentia refuses, and what the machine offers."""

import functools
import os
from collections.abc import Callable
from contextlib import suppress
from numbers import Real
from typing import Any, ParamSpec, TypeVar

import numpy as np

from latentia.errors import DataError

MAX_RATINGS = 4_000_000_000
MAX_IDS = 2_000_000_000
MAX_MAGNITUDE = 1e15
"""Of a rating: its square must fit a 32-bit float."""
MAX_FACTORS = 4096
MAX_NEIGHBORS = 100_000
MAX_EPOCHS = 10_000_000
MAX_LIST = MAX_IDS
MAX_THREADS = 1024

P = ParamSpec("P")
R = TypeVar("R")


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """An argument that must be an integer in a range."""
    whole = type(value) is int or isinstance(value, np.integer)
    if not whole or not low <= value <= high:
        raise DataError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def real_number(name: str, value: Any, low: float = -1e30, high: float = 1e30) -> float:
    """An argument that must be a finite number in a range."""
    number: Any = value
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= number <= high:
        raise DataError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def one_of(name: str, value: Any, *choices: str) -> str:
    """An argument that must be one of some words."""
    if not isinstance(value, str) or value not in choices:
        raise DataError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def require_memory(size: float, purpose: str) -> None:
    """Refuse what the system would promise now, and kill the process for once it is touched."""
    if size > 1e8 and hasattr(os, "sysconf"):
        installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        with suppress(OSError, ValueError), open("/sys/fs/cgroup/memory.max") as container:
            installed = min(installed, int(container.read()))
        if size > installed:
            raise DataError(
                f"{purpose} would take {size / 1e9:,.1f} GB of memory, and this machine has "
                f"{installed / 1e9:,.1f} GB: ask for less"
            )


def within_memory(call: Callable[P, R]) -> Callable[P, R]:
    """Make a public call report a failed allocation as a refusal."""

    @functools.wraps(call)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return call(*args, **kwargs)
        except MemoryError as error:
            raise DataError(
                f"{call.__qualname__} ran out of memory ({error}): use less data, fewer factors "
                "or shorter lists"
            ) from error

    return guarded
