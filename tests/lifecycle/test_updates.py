"""However new rows are batched, they give the same histories and nearly the same model."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia as lt
from cases import ALL, EVERY, WITH_FACTORS, T, each, medium, quick, ratings, raw
from latentia.models.base.serving import state

pytestmark = pytest.mark.filterwarnings("ignore:merged")
ROW = st.tuples(st.integers(0, 4), st.integers(10, 15), st.integers(1, 5), st.integers(0, 3))


def history(model):
    """`{(user, item): (value, time)}`, and each item's count."""
    histories, users, items = state(model).histories, model.user_ids_, model.item_ids_
    by_user, times, _, _ = histories.pairs
    times = [None] * len(by_user.values) if times is None else times
    pairs = zip(users[by_user.rows()], items[by_user.columns], strict=True)
    entries = dict(zip(pairs, zip(by_user.values, times, strict=True), strict=True))
    return entries, dict(zip(items, histories.item_counts, strict=True))


@each(EVERY)
@settings(max_examples=10)
@given(st.lists(st.lists(ROW, min_size=1, max_size=8), min_size=2, max_size=5), st.booleans())
def test_any_batches_leave_one_history_and_files_change_nothing(tmp_path, kind, batches, timed):
    form = lt.Ratings if kind in ALL else lt.Interactions

    def data(*some):
        return form(*zip(*(row[: 3 + timed] for batch in some for row in batch), strict=True))

    stepwise, stored, at_once = (quick(kind, epochs=2).fit(data(batches[0])) for _ in range(3))
    for batch in batches[1:]:
        stepwise.update(data(batch))
        stored.save(tmp_path / "model")
        stored = lt.load(tmp_path / "model").update(data(batch))
    at_once.update(data(*batches[1:]))
    refitted = lt.Baseline().fit(data(*batches)) if kind in ALL else quick(kind).fit(data(*batches))
    assert history(stepwise) == history(stored) == history(at_once) == history(refitted)
    lists = (m.recommend([*m.user_ids_, "stranger"], include_seen=True) for m in (stepwise, stored))
    assert len({(each.items.tobytes(), each.scores.tobytes()) for each in lists}) == 1


@each(ALL)
@pytest.mark.parametrize("size", [260, 7])
def test_a_new_item_keeps_learning(kind, size):
    train, _ = medium()
    users = np.unique(train.users)[:280]
    new = lt.Ratings(users, ["new"] * 280, [5] * 20 + [1] * 260)
    at_once, stepwise = (quick(kind).fit(train) for _ in range(2))
    for rows in np.split(np.arange(280), range(20, 280, size)):
        stepwise.update(new.take(rows))
    expected = at_once.update(new).predict(users, "new").mean()
    assert stepwise.predict(users, "new").mean() == pytest.approx(expected, abs=0.1)
    assert expected < 1.7


@each(ALL)
def test_an_item_follows_changed_ratings_too(kind):
    train, _ = medium()
    model, item = quick(kind).fit(train), np.bincount(train.items).argmax()
    for users in np.array_split(train.users[train.items == item], 40):
        model.update(lt.Ratings(users, [item] * len(users), [1] * len(users)))
    assert model.predict(model.user_ids_, item).mean() < 1.6


@each(ALL)
def test_the_newer_rating_wins(kind):
    def fitted(time):
        return quick(kind).fit(ratings([(*row, time) for row in T]))

    model = fitted("2024-06-01")
    before = model.predict(1, 10, clip=False)
    assert model.update(ratings([(1, 10, 1, "2023-01-31")])).predict(1, 10, clip=False) == before
    for later in ("2024-06-01",), ("2025-01-31",), (1_800_000_000,), ():
        assert history(fitted("2024-06-01").update(ratings([(1, 10, 1, *later)])))[0][1, 10][0] == 1


@pytest.mark.parametrize(
    ("time", "cause"), [("01/02/2024", "ambiguous"), (7, "dates and .* numbers")]
)
def test_times_that_cannot_be_put_in_order_are_refused(time, cause):
    model = lt.Baseline().fit(ratings([(*row, "2024-01-15") for row in T]))
    with pytest.raises(lt.DataError, match=cause):
        model.update(ratings([(1, 10, 1, time)]))
    assert history(model.update(ratings([(9, 10, 1, "soon")])))[0][9, 10][0] == 1


@each(ALL)
def test_ratings_that_the_model_has_change_nothing(kind):
    train, test = medium()
    model = quick(kind).fit(train)
    assert raw(model, test).tolist() == raw(model.update(train), test).tolist()


@each([lt.BiasedMF, lt.SVDpp, lt.RegularizedMF])
def test_one_more_rating_each_loses_nothing_under_a_weak_penalty(kind):
    train, test = lt.train_test_split(lt.datasets.synthetic(900, 1500, 100_000), 0.2)
    train, new = lt.train_test_split(train, 1, by="per_user")
    weak = {"epochs": 20, "learning_rate": 0.005, "regularization": 0.02, "init_scale": 0.1}
    model = kind(factors=100, init="normal", **weak).fit(train)
    before = lt.evaluate(model, test).rmse
    assert lt.evaluate(model.update(new), test).rmse <= before


@each(WITH_FACTORS)
def test_a_strangers_list_is_the_same_after_a_file(kind, tmp_path):
    train, test = medium()
    model = quick(kind).fit(train)
    model.recommend("stranger"), model.similar_items(1)
    model.update(test).save(tmp_path / "model")
    loaded = lt.load(tmp_path / "model")
    for call in lambda m: m.recommend("stranger"), lambda m: m.similar_items(1):
        assert call(model).scores.tolist() == call(loaded).scores.tolist()


def with_one_more(data, value):
    return lt.Ratings([*data.users, 0], [*data.items, "typo"], [*data.values, value])


@each(ALL)
@pytest.mark.parametrize(("typo", "end"), [(10, 5), (1e9, 5), (-3, 1)])
def test_a_stray_rating_counts_as_the_nearest_end(kind, typo, end):
    train, test = medium()
    for change in (
        lambda value: quick(kind).fit(with_one_more(train, value)),
        lambda value: quick(kind).fit(train).update(lt.Ratings([0], ["typo"], [value])),
    ):
        with pytest.warns(lt.DataWarning, match=r"\(user 0, item 'typo'\) lies far") as caught:
            model = change(typo)
        assert (len(caught), model.settings_["scale"]) == (1, (1, 5))
        assert (
            model.predict(test.users, "typo").tolist()
            == change(end).predict(test.users, "typo").tolist()
        )
    with pytest.warns(lt.DataWarning, match="nearest end"):
        found = model.recommend_for({1: typo})
    assert found.scores.tolist() == model.recommend_for({1: end}).scores.tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "draw",
    [
        lambda random, n: random.normal(size=n),
        lambda random, n: random.lognormal(0, 2, n).round(),
        lambda random, n: random.geometric(0.5, n),
        lambda random, n: random.poisson(2, n),
        lambda random, n: random.zipf(2.5, n),
        lambda random, n: random.exponential(size=n) * (random.random(n) < 0.005),
    ],
)
@pytest.mark.parametrize("count", [300, 8000])
def test_continuous_and_long_tailed_values_are_left_alone(draw, count):
    train = medium()[0].take(np.arange(count))
    for seed in range(10):
        values = draw(np.random.default_rng(seed), count) + 0.0
        values[0] = values.max() + 1
        model = lt.Baseline().fit(lt.Ratings(train.users, train.items, values))
        model.update(lt.Ratings([0], ["new"], [3 * values[0]]))
        assert model.settings_["scale"] == (values.min(), 3 * values[0])


@pytest.mark.filterwarnings("error")
def test_a_given_scale_or_a_near_level_is_no_stray():
    train, _ = medium()
    assert lt.Baseline().fit(with_one_more(train, 0)).settings_["scale"] == (0, 5)
    model = lt.Baseline(scale=(1, 10)).fit(with_one_more(train, 10))
    assert history(model)[0][0, "typo"][0] == 10
    with pytest.raises(lt.DataError, match="another scale"):
        lt.Baseline().fit(train).update(
            lt.Ratings(range(20), [1] * 20, [*range(1, 11)] * 2 + np.ones(20))
        )


@each(ALL)
def test_ratings_that_are_all_equal_are_refused(kind):
    train, _ = medium()
    for value in 1, 0, 0.1:
        with pytest.raises(lt.DataError, match="Recommender"):
            kind().fit(lt.Ratings(train.users[:100], train.items[:100], [value] * 100))


@pytest.mark.parametrize(
    "settings", [{"hogwild": True, "step": "batch"}, {"init_scale": 0}], ids=str
)
def test_a_setting_without_effect_is_refused(settings):
    with pytest.raises(lt.DataError, match=next(iter(settings))):
        lt.BiasedMF(**settings).fit(ratings(T))


def test_a_penalty_by_count_reaches_every_parameter():
    resolved = lt.IntegratedModel(regularization=lt.ByCount(0.5, 9)).fit(ratings(T)).settings_
    # There are nine ratings of four items.
    assert resolved["implicit_regularization"] == resolved["neighbor_regularization"] == 0.5 + 4


def test_an_update_during_a_fit_waits_and_is_not_lost():
    train, _ = medium()
    model, jobs = quick(lt.BiasedMF).fit(ratings(T)), []
    with ThreadPoolExecutor(1) as pool:

        def meanwhile(history):
            if not jobs:
                jobs.append(pool.submit(model.update, lt.Ratings(["late"], [1], [5])))
                with pytest.raises(TimeoutError):
                    jobs[0].result(0.2)
                assert len(model.recommend(1)) == 1  # Readers do not wait.
                with pytest.raises(lt.DataError, match="within its own fit"):
                    model.update(ratings(T))

        model.fit(train, callback=meanwhile)
        jobs[0].result()
    assert model.user_ids_.tolist() == [*np.unique(train.users), "late"]


def test_a_large_update_ends_while_small_ones_keep_arriving():
    model, done, small = quick(lt.BiasedMF).fit(medium()[0]), threading.Event(), []

    def keep_updating():
        while not done.is_set():
            small.append(f"user {len(small)}")
            model.update(lt.Ratings(small[-1:], [1], [5]))

    with ThreadPoolExecutor(2) as pool:
        stream, large = pool.submit(keep_updating), lt.datasets.synthetic(3000, 300, 100_000)
        try:
            pool.submit(model.update, large).result(60)
        finally:
            done.set()
        stream.result()
    assert {*small, *large.users} <= set(model.user_ids_)


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_during_a_change_or_a_first_list_leaves_both_sides_working():
    import signal

    train, test = medium()
    model, stop = lt.BiasedMF(epochs=1, regularization=0.1).fit(train), threading.Event()

    def keep_busy():
        while not stop.is_set():
            model.fit(train).recommend(1)

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_busy)
        try:
            for _ in range(15):
                if (child := os.fork()) == 0:
                    signal.alarm(30)
                    os._exit(len(model.update(test).recommend(1)))
                assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 10
        finally:
            stop.set()
        busy.result(30)
