"""Calls that are not a plain jump: through a pointer, variadic, by value, or of the wrong type.

Variadic arguments all go to the System V overflow area, and `va_start` marks the register areas as
used up, so a program's own `va_arg` code finds them there.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from carat_sim.ir.model import Signature
from carat_sim.ir.stack import LINK_SIZE, STACK_ALIGNMENT
from carat_sim.ir.types import (
    I64,
    PTR,
    VOID,
    FloatType,
    IntType,
    Type,
    align_up,
    is_composite,
    members,
)
from carat_sim.kernel.memory.mapped_memory import user_memory
from carat_sim.kernel.process.process import Process
from carat_sim.kernel.system import System
from carat_sim.machine import floats
from carat_sim.machine.cpu import Cpu
from carat_sim.machine.frames import Frame
from carat_sim.machine.lower.emitter import zero
from carat_sim.machine.plan import Plan
from carat_sim.machine.pointers import WORD
from carat_sim.machine.traps import Fatal, StackFull, unsupported

Arguments = tuple[Any, ...]
_REGISTERS_USED_UP = (48).to_bytes(4, "little") + (176).to_bytes(4, "little")


def convert(system: System, value: Any, have: Type, want: Type) -> Any:
    """Old C may pass or return a value as another type. Do what the registers would."""
    if have is want or want is VOID:
        return value
    if (have is PTR or isinstance(have, IntType)) and (want is PTR or isinstance(want, IntType)):
        if want is PTR:
            return system.provenance.as_pointer(value)
        word = value & WORD if value < 0 else value
        if want is I64:
            return word
        # This may run as a frame returns, where no trap can be raised, so it pins nothing:
        # natively, the upper half of such an address would be lost and the rest be garbage.
        return word % (1 << want.bits)
    if isinstance(have, FloatType) and isinstance(want, FloatType):
        return floats.round_to(value, want.bits)
    return zero(want)


@dataclass
class Callee:
    enter: Callable[[Arguments], object]
    plan: Plan | None = None  # None for a library function
    is_plain: bool = True  # it takes its arguments just as they are passed

    def frame(self, passed: Arguments) -> Frame:
        assert self.plan
        return Frame(self.plan.name, 0, dict(zip(self.plan.parameters, passed, strict=True)))


@cache
def _spreader(count: int) -> Callable[..., Callable[[Arguments], object]]:
    """`f(*arguments)` would use the C stack for each level of a guest's recursion."""
    spread = ", ".join(f"passed[{index}]" for index in range(count))
    text = f"lambda compiled, name: lambda passed: compiled(name)({spread})"
    return eval(text)  # type: ignore[no-any-return]


class Linkage:
    def __init__(self, system: System, process: Process, cpu: Cpu) -> None:
        self._system = system
        self._process = process
        self._cpu = cpu
        self._memory = user_memory(system)
        self._callees: dict[tuple[int, int], tuple[Callee, Signature]] = {}

    def prepare(
        self, pointer: int, signature: Signature, sp: int, arguments: Arguments
    ) -> tuple[Callee, Arguments]:
        key = pointer, id(signature)
        if key not in self._callees:
            self._callees[key] = self._resolve(pointer, signature), signature
        callee = self._callees[key][0]
        if callee.plan is None:
            self._need(sp + LINK_SIZE)
            return callee, arguments
        if callee.is_plain:
            self._need(sp := sp + callee.plan.layout.size)
            return callee, (sp, *arguments)
        return callee, self._lay_out(callee.plan, signature, sp, arguments)

    def _need(self, depth: int) -> None:
        if depth > self._cpu.names["room"]:
            raise StackFull(depth)

    def _resolve(self, pointer: int, signature: Signature) -> Callee:
        image = self._process.image
        name = image.entry_at(pointer)
        if not isinstance(name, str):
            message = f"call to {pointer & WORD:#x}, which is not the entry of a function"
            raise Fatal("protection", message, pointer)
        if name not in image.code.program.module.bodies:
            return Callee(self._process.library.resolve(name, signature))
        plan = image.code.plan(name)
        declared = plan.function.signature
        enter = _spreader(len(plan.parameters))(self._cpu.function, name)
        if declared.result is signature.result:
            return Callee(enter, plan, declared == signature and not plan.layout.elastic)

        def converting(passed: Arguments) -> object:
            return convert(self._system, enter(passed), declared.result, signature.result)

        return Callee(converting, plan, is_plain=False)

    def _lay_out(self, plan: Plan, given: Signature, base: int, arguments: Arguments) -> Arguments:
        declared, top = plan.function.signature, self._cpu.names["top"]
        count = len(declared.parameters)
        passed = [
            convert(self._system, value, have, want)
            for value, have, want in zip(
                arguments, given.parameters, declared.parameters, strict=False
            )
        ] + [zero(missing) for missing in declared.parameters[len(arguments) :]]
        pointees = {position: pointee for position, pointee, _ in given.by_value}
        extras, size = [], 0
        for position in range(count, len(arguments) if declared.variadic else 0):
            type_ = pointees.get(position, given.parameters[position])
            size = align_up(size, min(max(type_.align, 8), STACK_ALIGNMENT))
            extras.append((position, size))
            size += align_up(type_.size, 8)
        depth = varargs = base + align_up(size, STACK_ALIGNMENT)
        copies = []
        for position, pointee, align in declared.by_value:
            depth = align_up(depth + pointee.size, max(align, STACK_ALIGNMENT))
            copies.append((position, pointee.size, depth))
        self._need(sp := depth + plan.layout.size)
        for position, offset in extras:
            if position in pointees:
                self._memory.copy(
                    top - varargs + offset, arguments[position], pointees[position].size
                )
            else:
                self._spill(top - varargs + offset, arguments[position], given.parameters[position])
        for position, length, at in copies:
            self._memory.copy(top - at, passed[position], length)
            passed[position] = top - at
        return (sp, base, varargs, sp, *passed) if plan.layout.elastic else (sp, *passed)

    def _spill(self, pointer: int, value: Any, type_: Type) -> None:
        if type_ is PTR or type_ is I64:
            self._memory.write_pointer(
                pointer, value, type_ is PTR or self._system.provenance.exact
            )
        elif is_composite(type_):
            for (offset, inner), part in zip(members(type_), value, strict=True):
                self._spill(pointer + offset, part, inner)
        elif isinstance(type_, FloatType):
            self._memory.write_int(pointer, type_.stored, floats.to_bits(value, type_.bits))
        else:
            self._memory.write_int(pointer, type_.stored, value)

    def va_start(self, va_list: int, area: int, is_pointer: bool) -> None:
        if not is_pointer:
            self._memory.write(va_list, _REGISTERS_USED_UP + bytes(16))
        self._memory.write_pointer(va_list + 8 * (not is_pointer), area)

    def va_copy(self, target: int, source: int, is_pointer: bool) -> None:
        self.va_start(target, self._memory.read_pointer(source + 8 * (not is_pointer)), is_pointer)

    def va_arg(self, cursor: int, type_: Type) -> object:
        at = self._memory.read_pointer(cursor)
        at += -at % min(max(type_.align, 8), STACK_ALIGNMENT)
        if is_composite(type_):
            raise unsupported(f"va_arg of {type_}")
        value: object = self._memory.read_pointer(at) if type_ in (PTR, I64) else None
        if isinstance(value, int):
            value = convert(self._system, value, PTR, type_)
        else:
            bits = self._memory.read_int(at, type_.stored, signed=False)
            value = floats.from_bits(bits, type_.bits) if isinstance(type_, FloatType) else bits
        self._memory.write_pointer(cursor, at + align_up(type_.size, 8))
        return value
