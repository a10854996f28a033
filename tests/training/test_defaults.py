"""Derived settings hold on data that is nothing like film ratings."""

import warnings

import numpy as np
import pytest

import latentia as lt
import problems
from cases import each, held_out_rmse, medium
from latentia.training.sgd import fit as sgd

WITH_BIASES = [lt.BiasedMF, lt.SVDpp, lt.NeighborhoodModel, lt.IntegratedModel]
WITHOUT_MEAN = [lt.BasicMF, lt.RegularizedMF]


def observed(matrix, count):
    """So many cells to train on, and 5,000 others."""
    cells = np.random.default_rng(1).permutation(matrix.size)[: count + 5000]
    ratings = lt.Ratings(*np.divmod(cells, matrix.shape[1]), matrix.ravel()[cells])
    return ratings.take(np.arange(5000, len(cells))), ratings.take(np.arange(5000))


def low_rank(users, items, rank, noise):
    """The product has a deviation of 1."""
    random = np.random.default_rng(0)
    product = random.normal(size=(users, rank)) @ random.normal(size=(rank, items))
    return product / rank**0.5 + noise * random.normal(size=product.shape)


@pytest.fixture
def updates(monkeypatch):
    """Those of each fit by gradient descent, trials included."""
    counts, make = [], sgd.new_trainer

    def counted(data, config):
        counts.append(data.count * config.epochs)
        return make(data, config)

    monkeypatch.setattr(sgd, "new_trainer", counted)
    return counts


@pytest.mark.parametrize("count", [60_000, 60_001, 200_000])
def test_a_clean_matrix_is_recovered_at_any_size(count):
    model = lt.BiasedMF()
    assert held_out_rmse(model, *observed(low_rank(1000, 500, 5, 0), count)) < 0.02
    assert 5 <= model.settings_["factors"] == model.user_factors_.shape[1] < 10


def test_a_high_rank_gets_more_factors():
    model = lt.BiasedMF()
    assert held_out_rmse(model, *observed(low_rank(350, 350, 70, 0.2), 110_000)) < 0.35
    assert model.settings_["factors"] >= 70


def test_factors_that_are_slow_to_grow_get_more_epochs():
    train, test = observed(low_rank(1000, 500, 5, 0.5), 45_000)
    assert (
        held_out_rmse(lt.PMF(), train, test)
        < 1.05 * held_out_rmse(lt.PMF(epochs=100), train, test)
        < 0.7
    )


@each([lt.BiasedMF, lt.SVDpp, lt.PMF, *WITHOUT_MEAN])
@pytest.mark.parametrize("mean", [0, 3])
def test_pure_noise_is_not_fitted(kind, mean):
    train, test = observed(np.random.default_rng(0).normal(mean, 1, (600, 300)), 15_000)
    assert held_out_rmse(kind(), train, test) < 1.01 * test.values.std()


@each(WITHOUT_MEAN)
def test_a_model_without_a_mean_learns_or_says_what_to_use(kind):
    matrix = low_rank(300, 200, 3, 0.3)
    with warnings.catch_warnings(action="error"):
        assert held_out_rmse(kind(), *observed(matrix + 10, 15_000)) < 0.5
        assert held_out_rmse(lt.BiasedMF(), *observed(matrix + 1000, 15_000)) < 0.4
    with pytest.warns(lt.DataWarning, match="use BiasedMF"):
        kind(epochs=1).fit(observed(matrix + 1000, 15_000)[0])


@each(WITH_BIASES)
def test_prices_leave_no_model_behind_the_baseline(kind):
    random = np.random.default_rng(0)
    prices = random.lognormal(3, 1.5, 300) * random.normal(1, 0.1, (600, 300))
    train, test = observed(prices, 15_000)
    assert held_out_rmse(kind(), train, test) < 1.02 * held_out_rmse(lt.Baseline(), train, test)


@pytest.mark.slow
@each([lt.BiasedMF, lt.SVDpp])
@pytest.mark.parametrize("seed", [3, 10, 27, 1088, 12174, 12290])
def test_drawn_problems_leave_no_model_behind_the_baseline(kind, seed):
    train, test = problems.draw(seed)
    assert held_out_rmse(kind(), train, test) < 1.02 * held_out_rmse(lt.Baseline(), train, test)


def test_ratings_like_those_of_people_cost_only_a_short_pilot(updates):
    model = lt.BiasedMF().fit(lt.datasets.synthetic(6000, 3700, 900_000))
    pilot, final = updates
    assert pilot < 0.25 * final
    assert (model.settings_["factors"], model.settings_["epochs"]) == (64, 30)


def test_svdpp_runs_half_a_pilot_on_ratings_like_those_of_people(updates):
    lt.SVDpp().fit(lt.datasets.synthetic(900, 1600, 80_000))
    pilot, final = updates
    assert pilot < 0.5 * final


def test_nothing_is_tried_with_epochs_and_a_penalty(updates):
    train, _ = medium()
    lt.BiasedMF(epochs=4, regularization=0.1).fit(train)
    lt.BasicMF(epochs=3).fit(train)
    assert updates == [4 * len(train), 3 * len(train)]


def test_a_search_keeps_given_settings_and_shows_only_its_final_fit(updates):
    (train, test), seen = observed(low_rank(200, 100, 2, 0), 6000), []
    model = lt.BiasedMF(factors=9, epochs=50, bias_regularization=0.5)
    model.fit(train, validation=test, callback=lambda history: seen.append(len(history)))
    assert len(updates) > 5
    assert seen == list(range(1, 51))
    names = "factors", "epochs", "bias_regularization"
    assert [model.settings_[name] for name in names] == [9, 50, 0.5]


def test_a_search_gives_the_same_bytes_on_any_threads(tmp_path):
    train, _ = observed(low_rank(600, 400, 3, 0.1), 110_000)
    for threads in 1, 3:
        lt.BiasedMF(epochs=10, threads=threads).fit(train).save(tmp_path / str(threads))
    assert lt.load(tmp_path / "1").settings_["factors"] < 64
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


@each([lt.BiasedMF, lt.SVDpp, lt.PMF])
def test_new_users_are_folded_in_with_the_penalty_that_was_chosen(kind):
    train, test = observed(low_rank(300, 200, 3, 0.02) + np.linspace(-1, 1, 300)[:, None], 12_000)
    is_new = train.users % 20 == 0
    model = kind().fit(train.take(np.flatnonzero(~is_new)))
    model.update(train.take(np.flatnonzero(is_new)))
    assert lt.evaluate(model, test.take(np.flatnonzero(test.users % 20 == 0))).rmse < 0.05
