"""Addresses, loads and stores."""

from __future__ import annotations

from carat_sim.compiler import hooks
from carat_sim.ir.model import Instruction, Value, address_terms
from carat_sim.ir.stack import STACK_ALIGNMENT
from carat_sim.ir.types import I64, PTR, Scalar, Type, VectorType, align_up, int_type, scalars_in
from carat_sim.machine import floats, integers, libm
from carat_sim.machine.interpreter import arithmetic, casts, guards, proxies
from carat_sim.machine.interpreter.operands import Running, lane_type, lanewise
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import WORD, Access
from carat_sim.machine.slots import (
    MAX_REGISTER_BYTES,
    Datum,
    Word,
    datum_of,
    pointer_of,
    scalars_of,
    word_of,
)
from carat_sim.machine.traps import unsupported

KEEPS_OLD_IF = {"max": "sgt", "min": "slt", "umax": "ugt", "umin": "ult"}


def element_address(run: Running, instruction: Instruction) -> Datum:
    """A getelementptr adds to an address, and keeps its identity."""
    offset, terms = address_terms(instruction)

    def scalar(base: Word, *indices: int) -> Word:
        pointer = pointer_of(base) + offset
        for index, (operand, scale) in zip(indices, terms, strict=True):
            pointer += integers.signed(index, lane_type(operand.type).bits) * scale
        return word_of(pointer.address, pointer.identity)

    base = run.value(instruction.operands[0])
    return lanewise(instruction.type, scalar, base, *(run.number(index) for index, _ in terms))


def alloca(run: Running, instruction: Instruction) -> Datum:
    frame = run.frame
    size = run.number(instruction.operands[0]) * instruction.element.size
    if fixed := frame.routine.layout.slots.get(instruction.result.name):
        depth = run.sp - fixed[0]
    else:
        depth = align_up(frame.sp + size, max(instruction.align, STACK_ALIGNMENT))
        guards.need_stack(run, depth)
        frame.raw.sp = depth
    pointer = run.in_stack(depth)
    if instruction.attached(hooks.NEW_OBJECT):
        where = frame.routine.number, frame.pc
        pointer.identity = run.machine.call(c.local_begin, pointer.address, size, *where)
    return pointer


def load(run: Running, instruction: Instruction) -> Datum:
    type_ = instruction.type
    if type_.size > MAX_REGISTER_BYTES:
        raise unsupported(f"a load of {type_.size} bytes")
    at = _reach(run, instruction, instruction.operands[0], type_.stored, Access.READ)
    return _read(run, at, type_)


def store(run: Running, instruction: Instruction) -> None:
    operand, pointer = instruction.operands
    value = run.value(operand)
    at = _reach(run, instruction, pointer, operand.type.stored, Access.WRITE)
    _write(run, instruction, at, value, operand.type)


def _reach(run: Running, instruction: Instruction, pointer: Value, size: int, kind: Access) -> int:
    """Where in Memory an access is to be made. The back end may refuse it, which is a trap."""
    if run.step.spaces:
        return proxies.open_copy(run, instruction, pointer, size)
    address = run.pointer(pointer).address
    register = run.frame.routine.base_register(pointer)
    return int(run.machine.call(c.access_reach, address, size, kind, register))


def _as_stored(type_: Type) -> Type:
    """The lanes of a vector such as <8 x i1> share bytes, so it is stored as one integer."""
    is_packed = isinstance(type_, VectorType) and type_.element.bits % 8
    return int_type(8 * type_.stored) if is_packed else type_


def _read(run: Running, at: int, type_: Type) -> Datum:
    stored = _as_stored(type_)
    scalars = [_read_scalar(run, at + offset, each) for offset, each in scalars_in(stored)]
    value = datum_of(scalars, stored)
    return value if stored is type_ else casts.unpack(value, type_)


def _read_scalar(run: Running, at: int, type_: Scalar) -> Word:
    """A whole pointer comes with its identity. Reading part of one pins what it points to."""
    identity = 0
    if type_ is PTR or type_ is I64:
        identity = run.machine.call(c.read_identity, at)
    else:
        run.machine.call(c.escapes_expose, at, type_.stored)
    bits = int.from_bytes(run.machine.memory.data[at : at + type_.stored], "little")
    return word_of(bits % (1 << type_.bits), identity)


def _write(run: Running, instruction: Instruction, at: int, value: Datum, type_: Type) -> None:
    stored = _as_stored(type_)
    if stored is not type_:
        value = casts.pack(run, value, type_)
    is_tracked = instruction.attached(hooks.ESCAPE) is not None
    for (offset, scalar), word in zip(scalars_in(stored), scalars_of(value), strict=True):
        _write_scalar(run, at + offset, scalar, word, is_tracked)
    if run.step.spaces:
        proxies.close_copy(run, instruction, type_.stored)
    else:
        run.machine.call(c.access_finish)


def _write_scalar(run: Running, at: int, type_: Scalar, word: Word, is_tracked: bool) -> None:
    """Storing a pointer makes the slot an escape. Storing over one ends that."""
    given = pointer_of(word)
    if type_ is PTR or type_ is I64:
        run.machine.call(c.write_word, at, given.address, given.identity, is_tracked)
        return
    for done in range(0, type_.stored, 8):
        bits = given.address >> 8 * done & WORD
        run.machine.call(c.write_bits, at + done, min(8, type_.stored - done), bits)


def read_modify_write(run: Running, instruction: Instruction) -> Datum:
    pointer, operand = instruction.operands
    type_ = instruction.type
    given = run.value(operand)
    at = _reach(run, instruction, pointer, type_.stored, Access.WRITE)
    old = _read(run, at, type_)
    new = lanewise(type_, lambda a, b: _modified(run, instruction, a, b), old, given)
    _write(run, instruction, at, new, type_)
    return old


def _modified(run: Running, instruction: Instruction, old: Word, given: Word) -> Word:
    operation = instruction.predicate
    type_ = lane_type(instruction.type)
    if operation == "xchg":
        return given
    if operation in KEEPS_OLD_IF:
        return old if arithmetic.holds(run, KEEPS_OLD_IF[operation], type_, old, given) else given
    if operation in ("add", "sub", "and", "or", "xor", "fadd", "fsub"):
        return arithmetic.calculate(run, operation, type_, old, given)
    a, b = run.observe(old), run.observe(given)
    if operation == "nand":
        return ~(a & b) % (1 << type_.bits)
    if operation in ("fmax", "fmin"):
        reals = floats.from_bits(a, type_.bits), floats.from_bits(b, type_.bits)
        return floats.to_bits(libm.function(operation, type_.bits)(*reals), type_.bits)
    raise unsupported(f"atomicrmw {operation}")


def compare_exchange(run: Running, instruction: Instruction) -> Datum:
    pointer, expected, new = instruction.operands
    type_ = lane_type(new.type)
    wanted, given = run.value(expected), run.value(new)
    at = _reach(run, instruction, pointer, type_.stored, Access.WRITE)
    old = _read(run, at, type_)
    is_same = arithmetic.holds(run, "eq", type_, old, wanted)
    _write(run, instruction, at, given if is_same else old, type_)
    return old, is_same
