"""What each request passes first: it is refused before its body is read, or let in and timed."""

from dataclasses import dataclass
from functools import cache
from time import perf_counter
from typing import Any

import msgspec
from litestar.types import ASGIApp

from latentia.server import access
from latentia.server.limits import MAX_CHANGES, MAX_REQUESTS
from latentia.server.messages import Answer
from latentia.server.metrics import Metrics

_HEADERS = {401: [(b"www-authenticate", b"Bearer")], 503: [(b"retry-after", b"1")]}


async def send_json(send: Any, status: int, answer: Answer, *more: tuple[bytes, bytes]) -> None:
    body = msgspec.json.encode(answer)
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": [*headers, *more]})
    await send({"type": "http.response.body", "body": body})


@dataclass
class Gate:
    app: ASGIApp
    methods: dict[str, str]
    """The one method of each path."""
    token: str | None
    metrics: Metrics
    requests: int = 0
    changes: int = 0

    def __post_init__(self) -> None:
        self._timer = cache(self.metrics.requests.labels)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        started, path, status = perf_counter(), scope["path"], 500
        is_change = path in ("/events", "/forget")

        async def noting_status(message: Any) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        if refusal := self._refusal(scope["method"], path, is_change, dict(scope["headers"])):
            status, cause = refusal
            more = (
                [(b"allow", self.methods[path].encode())]
                if status == 405
                else _HEADERS.get(status, [])
            )
            await send_json(send, status, {"error": cause}, *more)
        else:
            self.requests, self.changes = self.requests + 1, self.changes + is_change
            try:
                await self.app(scope, receive, noting_status)
            finally:
                self.requests, self.changes = self.requests - 1, self.changes - is_change
        route = path if path in self.methods else "other"
        self._timer(route, status).observe(perf_counter() - started)

    def _refusal(
        self, method: str, path: str, is_change: bool, headers: dict[bytes, bytes]
    ) -> access.Refusal | None:
        allowed = self.methods.get(path)
        if refusal := access.refusal(path, method == allowed == "POST", headers, self.token):
            return refusal
        if allowed is None:  # The router would also take /events/ for /events.
            return 404, f"there is no such path, only {', '.join(self.methods)}"
        if method != allowed:
            return 405, f"{path} takes {allowed}"
        if is_change and self.changes >= MAX_CHANGES:
            return 503, f"{MAX_CHANGES} changes are under way: try again, with more events in each"
        if self.requests >= MAX_REQUESTS and path not in ("/health", "/metrics"):
            return 503, f"{MAX_REQUESTS} requests are under way: try again"
        return None
