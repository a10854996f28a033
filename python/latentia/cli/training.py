"""`latentia train`."""

from glob import glob
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from latentia.cli.messages import say
from latentia.cli.options import DATA, Reader
from latentia.cli.output import check_output
from latentia.cli.settings import NAMES, SettingOptions
from latentia.errors import LatentiaError, import_optional
from latentia.evaluation.accuracy import evaluate


def train(
    ratings: Annotated[str, Argument(metavar="RATINGS", help=DATA)],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    name: Annotated[str, Option("--model", "-m", metavar="NAME", help=f"{NAMES}.")] = "BiasedMF",
    validation: Annotated[
        Path | None,
        Option(metavar="FILE", help="Ratings to score. With --set patience=N, to stop early by."),
    ] = None,
    without_ratings: Annotated[
        bool, Option("--without-ratings", help="Leave the training ratings out of the file.")
    ] = False,
    cluster: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Train on this Dask scheduler, from Parquet (or a glob)."),
    ] = None,
    checkpoint: Annotated[
        Path | None, Option(metavar="FILE", help="With --cluster: save progress here, and resume.")
    ] = None,
    *,
    settings: SettingOptions,
    reader: Reader,
) -> None:
    """Train a model on a file of ratings, and save it.

    Settings that are left alone are derived from the data. The model's file holds the training
    ratings, and is as private as they are, unless --without-ratings is given.

    Example: latentia train ratings.csv -o model.safetensors --model svdpp
    """
    [(name, model)] = settings.models([name]).items()
    if without_ratings and model.scores_from_histories:
        raise BadParameter(f"{name} predicts from the ratings", param_hint="--without-ratings")
    if checkpoint and cluster is None:
        raise BadParameter("it needs --cluster", param_hint="--checkpoint")
    if cluster is not None and (validation or reader.sep or reader.encoding):
        raise BadParameter("it takes no --validation, --sep or --encoding", param_hint="--cluster")
    sources = list(map(Path, [ratings, *glob(ratings, recursive=True)]))
    check_output(output, validation, checkpoint, *sources)
    if checkpoint:
        check_output(checkpoint, *sources)

    started, held_out = perf_counter(), reader.read(validation) if validation else None
    if cluster is None:
        model.fit(reader.read(Path(ratings)), validation=held_out)
    else:
        _fit_on_cluster(model, ratings, cluster, checkpoint, reader)
    model.save(output, with_ratings=not without_ratings)
    size = f"{len(model.user_ids_):,} users and {len(model.item_ids_):,} items"
    say(f"wrote {output}: {name} of {size}, in {perf_counter() - started:.1f} s")
    if held_out is not None:
        errors = evaluate(model, held_out)
        say(f"validation RMSE {errors.rmse:.4f}, MAE {errors.mae:.4f}")


def _fit_on_cluster(
    model: Any, source: str, address: str, checkpoint: Path | None, reader: Reader
) -> None:
    from concurrent.futures import CancelledError

    dask = import_optional("distributed", "latentia[dask]")
    from latentia.distributed import fit

    columns = {k: v for k, v in reader.arguments().items() if k not in ("sep", "encoding")}
    try:
        client = dask.Client(address)
    except (OSError, ValueError) as error:
        raise LatentiaError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    try:
        with client:
            fit(model, source, client, checkpoint=checkpoint, **columns)
    except (dask.KilledWorker, CancelledError) as error:
        raise LatentiaError(f"the cluster did not finish: {error}") from error
