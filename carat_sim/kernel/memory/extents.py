"""Free space, as `extents.c` keeps it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from carat_sim.machine.mechanisms import c, c_field
from carat_sim.machine.pointers import NOWHERE, WORD
from carat_sim.machine.ranges import RangeMap
from carat_sim.machine.state import State

FITS = ("best-fit", "first-fit", "next-fit")  # as in extents.h


class Extents:
    total: int = c_field("total")

    def __init__(self, state: State, inside: Any = None) -> None:
        """`inside` is the set, if it is part of a C struct."""
        self.raw = state.take("Extents") if inside is None else c.ffi.addressof(inside)
        self._holes = RangeMap(state, self.raw.places)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return ((start, end) for start, end, _ in self._holes)

    @property
    def largest(self) -> int:
        return int(c.extents_largest(self.raw))

    def holding(self, unit: int) -> list[tuple[int, int]]:
        """The holes that have a whole aligned unit in them, in order of address."""
        holes, length, start = [], unit, 0
        while (hole := c.extents_next_holding(self.raw, unit, length, start)).end:
            holes.append((hole.start, hole.end))
            length, start = hole.end - hole.start, hole.start
        return sorted(holes)

    def find(self, size: int, align: int, remainder: int = 0) -> int | None:
        """The best fit whose address leaves `remainder` when divided by `align`."""
        found: int = c.extents_find(self.raw, min(size, WORD), align, remainder)
        return None if found == NOWHERE else found

    def fit(self, name: str, size: int, align: int) -> int | None:
        found: int = c.extents_fit(self.raw, FITS.index(name), min(size, WORD), align)
        return None if found == NOWHERE else found

    def is_free(self, start: int, end: int) -> bool:
        return 0 <= start <= end <= WORD and bool(c.extents_are_free(self.raw, start, end))

    def within(self, start: int, end: int) -> list[tuple[int, int]]:
        holes = self._holes.overlapping(start, end)
        return [(max(low, start), min(high, end)) for low, high, _ in holes]

    def claim(self, start: int, end: int) -> None:
        assert self.is_free(start, end), "only free space can be claimed"
        c.extents_claim(self.raw, start, end)

    def release(self, start: int, end: int, fences: RangeMap | None = None) -> None:
        """Free a range, and join it to its neighbours unless one of the `fences` starts between."""
        c.extents_release(self.raw, start, end, c.ffi.NULL if fences is None else fences.raw)
