"""The one thread that makes changes. Requests that have waited for it together share one update.

An update and its commit cost about as much for a hundred events as for one. So a burst of events
makes larger batches, and does not take the time of the lists.
"""

import asyncio
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import groupby
from time import monotonic, sleep
from typing import NamedTuple

from latentia.data.clock import unix_unit
from latentia.server.changes import Event, Forget
from latentia.server.messages import Answer, failing_on_warnings, with_warnings
from latentia.server.served import ServedModel

_BUSY_LISTS, _REST = 4, 0.06
"""After `_BUSY_LISTS` list requests, an update starts at least `_REST` seconds after the last."""


class _Waiting(NamedTuple):
    events: list[Event]
    answer: Future[Answer]


class Writer:
    def __init__(self, served: ServedModel) -> None:
        self._served, self._waiting, self._thread = served, deque[_Waiting](), ThreadPoolExecutor(1)
        self.lists, self._updated = 0, 0.0

    async def forget(self, change: Forget) -> Answer:
        def work() -> Answer:
            return {"forgotten": self._served.forget(change)}

        return await asyncio.wrap_future(self._thread.submit(with_warnings, work))

    async def add(self, events: list[Event]) -> Answer:
        (answer := Future[Answer]()).set_running_or_notify_cancel()
        self._waiting.append(_Waiting(events, answer))
        self._thread.submit(self._add_waiting)
        return await asyncio.wrap_future(answer)

    def _add_waiting(self) -> None:
        if not self._waiting:
            return
        if self.lists >= _BUSY_LISTS:
            sleep(max(0, self._updated + _REST - monotonic()))
        self.lists, self._updated = 0, monotonic()
        waiting = [self._waiting.popleft() for _ in range(len(self._waiting))]
        for _, group in groupby(waiting, _form):
            if len(requests := list(group)) > 1 and self._added_together(requests):
                continue
            for events, answer in requests:
                try:
                    answer.set_result(with_warnings(partial(self._add_alone, events)))
                except BaseException as error:  # A kernel's panic is no Exception.
                    answer.set_exception(error)

    def _add_alone(self, events: list[Event]) -> Answer:
        return _counts(events, *self._served.add(events))

    def _added_together(self, requests: list[_Waiting]) -> bool:
        """Try one update for all. False on an error or a warning, which belongs to one request."""
        with suppress(BaseException), failing_on_warnings():
            counts = self._served.add(*(request.events for request in requests))
            for (events, answer), accepted in zip(requests, counts, strict=True):
                answer.set_result(_counts(events, accepted))
            return True
        return False

    def close(self) -> None:
        self._thread.shutdown()


def _counts(events: list[Event], accepted: int) -> Answer:
    return {"accepted": accepted, "duplicates": len(events) - accepted}


def _form(request: _Waiting) -> object:
    """Equal for requests that may share an update, since each reads there as it would alone.

    The scale of ratings, the unit of times and the order of day and month are judged from all rows.
    """
    forms = set()
    for event in request.events:
        time = event.time
        if event.rating is not None or (isinstance(time, str) and time[4:5] != "-"):
            return object()
        unit = unix_unit(time) if isinstance(time, int | float) and abs(time) < 1e30 else None
        forms.add((type(time), unit, event.weight is None))
    return forms if len(forms) == 1 else object()
