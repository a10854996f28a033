"""The threads of a server, from its start to its last save.

Refits run on the main thread, since only there does a signal end a long kernel. So HTTP has a
thread of its own, as have the changes and the periodic saves.
"""

import gc
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from math import inf

import uvicorn

from latentia.errors import LatentiaError
from latentia.models.base.serving import state
from latentia.server.app import application
from latentia.server.gate import Gate
from latentia.server.limits import MAX_BODY_SECONDS
from latentia.server.messages import log, log_failure
from latentia.server.metrics import Metrics
from latentia.server.served import ServedModel
from latentia.server.writer import Writer

_POLL_SECONDS = 0.1
_KEEP_ALIVE_SECONDS = 75
"""Longer than the minute for which proxies commonly keep a connection, so that they close first."""


def run(
    served: ServedModel,
    address: tuple[str, int],
    token: str | None,
    save_every: float,
    refit_every: float | None,
) -> None:
    """Serve until a signal ends it, and then finish the requests that are under way."""
    metrics, stopping = Metrics(served), threading.Event()

    def attempt(task: str, work: Callable[[], object]) -> None:
        try:
            if work() is not False:
                metrics.tasks.labels(task, "done").inc()
        except Exception as error:  # The journal has every change, and the next one may succeed.
            metrics.tasks.labels(task, "failed").inc()
            log_failure(f"a {task}", error)

    def keep_saving() -> None:
        while not stopping.wait(save_every):
            attempt("save", served.save)

    threading.Thread(target=keep_saving, daemon=True).start()
    with (
        closing(Writer(served)) as writer,
        _listening(*address) as listener,
        _answering(application(served, writer, metrics, token), listener) as http,
        suppress(KeyboardInterrupt, SystemExit),
    ):
        try:
            host, port = listener.getsockname()[:2]
            url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
            log.info(
                f"serving {type(served.model).__name__}, {state(served.model).summary}, at {url}"
            )
            due = time.monotonic() + (refit_every or inf)
            while http.is_alive():
                time.sleep(_POLL_SECONDS)
                if time.monotonic() >= due:
                    attempt("refit", served.refit)
                    due = time.monotonic() + (refit_every or inf)
            raise LatentiaError("the server stopped answering")
        finally:
            stopping.set()


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family)
    # Connections inherit it. Without it, asyncio's would hold each body back for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


@contextmanager
def _answering(app: Gate, listener: socket.socket) -> Iterator[threading.Thread]:
    config = uvicorn.Config(
        app,
        interface="asgi3",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,  # A mistaken path may have an id in it.
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=MAX_BODY_SECONDS,
    )
    server = uvicorn.Server(config)
    gc.freeze()  # Or each full collection would go through all modules, while requests wait.
    (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
    try:
        yield thread
    finally:
        server.should_exit = True
        thread.join()
