"""EASE's kernels against the reference: the regressions, then scores and lists."""

import numpy as np
import pytest

from latentia import kernels
from reference import ease
from replay import LEVELS, simd_level


def skewed_histories(seed, users, items, longest):
    """A few items are popular and most are rare. Some users and some items have nothing."""
    random = np.random.default_rng(seed)
    chances = random.lognormal(0, 1.2, items)
    lengths = random.integers(longest + 1, size=users)
    return [random.choice(items, n, False, chances / chances.sum()).tolist() for n in lengths]


def sparse(rows, values=None):
    columns = np.array([column for row in rows for column in row], np.uint32)
    values = np.ones(len(columns)) if values is None else values
    return np.cumsum([0, *map(len, rows)]), columns, np.asarray(values, np.float32)


def dense(weights):
    starts, targets, values = weights
    size = len(starts) - 1
    matrix = np.zeros((size, size))
    matrix[np.repeat(np.arange(size), np.diff(starts)), targets] = values
    return matrix


def fit(histories, limits, w=None, penalty=3.0, share=0.0, longest=4096, negligible=0.0, threads=1):
    w = np.ones(len(histories)) if w is None else w
    arrays = sparse(histories), np.asarray(w, np.float32), np.asarray(limits, np.uint32)
    return kernels.item_regressions(
        *arrays, penalty, share, longest, negligible, 2**32, np.empty(0, "f4"), lambda: 0, threads
    )


def uneven_weights(users):
    """No two similarities tie under these, so the neighbours are beyond doubt."""
    return np.random.default_rng(1).uniform(0.5, 2, users).astype(np.float32).tolist()


@pytest.mark.parametrize("items", [1, 2, 17, 101])
@pytest.mark.parametrize(("penalty", "share"), [(0.01, 0.0), (20.0, 0.5), (1e9, 0.0)])
def test_with_every_item_as_a_neighbor_it_is_the_closed_form(items, penalty, share):
    histories, w = skewed_histories(items, 150, items, min(items, 12)), uneven_weights(150)
    g = ease.gram(histories, items, w)
    expected = ease.closed_form(g, [penalty + share * g[j][j] for j in range(items)])
    found = dense(fit(histories, [items - 1] * items, w, penalty, share))
    np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("level", LEVELS)
def test_regressions_on_all_others_are_the_closed_form_too(level):
    """One user has everything, so all items meet. One limit is short, so each is solved alone."""
    histories = [*skewed_histories(0, 80, 43, 10), list(range(43))]
    expected = np.array(ease.closed_form(ease.gram(histories, 43, [1.0] * 81), [3.0] * 43))
    with simd_level(level):
        found = dense(fit(histories, [1] + [42] * 42))
    np.testing.assert_allclose(found[:, 1:], expected[:, 1:], atol=1e-5)


@pytest.mark.parametrize(
    ("users", "items", "longest"),
    [(300, 40, 15), (300, 150, 20), (250, 400, 4)],
    ids=["rows of G are kept", "rows are worked out again", "rows are nearly empty"],
)
def test_restricted_neighbors_give_the_references_weights(users, items, longest):
    histories, w = skewed_histories(2, users, items, longest), uneven_weights(users)
    g, limits = ease.gram(histories, items, w), [item % 19 for item in range(items)]
    for i in range(items):
        # Two items with the same users would tie for the last place.
        scores = [g[j][i] / g[j][j] ** 0.5 for j in ease.neighbors(g, i, items)]
        while 0 < limits[i] < len(scores) and scores[limits[i] - 1] < scores[limits[i]] * 1.0001:
            limits[i] -= 1
    expected = ease.regressions(g, [2 + 0.3 * g[j][j] for j in range(items)], limits)
    assert np.count_nonzero(expected) > items
    for level in LEVELS:
        with simd_level(level):
            found = dense(fit(histories, limits, w, 2.0, 0.3))
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_long_history_counts_as_several_users():
    others, everything = skewed_histories(3, 40, 30, 5), list(range(30))
    by_popularity = np.argsort(-np.bincount(sparse(others)[1], minlength=30), kind="stable")
    dealt = [by_popularity[part::4].tolist() for part in range(4)]
    expected = dense(fit([*others, *dealt], [20] * 30))
    np.testing.assert_array_equal(dense(fit([*others, everything], [20] * 30, longest=8)), expected)


def test_negligible_weights_are_dropped_unless_they_are_an_items_best():
    histories = skewed_histories(4, 300, 60, 15)
    full = dense(fit(histories, [25] * 60, penalty=100.0))
    small, weak = np.abs(full) <= 0.02, np.abs(full) <= np.abs(full).max(axis=0) / 4
    assert (small & ~weak).any() and (weak & ~small).any()
    found = dense(fit(histories, [25] * 60, penalty=100.0, negligible=0.02))
    np.testing.assert_array_equal(found, np.where(small & weak, 0, full))


@pytest.mark.parametrize("most", [4, 5])
def test_identical_items_under_a_vanishing_penalty_share_their_weight(most):
    found = dense(fit([[0, 1, 2]] * 50 + [[3, 4, 5]] * 7, [most] * 6, penalty=1e-300))
    np.testing.assert_allclose(found, np.kron(np.eye(2), 1 - np.eye(3)) / 2, atol=1e-4)


@pytest.mark.parametrize(("items", "most"), [(1500, 90), (300, 299)])
def test_weights_have_the_same_bytes_on_any_number_of_threads(items, most):
    histories, w = skewed_histories(5, 1000, items, 60), uneven_weights(1000)
    fits = [fit(histories, [most] * items, w, threads=threads) for threads in (1, 2, 5)]
    assert len({b"".join(array.tobytes() for array in weights) for weights in fits}) == 1


# Scores and lists

ITEMS, CATALOGUE = 1003, 1010
"""The last few items came after the fit, and have no weights."""
BASE = np.random.default_rng(9).choice(np.float32([0, 0, 1e-30, 0.04]), CATALOGUE)


@pytest.fixture(scope="module")
def served():
    """Dense, short and empty rows of weights, under histories that have few or many of each."""
    random = np.random.default_rng(6)
    lengths = [900] * 11 + [60] * 89 + [5] * 800 + [0] * 103
    rows = [np.sort(random.choice(ITEMS, n, replace=False)) for n in lengths]
    weights = sparse(rows, random.normal(0.1, 0.2, sum(lengths)).round(1))
    histories = [[], [950], [200], [1005, 300], list(range(11)), list(range(CATALOGUE - 3))]
    for first, last, count in [(100, CATALOGUE, 8), (11, 200, 20), (0, 40, 14)] * 12:
        histories.append((first + random.choice(last - first, count, replace=False)).tolist())
    h = sparse(histories, random.choice([0.3, 1.0, 1.7], sum(map(len, histories))))
    packed, users = (
        kernels.ItemWeights(weights, len(weights[0]) - 1),
        np.arange(len(histories), dtype=np.uint32),
    )
    items = np.tile(np.arange(CATALOGUE, dtype=np.uint32), len(users))
    scores = packed.pairs(h, BASE, users.repeat(CATALOGUE), items, 1).reshape(len(users), -1)
    return weights, packed, h, users, scores


def test_a_score_is_the_sum_of_the_historys_weights(served):
    weights, _, (starts, columns, h), users, scores = served
    matrix = np.pad(dense(weights), (0, CATALOGUE - ITEMS)).tolist()
    for user in users:
        span = slice(starts[user], starts[user + 1])
        history = list(zip(columns[span].tolist(), h[span].tolist(), strict=True))
        expected = [ease.score(matrix, history, item) for item in range(0, CATALOGUE, 7)]
        np.testing.assert_allclose(scores[user, ::7], BASE[::7] + expected, atol=1e-5)


@pytest.mark.parametrize("threads", [1, 3])
def test_scattered_pairs_have_the_same_bits_as_runs(served, threads):
    _, packed, h, users, scores = served
    random = np.random.default_rng(7)
    who, what = random.choice(users, 9000), random.integers(CATALOGUE, size=9000, dtype=np.uint32)
    np.testing.assert_array_equal(packed.pairs(h, BASE, who, what, threads), scores[who, what])
    unknown = np.array([[kernels.UNKNOWN, 4], [0, kernels.UNKNOWN]], np.uint32)
    assert packed.pairs(h, BASE, *unknown, threads).tolist() == [BASE[0], 0]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("length", [1, 10, CATALOGUE])
@pytest.mark.parametrize("share_allowed", [None, 0.5, 0.005])
def test_lists_are_the_sorted_scores_of_the_pairs(served, level, length, share_allowed):
    _, packed, h, users, scores = served
    random = np.random.default_rng(8)
    allowed = share_allowed and random.random(CATALOGUE) < share_allowed
    excluded = [random.choice(CATALOGUE, 30) for _ in users]
    left_out = [(h, users), (sparse(excluded), users)]
    with simd_level(level):
        found = packed.top(h, BASE, users, kernels.Filter(allowed, left_out), length, 2)
    for user, items, values in zip(users, *found, strict=True):
        eligible = np.ones(CATALOGUE, bool) if allowed is None else allowed.copy()
        eligible[excluded[user]] = eligible[h[1][h[0][user] : h[0][user + 1]]] = False
        order = np.argsort(-scores[user], kind="stable")
        expected = order[eligible[order]][:length]
        assert items.tolist() == expected.tolist() + [kernels.UNKNOWN] * (length - len(expected))
        np.testing.assert_array_equal(values[: len(expected)], scores[user, expected])
