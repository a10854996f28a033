"""Matrix completion by alternating ridge solves, down a path of ever weaker penalties."""

from collections.abc import Callable, Iterator
from itertools import islice
from math import inf, prod, sqrt
from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import Array, Codes, Doubles, Floats
from latentia.training.als import defaults


class _Scaling(NamedTuple):
    """For each column, what is taken off its values, and what they are then divided by."""

    centres: Doubles
    units: Doubles


_Scaler = Callable[[Array], _Scaling]
"""Computes a scaling from a mask of the cells that a fit may see."""


class _Trial(NamedTuple):
    loss: float
    """The sum of the squared errors of the scaled values."""
    factors: int
    scaler: _Scaler
    level: int
    errors: Doubles
    """For each held-out cell, in the matrix's own unit."""


class Alternation:
    """Centres plus a product of factors, on values scaled to a root mean square of one."""

    def __init__(
        self, rows: Codes, columns: Codes, values: Doubles, shape: tuple[int, ...]
    ) -> None:
        self.unit = sqrt(np.mean(np.square(values))) or 1.0
        self.rows, self.columns, self.values = rows, columns, values / self.unit
        self.shape, self.threads, count = shape, kernels.all_threads(), len(values)
        parts = np.random.default_rng(0).permutation(count) % defaults.PARTS
        used = min(defaults.PARTS, count, -(-defaults.HELD_OUT * defaults.PARTS // count))
        self.folds = [parts == n for n in range(used)]
        self.held_columns = np.concatenate([columns[held] for held in self.folds])

    def _around(self, centre: float) -> _Scaler:
        return lambda _: _Scaling(np.full(self.shape[1], centre), np.ones(self.shape[1]))

    def _standardized(self, cells: Array) -> _Scaling:
        """By each column's mean and deviation. A column with few cells leans on the others."""
        columns, values, size = self.columns[cells], self.values[cells], self.shape[1]
        counts = np.bincount(columns, minlength=size)
        means = np.bincount(columns, values, size) / np.maximum(counts, 1)
        means[counts == 0] = values.mean()
        squares = np.bincount(columns, np.square(values - means[columns]), size)
        varies = squares > 1e-24 * counts * np.square(means)
        logs = np.log(squares[varies] / (counts[varies] - 1)) / 2
        units = np.full(size, typical := logs.mean() if len(logs) else 0.0)
        units[varies] += (logs - typical) * (counts[varies] - 1) / counts[varies]
        return _Scaling(means, np.exp(units))

    def _descend(self, factors: int, scaling: _Scaling, cells: Array) -> Iterator[list[Floats]]:
        """The factors that some cells give, for each penalty from the strongest down."""
        rows, columns = self.rows[cells], self.columns[cells]
        values = (self.values[cells] - scaling.centres[columns]) / scaling.units[columns]
        by_row = Sparse.group(rows, columns, values, self.shape[0], self.threads)
        grouped = by_row, by_row.transposed(self.shape[1], self.threads)
        random = np.random.default_rng(0)
        sides = [
            defaults.INIT_SCALE * random.standard_normal((n, factors), np.float32)
            for n in self.shape
        ]
        sides[1][:, 0] += 1  # From random signs, a positive matrix gets stuck with some of them.
        norm = sqrt(len(values) * np.square(values).sum() / (prod(self.shape) * factors))
        for level in range(defaults.LEVELS):
            prior_std = max(defaults.FIRST_PENALTY * norm / 2**level, 1e-6) ** -0.5
            for side in [0, 1] * defaults.SWEEPS_PER_LEVEL:
                stds = np.tile(np.array([0, prior_std], np.float32), (self.shape[side], 1))
                solved = kernels.ridge(grouped[side], sides[1 - side], stds, None, self.threads)[1]
                empty = grouped[side].counts() == 0
                solved[empty] = solved[~empty].mean(0)
                sides[side] = solved
            yield sides

    def _predict(
        self, sides: list[Floats], scaling: _Scaling, rows: Codes, columns: Codes
    ) -> Doubles:
        zeros = [np.zeros(n, np.float32) for n in self.shape]
        form = kernels.FactorForm(0, *map(kernels.Side, zeros, sides))
        products = kernels.predict(form, 0, rows, columns, self.threads)
        return scaling.centres[columns] + scaling.units[columns] * products

    def _try(self, factors: int, scaler: _Scaler) -> _Trial:
        best = _Trial(inf, factors, scaler, 0, np.empty(0))
        folds = [(scaler(~held), held) for held in self.folds]
        units = scaler(np.ones(len(self.values), np.bool_)).units[self.held_columns]
        paths = (self._descend(factors, scaling, ~held) for scaling, held in folds)
        for level, solutions in enumerate(zip(*paths, strict=True)):
            each = [
                self._predict(sides, scaling, self.rows[held], self.columns[held])
                - self.values[held]
                for sides, (scaling, held) in zip(solutions, folds, strict=True)
            ]
            errors = np.concatenate(each)
            if (loss := _squared(errors / units)) <= best.loss:
                best = _Trial(loss, factors, scaler, level, errors)
            elif level - best.level >= defaults.PATIENCE:
                break
        return best

    def _search(self, ranks: list[int], scalers: list[_Scaler]) -> _Trial:
        best = _Trial(inf, ranks[0], scalers[-1], 0, np.empty(0))
        for n, factors in enumerate(ranks if len(self.values) > 1 else []):
            tried = (self._try(factors, scaler) for scaler in scalers)
            best = min(best, *tried, key=lambda trial: trial.loss)
            if n - ranks.index(best.factors) >= 2:
                break
        return best

    def fill(self, ranks: list[int], rows: Codes, columns: Codes) -> Doubles:
        """Predict some cells, with the scaling, rank and penalty that suit held-out cells best."""
        count = len(self.values)
        # With few cells the penalty stays strong, and it may be better to shrink toward their mean.
        few = count < defaults.PARTS * defaults.HELD_OUT
        centres = [0.0, float(self.values.mean())] if few else [0.0]
        best = self._search(ranks, [self._around(centre) for centre in centres])
        units = self._standardized(known := np.ones(count, np.bool_)).units
        if units.max() > defaults.UNLIKE_COLUMNS * units.min():
            other, units = self._search(ranks, [self._standardized]), units[self.held_columns]
            # Errors in the matrix's unit and in each column's own count alike.
            best = min(best, other, key=lambda t: _squared(t.errors) * _squared(t.errors / units))
        scaling = best.scaler(known)
        sides = next(islice(self._descend(best.factors, scaling, known), best.level, None))
        return self._predict(sides, scaling, rows, columns) * self.unit


def _squared(errors: Doubles) -> float:
    return float(np.square(errors).sum())
