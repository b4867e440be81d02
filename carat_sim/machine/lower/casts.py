"""Conversions between types."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from carat_sim.ir.model import Instruction
from carat_sim.ir.types import (
    DOUBLE,
    FLOAT,
    I64,
    PTR,
    FloatType,
    IntType,
    Type,
    VectorType,
    bits_of,
    int_type,
)
from carat_sim.machine import floats
from carat_sim.machine.lower.emitter import Emitter, Expr, number, tuple_of, wrap
from carat_sim.machine.lower.operators import single
from carat_sim.machine.pointers import SIGN, WORD


def cast(out: Emitter, instruction: Instruction) -> Expr:
    (value,) = out.operands(instruction)
    if instruction.opcode in ("bitcast", "addrspacecast"):
        return reinterpret(out, value, instruction.type)
    return out.lanewise(instruction.type, partial(convert, out, instruction.opcode), value)


def convert(out: Emitter, opcode: str, to: Type, value: Expr) -> Expr:
    if opcode in ("ptrtoint", "ptrtoaddr"):
        text = out.simple(value).text
        word = Expr(f"({text} if {text} >= 0 else {text} & {WORD})", I64, tagged=True)
        return word if to is I64 else resize(out.plain(word), to)
    if opcode == "inttoptr":
        text = out.simple(value if value.type is I64 else resize(value, I64)).text
        return out.hold(Expr(f"{text} if {text} < {SIGN} else as_pointer({text})", PTR))
    if isinstance(value.type, FloatType):
        return _from_float(out, opcode, to, value)
    value = out.plain(value)
    if isinstance(to, FloatType):
        whole = Expr(value.signed if opcode == "sitofp" else value.text, value.type)
        if to is DOUBLE and value.bits <= 128:
            return Expr(f"float({whole.text})", to)
        if to is FLOAT and value.top < 1 << 53:
            return single(out, whole.text)
        return Expr(out.apply(floats.round_to, whole, to.bits), to)
    if opcode == "sext" and not value.is_nonnegative:
        assert isinstance(to, IntType)
        return replace(wrap(value.signed, to), as_signed=value.signed)
    return resize(value, to)


def resize(value: Expr, to: Type) -> Expr:
    """Truncate, or extend with zeros."""
    assert isinstance(to, IntType)
    if value.literal is not None:
        return number(value.literal % (1 << to.bits), to)
    if value.top >> to.bits:
        return wrap(value.loose, to)
    return Expr(value.text, to, ceiling=value.top)


def _from_float(out: Emitter, opcode: str, to: Type, value: Expr) -> Expr:
    if isinstance(to, IntType):
        value, limit = out.simple(value), float(1 << min(to.bits, 64) - 1)
        general = out.apply(floats.to_integer, value, opcode == "fptosi", to.bits)
        return Expr(f"(int({value.text}) if 0.0 <= {value.text} < {limit} else {general})", to)
    if (value.type, to) == (FLOAT, DOUBLE):
        return Expr(value.text, to)
    if (value.type, to) == (DOUBLE, FLOAT):
        return single(out, value.text)
    return Expr(out.apply(floats.round_to, value, bits_of(to)), to)


def reinterpret(out: Emitter, value: Expr, to: Type) -> Expr:
    if value.type is to:
        return value
    if isinstance(value.type, VectorType) and value.type.count == 1:
        return reinterpret(out, out.parts(value)[0], to)
    if isinstance(to, VectorType) and to.count == 1:
        return tuple_of([reinterpret(out, value, to.element)], to)
    return from_bits(out, to_bits(out, value), to)


def to_bits(out: Emitter, value: Expr) -> Expr:
    type_ = value.type
    if isinstance(type_, FloatType):
        return Expr(out.apply(floats.to_bits, value, type_.bits), int_type(type_.bits))
    if isinstance(type_, VectorType):
        lanes = [to_bits(out, part).text for part in out.parts(value)]
        text = ", ".join(f"{lane} << {at * type_.element.bits}" for at, lane in enumerate(lanes))
        return Expr(f"sum(({text},))", int_type(type_.count * type_.element.bits))
    return out.plain(convert(out, "ptrtoint", I64, value) if type_ is PTR else value)


def from_bits(out: Emitter, pattern: Expr, to: Type) -> Expr:
    if isinstance(to, FloatType):
        return Expr(out.apply(floats.from_bits, pattern, to.bits), to)
    if isinstance(to, VectorType):
        whole, width = out.simple(pattern).text, to.element.bits
        lanes = (wrap(f"({whole} >> {at * width})", int_type(width)) for at in range(to.count))
        return tuple_of([from_bits(out, lane, to.element) for lane in lanes], to)
    return convert(out, "inttoptr", PTR, pattern) if to is PTR else pattern
