"""Warm starts, forgetting, and the data that a model gives back."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import daily
import latentia as lt
import protocol
from cases import EVERY, T, each, medium, numbered, quick, ratings

pytestmark = pytest.mark.filterwarnings("ignore::latentia.DataWarning")


def lists(model, users=range(40), **options):
    return [row[:3] for row in model.recommend(users, **options)]


@each(EVERY)
def test_a_few_new_rows_change_few_lists(kind):
    train = medium()[0]
    yesterday = kind().fit(train.take(np.arange(5, len(train))))
    before, others = lists(yesterday), np.setdiff1d(yesterday.user_ids_, train.users[:5])
    today = kind().fit(train, start=yesterday)
    assert daily.changed_share(yesterday, today, others) <= 0.08
    assert lists(yesterday) == before
    if hasattr(today, "item_factors_") and today.item_factors_.size:
        old, new = yesterday.item_factors_, today.item_factors_
        assert (old * new).sum() > 0.99 * np.linalg.norm(old) * np.linalg.norm(new)
        assert len(today.history_) <= len(yesterday.history_) / 3


@each(EVERY)
def test_a_start_may_lack_ids_and_have_others(kind, tmp_path):
    train, test = medium()
    rows = train.to_pandas()
    quick(kind).fit(rows[(rows.user >= 30) & (rows.item >= 20)]).save(tmp_path / "model")
    rows = rows[(rows.user < 290) & (rows.item < 190)]
    warm, fresh = (quick(kind).fit(rows, start=s) for s in (lt.load(tmp_path / "model"), None))
    assert warm.user_ids_.tolist() == fresh.user_ids_.tolist()
    assert warm.item_ids_.tolist() == fresh.item_ids_.tolist()
    assert len(warm.recommend([0, 100])) == 20
    if kind.ranks_by_rating:
        assert lt.evaluate(warm, test).rmse < 1.05 * lt.evaluate(fresh, test).rmse


@each([lt.BiasedMF, lt.ImplicitMF, lt.BayesianMF, lt.SVDpp])
def test_other_settings_than_the_starts_are_obeyed(kind):
    train = medium()[0]
    for factors in 3, 9:
        model = quick(kind, factors=factors).fit(train, start=quick(kind).fit(train))
        assert (model.settings_["factors"], len(model.history_)) == (factors, 8)


def test_changed_ratings_are_learned_though_no_count_changes():
    train, test = medium()
    flipped = [lt.Ratings(part.users, part.items, 6 - part.values) for part in (train, test)]
    warm, fresh = (lt.BiasedMF().fit(flipped[0], start=s) for s in (lt.BiasedMF().fit(train), None))
    assert lt.evaluate(warm, flipped[1]).rmse < 1.02 * lt.evaluate(fresh, flipped[1]).rmse


def test_a_start_that_cannot_serve_is_refused():
    model, data = lt.Recommender().fit(ratings(T)), ratings(T)
    for start, rows, message in [
        (lt.BiasedMF().fit(data), data, "a fitted Recommender"),
        (lt.Recommender(), data, "not fitted"),
        (model, ratings([("a", "b", 1)]), "knows none"),
        (model, lt.Interactions(data.users, data.items), "fitted on ratings"),
    ]:
        with pytest.raises(lt.LatentiaError, match=message):
            lt.Recommender().fit(rows, start=start)


@pytest.mark.slow
def test_a_month_of_warm_starts_is_as_good_as_a_fresh_fit(data):
    train, test = protocol.split("ml-1m")
    warm, fresh = daily.after_a_month(lt.BiasedMF, train)[0], lt.BiasedMF().fit(train)
    assert lt.evaluate(warm, test).rmse < 1.01 * lt.evaluate(fresh, test).rmse


@each(EVERY)
def test_what_is_forgotten_leaves_the_model_and_its_file(kind, tmp_path):
    rows = numbered().to_pandas().astype({"user": str, "item": str})
    rows = rows.replace({"user": {"7": "secret user"}, "item": {"9": "secret item"}})
    model = quick(kind).fit(rows).update(rows[:3].assign(user="late"))
    model.recommend("1"), model.similar_items("1")
    model.forget(users=["secret user", "late"], items="secret item").save(tmp_path / "model")
    assert b"secret" not in (tmp_path / "model").read_bytes() + pickle.dumps(model)
    tables = [each for name, each in load_file(tmp_path / "model").items() if "biases" in name]
    sizes = rows.user.nunique() - 1, rows.item.nunique() - 1
    assert {len(each) for each in tables} <= set(sizes)
    assert (len(model.user_ids_), len(model.item_ids_)) == sizes
    kept = rows[(rows.user != "secret user") & (rows.item != "secret item")]
    assert sorted(model.data_.to_pandas().values.tolist()) == sorted(kept.values.tolist())
    assert lists(model, ["secret user"])[0][1:] == lists(model, ["stranger"])[0][1:]
    assert lists(lt.load(tmp_path / "model")) == lists(model)
    assert "secret item" not in model.recommend("1", 999, include_seen=True).items
    assert len(model.update(rows[rows.user == "secret user"]).recommend("secret user")) == 10


@each([lt.BiasedMF, lt.SVDpp, lt.BayesianMF, lt.NMF])
@pytest.mark.parametrize("with_ratings", [True, False])
def test_forgetting_moves_no_other_prediction(kind, with_ratings, tmp_path):
    quick(kind).fit(medium()[0]).save(tmp_path / "model", with_ratings)
    model, pairs = lt.load(tmp_path / "model"), (range(50, 150), range(100, 200))
    before = model.predict(*pairs).tolist()
    assert model.forget(users=range(50), items=[3, 60]).predict(*pairs).tolist() == before


def test_forgetting_nothing_or_everything_is_pointed_out():
    model = lt.Baseline().fit(ratings(T))
    with pytest.warns(lt.DataWarning, match="1 of 2 users, such as 'x'"):
        assert model.forget(users=[1, "x"]).user_ids_.tolist() == [2, 3]
    for arguments in {}, {"users": [2, 3]}, {"users": 2, "items": [10, 12, 13]}:
        with pytest.raises(lt.DataError):
            model.forget(**arguments)
    assert model.user_ids_.tolist() == [2, 3]


@each([lt.BiasedMF, lt.Recommender])
@pytest.mark.parametrize("unit", [None, "s"])
def test_a_refit_on_its_own_data_is_a_fit_on_all_the_rows(kind, unit):
    rows = numbered().to_pandas()
    rows = rows.assign(rating=(rows.rating / 10).round(2), time=1_700_000_000 + rows.index)
    rows["time"] = pd.to_datetime(rows.time, unit=unit).dt.as_unit("us") if unit else rows.time
    first, late = rows[rows.user > 9], rows[rows.user <= 9]
    given = quick(kind).fit(first).update(late).data_
    frame = given.to_pandas().sort_values("time", ignore_index=True)
    pd.testing.assert_frame_equal(frame, rows)
    assert quick(kind).fit(given).user_ids_.tolist() == sorted(set(rows.user))


def test_interactions_come_back_with_their_summed_weights():
    model = lt.Popular().fit(lt.Interactions(["a", "b"], [1, 2], [2, 1]))
    given = model.update(lt.Interactions(["a"], [1], [3])).data_
    assert (type(given), given.weights.tolist()) == (lt.Interactions, [5, 1])


@each([lt.BiasedMF, lt.Recommender])
def test_readers_see_a_whole_model_while_ids_come_and_go(kind):
    table = {"item": range(200), "genre": ["jazz", "folk"] * 100}
    model, done = quick(kind).fit(medium()[0], item_features=table), threading.Event()

    def read():
        while not done.is_set():
            found = model.recommend(150, 20, diversity=0.3)
            assert len(set(found.items)) == 20 and np.isfinite(found.scores).all()
            assert np.isfinite(model.explain(150, 150).prediction)

    def write(first):
        for n in range(first, first + 8):
            model.add_items({"item": [1000 + n], "genre": ["jazz"]}).forget(users=n, items=n)

    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(read) for _ in range(2)]
        try:
            list(pool.map(write, (0, 8)))
        finally:
            done.set()
        assert [reader.result() for reader in readers] == [None, None]
    assert set(model.item_ids_) == {*range(16, 200), *range(1000, 1016)}


def test_an_interrupted_change_leaves_the_model(monkeypatch):
    table = {"item": range(200), "genre": ["jazz", "folk"] * 100}
    model = quick(lt.BiasedMF).fit(train := medium()[0], item_features=table)
    before = pickle.dumps(model)

    def interrupt(*_):
        raise KeyboardInterrupt

    for name in "selected", "fold_in":
        monkeypatch.setattr(f"latentia.scoring.factors.Factors.{name}", interrupt)
    for change in (
        lambda: model.forget(users=1),
        lambda: model.add_items({"item": [999], "genre": ["jazz"]}),
        lambda: model.fit(train, start=model),
        lambda: model.fit(train, item_features=table),
    ):
        with pytest.raises(KeyboardInterrupt):
            change()
        assert pickle.dumps(model) == before


@each([lt.BiasedMF, lt.ImplicitMF, lt.BayesianMF])
def test_a_start_that_a_callback_cut_short_is_trained_in_full(kind):
    cut_short = kind().fit(train := medium()[0], callback=lambda _: True)
    assert len(kind().fit(train, start=cut_short).history_) == len(kind().fit(train).history_)
