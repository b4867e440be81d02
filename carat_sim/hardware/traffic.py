"""What `traffic.c` sees of the program's accesses: which frames it uses, and a trace of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE


def _traffic_of(machine: Machine) -> Any:
    bus = machine.cpu.bus
    bus.traffic = bus.traffic or machine.state.take("Traffic")
    return bus.traffic


class ReferenceBits:
    def __init__(self, machine: Machine) -> None:
        self._raw = _traffic_of(machine)
        self._raw.last_used = machine.state.take("u64", machine.memory.size // PAGE)

    def take(self) -> list[int]:
        """The frames that were used since the last call, in the order of their last use."""
        raw = self._raw
        frames = sorted((raw.used[at] for at in range(raw.used_count)), key=self._time)
        for frame in frames:
            raw.last_used[frame] = 0
        raw.used_count = 0
        return [frame * PAGE for frame in frames]

    def _time(self, frame: int) -> int:
        return int(self._raw.last_used[frame])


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
