"""Matrix completion by alternating ridge solves, down a path of ever weaker penalties."""

from collections.abc import Iterator
from itertools import islice
from math import inf, prod, sqrt
from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import Array, Codes, Doubles, Floats

_PARTS, _HELD_OUT = 12, 200
"""One part of the known cells is held out, or several in turn, until so many cells have been."""
_SWEEPS = 3
"""For each penalty."""
_LEVELS = 28
"""Each halves the penalty. The last is near what 32-bit floats can resolve."""
_PATIENCE = 4


class _Trial(NamedTuple):
    error: float
    factors: int
    centre: float
    level: int


class Alternation:
    """A constant plus a product of factors, on values scaled to a root mean square of one."""

    def __init__(
        self, rows: Codes, columns: Codes, values: Doubles, shape: tuple[int, ...]
    ) -> None:
        self.unit = sqrt(np.mean(np.square(values))) or 1.0
        self.rows, self.columns, self.values = rows, columns, values / self.unit
        self.shape, self.threads = shape, kernels.all_threads()

    def _descend(self, factors: int, centre: float, cells: Array) -> Iterator[list[Floats]]:
        """The factors that some cells give, for each penalty from the strongest down."""
        rows, columns, values = self.rows[cells], self.columns[cells], self.values[cells] - centre
        by_row = Sparse.group(rows, columns, values, self.shape[0], self.threads)
        grouped = by_row, by_row.transposed(self.shape[1], self.threads)
        random = np.random.default_rng(0)
        sides = [0.3 * random.standard_normal((n, factors), np.float32) for n in self.shape]
        sides[1][:, 0] += 1  # From random signs, a positive matrix gets stuck with some of them.
        # A strong singular value of the known cells is a few times this.
        first = 0.3 * sqrt(len(values) * np.square(values).sum() / (prod(self.shape) * factors))
        for level in range(_LEVELS):
            prior_std = max(first / 2**level, 1e-6) ** -0.5
            for side in [0, 1] * _SWEEPS:
                stds = np.tile(np.array([0, prior_std], np.float32), (self.shape[side], 1))
                solved = kernels.ridge(grouped[side], sides[1 - side], stds, None, self.threads)[1]
                empty = grouped[side].counts() == 0
                solved[empty] = solved[~empty].mean(0)
                sides[side] = solved
            yield sides

    def _predict(self, sides: list[Floats], centre: float, rows: Codes, columns: Codes) -> Doubles:
        zeros = [np.zeros(n, np.float32) for n in self.shape]
        form = kernels.FactorForm(centre, zeros[0], sides[0], zeros[1], sides[1])
        return kernels.predict(form, 0, rows, columns, self.threads)

    def _try(self, factors: int, centre: float, folds: list[Array]) -> _Trial:
        best = _Trial(inf, factors, centre, 0)
        paths = (self._descend(factors, centre, ~held) for held in folds)
        for level, solutions in enumerate(zip(*paths, strict=True)):
            error = 0.0
            for sides, held in zip(solutions, folds, strict=True):
                predicted = self._predict(sides, centre, self.rows[held], self.columns[held])
                error += kernels.errors(self.values[held], predicted)[0]
            if error <= best.error:
                best = _Trial(error, factors, centre, level)
            elif level - best.level >= _PATIENCE:
                break
        return best

    def fill(self, ranks: list[int], rows: Codes, columns: Codes) -> Doubles:
        """Predict some cells, with the rank and the penalty that suit held-out cells best."""
        count = len(self.values)
        parts = np.random.default_rng(0).permutation(count) % _PARTS
        folds = [parts == n for n in range(min(_PARTS, count, -(-_HELD_OUT * _PARTS // count)))]
        # With few cells the penalty stays strong, and it may be better to shrink toward their mean.
        centres = [0.0, float(self.values.mean())][: 1 + (count < _PARTS * _HELD_OUT)]
        best = _Trial(inf, ranks[0], centres[-1], 0)
        for n, factors in enumerate(ranks if count > 1 else []):
            best = min(best, *(self._try(factors, centre, folds) for centre in centres))
            if n - ranks.index(best.factors) >= 2:
                break
        path = self._descend(best.factors, best.centre, np.ones(count, np.bool_))
        sides = next(islice(path, best.level, None))
        return self._predict(sides, best.centre, rows, columns) * self.unit
