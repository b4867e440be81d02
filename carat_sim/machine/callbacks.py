"""Pointers through which C can call Python.

Some builds of cffi, such as conda's, want memory that is writable and executable at once, which
Apple's processors refuse. ctypes asks the system's libffi, and llvmlite needs it anyway.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from carat_sim.machine.mechanisms import c

OnError = Callable[[Any, Any, Any], None]  # is given an exception's type, value and traceback
_ENTRY = "_enter_from_c"


def callback(type_: Any, function: Callable[..., Any], on_error: OnError | None = None) -> Any:
    """Its parameters are integers and pointers. C gets 0 from a function that raises."""
    try:
        return c.ffi.callback(type_, function, onerror=on_error)
    except MemoryError:
        return _through_ctypes(type_, function, on_error or sys.excepthook)


def _through_ctypes(type_: Any, function: Callable[..., Any], on_error: OnError) -> Any:
    def argument(kind: Any, word: int) -> Any:
        value = c.ffi.cast(kind, word)  # which drops the bits that a narrow type leaves undefined
        return value if kind.kind == "pointer" else int(value)

    def _enter_from_c(*words: int) -> int:
        try:
            result = function(*map(argument, type_.args, words))
            return int(c.ffi.cast("u64", result or 0))
        except BaseException:
            on_error(*sys.exc_info())
            return 0

    _catch_early_interrupts()
    prototype = ctypes.CFUNCTYPE(ctypes.c_uint64, *[ctypes.c_uint64] * len(type_.args))
    closure = prototype(_enter_from_c)
    pointer = c.ffi.cast(type_, ctypes.cast(closure, ctypes.c_void_p).value)
    return c.ffi.gc(pointer, lambda _: closure)  # which keeps the closure alive


@cache
def _catch_early_interrupts() -> None:
    """Ctrl-C is raised as Python is entered, before any `try`, and ctypes would only print it."""
    usual_hook = sys.unraisablehook

    def hook(lost: Any) -> None:
        frame = lost.exc_traceback and lost.exc_traceback.tb_frame
        if frame and frame.f_code.co_name == _ENTRY:
            frame.f_locals["on_error"](lost.exc_type, lost.exc_value, lost.exc_traceback)
        else:
            usual_hook(lost)

    sys.unraisablehook = hook
