"""The exact counts of a run."""

from __future__ import annotations

from operator import add
from typing import NamedTuple


class Counts(NamedTuple):
    instructions: int = 0
    loads: int = 0
    stores: int = 0
    guards: int = 0
    tracking: int = 0
    calls: int = 0  # entries to the program's own functions

    def plus(self, other: Counts) -> Counts:
        return Counts(*map(add, self, other))
