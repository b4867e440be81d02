"""`long double` in native code: each operation is a call of `extended.c`."""

from __future__ import annotations

from carat_sim.ir.types import DOUBLE, FLOAT, FP80, I1, I64, IntType, Scalar
from carat_sim.machine import integers
from carat_sim.machine.mechanisms import c
from carat_sim.machine.native.emitter import Emitter
from carat_sim.machine.native.words import TooRare, Word, llvm_type

_SIGN = 1 << 79
_ARITHMETIC = ("fadd", "fsub", "fmul", "fdiv")


def _operate(out: Emitter, name: str, result: Scalar, *operands: Word) -> Word:
    place = out.scratch(32)
    for position, word in enumerate(operands):
        out.store(word.llvm, word.bits, place, 16 * position)
    out.require(out.call("extended_operate", place, getattr(c, f"EXTENDED_{name}")))
    return Word(result, out.load(llvm_type(result), place))


def calculate(out: Emitter, opcode: str, a: Word, b: Word) -> Word:
    if opcode not in _ARITHMETIC:
        raise TooRare
    return _operate(out, opcode[1:].upper(), FP80, a, b)


def negate(out: Emitter, a: Word) -> Word:
    return Word(FP80, out.let(f"xor {a}, {_SIGN}"))


def absolute(out: Emitter, a: Word) -> Word:
    return Word(FP80, out.let(f"and {a}, {_SIGN - 1}"))


def compare(out: Emitter, predicate: str, a: Word, b: Word) -> Word:
    """Neither is a NaN if it gets this far, so the sign of their difference can stand in."""
    order = out.let(f"sitofp {_operate(out, 'COMPARE', I64, a, b)} to double")
    return Word(I1, out.let(f"fcmp {predicate} double {order}, 0.0"))


def convert(out: Emitter, opcode: str, word: Word, to: Scalar) -> Word:
    """The other type is a double, a float or an integer of at most 64 bits."""
    other = word.type if to is FP80 else to
    if other not in (FLOAT, DOUBLE) and not (isinstance(other, IntType) and other.bits <= 64):
        raise TooRare
    if opcode == "fpext":
        wide = word if other is DOUBLE else Word(DOUBLE, out.let(f"fpext {word} to double"))
        return _operate(out, "FROM_DOUBLE", FP80, wide)
    if opcode == "fptrunc":
        return _operate(out, f"TO_{to.text.upper()}", to, word)
    is_signed = opcode in ("sitofp", "fptosi")
    kind, extension = ("SIGNED", "sext") if is_signed else ("UNSIGNED", "zext")
    if to is FP80:
        wide = word if other is I64 else Word(I64, out.let(f"{extension} {word} to i64"))
        return _operate(out, f"FROM_{kind}", FP80, wide)
    whole = _operate(out, f"TO_{kind}", I64, word)
    if to is I64:
        return whole
    low, high = integers.limits(is_signed, to.bits)
    out.require(out.let(f"icmp ule i64 {out.add(whole.bits, -low)}, {high - low}"))
    return Word(to, out.let(f"trunc {whole} to {to}"))
