"""Exact top-N lists, from factors or from any scores."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.algebra import gram, multiply
from latentia.checks.memory import require_memory
from latentia.data.sparse import EMPTY, Sparse
from latentia.fitted import Fitted, Rows
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Doubles, Floats, aligned_zeros
from latentia.serving.results import Recommendations

_PANEL, _HEAD = 16, 16
"""As in the kernel: the items scored together, and the dimensions scored first."""
_SCORES_AT_ONCE = 1 << 22
_SUPPORT = 10
"""A row with this many ratings keeps half of its similarity to others."""

Lists = tuple[Codes, Doubles]
"""A row for each list. A short one ends in UNKNOWN."""


class Request(NamedTuple):
    users: Codes
    length: int
    seen: Sparse = EMPTY
    """What to leave out, by user."""
    candidates: Codes | None = None
    allowed: Array | None = None
    """A flag for each item."""

    def room(self) -> Lists:
        shape = len(self.users), self.length
        require_memory(52 * shape[0] * shape[1], f"{shape[0]:,} lists of {shape[1]:,}")
        return np.empty(shape, np.uint32), np.empty(shape)


class Catalogue(NamedTuple):
    """Items packed for the kernel, the most promising first, so that it can skip the rest."""

    items: Codes
    basis: Floats
    panels: Floats
    bounds: Floats
    extremes: tuple[float, float]

    @classmethod
    def pack(
        cls, biases: Floats, factors: Floats, items: Codes | None, reach: float
    ) -> "Catalogue":
        """`reach` is the length of a typical user's factors."""
        if items is not None:
            biases, factors = biases[items], factors[items]
        width, norms = factors.shape[1], _lengths(factors)
        basis = np.empty((0, 0), np.float32)
        if items is None and _HEAD < width <= 256 and len(factors) > 2 * width:
            sample = factors[:: 1 + len(factors) // 20_000] / (norms.max() or 1)
            basis = np.linalg.eigh(gram(sample, 1))[1].T[::-1].astype(np.float32, order="C")
        order = np.argsort(-(biases + reach * norms)).astype(np.uint32)
        slots = order.take(np.arange(-(-len(order) // _PANEL) * _PANEL), mode="clip")
        slots = slots.reshape(-1, _PANEL)
        panels = aligned_zeros(len(slots), (width + 2) * _PANEL).reshape(-1, width + 2, _PANEL)
        panels[:, 0] = biases[slots]
        for first in range(0, len(slots), 512):
            part = slice(first, first + 512)
            rows = factors[slots[part].ravel()]
            rows = multiply(rows, basis.T, 1)[:, :width] if len(basis) else rows
            panels[part, 1] = _lengths(rows[:, _HEAD:]).reshape(-1, _PANEL)
            panels[part, 2:] = rows.reshape(len(rows) // _PANEL, _PANEL, width).transpose(0, 2, 1)
        bounds = np.column_stack((panels[:, 0].max(1), norms[slots].max(1)))
        extremes = float(np.abs(biases).max()), float(norms.max())
        return cls(order if items is None else items[order], basis, panels, bounds, extremes)


def _lengths(rows: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return lengths


def by_factors(fitted: Fitted, request: Request, stranger: Floats | float, threads: int) -> Lists:
    """`stranger` gives the factors of an unknown user."""
    users, items, codes = fitted.users, fitted.items, request.users
    biases, factors = (
        users.biases.take(codes, mode="clip"),
        users.factors.take(codes, 0, mode="clip"),
    )
    if np.count_nonzero(unknown := codes == UNKNOWN):
        biases[unknown], factors[unknown] = 0, stranger

    def pack() -> Catalogue:
        sample = (fitted.host or fitted).users.factors[:256]
        reach = 0.5 * float(_lengths(sample).mean())
        return Catalogue.pack(items.biases, items.factors, request.candidates, reach)

    catalogue = items.remember("catalogue", pack) if request.candidates is None else pack()
    lists = request.room()
    form = (fitted.offset, biases, factors, items.biases, items.factors)
    kernels.top(form, catalogue, (request.allowed, request.seen, codes), lists, threads)
    return lists


def by_scores(
    score: Callable[[Codes, Codes], Doubles], catalogue: int, request: Request, threads: int
) -> Lists:
    """`score` takes pairs. It is asked for a bounded number at a time."""
    items = request.candidates
    items = np.arange(catalogue, dtype=np.uint32) if items is None else items
    found, scores = request.room()
    step = max(1, _SCORES_AT_ONCE // len(items))
    for first in range(0, len(request.users), step):
        part = slice(first, first + step)
        users = request.users[part]
        table = score(np.repeat(users, len(items)), np.tile(items, len(users)))
        only = (request.allowed, request.seen, users)
        kernels.top_of_scores(table, items, catalogue, only, (found[part], scores[part]), threads)
    return found, scores


def alike(rows: Rows, request: Request, centre: Floats | float, threads: int) -> Lists:
    """By the cosine of the factors around `centre`, shrunk for candidates with few ratings."""

    def directions(codes: Codes | slice) -> Floats:
        factors: Floats = rows.factors[codes] - centre
        norms = _lengths(factors)
        factors /= np.where(norms > 0, norms, 1)[:, None]
        return factors

    def pack() -> tuple[Floats, Floats, Catalogue]:
        zeros, shrunk = np.zeros(len(rows.ids), np.float32), directions(slice(None))
        shrunk *= (rows.counts / (rows.counts + _SUPPORT)).astype(np.float32)[:, None]
        return zeros, shrunk, Catalogue.pack(zeros, shrunk, None, 1)

    zeros, shrunk, catalogue = rows.remember("directions", pack)
    codes, lists = request.users, request.room()
    form = (0.0, zeros[codes], directions(codes), zeros, shrunk)
    itself = Sparse(np.arange(len(codes) + 1), codes, zeros[codes])
    kernels.top(form, catalogue, (None, itself, itself.rows()), lists, threads)
    return lists


def flatten(
    lists: Lists, owners: Array, labels: Array, names: tuple[str, str] = ("user", "item")
) -> Recommendations:
    codes, scores = lists
    count, length = codes.shape
    ranks = np.arange(1, length + 1)
    if count == 1 and length and codes[0, -1] != UNKNOWN:  # The call that a service makes most.
        return Recommendations(
            owners.repeat(length), labels.take(codes[0]), scores[0], ranks, names
        )
    filled = codes != UNKNOWN
    rows, places = filled.nonzero()
    return Recommendations(
        owners[rows], labels[codes[filled]], scores[filled], ranks[places], names
    )
