"""`latentia serve`."""

import os
import re
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from latentia.cli.options import ModelFile, Threads
from latentia.cli.upkeep import write_lock
from latentia.errors import import_optional
from latentia.models.base.serving import state

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def _seconds(text: str) -> float:
    found = re.fullmatch(r"(\d{1,5}(?:\.\d+)?)([smhd]?)", text.strip().lower())
    if not found or not float(found[1]):
        raise BadParameter(f"give a time above zero, such as 30s, 5m, 6h or 1d, not {text!r}")
    return float(found[1]) * _SECONDS[found[2]]


def serve(
    model_file: ModelFile,
    host: Annotated[
        str,
        Option(metavar="ADDRESS", help="The address to listen on. Beyond loopback, set a token."),
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="With 0, the system picks a free port.")
    ] = 8000,
    token_file: Annotated[
        Path | None, "The bearer token that requests need. By default LATENTIA_TOKEN, if set."
    ] = None,
    save_every: Annotated[
        float, Option(parser=_seconds, metavar="TIME", help="The time between saves of the model.")
    ] = "1m",  # type: ignore[assignment]
    refit_every: Annotated[
        float | None,
        Option(parser=_seconds, metavar="TIME", help="The time between refits, such as 6h."),
    ] = None,
    threads: Threads = None,
) -> None:
    """Serve lists over HTTP, and take in events and deletions.

    Changes are kept in MODEL.journal until the model's file has them, so a kill loses none. SIGTERM
    or Ctrl-C saves and stops. GET /openapi.json describes the requests.

    \b
    Examples:
      latentia serve model.safetensors
      latentia serve model.safetensors --port 8080 --refit-every 6h
    """
    for module in "litestar", "msgspec", "prometheus_client", "uvicorn":
        import_optional(module, "latentia[serve]")
    from latentia.server import access, messages, process
    from latentia.server.served import ServedModel

    token = os.environ.get("LATENTIA_TOKEN")
    if token_file is not None:
        token = Path(os.path.expanduser(token_file)).read_text("utf-8-sig", "replace").strip()
    address = access.checked_address(host, token), port
    with messages.routed():
        with write_lock(model_file):  # Once the journal is open, commands are refused instead.
            served = ServedModel(model_file, threads)
        with closing(served):
            if refit_every:
                state(served.model).histories.require("--refit-every")
            process.run(served, address, token, save_every, refit_every)
        messages.log.info(f"stopped, and {model_file} has every change")
