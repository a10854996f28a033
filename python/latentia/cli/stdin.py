"""`-` in place of a file or of ids: standard input."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from typer import BadParameter

_STDIN = 0
_cleanup = ExitStack()
_copies: dict[str, str] = {}
"""From the purpose that standard input was read for to the path of its copy. At most one entry."""


@contextmanager
def command_scope() -> Iterator[None]:
    """Wraps a command. At its end, the copy of standard input is deleted and locks are released."""
    with _cleanup:
        _cleanup.callback(_copies.clear)
        yield


def enter_until_exit(context: AbstractContextManager[None]) -> None:
    """Stay in a context for the rest of the command."""
    _cleanup.enter_context(context)


def local(path: Path | str, purpose: str = "data") -> Path:
    """The path itself, or for `-` a private copy of standard input, which can be read twice."""
    if os.fspath(path) != "-":
        return Path(path)
    if purpose not in _copies:
        if _copies:
            raise BadParameter("only one input can be standard input")
        folder = _cleanup.enter_context(tempfile.TemporaryDirectory())
        _copies[purpose] = os.path.join(folder, "input")
        with open(_STDIN, "rb", closefd=False) as source, open(_copies[purpose], "wb") as copy:
            shutil.copyfileobj(source, copy)
    return Path(_copies[purpose])


def with_lines(ids: list[str]) -> list[str]:
    """The ids, with the lines of standard input in place of `-`."""
    if "-" not in ids:
        return ids
    try:
        lines = list(filter(str.strip, local("-", "ids").read_text("utf-8-sig").split("\n")))
    except UnicodeError:
        raise BadParameter("standard input is not UTF-8 text") from None
    if not lines:
        raise BadParameter("standard input has no ids")
    at = ids.index("-")
    return [*ids[:at], *lines, *ids[at + 1 :]]


def with_stdin_named(message: str) -> str:
    """The message, with "standard input" in place of the path of its copy."""
    for copy in _copies.values():
        message = message.replace(copy, "standard input")
    return message
