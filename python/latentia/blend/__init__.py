"""`Recommender`: its terms, their mix, and the trial that chooses the mix."""
