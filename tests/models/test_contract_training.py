"""What holds of every fit."""

import numpy as np
import pytest

import latentia as lt
from cases import (
    ALL,
    BY_DESCENT,
    WITH_ARRAYS,
    WITH_FACTORS,
    WITH_STEPS,
    T,
    each,
    medium,
    quick,
    ratings,
    raw,
    two_camps,
)


@each(WITH_FACTORS)
def test_factors_are_learned_from_tiny_data(kind):
    shown, hidden = two_camps()
    assert lt.evaluate(kind().fit(shown), hidden).rmse < 1


@each(BY_DESCENT)
@pytest.mark.parametrize("epochs", [None, 1])
def test_a_huge_rate_is_an_error_and_the_model_stays(kind, epochs):
    model = kind().fit(ratings(T))
    before = model.predict(1, 13)
    with pytest.raises(lt.DivergenceError, match=r"epoch \d+: lower learning_rate"):
        model.set_params(learning_rate=50, epochs=epochs).fit(ratings(T))
    assert model.predict(1, 13) == before


@each(ALL)
@pytest.mark.parametrize(
    "tails", ["one outlier", pytest.param("play counts", marks=pytest.mark.slow)]
)
def test_heavy_tails_leave_a_finite_model(kind, tails):
    train, test = medium()
    values = train.values.copy()
    if tails == "one outlier":
        values[7] = 1e6
    else:
        values = np.random.default_rng(0).lognormal(0, 3, len(values))
    model = kind().fit(lt.Ratings(train.users, train.items, values))
    assert np.abs(raw(model, test)).max() < 3 * values.max()


@each(WITH_STEPS)
@pytest.mark.parametrize("step", ["user", "batch"])
def test_derived_rates_converge_for_summed_steps(kind, step):
    train, test = medium()
    model = kind(step=step).fit(train)
    loss = model.history_.loss
    assert loss[-1] < 0.8 * loss[0]
    assert loss[-1] == pytest.approx(min(loss), rel=0.01)
    assert lt.evaluate(model, test).rmse < 0.95 * test.values.std()


@each([lt.BasicMF, lt.RegularizedMF, lt.BiasedMF, lt.PMF])
@pytest.mark.parametrize("init", ["normal", "uniform", "mean"])
def test_a_planted_matrix_is_recovered(kind, init):
    random = np.random.default_rng(0)
    left, right = random.normal(size=(2, 40, 2))
    planted = lt.Ratings.from_matrix((left - left.mean(0)) @ right.T)
    model = kind(factors=2, init=init).fit(planted)
    assert lt.evaluate(model, planted).rmse < 0.05 * planted.values.std()
    assert abs(np.corrcoef(model.item_factors_.T)[0, 1]) < 0.9


@pytest.mark.parametrize("shift", [0, -3, -10])
def test_the_mean_start_predicts_the_mean(shift):
    data = ratings([(u, i, r + shift) for u, i, r in T])
    model = lt.BasicMF(init="mean", init_scale=1e-4, learning_rate=0, epochs=1).fit(data)
    assert raw(model, data) == pytest.approx(31 / 9 + shift, abs=0.01)


@pytest.fixture(scope="module")
def large():
    return lt.datasets.synthetic(3000, 600, 120_000)


@pytest.mark.parametrize(
    "model",
    [*(quick(kind) for kind in ALL), lt.BiasedMF(epochs=3), lt.BiasedMF(step="batch", epochs=3)],
    ids=repr,
)
def test_threads_change_no_byte(model, large, tmp_path):
    results = set()
    for threads in 1, 2, 5:
        model.set_params(threads=threads).fit(large).save(tmp_path / "model")
        lists = model.recommend(model.user_ids_[:150])
        results.add(((tmp_path / "model").read_bytes(), lists.scores.tobytes()))
    assert len(results) == 1


@each(WITH_FACTORS)
def test_the_seed_matters(kind):
    train, test = medium()
    assert not np.array_equal(*(raw(quick(kind, seed=s).fit(train), test) for s in (0, 1)))


@each(BY_DESCENT)
def test_patience_keeps_the_best_epoch(kind):
    train, test = medium()
    random = np.random.default_rng(0)
    train, test = (
        lt.Ratings(r.users, r.items, random.normal(5, size=len(r))) for r in (train, test)
    )
    model = kind(epochs=500, patience=3).fit(train, validation=test)
    curve = model.history_.validation_rmse
    assert len(curve) == np.argmin(curve) + 4 < 500
    assert lt.evaluate(model, test).rmse == min(curve)
    with pytest.raises(lt.DataError, match="validation"):
        model.fit(train)


@each(ALL)
def test_watching_changes_nothing(kind):
    train, test = medium()
    lengths = []
    watched = quick(kind).fit(train, validation=test, callback=lambda h: lengths.append(len(h)))
    assert raw(watched, test).tolist() == raw(quick(kind).fit(train), test).tolist()
    assert lengths == list(range(1, len(watched.history_) + 1))
    assert watched.history_.validation_mae[-1] == lt.evaluate(watched, test).mae
    assert len(quick(kind).fit(train, callback=lambda h: len(h) == 2).history_) == 2


def test_tol_stops_at_the_first_small_fall():
    train, _ = medium()
    model = lt.BiasedMF(epochs=500, learning_rate=0.01, regularization=0.2, tol=1e-3).fit(train)
    loss = np.array(model.history_.loss)
    falls = 1 - loss[1:] / loss[:-1]
    assert falls[-1] <= 1e-3 < falls[:-1].min()


@each(WITH_ARRAYS)
def test_the_fitted_arrays_reproduce_predictions(kind):
    train, _ = medium()
    model = quick(kind).fit(train)
    u, i = model.user_ids_.searchsorted(train.users), model.item_ids_.searchsorted(train.items)
    products = (model.user_factors_[u] * model.item_factors_[i]).sum(1)
    expected = model.offset_ + model.user_biases_[u] + model.item_biases_[i] + products
    assert raw(model, train) == pytest.approx(expected, abs=1e-5)
    assert not model.user_factors_.flags.writeable
    assert not model.item_ids_.flags.writeable


def test_given_numbers_stand_for_the_prefixed_settings():
    model = lt.IntegratedModel(learning_rate=0.01, regularization=0.2, bias_regularization=0.5)
    settings = model.fit(ratings(T)).settings_
    assert {v for name, v in settings.items() if name.endswith("learning_rate")} == {0.01}
    assert settings["implicit_regularization"] == settings["neighbor_regularization"] == 0.2
    assert (settings["bias_regularization"], settings["decay"]) == (0.5, 1)


@pytest.mark.parametrize(
    "settings",
    [
        {"factors": 0},
        {"factors": 2.5},
        {"factors": 10**9},
        {"epochs": True},
        {"learning_rate": -1},
        {"learning_rate": float("nan")},
        {"regularization": (1, 2, 3)},
        {"decay": "cosine"},
        {"init": "zeros"},
        {"momentum": 0.5},
        {"scale": (5, 1)},
        {"threads": 0},
        {"seed": -1},
        {"hogwild": "yes"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(lt.DataError, match=next(iter(settings))):
        lt.BiasedMF(**settings).fit(ratings(T))


def test_the_bar_shows_only_when_wanted(capsys):
    quick(lt.BiasedMF).fit(ratings(T))
    assert capsys.readouterr() == ("", "")
    quick(lt.BiasedMF, progress=True).fit(ratings(T))
    assert "8/8" in capsys.readouterr().err


def test_the_small_worked_example():
    matrix = [[5, 3, 0, 1], [4, 0, 0, 1], [1, 1, 0, 5], [1, 0, 0, 4], [0, 1, 5, 4]]
    known = lt.Ratings.from_matrix(matrix, missing=0)
    model = lt.RegularizedMF(
        factors=3,
        epochs=5000,
        learning_rate=0.0004,
        regularization=0.01,
        decay=1,
        init="uniform",
        init_scale=1,
    )
    worst = np.array(
        [
            abs(raw(model.set_params(seed=s).fit(known), known) - known.values).max()
            for s in range(200)
        ]
    )
    assert 0.05 < np.median(worst) < 0.15
    assert (worst < 0.6).sum() >= 195
    loss = model.history_.loss
    assert loss[-100] - loss[-1] < 0.01 * (loss[0] - loss[99])


@each([lt.BasicMF, lt.RegularizedMF, lt.BiasedMF, lt.SVDpp, lt.BayesianMF])
def test_defaults_find_structure_under_little_noise(kind):
    random = np.random.default_rng(0)
    matrix = 3 + random.normal(size=(600, 3)) @ random.normal(size=(3, 400)) / 3**0.5
    matrix += random.normal(0, 0.1, matrix.shape)
    matrix[random.random(matrix.shape) > 0.17] = np.nan
    train, test = lt.train_test_split(lt.Ratings.from_matrix(matrix), 0.1)
    assert lt.evaluate(kind().fit(train), test).rmse < 0.15


@pytest.mark.parametrize(
    "model",
    [lt.BiasedMF(), lt.BiasedMF(step="user", epochs=30), lt.SVDpp(), lt.IntegratedModel()],
    ids=repr,
)
def test_racing_threads_learn_as_well_as_ordered_ones(model):
    """There are enough ratings for the kernels to wake their threads."""
    train, test = lt.train_test_split(lt.datasets.synthetic(2000, 300, 110_000), 10_000)
    ordered = lt.evaluate(model.fit(train), test).rmse
    racing = lt.evaluate(model.set_params(hogwild=True, threads=4).fit(train), test).rmse
    assert racing == pytest.approx(ordered, abs=0.005)
    assert racing < lt.evaluate(lt.Baseline().fit(train), test).rmse - 0.03
