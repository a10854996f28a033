"""The migration of a model file from format 1, which had one fixed set of arrays and no scorers."""

from math import hypot
from typing import Any

import numpy as np

from latentia.data.levels import Levels, tally
from latentia.data.sparse import starts_of
from latentia.io.model_file import Description, Tensors
from latentia.kernels.arrays import UNKNOWN

_SIDES = "user", "item"
_LEVELS = "low", "high", "floor", "ceiling"


def _part(type_: str, **fields: Any) -> Description:
    return {"type": type_, **fields}


def _setting(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_setting, value))
    return _part("ByCount", **value) if isinstance(value, dict) else value


def _penalty(value: Any, side: int, once: bool) -> Description | None:
    """A number was charged for each rating, or `once` for the row."""
    value = value[side] if isinstance(value, list) else value
    if isinstance(value, int | float):
        value = {"constant": 0 if once else value, "inverse": value if once else 0}
    return value and _part("ByCount", **value)


def migrate(model: str, old: Description, tensors: Tensors) -> Description:
    """The description in format 2, with each array in place of a reference to it."""
    settings = old["settings"]
    unit = hypot(old["mean"] - old["offset"], old["spread"])

    def prior(side: int, is_baseline: bool) -> Description:
        if model == "BayesianMF":
            names = {"mean": "prior_mean", "root": "prior_root", "spectrum": "spectrum"}
            arrays = {field: tensors[f"{_SIDES[side]}_{name}"] for field, name in names.items()}
            return _part("LearnedPrior", noise_std=tensors["noise"].item(), **arrays)
        once = is_baseline or model == "PMF" or settings.get("step") in ("user", "batch")[side:]
        for_biases = settings.get("baseline_damping" if is_baseline else "bias_regularization")
        for_factors = settings.get("regularization", {"constant": 0, "inverse": 2 * old["spread"]})
        penalty, bias_penalty = (_penalty(each, side, once) for each in (for_factors, for_biases))
        return _part("RidgePrior", penalty=penalty, bias_penalty=bias_penalty, unit=unit)

    def factors(biases: str = "biases", is_baseline: bool = False) -> Description:
        sides = {}
        for side, name in enumerate(("users", "items")):
            vectors = tensors[f"{name}.factors"][:, : 0 if is_baseline else None]
            average = vectors.sum(0, np.float64) / max(len(vectors), 1)
            has_biases = model not in ("BasicMF", "RegularizedMF", "PMF")
            sides[name] = _part(
                "FactorRows",
                biases=tensors[f"{name}.{biases}"],
                factors=vectors,
                cold_start=(average * (not has_biases)).astype(np.float32),
                solver=prior(side, is_baseline),
                implicit=None if is_baseline else tensors.get(f"{name}.implicit"),
            )
        return _part("Factors", offset=old["offset"], mean=old["mean"], **sides)

    scorer = factors(is_baseline=model in ("Baseline", "UserKNN", "ItemKNN"))
    comparison = {name: settings.get(name) for name in ("similarity", "shrinkage")}
    if model in ("UserKNN", "ItemKNN"):
        votes = {name: settings[name] for name in ("neighbors", "damping")}
        side = int(model == "ItemKNN")
        scorer = _part("NearestNeighbors", baseline=scorer, side=side, **votes, **comparison)
    elif model in ("NeighborhoodModel", "IntegratedModel"):
        real = tensors["items.neighbors"] != UNKNOWN
        w, c = (half[real] for half in np.hsplit(tensors["items.weights"], 2))
        columns = tensors["items.neighbors"][real]
        weights = _part("Sparse", starts=starts_of(real.sum(1)), columns=columns, values=w)
        links = _part("NeighborWeights", weights=weights, offsets=c)
        baseline = factors("baselines", is_baseline=True)
        term = _part("LearnedNeighbors", baseline=baseline, links=links, **comparison)
        scorer = _part("Sum", factors=scorer, term=term)

    counts = {f"{side}_counts": tensors[f"{side}s.counts"] for side in _SIDES}
    histories = _part("Histories", **counts)
    if "ratings.items" in tensors:
        entries = {"columns": tensors["ratings.items"], "values": tensors["ratings.values"]}
        histories["by_user"] = _part("Sparse", starts=starts_of(counts["user_counts"]), **entries)
    (low, high), is_given = settings["scale"], old["given"]["scale"] is not None
    levels = None
    if "ratings.values" in tensors and not is_given:
        found = Levels.of(*tally(tensors["ratings.values"].astype(np.float64), low, high))
        levels = found and _part("Levels", **dict(zip(_LEVELS, found, strict=True)))
    return {
        **{key: {n: _setting(v) for n, v in old[key].items()} for key in ("given", "settings")},
        "histories": histories,
        "scorer": scorer,
        "scale": _part(
            "RatingScale", low=low, high=high, mean=old["mean"], is_given=is_given, levels=levels
        ),
    }
