"""C++ exceptions: the walk over stopped frames. `programs/library/cxx/runtime.cpp` drives it."""

from __future__ import annotations

from collections.abc import Iterator

from carat_sim.ir.demangle import demangle
from carat_sim.ir.model import Aggregate, Global, Instruction
from carat_sim.ir.types import PTR
from carat_sim.kernel.process.loader import PROCEDURE
from carat_sim.kernel.process.process import Call
from carat_sim.libc.abi import Int, Long, Ptr, export
from carat_sim.libc.library import Libc
from carat_sim.machine.frames import Frame
from carat_sim.machine.interpreter import interpreter
from carat_sim.machine.pointers import NULL
from carat_sim.machine.slots import pointer_of
from carat_sim.machine.traps import Fatal, Syscall

_NO_HANDLER = -1  # as the depth of the frame that has it
_FILTER = -1  # the selector of an exception that a `throw(...)` does not allow


def _landing_pad(frame: Frame) -> Instruction | None:
    """Of the call that a frame is making, if that is an invoke."""
    routine = frame.routine
    if not frame.instruction.is_call:  # a signal's handler has interrupted it
        return None
    if (jump := routine.steps[frame.pc + 1].instruction).opcode != "invoked":
        return None
    instructions = routine.function.blocks[jump.labels[1]].instructions
    return next(each for each in instructions if each.opcode == "landingpad")


def _frames_from(c: Libc, deepest: int) -> Iterator[tuple[int, Frame]]:
    """Outwards, each with its depth. The outermost has depth 0, and a negative one counts back."""
    count = c.thread.context.depth
    deepest = count + deepest if deepest < 0 else min(deepest, count - 1)
    return zip(range(deepest, -1, -1), c.thread.context.frames(count - 1 - deepest), strict=True)


@export()
def __sim_next_clause(c: Libc, cursor: Ptr, knows_filters: Int) -> Int:
    """The first phase: each catch or `throw(...)` in turn, from the innermost frame out."""
    start, first = c.memory.read_int(cursor, 8), c.memory.read_int(cursor + 8, 8)
    context = c.thread.context
    for depth, frame in _frames_from(c, max(start, -1)):
        clauses = pad.operands if (pad := _landing_pad(frame)) else []
        for index, clause in list(enumerate(clauses))[max(first, 0) :]:
            if clause.type is PTR:
                name = clause.name if isinstance(clause, Global) else ""
                selector = context.code.program.module.type_id(name)
                type_info = pointer_of(interpreter.evaluate(c.machine, context, clause))
            elif knows_filters:
                selector, type_info = _FILTER, NULL
            else:
                continue
            for field, value in enumerate((depth, index + 1, selector)):
                c.memory.write_int(cursor + 8 * field, 8, value)
            c.memory.write_pointer(cursor + 24, type_info)
            return 1
        first = 0
    return 0


@export()
def __sim_allowed_type(c: Libc, depth: Long, clause: Long, index: Long) -> Ptr:
    """One of the types that a `throw(...)` lists, or null after the last."""
    pad = next((_landing_pad(frame) for _, frame in _frames_from(c, max(depth, 0))), None)
    listed = pad.operands[clause] if pad and 0 <= clause < len(pad.operands) else None
    if not isinstance(listed, Aggregate) or not 0 <= index < len(listed.elements):
        return NULL
    return pointer_of(interpreter.evaluate(c.machine, c.thread.context, listed.elements[index]))


@export()
def __sim_unwind(c: Libc, exception: Ptr, depth: Long, selector: Long) -> None:
    c.state.setdefault("handlers of", {})[c.table.handle(exception)] = depth, selector
    __sim_resume(c, exception)


@export()
def __sim_unwind_all(c: Libc, exception: Ptr, finish: Ptr) -> None:
    """With no handler, the selector's place holds the function to call at the end."""
    __sim_unwind(c, exception, _NO_HANDLER, finish.address)


@export()
def __sim_resume(c: Libc, exception: Ptr) -> None:
    """The second phase: land in the next frame that has a cleanup, or that has the handler."""
    context = c.thread.context
    handle = c.table.handle(exception)
    if handle not in c.state.get("handlers of", {}):
        raise Fatal("trap", "unwinding was resumed, but nothing has been thrown")
    target, selector = c.state["handlers of"][handle]

    def land() -> None:
        for depth, frame in _frames_from(c, -2):
            if depth < target:
                break
            if (pad := _landing_pad(frame)) and (depth == target or pad.predicate):
                c.kernel.stacks.unwind(context, frame, frame.sp)
                if depth == target:
                    del c.state["handlers of"][handle]
                context.landing = handle, selector if depth == target else 0
                jump = frame.routine.steps[frame.pc + 1].instruction
                interpreter.unwind(c.machine, context, jump)
                return
        if target != _NO_HANDLER:
            raise Fatal("trap", "the frame that was to catch an exception has gone")
        del c.state["handlers of"][handle]
        c.thread.abandon_frames()
        c.thread.agenda.append(Call(selector, PROCEDURE))

    raise Syscall(land, jumps=True)


@export()
def __sim_uncaught(c: Libc, type_: Ptr, what: Ptr) -> None:
    name, text = (c.memory.string(each).decode(errors="replace") for each in (type_, what))
    detail = f": {text}" if text else ""
    c.state["abort"] = f"uncaught exception of type {demangle('_Z' + name)}{detail}"
