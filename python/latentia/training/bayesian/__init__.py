"""Gibbs sampling, for `BayesianMF`."""
