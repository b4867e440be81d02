"""Measurements of speed and of the guard optimisations. `make benchmark` runs them all."""
