"""Matrix factorization for ratings."""

from latentia.data.ratings import Ratings
from latentia.errors import DataError, DataWarning, LatentiaError

__all__ = ["DataError", "DataWarning", "LatentiaError", "Ratings"]
