"""What an instruction can see: its operands, and the machine."""

from __future__ import annotations

from collections.abc import Callable

from carat_sim.ir.model import (
    Aggregate,
    BlockAddress,
    Bytes,
    Constant,
    ConstantExpression,
    Global,
    Instruction,
    Local,
    Value,
)
from carat_sim.ir.types import Scalar, Type, VectorType
from carat_sim.machine.code import Code
from carat_sim.machine.frames import Context, Frame
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import Pointer
from carat_sim.machine.slots import (
    MAX_REGISTER_BYTES,
    Datum,
    Word,
    pointer_of,
    scalars_of,
    word_of,
    zero,
)
from carat_sim.machine.steps import Step
from carat_sim.machine.traps import unsupported


class Running:
    """A context in the middle of an instruction."""

    __slots__ = ("context", "evaluate", "frame", "in_library", "machine", "step")
    frame: Frame  # the loader works out initial values without these two
    step: Step

    def __init__(
        self, machine: Machine, context: Context, evaluate: Callable[[Running, Instruction], Datum]
    ) -> None:
        self.machine = machine
        self.context = context
        self.evaluate = evaluate
        self.in_library = context.is_in_library

    @property
    def code(self) -> Code:
        libc = self.context.code.libc
        return libc if libc and self.in_library else self.context.code

    @property
    def sp(self) -> int:
        """How much is in use of the stack that its frame is on."""
        return int(self.frame.raw.library_sp) if self.in_library else self.frame.sp

    def in_stack(self, depth: int) -> Pointer:
        if self.in_library:
            return Pointer(self.context.raw.library_stack - depth)
        return self.context.in_newest_block(depth)

    def value(self, operand: Value) -> Datum:
        if operand.type.size > MAX_REGISTER_BYTES:
            raise unsupported(f"a register of {operand.type.size} bytes")
        match operand:
            case Local():
                return self.frame.routine.slots[operand.name].read(self.frame.words)
            case Constant():
                return operand.bits if isinstance(operand.type, Scalar) else zero(operand.type)
            case Global() if self.in_library:
                return self.code.library_address(operand.name)
            case Global():
                pointer = self.context.symbol(operand.name)
                return word_of(pointer.address, pointer.identity)
            case BlockAddress():
                return self.context.image.address_of((operand.function, operand.label))
            case Bytes():
                return tuple(operand.data)
            case Aggregate():
                return tuple(s for each in operand.elements for s in scalars_of(self.value(each)))
            case ConstantExpression():
                return self.evaluate(self, operand.instruction)
        raise unsupported("inline assembly")

    def pointer(self, operand: Value) -> Pointer:
        return pointer_of(self.value(operand))

    def observe(self, word: Word) -> int:
        """A value as a mere number. If it was an address, that pins its allocation."""
        if not isinstance(word, Pointer):
            return word
        self.machine.call(c.observe, word.identity)
        return word.address

    def number(self, operand: Value) -> Datum:
        """An operand as a mere number, or numbers. A register stays one from now on."""
        value = self.value(operand)
        if isinstance(value, tuple):
            return tuple(map(self.observe, value))
        if isinstance(value, Pointer):
            value = self.observe(value)
            self.replace(operand, value)
        return value

    def replace(self, operand: Value, value: Word) -> None:
        if isinstance(operand, Local):
            self.frame.routine.slots[operand.name].write(self.frame.words, value)

    def assign(self, register: str, value: Datum) -> None:
        """A register that has no room for an identity gets a mere number."""
        frame = self.frame
        slot = frame.routine.slots[register]
        for place, scalar in zip(slot.places, scalars_of(value), strict=False):
            place.write(frame.words, scalar if place.has_identity else self.observe(scalar))
        self.echo(register, value)

    def echo(self, register: str, value: Datum) -> None:
        if echo := self.frame.routine.variables.echoes.get(register):
            pointer = pointer_of(value)
            moved = self.machine.call(c.distance_moved, pointer.identity)
            echo.write(self.frame.words, pointer + -moved)


def lanewise(type_: Type, scalar: Callable[..., Word], *operands: Datum) -> Datum:
    """Apply a function to each lane of some vectors, or else to some scalars."""
    if not isinstance(type_, VectorType):
        return scalar(*operands)
    lanes = [each if isinstance(each, tuple) else (each,) * type_.count for each in operands]
    return tuple(map(scalar, *lanes))


def lane_type(type_: Type) -> Scalar:
    element = type_.element if isinstance(type_, VectorType) else type_
    assert isinstance(element, Scalar)
    return element
