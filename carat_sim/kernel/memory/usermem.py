"""Guest memory as the C library sees it: each access is checked, and escapes stay right."""

from __future__ import annotations

import re

from carat_sim.kernel.system import System, storage
from carat_sim.machine.pointers import WORD, Access
from carat_sim.machine.ports import Port
from carat_sim.machine.traps import Denied


class UserMemory:
    def __init__(self, system: System) -> None:
        self._system = system
        self._memory = system.memory
        self._escapes = system.escapes
        self._bus = system.bus
        self._ports = {
            access: system.bus.port(("library", access), 1, access, -access) for access in Access
        }

    def guard(self, address: int, size: int, port: Port) -> None:
        if size:
            self._bus.pieces(port, address, size)

    def _reach(self, pointer: int, size: int, access: Access, guarded: bool = False) -> int:
        """Check a range, unless a guard just has, and return its offset in memory."""
        address = pointer & WORD
        self._system.library_words += (size + 7) >> 3
        if size and not guarded:
            self._bus.extra_guards += self._bus.backend.uses_guards
            port = self._ports[access]
            if not port.low <= address <= port.high + 1 - size:
                self._bus.pieces(port, address, size)
        self._touch(storage(address), size)
        return storage(address) if size else 0

    def _touch(self, offset: int, size: int) -> None:
        if self._system.cache and size:
            self._system.cache.touch(offset, size)

    def probe(self, pointer: int, size: int, access: Access) -> None:
        """Check a range now, so that a later access to it cannot trap."""
        self._reach(pointer, size, access)

    def read(self, pointer: int, size: int) -> bytes:
        at = self._reach(pointer, size, Access.READ)
        self._escapes.expose(at, size)
        return self._memory.data[at : at + size]

    def write(self, pointer: int, data: bytes) -> None:
        at = self._reach(pointer, len(data), Access.WRITE)
        self._escapes.clobber(at, len(data))
        self._memory.data[at : at + len(data)] = data

    def fill(self, pointer: int, byte: int, size: int, guarded: bool = False) -> None:
        at = self._reach(pointer, size, Access.WRITE, guarded)
        self._escapes.clobber(at, size)
        self._memory.fill(at, size, byte)

    def copy(self, target: int, source: int, size: int, guarded: bool = False) -> None:
        origin = self._reach(source, size, Access.READ, guarded)
        self._escapes.copy(self._reach(target, size, Access.WRITE, guarded), origin, size)

    def take_over(self, target: int, source: int, size: int) -> None:
        """realloc's copy. It is unchecked, so the old block may even be swapped out."""
        self._system.library_words += 2 * -(-size // 8)
        self._touch(storage(source & WORD), size)
        self._touch(target & WORD, size)
        self._escapes.copy(target & WORD, storage(source & WORD), size)

    def _ahead(self, pointer: int, limit: int) -> tuple[int, int]:
        """The memory that a search from a pointer can run through."""
        address = pointer & WORD
        in_swap = any(low <= address < high for low, high in self._bus.in_swap)
        if limit and address >= self._memory.size and not in_swap:
            raise Denied(address, 1, Access.READ, "it is past the end of physical memory")
        start = storage(address) if limit else 0
        return start, min(start + limit, len(self._memory.data) if in_swap else self._memory.size)

    # The next three only look, to learn how long an access is. Their callers then make it.

    def span(self, pointer: int, stop: bytes, limit: int = WORD, unit: int = 1) -> int:
        """How many bytes come before `stop`, at most `limit`."""
        (start, end), data = self._ahead(pointer, limit), self._memory.data
        at = data.find(stop, start, end)
        while at >= 0 and (at - start) % unit:
            at = data.find(stop, at + 1, end)
        return (at if at >= 0 else end) - start

    def look(self, pointer: int, pattern: re.Pattern[bytes]) -> bytes:
        """What a pattern matches here."""
        match = pattern.match(self._memory.data, *self._ahead(pointer, WORD))
        return match[0] if match else b""

    def peek_string(self, pointer: int, limit: int) -> bytes:
        start, end = self._ahead(pointer, limit)
        return self._memory.data[start:end].partition(b"\0")[0]

    def string(self, pointer: int, limit: int = WORD) -> bytes:
        """A C string, or its first `limit` bytes."""
        length = self.span(pointer, b"\0", limit)
        return self.read(pointer, min(length + 1, limit))[:length]

    def read_int(self, pointer: int, size: int, signed: bool = True) -> int:
        return int.from_bytes(self.read(pointer, size), "little", signed=signed)

    def write_int(self, pointer: int, size: int, value: int) -> None:
        self.write(pointer, (value % (1 << 8 * size)).to_bytes(size, "little"))

    def read_pointer(self, pointer: int) -> int:
        return self._escapes.load_pointer(self._reach(pointer, 8, Access.READ))

    def write_pointer(self, pointer: int, value: int, tracked: bool = True) -> None:
        at = self._reach(pointer, 8, Access.WRITE)
        self._escapes.store_word(at, value & WORD if value < 0 else value, tracked)
