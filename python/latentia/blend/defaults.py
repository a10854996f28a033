"""The tuned constants of `Recommender`, which `benches/recommender.py` checks.

Those that enter a score are stored with each model, so a change here reaches new fits only.
"""

from latentia.blend.scorer import Setting

FACTOR_SHARE = Setting((0, 1), 0.4, (0, 0.2, 0.4, 0.6, 0.8))
RECENCY = Setting((0, 4), 1, (0, 0.5, 1, 1.5), needs="times", reshapes=True)
TREND = Setting((0, 2), 0.5, (0, 0.25, 0.5, 0.75, 1), needs="times", is_general=True)
NOVELTY = Setting((-1, 1), 0.1, (-0.1, 0, 0.1, 0.2, 0.3))
# These two never go to zero, since they are all that a short or a negative history has.
POPULARITY = Setting((0, 1e6), 1, (1, 3, 10, 30, 100), is_general=True)
LIKING = Setting((0, 4), 0.5, (0.25, 0.5, 1, 2), needs="ratings that differ")

LEAST_POPULARITY = 1e-6
"""It orders the items that a history says nothing about, so that lists are always full."""
LEAST_COUNT = 0.5
"""The popularity of an item that nobody has yet."""
NOVELTY_DAMPING = 3.0
"""Added to an item's count, so that novelty does not favour the very rarest items most."""
ODDS_UNIT = 0.47
"""Scale of the logistic function that maps a predicted rating to P(like), in standard
deviations."""
TWIN_SIMILARITY = 1.5
"""A new item that has the very features of another is this many times as similar to that as its
tenth neighbour is."""

MOST_FACTORS = 96
"""Beside the neighbours, more factors add next to nothing."""
PENALTY_SHARE = 0.6
"""Fraction of EASE's default penalty that the blend uses, since other terms smooth its scores."""

TRIAL_EPOCHS = 4
TRIAL_LENGTH = 20
"""The length of the lists that judge a mix."""
TRIAL_CAUTION = 0.5
"""The gain, in standard errors, for which the trial moves a setting."""
