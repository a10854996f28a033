"""The command line: results on stdout, messages on stderr, and one line for a mistake."""

import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import typer

from latentia.cli.app import app
from latentia.cli.messages import in_options, say
from latentia.cli.output import is_closed_pipe
from latentia.cli.stdin import command_scope
from latentia.errors import DataWarning, LatentiaError

_UsageError: Any = typer.BadParameter.__base__
"""Click's class in older releases of Typer, and Typer's own in newer ones. None exports it."""


def run(arguments: Sequence[str]) -> int:
    """Run one command and give its exit status. Typer itself handles Ctrl-C and closed pipes."""
    command = typer.main.get_command(app)
    said: set[str] = set()

    def show_once(message: object, *_: object, **__: object) -> None:
        if (text := in_options(message)) not in said:
            said.add(text)
            say(f"warning: {text}")

    with warnings.catch_warnings(action="always", category=DataWarning), command_scope():
        warnings.showwarning = show_once
        try:
            return int(
                command.main(arguments or ["--help"], "latentia", standalone_mode=False) or 0
            )
        except _UsageError as error:
            say(f"error: {error.format_message()}")
            return 2
        except LatentiaError as error:
            say(f"error: {in_options(error)}")
        except OSError as error:
            if not is_closed_pipe(error):
                say(f"error: {error}")
        except UnicodeEncodeError as error:  # Bytes in an argument that its locale cannot decode.
            say(f"error: {error.object!r:.80} is not valid text")
        except MemoryError:
            say("error: out of memory")
    return 1


def main() -> None:
    for number in signal.Signals:
        # By default these kill Python and leave a partial file. An ignored signal (nohup) stays so.
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    status = run(sys.argv[1:])
    if status and sys.stdout:
        with suppress(OSError):  # Or Python would report again, at exit, what could not be written.
            sys.stdout.close()
    sys.exit(status)
