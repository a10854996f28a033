"""The tuned constants of alternating least squares.

`benches/als.py` checks those of `ImplicitMF`. For `complete`, `benches/calls.py` has the time only.
"""

EPOCHS, STEPS = 6, 2
"""Each row takes `STEPS` of conjugate gradients in each epoch. A third gains next to nothing."""
MOST_FACTORS, FACTORS_PER_ROOT_SIDE, FACTORS_PER_ENTRY = 256, 3, 50
"""The penalty silences factors that the data cannot support, so more of them only cost time."""
CONFIDENCE = 0.7
"""The derived confidence is this over the root of the matrix's density."""
NOISE_PENALTY, CONFIDENCE_POWER = 2, 0.75
"""The penalty is subtracted from each singular value, and those of noise grow as a count's root."""
SHORT_HISTORY, SHORT_HISTORY_BOOST, SHORT_HISTORY_POWER = 6, 3, 4
"""Histories shorter than this say little of taste. A stronger penalty leans on popularity."""
PENALTY_SCALES = tuple(1.5**power for power in range(-3, 2))
"""The steps are small, since half or twice the best penalty often costs a fifth of the NDCG."""
TRENDS, TREND_CAUTION = (0.0, 0.4), 0.5
"""The powers of an item's trend that are tried. It can gain far more than it can lose."""
TRIAL_FACTORS = 96
"""Fewer would be quicker, but would favour penalties that are too weak for the whole model."""
TRIAL_EPOCHS, TRIAL_CAUTION = 2, 2
"""Each penalty gets one epoch after these shared ones. Caution is in standard errors."""
TIE_BREAK = 1e-7
"""The weight of an item's log-popularity, which orders equal scores."""

# Matrix completion
RANKS = 1, 2, 4, 7, 15, 31, 63
PARTS, HELD_OUT = 12, 200
"""One part of the known cells is held out, or several in turn, until this many cells have been."""
INIT_SCALE, FIRST_PENALTY = 0.3, 0.3
"""The penalty is relative to the known cells' norm. A strong singular value is a few times it."""
LEVELS, SWEEPS_PER_LEVEL, PATIENCE = 28, 3, 4
"""Each level halves the penalty. The last is near what 32-bit floats can resolve."""
UNLIKE_COLUMNS = 2
"""Standardized columns are tried if their standard deviations differ by this factor."""
