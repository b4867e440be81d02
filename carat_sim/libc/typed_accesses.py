"""The proxy calls that the compiler puts at each access through a typed pointer.

The instruction itself works on a copy at address 0: `open` fills that, and `close` writes it back.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import TYPE_CHECKING

from carat_sim.ir.model import Signature
from carat_sim.ir.types import I32, PTR
from carat_sim.kernel import naming
from carat_sim.kernel.memory import allocator
from carat_sim.kernel.moves import swap
from carat_sim.kernel.process import loader
from carat_sim.kernel.process.process import Call
from carat_sim.libc.abi import Int, Ptr, Size, export
from carat_sim.machine.pointers import EPOCH_BITS, FIRST_ADDRESS, WORD, Access
from carat_sim.machine.traps import Blocked, Fatal, Syscall
from carat_sim.toast.persistent import Persistent
from carat_sim.toast.proxy import DeviceError
from carat_sim.toast.runtime import Data

if TYPE_CHECKING:
    from carat_sim.libc.library import Libc

RETRY, CONTINUE = 0, 1  # any other answer of a handler is abort
LOAD, STORE, UPDATE = range(3)
_FLUSH, _FENCE = 1, 2
_HANDLER = Signature(I32, (PTR,))
_ERROR = struct.Struct("<4iQ")  # struct toast_error, up to its data


def _read(c: Libc, space: int, pointer: int, size: int) -> Data:
    toast = c.services.toast
    if not (place := toast.admit(c.memory, space, pointer, size, Access.READ)):
        address = pointer & WORD & ~EPOCH_BITS
        return Data(c.system.peek(address, size), toast.held_at(address, size))
    return _handled(c, space, Data(bytes(size)), False, lambda _: toast.read(space, *place, size))


def _write(c: Libc, space: int, pointer: int, data: Data, then: int) -> None:
    toast, size = c.services.toast, len(data.raw)
    if not (place := toast.admit(c.memory, space, pointer, size, Access.WRITE)):
        c.memory.write(pointer := pointer & ~EPOCH_BITS, data.raw)
        for offset, handle in data.pointers.items():
            c.memory.write_pointer(pointer + offset, c.system.table.from_handle(handle))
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
    system, thread, proxy = c.system, c.system.thread, c.services.toast.proxies[space]
    if thread.progress and thread.progress[0] == is_write:
        (_, number, record), thread.progress = thread.progress, None
        answer = system.finished.pop(number).result
        corrected = system.peek(record.address + _ERROR.size, len(data.raw))
        allocator.free(system, record)
        if answer == CONTINUE:
            return Data(corrected)
        if answer != RETRY:
            proxy.counts["aborted"] += 1
            if isinstance(proxy, Persistent):
                proxy.end(commits=False)
            return Data(bytes(len(data.raw)))
    try:
        c.services.toast.maybe_fail(space)
        return act(data)
    except DeviceError as error:
        proxy.counts["errors"] += 1
        raise _calling_handler(c, space, str(error), is_write, data.raw) from None


def _calling_handler(c: Libc, space: int, why: str, is_write: bool, data: bytes) -> Fatal | Syscall:
    system, thread = c.system, c.system.thread
    if not (handler := c.state.get("handlers", {}).get(space)):
        name = c.services.toast.proxies[space].type.name
        return Fatal("abort", f"{why}, in {name} memory, and no error handler is registered")
    place = naming.place(system, *system.where())
    facts = space, int(why != "an injected error"), is_write, place.line if place else 0, len(data)

    def start() -> None:
        record = swap.allocate_now(system, c.process, "heap", _ERROR.size + len(data))
        system.poke(c.process.number, record.address, _ERROR.pack(*facts) + data)
        call = Call(handler, _HANDLER, (system.table.handle(record.pointer),))
        runner = loader.start_thread(system, c.process, [call])
        runner.is_called, thread.progress = True, (is_write, runner.number, record)
        raise Blocked(("thread", runner.number), "its error handler to return")

    return Syscall(start)


@export()
def __toast_open(c: Libc, space: Int, pointer: Ptr, size: Size, purpose: Int) -> None:
    system = c.system
    if size > FIRST_ADDRESS // 2:
        raise Fatal("unsupported", f"a typed access of {size} bytes in one register is too large")
    if purpose == UPDATE:
        c.services.toast.drain()  # a locked instruction is a fence
    data = Data(bytes(size)) if purpose == STORE else _read(c, space, pointer, size)
    system.escapes.clobber(0, FIRST_ADDRESS // 2)
    system.memory.data[:size] = data.raw
    for offset, handle in data.pointers.items():
        system.escapes.escape(offset, system.table.from_handle(handle))


@export()
def __toast_close(c: Libc, space: Int, pointer: Ptr, size: Size, then: Int) -> None:
    system = c.system
    held = {at: system.table.handle(each) for at, each, _ in system.escapes.held_in(0, size)}
    _write(c, space, pointer, Data(system.memory.data[:size], held), then)
    system.escapes.clobber(0, size)


@export()
def __toast_copy(
    c: Libc, into: Int, target: Ptr, out_of: Int, source: Ptr, size: Size, then: Int
) -> None:
    if size:
        _write(c, into, target, _read(c, out_of, source, size), then)


@export()
def __toast_fill(c: Libc, space: Int, target: Ptr, byte: Int, size: Size, then: Int) -> None:
    if size:
        size = min(size, c.system.memory.size + 1)  # which is enough to fault
        _write(c, space, target, Data(bytes([byte % 256]) * size), then)
