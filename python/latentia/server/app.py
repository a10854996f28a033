"""The routes, and the status that each error gets."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import msgspec
from litestar import Litestar, Request, Response, asgi, get
from litestar.exceptions import HTTPException
from litestar.handlers import ASGIRouteHandler
from litestar.types import Receive, Scope, Send
from prometheus_client import generate_latest

from latentia.errors import DataError
from latentia.server import calls, openapi
from latentia.server.changes import Events, Forget
from latentia.server.gate import Gate, send_json
from latentia.server.limits import MAX_BODY_BYTES, MAX_BODY_SECONDS
from latentia.server.messages import STORAGE_ERRORS, Answer, log_failure, with_warnings
from latentia.server.metrics import Metrics
from latentia.server.served import ServedModel
from latentia.server.writer import Writer

T = TypeVar("T")

_SHORT_BODY = 2048
"""A body with more bytes has too many ids to be answered on the event loop."""


def application(served: ServedModel, writer: Writer, metrics: Metrics, token: str | None) -> Gate:
    async def add(body: bytes) -> Answer:
        answer = await writer.add(_decoded(body, Events).events)
        for outcome in "accepted", "duplicates":
            metrics.events.labels(outcome).inc(answer[outcome])
        return answer

    async def forget(body: bytes) -> Answer:
        return await writer.forget(_decoded(body, Forget))

    async def read(call: str, body: bytes) -> Answer:
        arguments = msgspec.structs.asdict(_decoded(body, calls.ARGUMENTS[call]))
        writer.lists += 1

        def work() -> Answer:
            return {"rows": calls.answer(served.model, call, arguments)}

        if len(body) <= _SHORT_BODY and calls.is_quick(call, arguments):
            return with_warnings(work)
        return await asyncio.to_thread(with_warnings, work)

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
            _posted("/events", add),
            _posted("/forget", forget),
            *(health, measurements, description),
        ],
        exception_handlers={Exception: _refused},
        openapi_config=None,  # Its pages load scripts from the network.
        logging_config=None,  # It would log the text of errors.
        debug=False,
        pdb_on_exception=False,
    )
    methods = {path: method.upper() for path, [method] in schema["paths"].items()}
    return Gate(app, methods, token, metrics)


def _posted(path: str, respond: Callable[[bytes], Awaitable[Answer]]) -> ASGIRouteHandler:
    """Litestar's `post` would cost as much as the list itself, and would take "5" for a number."""

    @asgi(path, copy_scope=False)
    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        async with asyncio.timeout(MAX_BODY_SECONDS):
            body = await _body(int(dict(scope["headers"]).get(b"content-length", 0)), receive)
        await send_json(send, 200, await respond(body))

    return handle


async def _body(announced: int, receive: Callable[[], Awaitable[Any]]) -> bytes:
    body = bytearray()
    while announced <= MAX_BODY_BYTES:
        if (message := await receive())["type"] == "http.disconnect":
            raise DataError("the body is cut short")
        body += message["body"]
        if len(body) > MAX_BODY_BYTES:
            break
        if not message.get("more_body"):
            return bytes(body)
    raise HTTPException(f"a body may have {MAX_BODY_BYTES:,} bytes", status_code=413)


def _decoded(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise DataError(f"the body cannot be used: {error}") from None


def _refused(request: Request[Any, Any, Any], error: Exception) -> Response[Answer]:
    if isinstance(error, DataError):
        status, cause = 400, str(error)
    elif isinstance(error, TimeoutError):
        status, cause = 408, f"the body did not arrive within {MAX_BODY_SECONDS} seconds"
    elif isinstance(error, HTTPException):
        status, cause = error.status_code, error.detail
    else:
        log_failure(request.scope["path"], error)
        status = 503 if isinstance(error, STORAGE_ERRORS) else 500
        cause = "the server cannot write its files" if status == 503 else "the server has a fault"
        cause += ": see its log"
    return Response({"error": cause}, status_code=status)
