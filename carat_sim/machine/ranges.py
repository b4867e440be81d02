"""The range map of `ranges.c`, for Python to use."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import WORD
from carat_sim.machine.state import State

Run = tuple[int, int, int]  # a start, an end and a value


class RangeMap:
    """A value for some ranges of addresses. Every other address has the value 0."""

    def __init__(self, state: State, inside: Any = None) -> None:
        """`inside` is the map, if it is part of a C struct."""
        self.raw = state.take("RangeMap") if inside is None else c.ffi.addressof(inside)
        self.raw.state = state.raw
        self._state = state  # which must outlive it

    def __len__(self) -> int:
        return int(self.raw.count)

    def __iter__(self) -> Iterator[Run]:
        return self.overlapping(0, WORD)

    def at(self, address: int) -> Run | None:
        found = c.ranges_at(self.raw, address)
        return (found.start, found.end, found.value) if found else None

    def overlapping(self, start: int, end: int) -> Iterator[Run]:
        """Whole ranges. The map may change between one and the next."""
        while (found := c.ranges_from(self.raw, start)) and found.start < end:
            start = found.end
            yield found.start, found.end, found.value

    def within(self, start: int, end: int) -> list[Run]:
        """The ranges and the gaps of [start, end), cut to fit."""
        runs = []
        while start < end:
            run = c.ranges_around(self.raw, start)
            runs.append((start, min(run.end, end), run.value))
            start = run.end
        return runs

    def greatest(self, start: int, end: int) -> int:
        return int(c.ranges_greatest(self.raw, start, end))

    def set(self, start: int, end: int, value: int) -> None:
        """Equal neighbours are joined."""
        c.ranges_set(self.raw, start, end, value & WORD)

    def put(self, start: int, end: int, value: int) -> None:
        """Add a range in a gap. It stays apart from its neighbours."""
        c.ranges_put(self.raw, start, end, value)

    def in_units(self, start: int, end: int, unit: int) -> list[Run]:
        """An aligned range in whole units, each with the greatest value of any of its bytes."""
        runs: list[Run] = []
        while start < end:
            run = c.ranges_around(self.raw, start)
            stop = min(run.end, end) & -unit
            value = run.value
            if stop == start:
                stop = start + unit
                value = self.greatest(start, start + unit)
            if runs and runs[-1][2] == value:
                start = runs.pop()[0]
            runs.append((start, stop, value))
            start = stop
        return runs
