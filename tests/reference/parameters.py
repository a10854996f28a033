"""What gradient descent learns, and what it is told."""

from dataclasses import dataclass, field, replace
from math import inf


@dataclass
class Parameters:
    """A model without `mu`, biases or factors has zeros or empty vectors in their place."""

    mu: float
    b_user: list
    b_item: list
    p: list
    q: list
    y: list = field(default_factory=list)
    w: list = field(default_factory=list)
    """`w[i][j]`, for all pairs of items; likewise `c`."""
    c: list = field(default_factory=list)
    logistic: bool = False
    """Whether the prediction is the sigmoid of the sum."""


@dataclass(frozen=True)
class Settings:
    """A pair is for users and items, except that the neighbours' are for `w` and `c`."""

    rate: float = 0.0
    penalty: tuple = (0.0, 0.0)
    bias_rate: float = 0.0
    bias_penalty: tuple = (0.0, 0.0)
    implicit_rate: float = 0.0
    implicit_penalty: float = 0.0
    neighbor_rate: tuple = (0.0, 0.0)
    neighbor_penalty: tuple = (0.0, 0.0)
    momentum: float = 0.0
    floor: float = -inf
    """Of every factor. NMF's is zero."""
    weights: dict = field(default_factory=dict)
    """Of each (user, item), with a mean of 1. Without any, each is 1."""

    def weight(self, u, i):
        return self.weights.get((u, i), 1.0)

    def mean_weight(self, side, a):
        """A penalty by count goes by the sum of a row's weights, spread evenly over its steps."""
        own = [weight for pair, weight in self.weights.items() if pair[side] == a]
        return sum(own) / len(own) if own else 1.0

    def decayed(self, decay, epoch, epochs):
        """In an epoch, counted from zero. A linear decay ends on a twentieth."""
        share = 1 - 0.95 * epoch / max(epochs - 1, 1) if decay == "linear" else decay**epoch
        return replace(
            self,
            rate=share * self.rate,
            bias_rate=share * self.bias_rate,
            implicit_rate=share * self.implicit_rate,
            neighbor_rate=tuple(share * g for g in self.neighbor_rate),
        )
