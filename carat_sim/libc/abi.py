"""How a Python function becomes a C function: `@export`, and annotations that name C types.

A function may be restarted after any trap, so it makes its checked accesses before it changes
anything else.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from carat_sim.ir.types import DOUBLE, FLOAT, FP80, I32, I64, PTR, VOID, Type
from carat_sim.kernel.abi import CError, Errno, Int, Long, Ptr, Size, UInt
from carat_sim.machine.floats import Real

__all__ = ["CError", "Errno", "Int", "Long", "Ptr", "Size", "UInt"]  # besides those below

Double: TypeAlias = float
Float: TypeAlias = float
LongDouble: TypeAlias = Real
Varargs: TypeAlias = list[Ptr]  # integers and pointers

C_TYPES: dict[str, Type] = {
    "Ptr": PTR, "Int": I32, "UInt": I32, "Long": I64, "Size": I64, "None": VOID,
    "Double": DOUBLE, "Float": FLOAT, "LongDouble": FP80,
}  # fmt: skip


@dataclass(frozen=True)
class Export:
    function: Callable[..., Any]
    parameters: tuple[str, ...]  # the names of C types
    result: str
    fails_with: int
    sees_to_signals: bool  # or else it fails with EINTR if a handler has cut its wait short


EXPORTS: dict[str, Export] = {}

Function = TypeVar("Function", bound=Callable[..., Any])


def export(
    *aliases: str, fails_with: int | None = None, sees_to_signals: bool = False
) -> Callable[[Function], Function]:
    """Export under the function's own name, less any trailing underscore, and the aliases."""

    def register(function: Function) -> Function:
        _, *parameters, result = function.__annotations__.values()
        for name in (function.__name__.rstrip("_"), *aliases):
            define(name, function, parameters, result, fails_with, sees_to_signals)
        return function

    return register


def define(
    name: str,
    function: Callable[..., Any],
    parameters: list[str],
    result: str,
    fails_with: int | None = None,
    sees_to_signals: bool = False,
) -> None:
    if fails_with is None:
        fails_with = 0 if result in ("Ptr", "Size") else -1
    EXPORTS[name] = Export(function, tuple(parameters), result, fails_with, sees_to_signals)
