"""Segmentation: a base and a bound for each part of a program."""
