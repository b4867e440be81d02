"""The protection lookaside buffer (section 3.5): table entries, under ternary tags."""

from __future__ import annotations

from collections import Counter
from random import Random
from typing import NamedTuple

from carat_sim.protection.mmp.entries import Segment


class Tag(NamedTuple):
    """A naturally aligned block: the low bits of its address are "don't care"."""

    domain: int
    start: int
    size: int


class Entry(NamedTuple):
    kind: str
    segments: list[Segment]


def widest_tag(domain: int, address: int, entry: Entry) -> Tag:
    """The largest block around an address that the entry knows everything about."""
    low, high, size = entry.segments[0].start, entry.segments[-1].end, 4
    while low <= (start := address & -2 * size) and start + 2 * size <= high:
        size *= 2
    return Tag(domain, address & -size, size)


class Plb:
    def __init__(self, capacity: int, random: Random) -> None:
        self.entries: dict[Tag, Entry] = {}
        self._capacity = capacity
        self._random = random
        self._sizes: Counter[int] = Counter()  # of the tags present, so that a search tries few

    def get(self, domain: int, address: int) -> Entry | None:
        for size in self._sizes:
            if entry := self.entries.get(Tag(domain, address & -size, size)):
                return entry
        return None

    def fill(self, domain: int, address: int, entry: Entry) -> None:
        tag = widest_tag(domain, address, entry)
        # Two tags must never match one address.
        self._drop(
            [
                t
                for t in self.entries
                if t.domain == domain and tag.start <= t.start < tag.start + tag.size
            ]
        )
        if len(self.entries) == self._capacity:
            self._drop([self._random.choice(list(self.entries))])
        self.entries[tag] = entry
        self._sizes[tag.size] += 1

    def flush(self, domain: int, start: int, end: int) -> None:
        """Drop what matches the smallest block around a change, and what describes any of it."""
        size = 1 << (start ^ end - 1).bit_length()
        self._drop(
            [
                tag
                for tag, (_, segments) in self.entries.items()
                if tag.domain == domain
                and (
                    (tag.start ^ start) < size
                    or (segments[0].start < end and start < segments[-1].end)
                )
            ]
        )

    def _drop(self, tags: list[Tag]) -> None:
        for tag in tags:
            del self.entries[tag]
            self._sizes[tag.size] -= 1
            if not self._sizes[tag.size]:
                del self._sizes[tag.size]
