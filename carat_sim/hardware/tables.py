"""Kernel memory for a back end's tables, as a back end that is written in Python sees it."""

from __future__ import annotations

from collections import Counter
from typing import Any

from carat_sim.hardware.caches import Meters
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE
from carat_sim.machine.ranges import RangeMap
from carat_sim.machine.state import State

_COUNTED_IN_C = ("walk_refs", "accelerator_walk_refs", "update_refs")


class TableMemory:
    """Every reference to it is counted as it is made. It lies above guest memory."""

    def __init__(self, state: State) -> None:
        self.raw = state.take("TableMemory")
        self.raw.state, self.raw.size = state.raw, PAGE
        self.raw.data = c.state_fit(
            state.raw, c.ffi.NULL, c.ffi.addressof(self.raw, "capacity"), PAGE
        )
        RangeMap(state, self.raw.spare)
        self._counts: Counter[str] = Counter()

    def allocate(self, size: int) -> int:
        """Zeroed, and aligned to its size up to a page."""
        if not 0 < size <= 1 << 32:
            raise ValueError(f"a table cannot have {size} bytes")
        return int(c.tables_allocate(self.raw, size))

    def _require(self, address: int, size: int) -> None:
        if not 0 <= address <= address + size <= self.raw.size:
            raise IndexError(f"{size} bytes at {address:#x} are outside the tables")

    def free(self, address: int, size: int) -> None:
        self._require(address, max(size, 1))
        c.tables_free(self.raw, address, max(size, 1))

    def _reference(self, address: int, width: int, counter: str) -> Any:
        self._require(address, width)
        self._counts[counter] += 1
        return c.ffi.buffer(c.tables_touch(self.raw, address, width), width)

    def read(self, address: int, width: int, counter: str = "walk_refs") -> int:
        return int.from_bytes(self._reference(address, width, counter), "little")

    def write(self, address: int, width: int, value: int) -> None:
        self._reference(address, width, "update_refs")[:] = value.to_bytes(width, "little")

    def peek(self, address: int, width: int) -> int:
        """A read by hardware that is not being modelled."""
        self._require(address, width)
        return int.from_bytes(c.ffi.buffer(self.raw.data + address, width), "little")

    def counters(self) -> dict[str, int]:
        counts = self._counts + Counter(dict(zip(_COUNTED_IN_C, self.raw.references, strict=False)))
        totals = {"table_refs": counts.total(), "table_bytes": self.raw.peak}
        return totals | dict(sorted(counts.items()))

    def meters(self) -> Meters:
        return {name: [self.raw.references + at] for at, name in enumerate(_COUNTED_IN_C)}
