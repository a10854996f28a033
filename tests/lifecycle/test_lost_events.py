"""A model keeps the events that it was given, so its own rows are as good as their source."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia as lt
import list_protocol
from cases import EVERY, LIST_MODELS, T, each, quick, ratings

WITH_VIEWS_BESIDE_RATINGS = [kind for kind in EVERY if kind.takes_interactions]


def orders(dated=True):
    """A log in the order of time, in which two rows in five buy something again, or in bulk."""
    rows, random = list_protocol.generated(400, 150, 6000, times=True), np.random.default_rng(0)
    again = rows.sample(4000, replace=True, random_state=0)
    again = again.assign(
        time=np.minimum(again.time + random.integers(1, 10**7, 4000), rows.time.max())
    )
    rows = pd.concat([rows, again]).sort_values("time", kind="stable", ignore_index=True)
    rows["weight"] = random.choice([1, 1, 2, 0.1], len(rows))
    return rows.assign(time=pd.to_datetime(rows.time, unit="s").dt.as_unit("us")) if dated else rows


def by_user(rows):
    """The events of each user, in their order."""
    rows = rows if isinstance(rows, pd.DataFrame) else rows.events.to_pandas()
    return rows[sorted(rows)].sort_values("user", kind="stable").values.tolist()


def everything(model):
    lists = model.recommend([*model.user_ids_, "stranger"], include_seen=True)
    return list(lists), model.settings_


@each(LIST_MODELS)
@pytest.mark.parametrize("dated", [True, False])
def test_a_refit_on_a_models_rows_is_the_fit_on_their_source(kind, dated, tmp_path):
    rows = orders(dated)
    expected = everything(whole := kind().fit(rows))
    assert everything(kind().fit(whole.data_)) == expected
    model = kind().fit(rows[:9000]).update(rows[9000:9900])
    for first in range(9900, len(rows), 5):
        model.update(rows[first : first + 5])
    model.save(tmp_path / "model")
    for kept in model, lt.load(tmp_path / "model"):
        assert by_user(kept.data_) == by_user(rows)
        assert everything(kind().fit(kept.data_)) == expected


def test_a_refit_on_a_models_rows_is_the_first_fit_on_real_orders(data):
    train = list_protocol.split("online-retail")[0]
    model = lt.Recommender().fit(train)
    assert everything(lt.Recommender().fit(model.data_)) == everything(model)


@pytest.mark.parametrize("size", [0.1, "2024-08-01"])
def test_a_models_rows_split_by_time_as_their_source_does(size):
    source = lt.Interactions.from_frame(orders())
    parts = [
        [by_user(part) for part in lt.train_test_split(each, size, by="time")]
        for each in (source, lt.Popular().fit(source).data_)
    ]
    assert parts[0] == parts[1]
    assert sum(map(len, parts[0])) == len(source.events) > len(source)


def test_kinds_are_kept_through_updates_and_files(tmp_path):
    first = lt.Interactions(["a", "b", "a"], [1, 1, 1], kinds=["view", "view", "purchase"])
    model = lt.Popular().fit(first).update(lt.Interactions(["b"], [2]))
    model.update(lt.Interactions(["b", "a"], [2, 2], kinds=["purchase", "like"]))
    model.save(tmp_path / "model")
    events = lt.load(tmp_path / "model").data_.events.to_pandas()
    assert events.event.tolist() == ["view", "purchase", "like", "view", "", "purchase"]


@each(WITH_VIEWS_BESIDE_RATINGS)
@pytest.mark.parametrize("saved", [False, True])
def test_a_view_hides_no_rating(kind, saved, tmp_path):
    model = quick(kind).fit(ratings([*((*row, 1) for row in T), (1, 13, 2, 10)]))
    model.update(lt.Interactions([1], [13], times=[30]))
    if saved:
        model.save(tmp_path / "model")
        model = lt.load(tmp_path / "model")
    before = model.predict(1, 13)
    rows = model.update(lt.Ratings([1], [13], [5], [20])).data_.to_pandas()
    assert rows.query("user == 1 and item == 13").values.tolist() == [[1, 13, 5, 20]]
    assert model.interactions_.to_pandas().values.tolist() == [[1, 13, 1, 30]]
    assert model.predict(1, 13) > before


@each(WITH_VIEWS_BESIDE_RATINGS)
def test_a_refit_with_the_models_interactions_is_the_first_fit(kind):
    rows, rated = orders(), lt.datasets.synthetic(400, 150, 5000).to_pandas()
    model = quick(kind).fit(rated.assign(time=rows.time[::2].values), interactions=rows)
    assert by_user(model.interactions_) == by_user(rows)
    again = quick(kind).fit(model.data_, interactions=model.interactions_)
    assert again.recommend(range(400)).scores == pytest.approx(model.recommend(range(400)).scores)


@pytest.mark.parametrize("dated", [True, False])
def test_a_later_update_is_later(dated, tmp_path):
    lists = []
    for items in range(10), range(9, -1, -1):
        model = lt.Recommender(recency=1, trend=0).fit(orders(dated))
        for item in items:
            model.update(lt.Interactions([999], [item])).save(tmp_path / "model")
            model = lt.load(tmp_path / "model")
        rows = model.data_.to_pandas()
        assert rows.sort_values("time").item[-10:].tolist() == list(items)
        assert rows.time.nlargest(11).is_unique
        lists.append(model.recommend(999).items.tolist())
    assert lists[0] != lists[1]


EVENT = st.tuples(st.integers(0, 40), st.integers(0, 5), st.integers(1, 3), st.integers(0, 9))


@settings(max_examples=25)
@given(st.lists(st.lists(EVENT, min_size=1, max_size=6), min_size=1, max_size=12))
def test_small_updates_keep_the_pairs_and_counts_of_a_plain_list(batches):
    log = [(user, item, 1, 0) for user in range(40) for item in range(user % 3, 9, 3)]
    model = lt.EASE().fit(lt.Interactions(*zip(*log, strict=True)))
    for batch in batches:
        model.update(lt.Interactions(*zip(*batch, strict=True)))
        log += batch
    totals = {}
    for user, item, weight, _ in log:
        totals[user, item] = totals.get((user, item), 0) + weight
    found = model.data_
    assert (
        dict(zip(zip(found.users, found.items, strict=True), found.weights, strict=True)) == totals
    )
    stranger = {row.item: row.score for row in model.recommend("stranger")}
    users = len(model.user_ids_)
    assert stranger == pytest.approx({i: sum(i == j for _, j in totals) / users for i in range(9)})
    for user in {row[0] for row in batches[-1]}:
        assert set(model.recommend(user).items) == {i for i in range(9) if (user, i) not in totals}
