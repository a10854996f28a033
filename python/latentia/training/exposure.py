"""Gives new items a fair place in lists of choices, whose scores grow with an item's history.

Copies of known items are added as if they were new. Their scores are then scaled, so that they
take a set part of the places that the same number of known items has.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from latentia.data.histories import ITEMS
from latentia.data.sparse import Sparse
from latentia.kernels import Lists
from latentia.kernels.arrays import Doubles
from latentia.scoring.factors import Factors
from latentia.scoring.lists import PerList, Request
from latentia.scoring.scorer import Scorer

_FAIR_SHARE = 0.2
"""New items get this fraction of the list places of as many known items, being less certain."""
_USERS, _COPIES, LENGTH = 200, 20_000, 10
_MOST_SCALE = 4
"""The most that mapped factors are scaled by, since they also enter the users' equations."""


class ExposureTrial:
    """For a scorer that has a feature map for its items, and histories with their features."""

    def __init__(self, scorer: Scorer, threads: int) -> None:
        histories, random = scorer.histories, np.random.default_rng(0)
        features, size = cast(Sparse, histories.features[ITEMS]), histories.size(ITEMS)
        users, originals = (
            random.permutation(np.flatnonzero(counts))[:most].astype(np.uint32)
            for counts, most in ((histories.user_counts, _USERS), (features.counts(), _COPIES))
        )
        copies = np.arange(size, size + len(originals), dtype=np.uint32)
        with_copies = histories.with_features(ITEMS, copies, features.take(originals))
        self.copied = scorer.with_described(with_copies, ITEMS, copies, threads)
        self.threads, rows = threads, np.arange(len(users), dtype=np.uint32)
        known = scorer.rank(Request(users, min(LENGTH, size), histories), threads)[1]
        self.last_places = np.fmax(np.fmin.reduce(known, 1), 1e-12)[:, None]
        """For each user, the score that it takes to be listed."""
        self.places = int(_FAIR_SHARE * known.size * len(copies) / size)
        own = histories.of_users(users).rows.selected(rows, originals)[0]
        seen = PerList(own._replace(columns=copies[own.columns]), rows)
        self.request = Request(
            users, min(1 + self.places, len(copies)), None, copies, excluded=seen
        )

    def best(self, scorer: Scorer) -> Lists:
        """For each user, enough of the best copies to fill all the places."""
        return scorer.rank(self.request, self.threads)

    def enough(self, needed: Doubles) -> float:
        """The factor that fills the places, given the one that each copy needs for each user."""
        return float(np.clip(np.sort(needed, None)[min(self.places, needed.size - 1)], 1e-3, 1e3))


def with_scaled_feature_map(model: Factors, trial: ExposureTrial) -> Factors:
    """Fair exposure in a model that has only factors."""
    needed = trial.last_places / np.fmax(trial.best(trial.copied)[1], 1e-30)
    scale, mapped = np.float32(min(trial.enough(needed), _MOST_SCALE)), model.items.feature_map
    assert mapped is not None
    mapped = replace(mapped, weights=scale * mapped.weights, intercept=scale * mapped.intercept)
    return model.with_side(ITEMS, replace(model.items, feature_map=mapped))
