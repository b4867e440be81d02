"""Free space as a set of ranges. Frames, the swap area and the heap are all managed with this."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Container, Iterator

_LUCKY_TRIES = 8


class Extents:
    """Its indexes are plain sorted lists, which beat a tree at any number of holes seen so far."""

    def __init__(self) -> None:
        self.total = 0
        self._start_of: dict[int, int] = {}  # by end, which stays put as a range is used up
        self._end_of: dict[int, int] = {}
        self._ends: list[int] = []
        self._by_size: list[tuple[int, int]] = []

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return ((self._start_of[end], end) for end in self._ends)

    @property
    def largest(self) -> int:
        return self._by_size[-1][0] if self._by_size else 0

    def _put(self, start: int, end: int) -> None:
        if end in self._start_of:
            self._unlist(end)
        else:
            insort(self._ends, end)
        self._start_of[end], self._end_of[start] = start, end
        insort(self._by_size, (end - start, start))

    def _unlist(self, end: int) -> None:
        start = self._start_of[end]
        del self._by_size[bisect_left(self._by_size, (end - start, start))], self._end_of[start]

    def _drop(self, end: int) -> None:
        self._unlist(end)
        del self._ends[bisect_left(self._ends, end)], self._start_of[end]

    def find(self, size: int, align: int, remainder: int = 0) -> int | None:
        """The best fit whose address leaves `remainder` when divided by `align`."""
        for at_least in (size, size + align):  # the second is sure to fit, however it is aligned
            first = bisect_left(self._by_size, (at_least, 0))
            for length, start in self._by_size[first : first + _LUCKY_TRIES]:
                if (aligned := start + (remainder - start) % align) + size <= start + length:
                    return aligned
        return None

    def take(self, size: int, align: int) -> int | None:
        """Find and claim. Nearly always that takes the start of the first range long enough."""
        by_size = self._by_size
        if (at := bisect_left(by_size, (size, 0))) == len(by_size):
            return None
        length, start = by_size[at]
        if start % align:
            if (found := self.find(size, align)) is not None:
                self.claim(found, found + size)
            return found
        del by_size[at]
        end, self.total = self._end_of.pop(start), self.total - size
        if length == size:
            del self._ends[bisect_left(self._ends, end)], self._start_of[end]
        else:
            self._start_of[end], self._end_of[start + size] = start + size, end
            insort(by_size, (length - size, start + size))
        return start

    def around(self, address: int) -> tuple[int, int] | None:
        """The free range that an address is in."""
        if end := self._end_of.get(address):
            return address, end
        for end in self._ends[(after := bisect_right(self._ends, address)) : after + 1]:
            if self._start_of[end] <= address:
                return self._start_of[end], end
        return None

    def is_free(self, start: int, end: int) -> bool:
        found = self.around(start)
        return found is not None and end <= found[1]

    def within(self, start: int, end: int) -> list[tuple[int, int]]:
        found = []
        for index in range(bisect_right(self._ends, start), len(self._ends)):
            if self._start_of[stop := self._ends[index]] >= end:
                break
            found.append((max(self._start_of[stop], start), min(stop, end)))
        return found

    def claim(self, start: int, end: int) -> None:
        found = self.around(start)
        assert found is not None and end <= found[1], "only free space can be claimed"
        if end < found[1]:
            self._put(end, found[1])
        else:
            self._drop(end)
        if found[0] < start:
            self._put(found[0], start)
        self.total -= end - start

    def release(self, start: int, end: int, fences: Container[int] = ()) -> None:
        """Free a range, and join it to its neighbours unless a fence stands between."""
        self.total += end - start
        start_of, by_size = self._start_of, self._by_size
        if start in start_of and start not in fences:
            boundary, start = start, start_of[start]
            self._drop(boundary)
        if end in self._end_of and end not in fences:
            boundary, end = end, self._end_of.pop(end)
            del by_size[bisect_left(by_size, (end - boundary, boundary))]
        else:
            insort(self._ends, end)
        start_of[end], self._end_of[start] = start, end
        insort(by_size, (end - start, start))
