"""Test rows that were trained on, that have unknown ids, or whose columns are swapped."""

import numpy as np
import pytest

import latentia as lt
from cases import ALL, LIST_MODELS, T, each, medium, quick, ratings

pytestmark = pytest.mark.filterwarnings("error::latentia.DataWarning")


def joined(*parts):
    columns = zip(*((part.users, part.items, part.values) for part in parts), strict=True)
    return lt.Ratings(*map(np.concatenate, columns))


def cut(data, in_test):
    return data.take(np.flatnonzero(~in_test)), data.take(np.flatnonzero(in_test))


@each(ALL)
def test_rows_that_were_trained_on_are_counted_with_one_warning(kind):
    train, test = medium()
    mixed = joined(test, train.take(np.arange(300)))
    with pytest.warns(lt.DataWarning, match="300 of these 1,300 .* training error") as caught:
        model = quick(kind).fit(train, validation=mixed)
        assert lt.evaluate(model, mixed).trained_on == 300
        model.score(mixed)
    assert len(caught) == 3
    honest = lt.evaluate(model, test)
    assert (honest.trained_on, honest.known_rmse) == (0, honest.rmse)
    with pytest.warns(lt.DataWarning, match="training error"):
        assert lt.evaluate(model.update(test.take(np.arange(7))), test).trained_on == 7


def test_without_histories_it_is_not_known_what_was_trained_on(tmp_path):
    lt.Baseline().fit(ratings(T)).save(tmp_path / "model", with_ratings=False)
    assert lt.evaluate(lt.load(tmp_path / "model"), ratings(T)).trained_on is None


@each(ALL)
def test_a_split_by_time_with_mostly_new_users_is_scored(kind):
    data, _ = medium()
    joining = data.users + np.random.default_rng(0).uniform(0, 15, len(data))
    data = lt.Ratings(data.users, data.items, data.values, joining)
    train, test = lt.train_test_split(data, 0.25, by="time")
    model, known = quick(kind).fit(train), np.isin(test.users, train.users)
    assert 0 < known.mean() < 0.15
    with pytest.warns(lt.DataWarning, match=f"{1 - known.mean():.0%} of the test rows"):
        result = lt.evaluate(model, test)
    predicted = model.predict(test.users, test.items)
    assert result.rmse == pytest.approx(lt.rmse(test.values, predicted))
    assert result.known_rmse == pytest.approx(lt.rmse(test.values[known], predicted[known]))


@pytest.mark.parametrize("shape", [(300, 200), (200, 300), (200, 200), (40, 900), (900, 40)])
@pytest.mark.parametrize("side", ["users", "items"])
def test_new_ids_that_also_number_the_other_side_are_no_swap(shape, side):
    data = lt.datasets.synthetic(*shape, 6000)
    ids = getattr(data, side)
    for in_test in ids % 5 == 0, ids < 25, ids == ids[0]:
        train, test = cut(data, in_test)
        with pytest.warns(lt.DataWarning, match="100% of the test rows"):
            assert lt.evaluate(lt.Baseline().fit(train), test).known_rmse is None


@pytest.mark.parametrize("shape", [(300, 200), (200, 300), (40, 900)])
@pytest.mark.parametrize("prefix", ["", "u"])
def test_swapped_columns_are_refused_everywhere(shape, prefix):
    data = lt.datasets.synthetic(*shape, 9000)
    data = lt.Ratings([f"{prefix}{user}" for user in data.users], data.items, data.values)
    train, test = lt.train_test_split(data)
    model, swapped = lt.Baseline().fit(train), lt.Ratings(test.items, test.users, test.values)
    for call in lt.evaluate, lt.evaluate_ranking, lt.Baseline.score:
        with pytest.raises(lt.DataError, match="swapped"):
            call(model, swapped)
    with pytest.raises(lt.DataError, match="swapped"):
        model.fit(train, validation=swapped)


def test_very_sparse_ratings_are_scored_on_shuffled_folds():
    users, items = np.random.default_rng(0).integers(10_000, size=(2, 1000))
    data = lt.Ratings(users, items, users % 5)
    with pytest.warns(lt.DataWarning, match="of 1,000") as caught:
        table = lt.compare([lt.Baseline(), quick(lt.BiasedMF)], data, folds=3)
    assert len(caught) == 1
    assert sum(fold.unknown_users for fold in table["Baseline"].folds) > 850
    train, test = lt.train_test_split(data)
    model = lt.Baseline().fit(train)
    with pytest.warns(lt.DataWarning, match="of the test rows"):
        assert model.score(test) == -lt.evaluate(model, test).rmse


@each([kind for kind in LIST_MODELS if issubclass(kind, lt.ListModel)])
def test_a_list_model_has_no_error_of_ratings(kind):
    model = quick(kind).fit(ratings(T))
    for call in lt.evaluate, lt.cross_validate, lt.compare:
        for data in ratings(T), lt.Interactions([1, 2], [10, 11]):
            with pytest.raises(lt.DataError, match=r"predicts no ratings.*BiasedMF"):
                call(model, data)
