"""Arithmetic, logic and comparisons.

Adding to an address, or taking the distance between two, keeps track of its allocation. Nearly
anything else treats it as a number, which pins the allocation: see `runtime/provenance.c`.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial

from carat_sim.compiler import hooks
from carat_sim.ir.model import Constant, Instruction, Value
from carat_sim.ir.types import I64, PTR, FloatType, Scalar
from carat_sim.machine import floats, integers
from carat_sim.machine.interpreter.operands import Running, lane_type, lanewise
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import WORD, Pointer
from carat_sim.machine.slots import Datum, Word, pointer_of, word_of

FAR = 1 << 46  # how far apart two allocations are taken to be, when their places must not matter
_RELATIONS: dict[str, Callable[[object, object], bool]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}


def binary(run: Running, instruction: Instruction) -> Datum:
    opcode, type_ = instruction.opcode, instruction.type
    first, second = instruction.operands
    if instruction.before and instruction.attached(hooks.OFFSET_TEST):
        return _distance(run, run.pointer(first), run.pointer(second))
    if opcode == "xor" and second == Constant(WORD, I64):
        return calculate(run, "sub", I64, WORD, run.value(first))
    if opcode in ("and", "urem", "srem") and type_ is I64:
        a, b = _masked(run, opcode, first, second)
    elif opcode in ("add", "sub"):
        a, b = run.value(first), run.value(second)
    else:
        a, b = run.number(first), run.number(second)
    return lanewise(type_, partial(calculate, run, opcode, lane_type(type_)), a, b)


def _masked(run: Running, opcode: str, first: Value, second: Value) -> tuple[int, int]:
    """Testing only the low bits of an address pins nothing, if every move keeps them."""
    b = run.number(second)
    if opcode == "and":
        mask = b
    elif b.bit_count() == 1:  # a remainder by a power of two
        mask = (b - 1) & WORD
    else:
        mask = WORD
    return low_bits(run, first, mask), b


def low_bits(run: Running, operand: Value, mask: int) -> int:
    """An operand as a number, of which only the bits of `mask` will be used."""
    value: Word = run.value(operand)
    if not isinstance(value, Pointer):
        return value
    identity = run.machine.call(c.observe_bits, value.identity, mask)
    if operand.type is I64:
        run.replace(operand, word_of(value.address, identity))
    return value.address


def calculate(run: Running, opcode: str, type_: Scalar, a: Word, b: Word) -> Word:
    if isinstance(a, Pointer) or isinstance(b, Pointer):
        if opcode in ("add", "sub"):
            return _offset(run, opcode, pointer_of(a), pointer_of(b))
        a, b = run.observe(a), run.observe(b)
    if isinstance(type_, FloatType):
        return floats.calculate(opcode, a, b, type_.bits)
    return integers.calculate(opcode, a, b, type_.bits)


def _offset(run: Running, opcode: str, a: Pointer, b: Pointer) -> Word:
    rule = c.identity_of_sum if opcode == "add" else c.identity_of_difference
    identity = run.machine.call(rule, a.identity, b.identity)
    return word_of(integers.calculate(opcode, a.address, b.address, 64), identity)


def _distance(run: Running, a: Pointer, b: Pointer) -> Word:
    """A difference that is only compared with a size: other allocations are far away."""
    if run.machine.call(c.are_apart, a.identity, b.identity):
        return FAR
    return _offset(run, "sub", a, b)


def negate(run: Running, instruction: Instruction) -> Datum:
    sign = 1 << lane_type(instruction.type).bits - 1
    return lanewise(instruction.type, lambda bits: bits ^ sign, run.value(instruction.operands[0]))


def select(run: Running, instruction: Instruction) -> Datum:
    test, a, b = map(run.value, instruction.operands)
    return lanewise(instruction.operands[0].type, lambda t, x, y: x if t else y, test, a, b)


def compare_floats(run: Running, instruction: Instruction) -> Datum:
    """`olt` is "ordered and less", and `ult` is "unordered or less". A NaN is unordered."""
    predicate = instruction.predicate
    bits = lane_type(instruction.operands[0].type).bits

    def scalar(first: int, second: int) -> int:
        a, b = floats.from_bits(first, bits), floats.from_bits(second, bits)
        if predicate in ("true", "false"):
            return int(predicate == "true")
        if a != a or b != b:
            return int(predicate[0] == "u")
        if predicate in ("ord", "uno"):
            return int(predicate == "ord")
        return int(_RELATIONS[predicate[1:]](a, b))

    return lanewise(instruction.type, scalar, *map(run.value, instruction.operands))


def compare_integers(run: Running, instruction: Instruction) -> Datum:
    first, second = instruction.operands
    a, b = run.value(first), run.value(second)
    if instruction.predicate in ("eq", "ne") and isinstance(second, Constant):
        a = lanewise(first.type, lambda each: pointer_of(each).address, a)
    for mark in instruction.before:
        if mark.callee.startswith(hooks.RANGE_TEST) and _are_apart(run, a, b, mark):
            return run.value(mark.arguments[-1])
    scalar = partial(holds, run, instruction.predicate, lane_type(first.type))
    return lanewise(instruction.type, scalar, a, b)


def holds(run: Running, predicate: str, type_: Scalar, a: Word, b: Word) -> int:
    """Whether a comparison such as `slt` holds: 1 or 0."""
    relation = _RELATIONS[predicate[-2:]]
    if not isinstance(a, Pointer) and not isinstance(b, Pointer):
        if predicate[0] == "s":
            a, b = integers.signed(a, type_.bits), integers.signed(b, type_.bits)
        return int(relation(a, b))
    x, y = pointer_of(a), pointer_of(b)
    if predicate in ("eq", "ne"):
        # Equal addresses with different identities are equal only if neither can ever move.
        are_equal = x.address == y.address and (
            x.identity == y.identity or run.machine.call(c.stay_equal, x.identity, y.identity)
        )
        return int(are_equal == (predicate == "eq"))
    how = ordering(predicate, type_)
    order = run.machine.call(c.order, x.address, x.identity, y.address, y.identity, how)
    return int(relation(order, 0))


def ordering(predicate: str, type_: Scalar) -> int:
    signed: int = c.ORDER_SIGNED if predicate[0] == "s" else 0
    pointers: int = c.ORDER_POINTERS if type_ is PTR else 0
    return signed | pointers


def _are_apart(run: Running, a: Word, b: Word, mark: Instruction) -> bool:
    """A range test's other half comes as two registers, or as slots that it will load."""
    left, left_at, right, right_at, _ = map(run.value, mark.arguments)

    def identity_of(value: Word, offset: int) -> int:
        if offset == WORD:
            return pointer_of(value).identity
        return int(run.machine.call(c.space_identity_at, (pointer_of(value) + offset).address))

    identities = pointer_of(a).identity, pointer_of(b).identity
    others = identity_of(left, left_at), identity_of(right, right_at)
    return bool(run.machine.call(c.ranges_are_apart, *identities, *others))
