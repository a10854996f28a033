"""Refusals of work that does not fit in memory."""

import functools
import os
from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, TypeVar

from latentia.errors import DataError

P = ParamSpec("P")
R = TypeVar("R")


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
