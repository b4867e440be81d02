"""Pencil-and-paper problems, each made from a seed."""
