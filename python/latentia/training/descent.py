"""What all trainers by gradient descent share: the tables of parameters, and the rates."""

from abc import ABC, abstractmethod
from math import copysign, inf, sqrt

import numpy as np

from latentia import kernels
from latentia.checks.memory import require_memory
from latentia.checks.settings import Settings
from latentia.fitted import Fitted, Rows
from latentia.kernels.arrays import LANES, Codes, Counts, Floats, aligned_zeros, padded
from latentia.training.job import Job
from latentia.training.loop import Totals
from latentia.training.recipes import Recipe, is_summed, resolve

# The lanes of a row's header, as the kernels know them. The factors follow it.
BIAS, PENALTY, BIAS_PENALTY, CHARGES, PACE = range(5)

_CAP = 5
"""With a derived rate, no error counts for more than this many units, so outliers do no harm."""
_CONSTANT = 5
"""In the "biases" start. The larger it is, the less of the penalty falls on the bias opposite."""
_LAST_RATE = 0.05
"""The share of the first rate that a linear decay ends on."""


class Descent(ABC):
    def __init__(self, job: Job, recipe: Recipe, given: Settings, strength: float = 1) -> None:
        self.job, self.recipe, self.given = job, recipe, given
        self.settings = resolve(recipe, given, job.summary, strength)
        self.epochs: int = self.settings["epochs"]
        self.factors: int = self.settings.get("factors", 0)
        self.offset = job.summary.mean if recipe.centred else 0.0
        self.derived_rate = given["learning_rate"] is None
        unit = recipe.unit(job.summary)
        self.cap = _CAP * unit if self.derived_rate else inf
        self.random = np.random.default_rng(self.settings["seed"])
        rows = len(job.summary.users) + len(job.summary.items)
        require_memory(12 * rows * (LANES + self.factors), f"a fit with {self.factors} factors")
        self.prepare()

    @abstractmethod
    def epoch(self, number: int) -> Totals: ...

    def prepare(self) -> None:
        """Make the tables, with a row for each code, and whatever else epochs need."""
        self.users = self.table(0, self.job.summary.user_counts)
        self.items = self.table(1, self.job.summary.item_counts)

    def table(self, side: int, counts: Counts) -> Floats:
        """The start of the users (side 0) or the items, for rows with the given counts."""
        settings, table = self.settings, aligned_zeros(len(counts), LANES + padded(self.factors))
        summed = is_summed(settings, side)
        table[:, CHARGES] = 1 if summed else counts
        table[:, PACE] = 1
        if summed and self.derived_rate:
            by_rating = (
                1 if settings["step"] == "batch" else self.recipe.summed_rate / self.recipe.rate
            )
            table[:, PACE] = by_rating / (counts + 10)
        for lane, prefix in (PENALTY, ""), (BIAS_PENALTY, "bias_"):
            penalties = self.recipe.penalties(settings, f"{prefix}regularization", side, counts)
            penalties /= table[:, CHARGES]
            if self.derived_rate and (rate := settings.get(f"{prefix}learning_rate")):
                # A step may take a row to zero, and never past it.
                penalties = np.minimum(penalties, 1 / (rate * table[:, PACE].astype(np.float64)))
            table[:, lane] = penalties
        if self.factors:
            self._start(side, table)
        return table

    def _start(self, side: int, table: Floats) -> None:
        init, scale = self.settings["init"], self.settings["init_scale"]
        if init in ("normal", "biases"):
            key = int(self.random.integers(2**63))
            kernels.fill_normal(table, LANES, self.factors, scale, key, self.job.threads)
            if init == "biases" and side < self.factors:
                # Opposite a constant, the other side's factor is a bias.
                table[:, LANES + side] += _CONSTANT * sqrt(self.job.summary.spread)
            return
        noise = self.random.random((len(table), self.factors), np.float32)
        if init == "uniform":
            table[:, LANES : LANES + self.factors] = noise * scale
        else:
            left = self.job.summary.mean - self.offset
            constant = copysign(sqrt(abs(left) / self.factors), left if side else 1)
            table[:, LANES : LANES + self.factors] = constant + (2 * noise - 1) * scale

    def decayed(self, name: str, number: int) -> float:
        """The share of a rate that is left in an epoch. A given rate decays only if told to."""
        decay = self.settings["decay"]
        if self.given["decay"] is None and self.given.get(name) is not None:
            return 1.0
        if decay == "linear":
            return 1 - (1 - _LAST_RATE) * number / max(self.epochs - 1, 1)
        share: float = decay**number
        return share

    def rate(self, name: str, number: int) -> float:
        first: float = self.settings.get(name, 0.0)
        return first and first * self.decayed(name, number)

    def rates(self, number: int) -> tuple[float, float, float]:
        return self.rate("learning_rate", number), self.rate("bias_learning_rate", number), self.cap

    def penalty(self) -> float:
        threads = self.job.threads
        return kernels.settle(self.users, threads) + kernels.settle(self.items, threads)

    def rows(self, kind: str, table: Floats, positions: Codes | slice = slice(None)) -> Rows:
        factors = table[positions, LANES : LANES + self.factors]
        return self.job.summary.rows(kind, table[positions, BIAS], factors)

    def fitted(self) -> Fitted:
        users, items = self.rows("user", self.users), self.rows("item", self.items)
        return self.job.fitted(users, items, self.offset, self.settings)
