"""Guest memory as the C library sees it. `user_memory.c` checks each access."""

from __future__ import annotations

import re
from collections.abc import Iterator

from carat_sim.kernel.memory.space import AddressSpace
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE, WORD, Access, Pointer


class UserMemory:
    def __init__(self, space: AddressSpace) -> None:
        self._space = space
        self._machine = space.machine

    def _address(self, pointer: Pointer, size: int, access: Access, purpose: int = 0) -> int:
        """Of an access that the pointer's own object allows, if the back end or a checker cares."""
        if self._machine.cpu.locals:
            place = pointer.identity, pointer.address, min(size, WORD)
            self._machine.call(c.check_for_library, *place, access, purpose or c.TO_COPY)
        return pointer.address

    def probe(self, pointer: Pointer, size: int, access: Access) -> None:
        """Check a range now, so that a later access to it cannot trap."""
        address = self._address(pointer, size, access)
        self._machine.call(c.user_probe, address, min(size, WORD), access)

    def read(self, pointer: Pointer, size: int, purpose: int = 0) -> bytes:
        """With a `purpose`, the checker expects all of it to have been written."""
        address = self._address(pointer, size, Access.READ, purpose)
        return self._machine.collect(c.user_read, address, min(size, WORD))

    def read_output(self, pointer: Pointer, size: int) -> bytes:
        return self.read(pointer, size, c.AS_OUTPUT)

    def write(self, pointer: Pointer, data: bytes) -> None:
        address = self._address(pointer, len(data), Access.WRITE)
        self._machine.call(c.user_write, address, bytes(data), len(data))

    def fill(self, pointer: Pointer, byte: int, size: int) -> None:
        address = self._address(pointer, size, Access.WRITE)
        self._machine.call(c.user_fill, address, byte, size, False)

    def copy(self, target: Pointer, source: Pointer, size: int) -> None:
        if self._machine.cpu.locals:
            ends = target.identity, target.address, source.identity, source.address
            self._machine.call(c.check_library_copy, *ends, size)
        self._machine.call(c.user_copy, target.address, source.address, size, False)

    def string(self, pointer: Pointer, limit: int = WORD) -> bytes:
        """A C string, or its first `limit` bytes."""
        length = self.span(pointer, 0, limit)
        return self.read(pointer, min(length + 1, limit), c.AS_ARGUMENT)[:length]

    def read_int(self, pointer: Pointer, size: int, signed: bool = True) -> int:
        return int.from_bytes(self.read(pointer, size), "little", signed=signed)

    def write_int(self, pointer: Pointer, size: int, value: int) -> None:
        self.write(pointer, (value % (1 << 8 * size)).to_bytes(size, "little"))

    def read_pointer(self, pointer: Pointer) -> Pointer:
        address = self._address(pointer, 8, Access.READ)
        piece = self._machine.call(c.user_probe, address, 8, Access.READ)
        if piece.length < 8:
            return Pointer(self.read_int(pointer, 8, signed=False))
        identity = self._machine.call(c.read_identity, piece.at)
        return Pointer(c.peek_bits(self._machine.cpu, piece.at, 8), identity)

    def write_pointer(self, pointer: Pointer, value: Pointer, tracked: bool = True) -> None:
        address = self._address(pointer, 8, Access.WRITE)
        self._machine.call(c.user_write_pointer, address, value.address, value.identity, tracked)

    # The rest only look, to learn how long an access is. Their callers then make it.

    def span(self, pointer: Pointer, stop: int, limit: int = WORD) -> int:
        """How many bytes come before `stop`, at most `limit`."""
        return int(self._machine.call(c.user_span, pointer.address, stop, limit))

    def _ever_longer(self, pointer: Pointer) -> Iterator[bytes]:
        self._machine.call(c.user_may_look, pointer.address, 1)
        size, memory = 64, self._machine.memory
        while size < 4 * (memory.size + memory.swap_size + PAGE):
            yield self._space.peek(pointer.address, size)
            size *= 4

    def look(self, pointer: Pointer, pattern: re.Pattern[bytes]) -> bytes:
        """What a pattern matches here."""
        for data in self._ever_longer(pointer):
            if not (match := pattern.match(data)) or match.end() + 4 < len(data):
                break
        return match[0] if match else b""
