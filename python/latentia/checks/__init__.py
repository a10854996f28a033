"""Checks of arguments, sizes and memory."""
