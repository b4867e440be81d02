"""Watched objects. Each is named by its allocation, so that it is followed through moves."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import NamedTuple

from carat_sim.errors import UsageError
from carat_sim.ir.c_types import VOID, Types, array_of, integer
from carat_sim.ir.debug import Location
from carat_sim.kernel.kernel import Kernel
from carat_sim.machine.pointers import Pointer
from carat_sim.runtime.allocations import Allocation
from carat_sim.variables.objects import Object, ObjectMemory
from carat_sim.variables.saved_types import SavedType, table_of, type_in
from carat_sim.variables.scope import Scope, frames_of
from carat_sim.variables.values import Value

Watchpoint = tuple[int, int, int]  # an allocation, an offset from its end (stacks grow), a size
MOST_WATCHED = 1 << 16  # bytes in one object


class Contents(NamedTuple):
    """Its pointers are taken out and kept as handles, so that a patch is not a change."""

    data: bytes
    pointers: dict[int, Pointer]  # by offset


class Write(NamedTuple):
    watchpoint: Watchpoint
    old: Contents
    location: Location | None


@dataclass(frozen=True)
class Change:
    old: Value
    new: Value
    location: Location | None  # of the write


def contents_of(kernel: Kernel, watchpoint: Watchpoint) -> Contents | None:
    identity, offset, size = watchpoint
    if not (block := kernel.table.live(identity)):
        return None
    process = kernel.allocator.holders(block)[0]
    address = block.end + offset
    data = bytearray(kernel.space.peek(address, size, process))
    pointers = {}
    for done, at, length in kernel.space.pieces(address, size, process):
        for slot in kernel.escapes.overlapping(at, length, size):
            start = done + slot - at
            pointer = kernel.escapes.at(slot)
            first = max(start, 0)
            last = min(start + 8, size)
            if pointer:
                data[first:last], pointers[start] = (
                    bytes(last - first),
                    kernel.table.handle(pointer),
                )
    return Contents(bytes(data), pointers)


def writer(kernel: Kernel) -> Location | None:
    """The line of the instruction that has just run, or else of the user's call that it is in."""
    top, *callers = kernel.scheduler.thread.context.own_frames()
    sites = top.routine.sites[top.pc - 1], *(each.routine.sites[each.pc] for each in callers)
    return next((each.place for each in sites if each.place), None)


class InRegister(NamedTuple):
    """A variable with no address. It is looked at before each line of its frame."""

    name: str
    function: str
    thread: int
    depth: int


def register_named(kernel: Kernel, frame: int, name: str) -> InRegister:
    at = next(islice(frames_of(kernel), frame, None))
    return InRegister(name, at.location.function, kernel.scheduler.thread.number, at.frame.depth)


class Sighting(NamedTuple):
    value: Value
    contents: object  # None while it is optimised out
    location: Location
    assigned_at: Location | None


def sighting(kernel: Kernel, watched: InRegister) -> Sighting | None:
    thread = kernel.scheduler.current
    frames = frames_of(kernel) if thread and thread.number == watched.thread else ()
    for number, at in enumerate(takewhile(lambda each: each.frame.depth >= watched.depth, frames)):
        if (at.frame.depth, at.location.function) != (watched.depth, watched.function):
            continue
        scope = Scope(kernel, number)
        found = scope.locals().get(watched.name, Object(VOID))
        contents: object = found.data and found.data[: found.size]
        if found.is_unwritten:
            contents = "unwritten"
        elif found.identity:
            contents = kernel.table.handle(scope.memory.pointer(found))
        value = Value(scope.memory, watched.name, found)
        return Sighting(value, contents, at.location, scope.assigned_at(watched.name))
    return None


class NamedWatch(NamedTuple):
    """The expression that a watchpoint came from, and its type, for a recording."""

    watchpoint: Watchpoint
    expression: str
    types: list[SavedType]
    row: int
    bits: tuple[int, int] | None


def _declared(kernel: Kernel, block: Allocation, address: int, size: int) -> tuple[str, Object]:
    """The name and the type of watched bytes that no expression named."""
    name, node = kernel.names.part(block, address, is_brief=True)
    type_ = Types(kernel.names.codes[block.process].program.module.debug, lambda _: None).of(node)
    if type_.size != size or " + " in name:  # they are no whole field
        type_ = integer(size) if size in (1, 2, 4, 8) else array_of(integer(1), size)
    return name, Object(type_)


class Watches:
    def __init__(self) -> None:
        self.registers: set[InRegister] = set()
        self._named: dict[Watchpoint, tuple[str, Object]] = {}

    def add(self, kernel: Kernel, expression: str, found: Object) -> Watchpoint:
        if found.address is None:
            raise UsageError(f"'{expression}' is not in memory; -O0 puts every variable there")
        block = kernel.table.containing(found.address)
        if not block or found.address + found.size > block.end:
            raise UsageError(f"'{expression}' is not within a live object")
        if not 0 < found.size <= MOST_WATCHED:
            raise UsageError(f"a watch covers from 1 to {MOST_WATCHED:,} bytes, not {found.size:,}")
        watchpoint = block.identity, found.address - block.end, found.size
        self._named[watchpoint] = expression, found
        return watchpoint

    def copy(self) -> Watches:
        twin = Watches()
        twin.registers, twin._named = set(self.registers), dict(self._named)
        return twin

    def name_of(self, kernel: Kernel, watchpoint: Watchpoint) -> str:
        identity, offset, size = watchpoint
        if watchpoint in self._named:
            return self._named[watchpoint][0]
        if block := kernel.table.live(identity):
            return _declared(kernel, block, block.end + offset, size)[0]
        return f"{size} bytes of block #{identity}"

    def saved(self, watchpoints: set[Watchpoint]) -> list[NamedWatch]:
        return [
            NamedWatch(watchpoint, expression, *table_of(found.type), found.bits)
            for watchpoint, (expression, found) in self._named.items()
            if watchpoint in watchpoints
        ]

    def restore(self, saved: list[NamedWatch]) -> None:
        for each in saved:
            found = Object(type_in(each.types, each.row), bits=each.bits)
            if found.size != each.watchpoint[2] or min(each.bits or (0,)) < 0:
                raise ValueError
            self._named[each.watchpoint] = each.expression, found

    def change(self, kernel: Kernel, write: Write) -> Change:
        identity, offset, size = write.watchpoint
        block = kernel.table[identity]
        address = block.end + offset
        name, found = self._named.get(write.watchpoint) or _declared(kernel, block, address, size)

        data = bytearray(write.old.data)
        pointers = {at: kernel.table.from_handle(each) for at, each in write.old.pointers.items()}
        for at, pointer in pointers.items():
            if at >= 0:
                data[at : at + 8] = pointer.address.to_bytes(8, "little")
        origin = pointers[0].identity if 0 in pointers else 0
        old = replace(found, address=None, data=bytes(data), identity=origin)
        memory = ObjectMemory(kernel, kernel.allocator.holders(block)[0])
        new = replace(found, address=address)
        return Change(Value(memory, name, old), Value(memory, name, new), write.location)
