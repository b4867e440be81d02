"""C++ exceptions: the walk over stopped frames. `programs/library/cxx/runtime.cpp` drives it."""

from __future__ import annotations

from carat_sim.ir.demangle import demangle
from carat_sim.ir.model import Global, Instruction
from carat_sim.kernel.bindings import cpu_for
from carat_sim.kernel.process import split_stacks
from carat_sim.libc.abi import Int, Long, Ptr, export
from carat_sim.libc.library import Libc
from carat_sim.machine.frames import Frame
from carat_sim.machine.traps import Fatal, Syscall


def _landing_pad(c: Libc, frame: Frame) -> Instruction | None:
    """Of the call that a frame is making, if that is an invoke."""
    plan = c.process.image.code.plan(frame.function)
    if (jump := plan.steps[frame.pc + 1].instruction).opcode != "invoked":
        return None
    instructions = plan.function.blocks[jump.labels[1]].instructions
    return next(each for each in instructions if each.opcode == "landingpad")


@export()
def __sim_next_clause(c: Libc, cursor: Ptr) -> Int:
    """The first phase: each catch in turn, from the innermost frame outwards."""
    depth, index = c.memory.read_int(cursor, 8), c.memory.read_int(cursor + 8, 8)

    def search() -> int:
        frames, first = c.system.thread.frames, index
        for at in reversed(range(len(frames) if depth < 0 else min(depth + 1, len(frames)))):
            if (pad := _landing_pad(c, frames[at])) and first < len(pad.operands):
                type_ = pad.operands[first]
                name = type_.name if isinstance(type_, Global) else ""
                for field, value in enumerate(
                    (at, first + 1, c.process.image.code.program.module.type_id(name))
                ):
                    c.memory.write_int(cursor + 8 * field, 8, value)
                c.memory.write_pointer(
                    cursor + 24, cpu_for(c.system, c.system.thread).evaluate(type_)
                )
                return 1
            first = 0
        return 0

    raise Syscall(search)


@export()
def __sim_unwind(c: Libc, exception: Ptr, depth: Long, selector: Long) -> None:
    c.state.setdefault("handlers of", {})[c.system.table.handle(exception)] = depth, selector
    __sim_resume(c, exception)


@export()
def __sim_resume(c: Libc, exception: Ptr) -> None:
    """The second phase: land in the next frame that has a cleanup, or that has the handler."""
    system, thread, handle = c.system, c.system.thread, c.system.table.handle(exception)
    if handle not in c.state.get("handlers of", {}):
        raise Fatal("trap", "unwinding was resumed, but nothing has been thrown")
    target, selector = c.state["handlers of"][handle]

    def land() -> None:
        frames = thread.frames
        for depth in reversed(range(max(target, 0), len(frames) - 1)):
            if (pad := _landing_pad(c, frames[depth])) and (depth == target or pad.predicate):
                split_stacks.forget(
                    system, thread, frames[depth].registers["sp"], frames[-1].registers["sp"]
                )
                del frames[depth + 1 :]
                if depth == target:
                    del c.state["handlers of"][handle]
                thread.landing = handle, selector * (depth == target)
                return cpu_for(system, thread).unwind_into(frames[depth])
        raise Fatal("trap", "the frame that was to catch an exception has gone")

    raise Syscall(land, jumps=True)


@export()
def __sim_uncaught(c: Libc, type_: Ptr, what: Ptr) -> None:
    name, text = (c.memory.string(each).decode(errors="replace") for each in (type_, what))
    c.state["abort"] = (
        f"uncaught exception of type {demangle('_Z' + name)}{f': {text}' * bool(text)}"
    )
