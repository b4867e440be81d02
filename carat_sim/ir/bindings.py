"""Which IR value holds each of the source's variables, at each instruction."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from carat_sim.ir.cfg import ControlFlow
from carat_sim.ir.dataflow import Analysis, solve
from carat_sim.ir.model import Block, Instruction, Local, Unwritten, Value
from carat_sim.ir.module import Module
from carat_sim.ir.tokens import UnreadableError
from carat_sim.ir.types import PTR

_RECORD = re.compile(r"#dbg_(\w+)\((.*?), !(\d+), !DIExpression\((.*?)\),.* !(\d+)\)")
_UNKNOWN = re.compile(r"^!|\b(undef|poison)$")


class Variable(NamedTuple):
    node: int
    inlined_at: str  # each inlined copy of a function has variables of its own


class Binding(NamedTuple):
    value: Value
    is_address: bool


Known = dict[Variable, Binding]


class Bindings:
    def __init__(self, module: Module, flow: ControlFlow) -> None:
        self._module = module
        self._declared: Known = {}  # these hold for the whole function
        self._changes: dict[Instruction, list[tuple[Variable, Binding | None]]] = {}
        self.variables: set[Variable] = set()
        self._copies: dict[str, list[str]] = {}
        for instruction in flow.function.instructions:
            match instruction.opcode, instruction.operands:
                case "phi", [Local() as first, *rest] if all(each == first for each in rest):
                    self._copies.setdefault(first.name, []).append(instruction.result.name)
            for record in instruction.records:
                self._note(instruction, record)
        analysis: Analysis[Known] = Analysis(
            forward=True,
            boundary={},
            meet=lambda one, other: {v: each for v, each in one.items() if other.get(v) == each},
            transfer=lambda block, known: self._after(block.instructions, known),
        )
        self._at_top = solve(flow, analysis)

    def variable_at(self, address: Value) -> Variable | None:
        """The one whose storage starts there."""
        changes = (each for changes in self._changes.values() for each in changes)
        every = (*self._declared.items(), *changes)
        return next((each for each, held in every if held == Binding(address, True)), None)

    def variable_named(self, register: str) -> Variable | None:
        """The one that clang kept in this alloca, which -Og may have taken away."""
        for variable, binding in chain.from_iterable(self._changes.values()):
            if (
                binding
                and isinstance(binding.value, Unwritten)
                and binding.value.variable == register
            ):
                return variable
        return self.variable_at(Local(register, PTR))

    def _note(self, instruction: Instruction, record: str) -> None:
        if not (found := _RECORD.fullmatch(record)):
            return
        kind, operand, node, expression, location = found.groups()
        variable = Variable(int(node), self._module.debug.node(int(location)).get("inlinedAt", ""))
        self.variables.add(variable)
        binding = self._binding(kind, operand, expression)
        if binding and kind == "declare":
            self._declared[variable] = binding
        else:
            self._changes.setdefault(instruction, []).append((variable, binding))

    def _binding(self, kind: str, operand: str, expression: str) -> Binding | None:
        """None for anything that takes more work than a read, so that no value is ever wrong."""
        is_address = (kind, expression) in (("declare", ""), ("value", "DW_OP_deref"))
        if _UNKNOWN.search(operand) or not (is_address or (kind, expression) == ("value", "")):
            return None
        try:
            return Binding(self._module.operand(operand), is_address)
        except UnreadableError:
            return None

    def _after(self, instructions: Iterable[Instruction], known: Known) -> Known:
        known = dict(known)
        for instruction in instructions:
            for variable, binding in self._changes.get(instruction, ()):
                if binding:
                    known[variable] = binding
                else:
                    known.pop(variable, None)
        return known

    def copies_of(self, register: str) -> list[str]:
        """Itself, and the phis that carry it out of loops. No record mentions those."""
        found = [register]
        for each in found:
            found += (copy for copy in self._copies.get(each, ()) if copy not in found)
        return found

    def before(self, block: Block, index: int) -> Known:
        reached = block.instructions[: index + 1]
        return self._declared | self._after(reached, self._at_top[block.label])
