"""The kinds of array that pass between Python and the kernels."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Codes = NDArray[np.uint32]
"""Positions among the distinct ids."""
Counts = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

UNKNOWN = 2**32 - 1
"""The code of an id that is not known."""
LANES = 8
"""Rows that kernels update are padded to a multiple of this."""

A = TypeVar("A", bound=Array)


def padded(width: int) -> int:
    return -(-width // LANES) * LANES


def aligned_zeros(rows: int, width: int) -> Floats:
    """A matrix that starts on a cache line."""
    spare = np.zeros(rows * width + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + rows * width].reshape(rows, width)


def plain(array: Any, dtype: Any) -> Array:
    """As the kernels take it: aligned, in C order and in native byte order."""
    result: Array = np.require(array, dtype, ["C", "A", "E"])
    return result


def read_only(array: A) -> A:
    view = array.view()
    view.flags.writeable = False
    return view
