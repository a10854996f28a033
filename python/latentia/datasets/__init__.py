"""Ratings to try things on."""

from latentia.datasets.generated import synthetic
from latentia.datasets.movielens import movielens

__all__ = ["movielens", "synthetic"]
