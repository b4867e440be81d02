"""The protection lookaside buffer (section 3.5): table entries, under ternary tags."""

from __future__ import annotations

from random import Random
from typing import NamedTuple

from carat_sim.protection.mmp.entries import Segment

# Domain, start and size of a naturally aligned block: the low bits of its address are "don't care".
Tag = tuple[int, int, int]


class Entry(NamedTuple):
    kind: str
    segments: list[Segment]


def widest_tag(domain: int, address: int, entry: Entry) -> Tag:
    """The largest block around an address that the entry knows everything about."""
    low, high = entry.segments[0].start, entry.segments[-1].end
    size = 1 << (high - low).bit_length() - 1
    while (start := address & -size) < low or start + size > high:
        size //= 2
    return domain, start, size


class Plb:
    def __init__(self, capacity: int, policy: str, random: Random) -> None:
        self._policy = policy
        self.entries: dict[Tag, Entry] = {}
        self._capacity = capacity
        self._random = random
        self._sizes: dict[int, int] = {}  # of the tags present, so that a search tries few

    def get(self, domain: int, address: int) -> Entry | None:
        for size in self._sizes:
            if entry := self.entries.get(tag := (domain, address & -size, size)):
                if self._policy == "lru":
                    self.entries[tag] = self.entries.pop(tag)
                return entry
        return None

    def fill(self, domain: int, address: int, entry: Entry) -> None:
        _, start, size = tag = widest_tag(domain, address, entry)
        for smaller in [each for each in self._sizes if each < size]:  # no two tags may overlap
            if size // smaller > len(self.entries):
                inside = [t for t in self.entries if t[1] & -size == start and t[0] == domain]
            else:
                inside = [(domain, at, smaller) for at in range(start, start + size, smaller)]
            self._drop([each for each in inside if each in self.entries])
        if len(self.entries) == self._capacity:
            victim = int(self._random.random() * self._capacity) if self._policy == "random" else 0
            self._drop([list(self.entries)[victim]])
        self.entries[tag] = entry
        self._sizes[size] = self._sizes.get(size, 0) + 1

    def flush(self, domain: int, start: int, end: int) -> None:
        """Drop what matches the smallest block around a change, and what describes any of it."""
        size = 1 << (start ^ end - 1).bit_length()
        self._drop(
            [
                tag
                for tag, (_, segments) in self.entries.items()
                if tag[0] == domain
                and (
                    (tag[1] ^ start) < size
                    or (segments[0].start < end and start < segments[-1].end)
                )
            ]
        )

    def _drop(self, tags: list[Tag]) -> None:
        for tag in tags:
            del self.entries[tag]
            self._sizes[size := tag[2]] -= 1
            if not self._sizes[size]:
                self._sizes.pop(size)
