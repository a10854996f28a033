"""A request for top-N lists, and the form that they come in."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.checks.memory import require_memory
from latentia.data.sparse import Sparse
from latentia.kernels import Lists
from latentia.kernels.arrays import Array, Codes


class Request(NamedTuple):
    """A list for each of `users`."""

    users: Codes
    length: int
    seen: Sparse | None = None
    """What to leave out, with a row for each user of the scorer."""
    candidates: Codes | None = None
    """The only items to consider, in ascending order."""
    allowed: Array | None = None
    """A flag for each item."""

    @property
    def filter(self) -> kernels.Filter:
        return kernels.Filter(self.allowed, [] if self.seen is None else [(self.seen, self.users)])

    def in_batches(self, size: int) -> Iterator["Request"]:
        for first in range(0, len(self.users), size):
            yield self._replace(users=self.users[first : first + size])


def empty_lists(count: int, length: int) -> Lists | None:
    """The answer if there is nothing to list. Lists that would not fit in memory are refused."""
    if count and length:
        require_memory(52 * count * length, f"{count:,} lists of {length:,}")
        return None
    return np.empty((count, length), np.uint32), np.empty((count, length))
