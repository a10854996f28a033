from dataclasses import replace
from math import log2

import matplotlib
import numpy as np
import pytest

import latentia as lt
from cases import ALL, T, each, medium, quick, ratings
from latentia.evaluation.splits import k_folds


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
    with pytest.warns(lt.DataWarning, match="67% of the test rows"):
        result = lt.evaluate(model, ratings([(9, 10, 4), (1, 99, 2), (1, 13, 2)]))
    assert result.known_rmse == pytest.approx(abs(2 - model.predict(1, 13)))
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


def test_a_split_of_single_rows_by_user_names_its_cause():
    with pytest.raises(lt.DataError, match="no user has a row to spare"):
        lt.train_test_split(ratings([(user, 1, 3) for user in range(9)]), by="per_user")


@pytest.mark.parametrize("unit", ["i8", "M8[D]"])
@pytest.mark.parametrize(("asked", "given"), [(2, 2), (3, 2), (5, 6), (7, 6), (9, 6)])
def test_a_split_by_time_cuts_between_times(asked, given, unit):
    times = np.array([2, 1, 3, 1, 2, 2, 1, 3, 1, 2]).astype(unit)
    data = lt.Ratings(range(10), range(10), np.arange(10), times)
    train, test = lt.train_test_split(data, asked, by="time")
    assert (len(train), len(test)) == (10 - given, given)
    assert train.times.max() < test.times.min()


def test_a_split_by_time_says_when_ties_decide():
    with pytest.warns(lt.DataWarning, match="has 8 rows, not 2"):
        lt.train_test_split(lt.Interactions(range(9), range(9), times=[0] + [1] * 8), 2, "time")
    with pytest.raises(lt.DataError, match="same time"):
        lt.train_test_split(lt.Interactions(range(9), range(9), times=[1] * 9), 2, "time")


def test_a_split_by_time_cuts_interactions_before_they_are_merged():
    data = lt.Interactions([1] * 5, list("aabaa"), [1, 2, 4, 8, 16], times=[1, 2, 3, 4, 5])
    train, test = lt.train_test_split(data, 2, by="time")
    assert (pairs(train), train.weights.tolist()) == ([(1, "a"), (1, "b")], [3, 4])
    assert (pairs(test), test.weights.tolist(), test.times.tolist()) == ([(1, "a")], [24], [5])
    assert [part.weights.tolist() for part in lt.train_test_split(train, 2, "time")] == [
        [1],
        [2, 4],
    ]


def test_only_interactions_with_an_order_are_split_by_time_by_default():
    def held(data, **options):
        return lt.train_test_split(data, 4, **options)[1].items.tolist()

    ids = range(20)
    at_random = held(lt.Interactions(ids, ids))
    assert held(log := lt.Interactions(ids, ids, times=ids)) == [16, 17, 18, 19] != at_random
    assert held(lt.Interactions(ids, ids, times=[*range(19), None])) == [15, 16, 17, 18]
    assert held(log, seed=0) == held(log, by="rating") == at_random
    assert held(lt.Interactions(ids, ids, times=[7] * 20)) == at_random
    assert held(lt.Ratings(ids, ids, ids, ids)) == at_random
    dated = lt.Ratings([1, 1], [1, 2], [4, 5], ["2024-01-01", "2024-02-01"])
    assert lt.train_test_split(dated, "2024-01-15")[1].items.tolist() == [2]


def test_splits_and_folds_give_interactions_back_with_each_pair_on_one_side():
    users, items = np.random.default_rng(0).integers(12, size=(2, 300))
    data = lt.Interactions(users, items)
    splits = [lt.train_test_split(data, by=by) for by in ("rating", "per_user")]
    splits += [lt.train_test_split({"user": users, "item": items}), *k_folds(data, 3, 0)]
    for train, test in splits:
        assert type(train) is type(test) is lt.Interactions
        assert sorted(pairs(train) + pairs(test)) == sorted(pairs(data))
        assert train.weights.sum() + test.weights.sum() == 300


def test_names_that_collide_are_refused():
    with pytest.raises(lt.DataError, match="two named '1'"):
        lt.compare({1: lt.Baseline(), "1": lt.BiasedMF()}, ratings(T))


@pytest.mark.parametrize("form", ["to_arrow", "to_pandas", "to_polars"])
def test_results_become_frames(form):
    def column(result, name):
        return np.asarray(getattr(result, form)()[name]).tolist()

    train, test = medium()
    model = quick(lt.BiasedMF, epochs=3).fit(train, validation=test)
    assert column(model.history_, "epoch") == [1, 2, 3]
    assert column(model.history_, "validation_rmse") == model.history_.validation_rmse
    assert column(lt.History(), "loss") == []
    errors, lists = lt.evaluate(model, test), lt.evaluate_ranking(model, test)
    assert column(errors, "rmse") == [errors.rmse]
    assert column(lists, "lists") == ["model", "popular"]
    assert column(lists, "ndcg") == [lists.ndcg, lists.popular.ndcg]
    assert np.isnan(column(replace(errors, trained_on=None), "trained_on")).all()
    folds = lt.cross_validate(lt.Baseline(), train, 2)
    assert column(folds, "mae") == [fold.mae for fold in folds.folds]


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


def test_a_share_that_rounds_to_no_row_tests_on_one():
    parts = lt.train_test_split(lt.Ratings([1, 2], [1, 1], [4, 5]), 0.2)
    assert list(map(len, parts)) == [1, 1]
