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
