"""Faults, as values: everything that a report says is gathered here, while it is still true."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice

from carat_sim.ir.debug import Location
from carat_sim.ir.types import PTR
from carat_sim.kernel.moves.moves import Moves
from carat_sim.kernel.naming import Names, locations_of, users_place
from carat_sim.kernel.process.process import Thread
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.machine.interpreter import interpreter
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import EPOCH_BITS, FIRST_ADDRESS, PAGE, TAG_SHIFT, Access, Pointer
from carat_sim.machine.traps import Denied, Trap
from carat_sim.runtime.allocations import Allocation, Trace

STATUSES = {
    "protection": 139,
    "stack": 139,
    "memory": 139,
    "abort": 134,
    "free": 134,
    "trap": 134,
    "deadlock": 134,
    "finding": 134,
    "bus": 135,
    "division": 136,
    "steps": 124,
    "unsupported": 125,
    "interrupt": 130,
    "crash": 137,
}
_INNERMOST, _OUTERMOST = 12, 4  # the frames that a report shows of a deep stack
_MAX_STALE_NOTES = 20


@dataclass(frozen=True)
class Note:
    text: str
    stack: tuple[Location, ...] = ()


@dataclass(frozen=True)
class Fault:
    kind: str
    message: str
    process: int
    thread: int
    instruction: int
    address: int | None
    stack: tuple[Location, ...]  # innermost first
    frames_omitted: int  # from the middle of `stack`
    notes: tuple[Note, ...]
    variables: tuple[str, ...] = ()  # those on its line, each with its value

    @property
    def status(self) -> int:
        return STATUSES[self.kind]

    @property
    def location(self) -> Location | None:
        """The innermost place in the user's own source."""
        return users_place(list(self.stack))


def bytes_in_words(count: int) -> str:
    return "1 byte" if count == 1 else f"{count} bytes"


def _where(address: int, start: int, end: int) -> str:
    if address < start:
        return f"{address:#x} is {bytes_in_words(start - address)} before"
    if address >= end:
        return f"{address:#x} is {bytes_in_words(address - end)} past the end of"
    return f"{address:#x} is {bytes_in_words(address - start)} into"


def _stack(thread: Thread) -> tuple[tuple[Location, ...], int]:
    """Its innermost and outermost frames, and how many lie between."""
    context = thread.context
    frames = enumerate(islice(context.frames(), 100))
    own = (at for at, frame in frames if frame.routine.sites[frame.pc].place)
    innermost = next(own, 0) + _INNERMOST
    omitted = max(0, context.depth - innermost - _OUTERMOST)
    shown = (*islice(context.frames(), innermost), *context.frames(innermost + omitted))
    seen = (each for each in shown if not each.routine.in_library)
    places = (each for f in seen for each in locations_of(context.code, f.routine, f.pc))
    return tuple(places), omitted


def _declared_at(place: Location) -> list[Note]:
    line = Location("", place.file, place.line)
    return [Note("it was declared here", (line,))] if place.line else []


class Investigator:
    def __init__(self, moves: Moves, scheduler: Scheduler, names: Names) -> None:
        self._stale = moves.stale
        self._table = moves.allocator.table
        self._space = moves.allocator.space
        self._machine = self._space.machine
        self._checks_objects = self._space.bus.backend.checks_objects
        self._scheduler = scheduler
        self._names = names

    def fault(
        self, thread: Thread, kind: str, message: str, pointer: Pointer | None = None
    ) -> Fault:
        notes = [] if pointer is None else self._about_pointer(thread, pointer, kind)
        if kind == "deadlock":
            notes = list(map(self._waiting, self._scheduler.threads.values()))
        elif kind not in ("steps", "interrupt", "unsupported", "crash"):
            notes += self._stale_pointers(0 if pointer is None else pointer.identity)
        address = None if pointer is None else pointer.address
        place = thread.process.number, thread.number, self._machine.instructions(), address
        return Fault(kind, message, *place, *_stack(thread), tuple(notes))

    def _waiting(self, thread: Thread) -> Note:
        text = f"thread {thread.number} waits for {self._names.awaited_by(thread.context)}"
        if holder := thread.context.raw.waiter.holder:
            text += f", which thread {holder} holds"
        return Note(text, _stack(thread)[0])

    def denial(self, thread: Thread, denied: Denied) -> Fault:
        verb = "write" if denied.access == Access.WRITE else "read"
        into = denied.allowed
        refused = f"was refused {bytes_in_words(into)} in" if into else "was refused"
        access = f"{verb} of {bytes_in_words(denied.size)} at {denied.address:#x}"
        message = f"{access} {refused}: {denied.reason}"
        return self.fault(thread, "protection", message, self.culprit(thread, denied) + into)

    def culprit(self, thread: Thread, denied: Denied) -> Pointer:
        """The address with its identity, taken from the operand of the instruction that used it."""
        address = denied.address
        if denied.identity:
            return Pointer(address, denied.identity)
        context, plain = thread.context, address & ~EPOCH_BITS
        operands = context.top.instruction.operands if context.has_frames else []
        run = interpreter.running(self._machine, context)
        try:
            values = [run.pointer(each) for each in operands if each.type is PTR]
        except Trap:
            return Pointer(address)
        pointers = (each.without_epoch() for each in values)
        near = [each for each in pointers if 0 <= plain - each.address < PAGE]
        best = max(near, key=lambda each: each.address, default=Pointer(0))
        return Pointer(plain, best.identity) if best.identity else Pointer(address)

    def _history(self, text: str, trace: Trace) -> Note:
        return Note(text, tuple(self._names.locations(trace)))

    def _about_pointer(self, thread: Thread, pointer: Pointer, kind: str) -> list[Note]:
        """What it points to, and where that was allocated, freed and last moved."""
        address = pointer.address
        if (meant := self._space.meaning(thread.process.number, pointer)) != pointer:
            text = f"{address:#x} is in a second mapping of the bytes at {meant.address:#x}"
            return [Note(text), *self._about_pointer(thread, meant, kind)]
        is_exact = pointer.identity and (self._checks_objects or kind == "finding")  # pinned or not
        if is_exact and pointer.identity >> TAG_SHIFT:
            return self._about_local(pointer)
        origin = self._table.get(pointer.identity) if is_exact else self._table.owner(pointer)
        if not origin:
            if pointer.identity:
                return [Note("the pointer is to a block that was freed long ago")]
            if address < FIRST_ADDRESS:
                offset = ", plus an offset" if address else ""
                return [Note(f"{address:#x} is a null pointer{offset}")]
            if thread.process.image.covers(address):
                return [Note(f"{address:#x} is in the program's code, which is not data")]
            return [Note(f"{address:#x} is in no allocation"), *self._unheeded_pins()]

        notes = [Note(self._position(origin, address))]
        if not origin.has_holders and origin.process != thread.process.number:
            notes.append(Note(f"it belongs to process {origin.process}"))
        if origin.made.positions:
            notes.append(self._history("it was allocated here", origin.made))
        elif declared := self._names.declared_at(origin):
            notes += _declared_at(declared)
        if origin.freed.positions:
            notes.append(self._history("it was freed here", origin.freed))
        if moved := origin.moved:
            when = f"move {moved.number} at instruction {moved.instruction}"
            text = f"it was last moved from {moved.source:#x}, by {when}"
            notes.append(self._history(text, moved.trace))
        return notes

    def _position(self, origin: Allocation, address: int) -> str:
        extent = f"{bytes_in_words(origin.size)} at {origin.address:#x}"
        name = f"{self._names.allocation(origin)} ({extent})"
        if origin.kind == "stack" and (local := self._names.local_variable(origin, address)):
            variable = f"the local variable '{local[0]}'"
            return f"{address:#x} is {bytes_in_words(local[1])} into {variable}, in {name}"
        freed = ", which has been freed" if origin.is_freed else ""
        return f"{_where(address, origin.address, origin.end)} {name}{freed}"

    def _about_local(self, pointer: Pointer) -> list[Note]:
        stack = self._table.get(pointer.identity)
        local = self._machine.call(c.local_find, pointer.identity)
        if not stack or not local:
            return [Note("the pointer is to a local variable whose function returned long ago")]
        name, declared = self._names.made_by(stack, local.routine, local.pc)
        start = stack.end - local.from_end
        text = f"{_where(pointer.address, start, start + local.size)} {name}"
        text += f" ({bytes_in_words(local.size)} at {start:#x})"
        if not local.is_live or stack.is_freed:
            text += ", whose function has returned or whose scope has ended"
        return [Note(text), *_declared_at(declared)]

    def is_stale(self, pointer: Pointer) -> bool:
        return any(each.identity == pointer.target for each in self._stale.values())

    def _stale_pointers(self, suspect: int) -> list[Note]:
        stale = sorted(self._stale.values(), key=lambda each: each.identity != suspect)
        notes = []
        for each in stale[:_MAX_STALE_NOTES]:
            target = self._table.get(each.identity)
            name = self._names.allocation(target) if target else "a freed block"
            held = f"it still held {each.value:#x} after move {each.move} took {name} away"
            notes.append(Note(f"carat.tracking=paper left '{each.slot}' stale: {held}"))
        if more := len(stale) - len(notes):
            notes.append(Note(f"and {more} more stale pointers; --trace lists all"))
        return notes

    def _unheeded_pins(self) -> list[Note]:
        """Under the paper's tracking: where an address became a number that went out of date."""
        for allocation in self._table.unheeded_pins():
            if allocation.moved and (pin := allocation.observed):
                name = self._names.allocation(allocation)
                text = f"carat.tracking=paper moved {name} although {pin.reason} here"
                return [self._history(text, pin.trace)]
        return []
