"""Fills the gaps of a dense matrix."""

from math import inf, sqrt
from typing import Any

import numpy as np

from latentia import _core
from latentia.algebra import ridge
from latentia.arrays import Array, Codes, Doubles, Floats
from latentia.data.matrices import dense_with_gaps
from latentia.data.ratings import Ratings
from latentia.data.sparse import Sparse
from latentia.errors import DataError
from latentia.limits import within_memory
from latentia.models.base import Model, require_model
from latentia.settings import check

_HELD_OUT = 0.05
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
        copy = type(require_model(model))(**model.get_params())
        if factors is not None:
            copy.set_params(factors=factors)
        result[gaps] = copy.fit(known).predict(*np.nonzero(gaps), clip=False)
    elif gaps.any():
        if (factors or 0) > _MOST_FACTORS:
            raise DataError(f"complete takes at most {_MOST_FACTORS:,} factors, not {factors:,}")
        solver = _Alternation(rows, columns, known.values, result.shape)
        solver.fit([factors] if factors else [k for k in _RANKS if k <= min(result.shape)])
        result[gaps] = solver.predict(*(index.astype(np.uint32) for index in np.nonzero(gaps)))
    return result


class _Alternation:
    """A plain product of factors, on values scaled to a root mean square of one."""

    def __init__(
        self, rows: Codes, columns: Codes, values: Doubles, shape: tuple[int, ...]
    ) -> None:
        self.unit = sqrt(np.mean(np.square(values))) or 1.0
        self.cells, self.shape = (rows, columns, values / self.unit), shape
        self.random, self.threads = np.random.default_rng(0), _core.all_threads()
        self.sides: list[Floats] = []

    def _grouped(self, chosen: Any) -> list[Sparse]:
        rows, columns, values = (part[chosen] for part in self.cells)
        by_row = Sparse.group(rows, columns, values, self.shape[0], self.threads)
        return [by_row, by_row.transposed(self.shape[1], self.threads)]

    def _sweeps(self, grouped: list[Sparse], penalty: float) -> None:
        for side in [0, 1] * _SWEEPS:
            cells = grouped[side]
            spreads = np.tile((0, penalty**-0.5), (cells.size, 1))
            solved = ridge(cells, self.sides[1 - side], spreads, self.threads)[:, 1:].copy()
            empty = cells.counts() == 0
            solved[empty] = solved[~empty].mean(0)
            self.sides[side] = solved

    def predict(self, rows: Codes, columns: Codes) -> Doubles:
        out, (left, right) = np.empty(len(rows)), self.sides
        form = (0.0, np.zeros(len(left), np.float32), left, np.zeros(len(right), np.float32), right)
        _core.predict(form, 0, rows, columns, out, self.threads)
        return out * self.unit

    def _descend(self, factors: int, held: Array) -> tuple[float, float, list[Floats]]:
        """The least error on the held-out cells, with the penalty and the factors that gave it."""
        rows, columns, values = self.cells[0][held], self.cells[1][held], self.cells[2][held]
        grouped = self._grouped(~held)
        self.sides = [self.random.standard_normal((n, factors), np.float32) for n in self.shape]
        # A strong singular value of the known cells is some times this.
        first = 0.2 * len(held) / sqrt(self.shape[0] * self.shape[1] * factors)
        best, best_level = (inf, first, self.sides), 0
        for level in range(_LEVELS):
            penalty = max(first / 2**level, 1e-6)
            self._sweeps(grouped, penalty)
            error = float(np.square(self.predict(rows, columns) / self.unit - values).sum())
            if error <= best[0]:
                best, best_level = (error, penalty, self.sides.copy()), level
            elif level - best_level >= _PATIENCE:
                break
        return best

    def fit(self, ranks: list[int]) -> None:
        count = len(self.cells[0])
        held = self.random.permutation(count) < max(int(_HELD_OUT * count), min(count // 5, 20))
        trials = []
        for factors in ranks:
            trials.append(self._descend(factors, held))
            best = min(range(len(trials)), key=lambda n: trials[n][0])
            if len(trials) - best > 2:
                break
        _, penalty, self.sides = trials[best]
        self._sweeps(self._grouped(slice(None)), penalty)
