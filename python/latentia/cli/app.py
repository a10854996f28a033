"""The list of commands."""

from typing import Annotated

import typer

from latentia import __version__
from latentia.cli.audiences import recommend_users
from latentia.cli.demo import demo
from latentia.cli.evaluation import backtest, compare, evaluate, split
from latentia.cli.options import with_groups
from latentia.cli.server import serve
from latentia.cli.serving import explain, predict, recommend, similar
from latentia.cli.training import train
from latentia.cli.upkeep import export, forget, info, update

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"latentia {__version__}")
        raise typer.Exit


@app.callback()
def _latentia(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Recommend items from ratings, clicks or purchases, and predict missing ratings.

    Start with `latentia demo`. Each command has its own --help.
    """


_SERVING = recommend, recommend_users, predict, similar, explain, serve
_EVALUATION = split, evaluate, compare, backtest
for _command in train, *_SERVING, update, forget, export, info, *_EVALUATION, demo:
    app.command()(with_groups(_command))
