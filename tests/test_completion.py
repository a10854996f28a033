import numpy as np
import pandas as pd
import pytest

import latentia as lt


def hidden(matrix, shown, seed=0):
    return np.where(np.random.default_rng(seed).random(matrix.shape) < shown, matrix, np.nan)


def relative_error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


@pytest.mark.parametrize("draw", ["standard_normal", "random", "standard_exponential"])
@pytest.mark.parametrize(("seed", "unit"), [(1, 1), (2, 1e6), (3, 1e-6)])
def test_a_low_rank_matrix_is_recovered(draw, seed, unit):
    left, right = getattr(np.random.default_rng(seed), draw)((2, 500, 5))
    truth = left @ right.T * unit
    given = hidden(truth, 0.2)
    found = lt.complete(given, factors=5)
    assert relative_error(found, truth) < 1e-3
    assert np.array_equal(found[~np.isnan(given)], given[~np.isnan(given)])
    assert np.isnan(given).any()


def test_noise_is_not_fitted_and_the_rank_need_not_be_known():
    random = np.random.default_rng(0)
    truth = random.normal(size=(200, 3)) @ random.normal(size=(3, 150))
    given = hidden(truth + 0.5 * random.normal(size=truth.shape), 0.4, seed=1)
    gaps = np.isnan(given)
    assert lt.rmse(lt.complete(given)[gaps], truth[gaps]) < 0.3


def test_a_small_table_is_filled_beyond_its_range():
    truth = np.outer(np.arange(1, 7), np.arange(1, 7))
    given = truth.copy()
    given[5, 5] = 0
    assert lt.complete(given, factors=1, missing=0)[5, 5] == pytest.approx(36, rel=0.01)


def test_empty_rows_and_single_cells():
    given = [[2, 4], [4, 8], [np.nan, np.nan]]
    assert lt.complete(given)[2] == pytest.approx([3, 6], rel=0.2)
    assert lt.complete([[3, np.nan]]) == pytest.approx(np.full((1, 2), 3), rel=0.01)
    assert lt.complete([[1, 2]]).tolist() == [[1, 2]]


def test_another_model_can_fill_the_gaps():
    given, model = np.array([[1, 2, np.nan], [3, np.nan, 5]]), lt.Baseline()
    expected = lt.Baseline().fit(lt.Ratings.from_matrix(given)).predict(0, 2, clip=False)
    assert lt.complete(given, model=model)[0, 2] == expected
    assert not hasattr(model, "history_")


def test_small_positive_tables_get_positive_fillings():
    matrix = [[5, 3, 0, 1], [4, 0, 0, 1], [1, 1, 0, 5], [1, 0, 0, 4], [0, 1, 5, 4]]
    assert 0.5 < lt.complete(matrix, missing=0).min() <= lt.complete(matrix, missing=0).max() < 7
    assert lt.complete([[1, np.nan], [np.nan, 1]]) == pytest.approx(np.ones((2, 2)), abs=0.01)
    for seed in range(10):
        truth = np.outer(*np.random.default_rng(seed).integers(1, 6, (2, 10)))
        assert relative_error(lt.complete(hidden(truth, 0.7, seed), factors=1), truth) < 0.01


def test_a_pivoted_frame_comes_back_with_its_labels():
    truth = pd.DataFrame(
        np.outer(np.arange(1.0, 7), np.arange(1, 7)), list("uvwxyz"), list("fedcba")
    )
    given = truth.copy()
    given.loc["z", "a"] = np.nan
    pd.testing.assert_frame_equal(lt.complete(given, factors=1), truth, rtol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_columns_in_different_units_are_filled_better_than_by_their_means(seed):
    wine = pytest.importorskip("sklearn.datasets").load_wine().data
    gaps = np.isnan(given := hidden(wine, 0.9, seed + 1))
    errors = (lt.complete(given) - wine) / wine.std(0)
    assert np.sqrt(np.mean(errors[gaps] ** 2)) < 0.85


def test_a_low_rank_matrix_in_different_units_is_recovered_in_every_column():
    random = np.random.default_rng(0)
    truth = random.normal(size=(200, 3)) @ random.normal(size=(3, 30)) * np.logspace(-3, 3, 30)
    truth[:, 7] = 0.1
    errors = lt.complete(hidden(truth, 0.8, seed=1)) - truth
    assert (np.linalg.norm(errors, axis=0) < 0.01 * np.linalg.norm(truth, axis=0)).all()
