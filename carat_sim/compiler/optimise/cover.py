"""What the optimisations share: the range that each guard covers, and writing the result as IR."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from carat_sim.compiler import hooks
from carat_sim.compiler.guards import Fate, Guard
from carat_sim.ir.cfg import ControlFlow, Loop
from carat_sim.ir.debug import DebugInfo
from carat_sim.ir.evolution import Evolution, Formula, Invariant, Trips, VariesError
from carat_sim.ir.model import (
    Constant,
    ConstantExpression,
    Instruction,
    Local,
    Value,
    address_terms,
)
from carat_sim.ir.stack import FrameLayout
from carat_sim.ir.types import I64, struct_type

_SPAN = struct_type((I64, I64))  # the least and the greatest value that something takes


@dataclass(eq=False)
class Cover:
    """Bytes `low` to `high` from a base, and the guards that one early check of them serves."""

    base: Value | None  # None is the stack pointer
    low: int
    high: int
    kind: str
    leaders: list[Guard]  # where the check is made
    followers: list[Guard] = field(default_factory=list)  # where it is only relied on
    lifted: tuple[Loop, Formula | None] | None = None  # the loop that the check now precedes
    first_trip_of: Loop | None = None  # or whose first trip makes it

    def absorb(self, other: Cover) -> None:
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.kind = "store" if other.kind == "store" else self.kind
        self.leaders += other.leaders
        self.followers += other.followers


class Site:
    """One function's guards, on their way through the optimisations."""

    def __init__(
        self, flow: ControlFlow, layout: FrameLayout, guards: list[Guard], debug: DebugInfo
    ) -> None:
        self.flow = flow
        self.layout = layout
        self.covers: list[Cover] = []
        self._debug = debug
        self._definitions = flow.function.definitions()
        self._temporaries = 0
        self._known: dict[Formula, Local] = {}  # worked out already, on the edge being written
        for guard in guards:
            if guard.block.label not in flow.rank:
                guard.reason = "it is in code that cannot be reached"
            elif not isinstance(guard.size, Constant) or guard.size.bits >> 32:
                guard.reason = "its size is not known until it runs"
            else:
                guard.reason = "no other check covers it"
                base, offset = self._split(guard.pointer) if guard.pointer else (None, 0)
                self.covers.append(
                    Cover(base, offset, offset + guard.size.bits, guard.kind, [guard])
                )

    def _split(self, pointer: Value) -> tuple[Value, int]:
        """A pointer as a base and a constant offset. All fixed allocas share one base."""
        offset = 0
        while True:
            maker = self._definitions.get(pointer.name) if isinstance(pointer, Local) else None
            maker = pointer.instruction if isinstance(pointer, ConstantExpression) else maker
            if maker and maker.name in self.layout.slots:
                first = self._definitions[next(iter(self.layout.slots))]
                return first.result, offset + self.layout.slots[maker.result.name][0]
            if not maker or maker.opcode != "getelementptr":
                return pointer, offset
            step, terms = address_terms(maker)
            if terms or abs(step) >> 32:
                return pointer, offset
            pointer, offset = maker.operands[0], offset + step

    @cached_property
    def evolution(self) -> Evolution:
        return Evolution(self.flow)

    def where(self, instruction: Instruction) -> str:
        node = {} if instruction.location is None else self._debug.node(instruction.location)
        return f" on line {line}" if (line := int(node.get("line", 0))) else ""

    def formulas(self, cover: Cover) -> list[tuple[Loop, Formula]]:
        """The cover's base as a formula before each loop that it can leave, innermost first."""
        guard, found = cover.leaders[0], []
        assert cover.base is not None
        for loop in self.flow.loops_around(guard.block.label):
            try:
                found.append((loop, self.evolution.formula(cover.base, guard.block.label, loop)))
            except VariesError as reason:
                guard.reason = str(reason)
                break
        return found

    def liftable(self) -> list[Cover]:
        """The covers that are checked in just one place, inside a loop."""
        return [
            cover
            for cover in self.covers
            if len(cover.leaders) == 1
            and cover.lifted is None
            and self.flow.loops_around(cover.leaders[0].block.label)
        ]

    def lift(self, cover: Cover, loop: Loop, formula: Formula | None, fate: Fate, why: str) -> None:
        guard = cover.leaders[0]
        depth = self.flow.loops_around(guard.block.label).index(loop) + 1
        cover.lifted = loop, formula
        guard.fate = fate
        guard.reason = f"{why}; checked once before {f'{depth} loops' if depth > 1 else 'the loop'}"

    def rewrite(self) -> None:
        on_edges: dict[tuple[str, Loop], dict[Formula, Local]] = {}
        slots = count()
        for cover in self.covers:
            if cover.first_trip_of:
                for guard in (*cover.leaders, *cover.followers):
                    self._check_once(guard, cover.first_trip_of, next(slots))
                continue
            if not cover.lifted and not cover.followers:
                continue
            slot = next(slots)
            if cover.lifted:
                loop, formula = cover.lifted
                for label in self.flow.entries(loop):
                    block = self.flow.function.blocks[label]
                    self._known = on_edges.setdefault((label, loop), {})
                    for call in self._early_guard(cover, slot, formula):
                        # A preheader of its own would add an instruction to the program.
                        call.labels = [loop.header] if len(block.successors) > 1 else []
                        block.terminator.before.append(call)
            else:
                for guard in cover.leaders:
                    early = self._early_guard(
                        cover, slot, Invariant(cover.base) if cover.base else None
                    )
                    at = guard.instruction.before.index(guard.check)
                    guard.instruction.before[at:at] = early
            for guard in (*cover.leaders, *cover.followers):
                guard.fall_back_on(slot)

    def _check_once(self, guard: Guard, loop: Loop, slot: int) -> None:
        guard.fall_back_on(slot, hooks.ONCE)
        for label in self.flow.entries(loop):
            self.flow.function.blocks[label].terminator.before.append(
                hooks.call(hooks.FORGET, slot)
            )

    def _early_guard(self, cover: Cover, slot: int, base: Formula | None) -> list[Instruction]:
        code: list[Instruction] = []
        if base is None:
            code.append(hooks.call(hooks.EARLY + "call", cover.high, slot))
        elif isinstance(base, Invariant):
            code.append(
                hooks.call(hooks.EARLY + cover.kind, base.value, cover.low, cover.high, slot)
            )
        else:
            span = self._evaluate(code, base)
            name = f"{hooks.EARLY}{cover.kind}.span"
            code.append(hooks.call(name, span, cover.low, cover.high, slot))
        return code

    def _evaluate(self, code: list[Instruction], formula: Formula) -> Local:
        if formula in self._known:
            return self._known[formula]
        if isinstance(formula, Invariant):
            name, arguments = f"of.{formula.value.type}", [formula.value]
        elif isinstance(formula, Trips):
            counted = "passes" if formula.tested_first else "trips"
            name = f"{counted}.{formula.predicate}.i{formula.bits}"
            parts = (formula.first, formula.step, formula.bound)
            arguments = [self._evaluate(code, part) for part in parts]
        else:
            name = f"{formula.opcode}.i{formula.bits}"
            arguments = [self._evaluate(code, part) for part in formula.operands]
        code.append(hooks.call(hooks.SPAN + name, *arguments, result=_SPAN))
        self._temporaries += 1
        code[-1].name = f"{hooks.SPAN}{self._temporaries}"
        self._known[formula] = code[-1].result
        return code[-1].result
