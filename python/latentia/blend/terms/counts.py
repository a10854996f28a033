"""The two terms that go by an item's number of users: popularity adds, and novelty multiplies."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from latentia.blend import defaults
from latentia.blend.scorer import Blend, Term
from latentia.blend.terms.factors import FactorTerm
from latentia.data.histories import ITEMS
from latentia.data.patched import spliced
from latentia.io.schema import CONSTANT, stored
from latentia.kernels import Forms
from latentia.kernels.arrays import Array, Codes, Counts, Floats


def _of_counts(blend: Blend, key: Hashable, function: Callable[[Array], Array]) -> Floats:
    """A function of each item's count, in which features stand in for a typical history."""
    counts, factors = blend.histories.patched_counts[ITEMS], blend.term(FactorTerm).scorer
    source = factors.items.feature_map

    def of_items(items: Codes, own: Counts) -> Floats:
        return function(factors.effective_counts(ITEMS, items, own)).astype(np.float32)

    def of_all() -> Floats:
        items = np.arange(len(counts.base), dtype=np.uint32)
        return of_items(items, counts.base)

    def patched() -> Floats:
        unpatched = counts.shared.cached(key, of_all, source)
        return spliced(unpatched, of_items(counts.rows, counts.values), counts.rows)

    return counts.cached(key, patched, source)


@stored("popularity_term", least_weight=CONSTANT, least_count=CONSTANT)
@dataclass(frozen=True, eq=False)
class PopularityTerm(Term):
    """`popularity * n_i / sum(n)`."""

    least_weight: float = defaults.LEAST_POPULARITY
    least_count: float = defaults.LEAST_COUNT

    settings: ClassVar = {"popularity": defaults.POPULARITY}

    def add_general_forms(self, forms: Forms, blend: Blend) -> None:
        counts = _of_counts(blend, self.least_count, lambda n: np.maximum(n, self.least_count))
        weight = max(blend.mix["popularity"], self.least_weight) / blend.histories.total
        forms.values.append((weight, counts))


@stored("novelty_term", damping=CONSTANT)
@dataclass(frozen=True, eq=False)
class NoveltyTerm(Term):
    """`(n_i + damping) ^ -novelty`."""

    damping: float = defaults.NOVELTY_DAMPING

    settings: ClassVar = {"novelty": defaults.NOVELTY}

    def add_general_forms(self, forms: Forms, blend: Blend) -> None:
        if power := blend.mix["novelty"]:
            key = self.damping, power
            forms.boosts.append(_of_counts(blend, key, lambda n: (n + self.damping) ** -power))
