"""C++ exceptions: the rare cases. `exceptions.c` walks the frames."""

from __future__ import annotations

from carat_sim.ir.demangle import demangle
from carat_sim.ir.model import Aggregate
from carat_sim.kernel.process.loader import PROCEDURE
from carat_sim.kernel.process.process import Call
from carat_sim.libc.abi import Long, Ptr, export
from carat_sim.libc.library import Libc
from carat_sim.machine.interpreter import interpreter
from carat_sim.machine.mechanisms import c as mechanisms
from carat_sim.machine.pointers import NULL
from carat_sim.machine.slots import pointer_of
from carat_sim.machine.traps import Fatal, Syscall

_NO_HANDLER = -1  # as the depth of the frame that has it


@export()
def __sim_allowed_type(c: Libc, depth: Long, clause: Long, index: Long) -> Ptr:
    """One of the types that a `throw(...)` lists, or null after the last."""
    context = c.thread.context
    frame = next(context.frames(max(context.depth - 1 - depth, 0)), None)
    pad = frame and frame.routine.landing_pads.get(frame.pc)
    listed = pad.operands[clause] if pad and 0 <= clause < len(pad.operands) else None
    if not isinstance(listed, Aggregate) or not 0 <= index < len(listed.elements):
        return NULL
    return pointer_of(interpreter.evaluate(c.machine, context, listed.elements[index]))


@export()
def __sim_unwind(c: Libc, exception: Ptr, depth: Long, selector: Long) -> None:
    c.machine.call(mechanisms.unwinding_begin, depth, selector)
    __sim_resume(c, exception)


@export()
def __sim_unwind_all(c: Libc, exception: Ptr, finish: Ptr) -> None:
    """With no handler, the selector's place holds the function to call at the end."""
    __sim_unwind(c, exception, _NO_HANDLER, finish.address)


@export()
def __sim_resume(c: Libc, exception: Ptr) -> None:
    context = c.thread.context
    if not context.raw.unwinding_count:
        raise Fatal("trap", "unwinding was resumed, but nothing has been thrown")

    def land() -> None:
        if c.machine.call(mechanisms.unwinding_can_land):
            c.machine.call(mechanisms.unwinding_land, exception.address, exception.identity)
            interpreter.land(c.machine, context)
            return
        context.raw.unwinding_count -= 1
        unwinding = context.raw.unwindings[context.raw.unwinding_count]
        if unwinding.depth != _NO_HANDLER:
            raise Fatal("trap", "the frame that was to catch an exception has gone")
        c.thread.abandon_frames()
        c.thread.agenda.append(Call(unwinding.selector, PROCEDURE))

    raise Syscall(land, jumps=True)


@export()
def __sim_uncaught(c: Libc, type_: Ptr, what: Ptr) -> None:
    name, text = (c.memory.string(each).decode(errors="replace") for each in (type_, what))
    detail = f": {text}" if text else ""
    c.state["abort"] = f"uncaught exception of type {demangle('_Z' + name)}{detail}"
