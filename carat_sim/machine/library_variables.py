"""The shared library's variables. They point only to each other and to its functions, so their
addresses and first values are the same in every process."""

from __future__ import annotations

from collections.abc import Callable

from carat_sim.ir.model import (
    Aggregate,
    Bytes,
    Constant,
    ConstantExpression,
    Global,
    Value,
    address_terms,
)
from carat_sim.ir.module import Module
from carat_sim.ir.types import Type, align_up, members
from carat_sim.machine.pointers import LIBRARY_START

ERRNO = LIBRARY_START  # of a program that never reads it
_FIRST = ERRNO + 16


def addresses_of(module: Module) -> dict[str, int]:
    addresses, end = {}, _FIRST
    for name, variable in module.variables.items():
        addresses[name] = align_up(end, variable.align)
        end = addresses[name] + variable.type.size
    return addresses


def first_values(module: Module | None, address_of: Callable[[str], int]) -> bytes:
    data = bytearray(_FIRST - LIBRARY_START)

    def number(value: Value) -> int:
        if isinstance(value, ConstantExpression):
            return number(value.instruction.operands[0]) + address_terms(value.instruction)[0]
        assert isinstance(value, Global | Constant)
        return address_of(value.name) if isinstance(value, Global) else value.bits

    def write(at: int, value: Value, type_: Type) -> None:
        if isinstance(value, Aggregate):
            for (offset, inner), element in zip(members(type_), value.elements, strict=True):
                write(at + offset, element, inner)
        elif isinstance(value, Bytes):
            data[at : at + len(value.data)] = value.data
        elif bits := number(value):
            data[at : at + type_.stored] = bits.to_bytes(type_.stored, "little")

    for name, variable in module.variables.items() if module else ():
        assert variable.initializer is not None, name
        at = address_of(name) - LIBRARY_START
        data += bytes(at + variable.type.size - len(data))
        write(at, variable.initializer, variable.type)
    return bytes(data)
