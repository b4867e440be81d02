"""Taking structs, arrays and vectors apart, and putting them together."""

from __future__ import annotations

from carat_sim.ir.model import Instruction
from carat_sim.ir.types import scalars_of_member
from carat_sim.machine.interpreter.operands import Running
from carat_sim.machine.slots import Datum, datum_of, scalars_of


def extract_value(run: Running, instruction: Instruction) -> Datum:
    (whole,) = instruction.operands
    part = scalars_of_member(whole.type, instruction.indices)
    return datum_of(run.value(whole)[part], instruction.type)


def insert_value(run: Running, instruction: Instruction) -> Datum:
    whole, part = map(run.value, instruction.operands)
    scalars = list(whole)
    scalars[scalars_of_member(instruction.type, instruction.indices)] = scalars_of(part)
    return tuple(scalars)


# An index past the end of a vector is poison, so any lane will do.


def extract_element(run: Running, instruction: Instruction) -> Datum:
    lanes = run.value(instruction.operands[0])
    return lanes[run.number(instruction.operands[1]) % len(lanes)]


def insert_element(run: Running, instruction: Instruction) -> Datum:
    vector, element, index = instruction.operands
    lanes = list(run.value(vector))
    lanes[run.number(index) % len(lanes)] = run.value(element)
    return tuple(lanes)


def shuffle(run: Running, instruction: Instruction) -> Datum:
    first, second, picks = map(run.value, instruction.operands)
    return tuple((first + second)[pick] for pick in picks)
