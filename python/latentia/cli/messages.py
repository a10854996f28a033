"""What goes to stderr: single lines, which name options where the API names arguments."""

import re
from dataclasses import fields
from itertools import pairwise

import typer

from latentia.cli.stdin import with_stdin_named
from latentia.errors import Argument, Message
from latentia.models import MODELS

CONTROLS = "\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
"""Control and bidirectional characters, which a terminal would act on, for a regex class."""

_SAME_NAME = """sep encoding sheet missing duplicates checkpoint threshold folds validation
    min_ratings by test_size test train start diversity item_features user_features interactions
    where max_per every periods
    after max_steps exclude unknown factors epochs learning_rate regularization seed threads"""
_OPTIONS = {
    "fit on its data_": "leave out DATA",
    "pairs": "--pairs",
    "set_item_attributes": "--attributes",
    "item_attributes": "--attributes",
    "n": "-n",
    "ranking=True": "--ranking",
    "users": "--user",
    "items": "--item",
    "path": "the path",
    "candidates": "--candidate",
    "include_seen=True": "--include-seen",
    "only_seen=True": "--only-seen",
    "missing=np.nan": "--missing nan",
    "times=": "--time-column",
    "time=False": "--no-time",
    "weight=False": "--no-weights",
    "event=False": "--no-events",
    "events=": "--event KIND=WEIGHT",
    "with_ratings=False": "--without-ratings",
    **{role: f"--{role}-column" for role in ("user", "item", "rating", "weight", "time", "event")},
    **{name: "--" + name.replace("_", "-") for name in _SAME_NAME.split()},
}
_SETTINGS = {each.name for kind in MODELS.values() for each in fields(kind)}


def _option(argument: Argument, following: str) -> str:
    name, equals, value = argument.partition("=")
    if argument in _OPTIONS:
        return _OPTIONS[argument]
    has_value = value or (equals and following[:1] not in " ,.:;)")
    value = re.sub(r"[() ]", "", value) if value.startswith("(") else value  # A pair is 1,5.
    if name in _OPTIONS:
        return f"{_OPTIONS[name]} {value}" if has_value else _OPTIONS[name]
    if name in _SETTINGS:
        return f"--set {name}{equals}{value}" + "..." * bool(equals and not has_value)
    return argument


def in_options(message: object) -> str:
    """The text of an error or a warning, with `--sep` where Python would say `sep=`, and so on."""
    parts = pairwise([*(message.parts if isinstance(message, Message) else [str(message)]), ""])
    return "".join(_option(a, b) if isinstance(a, Argument) else a for a, b in parts)


def visible(text: str) -> str:
    return re.sub(f"[{CONTROLS}]", lambda found: ascii(found[0])[1:-1], text)


def say(message: str) -> None:
    typer.echo(visible(with_stdin_named(message)), err=True)
