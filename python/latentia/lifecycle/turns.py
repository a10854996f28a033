"""Calls that change a model take turns, in the order that they came. Readers never wait."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from latentia.errors import DataError


class _Queues:
    """They are kept apart from the models, which must stay fit to be copied and pickled."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.changed = threading.Condition()
        self.threads_by_model: dict[int, list[int]] = {}


_queues = _Queues()
if os.name == "posix":  # The threads that a fork leaves behind would never end their turns.
    os.register_at_fork(after_in_child=_queues.reset)


@contextmanager
def writers_turn(model: object) -> Iterator[None]:
    changed, queues, me = _queues.changed, _queues.threads_by_model, threading.get_ident()
    if me in queues.get(id(model), ()):
        raise DataError("a model cannot be changed from within its own fit, which would undo that")
    try:
        with changed:
            (queue := queues.setdefault(id(model), [])).append(me)
            changed.wait_for(lambda: queue[0] == me)
        yield
    finally:
        with changed:
            if me in (queue := queues.get(id(model), [])):
                queue.remove(me)
            if not queue:
                queues.pop(id(model), None)
            changed.notify_all()
