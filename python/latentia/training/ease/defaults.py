"""The tuned constants of `EASE`, which `benches/ease.py` checks."""

PENALTY_PER_USER, PENALTY_KNEE = 2.3, 200
"""The best penalty grows like the items' counts up to the knee, and then like their root."""
SHORT_HISTORY = 10
"""Short histories call for more: a mean length of this many entries doubles the penalty."""
PENALTY_SCALES = 1 / 256, 1 / 64, 1 / 16, 1 / 4, 1.0, 4.0
"""Items that are bought in bundles predict each other almost surely, and need far less."""
TRIAL_NEIGHBORS, TRIAL_CAUTION = 32, 3
"""Fewer neighbours favour weak penalties a little, so a step must gain some standard errors."""
LENGTH_POWER = -0.4
"""A user's weight is their history's length to this power: two items in a long one say less."""
DISCOUNT = 0.2
"""An item in a history counts as its count to minus this power. With times, that gained nothing."""
HALF_LIFE = 0.25
"""An entry adds half as much to its user's weight once this share of all entries came after it."""
LEAST_NEIGHBORS, MOST_NEIGHBORS = 80, 300
"""An item's neighbours grow as the fourth root of its count: few users support few weights."""
NEGLIGIBLE_WEIGHT = 0.0015
"""Most smaller weights lead from a popular item to a rare one. They slow lists down for nothing."""
LONGEST_HISTORY = 4096
"""A longer history counts as several users, since its cost grows with the square of its length."""
SOLVED_ITEMS = 50_000
"""This many of the most popular items get a regression. Rarer ones may get estimated weights."""

# Refits
KEPT_FROM = 2_000_000
"""From this many pairs on, a refit keeps the weights of most items until a check is due."""
MATERIAL_CHANGE = 0.1
"""An item whose count has changed by this share is solved for again."""
RELATED_SHARE, RELATED_LIFT = 0.05, 2
"""So is one that shares this many of its users with such items, and this multiple of the usual."""
MOST_TOUCHED = 1 / 3
"""If those users have more than this share of all pairs, every item is solved for again."""
