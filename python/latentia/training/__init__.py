"""From ratings to a fitted form: plans, derived settings, epochs."""
