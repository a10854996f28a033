"""Accuracy on public rating sets, against fixed targets and peers' measured errors."""

import copy
import functools

import numpy as np
import pytest

import latentia as lt
from cases import ALL, each
from protocol import FILES, split

pytestmark = pytest.mark.usefixtures("data")

SETS = "ml-100k", "ml-1m", "jester", "filmtrust", "movietweetings", "flixster"
TARGETS = {
    lt.BiasedMF: (0.920, 0.843, 4.02, 0.780, 1.525),
    lt.SVDpp: (0.913, 0.840, 4.05, 0.780, 1.520),
    lt.BayesianMF: (0.883, 0.815, 3.98, 0.763, 1.505, 0.875),
    lt.PMF: (0.945, 0.870),
    lt.ItemKNN: (0.9359, 0.8534),
    lt.UserKNN: (0.9335,),
    lt.NeighborhoodModel: (0.930, 0.8534),
}


@functools.cache
def fitted(kind, name, **settings):
    return kind(**settings).fit(split(name)[0])


def error(kind, name, **settings):
    return lt.evaluate(fitted(kind, name, **settings), split(name)[1]).rmse


@each([kind for kind in TARGETS if kind is not lt.BayesianMF])
def test_defaults_meet_their_targets(kind):
    for name, target in zip(SETS, TARGETS[kind], strict=False):
        assert error(kind, name) <= target, name


@pytest.mark.slow
def test_bayesian_mf_meets_its_targets():
    test_defaults_meet_their_targets(lt.BayesianMF)


@pytest.mark.slow
@each(ALL)
def test_defaults_beat_the_mean(kind):
    # On jester, UserKNN takes a minute, and NMF refuses the negative ratings.
    for name in FILES.keys() - ({"jester"} if kind in (lt.UserKNN, lt.NMF) else set()):
        train, test = split(name)
        assert error(kind, name) < lt.rmse(test.values, np.full(len(test), train.values.mean()))


@pytest.mark.slow
@pytest.mark.parametrize("name", SETS[:2])
def test_the_order_of_the_models(name):
    assert error(lt.RegularizedMF, name) < error(lt.Baseline, name)
    assert error(lt.IntegratedModel, name) < error(lt.SVDpp, name)
    for step in "user", "batch":
        assert error(lt.BiasedMF, name, step=step) < TARGETS[lt.PMF][SETS.index(name)]


def test_surprises_settings_give_its_error():
    common = {"epochs": 20, "regularization": 0.02, "init_scale": 0.1}
    assert (
        error(lt.BiasedMF, "ml-100k", factors=100, learning_rate=0.005, **common) < 0.9513 + 0.005
    )
    assert error(lt.SVDpp, "ml-100k", factors=20, learning_rate=0.007, **common) < 0.9330 + 0.005


@each([lt.BasicMF, lt.RegularizedMF, lt.BiasedMF, lt.SVDpp])
def test_hogwild_is_as_accurate(kind):
    assert error(kind, "ml-1m", hogwild=True) == pytest.approx(error(kind, "ml-1m"), abs=0.003)


def test_one_wild_rating_does_little_harm():
    train, test = split("ml-100k")
    values = np.append(200, train.values[1:])
    model = lt.BiasedMF().fit(lt.Ratings(train.users, train.items, values))
    assert lt.evaluate(model, test).rmse < 0.94


def test_the_large_worked_example(data):
    ratings = lt.read_ratings(data / "ml-100k" / "movielens-943u1682m.txt")
    settings = {"learning_rate": 0.0002, "decay": 1, "init": "uniform", "init_scale": 1}
    result = lt.evaluate(lt.BasicMF(factors=5, epochs=2000, **settings).fit(ratings), ratings)
    assert (result.mae, result.rmse) == pytest.approx((0.63, 0.805), abs=0.01)


@pytest.mark.slow
@each([lt.BiasedMF, lt.SVDpp, lt.BayesianMF, lt.ItemKNN])
def test_new_users_are_served_as_well_as_by_a_refit(kind):
    train, test = split("ml-1m")
    new = np.random.default_rng(0).choice(np.unique(train.users), 500, replace=False)
    late, test = np.isin(train.users, new), test.take(np.flatnonzero(np.isin(test.users, new)))
    model = kind().fit(train.take(np.flatnonzero(~late))).update(train.take(np.flatnonzero(late)))
    assert lt.evaluate(model, test).rmse < lt.evaluate(fitted(kind, "ml-1m"), test).rmse + 0.01


@pytest.mark.slow
@pytest.mark.parametrize("name", ["filmtrust", "flixster"])
def test_four_times_the_sweeps_do_no_harm(name):
    sweeps = 4 * fitted(lt.BayesianMF, name).settings_["epochs"]
    assert error(lt.BayesianMF, name, epochs=sweeps) < error(lt.BayesianMF, name) + 0.001


@pytest.mark.slow
@pytest.mark.parametrize("name", SETS)
def test_intervals_are_calibrated(name):
    test = split(name)[1]
    predicted, deviations = fitted(lt.BayesianMF, name).predict(test, return_std=True)
    errors = np.abs(predicted - test.values)
    assert 0.88 < np.mean(errors < 1.645 * deviations) < 0.92
    tenths = np.array_split(errors[np.argsort(deviations)], 10)
    assert tenths[-1].mean() > 1.1 * tenths[0].mean()


@each([kind for kind in ALL if kind is not lt.UserKNN])
def test_lists_are_not_filled_with_barely_rated_films(kind):
    model = fitted(kind, "ml-latest-small")
    films, counts = np.unique(split("ml-latest-small")[0].items, return_counts=True)
    for found in model.recommend(model.user_ids_[:100]), model.similar_items(films[counts > 50]):
        assert np.isin(found.items, films[counts <= 2]).mean() < 0.05


@pytest.mark.parametrize("step", ["rating", "batch"])
def test_film_ratings_need_no_search(step, monkeypatch):
    monkeypatch.setattr(
        "latentia.training.sgd.tuning._Search.run", lambda _: pytest.fail("searched")
    )
    assert len(lt.BiasedMF(step=step).fit(split("ml-1m")[0]).history_) > 0


@pytest.mark.slow
@each([lt.BiasedMF, lt.SVDpp])
def test_late_items_are_learned_as_well_in_fifty_updates_as_in_one(kind):
    train, test = split("ml-1m")
    is_late, test = train.items % 10 == 0, test.take(np.flatnonzero(test.items % 10 == 0))
    at_once, late = kind().fit(train.take(np.flatnonzero(~is_late))), np.flatnonzero(is_late)
    gradual = copy.copy(at_once)
    at_once.update(train.take(late))
    for rows in np.array_split(late, 50):
        gradual.update(train.take(rows))
    errors = [lt.evaluate(model, test).rmse for model in (at_once, gradual)]
    assert errors[1] == pytest.approx(errors[0], abs=0.005)
