"""Ratings, interactions and features from files: text, JSON lines, Parquet and workbooks."""
