"""Refusals of work that does not fit in memory."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import ParamSpec, TypeVar

from latentia.errors import DataError

P = ParamSpec("P")
R = TypeVar("R")


def cgroup_limits(root: Path) -> Iterator[int]:
    """The memory limits, in bytes, of this process's control groups and of those above them."""
    groups: dict[str, PurePosixPath] = {}
    for line in _lines(root / "proc/self/cgroup"):
        _, controllers, group = line.split(":", 2)
        groups |= dict.fromkeys(controllers.split(","), PurePosixPath(group))
    for line in _lines(root / "proc/self/mountinfo"):
        fields = line.split(" ")
        top, mount, kind, options = fields[3], fields[4], fields[-3], fields[-1].split(",")
        if kind == "cgroup2":
            own, name = groups.get(""), "memory.max"
        elif kind == "cgroup" and "memory" in options:
            own, name = groups.get("memory"), "memory.limit_in_bytes"
        else:
            continue
        # A container mounts only the part of the tree from its own group, `top`, downwards.
        below = own.relative_to(top) if own and own.is_relative_to(top) else PurePosixPath()
        for folder in below, *below.parents:
            limit = _lines(root / mount.lstrip("/") / folder / name)
            yield from map(int, filter(str.isdigit, limit))  # No limit is written as "max".


def _lines(path: Path) -> list[str]:
    with suppress(OSError):
        return os.fsdecode(path.read_bytes()).split("\n")[:-1]
    return []


def require_memory(size: float, purpose: str) -> None:
    """Refuse a size in bytes that the system would allocate, but kill the process for using."""
    if size > 1e8 and hasattr(os, "sysconf"):
        installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        installed = min([installed, *cgroup_limits(Path("/"))])
        if size > installed:
            raise DataError(
                f"{purpose} would take {size / 1e9:,.1f} GB of memory, and this process may "
                f"use {installed / 1e9:,.1f} GB: ask for less"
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
