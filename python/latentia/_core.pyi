"""The kernels. They allocate their results, and read arrays of any strides."""

from collections.abc import Callable
from typing import Any, ClassVar

from latentia.kernels import views
from latentia.kernels.arrays import Array, Codes, Counts, Doubles, Floats
from latentia.kernels.views import (
    Errors,
    FactorForm,
    Filter,
    Forms,
    GridPlan,
    Lists,
    Rates,
    Similarity,
)

_Sparse = views.SparseArrays
_Entries = tuple[_Sparse, Doubles | None, Codes | None, Doubles | None]

VERSION: str
ROUNDING: float
"""Weights have netted out if their sum is at most this share of the sum of their sizes."""
UNKNOWN: int
"""The code of an id that is not known."""

def all_threads() -> int: ...
def simd_levels() -> list[str]: ...
def set_simd_level(name: str) -> None: ...

# Ids, sparse rows and errors

class IdTable:
    def __new__(cls, ids: Counts) -> IdTable: ...
    def find(self, id: int) -> int: ...
    def find_all(self, ids: Counts, out: Codes, threads: int) -> None: ...

def distinct(ids: Counts) -> Counts: ...
def count(keys: Codes, size: int) -> Counts: ...
def group(keys: Codes, columns: Codes, values: Floats, size: int, threads: int) -> _Sparse: ...
def order_by_key(keys: Codes, size: int, threads: int) -> tuple[Counts, Codes]:
    """Where each key starts, and the positions of the keys in their stable order."""

def mark_repeats(matrix: _Sparse, width: int) -> Array: ...
def positions(keys: Codes, wanted: Array, threads: int) -> Counts: ...
def latest_of_pairs(
    log: _Sparse, times: Doubles | None, sums: Floats | None, threads: int
) -> Codes:
    """For each event, the position of the latest one with its row and column.

    `sums` gets each pair's sum there, if that is above zero, and zero at all other positions.
    """

def gains(items: Codes, before: Codes, after: Codes) -> Counts:
    """For each of the ascending `items`, how much more often it is in `after` than in `before`."""

def joined_rows(
    first: _Entries, first_rows: Codes, second: _Entries, second_rows: Codes, threads: int
) -> tuple[Counts, Codes, Floats, Doubles | None, Codes | None, Doubles | None]:
    """Rows that are each a row of the first and then one of the second. Either may be UNKNOWN."""

def gathered(
    entries: _Entries, positions: Codes, threads: int
) -> tuple[Codes, Floats, Doubles | None, Codes | None, Doubles | None]:
    """The columns, values, times, kinds and weights at some positions."""

def errors(actual: Doubles, predicted: Doubles) -> Errors: ...
def errors_from(actual: Doubles, constant: float) -> Errors: ...

# Linear algebra, with NumPy's conventions. A decomposition that fails raises ValueError.

def product(a: Doubles, b: Doubles) -> Doubles: ...
def eigh(matrix: Doubles) -> tuple[Doubles, Doubles]: ...
def svd(matrix: Doubles) -> tuple[Doubles, Doubles, Doubles]: ...
def gram(rows: Floats, threads: int) -> Doubles: ...
def multiply(rows: Floats, matrix: Doubles, threads: int) -> Floats: ...
def fill_normal(out: Floats, std: float, key: int, threads: int) -> None: ...
def implicit_terms(rated: _Sparse, vectors: Floats, threads: int) -> Floats:
    """For each row, the sum of its columns' vectors over the root of their number."""

def sparse_times_dense(left: _Sparse, right: Floats, threads: int) -> Floats: ...
def sparse_times_sparse(left: _Sparse, right: _Sparse, width: int, threads: int) -> _Sparse:
    """`right` has `width` columns."""

def non_negative_ridge(
    ratings: _Sparse,
    factors: Floats,
    penalties: Floats,
    centres: Floats,
    threads: int,
    weights: Floats | None = None,
) -> Floats:
    """Each row's factors, none below zero. It has a penalty on their distance from its centre."""

def ridge(
    ratings: _Sparse,
    factors: Floats,
    prior_stds: Floats,
    root: Doubles | None,
    threads: int,
    precisions: Floats | None = None,
    weights: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Each row's bias and factors. It has two `prior_stds`, for its bias and for its factors.

    `precisions` weigh the squared errors, with one for each row of `factors`, and so do
    `weights`, with one for each rating.
    """

# Training. A table has a row for each id, and only the kernels know its columns.

def alternate_biases(
    by_user: _Sparse,
    mean: float,
    damping: float,
    item_biases: Doubles,
    weights: Floats | None = None,
) -> tuple[Doubles, Doubles, Errors]:
    """The users' biases, the sum of what they leave of each item's ratings, and the errors."""

def new_table(
    factors: int, penalties: Floats, bias_penalties: Floats, charges: Floats, paces: Floats
) -> Floats: ...
def table_parameters(table: Floats, factors: int) -> tuple[Floats, Floats]:
    """Writable views of the biases and the factors, to give a new table its start."""

def table_rows(table: Floats, factors: int, rows: Codes, threads: int) -> tuple[Floats, Floats]:
    """The biases and the factors of some rows, as new arrays."""

def copy_table(table: Floats) -> Floats: ...
def settle(table: Floats, threads: int) -> float:
    """End an epoch: set vanishing factors to zero, and give the table's penalty."""

def bucket(
    matrix: _Sparse,
    offset: float,
    order: Codes,
    stripes: Counts,
    places: Codes,
    threads: int,
    blocks: int | None = None,
    weights: Floats | None = None,
) -> tuple[Codes, Counts]:
    """A plan's entries and starts. A stripe has `blocks` blocks; by default the grid is square."""

def grid_epoch(
    plan: GridPlan,
    users: Floats,
    items: Floats,
    rates: Rates,
    salt: int,
    hogwild: bool,
    threads: int,
) -> Errors: ...
def user_epoch(
    ratings: _Sparse,
    weights: Floats | None,
    offset: float,
    order: Codes,
    users: Floats,
    items: Floats,
    rates: Rates,
    hogwild: bool,
    threads: int,
) -> Errors: ...
def accelerate(
    ratings: _Sparse,
    weights: Floats | None,
    offset: float,
    rows: Floats,
    columns: Floats,
    rates: Rates,
    momentum: float,
    velocity: Floats,
    threads: int,
) -> Errors: ...

class UserMajorSgd:
    """Trains SVD++ and the learned neighbourhoods, and owns their `y`, `w` and `c`."""
    def __new__(
        cls,
        by_user: _Sparse,
        weights: Floats | None,
        unrated: Array | None,
        items: int,
        factors: int,
        neighbors: _Sparse | None,
        deviations: Floats | None,
    ) -> UserMajorSgd: ...
    def epoch(
        self,
        offset: float,
        order: Codes,
        users: Floats,
        items: Floats,
        rates: Rates,
        implicit: views.ImplicitRates,
        neighbor: views.NeighborRates,
        hogwild: bool,
        threads: int,
    ) -> tuple[float, float, float]:
        """The squared and the absolute errors, and the penalty on `y`, `w` and `c`."""
    def set_implicit(self, values: Floats) -> None: ...
    def set_weights(self, weights: _Sparse, offsets: Floats) -> None: ...
    def implicit(self) -> Floats: ...
    def weights(self) -> tuple[Floats, Floats]: ...

class Als:
    """Weighted ALS. Side 0 is the users and side 1 the items. A weight is a confidence less one."""

    def __new__(cls, users: Floats, items: Floats, penalty: float, threads: int) -> Als: ...
    def half_epoch(self, side: int, weights: _Sparse, steps: int) -> float:
        """Take steps of conjugate gradients for each row, and give the whole loss after them."""

    def factors(self, side: int) -> Floats: ...

def als_whitening(gram: Doubles, penalty: float) -> Doubles:
    """A matrix `W` such that `W' (gram + penalty I) W` is the identity."""

def als_whitened(fixed: Floats, whitening: Doubles, threads: int) -> Floats:
    """One side's factors as `als_improve` needs them. Only the kernels know its columns."""

def als_improve(
    weights: _Sparse, rows: Floats, whitened: Floats, whitening: Doubles, steps: int, threads: int
) -> tuple[Floats, float]:
    """Some rows after so many steps, and their part of the loss, with their own penalty."""

def als_solve(
    weights: _Sparse, fixed: Floats, whitening: Doubles, right: Floats | None, threads: int
) -> Floats:
    """Solve each row's equations exactly: for its row of `right`, or else for its own factors."""

class GibbsSampler:
    """Side 0 is the users and side 1 the items. The draws of a sweep can be made one by one."""

    RELAXATION: ClassVar[float]
    alpha: float
    @staticmethod
    def hyperprior(size: int, rows: int) -> tuple[float, float, float, int, float]: ...
    def __new__(
        cls,
        by_user: _Sparse,
        by_item: _Sparse,
        factors: int,
        user_biases: Floats,
        item_biases: Floats,
        seed: int,
        threads: int,
        rating_weights: tuple[Floats | None, Floats | None],
    ) -> GibbsSampler: ...
    def sweep(self) -> Errors: ...
    def rows(self, side: int) -> Floats: ...
    def implicit(self, side: int) -> Floats:
        """The `y` in this side's prior: one for each row of the other side."""
    def covariance(self, side: int) -> Doubles: ...
    def fix_weights(self) -> None: ...
    def weights(self, side: int) -> Floats:
        """What each row multiplies the precision of its ratings' noise by."""
    def state(self, side: int) -> tuple[Any, ...]: ...
    def load(self, side: int, state: tuple[Any, ...]) -> None: ...
    def draw(self, side: int, name: str) -> None: ...

# Serving

class Catalogue:
    """Items packed for `top`. `user_length` is the length of a typical user's factors.

    One of all the items leaves their patch out, so that it serves under any later patch.
    """
    def __new__(cls, items: views.Side, chosen: Codes | None, user_length: float) -> Catalogue: ...

def predict(form: FactorForm, mean: float, users: Codes, items: Codes, threads: int) -> Doubles: ...
def top(
    form: FactorForm, catalogue: Catalogue, filter: Filter, length: int, threads: int
) -> Lists: ...
def top_of_scores(
    scores: Doubles, items: Codes, catalogue_size: int, filter: Filter, length: int, threads: int
) -> Lists:
    """`scores` has a row for each list and a column for each of `items`. It may be flattened."""

def top_of_pairs(
    pairs: _Sparse, scores: Doubles, catalogue_size: int, filter: Filter, length: int, threads: int
) -> Lists:
    """Each row of `pairs` holds the candidates of one list, with a score for each entry."""

def diversified(
    pools: Lists, items: views.Side, centre: Floats, diversity: float, length: int, threads: int
) -> Lists:
    """Shorter lists, by maximal marginal relevance. Cosines are of the factors less `centre`."""

def similarities(similarity: Similarity, rows: Codes, threads: int) -> Floats: ...
def nearest(
    similarity: Similarity, rows: Codes, filter: Filter, length: int, threads: int
) -> Lists: ...
def votes(
    source: Floats | Similarity,
    voters: _Sparse,
    neighbors: int,
    damping: float,
    queries: _Sparse,
    threads: int,
) -> Doubles: ...
def votes_of_all(
    similarity: Similarity,
    voters: _Sparse,
    neighbors: int,
    damping: float,
    rows: Codes,
    columns: int,
    threads: int,
) -> Doubles:
    """For each of `rows`, the vote in every column. `voters` has a row for each voter."""

class Links:
    """Each item's neighbours, with `w` as the values of `weights`, and `c` in `offsets`."""
    def __new__(cls, weights: _Sparse, offsets: Floats) -> Links: ...
    def terms(self, deviations: _Sparse, queries: _Sparse, threads: int) -> Doubles: ...

REGRESSION_STEPS: int

def item_regressions(
    histories: _Sparse,
    user_weights: Floats,
    neighbors: Codes,
    penalty: float,
    penalty_share: float,
    longest_history: int,
    negligible: float,
    solved: int,
    fade: Floats,
    on_step: Callable[[], object],
    threads: int,
) -> _Sparse:
    """EASE's weights, with a row for each source item. `neighbors` has a limit for each item.

    Past the `solved` most popular items, one whose count is below `penalty` has estimated weights.
    Unless `fade` is empty, the histories are sequences, oldest first, and the weights predict the
    next event from the earlier ones, each counted as `fade` has it for its place from the latest.
    An event's value is the number of earlier ones in its basket, which do not predict it.
    `on_step` is called `REGRESSION_STEPS` times on the way, from any thread.
    """

class GramShard:
    """Some users' part of the matrix `G` of `item_regressions`. Lower items are more popular."""

    def __init__(
        self,
        histories: _Sparse,
        user_weights: Floats,
        items: int,
        longest_history: int,
        fade: Floats,
    ) -> None: ...
    def totals(self) -> Doubles:
        """For each item, its diagonal, and bounds on the cells of each row of `add_gram_rows`."""

def add_gram_rows(
    shards: list[GramShard], items: Codes, so_far: _Sparse, among: GramShard | None, threads: int
) -> _Sparse:
    """The right-hand side of each of `items`: its row in `so_far`, plus each shard's in turn.

    With `among`, whose histories are lists of neighbours, the rows are instead the cells of `G`
    before the diagonal that the regressions on those neighbours read.
    """

def choose_neighbors(
    items: Codes, rows: _Sparse, diagonal: Doubles, neighbors: Codes, threads: int
) -> _Sparse:
    """Of the right-hand side of each of `items`, the entries of its neighbours."""

def solve_regressions(
    chosen: _Sparse,
    cells: list[_Sparse],
    diagonal: Doubles,
    penalty: float,
    penalty_share: float,
    negligible: float,
    threads: int,
) -> _Sparse:
    """The weights of the `chosen` neighbours. Of `n` `cells`, `k` has the rows `k, k + n, ...`."""

class ItemWeights:
    """Item-to-item weights, packed for scoring. The columns of each row of `weights` ascend.

    A user is a row of `histories`, whose values multiply the weights of its items. `base`
    has a score for each item of the catalogue, which those are added to.
    """
    def __new__(cls, weights: _Sparse, width: int) -> ItemWeights: ...
    def pairs(
        self, histories: _Sparse, base: Floats, users: Codes, items: Codes, threads: int
    ) -> Doubles: ...
    def top(
        self,
        histories: _Sparse,
        base: Floats,
        users: Codes,
        filter: Filter,
        length: int,
        threads: int,
    ) -> Lists: ...

def decayed_counts(
    rows: _Sparse, times: Doubles, votes: Floats, size: int, half_life: float
) -> Doubles:
    """Each column's entries, halved for every share `half_life` of all votes that came later.

    An entry counts as its row's vote. The result's second row has those whose vote is zero, as 1.
    """

def faded(rows: _Sparse, times: Doubles, power: float, scale: float, threads: int) -> Floats:
    """The values times `(1 + k / scale) ^ -power`, where `k` entries of the same row are later."""

def nearby_terms(
    rated: tuple[_Sparse, Doubles, Doubles, Floats | None],
    asked: tuple[Counts, Doubles, Doubles],
    scales: Doubles,
    horizon: float,
    damping: float,
    weights: Doubles,
    threads: int,
) -> Doubles:
    """From (ratings, times, residuals, weights) and (starts, times, predictions), both by user."""

def time_order(rows: _Sparse, times: Doubles, threads: int) -> Codes:
    """The positions of the entries, each row's oldest first. Equal times keep their order."""

def recent_items(
    events: _Sparse,
    times: Doubles | None,
    by_place: Floats,
    by_step: Floats,
    count_power: float,
    threads: int,
) -> _Sparse:
    """The ascending items of sequences, each with the sum of its faded events.

    An event counts as its value times `by_place[later events] + by_step[later times]`, and each
    is zero past its end. An item's sum is multiplied by its number of events to `count_power`.
    """

def mix_likelihood(
    cases: _Sparse,
    inputs: Floats,
    settings: Floats,
    personal: int,
    general: int,
    temperature: float,
    threads: int,
) -> Doubles:
    """How likely the chosen candidates are, with chances in proportion to `score ^ temperature`.

    The values of `cases` flag those chosen. `inputs` has a row for each setting: so many personal
    scores, so many general values, and then logarithms of boosts. The result has the log
    likelihood, its gradient and Fisher's information, by the logarithms of the weights, by the
    powers of the boosts, and last by the logarithm of the temperature.
    """

def personal_scores(forms: Forms, candidates: _Sparse, threads: int) -> Doubles:
    """The sums plus the products, for a row of candidates for each list."""

def finish_scores(forms: Forms, candidates: _Sparse, scores: Doubles, threads: int) -> None:
    """Turn personal scores into whole ones, in place."""

def top_of_blend(forms: Forms, count: int, filter: Filter, length: int, threads: int) -> Lists: ...
