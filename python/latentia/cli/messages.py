"""What goes to stderr: single lines, which name options where the API names arguments."""

import re
from itertools import pairwise

import typer

from latentia.errors import Argument, Message

CONTROLS = "\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
"""For a character class: what a terminal obeys, or lets reorder the line, instead of showing."""

_OPTIONS = {
    "n": "-n",
    "include_seen=True": "--include-seen",
    "time=False": "--no-time",
    "with_ratings=False": "--without-ratings",
    **{role: f"--{role}-column" for role in ("user", "item", "rating", "time")},
}
_SAME_NAME = {"sep", "encoding", "duplicates", "checkpoint", "threshold", "folds", "min_ratings"}
_SAME_NAME |= {
    "factors",
    "epochs",
    "learning_rate",
    "regularization",
    "seed",
    "threads",
    "validation",
}


def _option(argument: Argument, following: str) -> str:
    name, equals, value = argument.partition("=")
    option = "--" + name.replace("_", "-") if name in _SAME_NAME else _OPTIONS.get(name)
    if argument in _OPTIONS or option is None:
        return _OPTIONS.get(argument, argument)
    has_value = value or (equals and following[:1] not in " ,:;)")
    return f"{option} {value}" if has_value else option


def in_options(message: object) -> str:
    """The text of an error or a warning, with `--sep` where Python would say `sep=`, and so on."""
    parts = pairwise([*(message.parts if isinstance(message, Message) else [str(message)]), ""])
    return "".join(_option(a, b) if isinstance(a, Argument) else a for a, b in parts)


def visible(text: str) -> str:
    return re.sub(f"[{CONTROLS}]", lambda found: ascii(found[0])[1:-1], text)


def say(message: str) -> None:
    typer.echo(visible(message), err=True)
