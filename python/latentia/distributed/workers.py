"""Where tasks run, and how their arguments get there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from traceback import clear_frames
from typing import Any, Protocol

import dask
from distributed import Client, get_worker

from latentia.data.ids import Ids
from latentia.errors import DataError
from latentia.kernels.arrays import Array, plain

Future = Any


class DaskFrame(Protocol):
    def to_delayed(self) -> list[Any]: ...


def require_client(client: Any) -> None:
    if not isinstance(client, Client) or client.asynchronous:
        raise DataError(f"client must be a blocking dask.distributed.Client, not {client!r:.80}")


def addresses(client: Client) -> list[str]:
    """Of the workers, once there is one."""
    while not (workers := client.nthreads()):
        client.wait_for_workers(1)
    return sorted(workers)


def submit(client: Client, call: Callable[..., Any], *args: Any, on: str | None = None) -> Future:
    """Run a task, on the worker `on` for as long as that lives."""
    # Large arguments are meant: unlike scattered data, they let Dask run a lost task again.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        return client.submit(call, *args, pure=False, workers=on, allow_other_workers=bool(on))


@contextmanager
def releasing() -> Iterator[None]:
    """A failed future keeps its traceback, whose frames would keep their futures' data for good."""
    try:
        yield
    except BaseException as error:
        clear_frames(error.__traceback__)
        raise


def threads() -> int:
    """Of the worker that calls this."""
    return int(get_worker().state.nthreads)


def aligned(array: Any) -> Array:
    """An array that has travelled may start at any byte, which the kernels refuse."""
    return plain(array, array.dtype)


def aligned_ids(ids: Ids) -> Ids:
    return ids if ids.labels.flags.aligned else Ids(aligned(ids.labels), ids.kind)
