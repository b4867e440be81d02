"""Connects a process's generated code to memory, the runtime, the back end and the C library."""

from __future__ import annotations

from functools import partial
from typing import Any

from carat_sim.kernel.linkage import Linkage, convert
from carat_sim.kernel.memory.mapped_memory import MappedMemory, user_memory
from carat_sim.kernel.process import split_stacks
from carat_sim.kernel.process.process import Process, Thread
from carat_sim.kernel.system import System
from carat_sim.machine.cpu import Cpu
from carat_sim.machine.lines import EMPTY, FirstCache
from carat_sim.machine.lower.checks import ACCESS
from carat_sim.machine.pointers import WORD, identity_of
from carat_sim.machine.traps import EarlierBlock, Fatal


def cpu_for(system: System, thread: Thread) -> Cpu:
    """The processor of a thread's process, loaded with that thread's stack and thread-locals."""
    process = thread.process
    if process.number not in system.cpus:
        system.cpus[process.number] = _Bindings(system, process).cpu
    cpu = system.cpus[process.number]
    block, base, cpu.names["floor"] = thread.segments[-1]
    cpu.names["top"], cpu.names["room"] = block.pointer + block.size + base, block.size + base
    for symbol, allocation in thread.locals.items():
        cpu.relocate(symbol, allocation.pointer)
    return cpu


class _Bindings:
    def __init__(self, system: System, process: Process) -> None:
        self._system = system
        self._process = process
        self._user = user = user_memory(system)
        self.cpu = Cpu(process.image.code, self._bind, partial(convert, system))
        linkage = Linkage(system, process, self.cpu)
        guarded = system.bus.backend.uses_guards
        self.cpu.names |= system.memory.views()
        for owner, names in (
            (
                system.provenance,
                "observe add subtract distance order alias as_pointer mask_pointer",
            ),
            (system.escapes, "escape store_word load_word load_pointer expose clobber"),
            (system.bus, "ask locate vouch vouch_span"),
            (linkage, "prepare va_start va_copy va_arg"),
            (
                self,
                "apart landed fill_pattern leave at_depth unwind_stack find_label load_relative",
            ),
        ):
            self.cpu.names |= {name: getattr(owner, name) for name in names.split()}
        self.cpu.names |= {
            "bus": system.bus,
            "fire": system.events.probes.fire,
            "escapes": system.escapes,
            "runtime": system.provenance,
            "held": system.escapes.slots.get,
            "guard_range": user.guard,
            "copy": partial(user.copy, guarded=guarded),
            "fill": partial(user.fill, guarded=guarded),
        }
        if isinstance(user, MappedMemory):
            self.cpu.names |= {"gather": user.gather, "scatter": user.scatter}
        if system.bus.backend.lines_by:
            cache = system.bus.backend.first_cache
            if not system.bus.repeats_answers:
                cache = FirstCache(cache.size, cache.lines)
            self.cpu.names |= {"first_cache": cache, "lines": cache.lines, "reload": cache.reload}
        if system.cache:
            self.cpu.names["touch"] = system.cache.touch

    def _bind(self, kind: str, key: Any) -> object:
        process = self._process
        if kind == "port":
            return self._system.bus.port((process.number, key), key[-3], ACCESS[key[-2]], key[-1])
        if kind == "line":
            number = key % self._system.bus.backend.first_cache.size
            self.cpu.names["lines"].setdefault(number, EMPTY)
            return number
        if kind == "probe":
            return self._system.events.probes.at(key)
        if kind == "native":
            return process.library.resolve(*key)
        if kind == "place":
            return self.cpu.place_of(self._pointer_to(key))
        return self._pointer_to(key)

    def _pointer_to(self, key: Any) -> int:
        process = self._process
        if key in process.globals:
            return process.globals[key].pointer
        return process.image.addresses.get(key, 0)  # a weak symbol that nothing defines is null

    def apart(self, a: int, b: int, left: int, left_at: int, right: int, right_at: int) -> bool:
        """The range test's other half comes as two registers, or as slots that it will load."""

        def peek(value: int, offset: int) -> int:
            if offset == WORD:
                return value
            pieces = self._system.pieces((value + offset) & WORD, 1)
            return self._system.escapes.slots.get(pieces[0][1], 0) if pieces else 0

        return self._system.provenance.apart(a, b, peek(left, left_at), peek(right, right_at))

    def landed(self) -> tuple[int, int]:
        exception, selector = self._system.thread.landing
        return self._system.table.from_handle(exception), selector

    def fill_pattern(self, target: int, pattern: bytes, count: int) -> None:
        self._user.write(target, pattern * min(count, self._system.memory.size))

    def leave(self, shallow: int, deep: int) -> None:
        split_stacks.forget(self._system, self._system.thread, shallow, deep)

    def at_depth(self, depth: int) -> int:
        block, base, _ = self._system.thread.segment_at(depth)
        return block.pointer + block.size + base - depth

    def unwind_stack(self, top: int, sp: int, fixed: int, saved: int) -> int:
        if identity_of(saved) not in (0, identity_of(top)) and self.cpu.names["floor"] >= 0:
            raise EarlierBlock
        depth = (top - saved) & WORD
        if not fixed <= depth <= self.cpu.names["room"] or identity_of(saved) not in (
            0,
            identity_of(top),
        ):
            raise Fatal("protection", "the saved stack pointer has been overwritten", saved)
        self.leave(depth, sp)
        return depth

    def find_label(self, pointer: int, labels: list[tuple[str, str]]) -> int:
        entry = self._process.image.entry_at(pointer)
        if not isinstance(entry, tuple) or entry not in labels:
            message = f"goto {pointer & WORD:#x}, which is not a label of this function"
            raise Fatal("protection", message, pointer)
        return labels.index(entry)

    def load_relative(self, table: int, offset: int) -> int:
        """The loader observed both ends of each entry, so a plain address is safe."""
        return (table + self._user.read_int(table + offset, 4)) & WORD
