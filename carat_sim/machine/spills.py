"""For conservative collectors, which call setjmp or take a frame's address, and then
scan the stack for pointers.

Natively each live pointer is then in the jmp_buf or on the stack. Here registers are outside guest
memory, so in a program that has a collector each frame keeps room to write its own in.
"""

from __future__ import annotations

from carat_sim.machine.frames import Context, Frame
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import Pointer
from carat_sim.machine.slots import scalars_of


def spill_all(context: Context) -> None:
    for frame in context.frames():
        if room := frame.routine.layout.spill_size:
            spill(context, frame, context.at_depth(frame.depth), room)
        if frame.raw.flags & c.SPILLED:
            break
        frame.raw.flags |= c.SPILLED


def spill(context: Context, frame: Frame, target: Pointer, room: int) -> None:
    scalars = (each for value in frame.registers().values() for each in scalars_of(value))
    pointers = (each for each in scalars if isinstance(each, Pointer))
    forward = dict.fromkeys(each for each in pointers if each.identity == each.target)
    context.library.memory.write(target, bytes(room))
    for offset, pointer in zip(range(0, room, 8), forward, strict=False):
        context.library.memory.write_pointer(target + offset, pointer)
