"""Lists, new users and updates, for every model."""

import numpy as np
import pytest

import latentia as lt
from cases import (
    ALL,
    EVERY,
    WITH_FACTORS,
    T,
    each,
    medium,
    on_defaults,
    quick,
    ratings,
    raw,
    two_camps,
)


@each(ALL)
def test_a_list_is_never_padded(kind, tmp_path):
    model = quick(kind).fit(ratings(T))
    model.save(tmp_path / "model")
    for each_model in model, lt.load(tmp_path / "model"):
        found = each_model.recommend(1, n=10)
        assert found.to_arrow().to_pylist() == [
            {"user": 1, "item": 13, "score": model.predict(1, 13), "rank": 1}
        ]
        assert len(each_model.recommend(1, exclude=[13])) == 0
    assert len(model.recommend([])) == len(model.recommend(1, 0)) == 0
    assert len(model.recommend(1, candidates=[])) == 0
    assert found.to_pandas().to_dict("list") == found.to_polars().to_dict(as_series=False)


def test_lists_are_ranked_before_clipping():
    rows = [(u, "fair", 1) for u in range(9)] + [("fan", "fair", 5)]
    rows += [(u, "a good", 4) for u in range(9)] + [(u, "b best", 5) for u in range(9)]
    model = lt.Baseline(baseline_damping=0.1).fit(ratings(rows))
    assert model.predict("fan", ["a good", "b best"]).tolist() == [5, 5]
    assert model.recommend("fan").items.tolist() == ["b best", "a good"]


@each([*WITH_FACTORS, lt.UserKNN, lt.ItemKNN, lt.NeighborhoodModel])
@pytest.mark.parametrize(("liked", "disliked"), [(0, 5), (5, 0)])
def test_someone_new_gets_their_camps_items(kind, liked, disliked):
    shown, hidden = two_camps()
    model = kind().fit(shown)
    before = raw(model, hidden).tolist()
    found = model.recommend_for({liked: 5, liked + 1: 5, disliked: 1, disliked + 1: 1})
    assert sorted(found.items[:3].tolist()) == [liked + 2, liked + 3, liked + 4]
    assert len(found) == 6
    assert (raw(model, hidden).tolist(), len(model.user_ids_)) == (before, 10)


@each(ALL)
def test_unknown_items_of_someone_new(kind):
    model = quick(kind).fit(ratings(T))
    with pytest.warns(lt.DataWarning, match="1 of 2 items, such as 99"):
        found = model.recommend_for({"10": 5, 99: 1})
    assert found.scores.tolist() == model.recommend_for({10: 5}).scores.tolist()
    with pytest.raises(lt.DataError, match="unknown"):
        model.recommend_for({99: 1})


@each(ALL)
def test_an_unknown_user_gets_an_average_list(kind):
    train, _ = medium()
    model = on_defaults(kind)
    found = model.recommend("stranger", 20)
    assert set(found.users) == {"stranger"}
    assert train.values[np.isin(train.items, found.items)].mean() > train.values.mean() + 0.3
    with pytest.raises(lt.DataError, match="stranger"):
        model.recommend("stranger", unknown="error")


@each(ALL)
def test_similar_rows_are_of_one_camp(kind):
    model = kind().fit(two_camps()[0])
    for similar in model.similar_items, model.similar_users:
        found = similar(7, 4)
        assert sorted(found.items.tolist()) == [5, 6, 8, 9]
        assert found.scores.tolist() == sorted(found.scores, reverse=True)
        with pytest.raises(lt.DataError, match="99"):
            similar(99)


@each([lt.UserKNN, lt.ItemKNN])
@pytest.mark.parametrize("similarity", ["baseline", "pearson", "cosine"])
def test_one_shared_item_makes_no_neighbors(kind, similarity):
    rows = [("a", "x", 1), ("b", "x", 5), ("b", "y", 5), ("a", "z", 2)]
    model = kind(similarity=similarity, shrinkage=0, damping=0).fit(ratings(rows))
    assert len(model.similar_users("a")) == 0
    assert model.predict("a", "y") == lt.Baseline().fit(ratings(rows)).predict("a", "y")


@each(ALL)
def test_an_update_adds_to_histories_and_replaces_pairs(kind, tmp_path):
    quick(kind).fit(ratings(T)).save(tmp_path / "model")
    model = lt.load(tmp_path / "model")
    before = model.update(ratings([(1, 10, 5)])).predict(1, 10, clip=False)
    model.update(ratings([(1, 10, 1), (1, "new", 4), ("guest", 11, 6)]))
    assert model.user_ids_.tolist() == [1, 2, 3, "guest"]
    assert model.recommend(1).items.tolist() == [13]
    assert set(model.recommend("guest").items) == {10, 12, 13, "new"}
    assert model.predict(1, 10, clip=False) < before
    assert model.settings_["scale"] == (1, 6)
    assert len(model.recommend(2, include_seen=True, min_ratings=3)) == 2
    assert len(model.recommend(2, include_seen=True, min_ratings=4)) == 0
    model.save(tmp_path / "model")
    assert lt.load(tmp_path / "model").predict("guest", "new") == model.predict("guest", "new")


@each(ALL)
def test_a_refused_update_changes_nothing(kind):
    model = quick(kind, scale=(1, 5)).fit(ratings(T))
    with pytest.raises(lt.DataError, match="7"):
        model.update(ratings([(4, 10, 7)]))
    with pytest.raises(lt.DataError, match="another scale"):
        model.set_params(scale=None).fit(ratings(T)).update(ratings([(4, 10, 1.7e9)]))
    assert model.user_ids_.tolist() == [1, 2, 3]


@each(ALL)
def test_an_update_learns_a_new_item(kind):
    model = on_defaults(kind)
    fans = model.user_ids_[:80]
    model.update(lt.Ratings(np.tile(fans, 2), ["hit"] * 80 + ["flop"] * 80, [5] * 80 + [1] * 80))
    others = model.user_ids_[80:]
    assert model.predict(others, "hit").mean() > 4.2
    assert model.predict(others, "flop").mean() < 1.9


def test_an_update_leaves_well_rated_items_and_other_users():
    train, _ = medium()
    model = lt.BiasedMF().fit(train)
    users, items = model.user_factors_, model.item_factors_
    counts = np.unique(train.items, return_counts=True)[1]
    model.update(lt.Ratings([0, 0], model.item_ids_[[counts.argmax(), counts.argmin()]], [1, 5]))
    assert np.flatnonzero((model.user_factors_ != users).any(1)).tolist() == [0]
    assert np.flatnonzero((model.item_factors_ != items).any(1)).tolist() == [counts.argmin()]


def test_deviations_fall_with_the_number_of_ratings(tmp_path):
    train, test = medium()
    lt.BayesianMF().fit(train).save(tmp_path / "model")
    model = lt.load(tmp_path / "model")
    predicted, deviations = model.predict(test, return_std=True)
    assert 0.87 < np.mean(np.abs(predicted - test.values) < 1.645 * deviations) < 0.93
    ids, counts = np.unique(train.users, return_counts=True)
    users = ["stranger", ids[counts.argmin()], ids[counts.argmax()]]
    unknown, light, heavy = model.predict(users, train.items[0], return_std=True)[1]
    assert unknown > light > heavy


@pytest.mark.parametrize("settings", [{}, {"factors": 37, "learning_rate": 0, "init_scale": 1}])
def test_lists_stay_exact_where_most_of_a_long_vector_is_only_bounded(settings):
    model = lt.BiasedMF(**settings).fit(lt.datasets.synthetic(200, 700, 40_000))
    users, items = model.user_ids_, model.item_ids_
    scores = model.predict(users.repeat(len(items)), np.tile(items, len(users)), clip=False)
    best = np.argsort(-scores.reshape(len(users), -1), kind="stable")[:, :7]
    assert (
        model.recommend(users, 7, include_seen=True).items.tolist() == items[best.ravel()].tolist()
    )


@each([lt.Baseline, lt.UserKNN, lt.ItemKNN])
def test_an_undamped_bias_is_the_plain_mean(kind):
    train, _ = medium()
    model = kind(baseline_damping=0).fit(train)
    ids, counts = np.unique(train.items, return_counts=True)
    items = ids[np.argsort(-counts)[:3]]
    expected = np.mean([5, 5, 4] - model.predict("new", items, clip=False))
    model.update(lt.Ratings(["new"] * 3, items, [5, 5, 4]))
    assert model.predict("new", "unknown") - train.values.mean() == pytest.approx(
        expected, abs=1e-4
    )


def test_later_settings_wait_for_the_next_fit(tmp_path):
    model = lt.BiasedMF(scale=(1, 5)).fit(ratings(T)).set_params(scale=None, factors=0)
    model.save(tmp_path / "model")
    for each_model in model, lt.load(tmp_path / "model"):
        with pytest.raises(lt.DataError, match="outside scale"):
            each_model.update(ratings([(1, 13, 7)]))


@each(EVERY)
def test_one_plain_list_is_the_same_as_in_a_batch(kind):
    model = on_defaults(kind)
    for user in model.user_ids_[:3]:
        for n in 1, 10, 10_000:
            assert list(model.recommend(user, n)) == list(model.recommend([user], n))
