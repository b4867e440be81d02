"""Mondrian: a permission for every word."""
