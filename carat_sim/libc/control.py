"""Leaving: exit, abort, assert and longjmp."""

from __future__ import annotations

import struct

from carat_sim.ir.model import Signature
from carat_sim.ir.stack import RETURN_TWICE
from carat_sim.ir.types import PTR, VOID
from carat_sim.kernel.process.loader import PROCEDURE
from carat_sim.kernel.process.process import Call
from carat_sim.libc.abi import Int, Ptr, export
from carat_sim.libc.library import Libc
from carat_sim.machine.frames import Context, Frame
from carat_sim.machine.mechanisms import c as mechanisms
from carat_sim.machine.traps import Fatal, Syscall

_HANDLER = Signature(VOID, (PTR,))
# No pointer is saved: the frame keeps its own registers, where moves patch them.
_JUMP_BUFFER = struct.Struct("<5Q")  # thread, frame, function, instruction, stack depth


@export()
def exit_(c: Libc, status: Int) -> None:
    def leave() -> None:
        c.thread.abandon_frames()
        c.thread.exit_status = status % 256

    raise Syscall(leave, jumps=True)


@export("_exit", "_Exit")
def __sim_exit_now(c: Libc, status: Int) -> None:
    c.process.at_exit.clear()
    exit_(c, status)


@export()
def atexit(c: Libc, handler: Ptr) -> Int:
    c.process.at_exit.append(Call(handler.address, PROCEDURE))
    return 0


@export()
def __cxa_atexit(c: Libc, handler: Ptr, argument: Ptr) -> Int:
    c.process.at_exit.append(Call(handler.address, _HANDLER, (c.table.handle(argument),)))
    return 0


@export()
def __sim_abort(c: Libc) -> None:
    raise Fatal("abort", c.state.get("abort", "the program called abort"))


@export()
def __assert_fail(c: Libc, expression: Ptr) -> None:
    raise Fatal(
        "abort", f"assertion failed: {c.memory.string(expression).decode(errors='replace')}"
    )


@export(*RETURN_TWICE)
def setjmp(c: Libc, buffer: Ptr) -> Int:
    context, frame = c.thread.context, c.thread.context.top
    function = context.image.address_of(frame.routine.name)
    place = context.number, context.depth, function, frame.pc, frame.sp
    c.memory.write(buffer, _JUMP_BUFFER.pack(*place))
    return 0


def _can_return_to(context: Context, frame: Frame, function: int, pc: int, sp: int) -> bool:
    steps = frame.routine.steps
    is_setjmp = pc < len(steps) and steps[pc].instruction.callee in RETURN_TWICE
    is_same = context.image.entry_at(function) == frame.routine.name
    return is_same and is_setjmp and frame.depth <= sp <= frame.sp


@export("_longjmp", "siglongjmp", "__longjmp_chk")
def longjmp(c: Libc, buffer: Ptr, value: Int) -> None:
    number, depth, function, pc, sp = _JUMP_BUFFER.unpack(c.memory.read(buffer, _JUMP_BUFFER.size))

    def jump() -> None:
        context = c.thread.context
        is_there = number == context.number and 0 < depth <= context.depth
        frame = next(context.frames(context.depth - depth)) if is_there else None
        if not frame or not _can_return_to(context, frame, function, pc, sp):
            message = "longjmp to a function that has returned, or with a damaged jmp_buf"
            raise Fatal("protection", message)
        c.machine.call(mechanisms.stack_forget, sp, context.top.sp)
        context.unwind_to(frame)
        routine = frame.routine
        for verdict in routine.verdicts.values():  # early guards must run again
            frame.words[verdict] = 0
        if (result := routine.steps[pc].instruction.name) is not None:
            routine.slots[result].write(frame.words, value % 2**32 or 1)
        frame.raw.sp, frame.raw.pc = sp, pc + 1

    raise Syscall(jump, jumps=True)
