"""Arithmetic, comparisons and casts. Each gives the interpreter's result, even where LLVM's own
instruction would give poison."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from carat_sim.compiler import hooks
from carat_sim.ir.model import Constant, Instruction, Value
from carat_sim.ir.types import (
    DOUBLE,
    FLOAT,
    FP80,
    I1,
    I64,
    PTR,
    FloatType,
    IntType,
    Scalar,
    int_type,
)
from carat_sim.machine import integers, jit
from carat_sim.machine.interpreter.arithmetic import FAR, ordering
from carat_sim.machine.interpreter.operands import lane_type
from carat_sim.machine.native import extended
from carat_sim.machine.native.emitter import Emitter, SlowPath
from carat_sim.machine.native.words import NONE, TooRare, Word, Words, llvm_type
from carat_sim.machine.pointers import NEGATED, WORD


def lanewise(scalar: Callable[..., Word], *operands: Words) -> Words:
    count = max(map(len, operands))
    return list(map(scalar, *(each * count if len(each) == 1 else each for each in operands)))


def require_host_type(type_: Scalar) -> None:
    if type_.bits > 64 or (isinstance(type_, FloatType) and type_ not in (FLOAT, DOUBLE)):
        raise TooRare


def binary(out: Emitter, instruction: Instruction) -> Words:
    opcode, type_ = instruction.opcode, instruction.type
    first, second = instruction.operands
    if instruction.attached(hooks.OFFSET_TEST):
        return [_difference(out, out.scalar(first), out.scalar(second), is_range_test=True)]
    if opcode == "xor" and second == Constant(WORD, I64):
        return [_difference(out, Word(I64, "-1"), out.scalar(first))]
    if opcode in ("and", "urem", "srem") and type_ is I64:
        b = out.number(second)
        a = out.number(first, b[0].bits if opcode == "and" else _remainder_mask(out, b[0].bits))
    elif opcode in ("add", "sub"):
        a, b = out.value(first), out.value(second)
    else:
        a, b = out.number(first), out.number(second)
    return lanewise(partial(calculate, out, opcode), a, b)


def _remainder_mask(out: Emitter, divisor: str) -> str:
    ones = out.call_external("llvm.ctpop.i64", "i64", [("i64", divisor)])
    return out.let(f"select i1 {out.equal(ones, 1)}, i64 {out.add(divisor, -1)}, i64 -1")


def calculate(out: Emitter, opcode: str, a: Word, b: Word) -> Word:
    if isinstance(a.type, FloatType):
        return _floating(out, opcode, a, b)
    if opcode == "add":
        return _sum(out, a, b)
    if opcode == "sub":
        return _difference(out, a, b)
    a, b = out.observe(a), out.observe(b)
    if opcode in ("shl", "lshr", "ashr"):
        return _shift(out, opcode, a, b)
    if opcode[1:] in ("div", "rem"):
        return _divide(out, opcode, a, b)
    return Word(a.type, out.let(f"{opcode} {a}, {b.bits}"))


def _sum(out: Emitter, a: Word, b: Word) -> Word:
    identity = a.identity if b.identity == NONE else b.identity
    if NONE not in (a.identity, b.identity):
        identity = out.let(f"or i64 {a.identity}, {b.identity}")
        slow_path = SlowPath(
            out, out.let(f"or i1 {out.equal(a.identity, 0)}, {out.equal(b.identity, 0)}")
        )
        slow_path.take()
        slow = out.ask("identity_of_sum", a.identity, b.identity)
        slow_path.rejoin()
        identity = slow_path.merge("i64", identity, slow)
    return Word(a.type, out.let(f"add {a}, {b.bits}"), identity)


def _difference(out: Emitter, a: Word, b: Word, is_range_test: bool = False) -> Word:
    bits = out.let(f"sub {a}, {b.bits}")
    if b.identity == NONE:
        return Word(a.type, bits, a.identity)
    identity = out.let(f"xor i64 {a.identity}, {b.identity}")
    slow_path = SlowPath(
        out, out.let(f"or i1 {out.equal(b.identity, 0)}, {out.equal(identity, 0)}")
    )
    slow_path.take()
    slow_bits, first, second = bits, a.identity, b.identity
    if is_range_test:
        is_far = out.ask("are_apart", first, second)
        slow_bits = out.let(f"select i1 {is_far}, i64 {FAR}, i64 {bits}")
        second = out.let(f"select i1 {is_far}, i64 {first}, i64 {second}")
    slow_identity = out.ask("identity_of_difference", first, second)
    slow_path.rejoin()
    bits = slow_path.merge("i64", bits, slow_bits)
    return Word(a.type, bits, slow_path.merge("i64", identity, slow_identity))


def resize(out: Emitter, word: Word, to: Scalar, is_signed: bool = False) -> Word:
    if to.bits == word.type.bits:
        return Word(to, word.bits)
    extension = "sext" if is_signed else "zext"
    opcode = "trunc" if to.bits < word.type.bits else extension
    return Word(to, out.let(f"{opcode} {word} to i{to.bits}"))


def _shift(out: Emitter, opcode: str, a: Word, b: Word) -> Word:
    mask = integers.shift_mask(a.type.bits)
    wide = int_type(mask + 1)
    count = out.let(f"and {resize(out, b, wide)}, {mask}")
    shifted = out.let(f"{opcode} {resize(out, a, wide, opcode == 'ashr')}, {count}")
    return resize(out, Word(wide, shifted), a.type)


def _divide(out: Emitter, opcode: str, a: Word, b: Word) -> Word:
    if a.type.bits > 128:
        raise TooRare
    _require_quotient(out, opcode, a, b)
    if a.type.bits <= 64:
        return Word(a.type, out.let(f"{opcode} {a}, {b.bits}"))
    wide = int_type(128)
    is_signed = opcode[0] == "s"
    pair = out.scratch(32)
    out.store("i128", resize(out, a, wide, is_signed).bits, pair)
    out.store("i128", resize(out, b, wide, is_signed).bits, pair, 16)
    out.call("divide_wide", pair, is_signed)
    result = out.load("i128", pair, 16 if opcode.endswith("rem") else 0)
    return resize(out, Word(wide, result), a.type)


def _require_quotient(out: Emitter, opcode: str, a: Word, b: Word) -> None:
    minus_one = (1 << a.type.bits) - 1
    if b.bits.isdigit() and int(b.bits) not in (0, minus_one):
        return
    is_fine = out.let(f"icmp ne {b}, 0")
    if opcode[0] == "s":
        is_not_least = out.let(f"icmp ne {a}, {1 << a.type.bits - 1}")
        fits = out.let(f"or i1 {is_not_least}, {out.let(f'icmp ne {b}, {minus_one}')}")
        is_fine = out.let(f"and i1 {is_fine}, {fits}")
    out.require(is_fine)


def require_number(out: Emitter, result: Word) -> Word:
    """Hosts differ in which NaN they make, so the interpreter makes it."""
    out.require(out.let(f"fcmp ord {result}, 0.0"))
    return result


def is_x86_64() -> bool:
    return jit.host()[0].startswith("x86_64")


def _floating(out: Emitter, opcode: str, a: Word, b: Word) -> Word:
    """On x86-64 the instruction itself gives the right NaN. It is written in assembly, since LLVM
    would feel free to swap its operands, or to fold it."""
    if a.type is FP80:
        return extended.calculate(out, opcode, a, b)
    require_host_type(a.type)
    if opcode == "frem" or not is_x86_64():
        return require_number(out, Word(a.type, out.let(f"{opcode} {a}, {b.bits}")))
    mnemonic = opcode[1:] + ("ss" if a.type is FLOAT else "sd")
    assembly = f'asm "{mnemonic} $2, $0", "=x,0,x"'
    return Word(a.type, out.let(f"call {a.llvm} {assembly}({a}, {b}) nounwind memory(none)"))


def negate(out: Emitter, instruction: Instruction) -> Words:
    if instruction.type is FP80:
        return [extended.negate(out, out.scalar(instruction.operands[0]))]
    require_host_type(lane_type(instruction.type))
    return [Word(a.type, out.let(f"fneg {a}")) for a in out.value(instruction.operands[0])]


def choose(out: Emitter, test: Word, a: Word, b: Word) -> Word:
    identity = a.identity
    if a.identity != b.identity:
        identity = out.let(f"select {test}, i64 {a.identity}, i64 {b.identity}")
    return Word(a.type, out.let(f"select {test}, {a}, {b}"), identity)


def select(out: Emitter, instruction: Instruction) -> Words:
    return lanewise(partial(choose, out), *map(out.value, instruction.operands))


def compare_floats(out: Emitter, instruction: Instruction) -> Words:
    def scalar(a: Word, b: Word) -> Word:
        if a.type is FP80:
            return extended.compare(out, instruction.predicate, a, b)
        require_host_type(a.type)
        return Word(I1, out.let(f"fcmp {instruction.predicate} {a}, {b.bits}"))

    return lanewise(scalar, *map(out.value, instruction.operands))


def compare_integers(out: Emitter, instruction: Instruction) -> Words:
    predicate, (first, second) = instruction.predicate, instruction.operands
    a, b = out.value(first), out.value(second)
    if predicate in ("eq", "ne") and isinstance(second, Constant):
        a = [word._replace(identity=NONE) for word in a]
    marks = (each for each in instruction.before if each.callee.startswith(hooks.RANGE_TEST))
    return lanewise(partial(holds, out, predicate, mark=next(marks, None)), a, b)


def holds(out: Emitter, predicate: str, a: Word, b: Word, mark: Instruction | None = None) -> Word:
    by_bits = out.let(f"icmp {predicate} {a}, {b.bits}")
    if a.identity == NONE and b.identity == NONE:
        return Word(I1, by_bits)
    is_plain = out.equal(a.identity, b.identity)
    if predicate in ("eq", "ne"):
        slow_path = SlowPath(out, out.let(f"or i1 {is_plain}, {out.let(f'icmp ne {a}, {b.bits}')}"))
        slow_path.take()
        slow = out.let(f"icmp {predicate} i1 {out.ask('stay_equal', a.identity, b.identity)}, 1")
    else:
        if NONE not in (a.identity, b.identity):  # an address that has stepped below zero is rare
            are_positive = out.let(f"icmp sge i64 {out.let(f'or {a}, {b.bits}')}, 0")
            are_tame = out.let(f"or i1 {are_positive}, {out.equal(a.identity, 0)}")
            is_plain = out.let(f"and i1 {is_plain}, {are_tame}")
        slow_path = SlowPath(out, is_plain)
        slow_path.take()
        slow = _order(out, predicate, a, b, mark)
    slow_path.rejoin()
    return Word(I1, slow_path.merge("i1", by_bits, slow))


def _order(out: Emitter, predicate: str, a: Word, b: Word, mark: Instruction | None) -> str:
    first, second, is_far = a.identity, b.identity, ""
    if mark:
        left, left_at, right, right_at, _ = mark.arguments
        others = _identity_at(out, left, left_at), _identity_at(out, right, right_at)
        is_far = out.ask("ranges_are_apart", first, second, *others)
        second = out.let(f"select i1 {is_far}, i64 {first}, i64 {second}")  # which pins nothing
    order = out.ask("order", a.bits, first, b.bits, second, ordering(predicate, a.type))
    result = out.let(f"icmp s{predicate[1:]} i64 {order}, 0")
    if mark:
        return out.let(f"select i1 {is_far}, i1 {out.scalar(mark.arguments[-1]).bits}, i1 {result}")
    return result


def _identity_at(out: Emitter, operand: Value, offset: Value) -> str:
    word = out.scalar(operand)
    if offset == Constant(WORD, I64):
        return word.identity
    return out.ask("space_identity_at", out.add(word.bits, out.scalar(offset).bits))


def cast(out: Emitter, instruction: Instruction) -> Words:
    opcode = instruction.opcode
    to = lane_type(instruction.type)
    (operand,) = instruction.operands
    if opcode in ("bitcast", "addrspacecast"):
        return _reinterpret(out, out.value(operand), to)
    if opcode == "inttoptr":
        return [_as_pointer(out, word) for word in out.value(operand)]
    if opcode in ("ptrtoint", "ptrtoaddr") and to is I64:
        return [word._replace(type=I64) for word in out.value(operand)]
    mask = None
    if operand.type in (PTR, I64) and isinstance(to, IntType) and to.bits < 64:
        mask = out.routine.bits_used(instruction) if instruction.name else (1 << to.bits) - 1
    return [convert(out, opcode, word, to) for word in out.number(operand, mask)]


def _as_pointer(out: Emitter, word: Word) -> Word:
    """While nothing is pinned, no number can be an allocation's address."""
    bits = resize(out, word, I64).bits
    pinned = out.get(out.fact("%cpu", "Cpu.table"), "AllocationTable.pinned.count")
    is_unusual = out.let(f"and i64 {word.identity}, {-NEGATED}")  # negated, or tagged
    slow_path = SlowPath(out, out.equal(out.let(f"or i64 {pinned}, {is_unusual}"), 0))
    slow_path.take()
    identity = out.ask("identity_as_pointer", bits, word.identity)
    slow_path.rejoin()
    return Word(PTR, bits, slow_path.merge("i64", word.identity, identity))


def convert(out: Emitter, opcode: str, word: Word, to: Scalar) -> Word:
    if not isinstance(word.type, FloatType) and not isinstance(to, FloatType):
        return resize(out, word, to, is_signed=opcode == "sext")
    if FP80 in (word.type, to):
        return extended.convert(out, opcode, word, to)
    require_host_type(word.type)
    require_host_type(to)
    if opcode in ("fptosi", "fptoui"):
        low, high = integers.limits(opcode == "fptosi", to.bits)
        wide = word.bits if word.type is DOUBLE else out.let(f"fpext {word} to double")
        is_above = out.let(f"fcmp ogt double {wide}, {float(low - 1):.1f}")
        is_below = out.let(f"fcmp olt double {wide}, {float(high + 1):.1f}")
        out.require(out.let(f"and i1 {is_above}, {is_below}"))
    if opcode in ("fpext", "fptrunc"):  # or LLVM might skip the two, and leave a NaN signalling
        name = f"llvm.experimental.constrained.{opcode}.f{to.bits}.f{word.type.bits}"
        rounding = 'metadata !"round.tonearest", ' if opcode == "fptrunc" else ""
        call = f'call {to} @{name}({word}, {rounding}metadata !"fpexcept.maytrap") strictfp'
        return Word(to, out.let(call))
    return Word(to, out.let(f"{opcode} {word} to {llvm_type(to)}"))


def as_integer(out: Emitter, word: Word) -> Word:
    integer = int_type(word.type.bits)
    if word.llvm == integer.text:
        return word._replace(type=integer)
    return Word(integer, out.let(f"bitcast {word} to {integer}"))


def from_integer(out: Emitter, word: Word, to: Scalar) -> Word:
    if word.llvm == llvm_type(to):
        return word._replace(type=to)
    return Word(to, out.let(f"bitcast {word} to {to}"))


def _reinterpret(out: Emitter, value: Words, to: Scalar) -> Words:
    if value[0].type is to:
        return value
    lanes = [as_integer(out, out.observe(word)) for word in value]
    width = lanes[0].type.bits
    whole = int_type(width * len(lanes))
    bits = "0"
    for at, lane in enumerate(lanes):
        placed = out.let(f"shl {resize(out, lane, whole)}, {width * at}")
        bits = out.let(f"or {whole} {bits}, {placed}")
    starts = range(0, whole.bits, to.bits)
    parts = [Word(whole, out.let(f"lshr {whole} {bits}, {start}")) for start in starts]
    return [from_integer(out, resize(out, part, int_type(to.bits)), to) for part in parts]
