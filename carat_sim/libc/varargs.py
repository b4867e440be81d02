"""The variable arguments of printf and scanf, from a call or from a `va_list`."""

from __future__ import annotations

from collections import deque
from typing import Protocol

from carat_sim.ir.types import FP80, FloatType, Type
from carat_sim.kernel.memory.user_memory import UserMemory
from carat_sim.machine import floats
from carat_sim.machine.floats import Real
from carat_sim.machine.pointers import NULL, Pointer
from carat_sim.machine.slots import Datum, pointer_of


class Varargs(Protocol):
    def word(self) -> Pointer:
        """The next integer or pointer, with its identity if it has one."""

    def real(self, long_double: bool) -> Real: ...


class Passed:
    """Each class of argument has its own registers, so a mismatch does not shift the others."""

    def __init__(self, values: list[Datum], types: tuple[Type, ...]) -> None:
        self._words: deque[Pointer] = deque()
        self._doubles: deque[Real] = deque()
        self._long_doubles: deque[Real] = deque()
        for value, type_ in zip(values, types, strict=True):
            if isinstance(type_, FloatType):
                queue = self._long_doubles if type_ is FP80 else self._doubles
                queue.append(floats.from_bits(value, type_.bits))
            elif not isinstance(value, tuple):
                self._words.append(pointer_of(value))

    def word(self) -> Pointer:
        return self._words.popleft() if self._words else NULL

    def real(self, long_double: bool) -> Real:
        if long_double and self._long_doubles:  # on Apple's targets it is passed as a double
            return self._long_doubles.popleft()
        return self._doubles.popleft() if self._doubles else 0.0


class Listed:
    def __init__(self, memory: UserMemory, va_list: Pointer) -> None:
        self._memory = memory
        self._at = memory.read_pointer(va_list + 8)

    def word(self) -> Pointer:
        self._at += 8
        return self._memory.read_pointer(self._at + -8)

    def real(self, long_double: bool) -> Real:
        size, bits = (16, 80) if long_double else (8, 64)
        self._at += -self._at.address % size + size
        return floats.from_bits(self._memory.read_int(self._at + -size, bits // 8, False), bits)
