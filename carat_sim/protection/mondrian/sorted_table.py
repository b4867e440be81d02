"""The sorted segment table (section 3.3): one word a segment, | start 30 | permission 2 |."""

from __future__ import annotations

from carat_sim.machine.pointers import Access
from carat_sim.protection.mondrian.entries import Segment
from carat_sim.protection.mondrian.supervisor import LIMIT, UserSegments
from carat_sim.protection.tables import TableMemory


class SortedTable:
    def __init__(self, memory: TableMemory) -> None:
        self._memory = memory
        self._capacity, self._count = 8, 1  # one segment at 0, with no permission
        self._base = memory.allocate(4 * self._capacity)

    def _search(self, address: int, counter: str) -> tuple[int, Segment]:
        low, high, entry, end = 0, self._count, 0, LIMIT
        while high - low > 1:
            middle = (low + high) // 2
            probed = self._memory.read(self._base + 4 * middle, 4, counter)
            if probed & ~3 <= address:
                low, entry = middle, probed
            else:
                high, end = middle, probed & ~3
        entry = entry if low else self._memory.read(self._base, 4, counter)
        return low, Segment(entry & ~3, end, Access(entry & 3))

    def lookup(self, address: int) -> tuple[str, list[Segment]]:
        return "segment", [self._search(address, "walk_refs")[1]]

    def update(self, segments: UserSegments, start: int, end: int) -> None:
        """Rewrite the entries from the segment before the change to the one after it."""
        first, before = self._search(max(start - 1, 0), "update_refs")
        last, after = self._search(min(end, LIMIT - 1), "update_refs")
        entries = [
            each.start | each.permission for each in segments.within(before.start, after.end)
        ]
        tail, memory = self._count - last - 1, self._memory
        self._count = first + len(entries) + tail
        while self._count > self._capacity:
            larger = memory.allocate(8 * self._capacity)
            memory.copy(larger, self._base, 4, self._capacity)
            memory.free(self._base, 4 * self._capacity)
            self._base, self._capacity = larger, 2 * self._capacity
        if first + len(entries) != last + 1:
            memory.copy(
                self._base + 4 * (first + len(entries)), self._base + 4 * (last + 1), 4, tail
            )
        for index, entry in enumerate(entries, first):
            memory.write(self._base + 4 * index, 4, entry)
