"""Faults, as values: everything that a report says is gathered here, while it is still true."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.ir.debug import Location
from carat_sim.ir.types import PTR
from carat_sim.kernel import naming
from carat_sim.kernel.bindings import cpu_for
from carat_sim.kernel.process.process import Thread
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import EPOCH_BITS, FIRST_ADDRESS, PAGE, WORD, Access, identity_of
from carat_sim.machine.traps import Denied, Trap
from carat_sim.runtime.allocations import Allocation

STATUSES = {
    "protection": 139,
    "stack": 139,
    "memory": 139,
    "abort": 134,
    "free": 134,
    "trap": 134,
    "deadlock": 134,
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

    @property
    def status(self) -> int:
        return STATUSES[self.kind]

    @property
    def location(self) -> Location | None:
        """The innermost place in the user's own source."""
        return naming.users_place(list(self.stack))


def _bytes(count: int) -> str:
    return f"{count} byte{'s' * (count != 1)}"


def _stack(system: System, thread: Thread) -> tuple[tuple[Location, ...], int]:
    frames = thread.frames[::-1]
    code = thread.process.image.code
    own = (at for at, f in enumerate(frames[:100]) if code.plan(f.function).sites[f.pc].place)
    innermost = next(own, 0) + _INNERMOST
    omitted = max(0, len(frames) - innermost - _OUTERMOST)
    del frames[innermost : innermost + omitted]
    trace = tuple((frame.function, frame.pc) for frame in frames)
    return tuple(system.locations(thread.process.number, trace)), omitted


def fault(
    system: System, thread: Thread, kind: str, message: str, pointer: int | None = None
) -> Fault:
    notes = [] if pointer is None else _about_pointer(system, thread, pointer)
    if kind == "deadlock":
        notes = [_waiting(system, each) for each in system.threads.values()]
    elif kind not in ("steps", "interrupt", "unsupported", "crash"):
        notes += _stale_pointers(system, identity_of(pointer or 0))
    address = None if pointer is None else pointer & WORD
    place = thread.process.number, thread.number, system.instructions(), address
    return Fault(kind, message, *place, *_stack(system, thread), tuple(notes))


def denial(system: System, thread: Thread, denied: Denied) -> Fault:
    verb = "write" if denied.access == Access.WRITE else "read"
    size = _bytes(denied.size)
    message = f"{verb} of {size} at {denied.address:#x} was refused: {denied.reason}"
    into = (denied.first_bad or denied.address) - denied.address
    if into:
        message = message.replace(": ", f" {_bytes(into)} in: ", 1)
    return fault(
        system, thread, "protection", message, culprit(system, thread, denied.address) + into
    )


def culprit(system: System, thread: Thread, address: int) -> int:
    """The address with its identity, taken from the operand of the instruction that used it."""
    pointers, plain = [], address & ~EPOCH_BITS
    if thread.frames:
        frame, cpu = thread.frames[-1], cpu_for(system, thread)
        instruction = cpu.code.plan(frame.function).steps[frame.pc].instruction
        try:
            pointers = [
                cpu.evaluate(each, frame) & ~EPOCH_BITS
                for each in instruction.operands
                if each.type is PTR
            ]
        except Trap:
            return address
    near = [each for each in pointers if 0 <= plain - (each & WORD) < PAGE]
    best = max(near, key=lambda each: each & WORD, default=0)
    return best - (best & WORD) + plain if identity_of(best) else address


def _about_pointer(system: System, thread: Thread, pointer: int) -> list[Note]:
    address = pointer & WORD
    if not (origin := system.table.owner(pointer)):
        if identity_of(pointer):
            return [Note("the pointer is to a block that was freed long ago")]
        if address < FIRST_ADDRESS:
            return [Note(f"{address:#x} is a null pointer{', plus an offset' * bool(address)}")]
        if thread.process.image.covers(address):
            return [Note(f"{address:#x} is in the program's code, which is not data")]
        return [Note(f"{address:#x} is in no allocation"), *_ignored_pins(system)]
    notes = [Note(_position(system, origin, address))]

    def history(
        text: str, trace: tuple[tuple[str, int], ...], process: int = origin.process
    ) -> None:
        notes.append(Note(text, tuple(system.locations(process, trace))))

    if origin.process != thread.process.number:
        notes.append(Note(f"it belongs to process {origin.process}"))
    if origin.made:
        history("it was allocated here", origin.made)
    elif (declared := naming.declared_at(system, origin)) and declared.line:
        notes.append(Note("it was declared here", (Location("", declared.file, declared.line),)))
    if origin.freed:
        history("it was freed here", origin.freed)
    if moved := origin.moved:
        when = f"move {moved.number} at instruction {moved.instruction}"
        history(f"it was last moved from {moved.source:#x}, by {when}", moved.trace)
    return notes


def _position(system: System, origin: Allocation, address: int) -> str:
    name = f"{naming.allocation(system, origin)} ({_bytes(origin.size)} at {origin.address:#x})"
    if origin.kind == "stack" and (local := naming.local_variable(system, origin, address)):
        return f"{address:#x} is {_bytes(local[1])} into the local variable '{local[0]}', in {name}"
    if address < origin.address:
        where = f"{_bytes(origin.address - address)} before"
    elif address >= origin.end:
        where = f"{_bytes(address - origin.end)} past the end of"
    else:
        where = f"{_bytes(address - origin.address)} into"
    return f"{address:#x} is {where} {name}{', which has been freed' * (origin.freed is not None)}"


def _stale_pointers(system: System, suspect: int) -> list[Note]:
    stale = sorted(system.stale.values(), key=lambda each: each.identity != suspect)
    notes = []
    for each in stale[:_MAX_STALE_NOTES]:
        target = system.table.get(each.identity)
        name = naming.allocation(system, target) if target else "a freed block"
        notes.append(
            Note(
                f"carat.tracking=paper left '{each.slot}' stale: it still held {each.value:#x} "
                f"after move {each.move} took {name} away"
            )
        )
    if len(stale) > len(notes):
        notes.append(Note(f"and {len(stale) - len(notes)} more stale pointers; --trace lists all"))
    return notes


def _ignored_pins(system: System) -> list[Note]:
    """Under the paper's tracking: where an address became a number, and then went out of date."""
    for identity, pin in system.provenance.ignored.items():
        if (allocation := system.table.get(identity)) and allocation.moved:
            name = naming.allocation(system, allocation)
            text = f"carat.tracking=paper moved {name} although {pin.reason} here"
            return [Note(text, tuple(system.locations(pin.process, pin.trace)))]
    return []


def _waiting(system: System, thread: Thread) -> Note:
    assert thread.waiting
    held = f", which thread {thread.waiting.holder} holds" if thread.waiting.holder else ""
    text = f"thread {thread.number} waits for {thread.waiting.what}{held}"
    return Note(text, _stack(system, thread)[0])
