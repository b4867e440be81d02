"""Devirtualized memory: identity mapping, and permission entries."""
