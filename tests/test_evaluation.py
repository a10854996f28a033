from math import log2

import matplotlib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

import latentia as lt
from cases import ALL, T, each, medium, quick, ratings


def pairs(part):
    return list(zip(part.users.tolist(), part.items.tolist(), strict=True))


def test_metrics_by_hand():
    actual, predicted = [1, 2, 3, 4], np.array([2, 2, 1, 4], ">f4")
    assert (lt.mse(actual, predicted), lt.mae(actual, predicted)) == (1.25, 0.75)
    assert lt.rmse(actual, predicted) == 1.25**0.5
    for bad in [1, 2, 3], [1, 2, 3, np.nan], list("abcd"), np.ma.masked_equal(actual, 2):
        with pytest.raises(lt.DataError):
            lt.rmse(actual, bad)


@each(ALL)
def test_unknown_rows_are_scored_and_counted(kind):
    model = quick(kind).fit(ratings(T))
    result = lt.evaluate(model, ratings([(9, 10, 4), (1, 99, 2), (1, 13, 2)]))
    assert (result.count, result.unknown_users, result.unknown_items) == (3, 1, 1)
    assert result.rmse == pytest.approx(lt.rmse([4, 2, 2], model.predict([9, 1, 1], [10, 99, 13])))
    with pytest.raises(lt.DataError, match="swapped"):
        lt.evaluate(model, ratings([(i, u, r) for u, i, r in T]))


@pytest.mark.parametrize("by", ["rating", "per_user", "time"])
def test_a_split_loses_and_repeats_nothing(by):
    data, _ = medium()
    data = lt.Ratings(data.users, data.items, data.values, np.arange(len(data))[::-1])
    train, test = lt.train_test_split(data, 0.25, by=by)
    assert sorted(pairs(train) + pairs(test)) == sorted(pairs(data))
    assert len(test) == pytest.approx(2000, abs=20)
    assert pairs(lt.train_test_split(data, 0.25, by=by)[1]) == pairs(test)
    if by == "time":
        assert train.times.max() < test.times.min()
    else:
        assert pairs(lt.train_test_split(data, 0.25, by=by, seed=1)[1]) != pairs(test)


def test_a_split_by_user_leaves_each_something():
    train, test = lt.train_test_split(ratings([*T, (4, 10, 3)]), 5, by="per_user")
    assert (train.users.tolist(), test.users.tolist()) == ([1, 2, 3, 4], [1, 1, 2, 2, 3, 3])


@pytest.mark.parametrize("options", [{"test_size": 1.0}, {"test_size": 0}, {"by": "time"}])
def test_an_impossible_split_is_refused(options):
    with pytest.raises(lt.DataError):
        lt.train_test_split(ratings(T), **options)


def test_models_are_compared_on_the_same_folds():
    data, model = lt.datasets.synthetic(200, 100, 10_000), lt.BiasedMF()
    table = lt.compare([lt.Baseline(), model, lt.Baseline()], data, folds=3)
    alone = lt.cross_validate(model, data, folds=3)
    assert list(table) == ["BiasedMF", "Baseline", "Baseline #3"]
    assert table["BiasedMF"].folds == alone.folds
    assert sum(fold.count for fold in alone.folds) == len(data)
    assert alone.rmse == pytest.approx(np.mean([fold.rmse for fold in alone.folds]))
    assert f"{alone.rmse:.4f}" in str(table)
    assert not hasattr(model, "history_")


def test_ranking_by_hand():
    # Item n is the n-th best, and the worst are the most rated.
    rows = [(f"{n}.{k}", n, 5 - n / 5) for n in range(20) for k in range(20 + n)]
    model = lt.Baseline().fit(ratings([*rows, ("a", "seen", 3), ("b", "seen", 3)]))
    last = lt.evaluate_ranking(model, ratings([("a", 19, 5)]), n=5)
    assert (last.precision, last.recall, last.ndcg) == (0, 0, 0)
    assert (last.popular.precision, last.popular.ndcg) == (0.2, 1)
    test = ratings([("a", 1, 5), ("a", 19, 4), ("a", 0, 2), ("a", "unknown", 4), ("b", 0, 1)])
    result = lt.evaluate_ranking(model, test, n=2, threshold=4)
    assert (result.precision, result.recall, result.users) == (1 / 2, 1 / 3, 1)
    assert result.ndcg == pytest.approx((1 / log2(3)) / (1 + 1 / log2(3)))
    assert result.coverage == 2 / 21
    with pytest.raises(lt.DataError, match="threshold"):
        lt.evaluate_ranking(model, test, threshold=6)


def sorted_by_user():
    data, _ = medium()
    data = data.take(np.argsort(data.users))
    return np.column_stack((data.users, data.items)), data.values


@each(ALL)
def test_scikit_learn_scores_as_we_do(kind):
    X, y = sorted_by_user()
    model, folds = quick(kind, seed=2), KFold(2, shuffle=True, random_state=0)
    assert clone(model).get_params() == model.get_params()
    train, test = next(folds.split(X))
    expected = -lt.rmse(y[test], clone(model).fit(X[train], y[train]).predict(X[test]))
    assert cross_val_score(model, X, y, cv=folds)[0] == pytest.approx(expected)


def test_a_grid_search():
    grid, shuffled = {"learning_rate": [0, 0.01]}, KFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(quick(lt.BiasedMF), grid, cv=shuffled, n_jobs=2).fit(*sorted_by_user())
    assert search.best_estimator_.settings_["learning_rate"] == 0.01
    with pytest.raises(lt.DataError, match="shuffle"):
        GridSearchCV(quick(lt.BiasedMF), grid, error_score="raise").fit(*sorted_by_user())


def test_the_plot_shows_the_history():
    matplotlib.use("agg")
    train, test = medium()
    history = quick(lt.BiasedMF).fit(train, validation=test).history_
    curves = [list(line.get_ydata()) for axes in history.plot().axes for line in axes.lines]
    assert curves == [history.loss, history.train_rmse, history.validation_rmse]


@pytest.mark.parametrize("shape", [(50, 40, 300), (10, 10, 100), (3000, 50, 29_000)])
def test_generated_ratings(shape):
    data = lt.datasets.synthetic(*shape, seed=1)
    assert len(set(pairs(data))) == shape[2]
    assert set(data.values) <= {1, 2, 3, 4, 5}
    assert pairs(data) == pairs(lt.datasets.synthetic(*shape, seed=1))
    assert pairs(data) != pairs(lt.datasets.synthetic(*shape, seed=2))
