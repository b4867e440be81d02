"""Which function rewrites each instruction that is not a jump, a return or a real call."""

from __future__ import annotations

from collections.abc import Callable

from carat_sim.ir.model import Aggregate, Constant, Instruction, Value
from carat_sim.ir.parse_instructions import BINARY
from carat_sim.ir.parse_values import CASTS
from carat_sim.ir.types import scalars_in, scalars_of_member
from carat_sim.machine.native import accesses, arithmetic, exceptions, intrinsics
from carat_sim.machine.native.emitter import Emitter
from carat_sim.machine.native.words import TooRare, Words, require_small


def _extract_value(out: Emitter, instruction: Instruction) -> Words:
    (whole,) = instruction.operands
    return out.value(whole)[scalars_of_member(whole.type, instruction.indices)]


def _insert_value(out: Emitter, instruction: Instruction) -> Words:
    whole, part = map(out.value, instruction.operands)
    value = list(whole)
    value[scalars_of_member(instruction.type, instruction.indices)] = part
    return value


def _lane(index: Value, lanes: Words) -> int:
    if not isinstance(index, Constant):
        raise TooRare
    return index.bits % len(lanes)


def _extract_element(out: Emitter, instruction: Instruction) -> Words:
    lanes = out.value(instruction.operands[0])
    return [lanes[_lane(instruction.operands[1], lanes)]]


def _insert_element(out: Emitter, instruction: Instruction) -> Words:
    vector, element, index = instruction.operands
    lanes = list(out.value(vector))
    lanes[_lane(index, lanes)] = out.scalar(element)
    return lanes


def _shuffle(out: Emitter, instruction: Instruction) -> Words:
    first, second, mask = instruction.operands
    lanes = out.value(first) + out.value(second)
    picks = mask.elements if isinstance(mask, Aggregate) else (mask,) * len(scalars_in(mask.type))
    return [lanes[_lane(pick, lanes)] for pick in picks]


def _inline_call(out: Emitter, call: Instruction) -> Words:
    is_type_id = call.callee.startswith("llvm.eh.typeid.for")
    return exceptions.type_id(out, call) if is_type_id else intrinsics.intrinsic(out, call)


_REWRITERS: dict[str, Callable[[Emitter, Instruction], Words]] = {
    **dict.fromkeys(BINARY, arithmetic.binary),
    **dict.fromkeys(CASTS, arithmetic.cast),
    **dict.fromkeys(("phi", "fence"), lambda out, instruction: []),
    "icmp": arithmetic.compare_integers,
    "fcmp": arithmetic.compare_floats,
    "fneg": arithmetic.negate,
    "select": arithmetic.select,
    "freeze": lambda out, instruction: out.value(instruction.operands[0]),
    "getelementptr": accesses.element_address,
    "alloca": accesses.alloca,
    "load": accesses.load,
    "store": accesses.store,
    "atomicrmw": accesses.read_modify_write,
    "cmpxchg": accesses.compare_exchange,
    "extractvalue": _extract_value,
    "insertvalue": _insert_value,
    "extractelement": _extract_element,
    "insertelement": _insert_element,
    "shufflevector": _shuffle,
    "call": _inline_call,
    "landingpad": exceptions.landing_pad,
}


def rewrite(out: Emitter, instruction: Instruction) -> Words:
    if instruction.opcode not in _REWRITERS:
        raise TooRare
    require_small(instruction.type)
    return _REWRITERS[instruction.opcode](out, instruction)
