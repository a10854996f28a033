"""Training that takes each user's ratings in one run: SVD++, learned neighbourhoods, or both."""

import numpy as np

from latentia import kernels
from latentia.algebra import implicit_terms
from latentia.checks.memory import require_memory
from latentia.checks.settings import both
from latentia.fitted import Fitted
from latentia.kernels.arrays import UNKNOWN, Codes, Floats, aligned_zeros, padded
from latentia.neighbors import Comparer
from latentia.training.baseline import fit_baseline
from latentia.training.descent import Descent
from latentia.training.loop import Totals

_Neighborhood = tuple[Codes, Floats, Floats, tuple[float, float], tuple[float, float]]


class RunsTrainer(Descent):
    def prepare(self) -> None:
        super().prepare()
        by_user = self.job.by_user
        self.implicit = aligned_zeros(len(self.items), padded(self.factors))
        # Each rating of a user is charged for all their `y`.
        counts = by_user.counts()
        self.implicit_charges = np.bincount(
            by_user.columns, np.repeat(counts, counts), len(self.items)
        )

    def neighborhood(self, number: int) -> _Neighborhood | None:
        return None

    def epoch(self, number: int) -> Totals:
        self.order = self.random.permutation(len(self.users)).astype(np.uint32)
        implicit_penalty = self.settings.get("implicit_regularization", 0.0)
        squared, absolute, penalty = kernels.runs_epoch(
            self.job.by_user,
            self.offset,
            self.order,
            (self.users, self.items),
            self.rates(number),
            (self.implicit, self.rate("implicit_learning_rate", number), implicit_penalty),
            self.neighborhood(number),
            self.settings["hogwild"],
            self.job.threads,
        )
        with np.errstate(all="ignore"):  # The loop reports a divergence.
            squares = np.einsum("ij,ij->i", self.implicit, self.implicit)
            self.implicit[squares < 1e-34] = 0  # Denormal numbers make many CPUs crawl.
            penalty += implicit_penalty * float((self.implicit_charges * squares).sum())
        return squared, absolute, penalty + self.penalty()

    def fitted(self) -> Fitted:
        fitted = super().fitted()
        if self.factors:
            terms = implicit_terms(self.job.by_user, self.implicit, self.job.threads)
            fitted.users.factors[:] += terms[:, : self.factors]
            fitted.items.extras["implicit"] = self.implicit[:, : self.factors].copy()
        return fitted


class LinksTrainer(RunsTrainer):
    """Adds Koren's neighbourhood term."""

    def prepare(self) -> None:
        super().prepare()
        job = self.job
        self.baseline = fit_baseline(job, self.settings)
        comparer = Comparer(self.baseline, job.threads)
        items = len(self.items)
        count = min(self.settings["neighbors"], items)
        require_memory(20 * items * count, f"{count:,} neighbors for each of {items:,} items")
        rows, found = np.arange(items, dtype=np.uint32), np.empty((items, count), np.uint32)
        kernels.nearest(
            comparer.similarity("item"), rows, (found, np.empty(found.shape)), job.threads
        )
        padding = (0, 0), (0, padded(count) - count)
        self.neighbors = np.pad(found, padding, constant_values=UNKNOWN)
        self.weights = aligned_zeros(items, 2 * padded(count))
        self.deviations = comparer.deviations("user").values

    def neighborhood(self, number: int) -> _Neighborhood:
        share = self.decayed("neighbor_learning_rate", number)
        for_w, for_c = both(self.settings["neighbor_learning_rate"])
        penalties = both(self.settings["neighbor_regularization"])
        rates = share * for_w, share * for_c
        return self.neighbors, self.weights, self.deviations, rates, penalties

    def fitted(self) -> Fitted:
        fitted = super().fitted()
        fitted.users.extras["baselines"] = self.baseline.users.biases
        fitted.items.extras.update(
            baselines=self.baseline.items.biases,
            neighbors=self.neighbors,
            weights=self.weights.copy(),
        )
        return fitted
