"""How the settings of gradient descent are derived from the ratings.

A recipe is written for ratings whose unit is 1, and is scaled to theirs. Factors have the root of
the ratings' unit, so their rate goes with `1 / unit` and their penalty with `unit`; a neighbour's
weight `w` multiplies a rating, so its own go with the square; biases and `c` need no scaling.
"""

from dataclasses import dataclass, replace
from math import ceil, sqrt

from latentia.errors import DataError
from latentia.settings import ByCount, Settings, both
from latentia.training.job import Summary

_LEAST_UPDATES = 400_000
_MOST_EPOCHS = 200
"""Little data gets more epochs: factors need many updates to grow from their start."""


@dataclass(frozen=True)
class Recipe:
    centred: bool = True
    """Whether the mean is part of the prediction."""
    once: bool = False
    """Whether `regularization` is charged once for each vector, not for each rating."""
    factors: int = 64
    epochs: int = 30
    rate: float = 0.03
    penalty: ByCount = ByCount(0.04, 4)
    vector_penalty: float = 0.6
    """Times the noise level of the ratings' matrix, for penalties that are charged once."""
    init_scale: float = 0.02
    bias_rate: float = 0.03
    bias_penalty: ByCount = ByCount(0, 3)
    implicit_rate: float = 0.006
    implicit_penalty: float = 0.005
    neighbors: int = 256
    neighbor_rates: tuple[float, float] = (0.005, 0.005)
    neighbor_penalties: tuple[float, float] = (0.002, 0.002)
    summed_rate: float = 0.5
    """For a row that moves by a summed gradient, times one over its number of ratings."""

    def unit(self, summary: Summary) -> float:
        return summary.spread if self.centred else summary.magnitude

    def charged_once(self, settings: Settings) -> tuple[bool, bool]:
        """For users and for items."""
        step = settings.get("step", "rating")
        return self.once or step != "rating", self.once or step == "batch"


def resolve(recipe: Recipe, given: Settings, summary: Summary, strength: float = 1) -> Settings:
    """Fill in what was left alone. `strength` multiplies the derived penalty of the factors."""
    step = given.get("step", "rating")
    if given.get("momentum") and step != "batch":
        raise DataError(f"momentum applies to step='batch' only, not to step={step!r}")
    if step == "batch":
        rate = recipe.summed_rate * (1 - (given["momentum"] or 0.8)) / 0.2
        rate = min(rate, recipe.summed_rate)
        recipe = replace(recipe, epochs=3 * recipe.epochs, rate=rate, bias_rate=rate)
    unit, count = recipe.unit(summary), summary.count
    # Noise alone gives the matrix singular values up to about this.
    noise = summary.spread * (sqrt(count / len(summary.users)) + sqrt(count / len(summary.items)))
    once = recipe.charged_once(given)
    penalties = tuple(
        strength * recipe.vector_penalty * noise if o else recipe.penalty * (strength * unit)
        for o in once
    )
    bias_penalties = tuple(recipe.bias_penalty.inverse if o else recipe.bias_penalty for o in once)
    derived = {
        "factors": recipe.factors,
        "epochs": max(recipe.epochs, min(_MOST_EPOCHS, ceil(_LEAST_UPDATES / count))),
        "learning_rate": recipe.rate / unit,
        "regularization": penalties,
        "bias_learning_rate": recipe.bias_rate,
        "bias_regularization": bias_penalties,
        "implicit_learning_rate": recipe.implicit_rate / unit,
        "implicit_regularization": recipe.implicit_penalty * unit,
        "neighbors": recipe.neighbors,
        "neighbor_learning_rate": (recipe.neighbor_rates[0] / unit**2, recipe.neighbor_rates[1]),
        "neighbor_regularization": (
            recipe.neighbor_penalties[0] * unit**2,
            recipe.neighbor_penalties[1],
        ),
        "decay": "linear" if given["learning_rate"] is None and step != "batch" else 1.0,
        "init": "normal" if recipe.centred else "mean",
        "init_scale": recipe.init_scale * sqrt(unit),
        "momentum": 0.8 if step == "batch" and given["learning_rate"] is None else 0.0,
    }
    if (rate := given["learning_rate"]) is not None:
        derived |= {f"{part}_learning_rate": rate for part in ("bias", "implicit", "neighbor")}
    if (penalty := given.get("regularization")) is not None:
        derived["bias_regularization"] = penalty
        # One penalty serves all `y`, and all `w` and `c`, which belong to items.
        if not isinstance(shared := both(penalty)[1], ByCount):
            derived |= {f"{part}_regularization": shared for part in ("implicit", "neighbor")}
    return {name: derived.get(name) if value is None else value for name, value in given.items()}
