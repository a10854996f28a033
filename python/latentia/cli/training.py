"""`latentia train`."""

from dataclasses import replace
from glob import glob
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any, cast

import numpy as np
from typer import Argument, BadParameter, Option

from latentia.cli.features import SideData
from latentia.cli.messages import say
from latentia.cli.output import check_output
from latentia.cli.reading import DATA, Reader, side_table
from latentia.cli.rules import AttributesFile
from latentia.cli.settings import NAMES, SettingOptions
from latentia.cli.stdin import enter_until_exit
from latentia.cli.upkeep import write_lock
from latentia.data.feedback import Feedback, described
from latentia.errors import LatentiaError, import_optional
from latentia.evaluation.accuracy import evaluate
from latentia.kernels.arrays import UNKNOWN
from latentia.lifecycle.rules import attributes_of
from latentia.loading import load
from latentia.models.base.model import Model
from latentia.models.base.rating_model import RatingModel
from latentia.models.base.serving import install, state


def train(
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    source: Annotated[
        str | None, Argument(metavar="DATA", help=f"{DATA} By default, the rows of --start.")
    ] = None,
    name: Annotated[str | None, Option("--model", "-m", metavar="NAME", help=f"{NAMES}.")] = None,
    start: Annotated[
        Path | None,
        Option(metavar="MODEL", help="Warm-start from this model, with its kind and settings."),
    ] = None,
    validation: Annotated[
        Path | None,
        Option(metavar="FILE", help="Held-out ratings. --set patience=N stops early on them."),
    ] = None,
    without_ratings: Annotated[
        bool, Option("--without-ratings", help="Leave the training data out of the file.")
    ] = False,
    cluster: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Train on this Dask scheduler, from Parquet (or a glob)."),
    ] = None,
    checkpoint: Annotated[
        Path | None, Option(metavar="FILE", help="With --cluster: save progress here, and resume.")
    ] = None,
    attributes: AttributesFile = None,
    *,
    side_data: SideData,
    settings: SettingOptions,
    reader: Reader,
) -> None:
    """Train a model on a file of ratings or interactions, and save it.

    The default model is Recommender, or BiasedMF if an option such as --factors needs it.
    Settings that are left alone are derived from the data. The model's file holds the training
    data, so keep it as private as the data, unless --without-ratings is given.

    \b
    Examples:
      latentia train orders.csv -o model.safetensors
      latentia train ratings.csv -o model.safetensors --model svdpp
      latentia train --start model.safetensors -o model.safetensors
    """
    if source is None and start is None:
        raise BadParameter("give some data, or --start to refit a model on its own rows")
    if source is None and reader != Reader(encoding=reader.encoding):
        raise BadParameter("the options for reading need DATA")
    # Lock before --start is read, or a change that another command makes meanwhile would be lost.
    enter_until_exit(write_lock(output))
    sources = list(map(Path, [source, *glob(source, recursive=True)] if source else []))
    check_output(output, validation, checkpoint, attributes, *sources, *side_data.files)
    reason, earlier = "", None if start is None else load(start)
    if earlier is not None:
        name = name or type(earlier).__name__
    elif name is None:
        options = {
            "--validation": validation is not None,
            "--without-ratings": without_ratings,
            "--cluster": cluster is not None,
            "weights of ratings": None not in (reader.rating_column, reader.weight_column),
        }
        causes = [*settings.only_of("BiasedMF", "Recommender"), *filter(options.get, options)]
        name = "BiasedMF" if causes else "Recommender"
        reason = f" (Recommender has no {causes[0]})" if causes else ""
    [(name, model)] = settings.models([name]).items()
    if without_ratings and model.scores_from_histories:
        raise BadParameter(f"{name} scores from its training data", param_hint="--without-ratings")
    if side_data.interactions and not model.takes_interactions:
        raise BadParameter(
            f"SVDpp and Recommender take them, and not {name}", param_hint="--interactions"
        )
    if validation and not isinstance(model, RatingModel):
        raise BadParameter(f"{name} predicts no ratings", param_hint="--validation")
    if checkpoint and cluster is None:
        raise BadParameter("it needs --cluster", param_hint="--checkpoint")
    if cluster is not None and (
        start or side_data.files or validation or reader.sep or reader.encoding or reader.sheet
    ):
        raise BadParameter(
            "it takes no other file than the data, and no --sep, --encoding or --sheet",
            param_hint="--cluster",
        )
    if checkpoint:
        check_output(checkpoint, *sources)

    started, remedy = perf_counter(), "use --model Recommender, ImplicitMF or EASE"
    held_out = reader.ratings(validation, "leave out --validation") if validation else None
    others = side_data.read(reader) | {"start": earlier}
    table = side_table(attributes, "attributes", reader.encoding)
    if source is not None and cluster is not None:
        _fit_on_cluster(model, source, cluster, checkpoint, reader)
        model.set_item_attributes(table)
    else:
        if source is None:
            rows: Feedback = cast(Model, earlier).data_
        elif model.ranks_by_rating:
            rows = reader.ratings(Path(source), remedy + reason)
        elif validation:
            rows = reader.ratings(Path(source), "leave out --validation")
        else:
            rows = reader.for_lists(Path(source))
        # A faulty table is refused before the work.
        checked = None if table is None else attributes_of(rows.item_side.ids, table)
        model.fit(rows, **others, **{"validation": held_out} if model.ranks_by_rating else {})
        if checked is not None:
            install(model, replace(state(model), attributes=checked))
    model.save(output, with_ratings=not without_ratings)
    if earlier is not None and source is not None:
        _report_new_users(earlier, model)
    size = f"{len(model.user_ids_):,} users and {len(model.item_ids_):,} items"
    say(f"wrote {output}: {name} of {size}, in {perf_counter() - started:.1f} s{reason}")
    if held_out is not None:
        errors = evaluate(model, held_out)
        say(f"validation RMSE {errors.rmse:.4f}, MAE {errors.mae:.4f}")


def _report_new_users(earlier: Model, model: Model) -> None:
    """A model keeps no trace of whom it has forgotten, so it cannot tell them from new users."""
    if count := np.count_nonzero(state(earlier).users.translate(state(model).users) == UNKNOWN):
        say(f"DATA brings {count:,} users that --start lacks, such as any that it had forgotten")


def _fit_on_cluster(
    model: Any, source: str, address: str, checkpoint: Path | None, reader: Reader
) -> None:
    from concurrent.futures import CancelledError

    dask = import_optional("distributed", "latentia[dask]")
    from latentia.distributed import fit

    arguments = reader.rating_arguments() if model.ranks_by_rating else reader.either_arguments()
    columns = {k: v for k, v in arguments.items() if k not in ("sep", "encoding")}
    try:
        client = dask.Client(address)
    except (OSError, ValueError) as error:
        raise LatentiaError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    try:
        with client:
            fit(model, source, client, checkpoint=checkpoint, **columns)
        say(f"columns of {source}: {described(state(model).columns or {})}")
    except (dask.KilledWorker, CancelledError) as error:
        raise LatentiaError(f"the cluster did not finish: {error}") from error
