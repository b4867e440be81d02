"""The host's memory: zeros that never move, and that cost nothing until they are touched."""

from __future__ import annotations

import mmap
import os
import sys
from contextlib import suppress
from functools import cache
from typing import Any, Protocol, cast

from carat_sim.errors import UsageError
from carat_sim.machine.callbacks import callback
from carat_sim.machine.mechanisms import c

_SMALL, _DENSE = 2 << 20, 1 << 30  # large pages are for what lies between these
_RESERVE, _RELEASE, _READ_WRITE = 0x2000, 0x8000, 4  # as Windows numbers them


class Reserved(Protocol):
    def __getitem__(self, span: slice, /) -> bytes: ...
    def __setitem__(self, span: slice, data: bytes, /) -> None: ...


@cache
def exhausted() -> Any:
    """For C to call when the host has no more."""

    def give_up() -> None:
        print("error: the host has run out of memory", file=sys.stderr, flush=True)
        os._exit(125)  # C is half way through something, and cannot go on

    return callback(c.ffi.typeof("void (*)(void)"), give_up)


def reserve(size: int) -> Reserved:
    """A buffer of whole chunks. It goes back when nothing refers to it."""
    try:
        return cast(Reserved, _reserve(size))
    except (OSError, OverflowError) as error:
        raise UsageError(f"this host cannot reserve {size >> 20} MB of memory: {error}") from None


if sys.platform != "win32":

    def _reserve(size: int) -> Any:
        no_reserve = 0x4000 if sys.platform == "linux" else 0  # Python names it only from 3.13
        memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | no_reserve)
        if sys.platform == "linux" and size > _SMALL:
            with suppress(OSError):  # large pages are quicker to reach, but not every kernel's
                memory.madvise(mmap.MADV_HUGEPAGE, _SMALL, min(size, _DENSE) - _SMALL)
        return memory

else:
    import atexit
    import ctypes

    _windows = ctypes.WinDLL("kernel32")

    def _function(name: str, type_: str) -> Any:
        return c.ffi.cast(type_, ctypes.cast(_windows[name], ctypes.c_void_p).value)

    @cache
    def _watched() -> Any:
        """The reservations that `host_memory.c` commits on demand."""
        memory = c.ffi.new("HostMemory *")
        memory.virtual_alloc = _function("VirtualAlloc", "void *(*)(u64, u64, u32, u32)")
        memory.exhausted = exhausted()
        c.host_memory_watch(memory)
        add_handler = _function("AddVectoredExceptionHandler", "void *(*)(u32, void *)")
        remove_handler = _function("RemoveVectoredExceptionHandler", "u32 (*)(void *)")
        atexit.register(remove_handler, add_handler(True, c.host_memory_fault))
        return memory

    def _reserve(size: int) -> Any:
        slot = next((each for each in _watched().reserved if not each.size), None)
        if slot is None:
            raise OSError("too many simulators are open")
        start = _watched().virtual_alloc(0, size, _RESERVE, _READ_WRITE)
        if not start:
            raise ctypes.WinError(c.ffi.getwinerror()[0])
        slot.start, slot.size = int(c.ffi.cast("u64", start)), size
        virtual_free = _function("VirtualFree", "int (*)(void *, u64, u32)")

        def release(start: Any) -> None:
            slot.size = 0
            virtual_free(start, 0, _RELEASE)

        return c.ffi.buffer(c.ffi.gc(start, release), size)
