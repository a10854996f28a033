"""Kinds of events, such as views and purchases, and what each weighs."""

from typing import NamedTuple, TypeVar

import numpy as np

from latentia.kernels.arrays import Codes, Doubles, Floats

KindWeights = tuple[tuple[str, float], ...]
"""The name and the weight of each kind, from code 1 on. Code 0 is an event without one."""
V = TypeVar("V", Floats, Doubles)


class Kinds(NamedTuple):
    """The kind of each of some events."""

    codes: Codes
    weights: KindWeights


def weighted(values: V, codes: Codes | None, weights: KindWeights) -> V:
    """Each value times the weight of its kind. A refund of -1 is as negative as one of 1."""
    if codes is None:
        return values
    factors = np.array([1, *(weight for _, weight in weights)], values.dtype).take(codes)
    return np.where(factors < 0, np.abs(values), values) * factors


def recoded(
    kinds: Kinds | None, count: int, known: KindWeights, among_ratings: bool
) -> tuple[Codes | None, KindWeights]:
    """The kinds of so many new events in the codes of a model, and its kinds with any new ones.

    Among ratings, which have the code 0, an interaction without a kind gets the kind "".
    """
    if kinds is None and not among_ratings:
        return None, known
    own = ("", 1.0), *(kinds.weights if kinds else ())
    weights = dict(known) | {
        name: w for name, w in own[not among_ratings :] if name not in dict(known)
    }
    places = {name: n for n, name in enumerate(weights, 1)}
    codes = np.array([places.get(name, 0) for name, _ in own], np.uint32)
    return codes.take(kinds.codes) if kinds else codes.repeat(count), tuple(weights.items())
