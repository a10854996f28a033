"""The tuned constants that enter a score.

A scorer takes each as a field, which a model file stores. So a change here reaches new fits only.
`benches/recommender.py` checks those of list models, and `benches/features.py` those of features.
"""

SHRINKAGE = 100.0
"""A similarity from `c` common ratings is multiplied by `(c - 1) / (c - 1 + SHRINKAGE)`."""
SUPPORT = 10.0
"""The number of ratings at which a row keeps half of its factors' cosine with others."""
COUNT_DAMPING = 20.0
"""Added to the counts in EASE's similarities, so that chance does not put rare items first."""

MOST_WEIGHT = 8.0
"""The most that one interaction counts, in typical ones, unless weights are taken literally."""
DISLIKE = 1.4
"""The number of standard deviations below the mean at which a rating shows no taste for its item.
Whatever their distribution, at most a third of the ratings are that low."""
RECENCY_SCALE = 3.0
"""At a recency of 1, an entry of a history counts half once this many later ones follow it."""

TREND_HALF_LIFE = 0.025
"""In the trend, a row counts half once this share of all rows has come after it."""
TREND_DAMPING = 3.0
"""Added to an item's recent count and to its whole count, so that one row does not make a trend."""

HALF_TRUST = 20.0
"""Prior strength of the features, as an equivalent number of ratings or interactions."""
THIN_BELOW = 40.0
"""A row that the fit had fewer ratings of than this is still moved by its features."""
LEAST_PENALTY = 1e-5
"""The least penalty for each rating in a fold-in. With none, few ratings do not determine a row."""

# `benches/audiences.py` checks these, on validation rows.
ACTIVITY_HELD_OUT = 0.1
"""The latest share of the events, which the regression of users' activity learns to predict."""
ACTIVITY_HALF_LIVES = 0.03, 0.2
"""The half-lives of that regression's decayed counts, as shares of all events."""
ACTIVITY_LEAST_USERS = 30
"""With fewer users who are active both before those events and among them, it is not fitted."""
ACTIVITY_POWER = 0.5
"""The exponent of the boost. Scores already reflect activity, and 1 did worse on some data."""
ACTIVITY_MOST_BOOST = 30.0
"""The most that recent activity multiplies or divides what is expected of a user by."""
