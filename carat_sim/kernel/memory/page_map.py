"""Where pages are: runs of pages that lie together, each with its offset in Memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from carat_sim.machine.ranges import RangeMap, Run
from carat_sim.machine.state import State


class PageMap:
    def __init__(self, state: State, inside: Any = None) -> None:
        self._runs = RangeMap(state, inside)

    def place_of(self, address: int) -> int | None:
        run = self._runs.at(address)
        return run[2] + address - run[0] if run else None

    def runs(self, start: int, end: int) -> Iterator[Run]:
        """Those in a range, cut to fit."""
        for low, high, at in self._runs.overlapping(start, end):
            yield max(low, start), min(high, end), at + max(start - low, 0)

    def put(self, start: int, size: int, at: int) -> None:
        self._runs.put(start, start + size, at)

    def cut(self, start: int, size: int) -> None:
        end = start + size
        for low, high, at in list(self._runs.overlapping(start, end)):
            self._runs.set(max(low, start), high, 0)
            if end < high:
                self._runs.put(end, high, at + end - low)
