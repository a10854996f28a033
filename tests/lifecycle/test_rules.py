"""Lists with `where`, `max_per` and `fill`, against a walk down the full ranking."""

import datetime as dt
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import latentia as lt
from cases import each, on_defaults
from latentia.models.base.serving import state
from list_protocol import generated

CHEAP = [("price", "<", 40)]
RULES = [
    (CHEAP, None),
    ([[("price", ">", 90)], [("shelf", "in", [1, 2]), ("stocked", "==", True)]], None),
    ([("brand", "not in", ["a"]), ("shelf", "!=", 3)], {"brand": 1}),
    (None, {"brand": 2}),
    (None, {"stocked": 1}),
    (None, {"tags": 2, "shelf": 3}),
    (CHEAP, {"shelf": 1, "brand": 2, "tags": 1}),
    ([("price", "<", 4)], None),
    ([("price", "<", 4)], {"shelf": 1}),
    ([("price", "<", 0)], {"brand": 1}),
]


def catalogue(items, seed=0):
    """A few items have no row or a gap, and most share one brand."""
    random = np.random.default_rng(seed)
    items = random.permutation(items)[3:]
    size = len(items)
    columns = {
        "price": random.uniform(1, 100, size),
        "brand": random.choice(list("abcdef"), size, p=[0.8, 0.1, 0.04, 0.03, 0.02, 0.01]),
        "shelf": random.integers(0, 9, size),
        "stocked": random.random(size) < 0.7,
    }
    columns = {name: pa.array(x, mask=random.random(size) < 0.02) for name, x in columns.items()}
    tags = [random.choice(list("uvwxyz"), random.integers(0, 4)).tolist() for _ in items]
    return pa.table({"item": items, **columns, "tags": tags})


def walked(full, table, n, where, max_per):
    """pyarrow decides what `where` means. An item without a row has a row of gaps."""
    absent = sorted(set(full.items.tolist()) - set(table["item"].to_pylist()))
    gaps = pa.Table.from_pylist([{"item": item} for item in absent], table.schema)
    table = pa.concat_tables([table, gaps])
    table = table.filter(pq.filters_to_expression(where)) if where else table
    rows, result = {row["item"]: row for row in table.to_pylist()}, []
    for owner, item, score, rank in full:
        if rank == 1:
            counts, length = Counter(), 0
        if item in rows and length < n:
            cells = {name: rows[item][name] for name in max_per or {}}
            groups = {
                (name, value)
                for name, cell in cells.items()
                for value in (cell if isinstance(cell, list) else [cell])
                if value is not None
            }
            if all(counts[group] < max_per[group[0]] for group in groups):
                counts.update(groups)
                result.append((owner, item, pytest.approx(score, rel=1e-5), length := length + 1))
    return result


def calls(model):
    users, items = model.user_ids_[:6], model.item_ids_
    own = {user: items[n::3] for n, user in enumerate(users.tolist())}
    after = {users[0]: items[:2].tolist(), users[1]: [], "guest": items[5:6].tolist()}
    taste = dict(zip(items[:4].tolist(), [5, 4, 1, 3], strict=True))
    return [
        lambda **o: model.recommend([*users, -1], **o),
        lambda **o: model.recommend(users[0], exclude=items[::5], min_ratings=3, **o),
        lambda **o: model.recommend(users, candidates=items[::2], exclude=own, **o),
        lambda **o: model.recommend(users, candidates=own, include_seen=True, **o),
        lambda **o: model.recommend(users, only_seen=True, **o),
        lambda **o: model.recommend_next(after=after, **o),
        lambda **o: model.recommend_for(taste, **o),
        lambda **o: model.similar_items(items[:6], **o),
        lambda **o: model.similar_items(items[:6], fill=True, **o),
        lambda **o: model.similar_items(
            items[0], candidates={items[0]: items[::2]}, fill=True, **o
        ),
    ]


@each([lt.Recommender, lt.EASE, lt.Popular, lt.BiasedMF, lt.ItemKNN, lt.NeighborhoodModel])
def test_lists_are_the_filtered_full_ranking(kind):
    """There is a model for each way of ranking."""
    model = on_defaults(kind)
    model.set_item_attributes(table := catalogue(model.item_ids_))
    for number, call in enumerate(calls(model)):
        full = call(n=1000)
        for where, max_per in RULES:
            found = list(map(tuple, call(n=8, where=where, max_per=max_per)))
            expected = walked(full, table, 8, where, max_per)
            if number >= 8:  # What fills a list scores no more than what is above it.
                found, expected = ([row[:2] for row in rows] for rows in (found, expected))
            assert found == expected, (number, where, max_per)


@pytest.mark.parametrize("kind", [lt.Popular, lt.ImplicitMF])
def test_a_repeated_where_stays_exact_through_updates(kind):
    """Its items get a catalogue of their own, which an update must not leave stale."""
    model = kind().fit(generated(300, 400, 2500))
    ids, users = [*model.item_ids_.tolist(), 9000], model.user_ids_[:20].tolist()
    model.set_item_attributes({"item": ids, "shelf": [item % 30 for item in ids]})
    rare = next(row.item for row in list(model.recommend(-1, 1000))[::-1] if row.item % 30 == 0)
    for item in rare, 9000, ids[1]:
        for shelves in 1, 3, 12, 18, 19, 20, 21:  # More than are kept.
            kept, where = {i for i in ids if i % 30 < shelves}, [("shelf", "<", shelves)]
            for call, owners in (model.recommend, users), (model.similar_items, ids[:20]):
                for owner in owners:
                    expected = [i for i in call(owner, 1000).items if i in kept][:5]
                    assert call(owner, 5, where=where).items.tolist() == expected
        model.update(lt.Interactions(range(1000, 1012), [item] * 12))


@pytest.fixture(scope="module")
def sparse():
    model = lt.Recommender().fit(generated(300, 400, 2500))
    return model.set_item_attributes(catalogue(model.item_ids_))


def test_small_batches_give_the_same_lists(sparse, monkeypatch):
    whole = list(sparse.recommend(sparse.user_ids_[:40], max_per={"brand": 1, "tags": 2}))
    monkeypatch.setattr("latentia.scoring.rounds._ENTRIES_AT_ONCE", 2000)
    assert list(sparse.recommend(sparse.user_ids_[:40], max_per={"brand": 1, "tags": 2})) == whole


def test_a_rule_that_leaves_no_similar_item_gives_an_empty_list(sparse):
    items, where = sparse.item_ids_, [("price", "<", 4)]
    expected = walked(sparse.similar_items(items, 1000), sparse.item_attributes_, 5, where, None)
    assert len({row[0] for row in expected}) < len(items)
    assert list(map(tuple, sparse.similar_items(items, 5, where=where))) == expected


@each([lt.Recommender, lt.EASE, lt.Popular])
def test_fill_goes_on_where_a_list_ends(kind):
    model = kind().fit(rows := generated(300, 400, 2500))
    items, counts = model.item_ids_[:30], rows.item.value_counts()
    short, full = (model.similar_items(items, 200, fill=fill) for fill in (False, True))
    assert len(short) < len(full) == 30 * 200
    for item in items:
        own, filled = short.items[short.users == item], full.items[full.users == item]
        scores = full.scores[full.users == item]
        assert filled[: len(own)].tolist() == own.tolist()
        assert len({item, *filled}) == 201
        assert (np.diff(scores) <= 0).all() and (scores[len(own) :] <= 0).all()
        assert kind is lt.Recommender or counts[filled[len(own) :]].is_monotonic_decreasing


def test_a_diverse_list_is_picked_from_one_that_keeps_the_rules(sparse):
    rules = {"where": CHEAP, "max_per": {"shelf": 2}}
    for user in sparse.user_ids_[:5]:
        pool = sparse.recommend(user, 100, **rules).items
        found = sparse.recommend(user, diversity=0.7, **rules)
        assert len(found) == 10
        assert list(found) == list(sparse.recommend(user, diversity=0.7, candidates=pool))


@pytest.fixture(scope="module")
def shop():
    model = lt.Popular().fit(lt.Interactions([1] * 5, list("abcde")))
    columns = {
        "item": list("abcd"),
        "price": pa.array([4.99, 5, float("nan"), -0.0], pa.float32()),
        "code": [2**60, 2**60 + 1, None, 7],
        "name": ["mug", "Mug", None, "cup"],
        "tags": [["x", "y"], ["y"], [], None],
        "sizes": [[1, 9], [5], None, [None]],
        "since": [dt.date(2024, 1, 1), dt.date(2024, 2, 1), None, None],
        "seen": pa.array([0, 3600, None, None], pa.timestamp("s", "Europe/Paris")),
        "stocked": [True, False, None, True],
        "blank": [np.nan] * 4,
    }
    return model.set_item_attributes(columns)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (("price", "==", 4.99), "a"),
        (("price", "<=", np.float32(4.99)), "ad"),
        (("price", "!=", 5), "ad"),
        (("price", "in", np.array([0, 5])), "bd"),
        (("price", "not in", {5}), "acde"),
        (("price", "in", [None]), "ce"),
        (("price", "not in", [float("nan")]), "abd"),
        (("price", "in", []), ""),
        (("code", "in", pd.Series([7, None], dtype="Int64")), "cde"),
        (("blank", "==", "x"), ""),
        (("code", "=", 2**60 + 1), "b"),
        (("code", "<", 7.5), "d"),
        (("code", "in", range(10)), "d"),
        (("name", "==", "mug"), "a"),
        (("name", "in", pa.array(["cup", "jug"])), "d"),
        (("tags", "==", "y"), "ab"),
        (("tags", "!=", "x"), "bc"),
        (("tags", "in", ["x", "z"]), "a"),
        (("tags", "not in", ["x"]), "bcde"),
        (("sizes", ">", 6), "a"),
        (("since", ">", "2024-01-15"), "b"),
        (("since", "==", dt.date(2024, 1, 1)), "a"),
        (("since", "<", dt.datetime(2024, 1, 1, 12)), "a"),
        (("since", "in", [np.datetime64("2024-02-01"), "2024-01-01"]), "ab"),
        (("seen", "==", "1970-01-01T02:00+01:00"), "b"),
        (("seen", "<", dt.datetime(1970, 1, 1, 1, tzinfo=dt.UTC)), "a"),
        (("stocked", "!=", True), "b"),
        (("blank", "<", 5), ""),
    ],
)
def test_a_condition(shop, condition, expected):
    assert "".join(shop.recommend(2, where=[condition]).items) == expected


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"where": [("cost", "<", 5)]}, "'cost', which is none of .*'price'"),
        ({"where": [("price", "<", "5")]}, "'price' holds numbers"),
        ({"where": [("price", "<", 10**400)]}, "'price' holds numbers"),
        ({"where": [("price", "==", True)]}, "'price' holds numbers"),
        ({"where": [("stocked", "==", 1)]}, "holds flags"),
        ({"where": [("name", "in", ["mug", 1])]}, "holds text"),
        ({"where": [("since", "<", "soon")]}, "holds dates"),
        ({"where": [("since", "<", "2024")]}, "holds dates"),
        ({"where": [("name", "in", "mug")]}, "takes a list"),
        ({"where": [("name", "in", (name for name in "ab"))]}, "takes a list"),
        ({"where": [("name", "==", ["mug"])]}, "takes one value"),
        ({"where": [("name", "==", None)]}, r"'not in' \[None\]"),
        ({"where": [("name", "like", "m%")]}, "operator is none of"),
        ({"where": ("price", "<", 5)}, "list of conditions"),
        ({"where": "price < 5"}, "list of conditions"),
        ({"where": [[]]}, "list of conditions"),
        ({"max_per": {"cost": 1}}, "max_per names 'cost'"),
        ({"max_per": {"name": 0}}, "whole number from 1"),
        ({"max_per": 2}, "a dict such as"),
    ],
)
def test_a_faulty_rule_is_named(shop, rule, message):
    with pytest.raises(lt.DataError, match=message):
        shop.recommend(2, **rule)


def test_rules_need_attributes_unless_they_are_empty():
    model = on_defaults(lt.Popular)
    assert list(model.recommend(1, where=[], max_per={})) == list(model.recommend(1))
    with pytest.raises(lt.DataError, match="set_item_attributes"):
        model.recommend(1, where=CHEAP)


def test_the_cache_is_bounded_and_never_stale(shop):
    where = [("name", "in", names := ["mug"])]
    assert shop.recommend(2, where=where, exclude=["a"]).items.tolist() == []
    assert shop.recommend(2, where=where).items.tolist() == ["a"]
    names.append("cup")
    assert shop.recommend(2, where=where).items.tolist() == ["a", "d"]
    for limit in range(600):
        shop.recommend(2, where=[("price", "<", limit)])
    assert 0 < len(state(shop).attributes.cached("where", dict, state(shop).items)) <= 256
