"""The checks that come before each instruction. `runtime/checker.c` has what each one does."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from carat_sim.compiler import hooks
from carat_sim.compiler.guards import accesses, is_real_call
from carat_sim.compiler.pipeline import Instrumented
from carat_sim.ir.model import Block, Constant, Instruction, Local, Unwritten, Value, address_terms
from carat_sim.ir.module import Module
from carat_sim.ir.types import I8, PTR, IntType, Scalar
from carat_sim.machine.checks import fields, taints
from carat_sim.machine.checks.taints import Taint, Term, Word, bytes_of
from carat_sim.machine.hooks import Depth, Fetch, Use
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import WORD, Access

_MOST_TERMS = 4  # a register with more gets a word of its own


class Sum(NamedTuple):
    taint: Taint


Operand = int | Fetch | Depth | Word | Sum


class Check(NamedTuple):
    mechanism: str  # or nothing, if the results are just the operands
    operands: tuple[Operand, ...]
    results: tuple[Word, ...] = ()


class _Field(NamedTuple):
    """A pointer is this far into an array that has this size."""

    offset: Word | int
    size: int


def _place(pointer: Value) -> tuple[Fetch, Fetch]:
    return Fetch(Use.IDENTITY, pointer), Fetch(Use.ADDRESS, pointer)


def _amount(value: Value) -> int | Fetch:
    return value.signed & WORD if isinstance(value, Constant) else Fetch(Use.SIGNED, value)


class Plan:
    def __init__(self, made: Instrumented, module: Module, follows_taints: bool) -> None:
        self.checks: dict[tuple[Instruction, str | None], list[Check]] = defaultdict(list)
        self.words = 0
        self.variables: list[str] = []  # the names of those that a taint may come from
        self._function, self._module = made.function, module
        self._follows_taints = follows_taints
        self._definitions = made.function.definitions()
        self._suspects = taints.may_be_tainted(made.function, module.bodies)
        self._taints: dict[str, Taint] = {}
        self._fields: dict[Value, _Field] = {}
        self._decided: set[Taint] = set()  # in this block
        self._now = self.checks[made.function.entry.instructions[0], None]
        self._in_frame = self._scalars_in_frame(made)
        self._enter()
        blocks = [made.function.blocks[label] for label in made.flow.order]
        phis = {phi: self._source(phi.result) for block in blocks for phi in block.phis}
        for block in blocks:
            self._block(block)
        self._edges({phi: word for phi, word in phis.items() if word})

    def _new_word(self) -> Word:
        self.words += 1
        return Word(self.words - 1)

    def _add(self, mechanism: str, *operands: Operand, result: Word | None = None) -> None:
        self._now.append(Check(mechanism, operands, (result,) if result else ()))

    def _source(self, register: Local) -> Word | None:
        """Give a register a word for its taint, if it can have one."""
        mask = bytes_of(register.type)
        if not (mask and self._follows_taints and register.name in self._suspects):
            return None
        word = self._new_word()
        self._taints[register.name] = (Term(word, mask),)
        return word

    def _unset(self, name: str, mask: int) -> Taint:
        if name not in self.variables:
            self.variables.append(name)
        return (Term(name, mask),) if self._follows_taints and mask else ()

    def _taint(self, value: Value) -> Taint:
        if isinstance(value, Unwritten):
            return self._unset(value.variable, bytes_of(value.type))
        return self._taints.get(value.name, ()) if isinstance(value, Local) else ()

    def _decide(self, taint: Taint, purpose: int) -> None:
        taint = taints.spread([taint], 1)
        if taint and taint not in self._decided:
            self._decided.add(taint)
            self._add("check_decision", Sum(taint), purpose)

    # Variables and parameters

    def _scalars_in_frame(self, made: Instrumented) -> dict[Value, Word]:
        """At -O0 a variable is in memory. If no pointer reaches it, a word does for its marks."""
        found = {
            each.result: each.element
            for each in made.function.entry.instructions
            if each.name in made.layout.slots and not each.attached(hooks.NEW_OBJECT)
        }
        for instruction in made.function.instructions:
            for pointer, size, _ in accesses(instruction):
                is_plain = instruction.opcode in ("load", "store")
                if pointer in found and not (
                    is_plain and size == Constant(found[pointer].stored, size.type)
                ):
                    del found[pointer]
        return {
            each: self._new_word() for each, type_ in found.items() if isinstance(type_, Scalar)
        }

    def _enter(self) -> None:
        for position, parameter in enumerate(self._function.parameters[: c.MOST_TAINTED_ARGUMENTS]):
            if word := self._source(parameter):
                self._add("taint_parameter_shortcut", position, Depth.NOW, word, result=word)

    def _edges(self, phis: dict[Instruction, Word]) -> None:
        """All of a block's phis take their taints at once, as they do their values."""
        for block in self._function.blocks.values():
            by_source: dict[str, dict[Word, Operand]] = defaultdict(dict)
            for phi in filter(phis.__contains__, block.phis):
                for label, value in zip(phi.labels, phi.operands, strict=True):
                    by_source[label][phis[phi]] = Sum(self._taint(value))
            for label, given in by_source.items():
                jump = self._function.blocks[label].terminator
                self.checks[jump, block.label].append(Check("", (*given.values(),), (*given,)))

    # Instructions

    def _block(self, block: Block) -> None:
        self._decided.clear()
        returning: Word | None = None
        for instruction in block.instructions:
            self._now = self.checks[instruction, None]
            if returning:
                self._add("taint_result_shortcut", result=returning)
            if not any(each.callee.startswith(hooks.PROXY) for each in instruction.before):
                self._instruction(instruction)
            is_own_call = instruction.name and instruction.callee in self._module.bodies
            returning = self._source(instruction.result) if is_own_call else None

    def _instruction(self, instruction: Instruction) -> None:
        opcode, operands = instruction.opcode, instruction.operands
        if any(accesses(instruction)):
            self._access(instruction)
        elif is_real_call(instruction):
            self._call(instruction)
        elif opcode in ("br", "switch", "indirectbr") and operands:
            self._decide(self._taint(operands[0]), c.TO_BRANCH)
        elif opcode == "ret" and operands and self._function.name == "main":
            self._decide(self._taint(operands[0]), c.AS_OUTPUT)
        elif opcode == "ret" and operands:
            self._add("taint_return_shortcut", Sum(self._taint(operands[0])))
        elif opcode == "alloca":
            self._decide(self._taint(operands[0]), c.AS_ADDRESS)
            if word := self._in_frame.get(instruction.result):
                unset = self._unset(instruction.result.name, bytes_of(instruction.element))
                self._add("", Sum(unset), result=word)
        elif opcode == "select":
            self._select(instruction)
        elif opcode != "phi" and instruction.name is not None:
            self._compute(instruction)

    def _compute(self, instruction: Instruction) -> None:
        taint = taints.result_of(instruction, list(map(self._taint, instruction.operands)))
        if len(taint) <= _MOST_TERMS:
            self._taints[instruction.result.name] = taint
        elif word := self._source(instruction.result):
            self._add("", Sum(taint), result=word)
        if instruction.opcode == "getelementptr" and instruction.type is PTR:
            self._follow_field(instruction)

    def _select(self, select: Instruction) -> None:
        own, first, second = map(self._taint, select.operands)
        condition = select.operands[0]
        if (own or first or second) and isinstance(condition.type, Scalar):
            own = taints.spread([own], bytes_of(select.type))
            if word := self._source(select.result):
                parts = Fetch(Use.SIGNED, condition), Sum(first), Sum(second), Sum(own)
                self._add("taint_choose_shortcut", *parts, result=word)

    def _access(self, instruction: Instruction) -> None:
        made = list(accesses(instruction))
        for pointer, size, kind in made:
            self._decide(self._taint(pointer) + self._taint(size), c.AS_ADDRESS)
            if field := self._fields.get(pointer):
                access = Access.READ if kind == "load" else Access.WRITE
                self._add("check_field", *field, *_place(pointer), _amount(size), access)
        (pointer, size, kind), word = made[-1], self._in_frame.get(made[-1][0])
        if len(made) == 2:
            self._add("check_copy", *_place(pointer), *_place(made[0][0]), _amount(size))
        elif kind == "load":
            loaded = self._source(instruction.result)
            if word and loaded:
                self._add("", word, result=loaded)
            elif not word:
                self._add("check_load", *_place(pointer), _amount(size), result=loaded)
        elif word:
            self._add("", Sum(self._stored(instruction)), result=word)
        else:
            self._add(
                "check_store", *_place(pointer), _amount(size), Sum(self._stored(instruction))
            )

    def _stored(self, store: Instruction) -> Taint:
        """Setting or clearing some of a byte's bits counts as writing it, as a bit-field needs."""
        if store.opcode != "store":
            return ()
        value = store.operands[0]
        while isinstance(value, Local) and (maker := self._definitions.get(value.name)):
            if maker.opcode in ("and", "or"):
                return ()
            if maker.opcode not in ("trunc", "zext"):
                break
            value = maker.operands[0]
        return self._taint(store.operands[0])

    def _call(self, call: Instruction) -> None:
        given = [self._taint(each) for each in call.arguments]
        self._decide(self._taint(call.operands[-1]), c.AS_ADDRESS)
        if call.callee in self._module.declared:
            for taint in given:  # the rest of a small struct may be padding
                self._decide(taints.only(taint, 1), c.AS_ARGUMENT)
            lent = [(each, self._fields[each]) for each in call.arguments if each in self._fields]
            for number, (pointer, field) in enumerate(lent[: c.MOST_FIELDS]):
                self._add("check_lend_field", number, *field, Fetch(Use.ADDRESS, pointer))
            given = []
        tainted = {at: each for at, each in enumerate(given[: c.MOST_TAINTED_ARGUMENTS]) if each}
        for position, taint in tainted.items():
            self._add("taint_pass_shortcut", position, Sum(taint))
        self._add("taint_call_shortcut", sum(1 << each for each in tainted), Depth.NOW)

    def _follow_field(self, gep: Instruction) -> None:
        if size := fields.selected_by(gep):
            self._fields[gep.result] = _Field(0, size)
            return
        field = self._fields.get(gep.operands[0])
        if not field and (size := fields.indexed_in_global(gep, self._module)):
            field = _Field(0, size)
        constant, terms = address_terms(gep)
        is_backwards = constant < 0 and gep.element is I8
        if not field or is_backwards or not all(isinstance(e.type, IntType) for e, _ in terms):
            return  # stepping back by bytes is how `container_of` finds the struct
        offset = field.offset
        steps: list[tuple[Operand, int]] = [(Fetch(Use.SIGNED, e), scale) for e, scale in terms]
        for index, scale in [*steps, *[(constant & WORD, 1)] * bool(constant)]:
            word = self._new_word()
            self._add("field_offset_shortcut", offset, index, scale, result=word)
            offset = word
        self._fields[gep.result] = _Field(offset, field.size)
