"""What the shared library, in `programs/library/shared/`, asks for besides system calls."""

from __future__ import annotations

from carat_sim.kernel.files import sys_open
from carat_sim.kernel.files.descriptors import Console
from carat_sim.libc.abi import Int, Long, Ptr, Size, export
from carat_sim.libc.library import ERRNO, Libc
from carat_sim.libc.strings import error_message
from carat_sim.machine import library_variables
from carat_sim.machine.pointers import Pointer
from carat_sim.machine.traps import Blocked

_FULLY_BUFFERED, _LINE_BUFFERED, _UNBUFFERED = range(3)
_HAS_WAITERS, _IS_EXPLICIT = 1 << 30, 1 << 29  # in a stream's lock, beside its holder's number
# Processes that these make have no native run to match, so their output is kept in order.
_OWN_PROCESSES = ("sim_spawn", "sim_domain")


@export()
def __sim_take(c: Libc, size: Size) -> Ptr:
    return Pointer(c.own_memory.take(size))


@export()
def __sim_give(c: Libc, block: Ptr) -> None:
    c.own_memory.give(block.address)


@export()
def __sim_errno_place(c: Libc) -> Ptr:
    variable = c.thread.locals.get(ERRNO)
    return variable.pointer if variable else Pointer(library_variables.ERRNO)


@export()
def __sim_message(c: Libc, number: Int) -> Ptr:
    c.own_memory.give(c.state.get("message", 0))
    c.state["message"] = address = c.own_memory.copy_of(error_message(c, number))
    return Pointer(address)


@export()
def __sim_open_nameless(c: Libc) -> Int:
    return sys_open.open_nameless(c.task, "a temporary file")


@export()
def __sim_buffering(c: Libc, number: Int) -> Int:
    if c.kernel.settings["libc.buffers"] == "off":
        return _UNBUFFERED
    if not isinstance(console := c.task.descriptors.open.get(number), Console):
        return _FULLY_BUFFERED
    declared = c.process.image.code.program.module.declared
    if c.services.programs_started > 1 or any(each in declared for each in _OWN_PROCESSES):
        return _UNBUFFERED
    return _LINE_BUFFERED if console.is_terminal else _FULLY_BUFFERED


def _stage(c: Libc, number: int) -> None:
    if isinstance(console := c.task.descriptors[number], Console):
        c.services.terminal.stage(number, console.channel)


@export(sees_to_signals=True)
def __sim_read(c: Libc, number: Int, buffer: Ptr, size: Size) -> Long:
    done: int = c.syscall("read", number, buffer, size)
    _stage(c, number)
    return done


@export(sees_to_signals=True)
def __sim_write(c: Libc, number: Int, cursor: Ptr, size: Size) -> Long:
    """It moves a pointer past what has been written."""
    data = c.memory.read_pointer(cursor)
    done: int = c.syscall("write", number, data, size)
    c.memory.write_pointer(cursor, data + done)
    _stage(c, number)
    return done


@export()
def __sim_wait_for_stream(c: Libc, lock: Ptr) -> None:
    """Its holder may have been cancelled, or have left the library by a longjmp."""
    state = c.memory.read_int(lock, 4)
    holder = c.process.threads.get(state % _IS_EXPLICIT)
    frames = holder.context.frames() if holder else ()
    if holder and (state & _IS_EXPLICIT or any(each.routine.in_library for each in frames)):
        c.memory.write_int(lock, 4, state | _HAS_WAITERS)
        raise Blocked(("thread", holder.number), f"a stream that thread {holder.number} is using")
    c.memory.write_int(lock, 4, 0)


@export()
def __sim_wake_for_stream(c: Libc, holder: Int) -> None:
    c.kernel.scheduler.wake(("thread", holder))
