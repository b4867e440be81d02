"""A function, made ready to run: its instructions are numbered, and its registers have slots."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property, reduce
from itertools import chain
from operator import or_
from zlib import crc32

from carat_sim.compiler import hooks
from carat_sim.compiler.pipeline import Instrumented, Pipeline
from carat_sim.ir.chains import chained_accesses
from carat_sim.ir.liveness import Liveness, uses
from carat_sim.ir.model import (
    Block,
    Constant,
    ConstantExpression,
    Global,
    Instruction,
    Local,
    Value,
)
from carat_sim.ir.shapes import stem
from carat_sim.ir.stack import RETURN_TWICE
from carat_sim.ir.types import I32, bits_of
from carat_sim.machine.checks.plan import Plan
from carat_sim.machine.probes import Site, find_sites
from carat_sim.machine.slots import DYNAMIC_WORDS, Slot, convention, slot_at
from carat_sim.machine.steps import Step, step_for
from carat_sim.machine.variables import Variables, is_as_written

UNSET_ROUTINE_SHIFT = 36  # in a taint that `unset_taint` has made


def register_of_symbol(name: str) -> int:
    return crc32(name.encode())


class Routine:
    def __init__(
        self, number: int, made: Instrumented, pipeline: Pipeline, keeps_variables: bool
    ) -> None:
        """For a debugger, each of the source's variables keeps its slot after its last use."""
        module, in_library = pipeline.program.module, pipeline.passes.is_library
        self.number, self.in_library = number, in_library
        self.function, self.flow, self.layout = made.function, made.flow, made.layout
        self.name = made.function.name
        self.convention = convention(self.function.signature)
        self._debug, self._declared = module.debug, module.declared
        self._pointer_integers = made.pointer_integers

        self.steps: list[Step] = []  # a `pc` is an index into these
        self.starts: dict[str, int] = {}
        first_guard = crc32(stem(self.name).encode()) % (1 << 24)  # the same in any program
        for label in self.flow.order:
            block = self.function.blocks[label]
            self.starts[label] = len(self.steps)
            for each in block.instructions:
                self.steps.append(step_for(each, block, first_guard, len(self.steps), in_library))

        self._plan = None
        if pipeline.passes.checks_memory and not in_library:
            self._plan = Plan(made, module, follows_taints=not pipeline.has_collector)
            steps = {step.instruction: step for step in self.steps}
            for (instruction, edge), checks in self._plan.checks.items():
                if checks and instruction in steps:
                    steps[instruction].checks[edge] = checks

        kept = self.function.variables if keeps_variables else {}
        self.last_uses = {n: pc for n, pc in self._find_temporaries().items() if n not in kept}
        self.slots: dict[str, Slot] = {}
        self.verdicts: dict[int, int] = {}  # the word that each early guard leaves its epoch in
        self.variables = Variables(self._lay_out())
        if (keeps_variables or self._plan) and is_as_written(module, self.name):
            self.variables.keep(module, self.function, self.slots, not keeps_variables)
        self.size = 8 * self.variables.end  # of its frame, in bytes

    def _find_temporaries(self) -> dict[str, int]:
        """The registers that are used only in the block that sets them, and their last use."""
        homes = {}
        last_uses = {}
        elsewhere = set()
        for pc, step in enumerate(self.steps):
            instruction = step.instruction
            if instruction.name is not None and instruction.opcode != "phi":
                homes[instruction.name], last_uses[instruction.name] = step.block, pc
            for name in (*uses(instruction), *self._passed_to_phis(step)):
                if homes.get(name) is step.block:
                    last_uses[name] = pc
                else:
                    elsewhere.add(name)
        if self.layout.calls_setjmp:  # a longjmp may come back for any of them
            return {}
        return {name: pc for name, pc in last_uses.items() if name not in elsewhere}

    def _passed_to_phis(self, step: Step) -> list[str]:
        if step.instruction is not step.block.terminator:
            return []
        edges = (self.on_edge(step.block, label) for label in step.block.successors)
        return [value.name for edge in edges for _, value in edge if isinstance(value, Local)]

    def on_edge(self, source: Block, target: str) -> list[tuple[str, Value]]:
        """Each phi of a block, and the value that it takes on a jump from `source`."""
        return self._edges.get((source.label, target), [])

    @cached_property
    def _edges(self) -> dict[tuple[str, str], list[tuple[str, Value]]]:
        edges = defaultdict(list)
        for block in self.function.blocks.values():
            for phi in block.phis:
                for source, value in dict(zip(phi.labels, phi.operands, strict=True)).items():
                    edges[source, block.label].append((phi.result.name, value))
        return edges

    def _lay_out(self) -> int:
        """Each block's temporaries share the end of the frame. Returns the number of words."""
        names = [each.name for each in self.function.parameters]
        self.slots.update(zip(names, self.convention.parameters, strict=True))
        end = self.convention.end + (DYNAMIC_WORDS if self.layout.is_dynamic else 0)
        self.first_check_word = end
        end += self._plan.words if self._plan else 0
        temporaries = defaultdict(list)
        for step in self.steps:
            for hook in chain.from_iterable(step.hooks.values()):
                if hook.name in (hooks.EARLY, hooks.ONCE) and hook.verdict not in self.verdicts:
                    self.verdicts[hook.verdict] = end
                    end += 1
            if step.instruction.name in self.last_uses:
                temporaries[step.block].append(step.instruction.result)
            elif step.instruction.name is not None:
                end = self._give_slot(step.instruction.result, end)
        ends = [end]
        for registers in temporaries.values():
            ends.append(end)
            for register in registers:
                ends[-1] = self._give_slot(register, ends[-1])
        return max(ends)

    def _give_slot(self, register: Local, word: int) -> int:
        self.slots[register.name] = slot_at(
            word, register.type, register.name in self._pointer_integers
        )
        return self.slots[register.name].end

    @property
    def reach(self) -> int:
        """The bytes of its frame, and of as much of a callee's as a call fills in."""
        signatures = (step.instruction.signature for step in self.steps)
        ends = (convention(each).end + DYNAMIC_WORDS for each in signatures if each)
        return self.size + 8 * max(ends, default=0)

    def unset_taint(self, variable: str) -> int:
        """Of a variable that has no value yet, less this function's number."""
        assert self._plan
        return 1 << 63 | self._plan.variables.index(variable) % (1 << 20) << 16 | 0xFFFF

    def unset_variable(self, taint: int) -> str:
        assert self._plan
        return self._plan.variables[(taint >> 16) % (1 << 20)]

    def location(self, pc: int) -> int | None:
        """The debug node of an instruction, or of the function if it has none of its own."""
        own = self.steps[pc].instruction.location
        return self.function.location if own is None else own

    @cached_property
    def chained(self) -> set[Instruction]:
        """The accesses whose misses the data caches must not overlap with earlier ones."""
        return set() if self.in_library else chained_accesses(self.flow)

    @cached_property
    def sites(self) -> list[Site]:
        return find_sites(self.flow, self._debug)

    @cached_property
    def _definitions(self) -> dict[str, Instruction]:
        return self.function.definitions()

    @cached_property
    def _register_numbers(self) -> dict[str, int]:
        names = [each.name for each in self.function.parameters]
        for step in self.steps:
            names += [part.name for part in step.instruction.group if part.name is not None]
        return {name: number for number, name in enumerate(names)}

    def base(self, pointer: Value) -> Value:
        """The value that an address is an offset from."""
        while isinstance(pointer, Local):
            maker = self._definitions.get(pointer.name)
            if not maker or maker.opcode != "getelementptr":
                return pointer
            pointer = maker.operands[0]
        if isinstance(pointer, ConstantExpression):
            return self.base(pointer.instruction.operands[0])
        return pointer

    def base_register(self, pointer: Value) -> int:
        """A number for an address's base: its address register."""
        if self.in_library:
            return -1
        match self.base(pointer):
            case Local(name):
                return self._register_numbers[name]
            case Global(name):
                return register_of_symbol(name)
        return 0

    @cached_property
    def _users(self) -> dict[str, list[Instruction]]:
        users = defaultdict(list)
        for instruction in self.function.instructions:
            for operand in instruction.operands:
                if isinstance(operand, Local):
                    users[operand.name].append(instruction)
        return users

    def returns(self, register: str) -> bool:
        """Whether its result may be a register's value."""
        return any(
            each.opcode in ("ret", "phi", "select") for each in self._users.get(register, ())
        )

    def bits_used(self, narrowing: Instruction) -> int:
        """Which bits of a truncated address are looked at: perhaps only those of a few masks."""
        everything = (1 << bits_of(narrowing.type)) - 1
        masks = [
            user.operands[1].bits
            if user.opcode == "and" and isinstance(user.operands[1], Constant)
            else everything
            for user in self._users.get(narrowing.name or "", ())
        ]
        return reduce(or_, masks) if masks else everything

    @cached_property
    def _liveness(self) -> Liveness:
        return Liveness(self.flow)

    def _live_before(self, pc: int) -> set[str]:
        block = self.steps[pc].block
        return self._liveness.before(block, pc - self.starts[block.label])

    @cached_property
    def _after_setjmp(self) -> set[str]:
        """A longjmp can come back for these at any time, so they are never dead."""
        return {
            name
            for pc, step in enumerate(self.steps)
            if step.instruction.callee in RETURN_TWICE
            for name in self._live_before(pc + 1)
        }

    @cached_property
    def kept_for_longjmp(self) -> list[Slot]:
        """The slots of those registers, less the parameters, which have values from the start."""
        names = self._after_setjmp - {each.name for each in self.function.parameters}
        return [slot for name, slot in self.slots.items() if name in names and slot.places]

    @property
    def comebacks(self) -> list[tuple[int, int]]:
        """The `pc` of each call of setjmp, and the word that its result goes in."""
        calls = ((pc, step.instruction) for pc, step in enumerate(self.steps))
        return [
            (pc, self.slots[call.result.name].places[0].word)
            for pc, call in calls
            if call.callee in RETURN_TWICE and call.type is I32
        ]

    @cached_property
    def landing_pads(self) -> dict[int, Instruction]:
        """By the `pc` of each call that is an invoke."""
        jumps = ((pc, step.instruction) for pc, step in enumerate(self.steps, -1))
        return {
            pc: next(
                e
                for e in self.function.blocks[jump.labels[1]].instructions
                if e.opcode == "landingpad"
            )
            for pc, jump in jumps
            if jump.opcode == "invoked"
        }

    def live(self, pc: int, is_calling: bool) -> list[str]:
        """The registers that matter before instruction `pc`, or while its call is under way."""
        if self.steps[pc].instruction.callee in self._declared:  # a library's call is one step
            is_calling = False
        names = self._live_before(pc + 1 if is_calling else pc)
        if is_calling:
            names.discard(self.steps[pc].instruction.name)
        if pc or is_calling:  # the first instruction clears them
            names |= self._after_setjmp
        names &= self.slots.keys()
        return sorted(names, key=self._register_numbers.__getitem__)
