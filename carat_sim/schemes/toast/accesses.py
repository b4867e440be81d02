"""The proxy calls that the compiler puts at each access through a typed pointer.

The instruction itself works on a copy at address 0: `open` fills that, and `close` writes it back.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from itertools import islice

from carat_sim.ir.model import Signature
from carat_sim.ir.types import I32, PTR
from carat_sim.kernel.naming import locations_of, users_place
from carat_sim.kernel.process.process import Call
from carat_sim.libc.abi import Int, Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.machine import mechanisms
from carat_sim.machine.frames import TRACE_DEPTH
from carat_sim.machine.pointers import FIRST_ADDRESS, Access
from carat_sim.machine.traps import Blocked, Fatal, Syscall
from carat_sim.schemes.toast.persistent import Persistent
from carat_sim.schemes.toast.proxy import DeviceError
from carat_sim.schemes.toast.runtime import Data, runtime_of

RETRY, CONTINUE = 0, 1  # any other answer of a handler is abort
LOAD, STORE, UPDATE = range(3)
_FLUSH, _FENCE = 1, 2
_HANDLER = Signature(I32, (PTR,))
_ERROR = struct.Struct("<4iQ")  # struct toast_error, up to its data


def _read(c: Libc, space: int, pointer: Ptr, size: int) -> Data:
    toast = runtime_of(c)
    if not (place := toast.admit(c.memory, space, pointer, size, Access.READ)):
        address = pointer.without_epoch().address
        return Data(c.kernel.space.peek(address, size), toast.held_at(address, size))
    return _handled(c, space, Data(bytes(size)), False, lambda _: toast.read(space, *place, size))


def _write(c: Libc, space: int, pointer: Ptr, data: Data, then: int) -> None:
    toast = runtime_of(c)
    size = len(data.raw)
    place = toast.admit(c.memory, space, pointer, size, Access.WRITE) if space else None
    if not place:
        c.memory.write(pointer := pointer.without_epoch(), data.raw)
        for offset, handle in data.pointers.items():
            c.memory.write_pointer(pointer + offset, c.table.from_handle(handle))
        return

    def write(data: Data) -> Data:
        toast.write(space, *place, data)
        if then & _FLUSH:
            toast.flush(space, *place, size)
        if then & _FENCE:
            toast.fence(space)
        return data

    _handled(c, space, data, True, write)


def _handled(c: Libc, space: int, data: Data, is_write: bool, act: Callable[[Data], Data]) -> Data:
    """A handler runs on a thread of its own, and the access then restarts with its answer."""
    kernel = c.kernel
    thread = c.thread
    proxy = runtime_of(c).proxies[space]
    if thread.progress and thread.progress[0] == is_write:
        (_, number, record), thread.progress = thread.progress, None
        answer = kernel.scheduler.finished.pop(number).result
        corrected = kernel.space.peek(record.address + _ERROR.size, len(data.raw))
        kernel.allocator.free(record)
        if answer == CONTINUE:
            return Data(corrected)
        if answer != RETRY:
            proxy.counts["aborted"] += 1
            if isinstance(proxy, Persistent):
                proxy.end(commits=False)
            return Data(bytes(len(data.raw)))
    try:
        runtime_of(c).maybe_fail(space)
        return act(data)
    except DeviceError as error:
        proxy.counts["errors"] += 1
        raise _calling_handler(c, space, str(error), is_write, data.raw) from None


def _calling_handler(c: Libc, space: int, why: str, is_write: bool, data: bytes) -> Fatal | Syscall:
    kernel, thread = c.kernel, c.thread
    if not (handler := c.state.get("handlers", {}).get(space)):
        name = runtime_of(c).proxies[space].type.name
        return Fatal("abort", f"{why}, in {name} memory, and no error handler is registered")
    frames = islice(thread.context.own_frames(), TRACE_DEPTH)
    place = users_place(
        [p for f in frames for p in locations_of(thread.context.code, f.routine, f.pc)]
    )
    facts = space, int(why != "an injected error"), is_write, place.line if place else 0, len(data)

    def start() -> None:
        record = kernel.moves.allocate_now(c.process.number, "heap", _ERROR.size + len(data))
        kernel.space.poke(c.process.number, record.address, _ERROR.pack(*facts) + data)
        call = Call(handler.address, _HANDLER, (kernel.table.handle(record.pointer),))
        runner = kernel.loader.start_thread(c.process, [call])
        runner.is_called, thread.progress = True, (is_write, runner.number, record)
        raise Blocked(("thread", runner.number), "its error handler to return")

    return Syscall(start)


@export()
def __proxy_open(c: Libc, space: Int, pointer: Ptr, size: Size, purpose: Int) -> None:
    kernel = c.kernel
    if size > FIRST_ADDRESS // 2:
        raise Fatal("unsupported", f"a typed access of {size} bytes in one register is too large")
    if purpose == UPDATE:
        runtime_of(c).drain()  # a locked instruction is a fence
    data = Data(bytes(size)) if purpose == STORE else _read(c, space, pointer, size)
    kernel.escapes.clobber(0, FIRST_ADDRESS // 2)
    c.machine.memory.write(0, data.raw)
    for offset, handle in data.pointers.items():
        kernel.escapes.store(offset, kernel.table.from_handle(handle))


@export()
def __proxy_close(c: Libc, space: Int, pointer: Ptr, size: Size, then: Int) -> None:
    kernel = c.kernel
    held = {at: kernel.table.handle(each) for at, each in kernel.escapes.held_in(0, size).items()}
    _write(c, space, pointer, Data(c.machine.memory.data[:size], held), then)
    kernel.escapes.clobber(0, size)


@export()
def __proxy_copy(
    c: Libc, into: Int, target: Ptr, out_of: Int, source: Ptr, size: Size, then: Int
) -> None:
    if size:
        with runtime_of(c).one_call():
            _write(c, into, target, _read(c, out_of, source, size), then)
        c.machine.call(mechanisms.c.user_count_bulk, size, 2)


@export()
def __proxy_fill(c: Libc, space: Int, target: Ptr, byte: Int, size: Size, then: Int) -> None:
    if size:
        size = min(size, c.machine.memory.size + 1)  # which is enough to fault
        _write(c, space, target, Data(bytes([byte % 256]) * size), then)
        c.machine.call(mechanisms.c.user_count_bulk, size, 1)
