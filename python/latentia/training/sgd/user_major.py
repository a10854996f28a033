"""Epochs that take all of a user's ratings in turn: SVD++, learned neighbourhoods, or both."""

from dataclasses import replace
from typing import cast

import numpy as np

from latentia import kernels
from latentia.checks.memory import require_memory
from latentia.checks.settings import both
from latentia.data.histories import ITEMS, USERS
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import Floats
from latentia.scoring.lists import Request
from latentia.scoring.neighbors import LearnedNeighbors, NeighborWeights
from latentia.scoring.scorer import Scorer
from latentia.scoring.sum import Sum
from latentia.training.baseline import fit_baseline
from latentia.training.loop import Totals
from latentia.training.sgd.trainer import SgdTrainer
from latentia.training.start import WarmStart, overlay


class UserMajorTrainer(SgdTrainer):
    def prepare(self) -> None:
        super().prepare()
        data, given, items = self.data, self.config.given, len(self.items)
        self.touched = data.everything.by_user("training")
        self.neighbors: Sparse | None = None
        deviations = None
        if count := min(self.config.neighbors, items):
            require_memory(32 * items * count, f"{count:,} neighbors for each of {items:,} items")
            self.baseline = fit_baseline(data, given.baseline_damping)
            # On a copy, so that the fitted model does not keep the matrices.
            comparer = replace(self.baseline).comparer(given.similarity, given.shrinkage)
            everything = Request(np.arange(items, dtype=np.uint32), count)
            self.neighbors = Sparse.of_lists(comparer.nearest(ITEMS, everything, data.threads)[0])
            deviations = comparer.matrix(USERS, "baseline", data.threads).values
        self.sgd = kernels.UserMajorSgd(
            self.touched,
            data.everything.weights,
            data.everything.pairs.unrated,
            items,
            self.config.factors,
            self.neighbors,
            deviations,
        )
        if data.start and self.earlier:
            self._carry_terms(data.start, self.earlier.items.implicit)

    def _carry_terms(self, start: WarmStart, known: Floats | None) -> None:
        """Go on from an earlier model's `y`, and from the links that both have."""
        data, width = self.data, self.config.factors
        if known is not None:
            overlay(implicit := np.zeros((len(self.items), width), np.float32), known)
            self.sgd.set_implicit(implicit)
            # A model's user factors include the implicit term, and those of the table do not.
            own = kernels.table_parameters(self.users, width)[1]
            own -= kernels.implicit_terms(self.touched, implicit, data.threads)
        if self.neighbors is not None:
            links = cast(LearnedNeighbors, cast(Sum, start.scorer).term).links.selected(start.items)
            here, there = links.weights.find(self.neighbors.rows(), self.neighbors.columns)
            w, c = np.zeros((2, len(self.neighbors.columns)), np.float32)
            w[here], c[here] = links.weights.values[there], links.offsets[there]
            self.sgd.set_weights(self.neighbors.holding(w), c)

    def epoch(self, number: int) -> Totals:
        config, given = self.config, self.config.given
        self.order = self.random.permutation(len(self.users)).astype(np.uint32)
        y_rate = config.decayed(config.implicit_learning_rate, given.implicit_learning_rate, number)
        share = config.decayed(1, given.neighbor_learning_rate, number)
        w_rate, c_rate = both(config.neighbor_learning_rate)
        squared, absolute, penalty = self.sgd.epoch(
            *(config.offset, self.order, self.users, self.items, config.rates(number)),
            kernels.ImplicitRates(y_rate, config.implicit_regularization),
            kernels.NeighborRates(
                (share * w_rate, share * c_rate), both(config.neighbor_regularization)
            ),
            given.hogwild,
            self.data.threads,
        )
        return squared, absolute, penalty + self.penalty()

    def scorer(self) -> Scorer:
        data, given, users, items = self.data, self.config.given, self.rows(USERS), self.rows(ITEMS)
        if self.config.factors:
            items = replace(items, trained_implicit=(implicit := self.sgd.implicit()))
            users.factors[:] += kernels.implicit_terms(self.touched, implicit, data.threads)
        factors = self.factor_scorer(users, items)
        if self.neighbors is None:
            return factors
        w, c = self.sgd.weights()
        links = NeighborWeights(self.neighbors.holding(w), c)
        term = LearnedNeighbors(
            data.histories, self.baseline, given.similarity, given.shrinkage, links
        )
        return Sum(data.histories, factors, term)
