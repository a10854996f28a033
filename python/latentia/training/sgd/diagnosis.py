"""What held-out ratings say about a fit, without another fit."""

from collections.abc import Sequence

import numpy as np

from latentia import kernels
from latentia.data.sparse import count
from latentia.kernels.arrays import Doubles
from latentia.scoring.factors import Factors
from latentia.scoring.fold_in.logistic import LogisticFactors
from latentia.scoring.scorer import Scorer
from latentia.scoring.sum import factors_of
from latentia.training.sgd.defaults import RANK_TOLERANCE
from latentia.training.trials.search import Trial


class HeldOutFit:
    """The models of some trials, one each, on those trials' held-out ratings."""

    def __init__(self, trials: Sequence[Trial], scorers: Sequence[Scorer]) -> None:
        data, self.trials = trials[0].data, trials
        self.models = [factors_of(scorer) for scorer in scorers]
        pairs = zip(trials, scorers, strict=True)
        self.predicted = np.concatenate([s.score(t.users, t.items, data.threads) for t, s in pairs])
        self.values = np.concatenate([trial.values for trial in trials]).astype(np.float64)
        roots = np.sqrt(np.concatenate([trial.weights for trial in trials]), dtype=np.float64)
        self.residuals = roots * (self.values - self.predicted)
        """These and the slopes are multiplied by the root of each rating's weight."""
        clipped = data.scale.clip(self.predicted.copy()) if data.scale else self.predicted
        self.errors: Doubles = np.square(roots * (self.values - clipped) / data.rating_std)
        """The weighted squared error of each rating, divided by the ratings' variance."""
        self.sums, self.slopes = self.predicted, roots
        """The sum of each prediction's terms, and the prediction's derivative by that sum."""
        if isinstance(scorers[0], LogisticFactors):
            self.sums = np.log(self.predicted / (1 - self.predicted))
            self.slopes = roots * self.predicted * (1 - self.predicted)

    def gain_by_rescaling(self) -> float:
        """The share of the squared error that goes if each term is multiplied by the best number.

        The terms are the two biases and the rest. One that was shrunk too much, or has not finished
        growing, correlates with the errors, and so does one that has fitted noise.
        """
        pairs = zip(self.trials, self.models, strict=True)
        each = [(m.users.biases[t.users], m.items.biases[t.items]) for t, m in pairs]
        biases, residuals = np.concatenate(each, 1, dtype=np.float64), self.residuals
        # Where factors act as biases, what else they have begun to learn shows only once centred.
        products = list(map(_centred_products, self.trials, self.models))
        terms = np.vstack((biases, self.sums - biases.sum(0), np.concatenate(products)))
        terms -= terms.mean(1, keepdims=True)
        terms *= self.slopes
        sizes = np.square(terms).sum(1) * np.square(residuals).sum()
        gains = np.square((terms * residuals).sum(1)) / np.maximum(sizes, 1e-300)
        by_chance = len(terms) / len(residuals)
        return float(gains[:2].sum() + gains[2:].max()) - by_chance

    def useful_rank(self) -> int:
        """How many principal components of the factors predict as well as any number of them."""
        components = []
        for trial, model in zip(self.trials, self.models, strict=True):
            sides = model.users.factors[trial.users], model.items.factors[trial.items]
            values, axes = kernels.eigh(kernels.gram(np.concatenate(sides), 1))
            axes = np.ascontiguousarray(axes[:, np.argsort(-values, kind="stable")])
            users, items = (kernels.multiply(side, axes, 1) for side in sides)
            components.append(users * items)
        products = np.concatenate(components).cumsum(1, np.float64) * self.slopes[:, None]
        target = self.residuals + products[:, -1]
        # Each rank's product is taken at its best scale, which undoes the penalty's shrinking.
        overlaps = np.maximum((products * target[:, None]).sum(0), 0)
        explained = np.square(overlaps) / np.maximum(np.square(products).sum(0), 1e-300)
        left = np.maximum(np.square(target).sum() - explained, 0)
        return 1 + int(np.argmax(left <= RANK_TOLERANCE * left.min()))


def _centred_products(trial: Trial, model: Factors) -> Doubles:
    """For each held-out rating, the dot product of its factors, centred over those ratings."""
    sides = []
    for rows, codes in (model.users, trial.users), (model.items, trial.items):
        shares = (count(codes, len(rows.biases)) / len(codes)).astype(np.float32)
        centred = rows.factors - np.einsum("i,ij->j", shares, rows.factors)
        sides.append(kernels.Side(np.zeros_like(rows.biases), centred))
    form = kernels.FactorForm(0, *sides)
    return kernels.predict(form, 0, trial.users, trial.items, trial.data.threads)
