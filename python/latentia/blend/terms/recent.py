"""The base of the terms that read a user's latest events."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from latentia import kernels
from latentia.blend.scorer import Blend, Fade, Mix, Term
from latentia.blend.terms.neighbors import NeighborTerm
from latentia.data.entries import Entries
from latentia.data.sequences import sequences
from latentia.data.sparse import Sparse
from latentia.kernels import Forms
from latentia.kernels.arrays import Codes, Doubles, Floats
from latentia.scoring.item_weights import ItemWeights, WeightMatrix


class Reading(NamedTuple):
    """Some fades at their weights, added up, so that they cost what one does."""

    by_place: Floats
    by_step: Floats
    count_power: float
    rate_power: float


@dataclass(frozen=True, eq=False)
class RecentTerm(Term, ABC):
    """A score that is linear in the faded events. Each fade has a weight of its own in a mix."""

    fades: tuple[Fade, ...]

    @abstractmethod
    def add_faded(
        self, forms: Forms, blend: Blend, faded: Sparse, reading: Reading, threads: int
    ) -> None:
        """Give the kernel its form for a row of faded items for each list."""

    @property
    def weight_names(self) -> list[str]:
        return [fade.name for fade in self.fades]

    def weight(self, mix: Mix) -> float:
        return float(any(mix.get(fade.name) for fade in self.fades))

    def _readings(self, mix: Mix) -> list[Reading]:
        """Kept for each of a model's few mixes, which calls may ask for in turn."""
        weights = tuple([mix.get(fade.name) for fade in self.fades])
        return self.cached(weights, lambda: _added_up(self.fades, mix))

    def _faded(self, blend: Blend, users: Codes, threads: int) -> list[tuple[Sparse, Reading]]:
        rows, times, *_ = blend.cached("events", lambda: _events(blend, users, threads), users)
        return [
            (Sparse(*kernels.recent_items(rows, times, *reading[:3], threads)), reading)
            for reading in self._readings(blend.mix)
        ]

    def add_forms(
        self, forms: Forms, blend: Blend, users: Codes, weight: float, threads: int
    ) -> None:
        for faded, reading in self._faded(blend, users, threads):
            self.add_faded(forms, blend, faded, reading, threads)

    def contributions(self, blend: Blend, user: Codes, item: Codes) -> Doubles:
        own = blend.histories.of_users(user, "explain").rows.columns
        parts, order = np.zeros(len(own)), np.argsort(own)
        for faded, reading in self._faded(blend, user, 1):
            # Each item is scored as a history of its own.
            starts, forms = np.arange(len(faded.columns) + 1), blend.no_forms()
            self.add_faded(forms, blend, faded._replace(starts=starts), reading, 1)
            asked = Sparse.pattern(starts, item.repeat(len(faded.columns)))
            places = order[own[order].searchsorted(faded.columns)]
            parts[places] += kernels.personal_scores(forms, asked, 1)
        return parts


@dataclass(frozen=True, eq=False)
class RecentSum(RecentTerm, ABC):
    """The sum of item-to-item weights over the faded events."""

    @abstractmethod
    def matrix(self, blend: Blend, reading: Reading) -> kernels.ItemWeights: ...

    def add_faded(
        self, forms: Forms, blend: Blend, faded: Sparse, reading: Reading, threads: int
    ) -> None:
        rows = np.arange(faded.size, dtype=np.uint32)
        forms.sums.append((1.0, self.matrix(blend, reading), faded, rows))


@dataclass(frozen=True, eq=False)
class RecentWeights(RecentSum):
    """With weights of its own."""

    weights: WeightMatrix

    def matrix(self, blend: Blend, reading: Reading) -> kernels.ItemWeights:
        return self.weights.packed

    def selected(self, items: Codes) -> Self:
        return replace(self, weights=WeightMatrix(self.weights.by_source.selected(items, items)[0]))

    def check_in(self, blend: Blend) -> None:
        ItemWeights(blend.histories, self.weights, None).check()


def _added_up(fades: tuple[Fade, ...], mix: Mix) -> list[Reading]:
    tables: dict[tuple[float, float], list[Doubles]] = {}
    for fade in fades:
        if weight := mix.get(fade.name):
            own = tables.setdefault((fade.count_power, fade.rate_power), [np.zeros(0)] * 2)
            k, by_step = np.arange(fade.length), int(not fade.power)
            table = np.pad(own[by_step], (0, max(0, fade.length - len(own[by_step]))))
            table[k] += weight * (k >= fade.first) * (1.0 + k) ** -fade.power * fade.decay**k
            own[by_step] = table
    return [Reading(a.astype("f4"), b.astype("f4"), *key) for key, (a, b) in tables.items()]


def _events(blend: Blend, users: Codes, threads: int) -> Entries:
    """Each counts as 1, or as much as its item was liked."""
    events = sequences(blend.histories, threads, users)
    if blend.histories.are_ratings and (liking := blend.term(NeighborTerm).scorer.weighting):
        return events._replace(rows=liking.of(events))
    return events.holding(np.ones_like(events.rows.values))
