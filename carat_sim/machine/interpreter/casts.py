"""Conversions between types."""

from __future__ import annotations

from functools import partial

from carat_sim.ir.model import Instruction
from carat_sim.ir.types import I64, PTR, VOID, FloatType, IntType, Scalar, Type, scalars_in
from carat_sim.machine import floats, integers
from carat_sim.machine.interpreter.arithmetic import low_bits
from carat_sim.machine.interpreter.operands import Running, lane_type, lanewise
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import WORD
from carat_sim.machine.slots import Datum, Word, datum_of, pointer_of, scalars_of, word_of, zero


def cast(run: Running, instruction: Instruction) -> Datum:
    opcode, to = instruction.opcode, instruction.type
    (operand,) = instruction.operands
    if opcode in ("bitcast", "addrspacecast"):
        return reinterpret(run, run.value(operand), operand.type, to)
    if opcode == "inttoptr":
        return lanewise(to, partial(as_pointer, run.machine), run.value(operand))
    if opcode in ("ptrtoint", "ptrtoaddr") and lane_type(to) is I64:
        return run.value(operand)
    if operand.type in (PTR, I64) and isinstance(to, IntType) and to.bits < 64:
        everything = (1 << to.bits) - 1
        used = run.frame.routine.bits_used(instruction) if instruction.name else everything
        return low_bits(run, operand, used) & everything
    value = run.value(operand) if operand.type is PTR else run.number(operand)
    scalar = partial(_convert_number, opcode, lane_type(operand.type), lane_type(to))
    return lanewise(to, lambda each: scalar(run.observe(each)), value)


def as_pointer(machine: Machine, word: Word) -> Word:
    """A number that is a pinned allocation's address gets that allocation's identity."""
    given = pointer_of(word)
    address = given.address & WORD
    return word_of(address, machine.call(c.identity_as_pointer, address, given.identity))


def _convert_number(opcode: str, have: Scalar, want: Scalar, bits: int) -> int:
    if isinstance(have, FloatType):
        real = floats.from_bits(bits, have.bits)
        if isinstance(want, FloatType):
            return floats.to_bits(floats.round_to(real, want.bits), want.bits)
        return floats.to_integer(real, opcode == "fptosi", want.bits)
    whole = integers.signed(bits, have.bits) if opcode in ("sext", "sitofp") else bits
    if isinstance(want, FloatType):
        return floats.to_bits(floats.round_to(whole, want.bits), want.bits)
    return whole % (1 << want.bits)


def pack(run: Running, value: Datum, type_: Type) -> int:
    """The bits of a scalar or a vector, as one number."""
    width = lane_type(type_).bits
    return sum(run.observe(lane) << width * at for at, lane in enumerate(scalars_of(value)))


def unpack(bits: int, type_: Type) -> Datum:
    width = lane_type(type_).bits
    count = len(scalars_in(type_))
    return datum_of([bits >> width * at & (1 << width) - 1 for at in range(count)], type_)


def reinterpret(run: Running, value: Datum, have: Type, want: Type) -> Datum:
    if lane_type(have) is lane_type(want):
        return datum_of(scalars_of(value), want)
    return unpack(pack(run, value, have), want)


def adapt(machine: Machine, value: Datum, have: Type, want: Type) -> Datum:
    """Old C may pass or return a value as another type. Do what the registers would."""
    if have is want or want is VOID:
        return value
    if isinstance(have, FloatType) and isinstance(want, FloatType):
        return _convert_number("fpext", have, want, value)
    if not (have is PTR or isinstance(have, IntType)):
        return zero(want)
    if want is PTR:
        return as_pointer(machine, value)
    if want is I64 and have is PTR:
        return value
    if isinstance(want, IntType):
        # This pins nothing: natively, the upper half of such an address would be lost.
        return pointer_of(value).address % (1 << want.bits)
    return zero(want)
