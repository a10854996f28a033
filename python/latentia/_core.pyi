from latentia.kernels.arrays import Array, Codes, Counts, Doubles, Floats

_Sparse = tuple[Counts, Codes, Floats]
_Errors = tuple[float, float]
_Rates = tuple[float, float, float]
_Tables = tuple[Floats, Floats]
_Form = tuple[float, Floats, Floats, Floats, Floats]
_Filter = tuple[Array | None, _Sparse, Codes]
_Lists = tuple[Codes, Doubles]
_Similarity = tuple[_Sparse, _Sparse, int, bool, float]
_Pair = tuple[float, float]

VERSION: str

def all_threads() -> int: ...
def simd_levels() -> list[str]: ...
def set_simd_level(name: str) -> None: ...

class IdTable:
    def __new__(cls, ids: Counts) -> IdTable: ...
    def find(self, id: int) -> int: ...
    def find_all(self, ids: Counts, out: Codes, threads: int) -> None: ...

def distinct(ids: Counts) -> Counts: ...
def count(keys: Codes, counts: Counts) -> None: ...
def group(keys: Codes, columns: Codes, values: Floats, out: _Sparse, threads: int) -> None: ...
def mark_repeats(matrix: _Sparse, width: int, out: Array) -> None: ...
def positions(keys: Codes, wanted: Array, threads: int) -> Counts: ...
def patch(old: _Sparse, patch: _Sparse, out: _Sparse, threads: int) -> None: ...
def errors(actual: Doubles, predicted: Doubles) -> _Errors: ...
def errors_from(actual: Doubles, constant: float) -> _Errors: ...
def settle(table: Floats, threads: int) -> float: ...
def bucket(
    matrix: _Sparse,
    offset: float,
    order: Codes,
    stripes: Counts,
    places: Codes,
    entries: Codes,
    starts: Counts,
    threads: int,
) -> None: ...
def grid_epoch(
    plan: tuple[Codes, Counts, Counts, Counts],
    tables: _Tables,
    rates: _Rates,
    salt: int,
    hogwild: bool,
    threads: int,
) -> _Errors: ...
def runs_epoch(
    ratings: _Sparse,
    offset: float,
    order: Codes,
    tables: _Tables,
    rates: _Rates,
    implicit: tuple[Floats, float, float],
    neighborhood: tuple[Codes, Floats, Floats, _Pair, _Pair] | None,
    hogwild: bool,
    threads: int,
) -> tuple[float, float, float]: ...
def user_epoch(
    ratings: _Sparse,
    offset: float,
    order: Codes,
    tables: _Tables,
    rates: _Rates,
    hogwild: bool,
    threads: int,
) -> _Errors: ...
def accelerate(
    ratings: _Sparse,
    offset: float,
    tables: _Tables,
    rates: _Rates,
    momentum: float,
    velocity: Floats,
    threads: int,
) -> _Errors: ...
def alternate_biases(
    by_user: _Sparse,
    mean: float,
    damping: float,
    item_biases: Doubles,
    user_biases: Doubles,
    item_sums: Doubles,
) -> _Errors: ...
def gram(rows: Floats, out: Doubles, threads: int) -> None: ...
def multiply(rows: Floats, matrix: Floats, out: Floats, threads: int) -> None: ...
def fill_normal(
    out: Floats, first: int, count: int, spread: float, key: int, threads: int
) -> None: ...
def ridge(
    ratings: _Sparse,
    design: Floats,
    size: int,
    shifts: Floats,
    spreads: Floats,
    sample: tuple[float, int] | None,
    weights: Floats,
    measure: bool,
    threads: int,
) -> _Errors: ...
def implicit_terms(rated: _Sparse, vectors: Floats, out: Floats, threads: int) -> None: ...
def draw_implicit(
    raters: _Sparse,
    norms: Floats,
    beta: float,
    noise: Floats,
    vectors: Floats,
    residuals: Floats,
    threads: int,
) -> None: ...
def predict(
    form: _Form, mean: float, users: Codes, items: Codes, out: Doubles, threads: int
) -> None: ...
def top(
    form: _Form,
    packed: tuple[Codes, Floats, Floats, Floats, _Pair],
    filter: _Filter,
    out: _Lists,
    threads: int,
) -> None: ...
def top_of_scores(
    scores: Doubles, items: Codes, catalogue: int, filter: _Filter, out: _Lists, threads: int
) -> None: ...
def similarities(similarity: _Similarity, rows: Codes, out: Floats, threads: int) -> None: ...
def nearest(similarity: _Similarity, rows: Codes, out: _Lists, threads: int) -> None: ...
def votes(
    source: Floats | _Similarity,
    voters: _Sparse,
    neighbors: int,
    damping: float,
    queries: _Sparse,
    out: Doubles,
    threads: int,
) -> None: ...
def link_terms(
    neighbors: Codes,
    weights: Floats,
    deviations: _Sparse,
    queries: _Sparse,
    out: Doubles,
    threads: int,
) -> None: ...
