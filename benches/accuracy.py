"""Errors on the real sets, with models on their defaults: python benches/accuracy.py [SECTION]"""

from functools import partial

import numpy as np

import latentia as lt
from latentia.models import MODELS
from protocol import FILES, split
from timing import header, race, row, run_sections


def errors():
    models = [kind() for kind in MODELS.values() if kind.ranks_by_rating]
    header("Test RMSE", "Model", *FILES, "Fit of ml-1m, s")
    for model in *models, lt.BiasedMF(step="user"), lt.BiasedMF(step="batch"):
        label, errors, seconds = f"`{model}`", [], {}
        for name in FILES:
            train, test = split(name)
            if isinstance(model, lt.NMF) and train.values.min() < 0:
                errors.append("")
                continue
            (seconds[name],), _ = race(partial(model.fit, train), rounds=1)
            errors.append(f"{lt.evaluate(model, test).rmse:.4f}")
        row(label, *errors, f"{seconds['ml-1m']:.2g}")


def newcomers():
    train, test = split("ml-1m")
    new = np.random.default_rng(0).choice(np.unique(train.users), 500, replace=False)
    late = np.isin(train.users, new)
    early, late = train.take(np.flatnonzero(~late)), train.take(np.flatnonzero(late))
    test = test.take(np.flatnonzero(np.isin(test.users, new)))
    header("Test RMSE of 500 users of ml-1m", "Model", "Refit", "recommend_for", "update")
    for kind in lt.BiasedMF, lt.SVDpp, lt.PMF, lt.RegularizedMF, lt.BayesianMF, lt.IntegratedModel:
        model, folded = kind().fit(early), np.full(len(test), early.values.mean())
        for user in np.unique(test.users):
            own, asked = late.users == user, np.flatnonzero(test.users == user)
            known = own & np.isin(late.items, model.item_ids_)
            taste = dict(zip(late.items[known], late.values[known], strict=True))
            found = model.recommend_for(taste, len(asked), candidates=test.items[asked])
            scores = dict(zip(found.items, found.scores, strict=True))
            folded[asked] = [scores.get(test.items[n], folded[n]) for n in asked]
        refit, updated = (
            lt.evaluate(m, test).rmse for m in (kind().fit(train), model.update(late))
        )
        row(kind.__name__, refit, lt.rmse(test.values, folded), updated)


def intervals():
    train, test = split("ml-1m")
    predicted, deviations = lt.BayesianMF().fit(train).predict(test, return_std=True)
    wrong = np.abs(predicted - test.values)
    tenths = [np.mean(part**2) ** 0.5 for part in np.array_split(wrong[deviations.argsort()], 10)]
    header("BayesianMF on ml-1m", "In the 90% interval", "RMSE, surest tenth", "Least sure tenth")
    row(np.mean(wrong < 1.645 * deviations), tenths[0], tenths[-1])


def sweeps():
    header("Test RMSE of BayesianMF", "Set", "Sweeps", "By default", "With four times as many")
    for name in [*FILES, "flixster"]:
        train, test = split(name)
        count = (usual := lt.BayesianMF().fit(train)).settings_["epochs"]
        longer = lt.BayesianMF(epochs=4 * count).fit(train)
        row(name, count, *(f"{lt.evaluate(each, test).rmse:.4f}" for each in (usual, longer)))


def lists():
    train, test = split("ml-1m")
    measures = "precision", "recall", "ndcg", "coverage"
    header("Top 10 on ml-1m; four stars and more are relevant", "Lists by", *measures)
    for model in lt.BiasedMF(), lt.BayesianMF(), lt.ItemKNN():
        result = lt.evaluate_ranking(model.fit(train), test, threshold=4)
        row(model, *(f"{getattr(result, name):.3f}" for name in measures))
    row("Popularity", *(f"{getattr(result.popular, name):.3f}" for name in measures))


if __name__ == "__main__":
    run_sections([errors, newcomers, intervals, sweeps, lists])
