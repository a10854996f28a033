"""Options that several commands share. A group is a dataclass, and is declared once."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file written by `latentia train`.")]
Length = Annotated[int, Option("-n", min=1, metavar="N", help="The length of a list.")]
Threads = Annotated[int | None, Option(metavar="N", help="By default, all that may be used.")]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a parameter that is a dataclass as an option of its own."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    flat = [each for name, each in own.items() if name not in groups]
    for group in groups.values():
        flat += inspect.signature(group).parameters.values()

    def call(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{each.name: values.pop(each.name) for each in fields(group)})
        command(**values)

    call.__name__, call.__doc__ = command.__name__, command.__doc__
    vars(call)["__signature__"] = inspect.Signature(
        [each.replace(kind=each.KEYWORD_ONLY) for each in flat]
    )
    return call
