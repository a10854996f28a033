"""Ratings that fall on a few levels, such as stars, and stray ones that lie far outside them."""

from math import inf
from typing import NamedTuple

import numpy as np

from latentia.errors import Argument, warn
from latentia.kernels.arrays import Array, Doubles

Tally = tuple[Doubles, Doubles]
"""Values, and about how many ratings have each."""

_SAMPLE = 1 << 14
_MOST_LEVELS = 32
_LEAST_SHARE = 0.002
"""The share of the ratings that a value needs in order to count as a level."""
_NEARLY_ALL = 0.99
_CLIFF = 10
"""A level ends the scale if it has this many times as many ratings as all values beyond it."""


def tally(values: Doubles, low: float, high: float) -> Tally:
    """From a sample, and from every value outside the sample's range. They span `low` to `high`."""
    sample = values[:: 1 + len(values) // _SAMPLE]
    found, counts = np.unique(sample, return_counts=True)
    rest = values[:0]
    if low < found[0] or high > found[-1]:
        rest = values[(values < found[0]) | (values > found[-1])]
    shares = counts * ((len(values) - len(rest)) / len(sample))
    return np.concatenate((found, rest)), np.concatenate((shares, np.ones(len(rest))))


class Levels(NamedTuple):
    low: float
    high: float
    """The ends of the scale, to which stray ratings are clipped."""
    floor: float | None
    ceiling: float | None
    """Past these, a rating is stray. None is for a side on which the ratings fade out."""

    @classmethod
    def of(cls, values: Doubles, counts: Doubles) -> "Levels | None":
        """From a tally, or from several end to end. None if there are no levels."""
        values, positions = np.unique(values, return_inverse=True)
        counts = np.bincount(positions, counts).astype(np.float64)
        common = np.flatnonzero(counts >= max(_LEAST_SHARE * counts.sum(), 3))
        if (
            not 2 <= len(common) <= _MOST_LEVELS
            or counts[common].sum() < _NEARLY_ALL * counts.sum()
        ):
            return None
        first, last = common[0], common[-1]
        step, span = np.median(np.diff(values[common])), values[last] - values[first]
        reach = float(max(1.5 * step, span / 4))
        ends_below = counts[first] >= _CLIFF * (counts[:first].sum() + 1)
        ends_above = counts[last] >= _CLIFF * (counts[last + 1 :].sum() + 1)
        floor = float(values[first]) - reach if ends_below else None
        ceiling = float(values[last]) + reach if ends_above else None
        usual = values[~cls(0, 0, floor, ceiling).are_stray(values)]
        return cls(float(usual[0]), float(usual[-1]), floor, ceiling)

    def are_stray(self, values: Doubles) -> Array:
        too_low = values < (-inf if self.floor is None else self.floor)
        return too_low | (values > (inf if self.ceiling is None else self.ceiling))

    def corrected(self, values: Doubles) -> Doubles:
        """With the nearest end in place of each stray rating."""
        return np.where(self.are_stray(values), values.clip(self.low, self.high), values)

    def point_out(self, count: int, value: float, whose: str = "") -> None:
        """Warn of `count` stray ratings, with `value` as an example."""
        subject = (
            f"{count:,} ratings, such as {value:g}{whose}, lie"
            if count > 1
            else f"the rating {value:g}{whose} lies"
        )
        warn(
            f"{subject} far outside the others' {self.low:g} to {self.high:g}, and "
            f"{'count' if count > 1 else 'counts'} as the nearest end: if that is wrong, fit with ",
            Argument("scale="),
        )
