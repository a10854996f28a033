"""Weighted alternating least squares (Hu, Koren and Volinsky 2008), cell by cell.

A row of the data is a dict from each known column to its confidence, less one.
"""

from reference.algebra import add, add_outer, apply, diagonal, dot, inverse


def transposed(rows, width):
    return [{i: row[j] for i, row in enumerate(rows) if j in row} for j in range(width)]


def loss(rows, users, items, regularization):
    total = regularization * sum(dot(row, row) for row in users + items)
    for row, p in zip(rows, users, strict=True):
        for item, q in enumerate(items):
            confidence, target = (1 + row[item], 1) if item in row else (1, 0)
            total += confidence * (target - dot(p, q)) ** 2
    return total


def equations(row, fixed, regularization):
    """The matrix and the right-hand side of the equations for one row's factors."""
    matrix, right = diagonal([regularization] * len(fixed[0])), [0.0] * len(fixed[0])
    for column, q in enumerate(fixed):
        confidence, target = (1 + row[column], 1) if column in row else (1, 0)
        matrix, right = add_outer(matrix, q, confidence), add(right, q, confidence * target)
    return matrix, right


def solve(row, fixed, regularization):
    matrix, right = equations(row, fixed, regularization)
    return apply(inverse(matrix), right)


def contributions(row, fixed, regularization, target):
    """What each known column adds to the score of the column `target`."""
    weights = inverse(equations(row, fixed, regularization)[0])
    return {j: (1 + row[j]) * dot(fixed[target], apply(weights, fixed[j])) for j in row}


def half_epoch(rows, own, fixed, regularization, steps):
    """Conjugate gradients from each row's last value, preconditioned as for an empty row."""
    preconditioner, result = inverse(equations({}, fixed, regularization)[0]), []
    for row, x in zip(rows, own, strict=True):
        matrix, right = equations(row, fixed, regularization)
        residual = add(right, apply(matrix, x), -1)
        direction = apply(preconditioner, residual)
        norm = dot(residual, direction)
        for _ in range(steps):
            if norm < 1e-30:
                break
            product = apply(matrix, direction)
            step = norm / dot(direction, product)
            x, residual = add(x, direction, step), add(residual, product, -step)
            downhill = apply(preconditioner, residual)
            before, norm = norm, dot(residual, downhill)
            direction = add(downhill, direction, norm / before)
        result.append(x)
    return result
