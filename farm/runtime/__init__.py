"""Runs fits: Ray start-up, the speaker cache, Tune and the store."""
