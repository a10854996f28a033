"""New items and users from their features, in every model that takes them."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import features as protocol
import latentia as lt
from cases import EVERY, WITH_FEATURES, T, each, quick, ratings
from protocol import split
from reference import features as reference

pytestmark = pytest.mark.filterwarnings("ignore::latentia.DataWarning")
ITEMS = pd.DataFrame({"item": range(96), "genre": ["jazz", "folk", "rock"] * 32})
USERS = pd.DataFrame({"user": range(153), "town": ["north", "south", "west"] * 51})


@cache
def camps():
    """Users choose and like the items of their own camp of three. Items from 90 on are new."""
    draws = np.random.default_rng(0).random((150, 90))
    own = np.arange(150)[:, None] % 3 == np.arange(90) % 3
    users, items = np.nonzero(draws < np.where(own, 0.55, 0.12))
    stars = np.random.default_rng(1).normal(np.where(own[users, items], 4, 2.4), 1)
    return lt.Ratings(users, items, stars.round().clip(1, 5))


@cache
def _fitted(kind):
    return pickle.dumps(kind().fit(camps(), item_features=ITEMS, user_features=USERS))


def fitted(kind):
    return pickle.loads(_fitted(kind))


def scores(model, item):
    """Its mean score among the users of each camp."""
    found = model.recommend(range(150), candidates=[item], include_seen=True, clip=False)
    return found.scores.reshape(-1, 3).mean(0)


@each(WITH_FEATURES)
def test_ids_that_have_only_features_are_served(kind):
    model = fitted(kind)
    assert model.settings_["item_features"] == {"genre": "categories"}
    assert [scores(model, item).argmax() for item in (90, 91, 92)] == [0, 1, 2]
    assert (model.recommend(151, 5).items % 3).tolist() == [1] * 5
    assert set(model.similar_items(91, 5).items % 3) == {1}
    assert {91, 94} <= set(model.similar_items(1, 31).items)
    assert set(model.similar_users(151, 5).items % 3) == {1}
    best = model.recommend(1, 1, candidates=range(90, 96), clip=False)
    assert model.explain(1, best.items[0]).prediction == pytest.approx(best.scores[0], rel=1e-4)


@each(WITH_FEATURES)
def test_pairs_with_long_histories_are_untouched(kind):
    items = np.flatnonzero(np.bincount(camps().items) >= 40)
    models = quick(kind).fit(camps(), item_features=ITEMS), quick(kind).fit(camps())
    found, expected = (
        model.recommend(range(150), candidates=items, clip=False) for model in models
    )
    assert len(items) > 20 and found.scores == pytest.approx(expected.scores, rel=1e-5)


@each([lt.BiasedMF, lt.BayesianMF, lt.NMF])
def test_an_item_with_one_rating_in_the_fit_still_goes_by_its_features(kind):
    rows = camps().to_pandas()
    rows.loc[len(rows)] = 2, 91, 3
    model = kind().fit(rows, item_features=ITEMS)
    rated_once, unrated = (np.diff(scores(model, item))[0] for item in (91, 94))
    assert rated_once > 0.7 * unrated > 0


@each(WITH_FEATURES)
def test_added_ids_are_like_those_of_the_fit_and_are_saved(kind, tmp_path):
    fitted(kind).save(tmp_path / "model")
    model = lt.load(tmp_path / "model").add_items({"item": ["new"], "genre": ["Folk "]})
    model.add_users({"user": ["new"], "town": ["west"]}).forget(items=[0], users=[0])
    model.save(tmp_path / "model")
    for each_model in model, lt.load(tmp_path / "model"):
        assert scores(each_model, "new") == pytest.approx(scores(each_model, 91), rel=1e-5)
        assert each_model.recommend("new").scores == pytest.approx(
            each_model.recommend(152).scores, rel=1e-5
        )


@each(WITH_FEATURES)
def test_evidence_moves_an_item_smoothly_away_from_wrong_features(kind):
    model = fitted(kind)
    leads = [np.diff(scores(model, 90))[0]]
    for user in (n for n in range(100) if n % 3 == 1 or (n % 3 == 0 and kind.ranks_by_rating)):
        model.update(ratings([(user, 90, 5 if user % 3 else 1)]))
        leads.append(np.diff(scores(model, 90))[0])
    assert leads[0] < 0 < leads[-1] and leads[1] < 0
    assert np.abs(np.diff(leads)).max() < 0.35 * (leads[-1] - leads[0])


def test_a_list_with_new_items_is_a_sort_of_their_scores():
    model = fitted(lt.Recommender)
    whole = model.recommend(range(153), 96)
    own = model.recommend(range(153), 96, candidates=dict.fromkeys(range(153), range(96)))
    assert whole.scores == pytest.approx(own.scores, rel=1e-4)


def test_a_warm_start_keeps_the_features_but_of_ids_that_have_left():
    rows = camps().to_pandas()
    model = lt.BiasedMF().fit(rows[rows.item != 4], start=fitted(lt.BiasedMF))
    assert set(model.item_ids_) == set(range(96)) - {4}
    assert scores(model, 91).argmax() == 1


def test_the_map_is_the_references():
    tags = [{"a"}, {"a", "b"}, {"b", "c"}, {"c"}, {"a", "c"}]
    table = {"item": range(10, 15), "tags": ["|".join(sorted(each)) for each in tags]}
    plain, model = (lt.BiasedMF(factors=2).fit(ratings(T), item_features=f) for f in (None, table))
    *design, new = (reference.tf_idf(tags, each) for each in tags)
    columns = plain.item_biases_, *plain.item_factors_.T
    expected = [reference.mapped(design, [3, 2, 2, 2], each.tolist(), 1, new) for each in columns]
    assert [model.item_biases_[4], *model.item_factors_[4]] == pytest.approx(expected, abs=1e-5)


@each([kind for kind in EVERY if kind not in WITH_FEATURES])
def test_other_models_name_those_that_take_features(kind):
    with pytest.raises(lt.DataError, match="Recommender, ImplicitMF"):
        kind().fit(camps(), item_features=ITEMS)
    with pytest.raises(lt.DataError, match="item_features="):
        quick(kind).fit(ratings(T)).add_items(ITEMS)


def test_threads_change_no_byte(tmp_path):
    for threads in 1, 3:
        model = lt.Recommender(threads=threads).fit(camps(), item_features=ITEMS)
        model.save(tmp_path / str(threads))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


CELLS = [
    st.sampled_from(["a", "B", "a|b", "", "=1", "3", "007", "2024-01-31", "2024-13-45", None]),
    st.floats() | st.none(),
    st.integers(-(2**70), 2**70) | st.booleans() | st.text(max_size=2),
    st.lists(st.floats(width=32), min_size=2, max_size=2) | st.none(),
    st.lists(st.sampled_from("abc") | st.none(), max_size=3) | st.none(),
    st.datetimes() | st.none(),
    st.lists(st.floats(0, 1), max_size=3) | st.dictionaries(st.just("a"), st.integers(0, 1)),
]
COLUMN = st.one_of([st.lists(cells, min_size=6, max_size=6) for cells in CELLS])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=150)
@given(st.sampled_from([lt.NMF, lt.ImplicitMF, lt.Recommender]), COLUMN, COLUMN, COLUMN)
def test_any_cells_give_finite_scores_or_our_error(kind, first, second, later):
    model, ids = quick(kind).fit(ratings(T)), [10, 11, 12, 13, 14, 14]
    try:
        model.fit(ratings(T), item_features={"item": ids, "a": first, "b": second})
        model.add_items({"item": range(12, 18), "a": later, "b": second})
    except lt.DataError:
        assert len(model.item_ids_) in (4, 5)
    found = model.recommend([1, 9], 99, include_seen=True)
    assert np.isfinite(found.scores).sum() == 2 * len(model.item_ids_)


@pytest.mark.parametrize(("kind", "target"), [("item", 1.003), ("user", 0.975)])
def test_new_films_and_users_meet_their_targets(data, kind, target):
    assert protocol.new_ratings(kind, lt.BiasedMF()) <= target


@pytest.mark.parametrize("real", [True, False])
def test_features_do_no_harm_on_known_films_and_users(data, real):
    (train, test), tables = split("ml-1m"), {"item": protocol.films(), "user": protocol.people()}
    given = {f"{k}_features": t if real else protocol.noise(k, t[k]) for k, t in tables.items()}
    plain, model = lt.BiasedMF().fit(train), lt.BiasedMF().fit(train, **given)
    assert lt.evaluate(model, test).rmse <= lt.evaluate(plain, test).rmse + 0.001
    assert lt.evaluate_ranking(model, test).ndcg >= 0.99 * lt.evaluate_ranking(plain, test).ndcg


def test_new_papers_meet_their_target_and_get_a_fair_place(data):
    model = lt.Recommender()
    assert protocol.new_papers(model) >= 0.305
    listed = model.recommend(model.user_ids_).items
    new = listed[listed % 5 == 0]
    assert 0.02 < len(new) / len(listed) < 0.2
    assert np.bincount(new).max() < 0.05 * len(model.user_ids_)
