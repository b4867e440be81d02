"""The supervisor's own record of a domain's user segments. Only table updates read it."""

from __future__ import annotations

from carat_sim.machine.pointers import Access
from carat_sim.protection.mondrian.entries import WORD_SIZE, Segment, joined
from carat_sim.protection.regions import RegionList, Runs, coarsened

LIMIT = 1 << 32


class UserSegments:
    def __init__(self) -> None:
        self._bytes = RegionList()
        self._words = RegionList()  # a word has the most that any of its bytes has
        self._shifts: Runs[int] = Runs(0)

    def set(self, start: int, end: int, permission: Access, shift: int) -> tuple[int, int]:
        """Returns the whole words that were affected."""
        self._bytes.set(start, end, permission)
        self._shifts.set(start, end, shift)
        low, high = start & -WORD_SIZE, -(-end & -WORD_SIZE)
        for region in coarsened(self._bytes, low, high, WORD_SIZE):
            self._words.set(*region)
        return low, high

    def around(self, address: int) -> Segment:
        words, shifts = self._words.find(address), self._shifts.find(address)
        return Segment(
            max(words[0], shifts[0]), min(words[1], shifts[1], LIMIT), words[2], shifts[2]
        )

    def within(self, start: int, end: int, most: int = LIMIT) -> list[Segment]:
        """The segments of a range, cut to fit. It stops early once there are more than `most`."""
        found: list[Segment] = []
        while start < end and len(found) <= most:
            segment = self.around(start)
            found.append(Segment(start, min(segment.end, end), *segment[2:]))
            start = segment.end
        return joined(found)
