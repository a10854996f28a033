"""What goes to stderr: single lines, which name options where the API names arguments."""

import re

import typer

CONTROLS = "\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
"""For a character class: what a terminal obeys, or lets reorder the line, instead of showing."""

_PHRASES = {
    "fit(..., validation=)": "--validation",
    "include_seen=True": "--include-seen",
    "it needs with_ratings=True": "leave out --without-ratings",
    "time=False": "--no-time",
    "with_ratings=False": "--without-ratings",
}
_PLAIN = ["sep", "encoding", "duplicates", "checkpoint", "threshold", "folds", "min_ratings"]
_SETTINGS = ["factors", "epochs", "learning_rate", "regularization", "seed", "threads"]
_COLUMNS = {role: f"--{role}-column" for role in ("user", "item", "rating", "time")}
_OPTIONS = {"n": "-n"} | {name: "--" + name.replace("_", "-") for name in _PLAIN + _SETTINGS}
_OPTIONS |= _COLUMNS
_ARGUMENT = re.compile(
    r"""(?<![^\s(])(?:'[^']*'|"[^"]*"|"""  # Quoted text is the user's own, and is passed over.
    rf"(?P<phrase>{'|'.join(map(re.escape, _PHRASES))})|"
    rf"(?P<name>{'|'.join(_OPTIONS)})(?:=(?![^\s'\"]*[/\\])(?P<valued>(?=[-\w'\"]))?|(?= must be)))"
)


def in_options(message: str) -> str:
    """Turn `sep=` into `--sep`, and so on."""

    def option(found: re.Match[str]) -> str:
        if found["name"]:
            return _OPTIONS[found["name"]] + " " * (found["valued"] is not None)
        return _PHRASES.get(found["phrase"], found[0])

    return _ARGUMENT.sub(option, message)


def visible(text: str) -> str:
    return re.sub(f"[{CONTROLS}]", lambda found: ascii(found[0])[1:-1], text)


def say(message: str) -> None:
    typer.echo(visible(message), err=True)
