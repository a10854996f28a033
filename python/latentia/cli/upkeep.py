"""`latentia update`, `forget`, `export` and `info`."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, echo

import latentia as lt
from latentia.cli.features import SideData
from latentia.cli.ids import parse_ids
from latentia.cli.messages import say
from latentia.cli.options import FROM_STDIN, ModelFile, Threads
from latentia.cli.output import Output, check_output
from latentia.cli.reading import DATA, PairReader, Reader, side_table
from latentia.cli.rules import AttributesFile
from latentia.data.kinds import reading_for
from latentia.io.atomic import exclusive
from latentia.models.base.serving import state

Target = Annotated[
    Path | None,
    Option("--output", "-o", metavar="MODEL", help="Write here, and leave the model's file alone."),
]


def write_lock(path: Path) -> AbstractContextManager[None]:
    """Lock a model's file against other commands that change it. Say so if there is a wait."""
    return exclusive(path, partial(say, f"waiting for another command that is changing {path}"))


@contextmanager
def _rewriting(source: Path, target: Path | None, *inputs: Path | None) -> Iterator[lt.Model]:
    """Load a model under the lock, and save it atomically unless the `with` block fails."""
    target = target or source
    with write_lock(target):
        check_output(target, *inputs)  # First, since a server that is stopping may yet save.
        model = lt.load(source)
        with reading_for(state(model).histories.kind_weights):
            yield model
        model.save(target, with_ratings=state(model).histories.has_rows)
    say(f"wrote {target}: {type(model).__name__}, {state(model).summary}")


def update(
    model_file: ModelFile,
    data: Annotated[Path | None, Argument(metavar="DATA", help=DATA)] = None,
    output: Target = None,
    attributes: AttributesFile = None,
    threads: Threads = None,
    *,
    side_data: SideData,
    reader: Reader,
) -> None:
    """Add rows, or new users and items with their features, to a model without a refit.

    \b
    Examples:
      latentia update model.safetensors today.csv
      latentia update model.safetensors --item-features arrivals.csv
      latentia update model.safetensors --attributes catalogue.csv
    """
    if data is None and not side_data.files and not attributes:
        raise BadParameter("give some data, or some features or attributes")
    with _rewriting(model_file, output, data, attributes, *side_data.files) as model:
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
        if attributes:
            model.set_item_attributes(side_table(attributes, "attributes", reader.encoding))


def forget(
    model_file: ModelFile,
    users: Annotated[
        list[str] | None,
        Option("--user", metavar="ID", help=f"A user to remove. {FROM_STDIN}"),
    ] = None,
    items: Annotated[
        list[str] | None, Option("--item", metavar="ID", help=f"An item to remove. {FROM_STDIN}")
    ] = None,
    pairs: Annotated[Path | None, "A file of users and items, whose events are removed."] = None,
    output: Target = None,
    *,
    reader: PairReader,
) -> None:
    """Remove users or items from a model, with their histories; or only some pairs.

    What their rows taught the model about others stays until it is trained from scratch. If the
    model has none of them, the exit status is 1.

    Example: latentia forget model.safetensors --user alice
    """
    if not users and not items and not pairs:
        raise BadParameter("give --user, --item or --pairs")
    with _rewriting(model_file, output, pairs) as model:
        fitted, rows = state(model), pairs and reader.pairs(pairs)
        model.forget(
            users=parse_ids(users, fitted.users) if users else None,
            items=parse_ids(items, fitted.items) if items else None,
            pairs={"user": rows.users.labels, "item": rows.items.labels} if rows else None,
        )
        if state(model) is fitted:
            raise lt.DataError("nothing was deleted, and no file was written: check the ids")


def export(
    model_file: ModelFile,
    interactions: Annotated[bool, "Write the interactions that it has beside its ratings."] = False,
    *,
    output: Output,
) -> None:
    """Write the rows that a model holds, updates included, in a form that `train` reads.

    Example: latentia export model.safetensors -o events.parquet
    """
    output.check(model_file)
    model = lt.load(model_file)
    if (data := model.interactions_ if interactions else model.data_) is None:
        raise BadParameter("the model has none beside ratings", param_hint="--interactions")
    output.write_in_chunks((data.events if isinstance(data, lt.Interactions) else data).to_arrow())


def info(model_file: ModelFile) -> None:
    """Describe a model as JSON: its kind, size, columns, settings and metadata."""
    fitted = state(model := lt.load(model_file))
    facts = {
        "model": type(model).__name__,
        "users": len(fitted.users),
        "items": len(fitted.items),
        "ratings" if fitted.scale else "interactions": fitted.histories.total,
        "holds_training_data": fitted.histories.has_rows,
        "columns": fitted.columns or {},
        "event_weights": {kind: weight for kind, weight in fitted.histories.kind_weights if kind},
        "item_attributes": fitted.attributes.table.column_names[1:] if fitted.attributes else [],
        "metadata": model.metadata_,
        "settings": {k: v for k, v in model.settings_.items() if k not in ("threads", "progress")},
    }
    echo(json.dumps(facts, indent=2))
