"""A progress bar that costs nothing until the work turns out to be long."""

import sys
from collections.abc import Generator
from time import monotonic

_SECONDS_BEFORE_BAR = 1.0


def counting(total: int, label: str, unit: str, show: bool | None) -> Generator[int]:
    """`range(total)`, with a bar if asked for, or else if the work is long and someone watches."""
    if show is None and not ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())):
        show = False
    if show is False:
        yield from range(total)
        return
    done, started = 0, monotonic()
    while not show and done < total and monotonic() - started < _SECONDS_BEFORE_BAR:
        yield done
        done += 1
    if done < total:
        from tqdm.auto import tqdm

        with tqdm(desc=label, total=total, initial=done, unit=unit, leave=bool(show)) as bar:
            for step in range(done, total):
                try:
                    yield step
                finally:  # The step that a caller stops after counts too.
                    bar.update()
