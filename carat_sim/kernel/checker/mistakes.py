"""What to say of each kind of mistake, while all of it is still true."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from carat_sim.hardware.backend import Object
from carat_sim.ir.bindings import Bindings
from carat_sim.ir.debug import Location
from carat_sim.kernel.checker.findings import BadAccess, Cause, Finding
from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.naming import Names
from carat_sim.kernel.process.faults import Fault, Investigator, Note, bytes_in_words
from carat_sim.kernel.process.process import Thread
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import NOWHERE, Access, Pointer
from carat_sim.machine.routine import UNSET_ROUTINE_SHIFT
from carat_sim.machine.traps import Denied
from carat_sim.runtime.allocations import Allocation

_MAKERS, _FREERS = ("malloc", "new", "new[]"), ("free", "delete", "delete[]")
_MOST_EXCUSES = 1000  # unwritten bytes of one output that are looked at
_IN_MEMBER_ARRAY = re.compile(r"\.\w+(?:\[\d+\])*\[(\d+)\]$")


def _finding(kind: str, facts: Fault, cause: Cause, identity: int) -> Finding:
    place = facts.location
    file, line = (place.file, place.line) if place and place.line else (None, None)
    return Finding(kind, file, line, facts.message, 1, facts, cause, identity)


class Mistakes:
    def __init__(self, allocator: Allocator, names: Names, investigator: Investigator) -> None:
        self._space, self._table = allocator.space, allocator.table
        self._machine = allocator.space.machine
        self._names, self._investigator = names, investigator

    def describe(self, thread: Thread, suspicion: Any) -> Finding | None:
        """None if it turns out to be no mistake."""
        pointer = Pointer(suspicion.pointer.bits, suspicion.pointer.identity)
        if suspicion.mistake == c.MISMATCHED_FREE:
            if thread.process.is_forked and not self._table[pointer.target].raw.marks:
                return None  # it is a copy, and how the parent made it is not known
            made, freed = _MAKERS[suspicion.made], _FREERS[suspicion.freed]
            message = (
                f"a block from {made} is given to {freed}, and not to {_FREERS[suspicion.made]}"
            )
            facts = self._facts(thread, message, pointer)
            return _finding("mismatched-free", facts, Cause.MADE, pointer.identity)
        if self._investigator.is_stale(pointer):
            return None  # that is the fault of the paper's tracking, and not the program's
        if suspicion.mistake != c.UNINITIALISED:
            return self._bad_access(thread, suspicion, pointer)
        if suspicion.taint:
            return self._tainted(thread, self._use(thread, suspicion.purpose), suspicion.taint)
        if suspicion.purpose == c.AS_OUTPUT:
            pointer = self._first_that_matters(pointer, suspicion.size)
        return (
            self._unwritten(thread, self._use(thread, c.AS_ARGUMENT), pointer) if pointer else None
        )

    def _facts(self, thread: Thread, message: str, pointer: Pointer | None) -> Fault:
        return self._investigator.fault(thread, "finding", message, pointer)

    def _callee(self, thread: Thread) -> str:
        """The library function that the program is calling, if it is calling one."""
        context = thread.context
        frame = context.own_top
        name = frame.instruction.callee if frame else ""
        if name.startswith("llvm.mem"):
            return name.split(".")[1]
        return name if name in context.code.program.module.declared else ""

    # Accesses

    def _bad_access(self, thread: Thread, suspicion: Any, pointer: Pointer) -> Finding:
        raw = self._machine.call(c.object_now, pointer.identity)
        origin = Object(raw.start, raw.end, raw.is_live)
        start, end = origin.start, origin.end
        kind, cause, wrong = "out-of-bounds", Cause.MADE, "is outside its object"
        if suspicion.mistake == c.AFTER_FREE:
            kind, cause, wrong = "use-after-free", Cause.ENDED, "is in a block that has been freed"
        elif suspicion.mistake == c.AFTER_RETURN:
            kind, cause, wrong = "use-after-return", Cause.ENDED, "is in a frame that has gone"
        elif suspicion.field_size:
            start, end = suspicion.field_start, suspicion.field_start + suspicion.field_size
            wrong = f"is outside the array {self._array_at(pointer.identity, start)}"
        is_cut_off = cause is Cause.MADE and start <= pointer.address < end
        wrong = wrong.replace("is outside", "runs past the end of") if is_cut_off else wrong
        access = Access(suspicion.access)
        verb = "write" if access == Access.WRITE else "read"
        by = f" by {callee}" if (callee := self._callee(thread)) else ""
        message = f"{verb} of {bytes_in_words(suspicion.size)} at {pointer.address:#x}{by} {wrong}"
        first_bad = Pointer(end, pointer.identity) if is_cut_off else pointer
        finding = _finding(kind, self._facts(thread, message, first_bad), cause, pointer.identity)
        return replace(
            finding, bad_access=BadAccess(origin, pointer.address, suspicion.size, access)
        )

    def _array_at(self, identity: int, start: int) -> str:
        name, _ = self._names.part(self._table[Pointer(0, identity).target], start, is_brief=True)
        return "in its struct" if " + " in name else f"'{re.sub(r'(.0.)+$', '', name)}'"

    def bad_pointer(self, thread: Thread, call: str, denied: Denied) -> Finding:
        pointer = self._investigator.culprit(thread, denied) + denied.allowed
        message = (
            f"the system call {call} fails with EFAULT, since it cannot use {pointer.address:#x}"
        )
        facts = self._facts(thread, message, pointer)
        return _finding("out-of-bounds", facts, Cause.MADE, pointer.identity)

    # Bytes that were never written

    def _use(self, thread: Thread, purpose: int) -> str:
        uses = {
            c.TO_BRANCH: "a branch depends on",
            c.AS_ADDRESS: "an address or a size depends on",
            c.AS_ARGUMENT: f"{self._callee(thread) or 'the library'} is given",
            c.AS_OUTPUT: "the exit status depends on",
        }
        return f"{uses[purpose]} bytes that were never written"

    def _tainted(self, thread: Thread, message: str, taint: int) -> Finding:
        checker = self._machine.cpu.checker
        number = taint >> c.TAINT_BITS
        if taint >> 63:
            routine = (taint & ~(1 << 63)) >> UNSET_ROUTINE_SHIFT
            notes = (self._about_variable(thread, routine, taint),)
            facts = replace(self._facts(thread, message, None), notes=notes)
            return _finding("uninitialised", facts, Cause.CALLED, routine)
        if checker.origin_count - number >= c.ORIGINS:
            note = Note("they were read long ago")
        else:
            origin = checker.origins[number % c.ORIGINS]
            if block := self._table.get(Pointer(0, origin.identity).target):
                pointer = Pointer(block.end - origin.bits, origin.identity)
                return self._unwritten(thread, message, pointer)
            note = Note("they are from a block that was freed long ago")
        facts = replace(self._facts(thread, message, None), notes=(note,))
        return _finding("uninitialised", facts, Cause.MADE, 0)

    def _about_variable(self, thread: Thread, number: int, taint: int) -> Note:
        code = thread.context.code
        debug = code.program.module.debug
        routine = code.routine(number)
        function = code.program.shown(routine.name)
        bindings = Bindings(code.program.module, routine.flow)
        if not (variable := bindings.variable_named(routine.unset_variable(taint))):
            return Note(f"{function} came to its end, and returned no value")
        place = debug.declared_at(variable.node)
        text = f"the variable '{debug.name(variable.node)}' of {function} was given no value here"
        return Note(text, (Location("", place.file, place.line),))

    def _unwritten(self, thread: Thread, message: str, pointer: Pointer) -> Finding:
        facts = self._facts(thread, message, pointer)
        if block := self._table.live(pointer.target):
            name, _ = self._names.part(block, pointer.address, is_brief=True)
            if re.search(r"[.\[]", name):
                facts = replace(facts, notes=(Note(f"they are in {name}"), *facts.notes))
        return _finding("uninitialised", facts, Cause.MADE, pointer.identity)

    def _first_that_matters(self, pointer: Pointer, size: int) -> Pointer:
        """A struct may be written out with its padding, and with the unused ends of its strings."""
        block = self._table.owner(pointer)
        address, end = pointer.address, pointer.address + size
        for _ in range(_MOST_EXCUSES if block else 0):
            assert block
            if not self._is_spare(block, address):
                return Pointer(address, pointer.identity)
            if (address := c.marks_find(block.raw, address + 1, end - address - 1)) == NOWHERE:
                break
        return Pointer(0)

    def _is_spare(self, block: Allocation, address: int) -> bool:
        name, leaf = self._names.part(block, address)
        if leaf.get("tag", "").endswith(("structure_type", "class_type", "union_type")):
            return True
        if "char" not in leaf.get("name", "") or not (index := _IN_MEMBER_ARRAY.search(name)):
            return False
        start = address - int(index[1])
        written = c.marks_find(block.raw, start, address - start + 1) - start
        return 0 in self._space.peek(start, written, block.process)
