"""From data to a scorer: derived settings, trainers, and the epoch loop."""
