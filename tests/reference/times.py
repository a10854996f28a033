"""What a user's nearby ratings add to a prediction."""

from math import exp, isfinite


def inputs(history, time, prediction, scales, horizon, damping):
    """Four for each scale. `history` has the user's (time, rating, residual, weight)."""
    timed = [(t, r, e, w) for t, r, e, w in history if isfinite(t)]
    if not timed or not isfinite(time):
        return [0.0] * 4 * len(scales)
    mean = sum(w * r for _, r, _, w in history) / sum(w for _, _, _, w in history)
    fade = exp(-max(time - max(t for t, _, _, _ in timed), 0) / horizon)
    result = []
    for scale in scales:
        near = [(w * exp(-abs(time - t) / scale), r, e) for t, r, e, w in timed]
        total = sum(k for k, _, _ in near)
        residual = sum(k * e for k, _, e in near)
        rating = sum(k * (r - mean) for k, r, _ in near)
        sums = residual, rating, total * (prediction - mean), total
        result += [fade * each / (total + damping) for each in sums]
    return result


def outputs(weights, inputs):
    """`weights` has a row for each input."""
    columns = zip(*weights, strict=True)
    return [sum(w * x for w, x in zip(column, inputs, strict=True)) for column in columns]
