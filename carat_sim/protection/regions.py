"""A region list: runs of addresses with one permission each, in address order."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from carat_sim.machine.pointers import WORD, Access

_ACCESSES = tuple(Access)


class Region(NamedTuple):
    start: int
    end: int
    permission: Access


class RegionList:
    """Gaps are stored as runs of `Access.NONE`, and equal neighbours are always joined."""

    def __init__(self) -> None:
        self._starts = [0, WORD + 1]
        self._permissions = bytearray([Access.NONE, len(Access)])  # the last is a sentinel
        self.count = 0  # of regions, without the gaps

    def find(self, address: int) -> Region:
        """The region or gap around an address, by binary search."""
        at = bisect_right(self._starts, address) - 1
        return Region(self._starts[at], self._starts[at + 1], _ACCESSES[self._permissions[at]])

    def within(self, start: int, end: int) -> list[Region]:
        """The regions and gaps of [start, end), cut to fit."""
        found = []
        while start < end:
            region = self.find(start)
            found.append(Region(start, min(region.end, end), region.permission))
            start = region.end
        return found

    def regions(self) -> list[Region]:
        return [each for each in self.within(0, WORD) if each.permission]

    def set(self, start: int, end: int, permission: Access) -> None:
        first, last = bisect_left(self._starts, start), bisect_right(self._starts, end)
        after = self._permissions[last - 1]
        runs = [(start, permission)] * (first == 0 or self._permissions[first - 1] != permission)
        edges = [*runs, *[(end, _ACCESSES[after])] * (after != permission)]
        replaced = self._permissions[first:last]
        self.count += sum(bool(each) for _, each in edges) - (len(replaced) - replaced.count(0))
        self._starts[first:last] = [edge for edge, _ in edges]
        self._permissions[first:last] = bytes(each for _, each in edges)
