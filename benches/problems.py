"""Varied rating problems with a planted answer, on which to try the models' defaults."""

from dataclasses import dataclass

import numpy as np

import latentia as lt

KINDS = "plain", "stars", "skewed", "binary", "units"
"""The values as they are; rounded to 1..5; their exponential; 0 or 1; a unit for each column."""
TEST_CELLS = 10_000


@dataclass(frozen=True)
class Problem:
    """Biases plus a product of factors plus noise, observed at random cells."""

    seed: int
    kind: str
    cells: int
    users: int
    items: int
    rank: int
    """Zero leaves only the biases and the noise."""
    noise: float
    """Its deviation, where that of the product is 1."""
    biases: float
    """Their deviation, on each side."""
    popularity: float
    """The deviation of the logarithm of a row's chance to be observed."""
    offset: float
    """In deviations of the values."""
    unit: float

    def __str__(self):
        return (
            f"{self.seed}: {self.kind}, {self.cells:,} of {self.users} x {self.items}, "
            f"rank {self.rank}, noise {self.noise:g}, biases {self.biases:g}, "
            f"popularity {self.popularity:g}, offset {self.offset:g}, unit {self.unit:g}"
        )

    def split(self):
        """Training and test ratings. No pair occurs twice."""
        random = np.random.default_rng([self.seed, 1])
        users, items = self._pairs(random)
        values = self._shown(self._planted(users, items, random), items, random)
        ratings = lt.Ratings(users, items, (values + self.offset * values.std()) * self.unit)
        cut = len(ratings) - min(TEST_CELLS, len(ratings) // 3)
        return ratings.take(np.arange(cut)), ratings.take(np.arange(cut, len(ratings)))

    def _pairs(self, random):
        wanted = self.cells + min(TEST_CELLS, self.cells // 2)
        sides = []
        for size in self.users, self.items:
            chances = random.lognormal(0, self.popularity, size)
            sides.append(random.choice(size, 4 * wanted, p=chances / chances.sum()))
        cells = sides[0] * self.items + sides[1]
        first = np.sort(np.unique(cells, return_index=True)[1])[:wanted]
        return np.divmod(random.permutation(cells[first]), self.items)

    def _planted(self, users, items, random):
        values = self.noise * random.standard_normal(len(users))
        values += self.biases * random.standard_normal(self.users)[users]
        values += self.biases * random.standard_normal(self.items)[items]
        weights = np.arange(1.0, self.rank + 1) ** -random.choice([0, 0.5])
        for weight in weights / np.sqrt(np.square(weights).sum()):
            left, right = (random.standard_normal(size) for size in (self.users, self.items))
            values += weight * left[users] * right[items]
        return values / values.std()

    def _shown(self, values, items, random):
        if self.kind == "stars":
            return np.clip(np.round(3.5 + 1.1 * values), 1, 5)
        if self.kind == "skewed":
            return np.exp(random.uniform(0.5, 1.5) * values)
        if self.kind == "binary":
            return (values > np.quantile(values, random.uniform(0.5, 0.95))).astype(float)
        if self.kind == "units":
            centres = random.uniform(0, 8, self.items)
            return (values + centres[items]) * random.lognormal(0, 1.5, self.items)[items]
        return values


def describe(seed):
    """The problem that a seed stands for. Its `str` is one line."""
    random = np.random.default_rng([seed, 0])

    def between(low, high):
        return float(np.exp(random.uniform(np.log(low), np.log(high))))

    kind = str(random.choice(KINDS, p=[0.4, 0.15, 0.15, 0.15, 0.15]))
    cells, aspect = round(between(2_000, 200_000)), between(0.5, 20)
    # The geometric mean of the numbers of ratings that a user and an item have.
    per_row = between(5, min(150, (0.4 * cells) ** 0.5))
    users, items = (round(cells / per_row * aspect**power) for power in (0.5, -0.5))
    rank = int(random.choice([0, 1, 2, 3, 5, 5, 10, 10, 20, 40]))
    noise = float(random.choice([0, 0.03, 0.1, 0.3, 0.5, 1, 1, 2])) if rank else 1.0
    biases, popularity = float(random.choice([0, 0.3, 1])), float(random.choice([0, 0.5, 1]))
    offset, unit = float(random.choice([0, 0, 3, 1000])), float(random.choice([1, 1, 1e-3, 1e4]))
    if kind in ("stars", "binary"):
        offset, unit = 0.0, 1.0
    return Problem(seed, kind, cells, users, items, rank, noise, biases, popularity, offset, unit)


def draw(seed):
    """The training and the test ratings of `describe(seed)`."""
    return describe(seed).split()
