"""Comparisons across allocations whose answer no move can change.

`low <= p && p < high` and `a < b + n && b < a + m` order two allocations, but only to learn that
they are apart; so does `(uintptr_t)p - (uintptr_t)low < size`. Marking them spares a pin.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from carat_sim.compiler import hooks
from carat_sim.ir.model import (
    Block,
    Constant,
    ConstantExpression,
    Function,
    Instruction,
    Local,
    Value,
    address_terms,
)
from carat_sim.ir.types import I1, I64, PTR

_LESS = ("ult", "ule", "slt", "sle")
_ORDERINGS = (*_LESS, "ugt", "uge", "sgt", "sge")
_OFFSETS = ("getelementptr", "ptrtoint", "inttoptr", "add")
_HARMLESS = (*_OFFSETS, "phi", "load", "icmp", "sext", "zext", "mul", "shl", "br")
_MAX_PLAUSIBLE_SIZE = 1 << 40
_IN_REGISTER = -1


def mark_range_tests(function: Function, pointer_integers: frozenset[str]) -> None:
    _Marker(function, pointer_integers).run()


class _Marker:
    def __init__(self, function: Function, pointer_integers: frozenset[str]) -> None:
        self._function = function
        self._pointer_integers = pointer_integers
        self._definitions = function.definitions()
        self._block_of = {
            each: block for block in function.blocks.values() for each in block.instructions
        }
        self._positions = {each: position for position, each in enumerate(function.instructions)}

    def run(self) -> None:
        users: dict[str, list[Instruction]] = defaultdict(list)
        for instruction in self._function.instructions:
            for operand in instruction.operands:
                if isinstance(operand, Local):
                    users[operand.name].append(instruction)
        for instruction in self._function.instructions:
            if instruction.opcode == "sub" and instruction.name in self._pointer_integers:
                self._mark_offset_test(instruction, users)
            elif first := self._ordering(instruction):
                readers = users[first.result.name]
                if len(readers) == 1:
                    for second, decides, second_decides in self._partners(first, readers[0], users):
                        self._mark_pair(first, second, decides, second_decides)

    def _maker(self, value: Value) -> Instruction | None:
        if isinstance(value, ConstantExpression):
            return value.instruction
        return self._definitions.get(value.name) if isinstance(value, Local) else None

    def _ordering(self, instruction: Instruction | None) -> Instruction | None:
        if instruction is None or instruction.predicate not in _ORDERINGS:
            return None
        are_addresses = instruction.opcode == "icmp" and all(
            map(self._is_address, instruction.operands)
        )
        return instruction if are_addresses else None

    def _is_address(self, value: Value) -> bool:
        if isinstance(value, Local):
            return value.type is PTR or (value.type is I64 and value.name in self._pointer_integers)
        return value.type in (PTR, I64) and not isinstance(value, Constant)

    def _mark_offset_test(self, sub: Instruction, users: dict[str, list[Instruction]]) -> None:
        def is_bounded(test: Instruction) -> bool:
            return test.opcode == "icmp" and test.predicate in ("ult", "ule", "ugt", "uge") and all(
                each.bits < _MAX_PLAUSIBLE_SIZE
                if isinstance(each, Constant)
                else each == sub.result or not self._is_difference(each)
                for each in test.operands
            )  # fmt: skip

        tests = users[sub.result.name]
        if sub.type is I64 and tests and all(map(is_bounded, tests)):
            sub.before.append(hooks.call(hooks.OFFSET_TEST))

    def _is_difference(self, value: Value) -> bool:
        """Comparing two distances from one point is an ordering, not a range test."""
        maker = self._maker(value)
        return maker is not None and maker.attached(hooks.OFFSET_TEST) is not None

    def _partners(
        self, first: Instruction, reader: Instruction, users: dict[str, list[Instruction]]
    ) -> Iterator[tuple[Instruction, bool, bool]]:
        """Each ordering joined to `first`, and the answer of each that decides the pair alone."""
        if reader.opcode == "br":
            for taken, (out, onward) in ((True, reader.labels), (False, reader.labels[::-1])):
                for second, decides in self._short_circuit(reader, out, onward):
                    if len(users[second.result.name]) == 1:
                        yield second, taken, decides
        elif reader.type is I1 and reader.opcode in ("and", "or", "select"):
            parts = [each for each in reader.operands if not isinstance(each, Constant)]
            if len(parts) != 2:
                return
            decides = reader.opcode == "or"
            if reader.opcode == "select":
                is_or = reader.operands[1] == Constant(1, I1)
                if not is_or and reader.operands[2] != Constant(0, I1):
                    return
                decides = is_or
            partner = parts[1] if parts[0] == first.result else parts[0]
            other = self._ordering(self._maker(partner))
            if other and other is not first and len(users[other.result.name]) == 1:
                yield other, decides, decides

    def _short_circuit(
        self, branch: Instruction, out: str, onward: str
    ) -> Iterator[tuple[Instruction, bool]]:
        """The ordering in block `onward` that can also lead to `out`, just as `branch` does."""
        here, block = self._block_of[branch], self._function.blocks[onward]
        if block is here or any(each.opcode not in _HARMLESS for each in block.instructions):
            return
        exit_ = block.terminator
        pairs = [
            (phi.operands[phi.labels.index(here.label)], phi.operands[phi.labels.index(onward)])
            for phi in self._function.blocks[out].phis
            if out in exit_.labels
        ]
        differing = [pair for pair in pairs if pair[0] != pair[1]]
        if exit_.operands and out in exit_.labels and not differing:
            if second := self._ordering(self._maker(exit_.operands[0])):
                yield second, exit_.labels[0] == out
        elif exit_.labels == [out] and len(differing) == 1:
            early, late = differing[0]
            maker = self._maker(late)
            if maker and maker.opcode == "zext":
                maker = self._maker(maker.operands[0])
            second = self._ordering(maker)
            if second and isinstance(early, Constant) and early.bits in (0, 1):
                yield second, bool(early.bits)

    def _mark_pair(
        self, first: Instruction, second: Instruction, decides: bool, second_decides: bool
    ) -> None:
        """Tell `first` which allocations `second` compares.

        If those are its own two the other way round, they are apart, so one of the two
        comparisons must decide the pair. `first` then gives its deciding answer.
        """
        mirrored = ((first.predicate in _LESS) == decides) != (
            (second.predicate in _LESS) == second_decides
        )
        roots = [self._root(each, first, self._block_of[second]) for each in second.operands]
        if roots[0] and roots[1] and not first.attached(hooks.RANGE_TEST):
            left, right = (roots[0], roots[1]) if mirrored else (roots[1], roots[0])
            kinds = f".{left[0].type}.{right[0].type}"
            first.before.append(hooks.call(hooks.RANGE_TEST + kinds, *left, *right, int(decides)))

    def _root(self, value: Value, first: Instruction, late: Block) -> tuple[Value, int] | None:
        """Where the identity of `value` can be had just before `first`.

        That is a register, or the slot at an offset from one that `value` is loaded from.
        """
        while not self._is_ready(value, first, late):
            maker = self._maker(value)
            if maker and maker.opcode == "load":
                return self._slot(maker.operands[0], first, late)
            if not maker or maker.opcode not in _OFFSETS:
                return None
            addresses = [each for each in maker.operands if self._is_address(each)]
            casts = [
                each for each in addresses if (m := self._maker(each)) and m.opcode == "ptrtoint"
            ]
            if not addresses:
                return None
            value = (casts if maker.opcode == "add" and casts else addresses)[0]
        return value, _IN_REGISTER

    def _slot(self, pointer: Value, first: Instruction, late: Block) -> tuple[Value, int] | None:
        offset = 0
        while not self._is_ready(pointer, first, late):
            maker = self._maker(pointer)
            if maker and maker.opcode == "load":
                return self._reloaded(maker, offset, first)
            if not maker or maker.opcode != "getelementptr" or address_terms(maker)[1]:
                return None
            pointer = maker.operands[0]
            offset = offset + address_terms(maker)[0]
        return (pointer, offset) if offset >= 0 else None

    def _reloaded(
        self, load: Instruction, offset: int, first: Instruction
    ) -> tuple[Value, int] | None:
        """At -O0 a variable is loaded afresh for each use: find its load for `first`."""
        earlier = self._block_of[first].instructions
        count = self._positions[first] - self._positions[earlier[0]]
        for each in map(earlier.__getitem__, reversed(range(count))):
            if each.opcode not in _HARMLESS:
                break
            if each.opcode == "load" and each.operands == load.operands and each.type is PTR:
                return each.result, offset
        return None

    def _is_ready(self, value: Value, first: Instruction, late: Block) -> bool:
        maker = self._maker(value) if isinstance(value, Local) else None
        if maker is None:
            return True
        block = self._block_of[maker]
        if block is self._block_of[first]:
            return self._positions[maker] < self._positions[first]
        return block is not late
