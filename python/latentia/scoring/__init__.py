"""Scorers: the immutable part of a fitted model that scores, ranks and folds in rows."""
