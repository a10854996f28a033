"""The command line: results on stdout, messages on stderr, and one line for a mistake."""

import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress

import typer

from latentia.cli.app import app
from latentia.cli.messages import in_options, say
from latentia.errors import DataWarning, LatentiaError


def run(arguments: Sequence[str]) -> int:
    """Run one command and give its exit status. Typer itself sees to Ctrl-C and closed pipes."""
    command = typer.main.get_command(app)
    with warnings.catch_warnings(action="always", category=DataWarning):
        warnings.showwarning = lambda text, *_, **__: say(f"warning: {in_options(text)}")
        try:
            return int(
                command.main(arguments or ["--help"], "latentia", standalone_mode=False) or 0
            )
        except typer.TyperException as error:
            say(f"error: {error.format_message()}")
            return error.exit_code
        except LatentiaError as error:
            say(f"error: {in_options(error)}")
        except OSError as error:
            say(f"error: {error}")
        except UnicodeEncodeError as error:  # Bytes in an argument that its locale cannot decode.
            say(f"error: {error.object!r:.80} is not valid text")
        except MemoryError:
            say("error: out of memory")
    return 1


def main() -> None:
    status = run(sys.argv[1:])
    if status and sys.stdout:
        with suppress(OSError):  # Or Python would report again, at exit, what could not be written.
            sys.stdout.close()
    sys.exit(status)
