"""The tuned constants of gradient descent, for ratings whose standard deviation is 1.

`benches/defaults.py` and `benches/accuracy.py` check their errors, `benches/scaling.py` the grid.
"""

from dataclasses import dataclass, replace

from latentia.checks.settings import ByCount


@dataclass(frozen=True)
class SgdDefaults:
    """One model's constants. It lacks each term whose count or learning rate is zero."""

    centred: bool = True
    """Whether the mean is part of the prediction."""
    penalty_once: bool = False
    """Whether `regularization` is charged once for each vector, not for each rating."""
    non_negative: bool = False
    """Whether a factor that a step takes below zero is set to zero."""
    mean_row_weight: float = 0.0
    """With a derived penalty, each row is shrunk toward the mean row as if by this many ratings."""
    factors: int = 64
    epochs: int = 30
    rate: float = 0.03
    penalty: ByCount | None = ByCount(0.04, 3)
    init: str = "normal"
    init_scale: float = 0.02
    bias_rate: float = 0.0
    bias_penalty: ByCount = ByCount(0, 3)
    implicit_rate: float = 0.0
    implicit_penalty: float = 0.005
    neighbors: int = 0
    neighbor_rates: tuple[float, float] = (0, 0)
    neighbor_penalties: tuple[float, float] = (0, 0)
    summed_epochs: int = 90
    """The epochs when a step sums the gradient over a user or the whole batch."""


_UNCENTRED = SgdDefaults(centred=False, init="mean")
BASIC_MF = replace(_UNCENTRED, penalty=None, factors=8, epochs=20, rate=0.025, summed_epochs=45)
REGULARIZED_MF = replace(
    _UNCENTRED, penalty=ByCount(0.03, 0.3), rate=0.02, init_scale=0.07, mean_row_weight=2
)
NMF = replace(REGULARIZED_MF, non_negative=True, rate=0.03)
BIASED_MF = SgdDefaults(bias_rate=0.03)
PMF = SgdDefaults(penalty_once=True, init="biases", penalty=ByCount(0.04, 6), rate=0.013)
SVDPP = SgdDefaults(
    factors=32, rate=0.02, bias_rate=0.02, penalty=ByCount(0.035, 2), implicit_rate=0.012
)
NEIGHBORHOOD = SgdDefaults(
    factors=0,
    epochs=10,
    bias_rate=0.04,
    bias_penalty=ByCount(0, 1.5),
    neighbors=128,
    neighbor_rates=(0.048, 0.032),
    neighbor_penalties=(0.015, 0.1),
)
INTEGRATED = replace(
    SVDPP, neighbors=64, neighbor_rates=(0.002, 0.001), neighbor_penalties=(0.015, 0.015)
)

LEAST_UPDATES, MOST_EPOCHS = 400_000, 200
"""Little data gets more epochs: factors need many updates to grow from their initial values."""
LAST_RATE = 0.05
"""The fraction of the first learning rate that a linear decay ends on."""
ERROR_CAP = 5
"""With a derived learning rate, errors are clipped to this size, so that outliers do no harm.
The cap slows the biases too, so it rises where a strong penalty already restrains the factors."""
SUMMED_DAMPING = 10
"""The derived learning rate of a gradient summed over `n` ratings is divided by `n` plus this."""
BATCH_MOMENTUM, BATCH_RATE, UNCENTRED_BATCH_RATE = 0.8, 0.5, 0.15
"""Without a mean term, momentum would make the long direction that carries the mean oscillate."""
LOGISTIC_RATE_SCALE, LEAST_LOGISTIC_SLOPE = 0.7, 0.05
"""Zeros and ones are noisier than stars. The biases' rate is divided by the sigmoid's slope."""
BIAS_FACTOR = 5
"""The constant of `init="biases"`. The larger, the less penalty falls on the factor opposite."""
FADING, MOST_FADING = 2.4, 0.9
"""A warm start shrinks weak directions by this times its share of a full fit, up to a limit."""
LARGE_MEAN = 15
"""A mean this many standard deviations from zero is too large for factors alone to carry."""
UNSHRUNK_FROM = 40
"""A row with this many ratings is not shrunk toward the mean row, so it keeps any exact zeros."""

# The search on held-out ratings
FEWEST_RATINGS, MOST_RATINGS, MOST_RATINGS_WITH_NEIGHBORS = 20, 4_000_000, 200_000
"""Less data gets no trials, and more is sampled. Each trial has to find its own neighbours."""
PARTS, MOST_FOLDS, HELD_OUT = 8, 3, (1500, 30_000)
"""One part is held out, or several in turn, for a number of ratings in this range if possible."""
PILOT_UPDATES, PILOT_SHARE = 3_400_000, 0.13
"""The pilot runs this many updates, but at most all the epochs and at least this share of them."""
PILOT_FACTORS = 32
"""The most factors of a pilot that is cut short: more have no time to grow."""
LITTLE_NOISE = 0.4
"""A squared error below this is worth a search: on people's ratings, it stays above one half."""
SEARCH_UPDATES, SEARCH_EPOCHS, SEARCH_FACTORS, SEARCH_ROUNDS = 100_000_000, 1000, 256, 3
"""The most that the search may choose, and the most passes that it makes over the settings."""
NEIGHBOR_UPDATE_COST = 10
"""An update of a model with neighbours counts as this many toward `SEARCH_UPDATES`."""
FIRST_PENALTY_SCALE = 0.55
"""Tried along with more epochs: factors that have not begun to grow gain from neither alone."""
PENALTY_SCALES = 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.55, 1, 2, 5, 30
EPOCH_SCALES = 1, 3, 9, 27
RATE_SCALES = 0.01, 0.1, 0.3, 1
DAMPINGS = 0.03, 0.3, 1, 3, 10, 30, 300
MATERIAL_GAIN = 0.01
"""The fraction of the squared error that is worth a search, or three times the epochs."""
CAUTION = 1.5
"""The gain, in standard errors, needed by a change that lets the model fit more closely."""
RANK_TOLERANCE, FULL_RANK_SHARE = 1.003, 0.8
"""A rank suffices within this factor of the best error. Above this share, factors are doubled."""

# The grid of blocks
LEAST_BLOCK = 5000
"""The fewest ratings in a block. Smaller blocks allow more threads, but reuse rows less."""
LEAST_BLOCK_SIDE = 16
"""The fewest rows or columns in a block: with fewer, neighbouring updates keep colliding."""
LARGEST_GRID, SORTED_GRID = 256, 8
"""Rows are sorted by count from the second size on. Smaller tables fit the cache in any order."""
SPARSE_GRID, SPARSE_BLOCK = 4, 250_000
"""Threads and workers need blocks however short rows are: this size, or blocks of this many."""
