"""The kernels of weighted ALS against the reference, on every instruction set."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia import kernels
from latentia.data.histories import ITEMS, USERS
from latentia.data.sparse import Sparse, starts_of
from reference import als as reference
from replay import LEVELS, simd_level


class Problem(NamedTuple):
    rows: tuple
    """For each side, as the reference takes them."""
    start: list
    penalty: float


def problem(seed, users, items, factors):
    """Its rows run from empty to full, and some of their weights are zero."""
    random = np.random.default_rng(seed)
    weights = random.normal(4, 5, (users, items)).clip(0).astype(np.float32).tolist()
    rows = [
        {int(item): row[item] for item in random.permutation(items)[: round(share * items)]}
        for row, share in zip(weights, np.linspace(1, 0, users), strict=True)
    ]
    start = [random.normal(0, 0.3, (size, factors)).astype(np.float32) for size in (users, items)]
    return Problem((rows, reference.transposed(rows, items)), start, random.uniform(0.2, 3))


def sparse(rows):
    columns = np.array([column for row in rows for column in row], np.uint32)
    values = np.array([value for row in rows for value in row.values()], np.float32)
    return Sparse(starts_of([len(row) for row in rows]), columns, values)


def solved(rows, fixed, penalty, right=None, threads=1):
    whitening = kernels.als_whitening(kernels.gram(fixed, threads), penalty)
    return kernels.als_solve(rows, fixed, whitening, right, threads)


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4)


sizes = st.integers(1, 14)
problems = st.builds(problem, st.integers(0, 999), sizes, sizes, st.sampled_from([1, 3, 8, 17]))
levels = st.sampled_from(LEVELS)


@given(problems, levels, st.sampled_from([USERS, ITEMS]))
def test_a_half_epoch_run_to_convergence_is_the_exact_solve(case, level, side):
    als, fixed = kernels.Als(*case.start, case.penalty, 1), case.start[1 - side]
    with simd_level(level):
        als.half_epoch(side, sparse(case.rows[side]), 40)
    exact = [reference.solve(row, fixed.tolist(), case.penalty) for row in case.rows[side]]
    close(als.factors(side), exact)
    close(als.factors(1 - side), fixed)


@given(problems, levels, st.integers(1, 3))
def test_the_loss_is_that_of_every_cell_and_never_rises(case, level, steps):
    als = kernels.Als(*case.start, case.penalty, 1)

    def true_loss():
        tables = (als.factors(side).tolist() for side in (USERS, ITEMS))
        return reference.loss(case.rows[USERS], *tables, case.penalty)

    before = true_loss()
    for side in (ITEMS, USERS) * 4:
        with simd_level(level):
            loss = als.half_epoch(side, sparse(case.rows[side]), steps)
        assert loss == pytest.approx(true_loss(), rel=1e-4)
        assert loss <= before * (1 + 1e-5)
        before = loss


@pytest.mark.skipif("avx512" not in LEVELS, reason="this CPU has no AVX-512")
@pytest.mark.parametrize("factors", [64, 100])
def test_avx2_and_avx512_give_the_same_bytes(factors):
    """The workers of a cluster may have either."""
    case, results = problem(0, 100, 30, factors), []
    for level in "avx2", "avx512":
        with simd_level(level):
            als = kernels.Als(*case.start, case.penalty, 1)
            for side in ITEMS, USERS:
                als.half_epoch(side, sparse(case.rows[side]), 2)
            results.append(als.factors(USERS).tobytes())
    assert results[0] == results[1]


@pytest.mark.parametrize(("factors", "users", "items"), [(5, 100, 20), (33, 7, 9), (64, 4, 10)])
def test_epochs_replay_the_reference(factors, users, items):
    case, sides = problem(0, users, items, factors), (ITEMS, USERS, ITEMS, USERS)
    tables = [start.tolist() for start in case.start]
    for side in sides:
        own, fixed = tables[side], tables[1 - side]
        tables[side] = reference.half_epoch(case.rows[side], own, fixed, case.penalty, 2)
    for level in LEVELS:
        with simd_level(level):
            als = kernels.Als(*case.start, case.penalty, 1)
            for side in sides:
                als.half_epoch(side, sparse(case.rows[side]), 2)
            for side in USERS, ITEMS:
                close(als.factors(side), tables[side])


@settings(max_examples=25)
@given(problems, levels)
def test_fold_in_and_explanations_are_exact(case, level):
    rows, fixed = case.rows[USERS], case.start[ITEMS]
    targets = np.arange(len(rows)) % len(fixed)
    with simd_level(level):
        factors = solved(sparse(rows), fixed, case.penalty)
        solutions = solved(sparse(rows), fixed, case.penalty, fixed[targets])
    close(factors, [reference.solve(row, fixed.tolist(), case.penalty) for row in rows])
    for row, target, solution in zip(rows, targets, solutions, strict=True):
        parts = {j: (1 + weight) * fixed[j] @ solution for j, weight in row.items()}
        expected = reference.contributions(row, fixed.tolist(), case.penalty, target)
        assert parts == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("factors", [20, 64, 130])
def test_many_jobs_and_long_rows_are_right_and_the_same_on_any_threads(factors):
    case = problem(1, 1700, 40, factors)
    weights = [sparse(rows) for rows in case.rows]

    def results(threads):
        als = kernels.Als(*case.start, case.penalty, threads)
        losses = [als.half_epoch(side, weights[side], 2) for side in (ITEMS, USERS)]
        losses.append(als.half_epoch(ITEMS, weights[ITEMS], 30))
        users, items = als.factors(USERS), als.factors(ITEMS)
        folded = solved(weights[ITEMS], users, case.penalty, threads=threads)
        return np.array(losses), users, items, folded

    losses, users, items, folded = first = results(1)
    for threads in 2, 3:
        assert [each.tobytes() for each in results(threads)] == [each.tobytes() for each in first]
    known, confidences = np.zeros((40, 1700)), np.ones((40, 1700))
    cells = weights[ITEMS].rows(), weights[ITEMS].columns
    known[cells], confidences[cells] = 1, 1 + weights[ITEMS].values
    users = users.astype(np.float64)
    penalties = case.penalty * np.eye(factors)
    exact = [
        np.linalg.solve(users.T * c @ users + penalties, users.T @ (c * x))
        for c, x in zip(confidences, known, strict=True)
    ]
    close(items, exact), close(folded, exact)
    penalty = case.penalty * (np.sum(users**2) + np.sum(items**2))
    expected = np.sum(confidences * (known - items @ users.T) ** 2) + penalty
    assert losses[-1] == pytest.approx(expected, rel=1e-4)


def test_inconsistent_arrays_are_an_error():
    case = problem(0, 3, 4, 2)
    als = kernels.Als(*case.start, 1.0, 1)
    for rows in case.rows[ITEMS], [{4: 1.0}, {}, {}]:
        with pytest.raises(RuntimeError, match="inconsistent"):
            als.half_epoch(USERS, sparse(rows), 2)
    with pytest.raises(ValueError, match="side"):
        als.factors(2)
