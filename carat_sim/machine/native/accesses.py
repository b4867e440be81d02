"""Addresses, and loads and stores as `hardware/accesses.c` makes them.

`fast_accesses.py` has the quick way for optimised code, which falls back on this one.
"""

from __future__ import annotations

from carat_sim.compiler import hooks
from carat_sim.ir.model import Instruction, Value, address_terms
from carat_sim.ir.stack import STACK_ALIGNMENT
from carat_sim.ir.types import I64, PTR, Scalar, Type, int_type, scalars_in
from carat_sim.machine.interpreter.accesses import KEEPS_OLD_IF
from carat_sim.machine.interpreter.operands import lane_type
from carat_sim.machine.mechanisms import c
from carat_sim.machine.native import arithmetic
from carat_sim.machine.native.arithmetic import as_integer, from_integer, resize
from carat_sim.machine.native.emitter import Emitter
from carat_sim.machine.native.words import NONE, TooRare, Word, Words, require_small
from carat_sim.machine.pointers import NOWHERE, Access


def element_address(out: Emitter, instruction: Instruction) -> Words:
    offset, terms = address_terms(instruction)
    base = out.scalar(instruction.operands[0])
    if instruction.type is not PTR:
        raise TooRare
    address = base.bits
    for index, scale in terms:
        (word,) = out.number(index)
        address = out.add(address, out.let(f"mul {resize(out, word, I64, True)}, {scale}"))
    return [
        Word(PTR, out.add(address, (offset + (1 << 63)) % (1 << 64) - (1 << 63)), base.identity)
    ]


def in_stack(out: Emitter, depth: str) -> Word:
    if out.in_library:
        return Word(PTR, out.let(f"sub i64 {out.of_context('library_stack')}, {depth}"))
    facts = out.path.facts
    if "top" not in facts:
        lowest = out.load("i64", out.of_context("stack.block.address"))
        facts["top"] = out.add(lowest, out.of_context("stack.origin"))
    address = out.let(f"sub i64 {facts['top']}, {depth}")
    return Word(PTR, address, out.of_context("stack.block.identity"))


def check_object(out: Emitter, pointer: Word, size: int, kind: Access) -> None:
    """For an access that has no guard of its own."""
    if out.code.pipeline.passes.knows_objects:
        out.ask("check_for_library", pointer.identity, pointer.bits, size, kind, c.TO_COPY)


def align_depth(out: Emitter, depth: str, align: int) -> str:
    align = max(align, STACK_ALIGNMENT)
    return out.let(f"and i64 {out.add(depth, align - 1)}, {-align}")


def alloca(out: Emitter, instruction: Instruction) -> Words:
    if fixed := out.routine.layout.slots.get(instruction.result.name):
        return _variable(out, instruction, out.add(out.sp(), -fixed[0]), fixed[1])
    arithmetic.require_host_type(lane_type(instruction.operands[0].type))
    count = resize(out, out.number(instruction.operands[0])[0], I64)
    size = instruction.element.size
    out.require(out.let(f"icmp ult {count}, {(1 << 48) // max(size, 1)}"))
    length = out.let(f"mul {count}, {size}")
    depth = align_depth(out, out.add(out.sp(), length), instruction.align)
    out.require(out.has_room(depth))
    out.set("%frame", "Frame.sp", depth)
    return _variable(out, instruction, depth, length)


def _variable(out: Emitter, alloca: Instruction, depth: str, size: object) -> Words:
    pointer = in_stack(out, depth)
    if alloca.attached(hooks.NEW_OBJECT):
        number = out.get("%frame", "Frame.routine")
        identity = out.call("local_begin", "%cpu", pointer.bits, size, number, out.pc)
        pointer = pointer._replace(identity=identity)
    return [pointer]


class Place:
    """Of an access. `at` is where in Memory it is, if the back end has said."""

    def __init__(self, out: Emitter, pointer: Value) -> None:
        self.address = out.scalar(pointer).bits
        self.at = str(NOWHERE)
        self.register = out.base_register(pointer)


def is_simple(type_: Type) -> bool:
    return isinstance(type_, Scalar) and type_.bits in (8, 16, 32, 64)


def load(out: Emitter, instruction: Instruction) -> Words:
    (pointer,), type_ = instruction.operands, instruction.type
    if not is_simple(type_):
        return _read(out, _reach(out, pointer, type_, Access.READ), type_)
    assert isinstance(type_, Scalar)
    return [load_from(out, Place(out, pointer), type_)]


def load_from(out: Emitter, access: Place, type_: Scalar) -> Word:
    out.save()
    if type_ is PTR or type_ is I64:
        bits = out.ask("access_load_word", access.at, access.address, access.register)
        return Word(type_, bits, out.get(out.offset("%cpu", argument_offset(0)), "Value.identity"))
    bits = out.ask("access_load", access.at, access.address, type_.stored, access.register)
    return narrow(out, bits, type_)


def store(out: Emitter, instruction: Instruction) -> Words:
    operand, pointer = instruction.operands
    value = out.value(operand)
    type_ = operand.type
    if is_simple(type_):
        is_tracked = instruction.attached(hooks.ESCAPE) is not None
        store_to(out, Place(out, pointer), value[0], is_tracked)
    else:
        _write(out, instruction, _reach(out, pointer, type_, Access.WRITE), value, type_)
    return []


def store_to(out: Emitter, access: Place, word: Word, is_tracked: bool) -> None:
    out.save()
    place = access.at, access.address
    if word.identity == NONE:
        out.ask("access_store", *place, word.type.stored, access.register, widen(out, word))
    else:
        out.ask("access_store_word", *place, access.register, word.bits, word.identity, is_tracked)


def argument_offset(position: int) -> int:
    return int(c.ffi.offsetof("Cpu", "arguments", position))


def widen(out: Emitter, word: Word) -> str:
    return resize(out, as_integer(out, word), I64).bits


def narrow(out: Emitter, bits: str, type_: Scalar) -> Word:
    return from_integer(out, resize(out, Word(I64, bits), int_type(type_.bits)), type_)


# Every other access takes the interpreter's steps, one by one.


def _reach(out: Emitter, pointer: Value, type_: Type, kind: Access) -> str:
    require_small(type_)
    scalars = [scalar for _, scalar in scalars_in(type_)]
    if any(each.bits % 8 and len(scalars) > 1 for each in scalars):
        raise TooRare
    address = out.scalar(pointer).bits
    out.save()
    return out.ask("access_reach", address, type_.stored, kind, out.base_register(pointer))


def _read(out: Emitter, at: str, type_: Type) -> Words:
    value = []
    for offset, scalar in scalars_in(type_):
        place = out.add(at, offset)
        identity = NONE
        if scalar is PTR or scalar is I64:
            identity = out.ask("read_identity", place)
        else:
            out.ask("escapes_expose", place, scalar.stored)
        stored = int_type(8 * scalar.stored)
        bits = Word(stored, out.load(stored.text, out.fact("%cpu", "Cpu.memory.data"), place))
        word = from_integer(out, resize(out, bits, int_type(scalar.bits)), scalar)
        value.append(word._replace(identity=identity))
    return value


def _write(out: Emitter, instruction: Instruction, at: str, value: Words, type_: Type) -> None:
    is_tracked = instruction.attached(hooks.ESCAPE) is not None
    for (offset, scalar), word in zip(scalars_in(type_), value, strict=True):
        if scalar is PTR or scalar is I64:
            out.ask("write_word", out.add(at, offset), word.bits, word.identity, is_tracked)
            continue
        whole = as_integer(out, word)
        for done in range(0, scalar.stored, 8):
            part = widen(out, Word(whole.type, out.let(f"lshr {whole}, {8 * done}")))
            out.ask("write_bits", out.add(at, offset + done), min(8, scalar.stored - done), part)
    out.ask("access_finish")


def read_modify_write(out: Emitter, instruction: Instruction) -> Words:
    (pointer, operand), operation = instruction.operands, instruction.predicate
    if operation not in ("xchg", "add", "sub", "and", "or", "xor", *KEEPS_OLD_IF):
        raise TooRare
    given = out.scalar(operand)
    at = _reach(out, pointer, given.type, Access.WRITE)
    (old,) = _read(out, at, given.type)
    new = given
    if operation in KEEPS_OLD_IF:
        keeps = arithmetic.holds(out, KEEPS_OLD_IF[operation], old, given)
        new = arithmetic.choose(out, keeps, old, given)
    elif operation != "xchg":
        new = arithmetic.calculate(out, operation, old, given)
    _write(out, instruction, at, [new], given.type)
    return [old]


def compare_exchange(out: Emitter, instruction: Instruction) -> Words:
    pointer, expected, new = instruction.operands
    wanted, given = out.scalar(expected), out.scalar(new)
    at = _reach(out, pointer, given.type, Access.WRITE)
    (old,) = _read(out, at, given.type)
    is_same = arithmetic.holds(out, "eq", old, wanted)
    _write(out, instruction, at, [arithmetic.choose(out, is_same, given, old)], given.type)
    return [old, is_same]
