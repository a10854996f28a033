"""The tuned constants and the derived settings of `BayesianMF`.

`benches/accuracy.py` checks its errors and intervals, and `benches/training.py` its time.
"""

from dataclasses import dataclass

from latentia.training.data import TrainingData

FACTORS_BY_ROW_LENGTH = {16: 31, 4: 15, 0: 7}
"""From the least mean number of ratings per row to the factors that such rows can support."""
WORK_BUDGET, ROW_COST, MOST_CHEAP_SWEEPS = 4e7, 8, 400
"""Little data leaves wide posteriors, whose mean takes more samples to find. They are cheap
there: a sweep costs one unit of work for each rating, and `ROW_COST` for each user and item."""
LEAST_SWEEPS, SWEEPS_PER_ROOT_LENGTH, MOST_NEEDED_SWEEPS = 80, 0.65, 240
"""The more ratings a row has, the shorter are its steps, and the longer it takes to converge."""
LEAST_WARM_SWEEPS = 9
BURN_IN, RAMP_UP = 8, 60
"""Sweeps that are dropped, and sweeps over which the samples' weights rise to the full one.
The first sample is close enough that a longer burn-in only loses samples."""
COARSE_ROUNDING = 1 / 3
"""From this rounding variance on, as with 0 and 1, a row's spread only follows its mean, so noise
weights are fixed. They would let the rows that never vary decide everything."""
TEMPERING = 0.1
"""The noise's precision is lowered as if each user and item used up this share of a rating.
Where rows have few, factors would otherwise absorb ever more noise as the chain runs."""
WINDOW, PENDING_WINDOWS = 6, 4
"""Sweeps over which the factors barely rotate, and windows that join the running mean at once."""
WORKING_RANK, STORED_RANK = 3, 2
"""The ranks of the running mean and of the fitted model, as multiples of a sample's."""
WEIGHT_POWER = 3
"""A window's weight is its predictive variance to minus this power. So those from before the chain
found the structure vanish, and all others count about alike. The noise's variance alone would not
do: it also falls when factors merely absorb noise."""
GRID_STEPS, LEAST_UNIT = 4096, 0.01
"""Grid steps per standard deviation of the ratings, and the least unit in standard deviations."""
OUTLIER_DISTANCE, OUTLIER_ROUNDS = 2.0, 6
"""A row is an outlier if its mean is surely this many standard deviations from the mean of all."""
MOST_ROUNDING = 3.0
"""Caps the rounding variance: very rare ones among zeros vary less than their step suggests."""


@dataclass(frozen=True)
class GibbsConfig:
    factors: int
    epochs: int
    seed: int


def gibbs_config(
    data: TrainingData, factors: int | None, epochs: int | None, seed: int
) -> GibbsConfig:
    """Derive the settings that are not given."""
    length = data.count / sum(data.sizes)
    factors = factors or next(k for least, k in FACTORS_BY_ROW_LENGTH.items() if length >= least)
    affordable = min(MOST_CHEAP_SWEEPS, WORK_BUDGET / (data.count + ROW_COST * sum(data.sizes)))
    needed = LEAST_SWEEPS + SWEEPS_PER_ROOT_LENGTH * (data.count / min(data.sizes)) ** 0.5
    sweeps = round(max(affordable, min(MOST_NEEDED_SWEEPS, needed)))
    if data.start:
        sweeps = data.start.epochs(sweeps, LEAST_WARM_SWEEPS)
    return GibbsConfig(factors, epochs or sweeps, seed)
