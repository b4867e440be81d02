"""setjmp and longjmp, and their wider form in <ucontext.h>.

A saved place holds no pointer. It names a context and one of its frames, and that frame keeps its
own registers, where moves patch them.
"""

from __future__ import annotations

import struct
from typing import NamedTuple

from carat_sim.ir.model import Signature
from carat_sim.ir.stack import RETURN_TWICE
from carat_sim.ir.types import PTR, VOID
from carat_sim.kernel.process import calls
from carat_sim.kernel.process.process import Call, GuestStack
from carat_sim.kernel.process.sys_signals import guest_stack
from carat_sim.libc.abi import Int, Ptr, export
from carat_sim.libc.library import Libc
from carat_sim.machine import spills
from carat_sim.machine.frames import Context, Frame
from carat_sim.machine.traps import Fatal, Syscall

_PLACE = struct.Struct("<IIQIIQQ")
_JUMP_BUFFER_SIZE = 200
_REGISTERS, _SIGNAL_MASK = 40, 296  # offsets in a ucontext_t
_FIRST_KEY = 1 << 31  # of the contexts that a program makes: above any thread's number


class Place(NamedTuple):
    key: int  # of a context; 0 if `makecontext` has written here instead
    depth: int  # how many frames it had
    function: int
    pc: int
    has_mask: int
    sp: int
    mask: int


def _save(c: Libc, buffer: Ptr, has_mask: bool) -> None:
    context, frame = c.thread.context, c.thread.context.top
    function = context.image.address_of(frame.routine.name)
    mask = c.thread.mask if has_mask else 0
    place = Place(context.key, context.depth, function, frame.pc, has_mask, frame.sp, mask)
    c.memory.write(buffer, _PLACE.pack(*place))


def _read(c: Libc, buffer: Ptr) -> Place:
    return Place(*_PLACE.unpack(c.memory.read(buffer, _PLACE.size)))


def _frame_at(context: Context, place: Place) -> Frame | None:
    if not 0 < place.depth <= context.depth:
        return None
    frame = next(context.frames(context.depth - place.depth))
    steps = frame.routine.steps
    is_saving = place.pc < len(steps) and steps[place.pc].instruction.callee in RETURN_TWICE
    is_same = context.image.entry_at(place.function) == frame.routine.name
    return frame if is_same and is_saving and frame.depth <= place.sp <= frame.sp else None


def _go_to(c: Libc, place: Place, result: int, complaint: str) -> None:
    """The call that saved the place returns again."""
    thread = c.thread
    context = c.process.contexts.get(place.key)
    if not context or not (frame := _frame_at(context, place)):
        raise Fatal("protection", complaint)
    if context is not thread.context:
        if c.process.is_running(context):
            raise Fatal("protection", "a jump into a context that another thread is running")
        if c.kernel.stacks.has_lost_stack(context):
            raise Fatal("protection", "a jump into a context whose stack has been freed")
        c.kernel.scheduler.switch_context(thread, context)
    c.kernel.stacks.unwind(context, frame, place.sp)
    routine = frame.routine
    for verdict in routine.verdicts.values():  # early guards must run again
        frame.words[verdict] = 0
    if (name := routine.steps[place.pc].instruction.name) is not None:
        routine.slots[name].write(frame.words, result)
    frame.raw.pc = place.pc + 1


@export("__sigsetjmp")
def sigsetjmp(c: Libc, buffer: Ptr, saves_mask: Int) -> Int:
    _save(c, buffer, bool(saves_mask))
    if c.process.image.code.pipeline.has_collector:
        context = c.thread.context
        spills.spill(context, context.top, buffer + _PLACE.size, _JUMP_BUFFER_SIZE - _PLACE.size)
        spills.spill_all(context)
    return 0


@export("_setjmp")
def setjmp(c: Libc, buffer: Ptr) -> Int:
    return sigsetjmp(c, buffer, False)


@export("_longjmp", "siglongjmp", "__longjmp_chk")
def longjmp(c: Libc, buffer: Ptr, value: Int) -> None:
    place = _read(c, buffer)

    def jump() -> None:
        complaint = "longjmp to a function that has returned, or with a damaged jmp_buf"
        _go_to(c, place, value % 2**32 or 1, complaint)
        if place.has_mask:
            c.kernel.signals.set_mask(c.thread, place.mask)

    raise Syscall(jump, jumps=True)


# <ucontext.h>. `makecontext` is in `programs/library/contexts.c`.


@export()
def getcontext(c: Libc, saved: Ptr) -> Int:
    _save(c, saved + _REGISTERS, has_mask=False)
    c.memory.write_int(saved + _SIGNAL_MASK, 8, c.thread.mask)
    return 0


@export()
def setcontext(c: Libc, wanted: Ptr) -> Int:
    raise _switch(c, wanted)


@export()
def swapcontext(c: Libc, saved: Ptr, wanted: Ptr) -> Int:
    getcontext(c, saved)
    raise _switch(c, wanted)


def _switch(c: Libc, wanted: Ptr) -> Syscall:
    registers = wanted + _REGISTERS
    place = _read(c, registers)
    mask = c.memory.read_int(wanted + _SIGNAL_MASK, 8, signed=False)
    stack = None
    if not place.key and place.function:
        stack = guest_stack(c.task, c.memory.read_pointer(registers + _PLACE.size), place.sp)
    handle = c.table.handle(wanted)

    def switch() -> None:
        if stack:
            _begin(c, stack, Call(place.function, Signature(VOID, (PTR,)), (handle,)))
        else:
            _go_to(c, place, 0, "a switch to a context that has ended, or was never saved")
        c.kernel.signals.set_mask(c.thread, mask)

    return Syscall(switch, jumps=True)


@export()
def __sim_end_context(c: Libc, link: Ptr) -> None:
    """Its function has returned, and it goes on to another."""
    ended = c.thread.context
    switch = _switch(c, link).action

    def end() -> None:
        switch()
        _discard(c, ended)

    raise Syscall(end, jumps=True)


def _discard(c: Libc, context: Context | None) -> None:
    if context and context.key > _FIRST_KEY and not c.process.is_running(context):
        c.kernel.stacks.discard(c.process, context)


def _begin(c: Libc, stack: GuestStack, call: Call) -> None:
    """Run a new context. Coroutines may take turns on one stack, so that ends no other."""
    process, stacks = c.process, c.kernel.stacks
    key = c.state["last context"] = c.state.get("last context", _FIRST_KEY) + 1
    context = c.kernel.loader.new_context(process, key)
    stacks.attach_borrowed(context, stack)
    process.contexts[key] = context
    c.kernel.scheduler.switch_context(c.thread, context)

    # Forget those that can never be resumed: the one that this ucontext_t last began on this
    # stack, and from time to time all whose stacks have been freed.
    begun = c.state.setdefault("contexts begun", {})
    _discard(c, process.contexts.get(begun.get((stack, call), 0)))
    begun[stack, call] = key
    if len(begun) > 2 * c.state.get("contexts kept", 0):
        for lost in list(filter(stacks.has_lost_stack, process.contexts.values())):
            _discard(c, lost)
        c.state["contexts begun"] = {at: k for at, k in begun.items() if k in process.contexts}
        c.state["contexts kept"] = len(process.contexts)
    calls.enter(c.machine, c.table, context, call)
