"""A vector is a list, and a matrix is a list of rows."""

from math import sqrt


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def add(a, b, times=1.0):
    return [x + times * y for x, y in zip(a, b, strict=True)]


def scaled(matrix, factor):
    return [[factor * x for x in row] for row in matrix]


def diagonal(values):
    return [[x if i == j else 0.0 for j in range(len(values))] for i, x in enumerate(values)]


def apply(matrix, vector):
    return [dot(row, vector) for row in matrix]


def add_outer(matrix, vector, times=1.0):
    return [add(row, vector, times * x) for row, x in zip(matrix, vector, strict=True)]


def inverse(matrix):
    """By Gauss-Jordan. A positive definite matrix needs no pivoting."""
    size = len(matrix)
    rows = [row + unit for row, unit in zip(matrix, diagonal([1.0] * size), strict=True)]
    for j in range(size):
        pivot = [x / rows[j][j] for x in rows[j]]
        rows = [pivot if i == j else add(row, pivot, -row[j]) for i, row in enumerate(rows)]
    return [row[size:] for row in rows]


def cholesky(matrix):
    """The lower triangle `L` with `L L' = matrix`."""
    lower = diagonal([0.0] * len(matrix))
    for i in range(len(matrix)):
        for j in range(i + 1):
            left = matrix[i][j] - dot(lower[i][:j], lower[j][:j])
            lower[i][j] = sqrt(left) if i == j else left / lower[j][j]
    return lower
