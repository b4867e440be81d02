"""Handing out the shared library's own memory. `hardware/library_memory.h` says what that is for.

| errno | the library's variables | streams, buffers and stacks, as they are asked for |
"""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy

from carat_sim.ir.types import align_up
from carat_sim.kernel.memory.space import AddressSpace
from carat_sim.machine.chunks import CHUNK
from carat_sim.machine.frames import Context
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import GRAIN, LIBRARY_STACK, LIBRARY_START, Pointer
from carat_sim.machine.traps import Fatal

_MANY_STACKS = 64  # beyond these, a context takes one that another is not using


class LibraryMemory:
    """It takes no room until it is first used."""

    def __init__(self, space: AddressSpace, variables: bytes) -> None:
        self._space, self._machine = space, space.machine
        self._variables = variables
        self.raw = self._machine.state.take("LibraryMemory")
        self._used = align_up(len(variables), GRAIN)
        self._sizes: dict[int, int] = {}  # of the blocks in use, by address
        self._spare: dict[int, list[int]] = {}  # the addresses of free blocks, by size
        self._have_stacks: dict[Context, None] = {}  # the one that got it longest ago is first

    @property
    def is_in_use(self) -> bool:
        return bool(self.raw.size)

    def _at(self, address: int) -> int:
        self._make_room()
        return int(self.raw.at) + address - LIBRARY_START

    def _make_room(self) -> None:
        """Its addresses stay the same wherever it is, so it grows by moving to a larger place."""
        if self._used <= self.raw.size:
            return
        size = max(CHUNK, 1 << self._used.bit_length())
        if (at := self._space.library_area.find(size, CHUNK)) is None:
            raise Fatal("memory", "out of memory: the C library's streams have used up their 1 GB")
        self._space.library_area.claim(at, at + size)
        memory = self._machine.cpu.memory
        memory.library_end = max(memory.library_end, at + size)
        if self.is_in_use:
            self._space.escapes.copy(at, self.raw.at, self.raw.size)
            self.release()
        else:
            self._machine.memory.write(at, self._variables)
        self.raw.at, self.raw.size = at, size

    def _wipe(self, at: int, size: int) -> None:
        self._space.escapes.clobber(at, size)
        c.memory_fill(c.ffi.addressof(self._machine.cpu.memory), at, size, 0)

    def release(self) -> None:
        if self.is_in_use:
            self._wipe(self.raw.at, self.raw.size)
            self._space.library_area.release(self.raw.at, self.raw.at + self.raw.size)
            self.raw.size = 0

    def read(self, address: int, size: int) -> bytes:
        at = self._at(address)
        return bytes(self._machine.memory.data[at : at + size])

    def write(self, address: int, data: bytes) -> None:
        self._machine.memory.write(self._at(address), data)

    def take(self, size: int) -> int:
        """A block of zeros."""
        size = align_up(max(size, 1), GRAIN)
        if self._spare.get(size):
            address = self._spare[size].pop()
        else:
            address = LIBRARY_START + self._used
            self._used += size
            self._make_room()
        self._sizes[address] = size
        return address

    def copy_of(self, text: bytes) -> int:
        self.write(address := self.take(len(text) + 1), text)
        return address

    def give(self, address: int) -> None:
        if size := self._sizes.pop(address, 0):
            self._wipe(self._at(address), size)
            self._spare.setdefault(size, []).append(address)

    def lend_stack(self, context: Context) -> None:
        if len(self._have_stacks) >= _MANY_STACKS:
            oldest = next(iter(self._have_stacks))
            del self._have_stacks[oldest]
            if c.context_library_sp(oldest.raw):
                self._have_stacks[oldest] = None
            else:
                self.give(oldest.raw.library_stack - LIBRARY_STACK)
                oldest.raw.library_stack, oldest.raw.may_call_library = 0, False
        context.raw.library_stack = self.take(LIBRARY_STACK) + LIBRARY_STACK
        self._have_stacks[context] = None

    def inherit(
        self,
        parent: LibraryMemory,
        contexts: dict[int, Context],
        twin_of: Callable[[Pointer], Pointer],
    ) -> None:
        """Become a forked child's copy. `twin_of` gives the child's form of a pointer."""
        if not parent.is_in_use:
            return
        self._used, self._sizes = parent._used, dict(parent._sizes)
        self._spare = deepcopy(parent._spare)
        at, escapes = self._at(LIBRARY_START), self._space.escapes
        escapes.copy(at, parent.raw.at, self._used)
        for slot in escapes.overlapping(at, self._used):
            if pointer := escapes.at(slot):
                escapes.store(slot, twin_of(pointer))
        for old in parent._have_stacks:
            if new := contexts.get(old.key):
                new.raw.library_stack = old.raw.library_stack
                self._have_stacks[new] = None
