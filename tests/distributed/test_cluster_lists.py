"""Lists on a cluster."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cluster_tools import SMALL, table_of, write

import latentia as lt
from latentia.distributed import recommend


@pytest.mark.parametrize("text", [False, True])
def test_lists_are_the_models_own(client, ratings, tmp_path, text):
    table = table_of(ratings)
    if text:
        table = table.cast(pa.schema({"user": pa.string(), "item": pa.string(), "rating": "f8"}))
    model = (lt.SVDpp if text else lt.BiasedMF)(**SMALL).fit(table)
    options = {"candidates": range(300), "exclude": [3], "min_ratings": 20} if text else {}
    source = write(tmp_path / "seen.parquet", pa.concat_tables([table, table[:500]]))
    recommend(model, source, client, tmp_path / "lists", 7, **options)
    order = [("user", "ascending"), ("rank", "ascending")]
    expected = model.recommend(model.user_ids_, 7, **options).to_arrow()
    assert pq.read_table(tmp_path / "lists").sort_by(order).equals(expected.sort_by(order))
    with pytest.raises(lt.DataError, match="no empty folder"):
        recommend(model, source, client, tmp_path / "lists")


def test_lists_keep_the_rules(client, ratings, tmp_path):
    model = lt.BiasedMF(**SMALL).fit(ratings)
    model.set_item_attributes({"item": model.item_ids_, "shelf": model.item_ids_ % 7})
    rules = {"where": [("shelf", ">", 2)], "max_per": {"shelf": 2}}
    recommend(
        model, write(tmp_path / "r.parquet", table_of(ratings)), client, tmp_path / "l", **rules
    )
    order = [("user", "ascending"), ("rank", "ascending")]
    expected = model.recommend(model.user_ids_, **rules).to_arrow()
    assert pq.read_table(tmp_path / "l").sort_by(order).equals(expected.sort_by(order))


def test_lists_take_each_users_own_filters_and_interactions(client, ratings, tmp_path):
    model = lt.BiasedMF(**SMALL).fit(ratings)
    users, items = model.user_ids_.tolist(), model.item_ids_
    options = {
        "candidates": {user: items[user % 7 :: 9] for user in users},
        "exclude": {user: items[user % 50 :][:99] for user in users[::2]},
    }
    # A guest's row counts for nothing. A return of the user's first choice makes that seen.
    best = model.recommend(users[0], 1, **options).items[0]
    bought = {
        "user": [*ratings.users, None, users[0]],
        "item": [*ratings.items, best, best],
        "quantity": [1] * len(ratings) + [1, -1],
    }
    recommend(model, write(tmp_path / "r.parquet", bought), client, tmp_path / "lists", **options)
    order = [("user", "ascending"), ("rank", "ascending")]
    options["exclude"][users[0]] = [*options["exclude"][users[0]], best]
    expected = model.recommend(users, **options).to_arrow()
    assert pq.read_table(tmp_path / "lists").sort_by(order).equals(expected.sort_by(order))


def test_lists_of_a_list_model_are_not_clipped(client, ratings, source, tmp_path):
    order = [("user", "ascending"), ("rank", "ascending")]
    for n, data in enumerate((ratings, lt.Interactions(ratings.users, ratings.items))):
        model = lt.ImplicitMF(**SMALL).fit(data)
        recommend(model, source, client, tmp_path / str(n))
        expected = model.recommend(model.user_ids_).to_arrow()
        assert pq.read_table(tmp_path / str(n)).sort_by(order).equals(expected.sort_by(order))
        assert expected["score"].to_numpy().min() < ratings.values.min()
    with pytest.raises(lt.DataError, match="EASE is no plain factor model"):
        recommend(lt.EASE().fit(ratings), source, client, tmp_path / "lists")


def test_lists_say_when_the_source_does_not_fit_the_model(client, tmp_path):
    model = lt.BiasedMF(**SMALL).fit(lt.Ratings(["a", "b"], ["x", "y"], [1, 2]))
    seen = {"user": ["a", "c"], "item": ["x", "x"], "rating": [1, 2]}
    source = write(tmp_path / "seen.parquet", seen)
    with pytest.raises(lt.DataError, match="swapped"):
        recommend(model, source, client, tmp_path / "lists", user="item", item="user")
    with pytest.warns(lt.DataWarning, match="ignored 1 of 2"):
        recommend(model, source, client, tmp_path / "lists")
    lists = pq.read_table(tmp_path / "lists").to_pydict()
    assert sorted(map(str.__add__, lists["user"], lists["item"])) == ["ay", "bx", "by"]
