"""The largest requests that the server accepts. docs/limits.md states them."""

MAX_BODY_BYTES = 2**20
MAX_BODY_SECONDS = 10
MAX_N = 10_000
MAX_LISTS = 1_000
MAX_ROWS = 100_000
MAX_REQUESTS = 256
MAX_CHANGES = 128
"""How many of `MAX_REQUESTS` may be changes. They queue, and must leave room for lists."""
