"""Ports: where one access in the program meets the back end."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.machine.pointers import Access


@dataclass(slots=True, eq=False)
class Port:
    """Generated code tests `low <= address <= high` inline, and asks the back end on a miss."""

    size: int
    access: Access
    low: int = 1
    high: int = 0
    is_open: bool = False

    def open(self, start: int, end: int) -> None:
        """Let accesses that lie within [start, end) through without asking again."""
        self.low, self.high, self.is_open = start, end - self.size, True

    def close(self) -> None:
        self.low, self.high, self.is_open = 1, 0, False
