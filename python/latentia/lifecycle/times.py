"""Predictions for given times: the argument `times`, and what a fitted model makes of it."""

from typing import Any

import numpy as np

from latentia.data.parsing.dates import MISSING
from latentia.data.parsing.sequences import aligned_columns, is_pandas, is_single
from latentia.data.times import Times
from latentia.errors import Argument, DataError, warn
from latentia.kernels.arrays import Doubles
from latentia.lifecycle.fitted import Fitted
from latentia.scoring.time_term import TimedPairs

_NAME = Argument("times=")


def given_times(fitted: Fitted, times: Any, count: int, *ids: Any) -> Doubles | None:
    """A time for each of `count` pairs, or None if there are none that the model can use.

    `ids` are the arguments that the pairs came from. A missing time is minus infinity.
    """
    if times is None:
        return None
    if one := is_single(times) and not isinstance(times, Times):
        times = np.reshape(times, 1) if isinstance(times, np.ndarray | np.generic) else [times]
    elif not isinstance(times, Times):
        series = {
            n: x for n, x in zip(("users", "items"), ids, strict=True) if is_pandas(x, "Series")
        }
        times = aligned_columns(series | {"times": times})[-1]
    column = times if isinstance(times, Times) else Times(times)
    if not one and len(column) != count:
        raise DataError(_NAME, f" has {len(column):,} times for {count:,} pairs: give one for each")
    if len(unreadable := np.flatnonzero(column.column.read()[1] > MISSING)):
        first = str(column.column.raw[int(unreadable[0])])
        raise DataError(_NAME, f" has {first!r:.80}: give numbers, or dates like 2024-01-31 13:05")
    fitted.histories.require(_NAME)
    if not has_time_term(fitted):
        warn(
            *(_NAME, " has no effect, since this model was fitted without times, or by an older "),
            "release: fit it on ratings with times",
        )
        return None
    values, are_dates = column.sortable()
    fitted.histories.clock.refuse_other_unit(fitted.histories.are_dates, values, are_dates)
    return values.repeat(count) if one else values


def has_time_term(fitted: Fitted) -> bool:
    return fitted.time_term is not None and fitted.histories.has_times


def timed(fitted: Fitted, pairs: TimedPairs, threads: int) -> tuple[Doubles, Doubles]:
    """The predictions at their times, and the share of their errors' variance that this removes."""
    assert fitted.time_term is not None
    shifts, shares = fitted.time_term.chosen(threads).outputs(fitted.scorer, pairs, threads).T
    return pairs.predictions + shifts, shares
