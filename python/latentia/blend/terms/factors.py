"""`ImplicitMF`'s product of a user's factors and an item's."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self, cast

import numpy as np

from latentia.blend import defaults
from latentia.blend.scorer import Blend, Fitting, Mix, Shard, Term
from latentia.blend.terms.neighbors import NeighborTerm
from latentia.data.histories import ITEMS
from latentia.io.schema import number, stored
from latentia.kernels import Forms, Lists
from latentia.kernels.arrays import UNKNOWN, Codes, Doubles
from latentia.scoring.factors import Factors
from latentia.scoring.fold_in.confidence import ConfidenceSolver
from latentia.scoring.lists import Request, only_positive
from latentia.training.als.trainer import als_config
from latentia.training.als.tuning import tune
from latentia.training.data import TrainingData


def _penalty_scale(sample: Shard, seed: int) -> float:
    return tune(replace(sample.data, start=None), None, None, seed).penalty_scale


@stored("factor_term", scorer=Factors, balance=number(0, 1e6))
@dataclass(frozen=True, eq=False)
class FactorTerm(Term):
    scorer: Factors
    balance: float = 1.0
    """The factor that brings its best scores to the size of the neighbours' best."""

    settings: ClassVar = {"factor_share": defaults.FACTOR_SHARE}

    @classmethod
    def fit(cls, data: TrainingData, fitting: Fitting) -> Self:
        config = als_config(data, epochs=fitting.epochs, seed=fitting.seed)
        penalty = defaults.FACTOR_PENALTY_SHARE * config.regularization
        # With times, the other terms leave no time for the check of the penalty.
        if fitting.epochs is None and not fitting.has_times:
            if (start := data.start) and start.choices and not start.is_check_due:
                solver = cast(Factors, start.scorer).items.solver
                penalty = cast(ConfidenceSolver, solver).regularization
            else:
                penalty *= fitting.of_sample(partial(_penalty_scale, seed=fitting.seed))
        config = replace(
            config, regularization=penalty, factors=min(config.factors, defaults.MOST_FACTORS)
        )
        scorer, fitting.history, *_ = fitting.choice_factors(data, config)
        return cls(cast(Factors, scorer))

    def with_mix(self, blend: Blend, threads: int) -> Self:
        users = np.flatnonzero(blend.histories.user_counts).astype(np.uint32)
        length = min(defaults.SAMPLE_LENGTH, blend.histories.size(ITEMS))
        request = Request(
            users[:: 1 + len(users) // defaults.SAMPLE_LISTS], length, blend.histories
        )
        sizes = [
            np.median(np.nan_to_num(scorer.rank(request, threads)[1]).clip(0).sum(1))
            for scorer in (blend.term(NeighborTerm).scorer, self.scorer)
        ]
        balance = float(np.clip(sizes[0] / sizes[1], 1e-3, 10)) if min(sizes) > 1e-6 else 1.0
        return replace(self, balance=balance)

    def weight(self, mix: Mix) -> float:
        return mix["factor_share"] * self.balance

    def add_forms(
        self, forms: Forms, blend: Blend, users: Codes, weight: float, threads: int
    ) -> None:
        forms.products.append((weight, self.scorer.listing_form(users), *self.scorer.items.bounds))

    def contributions(self, blend: Blend, user: Codes, item: Codes) -> Doubles:
        return self.scorer.contributions(user, item)

    def similar(
        self, blend: Blend, side: int, request: Request, found: Lists | None, threads: int
    ) -> Lists | None:
        """Only for those that have no neighbours, such as an item that came after the fit."""
        if found is not None and (alone := found[0][:, 0] == UNKNOWN).any():
            if request.is_strict:
                nearest = blend.term(NeighborTerm).scorer.similar
                alone &= nearest(side, Request(request.users, 1), threads)[0][:, 0] == UNKNOWN
            own = only_positive(self.scorer.similar(side, request.take(alone), threads))
            found[0][alone], found[1][alone] = own
        return found
