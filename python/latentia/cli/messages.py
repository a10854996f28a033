"""What goes to stderr: single lines, which name options where the API names arguments."""

import re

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


def _option(argument: Argument) -> str:
    name, _, value = argument.partition("=")
    option = "--" + name.replace("_", "-") if name in _SAME_NAME else _OPTIONS.get(name)
    return (
        f"{option} {value}".rstrip()
        if option and argument not in _OPTIONS
        else _OPTIONS.get(argument, argument)
    )


def in_options(message: object) -> str:
    """The text of an error or a warning, with `--sep` where Python would say `sep=`, and so on."""
    parts = message.parts if isinstance(message, Message) else [message]
    return "".join(_option(part) if isinstance(part, Argument) else str(part) for part in parts)


def visible(text: str) -> str:
    return re.sub(f"[{CONTROLS}]", lambda found: ascii(found[0])[1:-1], text)


def say(message: str) -> None:
    typer.echo(visible(message), err=True)
