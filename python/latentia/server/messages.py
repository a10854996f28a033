"""Where warnings and errors go. Their text may name a user, so only the caller gets it."""

import logging
import sqlite3
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from latentia.errors import DataWarning, ModelFileError

log = logging.getLogger("latentia.server")
STORAGE_ERRORS = ModelFileError, sqlite3.OperationalError
"""Such as a full disk. They name files, and never users."""

Answer = dict[str, Any]

_heard: ContextVar[list[str] | None] = ContextVar("heard")
"""The warnings of the work that is under way, or None if a warning should be raised instead."""


@contextmanager
def routed() -> Iterator[None]:
    """The log goes to stderr. A warning without a caller, as in a replay or a refit, is dropped."""
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    show = warnings.showwarning

    def route(message: Warning | str, *place: Any, **more: Any) -> None:
        if not isinstance(message, DataWarning):
            show(message, *place, **more)
        elif (heard := _heard.get([])) is None:
            raise message
        else:
            heard.append(str(message))

    with warnings.catch_warnings(action="always", category=DataWarning):
        warnings.showwarning = route
        yield


@contextmanager
def failing_on_warnings() -> Iterator[None]:
    """In this thread alone, which a filter of `warnings` cannot do."""
    token = _heard.set(None)
    try:
        yield
    finally:
        _heard.reset(token)


def with_warnings(work: Callable[[], Answer]) -> Answer:
    """An answer, with the warnings that making it gave, if any."""
    token = _heard.set(heard := list[str]())
    try:
        return work() | ({"warnings": heard} if heard else {})
    finally:
        _heard.reset(token)


def log_failure(what: str, error: Exception) -> None:
    if isinstance(error, STORAGE_ERRORS):
        log.error(f"{what} failed: {error}")
    else:
        frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
        log.error(f"{what} failed with {type(error).__name__}\n{frames}")
