"""Predictions for given times."""

import functools
import pickle
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from cases import ALL, each, quick
from command_line import CommandLine
from latentia.models.base.serving import state
from latentia.training.trials import times as trial
from reference import times as reference

START, DAY = 1_700_000_000, 86_400
pytestmark = pytest.mark.filterwarnings("ignore:.*of the test rows")


@functools.cache
def sittings(mood=0.7, seed=0):
    """Each user rates in four sittings, and a sitting's mood shifts all of its ratings."""
    plain, random = lt.datasets.synthetic(200, 150, 9000), np.random.default_rng(seed)
    sitting = 4 * plain.user_side.codes + random.integers(0, 4, len(plain))
    times = START + DAY * random.integers(0, 300, 800)[sitting] + random.integers(0, 600, 9000)
    values = np.maximum(plain.values + mood * random.normal(size=800)[sitting], 0)
    return lt.Ratings(plain.users, plain.items, values, times)


def with_times(ratings, times):
    return lt.Ratings(ratings.users, ratings.items, ratings.values, times)


TRAIN, TEST = lt.train_test_split(sittings(), 0.2)


def timed(model, test=TEST):
    return model.predict(test, times=test.times)


@pytest.fixture
def model():
    return lt.Baseline().fit(TRAIN)


@each([*ALL, lt.Recommender])
def test_every_model_gains_and_is_unchanged_without_times(kind, tmp_path):
    model, untimed = (quick(kind).fit(rows) for rows in (TRAIN, TRAIN.without_times()))
    result = lt.evaluate(model, TEST)
    assert result.timed_rmse < 0.93 * result.rmse
    assert result.timed_rmse == pytest.approx(lt.rmse(TEST.values, timed(model)))
    assert model.predict(TEST).tobytes() == untimed.predict(TEST).tobytes()
    assert lt.evaluate(untimed, TEST) == result | {"timed_rmse": None}
    model.save(tmp_path / "model")
    assert timed(lt.load(tmp_path / "model")).tobytes() == timed(model).tobytes()


@pytest.mark.parametrize("weighted", [False, True])
def test_a_prediction_equals_the_reference(weighted):
    weights = np.random.default_rng(0).uniform(1, 50, len(TRAIN)) ** weighted
    model = lt.Baseline().fit(TRAIN.with_weights(weights) if weighted else TRAIN)
    term, (user, item, time) = state(model).time_term.chosen(1), first_row()
    own = TRAIN.take(rows := np.flatnonzero(TRAIN.users == user))
    residuals = own.values - model.predict(own, clip=False)
    history = np.column_stack(
        (own.times, own.values, residuals, weights[rows] / weights.mean())
    ).tolist()
    plain = model.predict(user, item, clip=False)
    inputs = reference.inputs(history, time, plain, term.scales, term.horizon, term.damping)
    shift, _ = reference.outputs(term.weights.tolist(), inputs)
    found = model.predict(user, item, times=time, clip=False)
    assert isinstance(found, float) and found == pytest.approx(plain + shift, abs=1e-6)
    assert abs(shift) > 0.01


def first_row():
    return TEST.users.item(0), TEST.items.item(0), TEST.times.item(0)


@pytest.mark.parametrize("unit", [lambda t: t * 1000, lambda t: (t - START) / DAY, pd.to_datetime])
def test_the_unit_does_not_matter(model, unit):
    convert = functools.partial(unit, unit="s") if unit is pd.to_datetime else unit
    train, test = (with_times(rows, convert(rows.times)) for rows in (TRAIN, TEST))
    np.testing.assert_allclose(timed(lt.Baseline().fit(train), test), timed(model), atol=1e-6)


def test_one_time_may_be_a_number_a_date_or_text(model):
    time = first_row()[2]
    expected, moment = model.predict(TEST, times=np.full(len(TEST), time)), np.datetime64(time, "s")
    assert (expected != model.predict(TEST)).any()
    for same in time, np.array(time), moment, moment.astype("M8[ns]"), str(moment), moment.item():
        np.testing.assert_array_equal(model.predict(TEST, times=same), expected)


def test_nothing_is_added_without_a_rating_nearby(model):
    user, item, time = first_row()
    users, times = [user, user, -5], [time + 9000 * DAY, None, time]
    np.testing.assert_array_equal(
        model.predict(users, item, times=times), model.predict(users, item)
    )
    assert model.predict([], [], times=[]).shape == (0,)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (START * 1000, "Unix seconds and the new ones are Unix milliseconds"),
        ([START] * 3, "2 users, 3 times"),
        (["2024-01-31", "soon"], "'soon'"),
        ({START, START + 1}, "a set has none"),
        (pd.Series([START, START], [1, 0]), "different indexes"),
    ],
)
def test_bad_times_are_refused(model, times, message):
    with pytest.raises(lt.DataError, match=message):
        model.predict(pd.Series([1, 2]), 3, times=times)


def test_a_table_of_pairs_needs_a_time_for_each(model):
    with pytest.raises(lt.DataError, match="3 times for 2 pairs"):
        model.predict([(1, 2), (3, 4)], times=[START] * 3)


def test_evaluate_does_without_times_that_it_cannot_use(model):
    assert lt.evaluate(model, TEST.without_times()).timed_rmse is None
    with pytest.warns(lt.DataWarning, match="no timed_rmse.*milliseconds"):
        assert lt.evaluate(model, with_times(TEST, 1000 * TEST.times)).timed_rmse is None


def test_the_folds_of_a_comparison_are_evaluations(model):
    (fold,) = lt.compare([lt.Baseline()], TRAIN, test=TEST)["Baseline"].folds
    assert fold == lt.evaluate(model, TEST)


def test_models_that_cannot_use_times_say_so(model, tmp_path):
    untimed = lt.Baseline().fit(TRAIN.without_times())
    with pytest.warns(lt.DataWarning, match="fitted without times"):
        np.testing.assert_array_equal(timed(untimed), untimed.predict(TEST))
    model.save(tmp_path / "model", with_ratings=False)
    with pytest.raises(lt.DataError, match="times= needs the training data"):
        timed(bare := lt.load(tmp_path / "model"))
    assert lt.evaluate(bare, TEST).timed_rmse is None


@pytest.mark.parametrize("user", [first_row()[0], 9999])
def test_an_update_counts_at_once(model, user):
    now, items = START + 400 * DAY, model.item_ids_[:12]
    for at, rating in (now, 1), (now + DAY, 5):
        part, items = items[:6], items[6:]
        model.update(lt.Ratings([user] * 6, part, [rating] * 6, at + np.arange(6)))
    low, high = model.predict([user] * 2, 100, times=[now + 10, now + DAY + 10])
    assert low < model.predict(user, 100) < high and high - low > 1


def test_the_term_is_the_same_whenever_it_is_chosen(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(trial, "choose_time_term", None)  # Neither a fit nor an update chooses it.
        early, late = (quick(lt.BiasedMF, threads=n).fit(TRAIN) for n in (1, 3))
        late.update(new := TEST.take(np.arange(300))).set_params(factors=1, seed=5)
    copy = pickle.loads(pickle.dumps(late))
    timed(early)
    assert timed(early.update(new)).tobytes() == timed(late).tobytes() == timed(copy).tobytes()


def test_a_forgotten_user_leaves_no_time_behind(model):
    user, item, time = first_row()
    others = TEST.take(np.flatnonzero(TEST.users != user))
    before = timed(lt.Baseline().fit(TRAIN), others)
    own = np.setdiff1d(TRAIN.times[TRAIN.users == user], TRAIN.times[TRAIN.users != user])
    assert np.float64(own[0]).tobytes() in pickle.dumps(model)
    kept = pickle.dumps(model.forget(users=user))
    assert not any(np.float64(each).tobytes() in kept for each in own)
    assert model.predict(user, item, times=time) == model.predict(user, item)
    np.testing.assert_allclose(timed(model, others), before, atol=0.2)


def test_the_trial_stops_where_the_fit_did():
    stopped = lt.BiasedMF(epochs=10**5, patience=2).fit(TRAIN, validation=TEST)
    result = lt.evaluate(stopped, TEST)
    assert result.timed_rmse < 0.95 * result.rmse


def test_interactions_among_the_ratings_are_no_ratings():
    views = lt.Interactions(TEST.users, TEST.items, times=TEST.times)
    model = quick(lt.SVDpp).fit(TRAIN, interactions=views)
    assert lt.rmse(TEST.values, timed(model)) < 0.93 * lt.rmse(TEST.values, model.predict(TEST))


def test_deviations_stay_calibrated():
    model = lt.BayesianMF(epochs=40, factors=5).fit(TRAIN)
    plain, wide = model.predict(TEST, return_std=True)
    predicted, narrow = model.predict(TEST, times=TEST.times, return_std=True)
    sizes = [np.std((TEST.values - p) / s) for p, s in ((plain, wide), (predicted, narrow))]
    assert narrow.mean() < 0.9 * wide.mean() and sizes[1] == pytest.approx(sizes[0], rel=0.05)
    far = model.predict(TEST, times=datetime(2060, 1, 1), return_std=True)
    np.testing.assert_array_equal(far, (plain, wide))


@functools.cache
def half_noisy():
    """Training and test rows of which half have far more noise, and weights that say which."""
    rows, random = sittings(), np.random.default_rng(1)
    is_noisy = random.random(len(rows)) < 0.5
    values = rows.values + 8 * is_noisy * random.uniform(-1, 1, len(rows))
    weights = np.where(is_noisy, 1, 40)
    return lt.train_test_split(
        lt.Ratings(rows.users, rows.items, values, rows.times, weights=weights), 0.2
    )


def test_noisy_ratings_nearby_count_for_little():
    train, test = half_noisy()
    precise = test.take(np.flatnonzero(test.weights > 1))
    model, alone = (
        lt.Baseline().fit(rows) for rows in (train, train.take(np.flatnonzero(train.weights > 1)))
    )
    result, ideal = lt.evaluate(model, precise), lt.evaluate(alone, precise)
    assert result.timed_rmse < min(0.93 * result.rmse, 1.01 * ideal.timed_rmse)
    expected = np.average((timed(model, test) - test.values) ** 2, weights=test.weights) ** 0.5
    assert lt.evaluate(model, test).timed_rmse == pytest.approx(expected)


def test_equal_weights_give_the_unweighted_term(model):
    weighted = lt.Baseline().fit(TRAIN.with_weights(np.full(len(TRAIN), 8)))
    assert timed(weighted).tobytes() == timed(model).tobytes()


def test_deviations_stay_calibrated_with_weights():
    train, test = half_noisy()
    model, sizes = lt.BayesianMF(epochs=40, factors=5).fit(train), []
    for times in None, test.times:
        predicted, stds = model.predict(test, times=times, return_std=True)
        sizes.append(np.average(((test.values - predicted) / stds) ** 2, weights=test.weights))
    assert sizes[1] ** 0.5 == pytest.approx(sizes[0] ** 0.5, rel=0.05)


def test_each_rating_keeps_its_time_and_its_weight(tmp_path):
    def rows_of(*parts):
        return {
            row for p in parts for row in zip(p.users, p.items, p.times, p.weights, strict=True)
        }

    rows = TRAIN.with_weights(1 + np.arange(len(TRAIN)) % 7)
    for by in "rating", "time", "latest":
        train, test = lt.train_test_split(rows, 0.01, by)
        assert rows_of(train, test) == rows_of(rows)
    first, gone = test.take(np.arange(1)), train.take(np.arange(3))
    model = lt.Baseline().fit(train).update(first).update(test).forget(pairs=gone)
    model.save(tmp_path / "model")
    copy = lt.load(tmp_path / "model")
    assert rows_of(copy.data_) == rows_of(rows) - rows_of(gone)
    assert timed(copy).tobytes() == timed(model).tobytes()


@pytest.mark.parametrize("by", ["rating", "time", "latest"])
@pytest.mark.parametrize("mood", [0, 0.7])
@pytest.mark.parametrize("form", ["seconds", "dates", "shuffled", "one for each user"])
def test_times_do_no_harm(form, mood, by):
    rows = sittings(mood)
    times = {
        "seconds": rows.times,
        "dates": (rows.times // DAY).astype("M8[D]"),
        "shuffled": np.random.default_rng(0).permutation(rows.times),
        "one for each user": rows.users,
    }[form]
    train, test = lt.train_test_split(with_times(rows, times), 0.2, by)
    result = lt.evaluate(lt.BiasedMF().fit(train), test)
    assert result.timed_rmse <= 1.002 * result.rmse


def test_few_ratings_give_no_term():
    model = lt.Baseline().fit(TRAIN.take(np.arange(50)))
    np.testing.assert_array_equal(timed(model), model.predict(TEST))


@pytest.mark.parametrize(
    ("header", "columns", "options", "is_timed"),
    [
        (True, ["user", "item", "time"], "", True),
        (False, ["user", "item", "rating", "time"], "", True),
        (False, ["user", "item", "rating"], "", False),
        (True, ["user", "item"], "", False),
        (True, ["user", "item", "time"], "--no-time", False),
        (True, ["user", "item", "created_at", "updated_at"], "", False),
        (True, ["user", "item", "created_at", "updated_at"], "--time-column updated_at", True),
    ],
)
def test_the_command_reads_times(model, tmp_path, capfd, header, columns, options, is_timed):
    model.save(tmp_path / "model")
    frame = TEST.to_pandas().assign(created_at=TEST.times - 9 * DAY, updated_at=TEST.times)
    frame[columns].to_csv(tmp_path / "pairs.csv", header=header, index=False)
    rows = CommandLine(capfd).rows(f"predict {tmp_path}/model {tmp_path}/pairs.csv {options}")
    expected = timed(model) if is_timed else model.predict(TEST)
    np.testing.assert_allclose([row["prediction"] for row in rows], expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "kind", "target"),
    [
        ("ml-100k", lt.BiasedMF, 0.895),
        ("ml-100k", lt.BayesianMF, 0.866),
        ("ml-latest-small", lt.BiasedMF, 0.816),
        ("ml-latest-small", lt.BayesianMF, 0.797),
    ],
)
def test_real_ratings(data, name, kind, target):
    if name == "ml-100k":
        train, test = (lt.read_ratings(data / name / part) for part in ("u1.base", "u1.test"))
    else:
        ratings = lt.read_ratings(data / name / "ratings.csv")
        order = np.random.RandomState(0).permutation(len(ratings))
        test, train = map(ratings.take, np.split(order, [len(order) // 10]))
    assert lt.evaluate(kind().fit(train), test).timed_rmse <= target
