"""Linear regression under a normal prior."""

from reference.algebra import add, add_outer, apply, diagonal, inverse


def posterior(design, targets, noise_precision, prior_mean, prior_precision):
    """The mean and the covariance of the weights."""
    precision, right = prior_precision, apply(prior_precision, prior_mean)
    for x, t in zip(design, targets, strict=True):
        precision = add_outer(precision, x, noise_precision)
        right = add(right, x, noise_precision * t)
    covariance = inverse(precision)
    return apply(covariance, right), covariance


def fold_in(factors, targets, penalty, bias_penalty, centre):
    """The `b` and `p` that minimize the following. With no `bias_penalty`, there is no bias.

    sum((t - b - p . q) ** 2) + bias_penalty b ** 2 + penalty |p - centre| ** 2
    """
    penalties = [penalty] * len(centre)
    if bias_penalty is None:
        return 0.0, posterior(factors, targets, 1.0, centre, diagonal(penalties))[0]
    design = [[1.0, *q] for q in factors]
    w, _ = posterior(design, targets, 1.0, [0.0, *centre], diagonal([bias_penalty, *penalties]))
    return w[0], w[1:]
