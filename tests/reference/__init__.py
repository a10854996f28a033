"""The models as the textbook writes them, in lists and floats. Nothing here imports the product.

Users and items are numbered from zero, and ratings are a list of (user, item, rating).
"""

from reference.factorization import train_regularized_mf

__all__ = ["train_regularized_mf"]
