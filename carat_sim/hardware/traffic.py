"""What `traffic.c` sees of the program's accesses: which frames it uses, and a trace of them."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import WORD
from carat_sim.machine.ranges import RangeMap


def _traffic_of(machine: Machine) -> Any:
    bus = machine.cpu.bus
    bus.traffic = bus.traffic or machine.state.take("Traffic")
    return bus.traffic


class ReferenceBits:
    def __init__(self, machine: Machine) -> None:
        self._raw = _traffic_of(machine)
        self._raw.last_used = machine.state.take("u64", machine.memory.size // machine.page)
        self._page = machine.page

    def take(self) -> list[int]:
        """The frames that were used since the last call, in the order of their last use."""
        raw = self._raw
        frames = sorted((raw.used[at] for at in range(raw.used_count)), key=self._time)
        for frame in frames:
            raw.last_used[frame] = 0
        raw.used_count = 0
        return [frame * self._page for frame in frames]

    def _time(self, frame: int) -> int:
        return int(self._raw.last_used[frame])


class Itinerary:
    """When a run uses each unit of memory: a page, a segment, or with size 0 an allocation."""

    def __init__(self, machine: Machine, unit_size: int, frames: int) -> None:
        self.raw = _traffic_of(machine).itinerary = machine.state.take("Itinerary")
        self.raw.unit_size = unit_size
        self.raw.recent_count = max(1, min(c.RECENT_UNITS, frames // 2))

    def record(self, most: int) -> None:
        self.raw.records, self.raw.most = True, most

    def stays(self) -> dict[int, array[int]]:
        """For each unit, the times at which it came into use and went out of use, in turn."""
        size = c.ffi.sizeof("Stay") * self.raw.count
        words = memoryview(c.ffi.buffer(self.raw.stays, size)).cast("Q")
        times: dict[int, array[int]] = defaultdict(lambda: array("Q"))
        for unit, first, last in zip(words[::3], words[1::3], words[2::3], strict=True):
            times[unit].extend((first, last))
        return dict(times)


class TouchedPages:
    def __init__(self, machine: Machine) -> None:
        self._pages, self._page = RangeMap(machine.state), machine.page
        _traffic_of(machine).touched = self._pages.raw

    def take(self) -> int:
        """How many pages have been used since the last call."""
        size = sum(end - start for start, end, _ in self._pages)
        self._pages.set(0, WORD, 0)
        return size // self._page


class AccessTrace:
    def __init__(self, machine: Machine, write: Callable[[bytes], None]) -> None:
        self._raw = _traffic_of(machine)
        self._write = write
        self._raw.trace = machine.state.take("u8", c.TRACE_SIZE)
        machine.connect(self._raw, "flush", self.flush)

    def flush(self) -> None:
        text = c.ffi.buffer(self._raw.trace, self._raw.trace_length)[:]
        self._raw.trace_length = 0
        self._write(text)
