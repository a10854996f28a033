"""How much each user's rows count toward what is popular, so that no few can take over."""

from typing import NamedTuple

import numpy as np

from latentia.kernels.arrays import Array, Counts, Doubles, Floats


class Voting(NamedTuple):
    """The constants were chosen so that they change next to nothing on real data."""

    outsized: float = 5.0
    """A history that is this many times as long as 99% of all is likely a crawler's."""
    short_share: float = 0.2
    longest_short: float = 10.0
    """A short history, which costs nothing to fake, has at most that share of a typical one's rows,
    and at most this many."""
    allowance: float = 3.0
    """Short histories may give an item this many votes, plus this many times their usual share."""

    def longest_usual(self, lengths: Counts) -> float:
        return self.outsized * float(np.quantile(lengths[lengths > 0], 0.99, method="lower"))

    def unless_outsized(self, lengths: Counts) -> Doubles:
        """The weight of each user's rows: 1, or less in an outsized history."""
        return np.square(np.minimum(self.longest_usual(lengths) / np.maximum(lengths, 1), 1))

    def votes(self, lengths: Counts) -> Floats:
        """For each user's rows: 1 as a rule, less in an outsized history, 0 in a short one."""
        votes = self.unless_outsized(lengths)
        # The typical length is that of the history which the median row belongs to.
        rows_up_to = np.bincount(lengths, votes * lengths).cumsum()
        typical = int(rows_up_to.searchsorted(rows_up_to[-1] / 2))
        short = min(np.ceil(self.short_share * typical), self.longest_short, typical - 1)
        return np.asarray(votes * (lengths > short), np.float32)

    def total(self, voted: Array, of_short: Array) -> Doubles:
        """Each item's count, in which short histories count only as far as the others agree."""
        usual_share = np.minimum(of_short, voted).sum() / max(voted.sum(), 1e-30)
        return np.asarray(voted + np.minimum(of_short, self.allowance * (1 + usual_share * voted)))
