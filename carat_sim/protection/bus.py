"""The machine's side of the seam: it puts questions to the back end and remembers the answers."""

from __future__ import annotations

from collections.abc import Hashable

from carat_sim.machine.memory import CHUNK, Memory
from carat_sim.machine.pointers import SWAPPED, WORD, Access
from carat_sim.machine.ports import Port
from carat_sim.machine.spans import Span
from carat_sim.machine.traps import Denied
from carat_sim.protection.backend import Backend

Pieces = list[tuple[int, int]]  # (offset in memory, size)


class Bus:
    def __init__(self, memory: Memory, backend: Backend) -> None:
        self.backend = backend
        self.epoch = 1  # an early guard's verdict holds only in the epoch that it was given in
        self.extra_guards = 0  # those that fuel does not count: fall-backs, edges, the C library
        self.in_swap: list[tuple[int, int]] = []  # what the kernel reaches for a library call
        self._memory = memory
        self._domain = 0
        self._ports: dict[Hashable, Port] = {}
        self._open: list[Port] = []

    def port(self, key: Hashable, size: int, access: Access) -> Port:
        return self._ports.setdefault(key, Port(size, access))

    def invalidate(self) -> None:
        """Something that was allowed may no longer be."""
        self.epoch += 1
        self._close_ports()

    def switch(self, domain: int) -> None:
        if domain != self._domain:
            self._domain = domain
            self.backend.switch(domain)
            self._close_ports()

    def _close_ports(self) -> None:
        for port in self._open:
            port.close()
        self._open.clear()

    def _consult(self, port: Port, address: int, size: int) -> tuple[int, int]:
        """The first piece of an access."""
        start, end, shift = self.backend.check(address, size, port.access)
        if end + shift > self._memory.used:
            # Snapshots cover only the memory that has been used, so each step past it must ask.
            end = min(end, max(address + size + CHUNK, self._memory.used - shift))
            self._memory.will_use(end + shift)
        if not shift:
            if not port.is_open:
                self._open.append(port)
            port.open(start, end)
        return address + shift, min(size, end - address)

    def ask(self, port: Port, address: int) -> None:
        """Check an access that its port did not let through."""
        self.pieces(port, address, port.size)

    def pieces(self, port: Port, address: int, size: int) -> Pieces:
        if port.low <= address and address + size - port.size <= port.high:
            return [(address, size)]
        if any(start <= address and address + size <= end for start, end in self.in_swap):
            return [(address - SWAPPED, size)]
        pieces: Pieces = []
        at, end = address, address + size
        while at < end:
            try:
                physical, length = self._consult(port, at, end - at)
            except Denied as denied:
                raise Denied(address, size, port.access, denied.reason, first_bad=at) from None
            if pieces and sum(pieces[-1]) == physical:
                pieces[-1] = pieces[-1][0], pieces[-1][1] + length
            else:
                pieces.append((physical, length))
            at += length
        return pieces

    def vouch(self, port: Port, address: int, size: int | None = None) -> int:
        """An early guard: the epoch if the range is allowed, and otherwise 0. It never faults."""
        try:
            self.pieces(port, address, port.size if size is None else size)
        except Denied:
            return 0
        return self.epoch if address < SWAPPED else 0

    def vouch_span(self, port: Port, span: Span, low: int, high: int) -> int:
        if span is None or span[0] + low < 0 or span[1] + high > WORD:
            return 0
        return self.vouch(port, span[0] + low, span[1] + high - span[0] - low)
