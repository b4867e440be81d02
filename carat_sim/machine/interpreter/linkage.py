"""Calls and returns: finding a callee, laying out its arguments, and delivering its result.

Variadic arguments all go to the System V overflow area, and `va_start` marks the register areas as
used up, so a program's own `va_arg` code finds them there.
"""

from __future__ import annotations

from carat_sim.ir.model import Instruction, Signature
from carat_sim.ir.stack import LINK_SIZE, STACK_ALIGNMENT
from carat_sim.ir.types import I64, PTR, Scalar, Type, align_up, scalars_in
from carat_sim.machine.frames import Context
from carat_sim.machine.interpreter.casts import adapt
from carat_sim.machine.interpreter.guards import need_stack
from carat_sim.machine.interpreter.operands import Running
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import Pointer
from carat_sim.machine.routine import Routine
from carat_sim.machine.slots import Datum, pointer_of, scalars_of, word_of, zero
from carat_sim.machine.traps import Fatal, unsupported

REGISTERS_USED_UP = (48).to_bytes(4, "little") + (176).to_bytes(4, "little") + bytes(16)


def function_at(context: Context, pointer: Pointer) -> str:
    name = context.image.entry_at(pointer.address)
    if not isinstance(name, str):
        message = f"call to {pointer.address:#x}, which is not the entry of a function"
        raise Fatal("protection", message, pointer)
    return name


def callee_of(run: Running, call: Instruction) -> str:
    module = run.context.code.program.module
    if call.callee in module.bodies or call.callee in module.declared:
        return call.callee
    return function_at(run.context, run.pointer(call.operands[-1]))


def call_library(
    run: Running, name: str, signature: Signature, sp: int, arguments: list[Datum]
) -> Datum:
    need_stack(run, sp + LINK_SIZE)
    return run.context.library.call(name, signature, arguments)


def enter(run: Running, callee: Routine, given: Signature, sp: int, arguments: list[Datum]) -> None:
    """Push a frame for a call, which may not agree with its callee about the types."""
    declared = callee.function.signature
    triples = zip(arguments, given.parameters, declared.parameters, strict=False)
    passed = [adapt(run.machine, value, have, want) for value, have, want in triples]
    passed += map(zero, declared.parameters[len(passed) :])

    extras, size = variadic_offsets(given, len(passed) if declared.variadic else len(arguments))
    varargs = depth = sp + size
    copies = []
    for position, pointee, align in declared.by_value:
        depth = align_up(depth + pointee.size, max(align, STACK_ALIGNMENT))
        copies.append((position, pointee.size, depth))
    depth += callee.layout.size
    need_stack(run, depth)

    context, memory = run.context, run.context.library.memory
    pointees = {position: pointee for position, pointee, _ in given.by_value}
    for position, offset in extras:
        target = context.in_newest_block(varargs - offset)
        if position in pointees:
            memory.copy(target, pointer_of(arguments[position]), pointees[position].size)
        else:
            _spill(run, target, arguments[position], given.parameters[position])
    for position, length, at in copies:
        memory.copy(context.in_newest_block(at), pointer_of(passed[position]), length)
        passed[position] = context.in_newest_block(at)

    frame = context.push(callee, depth)
    frame.raw.flags = 0 if declared.result is given.result else c.MISTYPED
    for slot, value in zip(callee.convention.parameters, passed, strict=True):
        slot.write(frame.words, value)
    if callee.layout.is_dynamic:
        frame.words[callee.convention.end : callee.convention.end + 3] = sp, varargs, depth


def variadic_offsets(given: Signature, first: int) -> tuple[list[tuple[int, int]], int]:
    """The position and offset of each argument from `first` on, and the bytes that they take."""
    pointees = {position: pointee for position, pointee, _ in given.by_value}
    offsets, size = [], 0
    for position in range(first, len(given.parameters)):
        type_ = pointees.get(position, given.parameters[position])
        size = align_up(size, _alignment(type_))
        offsets.append((position, size))
        size += align_up(type_.size, 8)
    return offsets, align_up(size, STACK_ALIGNMENT)


def _alignment(type_: Type) -> int:
    return min(max(type_.align, 8), STACK_ALIGNMENT)


def _spill(run: Running, target: Pointer, value: Datum, type_: Type) -> None:
    memory = run.context.library.memory
    for (offset, scalar), word in zip(scalars_in(type_), scalars_of(value), strict=True):
        if scalar is PTR or scalar is I64:
            is_tracked = scalar is PTR or run.context.code.pipeline.passes.exact_tracking
            memory.write_pointer(target + offset, pointer_of(word), is_tracked)
        else:
            memory.write_int(target + offset, scalar.stored, run.observe(word))


def va_cursor(run: Running, va_list: Datum) -> Pointer:
    """Where a va_list keeps its place. In x86-64's that comes second; Apple's is nothing more."""
    module = run.context.code.program.module
    return pointer_of(va_list) + (0 if module.has_pointer_va_list(run.frame.routine.name) else 8)


def va_start(run: Running, va_list: Datum, area: Pointer) -> None:
    memory = run.context.library.memory
    cursor = va_cursor(run, va_list)
    if cursor != pointer_of(va_list):
        memory.write(pointer_of(va_list), REGISTERS_USED_UP)
    memory.write_pointer(cursor, area)


def va_arg(run: Running, instruction: Instruction) -> Datum:
    type_, memory = instruction.type, run.context.library.memory
    cursor = va_cursor(run, run.value(instruction.operands[0]))
    at = memory.read_pointer(cursor)
    at += -at.address % _alignment(type_)
    if not isinstance(type_, Scalar):
        raise unsupported(f"va_arg of {type_}")
    if type_ is PTR or type_ is I64:
        found = memory.read_pointer(at)
        value = word_of(found.address, found.identity)
    else:
        value = memory.read_int(at, type_.stored, signed=False)
    memory.write_pointer(cursor, at + align_up(type_.size, 8))
    return value
