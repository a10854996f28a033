"""How the settings of gradient descent are derived from the ratings.

A recipe is written for ratings whose unit is 1, and is scaled to theirs. Factors have the root of
the ratings' unit, so their rate goes with `1 / unit` and their penalty with `unit`; a neighbour's
weight `w` multiplies a rating, so its own go with the square; biases and `c` need no scaling.
"""

from dataclasses import dataclass, replace
from math import ceil, hypot, sqrt

import numpy as np

from latentia.checks.settings import ByCount, Penalty, Settings, both
from latentia.errors import DataError, DivergenceError
from latentia.kernels.arrays import Counts, Doubles
from latentia.training.job import Summary

_LEAST_UPDATES = 400_000
_MOST_EPOCHS = 200
"""Little data gets more epochs: factors need many updates to grow from their start."""
_PENALTY, _BIAS_PENALTY = ByCount(0.04, 3), ByCount(0, 3)


@dataclass(frozen=True)
class Recipe:
    centred: bool = True
    """Whether the mean is part of the prediction."""
    once: bool = False
    """Whether `regularization` is charged once for each vector, not for each rating."""
    factors: int = 64
    epochs: int = 30
    rate: float = 0.03
    penalty: ByCount = _PENALTY
    init: str = "normal"
    init_scale: float = 0.02
    bias_rate: float = 0.03
    bias_penalty: ByCount = _BIAS_PENALTY
    implicit_rate: float = 0.006
    implicit_penalty: float = 0.005
    neighbors: int = 256
    neighbor_rates: tuple[float, float] = (0.005, 0.005)
    neighbor_penalties: tuple[float, float] = (0.002, 0.002)
    summed_epochs: int = 90
    summed_rate: float = 1.0
    """For a row that moves by a summed gradient, times one over its number of ratings."""

    def unit(self, summary: Summary) -> float:
        """Of the factors' rate. Factors that carry the mean are longer, and need shorter steps."""
        return summary.spread if self.centred else hypot(summary.spread, summary.mean / 2)

    def slowed(self, share: float) -> "Recipe":
        rates = ("rate", "bias_rate", "implicit_rate", "summed_rate")
        for_w, for_c = self.neighbor_rates
        changes: Settings = {name: share * getattr(self, name) for name in rates}
        return replace(self, neighbor_rates=(share * for_w, share * for_c), **changes)

    def penalties(self, settings: Settings, name: str, side: int, counts: Counts) -> Doubles:
        """What an epoch charges each user (side 0) or item (side 1), all their ratings together."""
        penalty: Penalty = both(settings.get(name, 0.0))[side]
        if isinstance(penalty, ByCount):
            return np.asarray(penalty.constant * counts + penalty.inverse, np.float64)
        once = self.once or is_summed(settings, side)
        return np.full(len(counts), penalty if once else penalty * counts, np.float64)


def is_summed(settings: Settings, side: int) -> bool:
    """Whether users (side 0) or items (side 1) move by a gradient summed over their ratings."""
    return settings.get("step") in (("user", "batch"), ("batch",))[side]


def resolve(recipe: Recipe, given: Settings, summary: Summary, strength: float) -> Settings:
    """Fill in what was left alone.

    A `strength` under 1 is for ratings with little noise: a weaker penalty, and more epochs.
    """
    step = given.get("step", "rating")
    if given.get("momentum") and step != "batch":
        raise DataError(f"momentum applies to step='batch' only, not to step={step!r}")
    if step == "batch":
        # Momentum makes the long direction that carries the mean ring.
        rate = recipe.summed_rate * (0.5 if recipe.centred else 0.15)
        recipe = replace(recipe, rate=rate, bias_rate=rate)
    if step != "rating":
        recipe = replace(recipe, epochs=recipe.summed_epochs)
    unit, spread, count = recipe.unit(summary), summary.spread, summary.count
    penalty = recipe.penalty * (strength * spread)
    sides = summary.users, summary.items
    for_average_row = tuple(penalty.constant * count / len(ids) + penalty.inverse for ids in sides)
    epochs = max(recipe.epochs * (1 if strength == 1 else 3), ceil(_LEAST_UPDATES / count))
    derived = {
        "factors": recipe.factors,
        "epochs": min(epochs, _MOST_EPOCHS),
        "learning_rate": recipe.rate / unit,
        "regularization": for_average_row if recipe.once else penalty,
        "bias_learning_rate": recipe.bias_rate,
        "bias_regularization": recipe.bias_penalty,
        "implicit_learning_rate": recipe.implicit_rate / unit,
        "implicit_regularization": recipe.implicit_penalty * unit,
        "neighbors": recipe.neighbors,
        "neighbor_learning_rate": (recipe.neighbor_rates[0] / unit**2, recipe.neighbor_rates[1]),
        "neighbor_regularization": (
            recipe.neighbor_penalties[0] * unit**2,
            recipe.neighbor_penalties[1],
        ),
        "decay": "linear" if given["learning_rate"] is None and step != "batch" else 1.0,
        "init": recipe.init,
        "init_scale": recipe.init_scale * sqrt(spread),
        "momentum": 0.8 if step == "batch" and given["learning_rate"] is None else 0.0,
    }
    if (rate := given["learning_rate"]) is not None:
        derived |= {f"{part}_learning_rate": rate for part in ("bias", "implicit", "neighbor")}
    if (literal := given.get("regularization")) is not None:
        derived["bias_regularization"] = literal
        # One penalty serves all `y`, and all `w` and `c`, which belong to items.
        if not isinstance(shared := both(literal)[1], ByCount):
            derived |= {f"{part}_regularization": shared for part in ("implicit", "neighbor")}
    return {name: derived.get(name) if value is None else value for name, value in given.items()}


def slower(pace: float, given: Settings, error: DivergenceError) -> float:
    """The share of the derived rates to try next, when wild outliers have upset even those."""
    if pace < 1e-3 or any(given[name] is not None for name in given if "learning_rate" in name):
        raise error
    return pace / 4
