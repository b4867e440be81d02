"""Where each thread is, in the source and in the IR. A view holds only until the next step."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from carat_sim.compiler import hooks
from carat_sim.ir.debug import Location
from carat_sim.ir.printer import print_instruction, print_operand
from carat_sim.kernel import naming
from carat_sim.kernel.process.process import Thread
from carat_sim.kernel.system import System
from carat_sim.machine.code import Code
from carat_sim.machine.integers import signed
from carat_sim.machine.pointers import WORD
from carat_sim.runtime.registers import target_of

_CLUTTER = re.compile(r", !\w+ !\d+|, align \d+| #\d+| (?:noundef|inbounds|nsw|nuw|noalias)\b")


@dataclass(frozen=True)
class IrLine:
    kind: str  # label, instruction, guard or tracking
    text: str
    pc: int
    location: Location | None
    fate: str = ""  # of a guard, with its reason
    reason: str = ""


@dataclass(frozen=True)
class Register:
    name: str
    value: str
    target: int  # the allocation that it points to, or 0


@dataclass(frozen=True)
class StackFrame:
    function: str
    pc: int
    location: Location | None
    registers: list[Register]
    is_library: bool


@dataclass(frozen=True)
class ThreadState:
    id: int
    process: int
    is_current: bool
    waiting_for: str | None
    depth: int
    frames: list[StackFrame]  # the innermost few


class CodeView:
    def __init__(self, system: System) -> None:
        self._system = system
        self._thread = system.current if system.current and system.current.frames else None

    @property
    def sources(self) -> dict[str, str]:
        programs = [each.image.code.program for each in self._system.processes.values()]
        return {name: text for each in reversed(programs) for name, text in each.sources.items()}

    @property
    def location(self) -> Location | None:
        """The innermost place of the running thread that is in the user's own source."""
        for frame in reversed(self._thread.frames) if self._thread else ():
            assert self._thread
            if place := self._thread.process.image.code.plan(frame.function).sites[frame.pc].place:
                return place
        return None

    def listing(self) -> tuple[str, list[IrLine], int]:
        """The running function's name, its IR, and the `pc` of its next instruction."""
        if not self._thread:
            return "", [], 0
        frame, code = self._thread.frames[-1], self._thread.process.image.code
        return code.program.shown(frame.function), _listing(code, frame.function), frame.pc

    def has_code(self, file: str, line: int) -> bool:
        """Whether a breakpoint on a line could ever be reached."""
        codes = {each.image.code for each in self._system.processes.values()}
        return any((file, line) in _lines_with_code(code, file) for code in codes)

    def threads(self, most_frames: int = 20) -> list[ThreadState]:
        return [
            ThreadState(
                thread.number,
                thread.process.number,
                thread is self._system.current,
                thread.waiting.what if thread.waiting else None,
                len(thread.frames),
                [
                    self._frame(thread, -1 - up)
                    for up in range(min(most_frames, len(thread.frames)))
                ],
            )
            for thread in self._system.threads.values()
        ]

    def _frame(self, thread: Thread, depth: int) -> StackFrame:
        frame, code = thread.frames[depth], thread.process.image.code
        plan, registers = code.plan(frame.function), []
        for name, value in frame.registers.items():
            if name in plan.values and not plan.values[name].name.startswith(hooks.SPAN):
                is_word = isinstance(value, int) and name in plan.pointer_types
                target = self._system.table.get(target_of(value)) if is_word else None
                if target:
                    called = naming.pointer(self._system, target, value & WORD, naming.brief)
                    text = f"{value & WORD:#x} → {called}{' (freed)' * (target.freed is not None)}"
                elif (type_ := plan.values[name].type).text == "ptr":
                    text = f"{value & WORD:#x}" if value else "null"
                elif isinstance(value, int):
                    bits = getattr(type_, "bits", 64)
                    text = str(signed(value % (1 << bits), bits) if bits > 1 else bool(value))
                else:
                    text = str(value)
                called = naming.register(thread, depth, name).rpartition(": ")[2]
                registers.append(Register(called, text, target.identity if target else 0))
        place = plan.sites[frame.pc].place
        is_library = place is None and plan.function.location is not None
        return StackFrame(
            code.program.shown(frame.function), frame.pc, place, registers, is_library
        )


@lru_cache(maxsize=16)
def _lines_with_code(code: Code, file: str) -> set[tuple[str, int]]:
    sites = (site for name in code.program.own_functions() for site in code.plan(name).sites)
    return {
        (file, s.place.line) for s in sites if s.starts_line and s.place and s.place.file == file
    }


@lru_cache(maxsize=64)
def _listing(code: Code, function: str) -> list[IrLine]:
    plan, lines = code.plan(function), []
    guards = {guard.check: guard for guard in code.pipeline.function(function).guards}
    for pc, (step, site) in enumerate(zip(plan.steps, plan.sites, strict=True)):
        if plan.starts[step.block.label] == pc:
            lines.append(IrLine("label", f"{step.block.label}:", pc, None))
        for part in step.instruction.group:
            if part is step.instruction:
                text = _CLUTTER.sub("", " ".join(print_instruction(part).split()))
                lines.append(IrLine("instruction", text, pc, site.place))
            elif guard := guards.get(part):
                checked = (each for each in (guard.pointer, guard.size) if each)
                operands = ", ".join(print_operand(each).partition(" ")[2] for each in checked)
                text = f"guard {guard.kind} {operands}"
                lines.append(IrLine("guard", text, pc, site.place, guard.fate.value, guard.reason))
            elif not part.callee.startswith(hooks.SPAN):
                name = part.callee.removeprefix("carat.").replace(".", " ").replace("_", " ")
                first = "".join(print_operand(a).partition(" ")[2] for a in part.arguments[:1])
                kind = "guard" if part.callee.startswith(hooks.EARLY) else "tracking"
                lines.append(IrLine(kind, f"{name} {first}".strip(), pc, site.place))
    return lines
