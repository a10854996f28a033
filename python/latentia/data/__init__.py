"""Ratings, their ids, and the sources that they come from."""
