"""The search that tunes every peer, and the file that keeps what it found."""

import json
import os
import time
from functools import cache, wraps
from pathlib import Path


def climb(quality, ladders, start):
    """Move one setting at a time along its ladder, until no step raises `quality(**settings)`.

    It asks for the same settings more than once, so cache `quality`.
    """
    best, before = dict(start), None
    while best != before:
        before = best
        for name, rungs in ladders.items():
            for step in 1, -1:
                while 0 <= (at := rungs.index(best[name]) + step) < len(rungs):
                    if quality(**(tried := best | {name: rungs[at]})) <= quality(**best):
                        break
                    best = tried
    return best


def kept(measure):
    """Keep a peer's results in the folder LATENTIA_PEERS, if that is set, and read them from it."""

    @wraps(measure)
    def call(*names):
        folder = os.environ.get("LATENTIA_PEERS")
        path = folder and Path(folder) / f"{' '.join(names)}.json"
        if path and path.exists():
            return json.loads(path.read_text())
        started = time.process_time()
        found = measure(*names) | {"seconds": time.process_time() - started}
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(found))
        return found

    return cache(call)
