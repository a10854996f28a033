"""Options that several commands share, and two short ways to declare options.

A parameter that is a dataclass stands for a group of options, one for each field. A parameter that
is annotated with text is an option with that help, whose placeholder follows from its type.
"""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Option

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file written by `latentia train`.")]
Length = Annotated[int, Option("-n", min=1, metavar="N", help="The length of a list.")]
Threads = Annotated[int | None, "The number of threads, by default all that the process may use."]

FROM_STDIN = "Repeatable. With -, ids are read from standard input, one per line."

_PLACEHOLDERS: dict[object, str] = {int: "N", float: "X", Path: "FILE"}


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command with its groups and its short declarations spelled out for Typer."""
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
    vars(call)["__signature__"] = inspect.Signature(list(map(_for_typer, flat)))
    return call


def _for_typer(parameter: inspect.Parameter) -> inspect.Parameter:
    kind, note = get_args(parameter.annotation)
    if isinstance(note, str):
        # Naming a flag keeps Typer from adding its opposite, such as --no-std.
        names = ["--" + parameter.name.replace("_", "-")] if parameter.default is False else []
        note = Option(*names, metavar=_placeholder(kind), help=note)
    return parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=Annotated[kind, note])


def _placeholder(kind: object) -> str | None:
    """Looks inside a type such as `list[Path] | None`."""
    inner = filter(None, map(_placeholder, get_args(kind)))
    return _PLACEHOLDERS.get(kind) or next(inner, None)
