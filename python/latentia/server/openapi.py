"""The OpenAPI schema, from the same types that decode the requests."""

from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType, defstruct

from latentia import __version__
from latentia.server import calls
from latentia.server.changes import Events, Forget


class Answer(Struct, kw_only=True, forbid_unknown_fields=True):
    warnings: list[str] | UnsetType = UNSET


class Added(Answer):
    """How many events were new, and how many had an id that was seen before."""

    accepted: int
    duplicates: int


class Forgotten(Answer):
    """Whether the model had any of it."""

    forgotten: bool


class Health(Struct):
    """The model is loaded, and the server answers."""

    status: str


class Error(Struct):
    """Why the request was refused."""

    error: str


def path_of(call: str) -> str:
    return "/" + call.replace("_", "-")


def schema(has_token: bool) -> dict[str, Any]:
    posts: dict[str, tuple[Any, Any]] = {}
    for call, arguments in calls.ARGUMENTS.items():
        rows: Any = [("rows", list[calls.row_of(call)])]  # type: ignore[misc]
        posts[call] = arguments, defstruct(f"{arguments.__name__}Result", rows, bases=(Answer,))
    posts |= {"events": (Events, Added), "forget": (Forget, Forgotten)}
    types = [Error, Health, dict, *(kind for pair in posts.values() for kind in pair)]
    described, components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    content = {
        kind: {"content": {"application/json": {"schema": each}}}
        for kind, each in zip(types, described, strict=True)
    }

    def operation(name: str, answer: dict[str, Any], **more: Any) -> dict[str, Any]:
        responses = {
            "200": {"description": "The answer."} | answer,
            "4XX": {"description": "The request is refused, and changed nothing."} | content[Error],
            "503": {"description": "The server is busy, or cannot write."} | content[Error],
        }
        return {"operationId": name, "responses": responses, **more}

    paths: dict[str, Any] = {
        "/health": {"get": operation("health", content[Health], security=[])},
        "/metrics": {"get": operation("metrics", {"content": {"text/plain": {}}})},
        "/openapi.json": {"get": operation("openapi", content[dict])},
    }
    for name, (body, answer) in posts.items():
        request = {"requestBody": {"required": True} | content[body], "summary": body.__doc__}
        paths[path_of(name)] = {"post": operation(name, content[answer], **request)}
    bearer = {"token": {"type": "http", "scheme": "bearer"}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Latentia", "version": __version__},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": bearer},
        "security": [{"token": []}] if has_token else [],
    }
