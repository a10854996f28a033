"""How well lists match the items that their users went on to choose. Items are codes here."""

import numpy as np

from latentia.data.sparse import Sparse
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Doubles


def hits(lists: Codes, relevant: Sparse) -> Array:
    """Which places of `lists` hold an item from the same row of `relevant`.

    UNKNOWN, which pads a short list and stands for an item that the model lacks, is never a hit.
    """
    pairs = np.sort((relevant.rows().astype(np.int64) << 32) + relevant.columns)
    if not len(pairs):
        return np.zeros(lists.shape, np.bool_)
    listed = (np.arange(len(lists), dtype=np.int64)[:, None] << 32) + lists
    found: Array = pairs.take(np.searchsorted(pairs, listed), mode="clip") == listed
    found &= lists != UNKNOWN
    return found


def ndcg(lists: Codes, relevant: Sparse, n: int) -> Doubles:
    """The NDCG at `n` of each list, with gains of 0 or 1.

    Args:
        lists: A row for each user, the best item first. It may be narrower or wider than `n`.
        relevant: A row of distinct items for each list. Each UNKNOWN counts as one that no list
            can hold. An empty row scores 0.
    """
    found, wanted = hits(lists[:, :n], relevant), np.clip(relevant.counts(), 1, n)
    discounts = 1 / np.log2(np.arange(max(found.shape[1], wanted.max(initial=1))) + 2)
    result: Doubles = (found * discounts[: found.shape[1]]).sum(1) / discounts.cumsum()[wanted - 1]
    return result
