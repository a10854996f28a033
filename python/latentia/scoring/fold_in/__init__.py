"""Folding in: how a user's or an item's row is solved for while the other side stays fixed."""
