"""`Recommender`'s scorer: a tuple of terms, and the settings of their mix."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar, cast

import numpy as np

from latentia import kernels
from latentia.checks.arguments import real_number
from latentia.data.entries import Entries
from latentia.data.histories import ITEMS, Histories
from latentia.data.immutable import Immutable, derived
from latentia.data.patched import NO_CODES
from latentia.data.sequences import Sequences
from latentia.data.sparse import Sparse
from latentia.io.schema import number, several, stored, whole
from latentia.kernels import Forms, Lists
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Doubles
from latentia.scoring.item_weights import WeightMatrix
from latentia.scoring.lists import Request, stacked
from latentia.scoring.rows import FactorRows
from latentia.scoring.scorer import Question, Scorer
from latentia.training.als.trainer import AlsConfig, AlsTrainer
from latentia.training.data import TrainingData
from latentia.training.ease.earlier import Earlier
from latentia.training.ease.regressions import Regressions
from latentia.training.exposure import ExposureTrial
from latentia.training.history import History
from latentia.training.loop import Loop, Trained
from latentia.training.sgd.config import SgdSettings
from latentia.training.sgd.defaults import BIASED_MF
from latentia.training.sgd.fit import fit_sgd
from latentia.training.start import Choices
from latentia.training.trials.lists import has_times

Mix = dict[str, float]
"""The value of each setting of the terms."""
T = TypeVar("T", bound="Term")
R = TypeVar("R")

_LISTS_AT_ONCE = 4096
"""The forms of a term may take much memory for each list."""


class Setting(NamedTuple):
    """A number in a term's formula. Unless it is given, a trial chooses it."""

    role: Literal["share", "personal", "general", "power", "shape"]
    """It splits a weight of 1 between the neighbours and the factors; is the weight of a personal
    term, or of a value of the item; is the power of a boost; or changes a term in another way."""
    limits: tuple[float, float]
    """Within them, no score leaves the range of 32-bit floats."""
    start: float
    """A value that is fair on most data, and is kept if too little data tells values apart."""
    tried: tuple[float, ...] = ()
    """The lowest and the highest value that the trial may choose, or each value of a shape."""
    needs: str = ""
    """What the data must have for it to have an effect: "times" or "ratings that differ"."""
    is_general: bool = False
    """Whether a higher value makes the lists of all users more alike."""


@stored(
    "fade",
    name=str,
    length=whole(1, 10_000),
    power=number(0, 4),
    decay=number(0, 1),
    count_power=number(0, 1),
    rate_power=number(0, 1),
    first=whole(0, 10_000),
)
class Fade(NamedTuple):
    """What an event counts, with `k` events after it: `(1 + k) ^ -power`.

    Without a power it is `decay ^ k`, and `k` counts the later times, so a basket fades as one.
    """

    name: str
    """That of its weight in a mix."""
    length: int
    """From this `k` on, an event does not count."""
    power: float = 0.0
    decay: float = 1.0
    count_power: float = 0.0
    rate_power: float = 0.0
    """See `AgainTerm` for these two."""
    first: int = 0
    """Nor does an event count before this `k`."""


FADES = several(Fade)


@dataclass(frozen=True, eq=False)
class Shard(Immutable):
    """Some users' whole histories, with the items' counts among all users."""

    data: TrainingData
    has_baskets: bool | None = None
    """Whether steps count as baskets. None leaves that to these histories."""

    @property
    def sequences(self) -> Sequences:
        how = self.data.histories, self.data.threads, self.has_baskets
        return self.cached("sequences", lambda: Sequences.of(*how))

    def __sizeof__(self) -> int:
        """A cluster goes by this when it decides what to move, and what to spill to disk."""
        events = self.data.histories.require("training").whole
        return (8 if events.times is None else 24) * len(events.rows.columns)


@dataclass
class Fitting:
    """What the terms of one fit share, and what they report back.

    Terms reach the events only through its methods, which a cluster overrides. On one machine, all
    users are one shard, and that is also the sample.
    """

    data: TrainingData
    seed: int
    loop: Loop
    epochs: int | None = None
    most_neighbors: int = UNKNOWN
    """A trial has fewer of these two than usual."""
    history: History | None = None
    choices: Choices | None = None
    terms: list["Term"] = field(default_factory=list)
    """Those that have been fitted so far."""

    def __post_init__(self) -> None:
        self._everyone = Shard(self.data)

    def term(self, kind: type[T]) -> T | None:
        return next((term for term in self.terms if isinstance(term, kind)), None)

    @derived
    def has_times(self) -> bool:
        return self.of_sample(lambda sample: has_times(sample.data))

    @derived
    def has_baskets(self) -> bool:
        return self.has_times and self.of_sample(lambda own: own.sequences.baskets is not None)

    def of_sample(self, call: Callable[[Shard], R]) -> R:
        """For a trial, or a choice that some random users are enough for."""
        return call(self._everyone)

    def total(self, call: Callable[[Shard], Array]) -> Array:
        """The sum over the shards."""
        return call(self._everyone)

    def earlier(self, kind: type[T]) -> T | None:
        """The term of that kind in the model that the fit starts from."""
        terms = cast(Blend, start.scorer).terms if (start := self.data.start) else ()
        return next((term for term in terms if isinstance(term, kind)), None)

    def regressions(
        self, name: str, pose: Callable[[Shard], Regressions], old: WeightMatrix | None
    ) -> WeightMatrix:
        """The weights that fit the histories which `pose` gives for all shards.

        `name` is theirs in a checkpoint, and `old` are those of the start.
        """
        config = (posed := pose(self._everyone)).config
        config = replace(
            config, neighbor_limits=np.minimum(config.neighbor_limits, self.most_neighbors)
        )
        earlier = Earlier.of(self.data, old) if old else None
        return posed._replace(config=config).solve(self.loop, self.data.threads, earlier)

    def choice_factors(self, data: TrainingData, config: AlsConfig) -> Trained:
        return Trained(*self.loop.run(AlsTrainer(data, config), None))

    def rating_factors(self, data: TrainingData) -> Trained:
        return fit_sgd(BIASED_MF, SgdSettings(self.seed), data, Loop())

    def mixed(self, blend: "Blend", mix: Mix) -> "Blend":
        return blend.with_mix(mix, self.data.threads)


@dataclass(frozen=True, eq=False)
class Term(Immutable):
    """One part of the score. By default it adds nothing, and learns nothing."""

    settings: ClassVar[dict[str, Setting]] = {}
    predicts_ratings: ClassVar[bool] = False

    @classmethod
    def fit(cls, data: TrainingData, fitting: Fitting) -> Self | None:
        """None if the data cannot feed it. The data's start is this term's earlier scorer."""
        return cls()

    @property
    def weight_names(self) -> list[str]:
        """The entries of a mix that its personal score is linear in."""
        return [name for name, setting in self.settings.items() if setting.role == "personal"]

    def weight(self, mix: Mix) -> float | None:
        """What a personal term, which is a sum or a product, is multiplied by. None for others."""
        return None

    def add_general_forms(self, forms: Forms, blend: "Blend") -> None:
        """Give the kernel its values and boosts, which are the same for all users."""

    def add_forms(
        self, forms: Forms, blend: "Blend", users: Codes, weight: float, threads: int
    ) -> None:
        """Give the kernel its sums and products, at that weight, and its likings."""

    def contributions(self, blend: "Blend", user: Codes, item: Codes) -> Doubles | float:
        """What each entry of the user's history adds to a personal term, at a weight of 1."""
        return 0.0

    def similar(
        self, blend: "Blend", side: int, request: Request, found: Lists | None, threads: int
    ) -> Lists | None:
        """The lists of similar users or items that earlier terms found, if any, with its own."""
        return found

    def with_mix(self, blend: "Blend", threads: int) -> Self:
        """Once the blend's mix is set, and the terms before it have taken that in."""
        return self

    def with_fair_exposure(self, trial: ExposureTrial) -> Self:
        """Once the items have features."""
        return self

    def selected(self, items: Codes) -> Self:
        """For some ascending items, if it keeps anything by item outside its `part`."""
        return self

    def check_in(self, blend: "Blend") -> None:
        """Raise a `ValueError` unless it fits the other terms, as what a file held may not."""

    @property
    def part(self) -> Scorer | None:
        """Its field `scorer`, if it has one. Updates, deletions and newcomers go there."""
        return getattr(self, "scorer", None)


@stored("blend", terms=several(Term), mix=dict, mixes=dict | None)
@dataclass(frozen=True, eq=False)
class Blend(Scorer):
    """What someone will choose, times whether they will like it: see `kernels.Forms`."""

    terms: tuple[Term, ...]
    mix: Mix
    mixes: dict[str, Mix] | None = None
    """Those of the questions that have their own."""

    def answering(self, question: Question) -> Self:
        if not (mix := (self.mixes or {}).get(question)):
            return self
        return self.cached(question, lambda: replace(self, mix=mix, mixes=None))

    def no_forms(self) -> Forms:
        return Forms(self.histories.size(ITEMS), [], [], [], [], [])

    def term(self, kind: type[T]) -> T:
        """For a term that builds on another."""
        return next(term for term in self.terms if isinstance(term, kind))

    def with_term(self, new: Term) -> Self:
        return replace(self, terms=tuple(new if type(t) is type(new) else t for t in self.terms))

    def with_mix(self, mix: Mix, threads: int) -> Self:
        blend = replace(self, mix=mix)
        for term in self.terms:
            blend = blend.with_term(term.with_mix(blend, threads))
        return blend

    @property
    def ratings(self) -> Scorer:
        return next((term.part for term in self.terms if term.predicts_ratings), None) or self

    @property
    def item_factors(self) -> FactorRows | None:
        found = (term.part.item_factors for term in self.terms if term.part)
        return next(filter(None, found), None)

    @derived
    def _prepared(self) -> tuple[Forms, list[tuple[Term, float]]]:
        """The forms that are the same for all users, and the terms that may have others."""
        general, weighted = self.no_forms(), []
        for term in self.terms:
            term.add_general_forms(general, self)
            is_personal = type(term).add_forms is not Term.add_forms
            if is_personal and (weight := term.weight(self.mix)) != 0:
                weighted.append((term, weight or 1.0))
        return general, weighted

    def forms(self, users: Codes, threads: int, only: list[Term] | None = None) -> Forms:
        """With `only`, no other terms add what depends on the user, and each has the weight 1."""
        if not self.histories.has_rows:
            return self._for_strangers(users, threads).forms(users, threads, only)
        general, weighted = self._prepared
        forms = Forms(general.size, [], [], general.values, general.boosts, [])
        for term, weight in weighted if only is None else [(term, 1.0) for term in only]:
            term.add_forms(forms, self, users, weight, threads)
        return forms

    def _for_strangers(self, users: Codes, threads: int) -> Self:
        """Without its events, a blend can score only users who are known to have none."""
        if (users != UNKNOWN).any():
            self.histories.require("a known user's list, outside latentia.distributed.recommend,")
        nothing = Entries(Sparse.pattern(np.zeros(2, np.int64), NO_CODES))
        return self.cached("strangers", lambda: self.for_newcomer(nothing, threads))

    def score_candidates(self, users: Codes, candidates: Sparse, threads: int) -> Doubles:
        scores = kernels.personal_scores(forms := self.forms(users, threads), candidates, threads)
        kernels.finish_scores(forms, candidates, scores, threads)
        return scores

    def score(self, users: Codes, items: Codes, threads: int) -> Doubles:
        pairs = Sparse.pattern(np.arange(len(items) + 1), items)
        return self.score_candidates(users, pairs, threads)

    def rank_catalogue(self, request: Request, threads: int) -> Lists:
        users, size = request.users, self._prepared[0].size
        if request.candidates is not None and 50 * len(request.candidates) < size:
            return super().rank_catalogue(request, threads)
        if len(users) > _LISTS_AT_ONCE:
            parts = request.in_batches(_LISTS_AT_ONCE)
            return stacked([self.rank_catalogue(part, threads) for part in parts])
        forms, eligible = self.forms(users, threads), request.filter_with_candidates(size)
        return kernels.top_of_blend(forms, len(users), eligible, request.length, threads)

    def similar(self, side: int, request: Request, threads: int) -> Lists:
        found = None
        for term in self.terms:
            found = term.similar(self, side, request, found, threads)
        assert found is not None
        return found

    def contributions(self, user: Codes, item: Codes) -> Doubles:
        """Each entry's part of the choice, times all that the choice is multiplied by."""
        parts = np.zeros(len(self.histories.of_users(user, "explain").rows.columns))
        for term in self.terms:
            if weight := term.weight(self.mix):
                parts += weight * term.contributions(self, user, item)
        general = sum(
            weight * values.item(item[0]) for weight, values in self.forms(user, 1).values
        )
        parts *= self.score(user, item, 1).item() / (max(parts.sum(), 0) + general)
        return parts

    def with_parts(self, histories: Histories, change: Callable[[Scorer], Scorer]) -> Self:
        terms: list[Any] = list(self.terms)
        changed = (replace(t, scorer=change(t.part)) if t.part else t for t in terms)
        return type(self)(histories, tuple(changed), self.mix, self.mixes)

    def updated(self, histories: Histories, users: Codes, items: Codes, threads: int) -> Self:
        return self.with_parts(
            histories, lambda part: part.updated(histories, users, items, threads)
        )

    def selected(self, histories: Histories, users: Codes, items: Codes) -> Self:
        blend = super().selected(histories, users, items)
        return replace(blend, terms=tuple(term.selected(items) for term in blend.terms))

    def with_factors(self, change: Callable[[Any], Any]) -> Self:
        return self.with_parts(self.histories, lambda part: part.with_factors(change))

    def with_fair_exposure(self, trial: ExposureTrial) -> Self:
        return replace(self, terms=tuple(term.with_fair_exposure(trial) for term in self.terms))

    def check(self) -> None:
        if self.item_factors is None:
            raise ValueError("the blend lacks its terms")
        for term in self.terms:
            for mix in self.mix, *(self.mixes or {}).values():
                for name, setting in term.settings.items():
                    real_number(name, mix[name], *setting.limits)
                for name in *term.weight_names, "content":
                    real_number(name, mix.get(name, 0), 0, 1e6)
            term.check_in(self)
