"""Lets a result show itself in a notebook."""

from __future__ import annotations

from importlib import import_module
from typing import Any


class Shown:
    """`visualize/notebook.py` has a function for each subclass. Only a notebook ever imports it."""

    def _repr_html_(self) -> str:
        draw = getattr(import_module("visualize.notebook"), type(self).__name__.lower())
        return str(draw(self))


class Statistics(Shown, dict[str, Any]):
    """See `docs/statistics.md`."""


class Comparison(Shown, dict[str, Any]):
    """See `docs/experiments.md`."""
