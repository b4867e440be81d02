"""Leaks: heap blocks that nothing leads to. `leaks.c` follows the pointers, from these roots."""

from __future__ import annotations

from collections.abc import Iterator

from carat_sim.ir.model import Local
from carat_sim.kernel.process.process import Process
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.machine.frames import Context, Frame
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import Pointer
from carat_sim.machine.slots import scalars_of


def _in_frame(frame: Frame) -> Iterator[object]:
    """A variable keeps its block, even after its last use."""
    for value in frame.registers().values():
        yield from scalars_of(value)
    variables = frame.routine.variables
    for variable in variables.words if frame.pc or frame.is_calling else ():
        value, words, _ = variables.last_assigned(variable, frame.words, frame.instruction)
        if isinstance(value, Local) and value.name in variables.echoes:
            yield Pointer(*words)


def roots_in(context: Context) -> set[int]:
    found = [each for frame in context.frames() for each in _in_frame(frame)]
    found += (block.top for block in context.stack_blocks())
    found.append(Pointer(0, context.raw.exception.identity))
    return {each.target for each in found if isinstance(each, Pointer)}


def _kept_by_kernel(scheduler: Scheduler, process: Process) -> Iterator[object]:
    threads = process.threads.values()
    for call in (*process.at_exit, *(each for thread in threads for each in thread.agenda)):
        yield from call.arguments
    yield from (each.result for each in (*threads, *scheduler.finished.values()))
    yield from (each.signal_stack.start for each in threads if each.signal_stack)
    yield from (each.value for each in process.pending)


def roots_outside_memory(scheduler: Scheduler, process: Process) -> set[int]:
    """What the registers of a process point to, and the pointers that the kernel keeps for it."""
    kept = {e.target for e in _kept_by_kernel(scheduler, process) if isinstance(e, Pointer)}
    return kept.union(*map(roots_in, process.contexts.values()))


def unreachable(
    machine: Machine, scheduler: Scheduler, process: Process, more_roots: set[int]
) -> list[int]:
    roots = more_roots | roots_outside_memory(scheduler, process)
    given = c.ffi.new("Identity[]", list(roots)), len(roots)
    library = process.library.own_memory.raw
    return sorted(machine.collect_words(c.list_leaks, process.number, *given, library))
