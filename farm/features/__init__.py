"""Pure functions from samples to arrays."""
