"""Held-out rows: choosing settings on them, and measuring a model against them."""
