"""Products of tall matrices, in the kernels: a BLAS would bring its own threads and rounding."""

import numpy as np

from latentia import kernels
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import Array, Doubles, Floats, aligned_zeros, padded


def pad(matrix: Array) -> Floats:
    """A matrix as the kernels take it. One that already is comes back as it is."""
    rows, width = matrix.shape
    if width == padded(width) and matrix.dtype == np.float32 and matrix.flags.c_contiguous:
        return matrix
    result = aligned_zeros(rows, padded(width))
    result[:, :width] = matrix
    return result


def gram(rows: Array, threads: int) -> Doubles:
    """`rows.T @ rows`."""
    width = rows.shape[1]
    result = np.empty((padded(width), padded(width)))
    kernels.gram(pad(rows), result, threads)
    return result[:width, :width]


def multiply(rows: Floats, matrix: Array, threads: int, out: Floats | None = None) -> Floats:
    """`rows @ matrix`, padded. Columns of `rows` that the matrix has no row for are ignored."""
    full = np.zeros((rows.shape[1], padded(matrix.shape[1])), np.float32)
    full[: len(matrix), : matrix.shape[1]] = matrix
    out = aligned_zeros(len(rows), full.shape[1]) if out is None else out
    kernels.multiply(rows, full, out, threads)
    return out


def implicit_terms(rated: Sparse, vectors: Floats, threads: int) -> Floats:
    """For each row, the sum of its columns' vectors over the root of their number. Padded."""
    out = aligned_zeros(rated.size, padded(vectors.shape[1]))
    kernels.implicit_terms(rated, pad(vectors), out, threads)
    return out


def with_ones(factors: Floats) -> Floats:
    """What a row's bias and factors are multiplied by. Padded."""
    design = aligned_zeros(len(factors), padded(factors.shape[1] + 1))
    design[:, 0] = 1
    design[:, 1 : factors.shape[1] + 1] = factors
    return design


def ridge(
    ratings: Sparse, factors: Floats, spreads: Array, threads: int, root: Array | None = None
) -> Floats:
    """Regress each row's ratings on its columns' factors, giving a bias and then factors.

    Args:
        spreads: For each row, `1 / sqrt(penalty)` of the bias and of the factors.
        root: A square root of the prior's covariance, if it is not diagonal.
    """
    ratings, factors = used_only(ratings, factors)
    design = with_ones(factors)
    if root is not None:
        design = multiply(design, root, threads)
    weights = aligned_zeros(ratings.size, design.shape[1])
    shifts = np.zeros(len(design), np.float32)
    size, spreads = factors.shape[1] + bool(spreads[:, 0].any()), spreads.astype(np.float32)
    kernels.ridge(ratings, design, size, shifts, spreads, None, weights, False, threads)
    if root is not None:
        weights = multiply(weights, root.T, threads)
    return weights[:, : factors.shape[1] + 1]


def used_only(ratings: Sparse, rows: Floats) -> tuple[Sparse, Floats]:
    """Gather the rows that a few ratings point to, so that work on them ignores the catalogue."""
    if len(ratings.columns) >= len(rows):
        return ratings, rows
    renumbered = np.arange(len(ratings.columns), dtype=np.uint32)
    return ratings._replace(columns=renumbered), rows[ratings.columns]
