"""NMF, the logistic loss, and interactions beside ratings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia as lt
import protocol
import replay
from cases import T, each, medium, numbered, quick, ratings

pytestmark = pytest.mark.filterwarnings("ignore::latentia.DataWarning")
LITERAL = {"factors": 6, "epochs": 20, "learning_rate": 0.05, "regularization": 0.1}
HISTORIES = st.dictionaries(st.integers(0, 189), st.integers(0, 5), min_size=1, max_size=40)


def binary(part):
    return lt.Ratings(part.users, part.items, part.values >= 4)


@settings(max_examples=20)
@given(HISTORIES, st.sampled_from(replay.LEVELS))
def test_nmf_folds_in_at_the_constrained_optimum(history, level):
    model = lt.NMF(**LITERAL, scale=(0, 5)).fit(numbered())
    items, centre = model.item_factors_[list(history)], model.user_factors_.mean(0)
    with replay.simd_level(level):
        found = model.recommend_for(history, 200, clip=False)
    row = np.linalg.lstsq(model.item_factors_[found.items].astype(float), found.scores)[0]
    errors = np.array(list(history.values())) - items @ row
    descent = errors @ items - (0.1 * len(history) + 1) * (row - centre)
    assert row.min() > -1e-3
    assert descent.max() < 0.02 and np.abs(descent[row > 1e-3]).max(initial=0) < 0.02


@settings(max_examples=20)
@given(HISTORIES)
def test_the_logistic_loss_folds_in_where_its_gradient_vanishes(history):
    model = lt.BiasedMF(**LITERAL, loss="logistic").fit(binary(numbered()))
    history = {item: value % 2 for item, value in history.items()}
    design = np.column_stack((np.ones(len(model.item_ids_)), model.item_factors_))
    found, rest = model.recommend_for(history, 200), model.offset_ + model.item_biases_
    sums = np.log(found.scores / (1 - found.scores)) - rest[found.items]
    row, rated = np.linalg.lstsq(design[found.items], sums)[0], list(history)
    errors = np.array(list(history.values())) - 1 / (1 + np.exp(-design[rated] @ row - rest[rated]))
    assert errors @ design[rated] == pytest.approx((0.1 * len(rated) + 1) * row, abs=5e-3)
    assert model.explain(history, found.items[0]).prediction == pytest.approx(found.scores[0], 1e-4)


def test_nmf_stays_non_negative_and_refuses_what_it_cannot_predict():
    train, test = medium()
    model = lt.NMF().fit(train).update(test).update(ratings([(1, "new", 1), ("new", 1, 1)]))
    for each_model in model, lt.NMF().fit(model.data_, start=model):
        assert min(each_model.user_factors_.min(), each_model.item_factors_.min()) == 0
    with pytest.raises(lt.DataError, match="below zero"):
        lt.NMF().fit(ratings([*T, (1, 13, -1)]))
    with pytest.raises(lt.DataError, match="below zero"):
        lt.NMF().fit(ratings(T)).update(ratings([(1, 13, -1)]))


def test_chances_are_served_alike_by_every_call(tmp_path):
    train, test = map(binary, medium())
    lt.BiasedMF(loss="logistic").fit(train).update(test).save(tmp_path / "model")
    model = lt.load(tmp_path / "model")
    for found in model.recommend(range(9)), model.recommend(1, candidates={1: range(50)}):
        assert found.scores == pytest.approx(model.predict(found.users, found.items), abs=1e-6)
    assert 0 < model.predict(train).min() < model.predict(train).max() < 1
    assert model.predict("who", "what") == pytest.approx(train.values.mean())


@pytest.mark.parametrize("values", [[1, 2, 5], [0, 0.5, 1], [-1, 1, 1], [1, 1, 1]])
def test_the_logistic_loss_takes_only_zeros_and_ones(values):
    with pytest.raises(lt.DataError, match="each 0 or 1"):
        lt.BiasedMF(loss="logistic").fit(lt.Ratings([1, 2, 3], [1, 1, 1], values))
    with pytest.raises(lt.DataError, match="each 0 or 1"):
        lt.BiasedMF(loss="logistic").fit(binary(ratings(T))).update(ratings([(1, 13, 0.5)]))


@each([lt.SVDpp, lt.Recommender])
def test_interactions_are_part_of_a_history_and_never_a_rating(kind, tmp_path):
    viewed = pd.DataFrame({"user": [1, 1, 4, 2], "item": [10, 13, 10, 14]})
    quick(kind).fit(ratings(T), interactions=viewed).save(tmp_path / "model")
    model = lt.load(tmp_path / "model")
    assert model.data_.to_pandas().values.tolist() == list(map(list, T))
    assert sorted(model.interactions_.to_pandas().values[:, :2].tolist()) == sorted(
        viewed.values.tolist()
    )
    assert model.recommend(1).items.tolist() == [14]
    assert lt.evaluate(model, ratings([(1, 13, 3)])).trained_on == 0
    model.update(ratings([(1, 13, 2)])).update(lt.Interactions([1, 3, 5], [11, 11, 11]))
    assert model.data_.values[:4].tolist() == [5, 4, 1, 2] and len(model.interactions_) == 7
    assert np.isfinite(model.recommend([1, 2, 3, 4, 5], include_seen=True).scores).sum() == 25
    assert np.isfinite(model.explain(3, 14).contributions).all()
    again = quick(kind).fit(model.data_, interactions=model.interactions_, start=model)
    assert len(again.interactions_) == 7


def test_other_models_name_those_that_take_interactions():
    with pytest.raises(lt.DataError, match="SVDpp and Recommender"):
        lt.BiasedMF().fit(ratings(T), interactions=lt.Interactions([1], [13]))


@pytest.mark.parametrize(("name", "target"), [("ml-100k", 0.927), ("ml-1m", 0.848)])
def test_nmf_meets_its_targets(data, name, target):
    train, test = protocol.split(name)
    assert lt.evaluate(lt.NMF().fit(train), test).rmse <= target


def test_the_logistic_loss_meets_its_target_and_is_calibrated(data):
    train, test = map(binary, protocol.split("ml-1m"))
    chances = lt.BiasedMF(loss="logistic").fit(train).predict(test)
    assert -np.log(np.where(test.values, chances, 1 - chances)).mean() <= 0.507
    for tenth in np.array_split(np.argsort(chances), 10):
        assert abs(chances[tenth].mean() - test.values[tenth].mean()) < 0.02


@pytest.mark.slow
def test_ratings_that_come_only_as_interactions_still_help(data):
    train, test = protocol.split("ml-1m")
    rated, rest = lt.train_test_split(train, 0.5)
    options = {}, {"interactions": lt.Interactions(rest.users, rest.items)}
    without, with_them = (lt.evaluate(lt.SVDpp().fit(rated, **o), test).rmse for o in options)
    assert with_them < without
    models = (lt.Recommender().fit(rated, **o) for o in options)
    without, with_them = (lt.evaluate_ranking(m, test, exclude=rest).ndcg for m in models)
    assert with_them > without
