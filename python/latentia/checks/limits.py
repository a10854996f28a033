"""The largest sizes that Latentia accepts."""

MAX_RATINGS = 4_000_000_000
MAX_IDS = 2_000_000_000
MAX_MAGNITUDE = 1e15
"""The largest absolute value of a rating, whose square must fit a 32-bit float."""
LEAST_WEIGHT = 1e-30
"""The smallest size of an interaction's weight. Times a kind's, it still fits a 32-bit float."""
MAX_KINDS = 10_000
MAX_FACTORS = 4096
MAX_NEIGHBORS = 100_000
MAX_EPOCHS = 10_000_000
MAX_LIST = MAX_IDS
MAX_THREADS = 1024
MAX_METADATA = 1_000_000
MAX_DIVERSE_LIST = 1000
