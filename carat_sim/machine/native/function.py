"""Rewrite a whole function: its entries, its jumps, and its budget of instructions.

    i64 function(Cpu *cpu, Frame *frame, i64 left, Routine *self)

It starts wherever the frame's `pc` says, if that is a root. A root goes on only if enough
instructions are left for the longest path through its tree, so a run can stop at an exact count.
In the stepwise version every instruction is a root.
"""

from __future__ import annotations

from functools import cache, cached_property

from carat_sim.errors import LoadError
from carat_sim.ir.model import Constant, Instruction
from carat_sim.ir.stack import RETURN_TWICE
from carat_sim.machine.code import Code
from carat_sim.machine.counts import Counts
from carat_sim.machine.mechanisms import c
from carat_sim.machine.native import (
    builder,
    calls,
    checks,
    exceptions,
    fast_accesses,
    guards,
    jumps,
    library_accesses,
    variables,
)
from carat_sim.machine.native.carrying import Carried
from carat_sim.machine.native.emitter import Emitter, Path
from carat_sim.machine.native.instructions import rewrite
from carat_sim.machine.native.links import MECHANISMS
from carat_sim.machine.native.words import TooRare
from carat_sim.machine.routine import Routine
from carat_sim.machine.steps import Kind

# Copying a slot as one vector would stall, since its words have just been stored one by one.
_ATTRIBUTES = "nounwind strictfp noimplicitfloat"
_PARAMETERS = "ptr %cpu, ptr %frame, i64 %granted, ptr %self"
_OFTEN_USED = (
    ("%pc", "%frame", "Frame.pc"),
    ("%uncounted", "%cpu", "Cpu.uncounted"),
    ("%trap", "%cpu", "Cpu.trap.kind"),
)
_LONGEST_PATH = 100  # in instructions, so that what is uncounted fits in the fields of an Uncounted
_MOST_GUARDS_EACH = 16  # a Tally has room for so many guards to each instruction


def _name(name: str, struct: str, path: str) -> str:
    return f"{name} = getelementptr i8, ptr {struct}, i64 {builder.field(path)[0]}"


@cache
def _split(uncounted: Counts) -> tuple[int, list[tuple[str, int]]]:
    """Into the word that a `Tally` is, and the counts that do not go there."""
    counts = uncounted._asdict()
    instructions = counts.pop("instructions")
    names = ["loads", "stores"]
    if counts["guards"] <= _MOST_GUARDS_EACH * instructions:
        names.append("guards")
    tally = c.ffi.new("Tally *", {name: counts.pop(name) for name in names})
    others = [(name, amount) for name, amount in counts.items() if amount]
    return int.from_bytes(c.ffi.buffer(tally), "little"), others


class FunctionRewriter:
    def __init__(self, code: Code, routine: Routine, is_stepwise: bool, is_draft: bool) -> None:
        self._out = Emitter(code, routine, rewrite, is_draft)
        self._routine = routine
        self._is_stepwise, self._is_draft = is_stepwise, is_draft
        self._entries: dict[int, str] = {}  # the label for each `pc` that it can start at
        self._carried: dict[int, Carried] = {}  # by root
        self._waiting: list[int] = []  # the roots whose trees are still to be written
        self._written: set[int] = set()
        self._longest = 0  # path, in the tree being written

    @cached_property
    def _loop_heads(self) -> set[int]:
        """With the start, these are enough places for the shared library to be sampled at."""
        starts, predecessors = self._routine.starts, self._routine.flow.predecessors
        backwards = (pc for to, pc in starts.items() for e in predecessors[to] if starts[e] >= pc)
        return {0, *backwards}

    def module(self, symbol: str) -> str:
        out = self._out
        for pc in () if self._is_stepwise else self._routine.landing_pads:
            self._landing(pc)
        for pc in range(len(self._routine.steps)):
            if pc not in self._written:
                self._root(pc)
            while self._waiting:
                self._tree(self._waiting.pop())
        body, out.lines = out.lines, []
        self._prologue()
        header = f"define i64 @{symbol}({_PARAMETERS}) {_ATTRIBUTES} {{"
        left = _name("%left", "%cpu", "Cpu.left") if self._is_draft else "%left = alloca i64"
        start = ["entry:", left, *out.allocas, *(_name(*each) for each in _OFTEN_USED)]
        return out.module("\n".join([header, *start, *out.lines, *body, "}"]))

    def _prologue(self) -> None:
        """Go to the root for the frame's `pc`. The exits that all trees share follow."""
        out = self._out
        out.path = Path("%left")
        out.store("i64", "%granted", "%left")
        if self._is_draft:
            out.emit(f"%mechanisms = getelementptr i8, ptr {out.link(MECHANISMS, 'ptr')}, i64 0")
            out.become_top()
        if out.code.wiring.meters:
            ledger = out.call("profile_ledger", "%cpu", out.own_number(), len(self._routine.steps))
            out.emit(f"%ledger = getelementptr i8, ptr {ledger}, i64 0")
        end = out.offset("%frame", self._routine.reach)
        limit = out.get("%cpu", "Cpu.frame_limit")
        out.continue_if(out.let(f"icmp ule ptr {end}, {limit}"), "again")
        if self._is_draft:  # it takes much of the host's stack, so fewer calls may be there at once
            out.set("%cpu", "Cpu.frame_limit", out.offset(limit, -16 * len(self._routine.steps)))
        pc = out.get("%frame", "Frame.pc")
        out.emit(f"br i1 {out.let(f'icmp eq i32 {pc}, 0')}, label %r0, label %resume, !prof !0")
        out.begin("resume")
        cases = " ".join(f"i32 {at}, label %{label}" for at, label in self._entries.items())
        out.emit(f"switch i32 {pc}, label %no_entry [{cases}]")
        for label in ("again", "no_entry", "short"):
            out.begin(label)
            out.become_top()
            out.set("%cpu", "Cpu.left", out.load("i64", "%left"))
            out.store("i64", 0, "%uncounted")
            out.emit(f"ret i64 {getattr(c, f'EXIT_{label.upper()}')}")
        out.begin("trapped")
        out.emit(f"ret i64 {c.EXIT_TRAP}")

    def _root(self, pc: int) -> str:
        if pc not in self._entries:
            self._carried[pc] = Carried(self._out, pc)
            self._entries[pc] = f"e{pc}" if self._carried[pc] else f"r{pc}"
            self._waiting.append(pc)
        return f"r{pc}"

    def _tree(self, pc: int) -> None:
        out = self._out
        if self._carried[pc]:  # the dispatcher's way in
            out.begin(f"e{pc}")
            out.path = Path("")
            self._carried[pc].put()
            out.emit(f"br label %r{pc}")
        out.begin(f"r{pc}")
        out.path = Path(out.load("i64", "%left"))
        is_enough = out.let(f"icmp sge i64 {out.path.left}, ")
        test = len(out.lines) - 1
        out.emit(f"br i1 {is_enough}, label %t{pc}, label %s{pc}, {builder.UNLIKELY}")
        out.begin(f"s{pc}")
        out.store("i32", pc, "%pc")
        out.emit("br label %short")
        out.begin(f"t{pc}")
        if out.in_library and pc in self._loop_heads:
            done, pause = (out.get("%cpu", f"Cpu.library_{e}") for e in ("instructions", "pause"))
            out.continue_if(out.let(f"icmp ult i64 {done}, {pause}"), f"s{pc}")
        self._carried[pc].take()
        self._longest = 1
        self._straight_on(pc)
        out.lines[test] += str(self._longest)

    def _straight_on(self, pc: int) -> None:
        """Write instructions until the path branches or ends."""
        out = self._out
        while True:
            out.pc = pc
            self._written.add(pc)
            self._longest = max(self._longest, out.path.uncounted.instructions + 1)
            first_line = len(out.lines)
            block = out.block
            path = out.path.copy()
            try:
                if not self._instruction(self._routine.steps[pc].instruction):
                    return
            except (TooRare, LoadError):
                del out.lines[first_line:]
                out.block, out.path, out.pc = block, path, pc
                out.is_in_slow_path = False
                out.leave_to_interpreter()
                return
            pc += 1
            is_long = out.path.uncounted.instructions >= _LONGEST_PATH
            may_come_back = self._routine.steps[pc - 1].instruction.callee in RETURN_TWICE
            if self._is_stepwise or is_long or may_come_back:
                out.spill(pc)
                self._go_to_root(pc)
                return

    def _instruction(self, instruction: Instruction) -> bool:
        """Returns whether the path goes straight on."""
        out = self._out
        if out.pc == 0:
            jumps.clear_kept_registers(out)
            variables.begin(out)
        if out.code.wiring.has_probes:
            guards.probe(out)
        variables.assign(out)
        checks.write_checks(out)
        fast_accesses.note_chain(out, instruction)
        is_call = out.step.kind is Kind.CALL
        is_declared = instruction.callee in out.code.program.module.declared
        if is_call and (not is_declared or calls.is_import(out, instruction)):
            self._call(instruction)
            return False
        if jumps.is_longjmp(out, instruction) and is_call:
            place = jumps.begin_longjmp(out, instruction)
            self._count()
            jumps.finish_longjmp(out, place, self._add_up())
            return False
        if exceptions.unwinds(out, instruction):
            exception = exceptions.begin_unwinding(out, instruction)
            self._count()
            exceptions.finish_unwinding(out, exception, self._add_up())
            return False
        if out.step.kind is Kind.JUMP:
            self._jump(instruction)
            return False
        is_fast = not self._is_draft and fast_accesses.is_usual(instruction)
        if not is_call and not is_fast:
            guards.write_hooks(out)
        if out.step.kind is Kind.RETURN:
            for operand in instruction.operands:
                out.write_slot(self._routine.convention.result, out.value(operand))
            self._count()
            out.emit(f"ret i64 {self._add_up()}")
            return False
        if is_call:
            value = calls.call_library(out, instruction)
        elif is_fast:
            value = (library_accesses if out.in_library else fast_accesses).rewrite(
                out, instruction
            )
        else:
            value = rewrite(out, instruction)
        if value and instruction.name is not None:
            out.define(instruction.name, value)
        self._count()
        return True

    def _count(self) -> None:
        path = self._out.path
        path.uncounted = path.uncounted.plus(self._out.step.cost)
        self._out.count_in_row("executions")
        if self._out.step.library_cost:
            self._out.increase("Cpu.library_instructions", self._out.step.library_cost)

    def _add_up(self) -> str:
        """Add up what is uncounted. Returns how many instructions are left."""
        out, uncounted = self._out, self._out.path.uncounted
        tally, others = _split(uncounted)
        if tally:
            place = builder.field("Cpu.tally")[0]
            out.store("i64", out.add(out.load("i64", "%cpu", place), tally), "%cpu", place)
        for name, amount in others:
            out.increase(f"Cpu.counts.{name}", amount)
        return out.add(out.path.left, -uncounted.instructions)

    def _go_to_root(self, pc: int, has_fast_entry: bool = False) -> None:
        """The stepwise version hands back to the fast one as soon as it can."""
        out = self._out
        out.store("i64", self._add_up(), "%left")
        label = self._root(pc)
        self._carried[pc].put()
        if self._is_stepwise and has_fast_entry:
            out.set("%frame", "Frame.pc", pc)
            label = "again"
        out.emit(f"br label %{label}")

    def _call(self, call: Instruction) -> None:
        """If the callee stops, so does this. The dispatcher comes back once it has returned."""
        out, pc = self._out, self._out.pc
        frame, callee = calls.begin_callee(out, call)
        is_import = calls.is_import(out, call)  # then it is one step, which ends when it returns
        out.spill(pc if is_import else pc + 1)
        out.set("%frame", "Frame.pc", pc)
        if not is_import:
            self._count()
        entry = out.get(callee, "Routine.fast")
        arguments = f"ptr %cpu, ptr {frame}, i64 {self._add_up()}, ptr {callee}"
        left = out.let(f"call i64 {entry}({arguments})")
        out.continue_if(out.let(f"icmp sge i64 {left}, 0"), f"x{pc}")
        out.store("i64", left, "%left")
        if self._is_draft:
            out.become_top()
        out.emit(f"br label %c{pc}")
        out.begin(f"x{pc}")
        out.emit(f"ret i64 {left}")
        out.begin(f"c{pc}")
        self._entries[c.RETURNED | pc] = f"c{pc}"
        out.path = Path(out.load("i64", "%left"))
        calls.take_result(out, call)
        if is_import:
            self._count()
            out.charge()
        self._go_to_root(pc + 1, has_fast_entry=True)

    def _jump(self, jump: Instruction) -> None:
        out = self._out
        targets = jump.labels[:1] if jump.opcode == "invoked" else jump.labels
        labels = {target: out.fresh() for target in targets}
        guards.write_hooks(out)
        self._branch(jump, labels)
        path, edges = out.path, []
        for target, label in labels.items():
            out.begin(label)
            out.path = path.copy()
            self._take_edge(target)
            self._count()
            out.path.unsaved.clear()
            edges.append((target, out.fresh(), out.path))
            out.emit(f"br label %{edges[-1][1]}")
        for target, label, out.path in edges:  # only now is it sure that the jump is not too rare
            out.begin(label)
            self._enter(target)

    def _landing(self, call: int) -> None:
        """An exception takes the other way out of an invoke. That jump is not counted."""
        out, first_line = self._out, len(self._out.lines)
        out.pc = call + 1
        pad = out.step.instruction.labels[1]
        out.begin(f"u{call}")
        out.path = Path(out.load("i64", "%left"))
        try:
            guards.write_hooks(out)
            self._take_edge(pad)
        except (TooRare, LoadError):
            del out.lines[first_line:]
            return
        self._entries[c.UNWOUND | call] = f"u{call}"
        self._go_to_root(self._routine.starts[pad])

    def _take_edge(self, target: str) -> None:
        out = self._out
        guards.write_hooks(out, edge=target)
        checks.write_checks(out, edge=target)
        edge = self._routine.on_edge(out.step.block, target)
        for phi, value in [(phi, out.value(operand)) for phi, operand in edge]:
            out.define(phi, value)

    def _enter(self, label: str) -> None:
        """A block with only one way in joins the tree."""
        pc = self._routine.starts[label]
        is_join = len(self._routine.flow.predecessors[label]) > 1
        is_long = self._out.path.uncounted.instructions >= _LONGEST_PATH
        if is_join or is_long or self._is_stepwise or pc in self._entries:
            self._go_to_root(pc, has_fast_entry=is_join)
        else:
            self._straight_on(pc)

    def _branch(self, jump: Instruction, labels: dict[str, str]) -> None:
        out = self._out
        ways = [labels.get(each) for each in jump.labels]
        if jump.opcode == "invoked" or not jump.operands:
            out.emit(f"br label %{ways[0]}")
        elif jump.opcode == "br":
            out.emit(f"br {out.scalar(jump.operands[0])}, label %{ways[0]}, label %{ways[1]}")
        elif jump.opcode == "switch":
            (value,) = out.number(jump.operands[0])
            pairs = zip(jump.operands[1:], ways[1:], strict=True)
            cases = (
                f"{value.llvm} {v.bits}, label %{w}" for v, w in pairs if isinstance(v, Constant)
            )
            out.emit(f"switch {value}, label %{ways[0]} [{' '.join(cases)}]")
        else:
            self._computed_goto(jump, labels)

    def _computed_goto(self, jump: Instruction, labels: dict[str, str]) -> None:
        out = self._out
        wild = self._out.fresh()
        offset = out.let(f"sub i64 {out.scalar(jump.operands[0]).bits}, {out.first_label()}")
        taken = out.links.labels
        cases = (f"i64 {taken[to]}, label %{way}" for to, way in labels.items() if to in taken)
        out.emit(f"switch i64 {offset}, label %{wild} [{' '.join(cases)}]")
        out.begin(wild)
        out.leave_to_interpreter()
