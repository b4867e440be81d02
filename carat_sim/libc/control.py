"""Leaving: exit, abort, assert and longjmp."""

from __future__ import annotations

import struct

from carat_sim.ir.model import Signature
from carat_sim.ir.types import PTR, VOID
from carat_sim.kernel.process import scheduler, split_stacks
from carat_sim.kernel.process.loader import PROCEDURE
from carat_sim.kernel.process.process import Call
from carat_sim.libc.abi import Int, Ptr, export
from carat_sim.libc.library import Libc
from carat_sim.machine.plan import RETURN_TWICE
from carat_sim.machine.traps import Fatal, Syscall

_HANDLER = Signature(VOID, (PTR,))
# No pointer is saved: the frame keeps its own registers, where moves patch them.
_JUMP_BUFFER = struct.Struct("<5Q")  # thread, frame, function, instruction, stack depth


@export()
def exit_(c: Libc, status: Int) -> None:
    def leave() -> None:
        scheduler.abandon_frames(c.system.thread)
        c.system.thread.exit_status = status % 256

    raise Syscall(leave, jumps=True)


@export("_exit", "_Exit")
def __sim_exit_now(c: Libc, status: Int) -> None:
    c.process.at_exit.clear()
    exit_(c, status)


@export()
def atexit(c: Libc, handler: Ptr) -> Int:
    c.process.at_exit.append(Call(handler, PROCEDURE))
    return 0


@export()
def __cxa_atexit(c: Libc, handler: Ptr, argument: Ptr) -> Int:
    c.process.at_exit.append(Call(handler, _HANDLER, (c.system.table.handle(argument),)))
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
    handle = c.system.table.handle(buffer)

    def save() -> int:
        thread = c.system.thread
        frame = thread.frames[-1]
        function = c.process.image.addresses[frame.function]
        place = thread.number, len(thread.frames), function, frame.pc, frame.registers["sp"]
        c.memory.write(c.system.table.from_handle(handle), _JUMP_BUFFER.pack(*place))
        return 0

    raise Syscall(save)


@export("_longjmp", "siglongjmp", "__longjmp_chk")
def longjmp(c: Libc, buffer: Ptr, value: Int) -> None:
    number, depth, function, pc, sp = _JUMP_BUFFER.unpack(c.memory.read(buffer, _JUMP_BUFFER.size))

    def jump() -> None:
        thread, image = c.system.thread, c.process.image
        frame = thread.frames[depth - 1] if 0 < depth <= len(thread.frames) else None
        plan = image.code.plan(frame.function) if frame else None
        if not (
            frame and plan and number == thread.number
            and image.entry_at(function) == frame.function
            and pc < len(plan.steps) and plan.steps[pc].instruction.callee in RETURN_TWICE
            and frame.registers.get("fixed", frame.registers["sp"]) <= sp <= frame.registers["sp"]
        ):  # fmt: skip
            raise Fatal(
                "protection", "longjmp to a function that has returned, or with a damaged jmp_buf"
            )
        dead = thread.frames[-1].registers["sp"]
        split_stacks.forget(c.system, thread, sp, dead)
        del thread.frames[depth:]
        # Whatever is not live after the setjmp is dead now, and early guards must run again.
        frame.registers = {
            name: 0 if name[0] == "t" else frame.registers.get(name, 0)
            for name in plan.live(pc + 1)
        }
        if (result := plan.steps[pc].instruction.name) is not None:
            frame.registers[plan.registers[result]] = value % 2**32 or 1
        frame.registers["sp"], frame.pc, frame.changed = sp, pc + 1, True

    raise Syscall(jump, jumps=True)
