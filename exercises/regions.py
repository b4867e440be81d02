"""A region list in plain Python, for the labs' back ends and for the tests' oracles."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from typing import Generic, TypeVar

from carat_sim.machine.pointers import WORD, Access

Value = TypeVar("Value", bound=int)
Region = tuple[int, int, Access]


class Runs(Generic[Value]):
    """A value for every address. Gaps are runs of zero, and equal neighbours are joined."""

    def __init__(self, nothing: Value) -> None:
        self._starts = [0, WORD + 1]
        self._values = [nothing, nothing]
        self.count = 0  # of runs, without the gaps

    def find(self, address: int) -> tuple[int, int, Value]:
        """The run or gap around an address, by binary search."""
        at = bisect_right(self._starts, address) - 1
        return self._starts[at], self._starts[at + 1], self._values[at]

    def within(self, start: int, end: int) -> list[tuple[int, int, Value]]:
        """The runs and gaps of [start, end), cut to fit."""
        found = []
        while start < end:
            _, stop, value = self.find(start)
            found.append((start, min(stop, end), value))
            start = stop
        return found

    def runs(self) -> list[tuple[int, int, Value]]:
        return [each for each in self.within(0, WORD) if each[2]]

    def set(self, start: int, end: int, value: Value) -> None:
        first = bisect_left(self._starts, start)
        last = bisect_right(self._starts, end)
        after = self._values[last - 1]
        edges = [(start, value)] if first == 0 or self._values[first - 1] != value else []
        if after != value:
            edges.append((end, after))
        self.count += sum(bool(each) for _, each in edges) - sum(
            map(bool, self._values[first:last])
        )
        self._starts[first:last] = [edge for edge, _ in edges]
        self._values[first:last] = [each for _, each in edges]


class RegionList(Runs[Access]):
    def __init__(self) -> None:
        super().__init__(Access.NONE)


def coarsened(regions: RegionList, start: int, end: int, granule: int) -> list[Region]:
    """An aligned range in whole granules, each with the most that any of its bytes allows."""
    exact = regions.within(start, end)
    if len(exact) == 1:
        return exact
    rounded = RegionList()
    for low, high, permission in sorted(exact, key=lambda region: region[2]):
        rounded.set(low & -granule, -(-high & -granule), permission)
    return rounded.within(start, end)
