"""The terms of `Recommender`'s score, one to a file."""

from latentia.blend.terms import (
    again,
    content,
    counts,
    factors,
    following,
    latest,
    liking,
    neighbors,
    together,
    trend,
)

TERMS = (
    trend.TrendTerm,
    neighbors.NeighborTerm,
    content.ContentTerm,
    counts.PopularityTerm,
    factors.FactorTerm,
    liking.LikingTerm,
    counts.NoveltyTerm,
    following.ForwardTerm,
    following.BackwardTerm,
    latest.LatestNeighborTerm,
    latest.LatestFactorTerm,
    together.TogetherTerm,
    again.AgainTerm,
)
"""The trial tries their settings in this order, and similar items come from them in this order."""
SETTINGS = {name: setting for term in TERMS for name, setting in term.settings.items()}
