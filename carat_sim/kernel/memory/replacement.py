"""Page replacement: which page goes to swap when memory is full.

A policy hears what happens to each page, and names a victim when it is asked. A page is a number.
Its uses are reported just before the next page is loaded: once each, the most recent last.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Set
from heapq import heapify, heappop, heappush
from random import Random
from typing import Protocol


class Policy(Protocol):
    def loaded(self, page: int) -> None:
        """It is now in memory."""

    def used(self, page: int) -> None:
        """The program has read it or written it."""

    def removed(self, page: int) -> None:
        """It has left memory: it was a victim, or was freed."""

    def victim(self, busy: Set[int]) -> int:
        """A page that is in memory, and is not busy. There always is one."""


class Fifo:
    """The page that was loaded first."""

    def __init__(self, random: Random) -> None:
        self._queue: OrderedDict[int, bool] = OrderedDict()

    def loaded(self, page: int) -> None:
        self._queue[page] = False

    def used(self, page: int) -> None:
        pass

    def removed(self, page: int) -> None:
        del self._queue[page]

    def victim(self, busy: Set[int]) -> int:
        return next(page for page in self._queue if page not in busy)


class Lru(Fifo):
    """The page that was used least recently: each use sends a page to the back of the queue."""

    def used(self, page: int) -> None:
        self._queue.move_to_end(page)


class Clock(Fifo):
    """Each page has a reference bit. The hand clears it, and so gives the page a second chance."""

    def used(self, page: int) -> None:
        self._queue[page] = True

    def victim(self, busy: Set[int]) -> int:
        while True:
            page, is_referenced = next(iter(self._queue.items()))
            if not is_referenced and page not in busy:
                return page
            self._queue[page] = False
            self._queue.move_to_end(page)


class AtRandom:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._pages: list[int] = []
        self._places: dict[int, int] = {}

    def loaded(self, page: int) -> None:
        self._places[page] = len(self._pages)
        self._pages.append(page)

    def used(self, page: int) -> None:
        pass

    def removed(self, page: int) -> None:
        place = self._places.pop(page)
        last = self._pages.pop()
        if last != page:
            self._pages[place], self._places[last] = last, place

    def victim(self, busy: Set[int]) -> int:
        while (page := self._random.choice(self._pages)) in busy:
            pass
        return page


class Optimal:
    """Belady's rule: the page whose next use is furthest off. Only a rehearsal can tell which."""

    def __init__(self, next_use: Callable[[int], int]) -> None:
        self._next_use = next_use
        self._times: dict[int, int] = {}
        self._queue: list[tuple[int, int]] = []  # a heap, furthest first. Some of it is stale

    def loaded(self, page: int) -> None:
        self.used(page)

    def used(self, page: int) -> None:
        self._times[page] = self._next_use(page)
        heappush(self._queue, (-self._times[page], page))
        if len(self._queue) > 2 * len(self._times):
            self._queue = [(-time, each) for each, time in self._times.items()]
            heapify(self._queue)

    def removed(self, page: int) -> None:
        del self._times[page]

    def victim(self, busy: Set[int]) -> int:
        passed = list[tuple[int, int]]()
        while not passed or passed[-1][1] in busy:
            time, page = heappop(self._queue)
            if self._times.get(page) == -time:
                passed.append((time, page))
        for each in passed:
            heappush(self._queue, each)
        return passed[-1][1]


POLICIES: dict[str, Callable[[Random], Policy]] = {
    "fifo": Fifo,
    "lru": Lru,
    "clock": Clock,
    "random": AtRandom,
}
