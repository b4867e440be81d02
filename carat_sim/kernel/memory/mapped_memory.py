"""Guest memory behind a back end that translates: a range of addresses may lie in many pieces."""

from __future__ import annotations

import re
from collections.abc import Iterator

from carat_sim.kernel.memory.usermem import UserMemory
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import PAGE, SWAPPED, WORD, Access, make_pointer
from carat_sim.machine.ports import Port
from carat_sim.machine.traps import Denied

_BOUNCE = 0  # the unused memory below FIRST_ADDRESS, where a split access is put together


class MappedMemory(UserMemory):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._split: list[tuple[int, int]] = []

    def gather(self, port: Port, address: int, size: int, first: tuple[int, int]) -> int:
        """Where generated code should make an access that lies in several places."""
        pieces = [first, *self._bus.pieces(port, address + first[1], size - first[1])]
        self._memory.will_use(_BOUNCE + size)
        self._split, at = pieces if port.access == Access.WRITE else [], _BOUNCE
        self._escapes.clobber(_BOUNCE, size)
        for offset, length in pieces:
            self._escapes.copy(at, offset, length)
            at += length
        return _BOUNCE

    def scatter(self) -> None:
        """Finish a split store."""
        at = _BOUNCE
        for offset, size in self._split:
            self._escapes.copy(offset, at, size)
            at += size
        self._escapes.clobber(_BOUNCE, at - _BOUNCE)
        self._split = []

    def _pieces(self, pointer: int, size: int, access: Access) -> Iterator[tuple[int, int, int]]:
        """How far in, where and how long each piece is. Use each at once: the next may evict it."""
        address, port, done = pointer & WORD, self._ports[access], 0
        self._system.library_words += (size + 7) >> 3
        # Without a pager an access can trap, so all of it is checked before any of it is made.
        checked = (
            None if self._system.pager or not size else self._bus.pieces(port, address, size)[::-1]
        )
        while done < size:
            try:
                offset, length = (
                    checked.pop()
                    if checked
                    else self._bus.consult(port, address + done, size - done)
                )
            except Denied as denied:
                raise Denied(address, size, access, denied.reason, address + done) from None
            self._touch(offset, length)
            yield done, offset, length
            done += length

    def probe(self, pointer: int, size: int, access: Access) -> None:
        for _ in self._pieces(pointer, size, access):
            pass

    def read(self, pointer: int, size: int) -> bytes:
        parts = []
        for _, offset, length in self._pieces(pointer, size, Access.READ):
            self._escapes.expose(offset, length)
            parts.append(self._memory.data[offset : offset + length])
        return b"".join(parts)

    def write(self, pointer: int, data: bytes) -> None:
        for done, offset, length in self._pieces(pointer, len(data), Access.WRITE):
            self._escapes.clobber(offset, length)
            self._memory.data[offset : offset + length] = data[done : done + length]

    def fill(self, pointer: int, byte: int, size: int, guarded: bool = False) -> None:
        for _, offset, length in self._pieces(pointer, size, Access.WRITE):
            self._escapes.clobber(offset, length)
            self._memory.fill(offset, length, byte)

    def copy(self, target: int, source: int, size: int, guarded: bool = False) -> None:
        data, held = bytearray(), dict[int, int]()
        for done, offset, length in self._pieces(source, size, Access.READ):
            held |= {done + at: pointer for at, pointer, _ in self._escapes.held_in(offset, length)}
            data += self._memory.data[offset : offset + length]
        waiting = sorted(held, reverse=True)
        for done, offset, length in self._pieces(target, size, Access.WRITE):
            self._escapes.clobber(offset, length)
            self._memory.data[offset : offset + length] = data[done : done + length]
            while waiting and (at := waiting[-1]) < done + length:
                if waiting.pop() + 8 <= done + length:
                    self._escapes.carry(offset, [(at - done, held[at], True)])
                else:
                    self._system.provenance.observe(held[at], "a pointer to it was split in two")

    def take_over(self, target: int, source: int, size: int) -> None:
        if self._system.pager:
            self.copy(target, source, size)
        else:
            super().take_over(target, source, size)

    def read_pointer(self, pointer: int) -> int:
        ((_, offset, _), *rest) = self._pieces(pointer, 8, Access.READ)
        return (
            make_pointer(0, self.read_int(pointer, 8))
            if rest
            else self._escapes.load_pointer(offset)
        )

    def write_pointer(self, pointer: int, value: int, tracked: bool = True) -> None:
        ((_, offset, _), *rest) = self._pieces(pointer, 8, Access.WRITE)
        if rest:
            self.write_int(
                pointer,
                8,
                self._system.provenance.observe(value, "a pointer to it was split in two"),
            )
        else:
            self._escapes.store_word(offset, value & WORD if value < 0 else value, tracked)

    def _growing(self, pointer: int, limit: int) -> Iterator[bytes]:
        """Ever longer looks at what lies ahead of a pointer."""
        address, size = pointer & WORD, 64
        if address >= SWAPPED and limit:
            self._ahead(pointer, limit)
        limit = min(limit, self._memory.size + self._memory.swap_size + PAGE)
        while size < limit:
            yield self._system.peek(address, size)
            size *= 4
        yield self._system.peek(address, limit)

    def span(self, pointer: int, stop: bytes, limit: int = WORD, unit: int = 1) -> int:
        for data in self._growing(pointer, limit):
            at = data.find(stop)
            while at >= 0 and at % unit:
                at = data.find(stop, at + 1)
            if at >= 0:
                return at
        return len(data)

    def look(self, pointer: int, pattern: re.Pattern[bytes]) -> bytes:
        for data in self._growing(pointer, WORD):
            if not (match := pattern.match(data)) or match.end() < len(data):
                break
        return match[0] if match else b""

    def peek_string(self, pointer: int, limit: int) -> bytes:
        return self._system.peek(pointer & WORD, self.span(pointer, b"\0", limit))


def user_memory(system: System) -> UserMemory:
    return MappedMemory(system) if system.bus.backend.in_hardware else UserMemory(system)
