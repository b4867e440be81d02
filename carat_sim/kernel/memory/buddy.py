"""A buddy allocator for frames, which gives back what rounding up took (DVM section 4.3.1)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator


def _power_of_two_within(size: int) -> int:
    return 1 << (size.bit_length() - 1)


class Buddy:
    def __init__(self, end: int, page: int) -> None:
        self.total = 0
        self._end, self._page = end, page
        self._free: dict[int, dict[int, None]] = defaultdict(dict)  # size -> starts, newest last

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return ((start, start + size) for size, starts in self._free.items() for start in starts)

    def allocate(self, size: int, align: int = 0, lowest: int = 0) -> int | None:
        block = 1 << (max(size, align, self._page) - 1).bit_length()
        while not (start := self._newest(block, lowest)):
            block *= 2
            if block > self._end:
                return None
        del self._free[block][start]
        self.total -= block
        self.release(start + size, start + block)
        return start

    def _newest(self, size: int, lowest: int) -> int | None:
        for start in reversed(self._free[size]):
            if start >= lowest:
                return start
        return None

    def release(self, start: int, end: int) -> None:
        self.total += end - start
        while start < end:
            alignment = start & -start
            size = min(alignment, _power_of_two_within(end - start))
            block, start = start, start + size
            while (buddy := block ^ size) in self._free[size]:
                del self._free[size][buddy]
                block = min(block, buddy)
                size = 2 * size
            self._free[size][block] = None
