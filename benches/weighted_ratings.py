"""What weights gain and cost: python benches/weighted_ratings.py [accuracy] [speed]"""

from functools import partial

import numpy as np

import latentia as lt
from protocol import split
from timing import header, race, row, run_sections

MODELS = lt.BasicMF, lt.RegularizedMF, lt.BiasedMF, lt.PMF, lt.NMF, lt.SVDpp, lt.BayesianMF
SHAPES = (
    # Users, items, ratings of a user, rank, the lesser noise, the size of the biases, seed
    (500, 300, 60, 5, 0.2, 0.3, 1),
    (500, 200, 20, 3, 0.15, 0, 0),
    (150, 100, 20, 3, 0.15, 0, 0),
    (400, 300, 20, 5, 0.1, 0.3, 0),
)


def ratio(kind, users, items, length, rank, noise, bias, seed):
    random = np.random.default_rng(seed)
    truth = 0.7 / rank**0.5 * random.normal(size=(users, rank)) @ random.normal(size=(rank, items))
    truth = truth + 3.5 + bias * (random.normal(size=(users, 1)) + random.normal(size=items))
    shown = random.random(truth.shape) < length / items
    noise = np.where(random.random(shown.sum()) < 0.5, noise, 10 * noise)
    values = truth[shown] + noise * random.normal(size=len(noise))
    if kind is lt.NMF:  # It takes no rating below zero.
        truth, values = truth + 5, np.maximum(values + 5, 0)
    rows, hidden = lt.Ratings(*np.nonzero(shown), values), np.nonzero(~shown)
    plain, weighted = (
        lt.rmse(truth[hidden], kind(threads=1).fit(rows, sample_weight=weights).predict(*hidden))
        for weights in (None, noise**-2)
    )
    return weighted / plain


def accuracy():
    """Half of the ratings have ten times the noise, and the weights say which."""
    header("Error against the truth, weighted over plain", "Shape", *(m.__name__ for m in MODELS))
    for shape in SHAPES:
        row(shape[:4], *(ratio(kind, *shape) for kind in MODELS))


def speed():
    """Settings are given, so that both fits run the same epochs and no trials."""
    header("Fits on ml-1m, one thread", "Model", "Plain, s", "Weighted, s", "Ratio")
    train = split("ml-1m")[0]
    weighted = train.with_weights(np.random.default_rng(0).lognormal(size=len(train)))
    given = {"epochs": 20, "regularization": 0.05}
    for label, model in {
        "Baseline": lt.Baseline(),
        "BiasedMF": lt.BiasedMF(**given),
        "BiasedMF, step='user'": lt.BiasedMF(step="user", **given),
        "BiasedMF, step='batch'": lt.BiasedMF(step="batch", **given),
        "NMF": lt.NMF(**given),
        "SVDpp": lt.SVDpp(**given),
        "BayesianMF": lt.BayesianMF(epochs=10),
    }.items():
        fit = model.set_params(threads=1).fit
        seconds, _ = race(partial(fit, train), partial(fit, weighted))
        row(label, *seconds, seconds[1] / seconds[0])


if __name__ == "__main__":
    run_sections([accuracy, speed])
