"""Small inputs whose right results are known, and the models to try them on."""

import copy
import functools

import numpy as np
import pytest

import latentia as lt
from latentia.models import MODELS

T = [(1, 10, 5), (1, 11, 4), (1, 12, 1), (2, 10, 4), (2, 11, 5), (2, 13, 2)]
T += [(3, 10, 1), (3, 12, 5), (3, 13, 4)]
T_PAIRS = np.repeat([1, 2, 3], 4), np.tile([10, 11, 12, 13], 3)

EVERY = list(MODELS.values())
LIST_MODELS = [kind for kind in EVERY if not kind.ranks_by_rating]
ALL = [kind for kind in EVERY if kind.ranks_by_rating]
"""The rating models."""
WITH_FACTORS = [kind for kind in ALL if "factors" in kind().get_params()]
BY_DESCENT = [kind for kind in ALL if "learning_rate" in kind().get_params()]
WITH_ARRAYS = [kind for kind in ALL if hasattr(kind, "user_factors_")]
"""Those whose predictions are made of the public arrays alone, without the histories."""
WITH_MEAN = [kind for kind in ALL if kind not in (lt.BasicMF, lt.RegularizedMF, lt.NMF)]
WITH_FEATURES = [kind for kind in EVERY if kind.takes_features]
WITH_STEPS = [lt.BasicMF, lt.RegularizedMF, lt.BiasedMF]


def each(kinds):
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.__name__)


def ratings(triples):
    return lt.Ratings(*zip(*triples, strict=True))


def rows(data):
    """The inverse of `ratings`, also for interactions."""
    return list(zip(data.users.tolist(), data.items.tolist(), data.values.tolist(), strict=True))


def quick(kind, **settings):
    """With few epochs and factors, for tests that do not look at accuracy."""
    few = {"epochs": settings.pop("epochs", 8), "factors": 5}
    return kind(**{name: few[name] for name in few if name in kind().get_params()} | settings)


def two_camps():
    """Ten users and ten items in two opposed camps: the shown ratings, and the hidden fifth."""
    shown, hidden = [], []
    for user in range(10):
        for item in range(10):
            rating = 5 if (user < 5) == (item < 5) else 1
            (shown if (user - item) % 5 else hidden).append((user, item, rating))
    return ratings(shown), ratings(hidden)


def medium():
    return lt.train_test_split(lt.datasets.synthetic(300, 200, 9000), 1000)


@functools.cache
def _fitted_on_medium(kind):
    return kind().fit(medium()[0])


def on_defaults(kind):
    """Fitted on the training rows of `medium`. The tests share the fit, and each has a copy."""
    return copy.copy(_fitted_on_medium(kind))


def numbered():
    """The training rows of `medium`, with ids that have no gaps."""
    train = medium()[0]
    return lt.Ratings(train.user_side.codes, train.item_side.codes, train.values)


def held_out_rmse(model, train, test):
    return lt.evaluate(model.fit(train), test).rmse


def raw(model, test):
    return model.predict(test.users, test.items, clip=False)
