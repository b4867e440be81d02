"""How a Python function becomes a C function: `@export`, and annotations that name C types.

A function may be restarted after any trap, so it makes its checked accesses before it changes
anything else.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeAlias, TypeVar

from carat_sim.ir.types import DOUBLE, FLOAT, FP80, I32, I64, PTR, VOID, Type
from carat_sim.machine.floats import Real
from carat_sim.machine.pointers import Pointer

Ptr: TypeAlias = Pointer
Int: TypeAlias = int
UInt: TypeAlias = int
Long: TypeAlias = int
Size: TypeAlias = int
Double: TypeAlias = float
Float: TypeAlias = float
LongDouble: TypeAlias = Real

C_TYPES: dict[str, Type] = {
    "Ptr": PTR, "Int": I32, "UInt": I32, "Long": I64, "Size": I64, "None": VOID,
    "Double": DOUBLE, "Float": FLOAT, "LongDouble": FP80,
}  # fmt: skip

EOF = -1


class Errno(IntEnum):
    """Linux's numbers, whatever the host's are."""

    EPERM = 1
    ENOENT = 2
    ESRCH = 3
    EINTR = 4
    EIO = 5
    ENXIO = 6
    E2BIG = 7
    ENOEXEC = 8
    EBADF = 9
    ECHILD = 10
    EAGAIN = 11
    ENOMEM = 12
    EACCES = 13
    EFAULT = 14
    EBUSY = 16
    EEXIST = 17
    EXDEV = 18
    ENODEV = 19
    ENOTDIR = 20
    EISDIR = 21
    EINVAL = 22
    EMFILE = 24
    ENOTTY = 25
    ENOSPC = 28
    ESPIPE = 29
    EPIPE = 32
    EDOM = 33
    ERANGE = 34
    EDEADLK = 35
    ENAMETOOLONG = 36
    ENOSYS = 38
    ENOTEMPTY = 39
    EILSEQ = 84
    ETIMEDOUT = 110


class CError(Exception):
    """Sets errno, and makes the function return its `fails_with` value."""

    def __init__(self, errno: Errno) -> None:
        self.errno = errno


@dataclass(frozen=True)
class Export:
    function: Callable[..., Any]
    parameters: tuple[str, ...]  # the names of C types
    result: str
    fails_with: int


EXPORTS: dict[str, Export] = {}

Function = TypeVar("Function", bound=Callable[..., Any])


def export(*aliases: str, fails_with: int | None = None) -> Callable[[Function], Function]:
    """Export under the function's own name, less any trailing underscore, and the aliases."""

    def register(function: Function) -> Function:
        _, *parameters, result = function.__annotations__.values()
        for name in (function.__name__.rstrip("_"), *aliases):
            define(name, function, parameters, result, fails_with)
        return function

    return register


def define(
    name: str,
    function: Callable[..., Any],
    parameters: list[str],
    result: str,
    fails_with: int | None = None,
) -> None:
    if fails_with is None:
        fails_with = 0 if result in ("Ptr", "Size") else -1
    EXPORTS[name] = Export(function, tuple(parameters), result, fails_with)
