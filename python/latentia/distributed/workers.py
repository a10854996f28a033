"""Where tasks run, and how their arguments get there."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from traceback import clear_frames
from typing import Any, Protocol
from uuid import uuid4

import dask
import numpy as np
from dask.utils import funcname
from distributed import Client, Scheduler, get_worker

from latentia.errors import DataError, warn
from latentia.kernels.arrays import Array

Future = Any

_PATIENCE = 2.0
"""Seconds to wait for a result, before looking whether a paused worker holds it up."""
_LARGE_ARGUMENTS = {"distributed.admin.large-graph-warning-threshold": "1 PB"}
"""Large arguments are intended: unlike scattered data, they let Dask run a lost task again."""


class DaskFrame(Protocol):
    def to_delayed(self) -> list[Any]: ...


def require_client(client: Any) -> None:
    if not isinstance(client, Client) or client.asynchronous:
        raise DataError(f"client must be a blocking dask.distributed.Client, not {client!r:.80}")


def addresses(client: Client) -> list[str]:
    """The workers' addresses, once there is one. A paused worker counts, since it may resume."""
    while not (workers := client.nthreads()):
        client.wait_for_workers(1)
    return sorted(workers)


def submit(client: Client, call: Callable[..., Any], *args: Any, on: str | None = None) -> Future:
    """Run a task, on the worker `on` for as long as that lives and is not paused."""
    with dask.config.set(_LARGE_ARGUMENTS):
        return client.submit(call, *args, pure=False, workers=on, allow_other_workers=bool(on))


class Partitions:
    """The parts of a job, each with a home: the worker that keeps its data and runs its tasks.

    A worker's parts are consecutive.
    """

    def __init__(self, client: Client, workers: list[str], count: int) -> None:
        self.client, self.homes = client, [workers[n * len(workers) // count] for n in range(count)]

    def map(self, call: Callable[..., Any], *columns: Sequence[Any], **shared: Any) -> list[Future]:
        """Run a task for each part. One graph for all is much cheaper than a graph for each.

        `shared` is for small values: Dask makes a large one a task of its own, which has no home.
        """
        homes = {f"{funcname(call)}-{uuid4().hex}": home for home in self.homes}
        at_home = dask.annotate(workers=homes.get, allow_other_workers=True)
        with at_home, dask.config.set(_LARGE_ARGUMENTS):
            return list(self.client.map(call, *columns, key=list(homes), **shared))

    def total(self, call: Callable[[Any], Array], parts: Sequence[Future]) -> Array:
        """The sum of a result for each part, which the driver adds up in order."""
        results = (gather(self.client, [task])[0] for task in self.map(call, parts))
        return np.asarray(sum(results))

    def scatter(self, part: int, value: object) -> Future:
        """Put a value at a part's home, or elsewhere if that is paused, which Dask refuses."""
        client, home = self.client, self.homes[part]
        while True:
            client.wait_for_workers(1)
            target = home if home in client.sync(client.scheduler.ncores_running) else None
            with suppress(TimeoutError):  # It has paused just now.
                return client.scatter([value], workers=target, hash=False, timeout=_PATIENCE)[0]


def gather(client: Client, futures: Sequence[Future]) -> list[Any]:
    wait(client, futures)
    return list(client.gather(list(futures)))


def wait(client: Client, futures: Sequence[Future]) -> None:
    """Until the tasks are done, even if a worker pauses with some of them in its queue."""
    warned = False
    for future in futures:
        while not future.done():
            with suppress(TimeoutError):
                future.exception(_PATIENCE)
                break
            keys = [each.key for each in futures]
            if client.run_on_scheduler(_leave_paused_workers, keys) and not warned:
                warn("every worker is paused for lack of memory: waiting for one, or for a new one")
                warned = True
        if future.status == "error":  # It is reported without waiting for the others.
            future.result()


def _leave_paused_workers(keys: list[Any], dask_scheduler: Scheduler) -> bool:
    """Schedule anew what `keys` wait for on paused workers. Says whether all workers are paused.

    Dask gives a paused worker no new task, but leaves it those that it has not yet started.
    """
    scheduler = dask_scheduler
    if len(scheduler.running) in (0, len(scheduler.workers)):
        return bool(scheduler.workers) and not scheduler.running
    needed = {scheduler.tasks[key] for key in keys if key in scheduler.tasks}
    unvisited = list(needed)
    while unvisited:
        earlier = set(unvisited.pop().waiting_on or ()) - needed
        needed |= earlier
        unvisited += earlier
    stuck = [
        task.key
        for task in needed
        if (on := task.processing_on) and on not in scheduler.running and task not in on.executing
    ]
    scheduler.transitions(dict.fromkeys(stuck, "released"), f"paused-{uuid4().hex}")
    return False


@contextmanager
def releasing() -> Iterator[None]:
    """A failed future keeps its traceback, whose frames would keep their futures' data for good."""
    try:
        yield
    except BaseException as error:
        clear_frames(error.__traceback__)
        raise


def threads() -> int:
    """The number of threads of the worker that calls this."""
    return int(get_worker().state.nthreads)
