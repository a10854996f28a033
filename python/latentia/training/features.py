"""A ridge regression from features to the rows of a fitted model, weighted by their counts."""

from dataclasses import replace

import numpy as np

from latentia import kernels
from latentia.data.histories import USERS, Histories
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import Array, Floats
from latentia.scoring.factors import Factors
from latentia.scoring.feature_map import FeatureMap
from latentia.scoring.fold_in.confidence import ConfidenceSolver
from latentia.scoring.fold_in.non_negative import NonNegativePrior
from latentia.scoring.fold_in.priors import NormalPrior

_PENALTIES = np.array([0.3, 1, 3, 10, 30, 300], np.float32)
"""The ridge penalties to try, in units of one row of the mean weight."""
_MOST_EXPLAINED = 0.95
"""Features that were always right may still be wrong about the next row."""
_USEFUL, _TRUSTED_BELOW = 0.05, 10.0
"""Features that explain this share of the factors' variance get the full trust in a thin row of the
fit. The trust ends at the second count, or at the typical one if that is lower."""
_TRIAL_FACTORS, _TRIAL_ROWS = 3, 50_000
_STEPS, _TRIAL_STEPS = 8, 6
"""The conjugate-gradient steps of the fit, and of the trial of penalties."""


def with_feature_map(
    model: Factors, side: int, features: Sparse, width: int, trained: int, threads: int
) -> Factors:
    """`features` has a row for each of the `trained` rows that the fit had a history for."""
    own, counts = model.sides(side)[0], model.histories.counts(side)[:trained]
    rows = np.flatnonzero((features.counts() > 0) & (counts > 0))
    matrix, shares = features.take(rows), counts[rows] / counts[rows].sum()
    # A long history makes a row surer, but is still only one example of its features.
    weights = (np.sqrt(shares) / np.sqrt(shares).mean()).astype(np.float32)
    targets = np.column_stack((own.biases[rows], own.factors[rows]))
    mean = np.einsum("i,ij->j", shares, targets, dtype=np.float64).astype(np.float32)
    targets -= np.einsum("i,ij->j", weights / len(rows), targets)
    penalties, explained = _choose_penalties(matrix, width, weights, targets, threads)
    solution = ridge(matrix, width, weights, targets, penalties, _STEPS, threads)
    typical = np.bincount(matrix.columns, matrix.values * shares.repeat(matrix.counts()), width)
    intercept = mean - np.einsum("i,ij->j", typical.astype(np.float32), solution)
    mapped = FeatureMap(
        solution, intercept, mean, trained, float(np.median(counts[rows])), explained
    )
    return model.with_side(side, replace(own.whole, feature_map=mapped))


def with_thin_rows_nudged(model: Factors, side: int, histories: Histories, threads: int) -> Factors:
    """Move each row with few ratings by as much as its features would move it in a fold-in.

    `histories` are the model's, with the features of the rows that it has.
    """
    own, other = model.sides(side)
    if own.feature_map is None or not isinstance(own.solver, NormalPrior):
        return model
    rows = np.flatnonzero(histories.counts(side) < own.feature_map.thin_below).astype(np.uint32)
    entries = histories.of_users(rows) if side == USERS else histories.of_items(rows, threads)
    centres = own.feature_map.centres(histories, side, rows, threads)
    moved, unmoved = (
        own.solver.solve(histories.scaled(entries), model.offset, own, other, threads, c)
        for c in (centres, None)
    )
    biases, factors = (
        old + (a - b) for old, a, b in zip(own.at(rows)[:2], moved, unmoved, strict=True)
    )
    if isinstance(own.solver, NonNegativePrior):
        factors = np.maximum(factors, 0)
    return model.with_side(side, own.with_rows(rows, biases, factors, threads).whole)


def with_thin_rows_trusted(model: Factors, side: int, threads: int) -> Factors:
    """For factors of choices: a row with few pairs moves toward its features, as a new one does."""
    own, histories = model.sides(side)[0], model.histories
    if (mapped := own.feature_map) is None or not isinstance(own.solver, ConfidenceSolver):
        return model

    share = min(float(mapped.explained[1]) / _USEFUL, 1.0)
    below = min(_TRUSTED_BELOW, 1 + mapped.typical_count)
    mapped = replace(mapped, trained_trust=share, trusted_below=below)
    rows = np.flatnonzero(histories.counts(side) < below).astype(np.uint32)
    biases, factors, _ = own.at(rows)
    if len(rows) and (centres := mapped.centres(histories, side, rows, threads)):
        factors += centres.trust[:, None] * (centres.rows[:, 1:] - factors)
        own = own.with_rows(rows, biases, factors, threads).whole
    return model.with_side(side, replace(own, feature_map=mapped))


def ridge(
    matrix: Sparse,
    width: int,
    weights: Floats,
    targets: Floats,
    penalties: Floats,
    steps: int,
    threads: int,
) -> Floats:
    """For each column of `targets`, with a penalty of its own. The features stay sparse."""
    weighted = matrix.holding(matrix.values * weights.repeat(matrix.counts()))
    diagonal = np.bincount(matrix.columns, weighted.values * matrix.values, width)
    inverse = 1 / (diagonal.astype(np.float32)[:, None] + penalties)
    transposed = weighted.transposed(width, threads)

    def ratios(above: Array, below: Array) -> Array:
        return np.divide(above, below, out=np.zeros_like(above), where=below > 0)

    residual = kernels.sparse_times_dense(transposed, targets, threads)
    solution, direction = np.zeros_like(residual), residual * inverse
    size = np.einsum("ij,ij->j", residual, direction)
    for _ in range(steps):
        image = kernels.sparse_times_dense(matrix, direction, threads)
        image = kernels.sparse_times_dense(transposed, image, threads)
        image += penalties * direction
        length = ratios(size, np.einsum("ij,ij->j", direction, image))
        solution += length * direction
        residual -= np.multiply(image, length, out=image)
        scaled, before = np.multiply(residual, inverse, out=image), size
        size = np.einsum("ij,ij->j", residual, scaled)
        direction *= ratios(size, before)
        direction += scaled
    return solution


def _choose_penalties(
    matrix: Sparse, width: int, weights: Floats, targets: Floats, threads: int
) -> tuple[Floats, Floats]:
    """One for the biases and one for all factors, by the error on a quarter of the rows.

    The second result has the shares of their variance that are explained there.
    """
    random, factors = np.random.default_rng(0), targets.shape[1] - 1
    rows = random.permutation(matrix.size)[:_TRIAL_ROWS]
    held, kept = np.split(rows, [len(rows) // 4])
    if len(held) < 10:
        return np.full(1 + factors, _PENALTIES[1]), np.zeros(2, np.float32)
    # A few random mixtures of the factors stand for them all, and every penalty runs at once.
    mixtures = kernels.multiply(
        targets[rows, 1:], random.normal(size=(factors, _TRIAL_FACTORS)), threads
    )
    tried = np.column_stack((targets[rows, 0], mixtures)).repeat(len(_PENALTIES), 1)
    penalties = np.tile(_PENALTIES, 1 + _TRIAL_FACTORS)
    how = weights[kept], tried[len(held) :], penalties, _TRIAL_STEPS, threads
    predicted = kernels.sparse_times_dense(
        matrix.take(held), ridge(matrix.take(kept), width, *how), threads
    )

    def squared(misses: Floats) -> Array:
        sums = np.einsum("i,ij->j", weights[held], np.square(misses), dtype=np.float64)
        return np.add.reduceat(sums.reshape(-1, len(_PENALTIES)), [0, 1])

    errors, totals = squared(predicted - tried[: len(held)]), squared(tried[: len(held)])
    explained = (1 - errors.min(1) / np.maximum(totals[:, 0], 1e-300)).clip(0, _MOST_EXPLAINED)
    return _PENALTIES[errors.argmin(1)].repeat([1, factors]), explained.astype(np.float32)
