"""Forgetting leaves no value that only the forgotten ids had; and a file's own metadata."""

import pickle

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from cases import EVERY, WITH_FEATURES, T, each, numbered, quick, ratings

INCOME = 987_654_321.0


def people(count=300):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"user": range(count), "income": random.uniform(1e4, 1e5, count)})
    table["job"], table["age"] = (
        random.choice(["clerk", "cook"], count),
        random.choice([20.0, 40.0], count),
    )
    table.loc[7, ["job", "income", "age"]] = "Bishop", INCOME, 33.125
    return table


def has_secrets(content):
    secrets = b"bishop", np.float64(INCOME).tobytes(), np.float64(33.125).tobytes()
    return [secret in content.lower() or secret in content for secret in secrets]


@each(WITH_FEATURES)
def test_a_forgotten_users_words_and_numbers_leave_the_file(kind, tmp_path):
    model, path = quick(kind).fit(numbered(), user_features=people()), tmp_path / "model"
    twin = people().loc[[3]].assign(user=1000)
    model.save(path)
    assert all(has_secrets(path.read_bytes()))
    before = model.add_users(twin).recommend(1000, clip=False).scores
    model.forget(users=7).save(path)
    assert not any(has_secrets(path.read_bytes() + pickle.dumps(model)))
    loaded = lt.load(path).add_users(twin.assign(user=1001))
    assert loaded.recommend(1001, clip=False).scores == pytest.approx(before, rel=0.02)
    assert 1001 in quick(kind).fit(loaded.data_, start=loaded).user_ids_


def test_a_value_that_another_has_too_stays(tmp_path):
    table = people()
    table.loc[8, ["job", "income", "age"]] = table.loc[7, ["job", "income", "age"]]
    quick(lt.BiasedMF).fit(numbered(), user_features=table).forget(users=7).save(tmp_path / "model")
    assert all(has_secrets((tmp_path / "model").read_bytes()))


def test_an_items_words_go_with_it_even_if_no_feature_is_left(tmp_path):
    table = {"item": [10, 11, 12], "genre": ["bishop", "bishop", "folk"], "year": [INCOME, 1, None]}
    model = lt.Recommender().fit(ratings(T), item_features=table)
    for items in [10, 11], [12]:
        model.forget(items=items).save(tmp_path / "model")
        assert not any(has_secrets((tmp_path / "model").read_bytes()))
    loaded = lt.load(tmp_path / "model")
    assert lt.Recommender().fit(loaded.data_, start=loaded).recommend(1).items.tolist() == [13]


def test_a_file_without_ratings_has_nothing_from_the_users_features(tmp_path):
    model = quick(lt.BiasedMF).fit(numbered(), user_features=people())
    model.save(tmp_path / "model", with_ratings=False)
    content = (tmp_path / "model").read_bytes()
    assert not any(has_secrets(content)) and b"clerk" not in content and b"income" not in content
    assert lt.load(tmp_path / "model").predict(3, 4) == model.predict(3, 4)
    with pytest.raises(lt.DataError, match="saved without its ratings"):
        lt.load(tmp_path / "model").add_users(people())


def test_a_rating_or_a_kind_of_event_that_only_they_had_goes_too(tmp_path):
    views = lt.Interactions([1, 9], [13, 10], kinds=["view", "bishop"], events={"bishop": 2})
    model = lt.Recommender().fit(ratings([*T, (9, 11, 0.4375)]), interactions=views)
    model.forget(users=9).save(tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    assert b"bishop" not in content and b"0.4375" not in content
    assert lt.load(tmp_path / "model").interactions_.events.to_pandas().event.tolist() == ["view"]


@each(EVERY)
def test_forgotten_pairs_are_as_if_they_had_not_come(kind, tmp_path):
    form = lt.Ratings if kind.ranks_by_rating else lt.Interactions
    model = quick(kind).fit(form(*zip(*T, strict=True)))
    expected = model.recommend_for({10: 5, 12: 1}, clip=False)
    model.update(form([1], [11], [2])).forget(pairs=[(1, 11)]).save(tmp_path / "model")
    found = (model := lt.load(tmp_path / "model")).recommend(1, clip=False)
    assert sorted(model.data_.to_pandas().values.tolist()) == sorted(
        list(r) for r in T if r[:2] != (1, 11)
    )
    assert set(found.items) == set(expected.items) == {11, 13}
    assert 11 not in ([] if kind is lt.UserKNN else model.explain(1, 13).items)


def test_a_user_is_solved_for_again_without_the_pair():
    model = (
        quick(lt.BiasedMF).fit(ratings(T)).forget(pairs=pd.DataFrame({"user": [1], "item": [12]}))
    )
    expected = model.recommend_for({10: 5, 11: 4}, clip=False).scores
    assert model.recommend(1, clip=False).scores == pytest.approx(expected)


def test_pairs_that_the_model_lacks_are_pointed_out():
    model = lt.Baseline().fit(ratings(T))
    with pytest.warns(lt.DataWarning, match="nothing to forget of 2 of 3 pairs"):
        assert len(model.forget(pairs=[(1, 13), (1, 10), ("x", 10)]).data_) == len(T) - 1


def test_metadata_stays_with_a_model_until_other_metadata_is_given(tmp_path):
    given, path = {"type": "tensor", "tensor": [1, None, {"é": 2.5}]}, tmp_path / "model"
    model = lt.Baseline().fit(ratings(T))
    model.save(path, metadata=given)
    assert model.metadata_ == {}
    loaded = lt.load(path).update(ratings([(9, 10, 1)])).forget(users=1)
    lt.Baseline().fit(loaded.data_, start=loaded).save(path)
    assert lt.load(path).metadata_ == given
    lt.load(path).save(path, metadata={})
    assert lt.load(path).metadata_ == {}


@pytest.mark.parametrize(
    "bad", [[1], {1: 2}, {"a": [{2: 3}]}, {"a": np.nan}, {"a": {1}}, {"a": "x" * 2**20}]
)
def test_metadata_that_json_would_change_is_refused(bad, tmp_path):
    with pytest.raises(lt.DataError, match="metadata must be a dict of JSON values"):
        lt.Baseline().fit(ratings(T)).save(tmp_path / "model", metadata=bad)
    assert not list(tmp_path.iterdir())
