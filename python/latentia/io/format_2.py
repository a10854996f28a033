"""The migration of a model file from format 2, whose types and keys were the names of classes."""

import re
from typing import Any

import numpy as np

from latentia.io.model_file import Description, Tensors

_TAGS = {"ConfidenceSolver": "confidence", "Tuning": "adjustments"}
"""The others are the old names in snake case."""
_KEYS = {
    "Choices": {"rows_of_trials": "rows_when_chosen", "tuning": "adjustments"},
    "Tuning": {"strength": "penalty_scale", "effort": "epoch_scale", "speed": "rate_scale"},
}
_IMPLIED: dict[str, Description] = {
    "Choices": {"is_finished": True},
    "ConfidenceSolver": {"popularity": 0.0},
    "Factors": {"support": 10.0, "shrinkage": 100.0},
    "FeatureColumn": {"id_name": ""},
    "FeatureMap": {"half_trust": 20.0, "thin_below": 40.0},
    "ItemWeights": {"recency": 0.0, "recency_scale": 3.0, "count_damping": 20.0},
    "Popularity": {"missed": 0, "half_life": 0.025, "damping": 3.0, "shrinkage": 100.0},
    "RidgePrior": {"least_penalty": 1e-5},
    "Weighting": {"most": 8.0, "dislike": 1.4},
}
"""What a file could leave out, and the constants that the releases which wrote it had in code."""
_IMPLIED["LogisticFactors"] = _IMPLIED["Factors"]
_IMPLIED["LogisticPrior"] = _IMPLIED["NonNegativePrior"] = _IMPLIED["RidgePrior"]


def migrate(old: Description, tensors: Tensors) -> Description:
    """The description in format 3. Both have their arrays in place of references to them."""
    curves = {k.removeprefix("history."): v for k, v in tensors.items() if k.startswith("history.")}
    return {
        "type": "fitted",
        "users": tensors["users.ids"],
        "items": tensors["items.ids"],
        "history": {"type": "history", **curves},
        "schemas": [None, None],
        **_migrated(old),
        "histories": _histories(_migrated(old["histories"]), old["scale"] is not None),
    }


def _histories(old: Description, are_ratings: bool) -> Description:
    """Each pair becomes one event. A value of NaN marked an interaction among ratings."""
    counts, times = [old.pop("user_counts"), old.pop("item_counts")], old.pop("times", None)
    new = {"counts": counts, "are_ratings": are_ratings, "are_dates": False, "kinds": []}
    if (rows := old.pop("by_user", None)) is not None:
        new["events"] = events = {"type": "entries", "rows": rows, "times": times}
        if are_ratings and (unrated := np.isnan(rows["values"])).any():
            rows["values"] = np.where(unrated, np.float32(1), rows["values"])
            events["kinds"], new["kinds"] = unrated.astype(np.uint32), [["", 1.0]]
    return new | {"features": [None, None]} | old


def _migrated(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_migrated, value))
    if not isinstance(value, dict):
        return value
    name = value.get("type", "")
    fields = {
        str(_KEYS.get(name, {}).get(key, key)): _migrated(each) for key, each in value.items()
    }
    if name == "Blend":
        return _terms(fields)
    fields.pop("population", None)  # It was always null.
    if name:
        fields["type"] = _TAGS.get(name, re.sub("(?<!^)(?=[A-Z])", "_", name).lower())
    return _IMPLIED.get(name, {}) | fields


def _terms(old: Description) -> Description:
    """The blend had a field for each of its parts."""
    content, mix = old.pop("content", None) or {"weight": 0.0, "damping": 0.0}, old.pop("mix")
    liking = {
        "scorer": old.pop("predictor"),
        "rating_std": old.pop("rating_std"),
        "odds_unit": 0.47,
    }
    terms = {
        "trend": {"scorer": old.pop("popularity")},
        "neighbor": {"scorer": old.pop("neighbors")},
        "content": {
            "scale": content["weight"],
            "damping": content["damping"],
            "twin_similarity": 1.5,
        },
        "popularity": {"least_weight": 1e-6, "least_count": 0.5},
        "factor": {"scorer": old.pop("factors"), "balance": old.pop("balance")},
        **({"liking": liking} if liking["scorer"] else {}),
        "novelty": {"damping": 3.0},
    }
    del mix["type"]
    listed = [{"type": f"{name}_term"} | fields for name, fields in terms.items()]
    return old | {"type": "blend", "terms": listed, "mix": mix}
