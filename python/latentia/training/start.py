"""An earlier model to go on from. The less the data has changed, the less work the fit does."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from latentia import kernels
from latentia.checks import settings
from latentia.data.histories import ITEMS, USERS, Histories
from latentia.io.schema import number, optional, several, stored, whole
from latentia.kernels.arrays import Codes, Floats
from latentia.scoring.factors import Factors
from latentia.scoring.scorer import Scorer

_SCALE = number(1e-30, 1e6)
_GROWN = 1.25
"""A row whose history has grown by this factor is solved for before the first epoch."""


@stored(
    "adjustments",
    penalty_scale=_SCALE,
    epoch_scale=_SCALE,
    rate_scale=_SCALE,
    factors=optional(settings.factors),
    damping=optional(several(_SCALE)),
    trend=optional(number(0, 2)),
)
@dataclass(frozen=True)
class Adjustments:
    """How trials on held-out rows have changed the derived settings. By default, not at all."""

    penalty_scale: float = 1
    """Multiplies the penalty of the factors, and not that of the biases."""
    epoch_scale: float = 1
    rate_scale: float = 1
    factors: int | None = None
    damping: tuple[float, float] | None = None
    """The penalties of the biases, which then start from the baseline with this damping."""
    trend: float | None = None
    """`ImplicitMF` multiplies each item's factors by its trend to this power."""


@stored(
    "choices",
    rows=whole(1),
    rows_when_chosen=whole(1),
    adjustments=Adjustments,
    is_finished=bool,
    changed_rows=optional(number(0)),
)
@dataclass(frozen=True, eq=False)
class Choices:
    """What a fit leaves for one that starts from it."""

    rows: int
    """The number of rows that the fit was trained on, which excludes later updates."""
    rows_when_chosen: int
    """How many there were when the settings were last chosen."""
    adjustments: Adjustments = Adjustments()
    is_finished: bool = True
    """False if a callback ended the fit."""
    changed_rows: float | None = None
    """How many rows have come, gone or changed since the settings were last chosen."""


@dataclass(frozen=True)
class WarmStart:
    scorer: Scorer
    users: Codes
    """For each user of the new data, their code in `scorer`, or UNKNOWN."""
    items: Codes
    work_share: float
    """The share of the derived epochs and rates that the change calls for."""
    choices: Choices | None
    """None if they no longer hold, so that the settings are chosen anew."""
    is_check_due: bool
    """Whether enough has changed to check the settings that follow the data closely."""

    def epochs(self, usual: int, fewest: int = 1) -> int:
        return min(max(ceil(self.work_share * usual), fewest), usual)

    def factors(self, old: Factors, histories: Histories, threads: int) -> Factors:
        """`old`, a part of `scorer`, in the new codes, with rows that have grown folded in."""
        new = old.selected(histories, self.users, self.items)
        grown = [
            np.flatnonzero(histories.counts(side) > _GROWN * known).astype(np.uint32)
            for side, codes in ((USERS, self.users), (ITEMS, self.items))
            for known in [old.histories.patched_counts[side].take(codes)]
        ]
        if len(rows := grown[USERS]):
            new = new.fold_in(histories, USERS, rows, histories.of_users(rows), threads)
        if len(rows := grown[ITEMS]):
            new = new.fold_in(histories, ITEMS, rows, histories.of_items(rows, threads), threads)
        return new


def overlay(fresh: Floats, known: Floats) -> None:
    """Copy as many factors as both have. A row that has none yet keeps its random start."""
    width = min(fresh.shape[1], known.shape[1])
    np.copyto(fresh[:, :width], known[:, :width], where=known.any(1, keepdims=True))


def faded(model: Factors, share: float, threads: int) -> Factors:
    """With the weak directions of its factors shrunk by up to that share.

    A fit from scratch ends before they have grown, which keeps it from overfitting. Fit after fit
    would let them grow for ever.
    """
    if len(model.items.cold_start) < 2:
        return model
    sizes, axes = kernels.eigh(kernels.gram(model.items.factors, threads))
    usual = max(np.sort(sizes)[:-1].mean(), 1e-30)  # The largest may only carry the mean rating.
    shrink = kernels.product(axes * (1 - share / (1 + np.square(sizes / usual))), axes.T)
    for side, rows in enumerate((model.users, model.items)):
        factors = kernels.multiply(rows.factors, shrink, threads)
        implicit = (
            None if rows.implicit is None else kernels.multiply(rows.implicit, shrink, threads)
        )
        model = model.with_side(
            side, replace(rows.holding(rows.biases, factors), trained_implicit=implicit)
        )
    return model
