"""The routes, and the status that each error gets."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any, TypeVar

import msgspec
from litestar import Litestar, Request, Response, get, post
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler
from litestar.response.base import ASGIResponse
from prometheus_client import generate_latest

from latentia.errors import DataError
from latentia.server import calls, openapi
from latentia.server.changes import Events, Forget
from latentia.server.gate import Gate
from latentia.server.limits import MAX_BODY_BYTES, MAX_BODY_SECONDS
from latentia.server.messages import STORAGE_ERRORS, log_failure, with_warnings
from latentia.server.metrics import Metrics
from latentia.server.served import ServedModel

Answer = dict[str, Any]
T = TypeVar("T")

_SHORT_BODY = 2048
"""A longer one has so many ids that its list is not quick."""


def application(served: ServedModel, metrics: Metrics, token: str | None, writer: Executor) -> Gate:
    """Changes run on `writer`, so that they take none of the threads of long lists."""

    def add(body: Events) -> Answer:
        accepted = served.add(body.events)
        counts = {"accepted": accepted, "duplicates": len(body.events) - accepted}
        for outcome, count in counts.items():
            metrics.events.labels(outcome).inc(count)
        return counts

    def forget(body: Forget) -> Answer:
        return {"forgotten": served.forget(body)}

    async def change(kind: type[T], make: Callable[[T], Answer], body: bytes) -> bytes:
        work = partial(make, _decoded(body, kind))
        return await asyncio.wrap_future(writer.submit(_encoded, work))

    async def read(call: str, body: bytes) -> bytes:
        arguments = msgspec.structs.asdict(_decoded(body, calls.ARGUMENTS[call]))

        def work() -> Answer:
            return {"rows": calls.answer(served.model, call, arguments)}

        if len(body) <= _SHORT_BODY and calls.is_quick(call, arguments):
            return _encoded(work)
        return await asyncio.to_thread(_encoded, work)

    schema = openapi.schema(token is not None)

    @get("/health")
    async def health() -> Answer:
        return {"status": "ok"}

    @get("/metrics", media_type="text/plain; version=0.0.4")
    async def measurements() -> bytes:
        return generate_latest(metrics.registry)

    @get("/openapi.json")
    async def description() -> Answer:
        return schema

    app = Litestar(
        [
            *(_posted(openapi.path_of(call), partial(read, call)) for call in calls.ARGUMENTS),
            _posted("/events", partial(change, Events, add)),
            _posted("/forget", partial(change, Forget, forget)),
            *(health, measurements, description),
        ],
        exception_handlers={Exception: _refused},
        request_max_body_size=MAX_BODY_BYTES,
        openapi_config=None,  # Its pages load scripts from the network.
        logging_config=None,  # It would log the text of errors.
        debug=False,
        pdb_on_exception=False,
    )
    return Gate(app, schema["paths"], token, metrics)


def _posted(path: str, respond: Callable[[bytes], Awaitable[bytes]]) -> HTTPRouteHandler:
    """It takes the raw body, since Litestar's own decoding would take "5" for a number."""

    @post(path)
    async def handle(request: Request[Any, Any, Any]) -> ASGIResponse:
        async with asyncio.timeout(MAX_BODY_SECONDS):
            body = await request.body()
        return ASGIResponse(body=await respond(body))

    return handle


def _decoded(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise DataError(f"the body cannot be used: {error}") from None


def _encoded(work: Callable[[], Answer]) -> bytes:
    return msgspec.json.encode(with_warnings(work))


def _refused(request: Request[Any, Any, Any], error: Exception) -> Response[Answer]:
    headers = None
    if isinstance(error, DataError):
        status, cause = 400, str(error)
    elif isinstance(error, TimeoutError):
        status, cause = 408, f"the body did not arrive within {MAX_BODY_SECONDS} seconds"
    elif isinstance(error, HTTPException):
        status, headers = error.status_code, error.headers
        cause = f"a body may have {MAX_BODY_BYTES:,} bytes" if status == 413 else error.detail
    else:
        log_failure(request.scope["path"], error)
        status = 503 if isinstance(error, STORAGE_ERRORS) else 500
        cause = "the server cannot write its files" if status == 503 else "the server has a fault"
        cause += ": see its log"
    return Response({"error": cause}, status_code=status, headers=headers)
