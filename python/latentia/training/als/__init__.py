"""Alternating least squares, for `ImplicitMF` and `complete`."""
