"""C++ exceptions: the walk over stopped frames. `programs/library/cxx/runtime.cpp` drives it."""

from __future__ import annotations

from collections.abc import Iterator

from carat_sim.ir.demangle import demangle
from carat_sim.ir.model import Global, Instruction
from carat_sim.libc.abi import Int, Long, Ptr, export
from carat_sim.libc.library import Libc
from carat_sim.machine.frames import Frame
from carat_sim.machine.interpreter import interpreter
from carat_sim.machine.mechanisms import c as mechanisms
from carat_sim.machine.slots import pointer_of
from carat_sim.machine.traps import Fatal, Syscall


def _landing_pad(frame: Frame) -> Instruction | None:
    """Of the call that a frame is making, if that is an invoke."""
    routine = frame.routine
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
def __sim_next_clause(c: Libc, cursor: Ptr) -> Int:
    """The first phase: each catch in turn, from the innermost frame outwards."""
    start, clause = c.memory.read_int(cursor, 8), c.memory.read_int(cursor + 8, 8)
    context = c.thread.context
    for depth, frame in _frames_from(c, max(start, -1)):
        if (pad := _landing_pad(frame)) and 0 <= clause < len(pad.operands):
            type_ = pad.operands[clause]
            type_id = context.code.program.module.type_id(
                type_.name if isinstance(type_, Global) else ""
            )
            for field, value in enumerate((depth, clause + 1, type_id)):
                c.memory.write_int(cursor + 8 * field, 8, value)
            type_info = interpreter.evaluate(c.machine, context, type_)
            c.memory.write_pointer(cursor + 24, pointer_of(type_info))
            return 1
        clause = 0
    return 0


@export()
def __sim_unwind(c: Libc, exception: Ptr, depth: Long, selector: Long) -> None:
    c.state.setdefault("handlers of", {})[c.table.handle(exception)] = depth, selector
    __sim_resume(c, exception)


@export()
def __sim_resume(c: Libc, exception: Ptr) -> None:
    """The second phase: land in the next frame that has a cleanup, or that has the handler."""
    context, handle = c.thread.context, c.table.handle(exception)
    if handle not in c.state.get("handlers of", {}):
        raise Fatal("trap", "unwinding was resumed, but nothing has been thrown")
    target, selector = c.state["handlers of"][handle]

    def land() -> None:
        for depth, frame in _frames_from(c, -2):
            if depth < target:
                break
            if (pad := _landing_pad(frame)) and (depth == target or pad.predicate):
                c.machine.call(mechanisms.stack_forget, frame.sp, context.top.sp)
                context.unwind_to(frame)
                if depth == target:
                    del c.state["handlers of"][handle]
                context.landing = handle, selector if depth == target else 0
                jump = frame.routine.steps[frame.pc + 1].instruction
                interpreter.unwind(c.machine, context, jump)
                return
        raise Fatal("trap", "the frame that was to catch an exception has gone")

    raise Syscall(land, jumps=True)


@export()
def __sim_uncaught(c: Libc, type_: Ptr, what: Ptr) -> None:
    name, text = (c.memory.string(each).decode(errors="replace") for each in (type_, what))
    c.state["abort"] = (
        f"uncaught exception of type {demangle('_Z' + name)}{f': {text}' * bool(text)}"
    )
