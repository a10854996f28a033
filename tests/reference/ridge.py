"""Linear regression under a normal prior."""

from reference.algebra import add, add_outer, apply, diagonal, inverse


def posterior(design, targets, noise_precision, prior_mean, prior_precision, counts=None):
    """The mean and the covariance of the weights. `counts` say how much each target counts."""
    precision, right = prior_precision, apply(prior_precision, prior_mean)
    for x, t, count in zip(design, targets, counts or [1.0] * len(design), strict=True):
        precision = add_outer(precision, x, count * noise_precision)
        right = add(right, x, count * noise_precision * t)
    covariance = inverse(precision)
    return apply(covariance, right), covariance


def fold_in(factors, targets, penalty, bias_penalty, centre, weights=None):
    """The `b` and `p` that minimize the following. With no `bias_penalty`, there is no bias.

    sum(weight (t - b - p . q) ** 2) + bias_penalty b ** 2 + penalty |p - centre| ** 2
    """
    penalties = [penalty] * len(centre)
    if bias_penalty is None:
        return 0.0, posterior(factors, targets, 1.0, centre, diagonal(penalties), weights)[0]
    design = [[1.0, *q] for q in factors]
    w, _ = posterior(
        design, targets, 1.0, [0.0, *centre], diagonal([bias_penalty, *penalties]), weights
    )
    return w[0], w[1:]
