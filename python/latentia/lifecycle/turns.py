"""Calls that change a model take turns, in the order that they came. Readers never wait."""

import functools
import os
import threading
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from latentia.errors import DataError

M = TypeVar("M")
P = ParamSpec("P")

_turns: dict[threading.Lock, tuple[int, int]] = {}
"""The lock that each call holds until it ends, with its model and its thread, oldest first. They
are kept apart from the models, which must stay fit to be copied and pickled."""
if os.name == "posix":  # The threads that a fork leaves behind would never end their turns.
    os.register_at_fork(after_in_child=_turns.clear)


def in_turn(change: Callable[Concatenate[M, P], M]) -> Callable[Concatenate[M, P], M]:
    """Make a method wait for the earlier changes of its model.

    Only a bare lock is sure to be released: Ctrl-C can land inside any Python context manager.
    """

    @functools.wraps(change)
    def waiting(model: M, /, *args: P.args, **kwargs: P.kwargs) -> M:
        with (own := threading.Lock()):
            try:
                _turns[own] = id(model), threading.get_ident()
                _wait_for_earlier(own, id(model))
                return change(model, *args, **kwargs)
            finally:
                _turns.pop(own, None)

    return waiting


def _wait_for_earlier(own: threading.Lock, model: int) -> None:
    for lock, (other, thread) in _turns.copy().items():
        if lock is own:
            return
        if other == model:
            if thread == threading.get_ident() and lock.locked():
                raise DataError(
                    "a model cannot be changed from within its own fit, which would undo that"
                )
            with lock:
                pass
