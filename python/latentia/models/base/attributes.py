"""The arrays of a factor model, for callers who want to look at them."""

from typing import cast

from latentia.kernels.arrays import Floats, read_only
from latentia.models.base.model import Model
from latentia.models.base.serving import state
from latentia.scoring.factors import Factors


class FactorAttributes:
    """For a model whose scorer is `Factors`. They reproduce its unclipped scores."""

    @property
    def _factors(self) -> Factors:
        return cast(Factors, state(cast(Model, self)).scorer)

    @property
    def offset_(self) -> float:
        """The constant of every score: the mean rating, or zero."""
        return self._factors.offset

    @property
    def user_biases_(self) -> Floats:
        """Read-only, in the order of `user_ids_`."""
        return read_only(self._factors.users.biases)

    @property
    def item_biases_(self) -> Floats:
        """Read-only, in the order of `item_ids_`."""
        return read_only(self._factors.items.biases)

    @property
    def user_factors_(self) -> Floats:
        """Read-only, with a row for each of `user_ids_`."""
        return read_only(self._factors.users.factors)

    @property
    def item_factors_(self) -> Floats:
        """Read-only, with a row for each of `item_ids_`."""
        return read_only(self._factors.items.factors)
