"""Groups of arguments that the kernels read by field name, and the shapes of their results."""

from typing import NamedTuple

from latentia._core import ItemWeights
from latentia.kernels.arrays import Array, Codes, Counts, Doubles, Floats

SparseArrays = tuple[Counts, Codes, Floats]
"""Compressed sparse rows: where each row starts, the columns, and the values."""
Errors = tuple[float, float]
"""The sums of the squared and of the absolute errors."""
Lists = tuple[Codes, Doubles]
"""Items and scores, with a row for each list. A short list ends in UNKNOWN items, scored NaN."""


class Rates(NamedTuple):
    """The learning rates of an epoch, and the largest error that a step acts on."""

    factor: float
    bias: float
    error_cap: float
    logistic: float | None = None
    """For the logistic loss: the offset, which then belongs inside the sigmoid."""
    non_negative: bool = False


class ImplicitRates(NamedTuple):
    """The learning rate and the penalty of SVD++'s `y`."""

    rate: float
    penalty: float


class NeighborRates(NamedTuple):
    """The learning rates and the penalties of a learned neighbourhood: each for `w`, then `c`."""

    rates: tuple[float, float]
    penalties: tuple[float, float]


class Patch(NamedTuple):
    """Rows that have changed or come since a side's arrays were made, by ascending code."""

    codes: Codes
    biases: Floats
    factors: Floats


class Side(NamedTuple):
    """The users or the items of a factor model."""

    biases: Floats
    factors: Floats
    patch: Patch | None = None


class FactorForm(NamedTuple):
    """Scores a pair as the offset, plus both biases, plus the product of the factors."""

    offset: float
    users: Side
    items: Side


class Filter(NamedTuple):
    """What may be in whose list."""

    allowed: Array | None
    """A flag for each item. None allows all."""
    left_out: list[tuple[SparseArrays, Codes]]
    """Any number of pairs: items by row, and each list's row there. A row past the end is empty."""


ANYTHING = Filter(None, [])


class Similarity(NamedTuple):
    """The shrunk cosine over common columns, or Pearson's correlation if `centred`."""

    rows: SparseArrays
    others: SparseArrays
    """What the rows are compared with. In both, the columns of a row ascend."""
    columns: SparseArrays
    """`others`, transposed: for each column, the others that have it."""
    centred: bool
    shrinkage: float


class GridPlan(NamedTuple):
    """Ratings bucketed into the blocks of a grid, in the order that an epoch visits them."""

    entries: Codes
    starts: Counts
    """For each stripe of rows, where its blocks begin in `entries`, and where the last ends."""
    row_bounds: Counts
    column_bounds: Counts


class Forms(NamedTuple):
    """The terms of a blend for some lists, by their form.

    score = (max(0, sums + products) + values) * boosts * likings
    """

    size: int
    """The number of items."""
    sums: list[tuple[float, ItemWeights, SparseArrays, Codes]]
    """A weight, item-to-item weights, the histories to sum them over, and each list's row there."""
    products: list[tuple[float, FactorForm, Floats, float]]
    """A weight, factors with a row for each list, their items' lengths and their largest bias."""
    values: list[tuple[float, Floats]]
    """A weight, and a value for each item."""
    boosts: list[Floats]
    """A positive factor for each item."""
    likings: list[tuple[FactorForm, float, float, float]]
    """Ratings with a row for each list, a centre, a unit and a power. The factor is the logistic
    function of `(rating - centre) / unit`, to that power."""
