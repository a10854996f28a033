"""`latentia update`, `forget` and `info`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, echo

import latentia as lt
from latentia.cli.features import SideData
from latentia.cli.ids import typed
from latentia.cli.messages import say
from latentia.cli.options import ModelFile, Threads
from latentia.cli.output import check_output
from latentia.cli.reading import DATA, Reader
from latentia.io.atomic import exclusive
from latentia.models.base.serving import state

Target = Annotated[
    Path | None,
    Option("--output", "-o", metavar="MODEL", help="Write here, and leave the model's file alone."),
]


@contextmanager
def _rewriting(source: Path, target: Path | None, *inputs: Path | None) -> Iterator[lt.Model]:
    """The model, which is saved in one step if all goes well."""
    target = target or source
    with exclusive(target):
        model = lt.load(source)
        check_output(target, *inputs)
        yield model
        model.save(target, with_ratings=state(model).histories.has_rows)
    say(f"wrote {target}: {type(model).__name__}, {state(model).summary}")


def update(
    model_file: ModelFile,
    data: Annotated[Path | None, Argument(metavar="DATA", help=DATA)] = None,
    output: Target = None,
    threads: Threads = None,
    *,
    side_data: SideData,
    reader: Reader,
) -> None:
    """Take new rows, or new ids with their features, into a model without a refit.

    \b
    Examples:
      latentia update model.safetensors today.csv
      latentia update model.safetensors --item-features arrivals.csv
    """
    if data is None and not side_data.files:
        raise BadParameter("give some data, or some features")
    with _rewriting(model_file, output, data, *side_data.files) as model:
        has_ratings, others = state(model.set_params(threads=threads)).scale, side_data.read(reader)
        for name, take in (
            ("item_features", model.add_items),
            ("user_features", model.add_users),
            ("interactions", model.update),
        ):
            if name in others:
                take(others[name])
        if data is not None:
            model.update(
                reader.ratings(data, "use --interactions")
                if has_ratings
                else reader.interactions(data)
            )


def forget(
    model_file: ModelFile,
    users: Annotated[
        list[str] | None,
        Option("--user", metavar="ID", help="Repeatable. - reads them, one a line."),
    ] = None,
    items: Annotated[list[str] | None, Option("--item", metavar="ID", help="The same.")] = None,
    output: Target = None,
) -> None:
    """Remove users or items from a model, with their histories.

    What their rows taught the model about others stays until it is trained from scratch.

    Example: latentia forget model.safetensors --user alice
    """
    if not users and not items:
        raise BadParameter("give --user or --item")
    with _rewriting(model_file, output) as model:
        fitted = state(model)
        model.forget(
            users=typed(users, fitted.users) if users else None,
            items=typed(items, fitted.items) if items else None,
        )


def info(model_file: ModelFile) -> None:
    """Describe a model as JSON: its kind, its size and its settings."""
    fitted = state(model := lt.load(model_file))
    facts = {
        "model": type(model).__name__,
        "users": len(fitted.users),
        "items": len(fitted.items),
        "ratings" if fitted.scale else "interactions": fitted.histories.total,
        "holds_training_data": fitted.histories.has_rows,
        "settings": {k: v for k, v in model.settings_.items() if k not in ("threads", "progress")},
    }
    echo(json.dumps(facts, indent=2))
