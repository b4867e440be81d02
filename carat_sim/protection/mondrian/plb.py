"""The protection lookaside buffer (section 3.5): table entries, under ternary tags."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from carat_sim.machine.lines import Line
from carat_sim.machine.pointers import PAGE, PAGE_BITS
from carat_sim.protection.mondrian.entries import Segment


@dataclass(slots=True, eq=False)
class Entry:
    """Its tag is a naturally aligned block: the low bits of an address are "don't care"."""

    domain: int
    start: int
    size: int
    kind: str
    segments: list[Line]  # each ready to go into a sidecar
    pages: list[int]  # where it is in `Plb.found`


@lru_cache(maxsize=1 << 14)
def _line(segment: Segment) -> Line:
    return Line(*segment)


def widest_tag(address: int, low: int, high: int) -> tuple[int, int]:
    """The start and size of the largest block around an address that is within [low, high)."""
    size = 1 << (high - low).bit_length() - 1
    while (start := address & -size) < low or start + size > high:
        size //= 2
    return start, size


class Plb:
    def __init__(self, capacity: int, policy: str, random: Random) -> None:
        self.entries: list[Entry] = []  # oldest first
        # By page, what an earlier search in this domain found, while that entry is still here.
        self.found: dict[int, Line] = {}
        self._capacity = capacity
        self._is_lru, self._random = policy == "lru", random if policy == "random" else None
        # By domain, then size of tag, then block number: a search tries only the sizes present.
        self._tags: dict[int, dict[int, dict[int, Entry]]] = defaultdict(dict)

    def get(self, domain: int, address: int) -> Entry | None:
        for size, blocks in self._tags[domain].items():
            if entry := blocks.get(address // size):
                if self._is_lru:
                    self.entries.remove(entry)
                    self.entries.append(entry)
                return entry
        return None

    def segment_at(self, entry: Entry, address: int) -> Line:
        for line in entry.segments:
            if address < line.end:
                break
        if entry.size >= PAGE and not self._is_lru:
            if (page := address >> PAGE_BITS) not in self.found:
                entry.pages.append(page)
            self.found[page] = line
        return line

    def fill(self, domain: int, address: int, kind: str, segments: list[Segment]) -> Entry:
        lines = list(map(_line, segments))
        start, size = widest_tag(address, lines[0].start, lines[-1].end)
        self._drop_inside(domain, start, size)
        if len(self.entries) == self._capacity:
            victim = int(self._random.random() * self._capacity) if self._random else 0
            self._untag(self.entries.pop(victim))
        self.entries.append(entry := Entry(domain, start, size, kind, lines, []))
        self._tags[domain].setdefault(size, {})[start // size] = entry
        return entry

    def _drop_inside(self, domain: int, start: int, size: int) -> None:
        """No two tags may overlap."""
        stale = []
        for smaller, blocks in self._tags[domain].items():
            if smaller < size:
                inside = range(start // smaller, (start + size) // smaller)
                for number in inside if len(inside) <= len(blocks) else blocks:
                    if number in blocks and number in inside:
                        stale.append(blocks[number])
        for entry in stale:
            self._drop(entry)

    def flush(self, domain: int, start: int, end: int) -> None:
        """Drop what matches the smallest block around a change, and what describes any of it."""
        size = 1 << (start ^ end - 1).bit_length()
        for entry in [each for each in self.entries if each.domain == domain]:
            describes = entry.segments[0].start < end and start < entry.segments[-1].end
            if describes or (entry.start ^ start) < size:
                self._drop(entry)

    def switch(self) -> None:
        self.found.clear()
        for entry in self.entries:
            entry.pages.clear()

    def _drop(self, entry: Entry) -> None:
        self.entries.remove(entry)
        self._untag(entry)

    def _untag(self, entry: Entry) -> None:
        for page in entry.pages:
            self.found.pop(page, None)
        sizes = self._tags[entry.domain]
        del sizes[entry.size][entry.start // entry.size]
        if not sizes[entry.size]:
            del sizes[entry.size]
