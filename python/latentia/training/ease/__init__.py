"""Item-to-item ridge regressions, for `EASE`."""
