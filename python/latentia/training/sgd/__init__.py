"""Stochastic gradient descent, for the factor models and Koren's neighbourhood models."""
