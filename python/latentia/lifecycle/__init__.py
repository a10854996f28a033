"""A fitted model's state, the calls that change it, and the arguments of those that read it."""
