"""What each request passes first: it is refused before its body is read, or let in and timed."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from time import perf_counter
from typing import Any

import msgspec
from litestar.response.base import ASGIResponse
from litestar.types import ASGIApp

from latentia.server import access
from latentia.server.limits import MAX_CHANGES, MAX_REQUESTS
from latentia.server.metrics import Metrics

_HEADERS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}


@dataclass
class Gate:
    app: ASGIApp
    paths: dict[str, Collection[str]]
    """The methods of each, in lower case."""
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

        has_body = scope["method"] == "POST" and "post" in self.paths.get(path, ())
        refusal = access.refusal(path, has_body, dict(scope["headers"]), self.token)
        if refusal := refusal or self._refusal(path, is_change):
            status, body = refusal[0], msgspec.json.encode({"error": refusal[1]})
            response = ASGIResponse(body=body, status_code=status, headers=_HEADERS.get(status))
            await response(scope, receive, send)
        else:
            self.requests, self.changes = self.requests + 1, self.changes + is_change
            try:
                await self.app(scope, receive, noting_status)
            finally:
                self.requests, self.changes = self.requests - 1, self.changes - is_change
        route = path if path in self.paths else "other"
        self._timer(route, status).observe(perf_counter() - started)

    def _refusal(self, path: str, is_change: bool) -> access.Refusal | None:
        if path not in self.paths:  # The router would also take /events/ for /events.
            return 404, f"there is no such path, only {', '.join(self.paths)}"
        if is_change and self.changes >= MAX_CHANGES:
            return 503, f"{MAX_CHANGES} changes are under way: try again, with more events in each"
        if self.requests >= MAX_REQUESTS and path not in ("/health", "/metrics"):
            return 503, f"{MAX_REQUESTS} requests are under way: try again"
        return None
