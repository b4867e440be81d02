"""Taking structs, arrays and vectors apart, and putting them together."""

from __future__ import annotations

from carat_sim.ir.model import Aggregate, Constant, Instruction
from carat_sim.ir.types import VectorType
from carat_sim.machine.lower.emitter import Emitter, Expr, tuple_of


def extract_value(out: Emitter, instruction: Instruction) -> Expr:
    (value,) = out.operands(instruction)
    for index in instruction.indices:
        value = out.parts(value)[index]
    return value


def insert_value(out: Emitter, instruction: Instruction) -> Expr:
    whole, part = out.operands(instruction)

    def replaced(value: Expr, indices: tuple[int, ...]) -> Expr:
        if not indices:
            return part
        parts = out.parts(value)
        parts[indices[0]] = replaced(parts[indices[0]], indices[1:])
        return tuple_of(parts, value.type)

    return replaced(whole, instruction.indices)


def _lane(out: Emitter, vector: Expr, index: Expr) -> str:
    """An index past the end is poison, so any lane will do."""
    assert isinstance(vector.type, VectorType)
    return f"{out.simple(out.plain(index)).text} % {vector.type.count}"


def extract_element(out: Emitter, instruction: Instruction) -> Expr:
    vector, index = out.operands(instruction)
    return Expr(f"{vector.text}[{_lane(out, vector, index)}]", instruction.type, vector.tagged)


def insert_element(out: Emitter, instruction: Instruction) -> Expr:
    vector, element, index = out.operands(instruction)
    lanes, at = out.simple(vector).text, _lane(out, vector, index)
    text = f"({lanes}[:{at}] + ({element.text},) + {lanes}[{at} + 1:])"
    return Expr(text, instruction.type, vector.tagged or element.tagged)


def shuffle(out: Emitter, instruction: Instruction) -> Expr:
    first, second, mask = instruction.operands
    lanes = out.parts(out.operand(first)) + out.parts(out.operand(second))
    assert isinstance(mask.type, VectorType)
    picks = mask.elements if isinstance(mask, Aggregate) else (mask,) * mask.type.count
    chosen = [lanes[pick.bits] for pick in picks if isinstance(pick, Constant)]
    return tuple_of(chosen, instruction.type)
