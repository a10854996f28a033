"""Fills the gaps of a dense matrix."""

from collections.abc import Iterator
from itertools import islice
from math import inf, prod, sqrt
from typing import Any, NamedTuple

import numpy as np

from latentia import kernels
from latentia.algebra import ridge
from latentia.checks.memory import within_memory
from latentia.checks.settings import check
from latentia.data.matrices import dense_with_gaps
from latentia.data.ratings import Ratings
from latentia.data.sparse import Sparse
from latentia.errors import DataError
from latentia.kernels.arrays import Array, Codes, Doubles, Floats
from latentia.models.base import Model, require_model

_PARTS, _HELD_OUT = 12, 200
"""One part of the known cells is held out, or several in turn, until so many cells have been."""
_SWEEPS = 3
"""For each penalty."""
_LEVELS = 28
"""Each halves the penalty. The last is near what 32-bit floats can resolve."""
_PATIENCE = 4
_RANKS = 1, 2, 4, 7, 15, 31, 63
_MOST_FACTORS = 1024


@within_memory
def complete(
    matrix: Any,
    *,
    factors: int | None = None,
    missing: float | None = None,
    model: Model | None = None,
) -> Doubles:
    """A copy of the matrix with its gaps filled, unclipped, and its known cells untouched.

    By default it alternates ridge solves for the rows and the columns, and lowers the penalty for
    as long as some held-out cells improve. A row or column with no known cell is an average.

    Args:
        factors: The rank. By default, the one up to 63 that suits the held-out cells best.
        missing: A value that marks a gap, besides NaN and a mask.
        model: A model to use instead. A copy of it is fitted.
    """
    result = dense_with_gaps(matrix, missing)
    gaps = np.isnan(result)
    rows, columns = (index.astype(np.uint32) for index in np.nonzero(~gaps))
    known = Ratings(rows, columns, result[~gaps])
    factors = None if factors is None else check("factors", factors)
    if model is not None:
        copy = require_model(model)._unfitted()
        if factors is not None:
            copy.set_params(factors=factors)
        result[gaps] = copy.fit(known).predict(*np.nonzero(gaps), clip=False)
    elif gaps.any():
        if (factors or 0) > _MOST_FACTORS:
            raise DataError(f"complete takes at most {_MOST_FACTORS:,} factors, not {factors:,}")
        solver = _Alternation(rows, columns, known.values, result.shape)
        ranks = [factors] if factors else [k for k in _RANKS if k <= min(result.shape)]
        result[gaps] = solver.fill(ranks, *(index.astype(np.uint32) for index in np.nonzero(gaps)))
    return result


class _Trial(NamedTuple):
    error: float
    factors: int
    centre: float
    level: int


class _Alternation:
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
            spread = max(first / 2**level, 1e-6) ** -0.5
            for side in [0, 1] * _SWEEPS:
                spreads = np.tile((0, spread), (self.shape[side], 1))
                solved = ridge(grouped[side], sides[1 - side], spreads, self.threads)[:, 1:].copy()
                empty = grouped[side].counts() == 0
                solved[empty] = solved[~empty].mean(0)
                sides[side] = solved
            yield sides

    def _predict(self, sides: list[Floats], centre: float, rows: Codes, columns: Codes) -> Doubles:
        out, zeros = np.empty(len(rows)), [np.zeros(n, np.float32) for n in self.shape]
        form = (centre, zeros[0], sides[0], zeros[1], sides[1])
        kernels.predict(form, 0, rows, columns, out, self.threads)
        return out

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
