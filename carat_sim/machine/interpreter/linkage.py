"""Calls and returns: finding a callee, laying out its arguments, and delivering its result.

Variadic arguments all go to the System V overflow area, and `va_start` marks the register areas as
used up, so a program's own `va_arg` code finds them there.
"""

from __future__ import annotations

from carat_sim.ir.model import Instruction, Signature
from carat_sim.ir.stack import LINK_SIZE, STACK_ALIGNMENT
from carat_sim.ir.types import I64, PTR, Scalar, Type, align_up, scalars_in
from carat_sim.machine.code import Code
from carat_sim.machine.frames import Context, Frame
from carat_sim.machine.interpreter.casts import adapt
from carat_sim.machine.interpreter.guards import need_stack
from carat_sim.machine.interpreter.operands import Running
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import ENTRY_SIZE, LIBRARY_CODE, LIBRARY_STACK, WORD, Pointer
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


def callee_of(run: Running, call: Instruction) -> tuple[Code, str]:
    """Its name, and the code that knows it by that."""
    code = run.code
    if call.callee in code.program.module.bodies or call.callee in code.program.module.declared:
        return code, call.callee
    pointer = run.pointer(call.operands[-1])
    number = (pointer.address - LIBRARY_CODE) // ENTRY_SIZE
    if run.in_library and code.first <= number < len(code.table):
        return code, code.name_of(number)
    return run.context.code, function_at(run.context, pointer)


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
    if callee.in_library:
        values = [(offset, arguments[at], given.parameters[at]) for at, offset in extras]
        _enter_library(run, callee, sp, passed, values, size)
        return
    if run.in_library:  # its frames are not done with the library's stack
        run.context.raw.may_call_library = False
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
    frame.raw.flags = 0 if declared.result is given.result else c.RETURNS_SLOWLY
    _fill_in(frame, passed, (sp, varargs, depth))


def _fill_in(frame: Frame, passed: list[Datum], depths: tuple[int, int, int]) -> None:
    convention = frame.routine.convention
    for slot, value in zip(convention.parameters, passed, strict=True):
        slot.write(frame.words, value)
    if frame.routine.layout.is_dynamic:
        frame.words[convention.end : convention.end + 3] = depths


def _enter_library(
    run: Running,
    callee: Routine,
    sp: int,
    passed: list[Datum],
    extras: list[tuple[int, Datum, Type]],
    extra_size: int,
) -> None:
    """Its frame is on the library's own stack, so the program's stays `sp` deep."""
    context = run.context
    if not run.in_library:
        need_stack(run, sp + LINK_SIZE)
    if not context.raw.library_stack:
        context.library.own_memory.lend_stack(context)
    is_outermost = context.raw.may_call_library and not run.in_library
    base = 0 if is_outermost else c.context_library_sp(context.raw)
    context.raw.may_call_library |= not base
    varargs = base + extra_size
    depth = varargs + callee.layout.size
    if depth > LIBRARY_STACK:
        raise Fatal("stack", "stack overflow: calls of the C library are nested too deeply")
    for offset, value, type_ in extras:
        word = pointer_of(scalars_of(value)[0])
        for done in range(0, type_.stored if isinstance(type_, Scalar) else 8, 8):
            bits = word.address >> 8 * done & WORD
            run.machine.call(c.library_stack_put, varargs - offset - done, bits, word.identity)
    frame = context.push(callee, sp)
    frame.raw.library_sp = depth
    frame.raw.flags = c.RETURNS_SLOWLY
    _fill_in(frame, passed, (base, varargs, depth))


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
    module = run.code.program.module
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
