"""`latentia recommend-users`."""

from typing import Annotated

from typer import Argument, BadParameter, Option

import latentia as lt
from latentia.cli.ids import parse_ids
from latentia.cli.options import FROM_STDIN, Length, ModelFile, Threads
from latentia.cli.output import Output
from latentia.cli.serving import Clip, batches
from latentia.cli.titles import Titles, TitlesEncoding, titler
from latentia.lifecycle import arguments, audiences
from latentia.lifecycle.settings import thread_count
from latentia.models.base.serving import state


def recommend_users(
    model_file: ModelFile,
    items: Annotated[list[str] | None, Argument(metavar="ITEM", help="Item ids.")] = None,
    every: Annotated[bool, Option("--all", help="An audience for every item.")] = False,
    n: Length = 10,
    candidate: Annotated[
        list[str] | None, Option(metavar="USER[,USER]", help=f"Consider only these. {FROM_STDIN}")
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="USER[,USER]", help=f"Leave these out. {FROM_STDIN}")
    ] = None,
    include_seen: Annotated[bool, "Allow users who have the item in their history."] = False,
    clip: Clip = True,
    encoding: TitlesEncoding = None,
    threads: Threads = None,
    *,
    titles: Titles,
    output: Output,
) -> None:
    """List the best users for some items: whom to tell about each.

    \b
    Examples:
      latentia recommend-users model.safetensors teapot -n 500
      latentia recommend-users model.safetensors teapot --exclude - < opted-out.txt
    """
    if bool(items) == every:
        raise BadParameter("give either some items or --all")
    output.check(model_file, titles.path)
    fitted = state(model := lt.load(model_file).set_params(threads=threads))
    threads, titled = thread_count(model), titler(titles, fitted.items, encoding)
    asked = arguments.asked_for(
        fitted.items, parse_ids(items, fitted.items) if items else model.item_ids_, "error"
    )
    chosen, left_out = (
        parse_ids(ids, fitted.users) if ids else None for ids in (candidate, exclude)
    )
    request = audiences.request(fitted, asked.codes, n, chosen, left_out, include_seen, threads)
    output.write(
        titled(audiences.listed(fitted, part, model.ranks_by_rating, clip, threads).to_arrow())
        for part, _ in batches(request, asked.labels, output)
    )
