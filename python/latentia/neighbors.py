"""Ratings as the neighbourhood kernels compare them."""

import numpy as np

from latentia import kernels
from latentia.data.sparse import Sparse
from latentia.fitted import Fitted, Rows
from latentia.kernels.arrays import UNKNOWN, Codes, Doubles, Floats

SHRINKAGE = 100.0

Similarity = tuple[Sparse, Sparse, int, bool, float]


def baselines(rows: Rows) -> Floats:
    """The fixed biases, which are the model's own unless it learns others."""
    return rows.extras.get("baselines", rows.biases)


def deviations(fitted: Fitted, ratings: Sparse, users: Codes | slice) -> Sparse:
    """The ratings of some users, less their baseline estimates."""
    estimates = np.repeat(baselines(fitted.users)[users], ratings.counts())
    estimates += baselines(fitted.items)[ratings.columns]
    return ratings.holding(ratings.values - np.float32(fitted.mean) - estimates)


def queries(rows: Codes, columns: Codes, size: int, threads: int) -> tuple[Sparse, Codes]:
    """The pairs whose ids are known, grouped by row, and the position that each came from."""
    known = np.flatnonzero((rows != UNKNOWN) & (columns != UNKNOWN)).astype(np.uint32)
    # The positions travel through the sort as the bits of the values.
    grouped = Sparse.group(rows[known], columns[known], known.view(np.float32), size, threads)
    return grouped, grouped.values.view(np.uint32)


class Comparer:
    """The matrices that similarities come from, made on first use and kept with the model."""

    def __init__(self, fitted: Fitted, threads: int) -> None:
        self.fitted, self.threads = fitted, threads

    def _matrix(self, kind: str, measure: str) -> Sparse:
        fitted = self.fitted

        def make() -> Sparse:
            if kind == "item":
                return self._matrix("user", measure).transposed(len(fitted.items.ids), self.threads)
            ratings = fitted.ratings("comparing users or items")
            if measure == "baseline":
                return deviations(fitted, ratings, slice(None))
            if measure == "cosine":
                return ratings
            # Pearson's ignores a shift. Less a middling rating, sums of stars are small and exact.
            middling = ratings.values[np.abs(ratings.values - fitted.mean).argmin()]
            return ratings.holding(ratings.values - middling)

        return fitted.remember(("matrix", kind, measure), make)

    def deviations(self, kind: str) -> Sparse:
        return self._matrix(kind, "baseline")

    def among(self) -> "Comparer":
        """Those who can be neighbours: never a guest."""
        return Comparer(self.fitted.host or self.fitted, self.threads)

    def similarity(self, kind: str) -> Similarity:
        settings, among = self.fitted.settings, self.among()
        measure = settings.get("similarity", "baseline")
        rows = (self if kind == "user" else among)._matrix(kind, measure)
        columns = among._matrix("item" if kind == "user" else "user", measure)
        others = len(among.fitted.sides(kind)[0].ids)
        return rows, columns, others, measure == "pearson", settings.get("shrinkage", SHRINKAGE)

    def table(self, kind: str, rows: Codes) -> Floats:
        """The positive similarities of some rows to all, and zero for the rest."""
        similarity = self.similarity(kind)
        table = np.empty((len(rows), similarity[2]), np.float32)
        kernels.similarities(similarity, rows, table, self.threads)
        return table


def scatter(grouped: Doubles, positions: Codes, length: int) -> Doubles:
    """Answers to `queries`, back in the order asked, with zero for unknown ids."""
    out = np.zeros(length)
    out[positions] = grouped
    return out
