"""The kernel of the time term, against the reference."""

import numpy as np
import pytest

from latentia import kernels
from reference import times as reference

SCALES, HORIZON, DAMPING = np.array([0.01, 1.0, 30.0]), 5.0, 3.0


def problem(seed, users, longest, weighted=True):
    """With empty rows, tied and unknown times, and times before and after all of a user's."""
    random = np.random.default_rng(seed)
    starts, asked = (np.append(0, random.integers(0, longest, users).cumsum()) for _ in range(2))
    times, when = random.integers(0, 40, starts[-1]) / 2, random.integers(-9, 60, asked[-1]) / 2
    for each in times, when:
        each[random.random(len(each)) < 0.1] = -np.inf
    rows = starts, np.zeros(len(times), np.uint32), random.uniform(1, 5, len(times)).astype("f4")
    weights = random.lognormal(size=len(times)).astype("f4") if weighted else None
    rated = rows, times, random.normal(size=len(times)), weights
    return rated, (asked, when, random.uniform(1, 5, len(when))), random.normal(size=(12, 2))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("weighted", [False, True])
def test_it_equals_the_sums_over_all_ratings(seed, weighted):
    rated, asked, weights = problem(seed, 70, 12, weighted)
    found = kernels.nearby_terms(rated, asked, SCALES, HORIZON, DAMPING, weights, 1)
    (starts, _, ratings), times, residuals, own = rated
    own = own if weighted else np.ones(len(times))
    events, expected = np.column_stack((times, ratings, residuals, own)).tolist(), []
    for user in range(70):
        history = events[starts[user] : starts[user + 1]]
        for at in range(asked[0][user], asked[0][user + 1]):
            inputs = reference.inputs(history, asked[1][at], asked[2][at], SCALES, HORIZON, DAMPING)
            expected.append(reference.outputs(weights.tolist(), inputs))
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_threads_change_no_byte():
    rated, asked, weights = problem(0, 500, 100)
    one, three = (
        kernels.nearby_terms(rated, asked, SCALES, HORIZON, DAMPING, weights, n) for n in (1, 3)
    )
    assert one.any() and one.tobytes() == three.tobytes()
