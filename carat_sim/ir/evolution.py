"""Scalar evolution: a value inside a loop, as a formula over how many trips the loop has made.

An induction variable `i = phi [start, i + step]` becomes `start + step * Trips(loop)`. Each
operation keeps its width, so that whoever evaluates the formula can tell if it would wrap.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from carat_sim.ir.cfg import ControlFlow, Loop
from carat_sim.ir.model import Constant, Instruction, Local, Value, address_terms
from carat_sim.ir.types import I64, PTR, IntType, bits_of

_MAX_STEPS = 64  # keeps a formula small, however often its parts are shared
NEGATED = {"slt": "sge", "sle": "sgt", "ult": "uge", "ule": "ugt", "eq": "ne"}
NEGATED |= {after: before for before, after in NEGATED.items()}
SWAPPED = str.maketrans("lg", "gl")


@dataclass(frozen=True)
class Invariant:
    value: Value


@dataclass(frozen=True)
class Operation:
    opcode: str  # add, sub, mul, shl, or, sext, zext or trunc
    bits: int  # of the result; for zext, of the operand
    operands: tuple[Formula, ...]


@dataclass(frozen=True)
class Trips:
    """0, 1, 2... for as long as `first + step * trips  <predicate>  bound` held the trip before."""

    predicate: str
    bits: int
    first: Formula
    step: Formula
    bound: Formula
    tested_first: bool  # the value is used only after this trip's own test has passed


Formula = Invariant | Operation | Trips


class VariesError(Exception):
    """The value has no formula. The message says why."""


def has_trips(formula: Formula) -> bool:
    if isinstance(formula, Operation):
        return any(map(has_trips, formula.operands))
    return isinstance(formula, Trips)


def number(value: int) -> Invariant:
    return Invariant(Constant(value % (1 << 64), I64))


class Evolution:
    def __init__(self, flow: ControlFlow) -> None:
        self._flow = flow
        self._definitions = {
            instruction.name: (instruction, label)
            for label in flow.order
            for instruction in flow.function.blocks[label].instructions
        }
        self._steps = 0
        self._tests: dict[Loop, list[tuple[Value, str, Value, str]]] = {}

    def formula(self, value: Value, used_in: str, outermost: Loop) -> Formula:
        """`value`, as block `used_in` sees it, in terms of values made outside `outermost`."""
        self._steps = 0
        return self._of(value, used_in, outermost)

    def _inside(self, value: Value, loop: Loop) -> tuple[Instruction, str] | None:
        found = self._definitions.get(value.name) if isinstance(value, Local) else None
        return found if found and found[1] in loop.blocks else None

    def _of(self, value: Value, used_in: str, outermost: Loop) -> Formula:
        self._steps += 1
        is_word = isinstance(value.type, IntType) and value.type.bits <= 64
        if self._steps > _MAX_STEPS or not (is_word or value.type is PTR):
            raise VariesError("its address is too involved to follow")
        if not (found := self._inside(value, outermost)):
            return Invariant(value)
        instruction, label = found
        opcode = instruction.opcode
        if opcode == "phi":
            return self._induction(instruction, label, used_in, outermost)
        if opcode == "getelementptr":
            base = self._of(instruction.operands[0], used_in, outermost)
            return Operation("add", 64, (base, self._offset(instruction, used_in, outermost)))
        if opcode in ("add", "sub", "mul", "shl", "or", "sext", "zext", "trunc"):
            operands = tuple(self._of(each, used_in, outermost) for each in instruction.operands)
            sized = instruction.operands[0] if opcode == "zext" else value
            return Operation(opcode, bits_of(sized.type), operands)
        source = {"load": "a load", "call": "a call"}.get(opcode, f"'{opcode}'")
        raise VariesError(f"its address depends on {source} inside the loop")

    def _offset(self, gep: Instruction, used_in: str, outermost: Loop) -> Formula:
        offset, terms = address_terms(gep)
        parts: list[Formula] = [number(offset)] if offset or not terms else []
        for index, scale in terms:
            parts.append(Operation("mul", 64, (self._of(index, used_in, outermost), number(scale))))
        total = parts.pop()
        for part in parts:
            total = Operation("add", 64, (total, part))
        return total

    def _fixed(self, formula: Formula) -> Formula:
        if has_trips(formula):
            raise VariesError("the inner loop's bounds change with the outer loop")
        return formula

    def _recurrence(
        self, phi: Instruction, loop: Loop, outermost: Loop
    ) -> tuple[Formula, Formula, Value]:
        """The start, the step and the next value of an induction variable."""
        if len(phi.labels) == 2 and len(loop.latches) == 1 and loop.latches[0] in phi.labels:
            back = phi.labels.index(loop.latches[0])
            start, following = phi.operands[1 - back], phi.operands[back]
            if (found := self._inside(following, loop)) and (
                step := self._step(found[0], phi.result, loop, outermost)
            ):
                return self._fixed(self._of(start, loop.header, outermost)), step, following
        raise VariesError("its address does not change by a fixed step")

    def _step(
        self, update: Instruction, variable: Local, loop: Loop, outermost: Loop
    ) -> Formula | None:
        if update.opcode == "getelementptr" and update.operands[0] == variable:
            return self._fixed(self._offset(update, loop.header, outermost))
        if update.opcode in ("add", "sub") and variable in update.operands:
            first = update.operands[0] == variable
            other = update.operands[first]
            if other != variable and (first or update.opcode == "add"):
                step = self._fixed(self._of(other, loop.header, outermost))
                return step if update.opcode == "add" else Operation("sub", 64, (number(0), step))
        return None

    def _induction(self, phi: Instruction, label: str, used_in: str, outermost: Loop) -> Formula:
        loop = self._flow.innermost_loop[label]
        if loop.header != label or used_in not in loop.blocks:
            raise VariesError("its address depends on the path taken through the loop")
        start, step, _ = self._recurrence(phi, loop, outermost)
        advance = Operation("mul", 64, (step, self._trips(loop, used_in, outermost)))
        return Operation("add", bits_of(phi.type), (start, advance))

    def _trips(self, loop: Loop, used_in: str, outermost: Loop) -> Trips:
        if loop not in self._tests:
            self._tests[loop] = list(self._exit_tests(loop))
        for counter, predicate, limit, onward in self._tests[loop]:
            extended = self._inside(counter, loop)
            if extended and extended[0].opcode == "sext":
                counter = extended[0].operands[0]
            for phi in self._flow.function.blocks[loop.header].phis:
                try:
                    first, step, following = self._recurrence(phi, loop, outermost)
                    if counter not in (phi.result, following):
                        continue
                    bound = self._fixed(self._of(limit, loop.header, outermost))
                except VariesError:
                    continue
                bits = bits_of(phi.type)
                if counter == following:
                    first = Operation("add", bits, (first, step))
                tested_first = len(self._flow.predecessors[onward]) == 1
                tested_first = tested_first and self._flow.dominates(onward, used_in)
                return Trips(predicate, bits, first, step, bound, tested_first)
        raise VariesError("the loop's trip count is not known when it starts")

    def _exit_tests(self, loop: Loop) -> Iterator[tuple[Value, str, Value, str]]:
        """Each `counter <predicate> limit` that every trip must pass, and where it then goes."""
        for label in sorted(loop.blocks, key=self._flow.rank.__getitem__, reverse=True):
            branch = self._flow.function.blocks[label].terminator
            staying = [target for target in branch.labels if target in loop.blocks]
            if branch.opcode != "br" or len(branch.labels) != 2 or len(staying) != 1:
                continue
            test = self._inside(branch.operands[0], loop)
            if test and test[0].opcode == "icmp" and self._flow.dominates(label, loop.latches[0]):
                predicate, (left, right) = test[0].predicate, test[0].operands
                predicate = predicate if staying[0] == branch.labels[0] else NEGATED[predicate]
                if predicate != "eq":
                    yield left, predicate, right, staying[0]
                    yield right, predicate.translate(SWAPPED), left, staying[0]
